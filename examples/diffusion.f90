! Heat diffusion on MPI ranks. Yoke solves each implicit step, and a model of 8 x 8 x 8 cubes skips some steps.
!     mpirun -n 2 diffusion MODEL
program diffusion
    use, intrinsic :: iso_fortran_env, only: real64, error_unit
    use mpi_f08
    use yoke
    implicit none
    integer, parameter :: n = 16 ! each rank has n x n x n cells, and the ranks are stacked along z
    real(real64), parameter :: dt = 0.1_real64
    real(real64) :: u(0:n + 1, 0:n + 1, 0:n + 1), values(7*n**3), time
    integer :: starts(n**3 + 1), columns(7*n**3), rank, ranks, solved
    character(4096) :: path
    type(yoke_runtime) :: runtime
    type(yoke_solver) :: solver
    type(yoke_model) :: model
    type(yoke_coupler) :: coupler
    type(yoke_advance) :: advance

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call get_command_argument(1, path)
    call assemble()
    u = 0
    u(1:n, 1:n, 1:n) = 1

    call check(yoke_runtime_create(runtime, MPI_COMM_WORLD))
    call check(yoke_solver_create(runtime, starts, columns, values, solver))
    call check(yoke_model_load(runtime, path, model))
    call check(yoke_coupler_create(runtime, model, yoke_field_like(u, ghosts=1), coupler, &
                                   yoke_coupler_options(warm_up_steps=10, rest_steps=5)))
    time = 0
    solved = 0
    do while (time < 40*dt)
        call check(yoke_solver_solve(solver, (u(1:n, 1:n, 1:n)), u(1:n, 1:n, 1:n)))
        solved = solved + 1
        call check(yoke_coupler_step(coupler, u, dt, advance))
        time = time + dt + advance%time
    end do
    if (rank == 0) print '(a, i0, a, i0)', "steps solved: ", solved, " of ", nint(time/dt)

    call yoke_coupler_destroy(coupler)
    call yoke_model_destroy(model)
    call yoke_solver_destroy(solver)
    call check(yoke_runtime_destroy(runtime))
    call MPI_Finalize()

contains

    ! This rank's rows of 1 - dt L, with the columns' global numbers. The walls are cold.
    subroutine assemble()
        integer :: cell(3), extent(3), stride(3), row, global, axis, side, k
        extent = [n, n, n*ranks]
        stride = [1, n, n*n]
        k = 1
        do row = 1, n**3
            global = rank*n**3 + row
            cell = mod((global - 1)/stride, extent)
            starts(row) = k
            columns(k) = global
            values(k) = 1 + 6*dt
            k = k + 1
            do axis = 1, 3
                do side = -1, 1, 2
                    if (cell(axis) + side < 0 .or. cell(axis) + side >= extent(axis)) cycle
                    columns(k) = global + side*stride(axis)
                    values(k) = -dt
                    k = k + 1
                end do
            end do
        end do
        starts(n**3 + 1) = k
    end subroutine

    ! All ranks fail together, so all can end in good order.
    subroutine check(status)
        integer, intent(in) :: status
        if (status == YOKE_OK) return
        if (rank == 0) write (error_unit, '(a)') yoke_error_message()
        call MPI_Finalize()
        stop 1
    end subroutine
end program
