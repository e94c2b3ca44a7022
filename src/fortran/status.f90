! Statuses and their messages, and strings on their way to and from C.
module yoke_status_module
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: YOKE_OK, YOKE_ERROR_NUMERICAL, YOKE_ERROR_INPUT, YOKE_ERROR_SYSTEM
    public :: yoke_error_message, yoke_string, yoke_version
    public :: terminated, refuse, numbers, missing

    enum, bind(C)
        enumerator :: YOKE_OK, YOKE_ERROR_NUMERICAL, YOKE_ERROR_INPUT, YOKE_ERROR_SYSTEM
    end enum

    interface
        type(c_ptr) function c_error_message() bind(C, name="yoke_error_message")
            import
        end function
        type(c_ptr) function c_version() bind(C, name="yoke_version")
            import
        end function
        integer(c_int) function c_refuse(message) bind(C, name="yoke_fortran_refuse")
            import
            character(kind=c_char), intent(in) :: message(*)
        end function
        integer(c_size_t) function c_strlen(text) bind(C, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    ! A copy of a C string; empty for a null pointer.
    function yoke_string(pointer) result(text)
        type(c_ptr), intent(in) :: pointer
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        text = ""
        if (.not. c_associated(pointer)) return
        call c_f_pointer(pointer, letters, [c_strlen(pointer)])
        text = transfer(letters, repeat(" ", size(letters)))
    end function

    ! The cause of this thread's latest failure.
    function yoke_error_message() result(text)
        character(:), allocatable :: text
        text = yoke_string(c_error_message())
    end function

    function yoke_version() result(text)
        character(:), allocatable :: text
        text = yoke_string(c_version())
    end function

    ! Trailing blanks are padding, as in the name of a file to open.
    function terminated(text)
        character(*), intent(in) :: text
        character(len=len_trim(text) + 1, kind=c_char) :: terminated
        terminated = trim(text)//c_null_char
    end function

    integer function refuse(message)
        character(*), intent(in) :: message
        refuse = c_refuse(terminated(message))
    end function

    integer function missing(object)
        character(*), intent(in) :: object
        missing = refuse("the "//object//" has not been created, or has been destroyed")
    end function

    ! "8, 8, 3". The caller may be inside a print statement, where only internal output is allowed.
    function numbers(values) result(text)
        integer(c_int64_t), intent(in) :: values(:)
        character(:), allocatable :: text
        character(22*size(values) + 1) :: padded
        write (padded, '(*(i0, :, ", "))') values
        text = trim(padded)
    end function
end module
