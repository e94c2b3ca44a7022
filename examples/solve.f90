! Solves -u'' = 1 on (0, 1), with u = 0 at both ends, from CSR arrays.
program solve
    use, intrinsic :: iso_fortran_env, only: real64, error_unit
    use yoke
    implicit none
    integer, parameter :: n = 999
    integer :: starts(n + 1), columns(3*n), row, column, k
    real(real64) :: values(3*n), b(n), x(n)
    type(yoke_runtime) :: runtime
    type(yoke_solver) :: solver

    k = 1
    do row = 1, n
        starts(row) = k
        do column = max(row - 1, 1), min(row + 1, n)
            columns(k) = column
            values(k) = merge(2, -1, column == row)
            k = k + 1
        end do
    end do
    starts(n + 1) = k
    b = 1.0_real64/(n + 1)**2

    call check(yoke_runtime_create(runtime))
    call check(yoke_solver_create(runtime, starts, columns, values, solver))
    call check(yoke_solver_solve(solver, b, x))
    print '(a, f8.6, a)', "u(1/2) = ", x((n + 1)/2), "; exactly, it is 1/8"
    call yoke_solver_destroy(solver)
    call check(yoke_runtime_destroy(runtime))

contains

    subroutine check(status)
        integer, intent(in) :: status
        if (status == YOKE_OK) return
        write (error_unit, '(a)') yoke_error_message()
        error stop 1
    end subroutine
end program
