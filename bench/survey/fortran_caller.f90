! Times Yoke's Fortran interface on real64 arrays, and prints a JSON object. callers.py writes the input.
!
!   fortran_caller forecast IN OUT MODEL
!   fortran_caller solve IN OUT
program fortran_caller
    use, intrinsic :: iso_fortran_env, only: int32, int64, real64, error_unit
    use yoke
    implicit none
    type(yoke_runtime) :: runtime
    integer :: input, output

    open (newunit=input, file=argument(2), access="stream", status="old", action="read")
    open (newunit=output, file=argument(3), access="stream", status="replace", action="write")
    call check(yoke_runtime_create(runtime, devices="cpu"))
    if (argument(1) == "forecast") then
        call forecast()
    else
        call solve()
    end if
    call check(yoke_runtime_destroy(runtime))

contains

    subroutine forecast()
        integer(int64) :: samples, frames, features, steps, calls, i
        real(real64), allocatable :: history(:, :, :), future(:, :, :), seconds(:)
        type(yoke_model) :: model
        read (input) samples, frames, features, steps, calls
        allocate (history(features, frames, samples), future(features, steps, samples), seconds(calls))
        read (input) history
        call check(yoke_model_load(runtime, argument(4), model))
        do i = 1, calls
            seconds(i) = now_seconds()
            call check(yoke_model_forecast(model, history, future))
            seconds(i) = now_seconds() - seconds(i)
        end do
        write (*, '(a, *(es11.5, :, ", "))', advance="no") '{"calls": [', seconds
        print '(a)', "]}"
        write (output) future
        call yoke_model_destroy(model)
    end subroutine

    subroutine solve()
        integer(int64) :: rows, entries
        integer(int32), allocatable :: starts(:), columns(:)
        real(real64), allocatable :: values(:), b(:), x(:)
        real(real64) :: seconds
        type(yoke_solver) :: solver
        type(yoke_solve_report) :: report
        read (input) rows, entries
        allocate (starts(rows + 1), columns(entries), values(entries), b(rows), x(rows))
        read (input) starts, columns, values, b
        seconds = now_seconds()
        call check(yoke_solver_create(runtime, starts, columns, values, solver))
        call check(yoke_solver_solve(solver, b, x))
        seconds = now_seconds() - seconds
        report = yoke_solver_get_report(solver)
        print '(a, es11.5, a, i0, a)', '{"total_seconds": ', seconds, ', "iterations": ', report%iterations, "}"
        write (output) x
        call yoke_solver_destroy(solver)
    end subroutine

    function argument(index)
        integer, intent(in) :: index
        character(:), allocatable :: argument
        integer :: length
        call get_command_argument(index, length=length)
        allocate (character(length) :: argument)
        call get_command_argument(index, argument)
    end function

    real(real64) function now_seconds()
        integer(int64) :: ticks, rate
        call system_clock(ticks, rate)
        now_seconds = real(ticks, real64)/rate
    end function

    subroutine check(status)
        integer, intent(in) :: status
        if (status == YOKE_OK) return
        write (error_unit, '(a)') yoke_error_message()
        error stop 1
    end subroutine
end program
