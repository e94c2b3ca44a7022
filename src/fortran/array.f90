! Describes Fortran's arrays to C, which lists the same axes in the opposite order.
module yoke_array_module
    use, intrinsic :: iso_c_binding
    use yoke_status_module
    implicit none
    private
    public :: yoke_array, yoke_array_of, YOKE_FLOAT32, YOKE_FLOAT64, YOKE_INT32, YOKE_INT64
    public :: yoke_shape, described, address_of, sizes_of, check_arrays

    enum, bind(C)
        enumerator :: YOKE_FLOAT32, YOKE_FLOAT64, YOKE_INT32, YOKE_INT64
    end enum
    enum, bind(C)
        enumerator :: YOKE_MAX_RANK = 8
    end enum
    ! In place of a type, these say why an array cannot be passed.
    integer(c_int), parameter :: ABSENT = -1, SCATTERED = -2, TOO_MANY_AXES = -3, SIZE_UNKNOWN = -4

    type, bind(C) :: yoke_shape
        integer(c_int) :: rank = 0
        integer(c_int64_t) :: size(YOKE_MAX_RANK) = 0
    end type

    type, bind(C) :: yoke_array
        type(yoke_shape) :: shape
        integer(c_int) :: type = ABSENT
        type(c_ptr) :: data = c_null_ptr
    end type

    ! The result refers to the array, so it must never describe a temporary copy. As the argument is a pointer,
    ! the compiler rejects expressions and variables that are not targets; as it is asynchronous, vector
    ! subscripts. Only through bind(C) does gfortran see the gaps in a section such as cells(:)%pressure.
    interface yoke_array_of
        module procedure array_of_real32, array_of_real64, array_of_int32, array_of_int64
    end interface

contains

    type(c_ptr) function address_of(values)
        type(*), target, intent(in) :: values(..)
        address_of = c_null_ptr
        if (size(values, kind=c_int64_t) > 0) address_of = c_loc(values)
    end function

    ! gfortran takes a last upper bound of -1, as in x(6, 0:n - 1) with n = 0, for an assumed size. A caller that
    ! knows better gives the sizes, of which those below 0 are empty.
    type(yoke_array) function described(values, type, contiguous, known_sizes) result(array)
        type(*), target, intent(in) :: values(..)
        integer(c_int), intent(in) :: type
        logical, intent(in) :: contiguous
        integer(c_int64_t), intent(in), optional :: known_sizes(:)
        integer(c_int64_t) :: sizes(rank(values))
        sizes = shape(values, c_int64_t)
        if (present(known_sizes)) sizes = max(known_sizes, 0_c_int64_t)
        if (rank(values) > YOKE_MAX_RANK) then
            array%type = TOO_MANY_AXES
        else if (any(sizes < 0)) then
            array%type = SIZE_UNKNOWN
        else if (.not. contiguous .and. product(sizes) > 1) then
            array%type = SCATTERED
        else
            array%type = type
            array%shape%rank = int(rank(values), c_int)
            array%shape%size(rank(values):1:-1) = sizes
            if (all(sizes > 0)) array%data = c_loc(values)
        end if
    end function

    ! In Fortran's order.
    pure function sizes_of(shape) result(sizes)
        type(yoke_shape), intent(in) :: shape
        integer(c_int64_t) :: sizes(shape%rank)
        sizes = shape%size(shape%rank:1:-1)
    end function

    integer function check_arrays(arrays, role) result(status)
        type(yoke_array), intent(in) :: arrays(:)
        character(*), intent(in) :: role
        character(:), allocatable :: name
        integer(c_int64_t) :: first
        status = YOKE_OK
        if (all(arrays%type >= 0)) return
        first = findloc(arrays%type < 0, .true., dim=1)
        name = role//" "//numbers([first])
        select case (arrays(first)%type)
        case (SCATTERED)
            status = refuse(name//" is a section with gaps: pass a contiguous array")
        case (TOO_MANY_AXES)
            status = refuse(name//" has more than "//numbers([int(YOKE_MAX_RANK, c_int64_t)])//" axes")
        case (SIZE_UNKNOWN)
            status = refuse(name//" has an assumed size: pass a section with all its bounds")
        case default
            status = refuse(name//" is not allocated or not associated")
        end select
    end function

    type(yoke_array) function array_of_real32(values) result(array) bind(C, name="")
        real(c_float), pointer, asynchronous, intent(in) :: values(..)
        if (associated(values)) array = described(values, YOKE_FLOAT32, is_contiguous(values), &
                                                  ubound(values, kind=c_int64_t) - lbound(values, kind=c_int64_t) + 1)
    end function

    type(yoke_array) function array_of_real64(values) result(array) bind(C, name="")
        real(c_double), pointer, asynchronous, intent(in) :: values(..)
        if (associated(values)) array = described(values, YOKE_FLOAT64, is_contiguous(values), &
                                                  ubound(values, kind=c_int64_t) - lbound(values, kind=c_int64_t) + 1)
    end function

    type(yoke_array) function array_of_int32(values) result(array) bind(C, name="")
        integer(c_int32_t), pointer, asynchronous, intent(in) :: values(..)
        if (associated(values)) array = described(values, YOKE_INT32, is_contiguous(values), &
                                                  ubound(values, kind=c_int64_t) - lbound(values, kind=c_int64_t) + 1)
    end function

    type(yoke_array) function array_of_int64(values) result(array) bind(C, name="")
        integer(c_int64_t), pointer, asynchronous, intent(in) :: values(..)
        if (associated(values)) array = described(values, YOKE_INT64, is_contiguous(values), &
                                                  ubound(values, kind=c_int64_t) - lbound(values, kind=c_int64_t) + 1)
    end function
end module
