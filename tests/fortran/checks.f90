! What the Fortran tests share: assertions, and the answer that a coupler should give.
module checks
    use, intrinsic :: iso_fortran_env
    use yoke
    implicit none
    integer, parameter :: cube = 2 ! model.safetensors has cube**3 features

contains

    subroutine require(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        if (condition) return
        write (error_unit, '(a)') "not true: "//what
        error stop 1
    end subroutine

    subroutine ok(status)
        integer, intent(in) :: status
        call require(status == YOKE_OK, "success, but: "//yoke_error_message())
    end subroutine

    subroutine refused(status, words)
        integer, intent(in) :: status
        character(*), intent(in) :: words
        call require(status == YOKE_ERROR_INPUT, "refused with '"//words//"'")
        call require(index(yoke_error_message(), words) > 0, "'"//words//"' is in '"//yoke_error_message()//"'")
    end subroutine

    ! Values that differ along every axis.
    function pattern(count, seed) result(values)
        integer, intent(in) :: count, seed
        real(real64) :: values(count)
        integer :: i
        values = [(real(mod(i*i + 37*seed*i, 101), real64)/64 - 0.75_real64, i=1, count)]
    end function

    ! The second frame forecast from history(x, y, z, frame), cut into cubes by hand.
    function expected_field(model, history) result(field)
        type(yoke_model), intent(in) :: model
        real(real64), intent(in) :: history(:, :, :, :)
        real(real64) :: field(size(history, 1), size(history, 2), size(history, 3))
        real(real64) :: future(cube, cube, cube, 2), frames(cube**3, 2, 1)
        integer :: x, y, z
        do z = 1, size(field, 3), cube
            do y = 1, size(field, 2), cube
                do x = 1, size(field, 1), cube
                    associate (cut => history(x:x + cube - 1, y:y + cube - 1, z:z + cube - 1, :))
                        call ok(yoke_model_forecast(model, reshape(cut, [cube**3, size(history, 4), 1]), frames))
                    end associate
                    future = reshape(frames, shape(future))
                    field(x:x + cube - 1, y:y + cube - 1, z:z + cube - 1) = future(:, :, :, 2)
                end do
            end do
        end do
    end function
end module
