! A simulation with MPI and OpenMP that uses the solver and the coupler, and notes each thread's cores as it goes.
!     host type|integer|without early|late
! The first word is the kind of communicator, or asks for the same threads without Yoke. The second says whether
! any thread exists before Yoke starts; each later look at the cores adds a new one.
program host
    use, intrinsic :: iso_c_binding
    use, intrinsic :: ieee_exceptions
    use mpi_f08
    use omp_lib
    use checks
    implicit none
    interface
        integer(c_int) function sched_getaffinity(thread, bytes, mask) bind(C)
            import
            integer(c_int), value :: thread
            integer(c_size_t), value :: bytes
            integer(c_int64_t), intent(out) :: mask(*)
        end function
    end interface
    integer, parameter :: n = 4, rows = n**3, frames = 3
    type(MPI_Comm) :: reversed
    type(yoke_runtime) :: runtime
    type(yoke_solver) :: solver
    type(yoke_model) :: model
    type(yoke_coupler) :: coupler
    real(real64) :: u(0:n + 1, 0:n + 1, 0:n + 1)
    character(16) :: kind, first_threads, name
    integer :: level, rank, ranks, log, stage, threads = 1

    call MPI_Init_thread(MPI_THREAD_FUNNELED, level)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed)
    call MPI_Comm_rank(reversed, rank)
    call MPI_Comm_size(reversed, ranks)
    call get_command_argument(1, kind)
    call get_command_argument(2, first_threads)
    write (name, '(a, ".", i0)') trim(kind), rank
    open (newunit=log, file=name, status="replace")
    if (first_threads == "early") call note_threads()
    do stage = 1, 5
        if (kind /= "without") call use_yoke()
        call note_threads()
    end do
    call MPI_Finalize()

contains

    subroutine use_yoke()
        real(real32), target, asynchronous, save :: input(cube**3, frames, 40) = 1, output(cube**3, 2, 40)
        select case (stage)
        case (1)
            call refused(yoke_runtime_create(runtime, MPI_COMM_NULL), "MPI_COMM_NULL")
            if (kind == "type") call ok(yoke_runtime_create(runtime, reversed))
            if (kind == "integer") call ok(yoke_runtime_create(runtime, reversed%MPI_VAL))
            call require(yoke_runtime_rank(runtime) == rank, "the ranks are the communicator's")
            call ok(yoke_model_load(runtime, "model.safetensors", model))
        case (2)
            call simulate()
        case (3)
            call ok(yoke_model_start(model, yoke_array_of(input), yoke_array_of(output)))
        case (4)
            call ok(yoke_model_wait(model))
            call fail_on_one_rank()
        case (5)
            call yoke_coupler_destroy(coupler)
            call yoke_solver_destroy(solver)
            call yoke_model_destroy(model)
            call ok(yoke_runtime_destroy(runtime))
        end select
    end subroutine

    subroutine note_threads()
        integer(c_int64_t) :: masks(16, 0:threads)
        logical :: traps(3, 0:threads)
        integer :: me
        threads = threads + 1
        !$omp parallel num_threads(threads) private(me)
        me = omp_get_thread_num()
        call require(omp_get_num_threads() == threads, "OpenMP gives the threads")
        call require(sched_getaffinity(0, 8_c_size_t*size(masks, 1), masks(:, me)) == 0, "the cores are known")
        call ieee_get_halting_mode(ieee_usual, traps(:, me))
        !$omp end parallel
        call require(all(traps), "every thread still traps")
        write (log, '(*(z0, 1x))') masks
    end subroutine

    ! Implicit diffusion along the chain of all ranks' cells, whose lowest mode decays by a known factor.
    subroutine simulate()
        real(real64), parameter :: pi = acos(-1.0_real64), dt = 50
        real(real64) :: values(3, rows), mode(n, n, n), history(n, n, n, frames), decay
        integer :: columns(3, rows), row, frame
        type(yoke_advance) :: advance
        do row = 1, rows
            columns(:, row) = rank*rows + row + [-1, 0, 1]
        end do
        values = spread([-dt, 1 + 2*dt, -dt], 2, rows)
        mode = reshape(sin(pi*columns(2, :)/(ranks*rows + 1)), shape(mode))
        decay = 1/(1 + 2*dt*(1 - cos(pi/(ranks*rows + 1))))
        where (columns < 1 .or. columns > ranks*rows)
            values = 0
            columns = 1
        end where
        call ok(yoke_solver_create(runtime, [(3*row + 1, row=0, rows)], [columns], [values], solver, &
                                   yoke_solver_options(rtol=1e-12_real64)))
        call ok(yoke_coupler_create(runtime, model, yoke_field_like(u, ghosts=1), coupler, &
                                    yoke_coupler_options(frames=frames)))
        u = 7
        u(1:n, 1:n, 1:n) = mode
        do frame = 1, frames
            call ok(yoke_solver_solve(solver, (u(1:n, 1:n, 1:n)), u(1:n, 1:n, 1:n)))
            history(:, :, :, frame) = mode*decay**frame
            call require(maxval(abs(u(1:n, 1:n, 1:n) - history(:, :, :, frame))) < 1e-9, "the mode decays")
            call ok(yoke_coupler_step(coupler, u, dt, advance))
        end do
        call require(advance%steps == 2, "two steps are skipped")
        call require(maxval(abs(u(1:n, 1:n, 1:n) - expected_field(model, history))) < 1e-4, "the field is forecast")
        call require(count(abs(u - 7) <= 0) == size(u) - rows, "the ghosts are untouched")
    end subroutine

    ! The module itself finds these mistakes, on rank 1 alone.
    subroutine fail_on_one_rank()
        real(real64) :: b(rows), x(rows), before(0:n + 1, 0:n + 1, 0:n + 1)
        real(real32), target :: input(cube**3, frames, 4), output(cube**3, 2, 2)
        type(yoke_advance) :: advance
        b = 1
        input = 1
        before = u
        call refused(yoke_solver_solve(solver, b(1 + rank:), x), "63, 64 elements")
        call refused(yoke_model_start(model, yoke_array_of(input(:, :, 1:2 + rank:1 + rank)), yoke_array_of(output)), &
                     "input 1 is a section")
        call refused(yoke_coupler_step(coupler, u(:, :, rank:), 1.0_real64, advance), "the field is (6, 6, 5)")
        call require(all(abs(u - before) <= 0), "the field is untouched")
        call ok(yoke_solver_solve(solver, b, x))
    end subroutine
end program
