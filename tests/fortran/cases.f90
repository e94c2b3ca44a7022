! The cases of one process. The argument names the case; test_fortran.c writes its files.
program cases
    use checks
    implicit none
    type :: cell
        real(real64) :: other = 7, value = 0
    end type
    real(real64), parameter :: dt = 0.5_real64
    type(yoke_runtime) :: runtime
    type(yoke_model) :: model
    real(real32) :: input(8, 3, 5), expected(8, 2, 5)
    character(40) :: name, padded_path = "model.safetensors"
    integer :: file

    open (newunit=file, file="forecast.bin", access="stream", action="read")
    read (file) input, expected
    call refused(yoke_model_load(runtime, padded_path, model), "runtime has not been created")
    call refused(yoke_runtime_create(runtime, devices="abacus"), "abacus")
    call ok(yoke_runtime_create(runtime, devices="cpu  ", scheduler=" ", cores=1))
    call ok(yoke_model_load(runtime, padded_path, model))
    call get_command_argument(1, name)
    select case (name)
    case ("describe"); call describe()
    case ("forecast"); call forecast()
    case ("non_blocking"); call non_blocking()
    case ("several_ports"); call several_ports()
    case ("empty"); call empty()
    case ("solve"); call solve()
    case ("couple"); call couple()
    case ("checkpoint"); call checkpoint()
    case ("outlive"); call outlive()
    case default; error stop "no such case"
    end select
    call yoke_model_destroy(model)
    call refused(yoke_model_wait(model), "model has not been created")
    call ok(yoke_runtime_destroy(runtime))

contains

    subroutine describe()
        type(yoke_model) :: absent
        type(yoke_model_port), allocatable :: ports(:)
        type(yoke_runtime) :: second
        real(real32), target :: samples(8, 3, 4)
        integer(int64), allocatable :: sizes(:)
        call require(yoke_runtime_scheduler(runtime) == "hybrid-alpha", "the default policy runs")
        call require(yoke_runtime_rank(runtime) == 0, "rank 0")
        call require(yoke_runtime_ranks(runtime) == 1, "one rank")
        call refused(yoke_runtime_create(second, 0), "MPI")
        call refused(yoke_model_load(runtime, "50%s.safetensors  ", absent), "50%s.safetensors:")
        allocate (ports, source=yoke_model_inputs(model))
        call require(size(ports) == 1 .and. size(yoke_model_outputs(absent)) == 0, "the ports are counted")
        call require(all(ports(1)%sample == [8, YOKE_ANY_SIZE]), "features come first")
        call ok(yoke_model_output_shape(model, [yoke_array_of(samples)], 1, sizes, steps=6))
        call require(all(sizes == [8, 6, 4]), "the output's shape")
        call refused(yoke_model_output_shape(model, [yoke_array_of(samples)], 2, sizes), "no output 2")
    end subroutine

    subroutine require_forecast(output, what)
        real(real64), intent(in) :: output(:, :, :)
        character(*), intent(in) :: what
        call require(maxval(abs(output - expected)) < 1e-5, what//" gets C's forecast")
    end subroutine

    subroutine forecast()
        real(real32) :: single(8, 2, 5)
        real(real64) :: padded(0:9, 3, 10), double(0:9, 2, 5)
        type(cell) :: cells(8, 2, 5)
        type(yoke_model_report) :: report
        call ok(yoke_model_forecast(model, input, single))
        call require_forecast(real(single, real64), "real32")
        report = yoke_model_get_report(model)
        call require(all(report%samples == [5, 0, 0]) .and. report%samples(YOKE_CPU) == 5, "the report counts")
        call require(len(yoke_string(report%cpu_kernels)) > 0, "the kernels have a name")

        padded(1:8, :, 9:1:-2) = input
        double = 7
        call ok(yoke_model_run(model, padded(1:8, :, 9:1:-2), double(1:8, :, :)))
        call require_forecast(double(1:8, :, :), "a section")
        call require(all(abs(double([0, 9], :, :) - 7) <= 0), "the rest is untouched")
        call ok(yoke_model_run(model, real(input, real64), cells%value))
        call require_forecast(cells%value, "a component")
        call require(all(abs(cells%other - 7) <= 0), "the other component is untouched")
        call ok(yoke_model_run(model, input(:, :, :0), single(:, :, :0)))
        call require(yoke_model_run(model, input(:7, :, :), single) == YOKE_ERROR_INPUT, "7 features are refused")
    end subroutine

    subroutine forecast_assumed_shape(history, future)
        real(real32) :: history(:, :, :), future(:, :, :)
        call ok(yoke_model_forecast(model, history, future))
    end subroutine

    subroutine refuse_assumed_size(future)
        real(real32) :: future(8, 2, 0:*)
        call refused(yoke_model_forecast(model, input, future), "assumed size")
    end subroutine

    ! gfortran marks an assumed size with a last upper bound of -1, which other arrays have too.
    subroutine empty()
        real(real32), allocatable, target :: history(:, :, :), future(:, :, :)
        allocate (history(8, 3, 0:-1), future(9, 2, 0:-1))
        call ok(yoke_model_forecast(model, 2*history, future(:8, :, :)))
        call forecast_assumed_shape(history, future(:8, :, :))
        deallocate (future)
        allocate (future(8, 2, 0:-1))
        call ok(yoke_model_run(model, [yoke_array_of(history)], [yoke_array_of(future)]))
        deallocate (history, future)
        allocate (history(8, 3, -5:-1), future(8, 2, -5:-1))
        history(:, :, :) = input
        call ok(yoke_model_run(model, [yoke_array_of(history)], [yoke_array_of(future)]))
        call require_forecast(real(future, real64), "an array that ends at -1")
        call refuse_assumed_size(future)
        call refused(yoke_model_forecast(model, reshape(input, [5, 3, 8]), future), "the reverse of Fortran's")
    end subroutine

    subroutine non_blocking()
        real(real32), target :: samples(8, 3, 5)
        real(real64), target, asynchronous :: output(8, 2, 7), padded(9, 2, 5)
        real(real64), pointer :: alias(:, :, :)
        real(real64), allocatable, target :: unallocated(:, :, :)
        type(cell), target :: cells(8, 2, 5)
        type(yoke_array) :: from
        logical :: done
        samples = input
        from = yoke_array_of(samples)
        call ok(yoke_model_start(model, from, yoke_array_of(output(:, :, 2:6))))
        done = .false.
        do while (.not. done)
            call ok(yoke_model_test(model, done))
        end do
        call ok(yoke_model_wait(model))
        call require_forecast(output(:, :, 2:6), "a non-blocking call")

        alias => cells%value
        call refused(yoke_model_start(model, from, yoke_array_of(padded(:8, :, :))), "output 1 is a section")
        call refused(yoke_model_start(model, from, yoke_array_of(output(:, :, 5:1:-1))), "output 1 is a section")
        call refused(yoke_model_start(model, from, yoke_array_of(cells%value)), "output 1 is a section")
        call refused(yoke_model_start(model, from, yoke_array_of(alias)), "output 1 is a section")
        call refused(yoke_model_start(model, from, yoke_array_of(unallocated)), "not allocated")
        call refused(yoke_model_run(model, [from, from], [yoke_array_of(output)]), "takes 1 input array(s), not 2")
    end subroutine

    ! Opens a .npy file at its first value.
    integer function values_of(path) result(unit)
        character(*), intent(in) :: path
        integer(int16) :: header_bytes
        character :: newline
        open (newunit=unit, file=path, access="stream", action="read")
        read (unit, pos=9) header_bytes
        read (unit, pos=10 + header_bytes) newline
    end function

    ! An ONNX model of reals and integers, against PyTorch's answers.
    subroutine several_ports()
        real(real32), target :: state(12, 37), their_flux(3, 37)
        real(real64), target :: flux(3, 37)
        integer(int64), target :: material(37), their_regime(37)
        integer(int32), target :: regime(37)
        type(yoke_model) :: two
        type(yoke_model_port), allocatable :: ports(:)
        file = values_of("two.state.npy"); read (file) state
        file = values_of("two.material.npy"); read (file) material
        file = values_of("two.flux.npy"); read (file) their_flux
        file = values_of("two.regime.npy"); read (file) their_regime
        call ok(yoke_model_load(runtime, "two.onnx", two))
        allocate (ports, source=yoke_model_outputs(two))
        call require(ports(2)%name == "regime" .and. ports(2)%type == YOKE_INT64, "the second output")
        call ok(yoke_model_run(two, [yoke_array_of(state), yoke_array_of(material)], &
                               [yoke_array_of(flux), yoke_array_of(regime)]))
        call require(maxval(abs(flux - their_flux)) < 1e-5 .and. all(regime == their_regime), "PyTorch's answers")
        call yoke_model_destroy(two)
    end subroutine

    ! The matrix is not symmetric, and A (1, 2, 3) = b.
    subroutine solve()
        integer(int32), parameter :: starts(4) = [1, 3, 5, 7], columns(6) = [1, 2, 2, 3, 1, 3]
        real(real64), parameter :: values(6) = [4, 1, 5, 2, -1, 3], b(3) = [6, 16, 8], exact(3) = [1, 2, 3]
        type(yoke_solver) :: solver
        type(yoke_solve_report) :: report
        real(real64) :: x(3), grid(2, 3), spaced(2, 6)
        real(real32) :: single(3)
        call ok(yoke_solver_create(runtime, starts, columns, values, solver, &
                                   yoke_solver_options(method=YOKE_GMRES, rtol=1e-12_real64)))
        grid = 7
        grid(1, :) = b
        call ok(yoke_solver_solve(solver, grid(1, :), grid(2:2, :)))
        call require(maxval(abs(grid(2, :) - exact) + abs(grid(1, :) - b)) < 1e-10, "sections are solved")
        report = yoke_solver_get_report(solver)
        call require(yoke_method_name(report%method)//yoke_reason_name(report%reason) == "gmresconverged", "names")
        call require(report%iterations > 0 .and. report%relative_residual <= 1e-12, "the report")

        spaced(1, :) = 2*values
        call ok(yoke_solver_update(solver, int(starts, int64), int(columns, int64), spaced(1, :), .false.))
        call ok(yoke_solver_solve(solver, b, x))
        call require(maxval(abs(x - exact/2)) < 1e-10, "the update is taken")
        call ok(yoke_solver_update(solver, starts, columns, real(values/2, real32), keep_preconditioner=.true.))
        call ok(yoke_solver_solve(solver, real(b, real32), single))
        call require(maxval(abs(single - 2*exact)) < 1e-6, "real32 is solved")
        call refused(yoke_solver_solve(solver, b, x(:2)), "3, 2 elements, for 3 rows")
        call refused(yoke_solver_update(solver, starts, columns(:5), values, .true.), "counts 6 entries")
        call yoke_solver_destroy(solver)
        call refused(yoke_solver_solve(solver, b, x), "solver has not been created")

        call ok(yoke_solver_create(runtime, int(starts, int64), int(columns, int64), real(values, real32), solver, &
                                   yoke_solver_options(warm_start=.true.)))
        single = real(exact, real32)
        call ok(yoke_solver_solve(solver, real(b, real32), single))
        report = yoke_solver_get_report(solver)
        call require(report%iterations == 0, "a warm start from the answer takes no step")
        call yoke_solver_destroy(solver)

        call ok(yoke_solver_create(runtime, starts, columns, values, solver, yoke_solver_options( &
                                   method=YOKE_GMRES, preconditioner=YOKE_NO_PRECONDITIONER, max_iterations=1)))
        call require(yoke_solver_solve(solver, b, x) == YOKE_ERROR_NUMERICAL, "one iteration is too few")
        report = yoke_solver_get_report(solver)
        call require(report%reason == YOKE_MAX_ITERATIONS, "the reason")
        call yoke_solver_destroy(solver)
        call refused(yoke_solver_create(runtime, starts - 1, columns - 1, values, solver), "starts at 0, not 1")
        call refused(yoke_solver_create(runtime, starts(:0), columns, values, solver), "row_starts is empty")
    end subroutine

    ! One field of two components, stored in four ways.
    subroutine couple()
        real(real64), parameter :: offset(2) = [1, -2], scale(2) = [2, 4]
        real(real64) :: history(4, 2, 6, 3, 2), next(4, 2, 6, 2), last(0:6, 0:3, 6, 2), wide(5, 2, 6, 2)
        real(real32) :: first(2, 4, 2, 6)
        real(real64) :: double(2, 4, 2, 6)
        real(real64), target :: u(4, 2, 6), v(4, 2, 6)
        type(yoke_field) :: fields(4)
        type(yoke_coupler) :: couplers(4)
        type(yoke_advance) :: advance
        integer :: i, frame
        history = reshape(pattern(size(history), 1), shape(history))
        do i = 1, 2
            next(:, :, :, i) = expected_field(model, (history(:, :, :, :, i) - offset(i))/scale(i))*scale(i) + offset(i)
        end do
        last = 7
        wide = 7
        fields = [yoke_field_like(last, ghosts_before=[1, 1, 0], ghosts_after=[2, 1, 0]), &
                  yoke_field_like(first, components_first=.true.), yoke_field_like(u, arrays=2), &
                  yoke_field_like(wide(2:, :, :, :))]
        do i = 1, 4
            call ok(yoke_coupler_create(runtime, model, fields(i), couplers(i), yoke_coupler_options(frames=3), &
                                        offset, scale))
        end do
        do frame = 1, 3
            u = history(:, :, :, frame, 1)
            v = history(:, :, :, frame, 2)
            last(1:4, 1:2, :, :) = history(:, :, :, frame, :)
            wide(2:, :, :, :) = history(:, :, :, frame, :)
            first(1, :, :, :) = real(u, real32)
            first(2, :, :, :) = real(v, real32)
            call ok(yoke_coupler_step(couplers(1), last, dt, advance))
            call ok(yoke_coupler_step(couplers(2), first, dt, advance))
            call ok(yoke_coupler_step(couplers(3), [yoke_array_of(u), yoke_array_of(v)], dt, advance))
            call ok(yoke_coupler_step(couplers(4), wide(2:, :, :, :), dt, advance))
        end do
        call require(advance%kind == YOKE_STEP_INFERENCE .and. advance%steps == 2, "two steps are skipped")
        call require(abs(advance%time - 2*dt) < 1e-15, "the clock moves")
        call require(maxval(abs(last(1:4, 1:2, :, :) - next)) < 1e-4, "components last")
        call require(count(abs(last - 7) <= 0) == size(last) - size(next), "the ghosts are untouched")
        call require(maxval(abs(reshape(first, shape(next), order=[4, 1, 2, 3]) - next)) < 1e-4, "components first")
        call require(maxval(abs(u - next(:, :, :, 1)) + abs(v - next(:, :, :, 2))) < 1e-4, "separate arrays")
        call require(maxval(abs(wide(2:, :, :, :) - next)) < 1e-4, "a section")
        call require(all(abs(wide(1, :, :, :) - 7) <= 0), "the rest is untouched")

        call refused(yoke_coupler_step(couplers(1), wide, dt, advance), "created for (7, 4, 6, 2)")
        call refused(yoke_coupler_step(couplers(2), double, dt, advance), "not of the kind")
        call refused(yoke_coupler_step(couplers(3), u, dt, advance), "2 array(s)")
        do i = 1, 4
            call yoke_coupler_destroy(couplers(i))
        end do
        call refused(yoke_coupler_create(runtime, model, yoke_field_like(u(:, :, 1)), couplers(1)), "is (4, 2)")
        call refused(yoke_coupler_create(runtime, model, yoke_field_like(u, ghosts=2), couplers(1)), "thinner")
        call refused(yoke_coupler_create(runtime, model, fields(1), couplers(1), scale=scale(:1)), "each of 2")
    end subroutine

    ! A host's modules finalise in an order of their own.
    subroutine outlive()
        type(yoke_solver) :: solver
        type(yoke_coupler) :: coupler
        type(yoke_advance) :: advance
        real(real32) :: output(8, 2, 5)
        real(real64) :: u(2, 2, 2), x(1)
        integer(int8), allocatable :: state(:)
        character(*), parameter :: cause = "the runtime has been destroyed"
        u = 1
        call ok(yoke_solver_create(runtime, [1, 2], [1], [2.0_real64], solver))
        call ok(yoke_coupler_create(runtime, model, yoke_field_like(u), coupler, yoke_coupler_options(frames=2)))
        call ok(yoke_runtime_destroy(runtime))
        call refused(yoke_model_forecast(model, input, output), cause)
        call refused(yoke_solver_solve(solver, [4.0_real64], x), cause)
        call refused(yoke_solver_update(solver, [1, 2], [1], [3.0_real64], .false.), cause)
        call refused(yoke_coupler_step(coupler, u, dt, advance), cause)
        call refused(yoke_coupler_save(coupler, "late"), cause)
        call refused(yoke_coupler_restore(coupler, "late"), cause)
        call ok(yoke_coupler_save_state(coupler, state))
        call refused(yoke_coupler_restore_state(coupler, state), cause)
        call ok(yoke_runtime_create(runtime, devices="cpu", cores=1))
        call yoke_solver_destroy(solver)
        call yoke_coupler_destroy(coupler)
    end subroutine

    subroutine checkpoint()
        type(yoke_coupler) :: coupler
        type(yoke_coupler_options) :: options
        type(yoke_advance) :: advance
        real(real64) :: history(2, 2, 2, 2), u(2, 2, 2)
        integer(int8), allocatable :: state(:)
        integer :: source
        history = reshape(pattern(size(history), 2), shape(history))
        u = history(:, :, :, 1)
        call ok(yoke_coupler_create(runtime, model, yoke_field_like(u), coupler, yoke_coupler_options(frames=2)))
        options = yoke_coupler_get_options(coupler)
        call require(options%cube == cube, "the cube comes from the model")
        call ok(yoke_coupler_step(coupler, u, dt, advance))
        call ok(yoke_coupler_save_state(coupler, state))
        call ok(yoke_coupler_save(coupler, "history  "))
        do source = 1, 2
            call yoke_coupler_forget(coupler)
            call require(yoke_coupler_peek(coupler) == YOKE_STEP_COUPLING, "the history is forgotten")
            if (source == 1) call ok(yoke_coupler_restore_state(coupler, state))
            if (source == 2) call ok(yoke_coupler_restore(coupler, "history"))
            u = history(:, :, :, 2)
            call ok(yoke_coupler_step(coupler, u, dt, advance))
            call require(maxval(abs(u - expected_field(model, history))) < 1e-4, "the history is restored")
        end do
        call yoke_coupler_destroy(coupler)
    end subroutine
end program
