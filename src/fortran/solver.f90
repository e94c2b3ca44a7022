! The sparse solver of solver.h, for CSR arrays that count from 1.
module yoke_solver_module
    use, intrinsic :: iso_c_binding
    use yoke_status_module
    use yoke_runtime_module
    use yoke_array_module
    implicit none
    private
    public :: yoke_solver, yoke_solver_options, yoke_matrix_options, yoke_solve_report
    public :: YOKE_METHOD_DEFAULT, YOKE_CG, YOKE_BICGSTAB, YOKE_GMRES
    public :: YOKE_PRECONDITIONER_DEFAULT, YOKE_NO_PRECONDITIONER, YOKE_JACOBI, YOKE_FSAI, YOKE_ILU, YOKE_AMG
    public :: YOKE_CONVERGED, YOKE_MAX_ITERATIONS, YOKE_ZERO_DIAGONAL, YOKE_INDEFINITE_MATRIX
    public :: YOKE_INDEFINITE_PRECONDITIONER, YOKE_NONSYMMETRIC_MATRIX, YOKE_STAGNATION, YOKE_ROUNDING_FLOOR
    public :: YOKE_BREAKDOWN, YOKE_NOT_FINITE, YOKE_INCOMPATIBLE_RHS, YOKE_DIVERGENCE
    public :: YOKE_FORMAT_DEFAULT, YOKE_FORMAT_CSR, YOKE_FORMAT_SELL
    public :: yoke_solver_create, yoke_solver_update, yoke_solver_solve, yoke_solver_destroy
    public :: yoke_solver_get_report, yoke_method_name, yoke_preconditioner_name, yoke_reason_name

    enum, bind(C)
        enumerator :: YOKE_METHOD_DEFAULT, YOKE_CG, YOKE_BICGSTAB, YOKE_GMRES
    end enum
    enum, bind(C)
        enumerator :: YOKE_PRECONDITIONER_DEFAULT, YOKE_NO_PRECONDITIONER, YOKE_JACOBI, YOKE_FSAI, YOKE_ILU
        enumerator :: YOKE_AMG
    end enum
    enum, bind(C)
        enumerator :: YOKE_CONVERGED, YOKE_MAX_ITERATIONS, YOKE_ZERO_DIAGONAL, YOKE_INDEFINITE_MATRIX
        enumerator :: YOKE_INDEFINITE_PRECONDITIONER, YOKE_NONSYMMETRIC_MATRIX, YOKE_STAGNATION
        enumerator :: YOKE_ROUNDING_FLOOR, YOKE_BREAKDOWN, YOKE_NOT_FINITE, YOKE_INCOMPATIBLE_RHS
        enumerator :: YOKE_DIVERGENCE
    end enum
    enum, bind(C)
        enumerator :: YOKE_FORMAT_DEFAULT, YOKE_FORMAT_CSR, YOKE_FORMAT_SELL
    end enum

    type :: yoke_solver
        type(c_ptr) :: handle = c_null_ptr
        type(yoke_runtime), private :: runtime
        integer(c_int64_t), private :: rows = 0
        logical, private :: warm_start = .false.
    end type

    type, bind(C) :: yoke_csr
        integer(c_int64_t) :: rows = 0, columns = 0
        type(c_ptr) :: row_starts = c_null_ptr, column_indices = c_null_ptr, values = c_null_ptr
        logical(c_bool) :: wide_indices = .false., one_based = .true.
    end type

    type, bind(C) :: yoke_matrix_options
        type(c_ptr) :: row_space = c_null_ptr, column_space = c_null_ptr
        integer(c_int) :: format = YOKE_FORMAT_DEFAULT
        logical(c_bool) :: partition = .false., follow_columns = .false., keep_order = .false.
        logical(c_bool) :: no_overlap = .false., fix_alpha = .false.
        real(c_double) :: alpha = 0
    end type

    type, bind(C) :: yoke_solver_options
        integer(c_int) :: method = YOKE_METHOD_DEFAULT, preconditioner = YOKE_PRECONDITIONER_DEFAULT
        real(c_double) :: rtol = 0
        integer(c_int64_t) :: max_iterations = 0
        integer(c_int) :: restart = 0, unknowns_per_node = 0
        logical(c_bool) :: warm_start = .false., remove_rhs_mean = .false.
        type(yoke_matrix_options) :: matrix = yoke_matrix_options()
        type(c_funptr) :: monitor = c_null_funptr
        type(c_ptr) :: monitor_context = c_null_ptr
    end type

    type, bind(C) :: yoke_solve_report
        integer(c_int) :: reason = YOKE_CONVERGED
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: relative_residual = 0
        integer(c_int) :: method = YOKE_METHOD_DEFAULT, preconditioner = YOKE_PRECONDITIONER_DEFAULT
        logical(c_bool) :: constant_null_space = .false.
        integer(c_int) :: levels = 0
        real(c_double) :: operator_complexity = 0
    end type

    interface yoke_solver_create
        module procedure create_int32_real64, create_int64_real64, create_int32_real32, create_int64_real32
    end interface

    interface yoke_solver_update
        module procedure update_int32_real64, update_int64_real64, update_int32_real32, update_int64_real32
    end interface

    interface yoke_solver_solve
        module procedure solve_real64, solve_real32
    end interface

    interface
        type(c_ptr) function c_method_name(value) bind(C, name="yoke_method_name")
            import
            integer(c_int), value :: value
        end function
        type(c_ptr) function c_preconditioner_name(value) bind(C, name="yoke_preconditioner_name")
            import
            integer(c_int), value :: value
        end function
        type(c_ptr) function c_reason_name(value) bind(C, name="yoke_reason_name")
            import
            integer(c_int), value :: value
        end function
        integer(c_int) function c_create(runtime, csr, options, solver) bind(C, name="yoke_solver_create")
            import
            type(c_ptr), value :: runtime
            type(yoke_csr), intent(in) :: csr
            type(yoke_solver_options), intent(in), optional :: options
            type(c_ptr), intent(inout) :: solver
        end function
        integer(c_int) function c_update(solver, csr, keep_preconditioner) bind(C, name="yoke_solver_update")
            import
            type(c_ptr), value :: solver
            type(yoke_csr), intent(in) :: csr
            logical(c_bool), value :: keep_preconditioner
        end function
        integer(c_int) function c_solve(solver, b, x) bind(C, name="yoke_solver_solve")
            import
            type(c_ptr), value :: solver, b, x
        end function
        type(c_ptr) function c_report(solver) bind(C, name="yoke_solver_get_report")
            import
            type(c_ptr), value :: solver
        end function
        subroutine c_destroy(solver) bind(C, name="yoke_solver_destroy")
            import
            type(c_ptr), value :: solver
        end subroutine
    end interface

contains

    ! C trusts the arrays to be as long as row_starts says, so that is checked here. `past_end` is its largest.
    integer function describe(runtime, row_starts, past_end, column_indices, values, wide, csr) result(status)
        type(yoke_runtime), intent(in) :: runtime
        type(*), target, intent(in) :: row_starts(:), column_indices(:), values(:)
        integer(c_int64_t), intent(in) :: past_end
        logical, intent(in) :: wide
        type(yoke_csr), intent(out) :: csr
        integer(c_int64_t) :: lengths(2)
        lengths = [size(column_indices, kind=c_int64_t), size(values, kind=c_int64_t)]
        status = YOKE_OK
        if (size(row_starts, kind=c_int64_t) == 0) then
            status = refuse("row_starts is empty: it needs one index more than there are rows")
        else if (past_end > minval(lengths) + 1) then
            status = refuse("row_starts counts "//numbers([past_end - 1])// &
                            " entries, but column_indices and values have "//numbers(lengths))
        end if
        csr = yoke_csr(size(row_starts, kind=c_int64_t) - 1, 0, address_of(row_starts), &
                       address_of(column_indices), address_of(values), logical(wide, c_bool))
        status = yoke_runtime_agree(runtime, status)
    end function

    integer function create(runtime, row_starts, past_end, column_indices, values, wide, solver, options)
        type(yoke_runtime), intent(in) :: runtime
        type(*), target, intent(in) :: row_starts(:), column_indices(:), values(:)
        integer(c_int64_t), intent(in) :: past_end
        logical, intent(in) :: wide
        type(yoke_solver), intent(out) :: solver
        type(yoke_solver_options), intent(in), optional :: options
        type(yoke_csr) :: csr
        create = describe(runtime, row_starts, past_end, column_indices, values, wide, csr)
        if (create == YOKE_OK) create = c_create(runtime%handle, csr, options, solver%handle)
        if (create /= YOKE_OK) solver%handle = c_null_ptr
        solver%runtime = runtime
        solver%rows = csr%rows
        if (present(options)) solver%warm_start = options%warm_start
    end function

    integer function update(solver, row_starts, past_end, column_indices, values, wide, keep_preconditioner)
        type(yoke_solver), intent(in) :: solver
        type(*), target, intent(in) :: row_starts(:), column_indices(:), values(:)
        integer(c_int64_t), intent(in) :: past_end
        logical, intent(in) :: wide, keep_preconditioner
        type(yoke_csr) :: csr
        if (.not. c_associated(solver%handle)) then
            update = missing("solver")
            return
        end if
        update = describe(solver%runtime, row_starts, past_end, column_indices, values, wide, csr)
        if (update == YOKE_OK) update = c_update(solver%handle, csr, logical(keep_preconditioner, c_bool))
    end function

    integer function create_int32_real64(runtime, row_starts, column_indices, values, solver, options) result(status)
        type(yoke_runtime), intent(in) :: runtime
        integer(c_int32_t), contiguous, target, intent(in) :: row_starts(:), column_indices(:)
        real(c_double), contiguous, target, intent(in) :: values(:)
        type(yoke_solver), intent(out) :: solver
        type(yoke_solver_options), intent(in), optional :: options
        status = create(runtime, row_starts, int(maxval(row_starts), c_int64_t), column_indices, values, &
                        .false., solver, options)
    end function

    integer function update_int32_real64(solver, row_starts, column_indices, values, keep_preconditioner) result(status)
        type(yoke_solver), intent(in) :: solver
        integer(c_int32_t), contiguous, target, intent(in) :: row_starts(:), column_indices(:)
        real(c_double), contiguous, target, intent(in) :: values(:)
        logical, intent(in) :: keep_preconditioner
        status = update(solver, row_starts, int(maxval(row_starts), c_int64_t), column_indices, values, &
                        .false., keep_preconditioner)
    end function

    integer function create_int32_real32(runtime, row_starts, column_indices, values, solver, options) result(status)
        type(yoke_runtime), intent(in) :: runtime
        integer(c_int32_t), intent(in) :: row_starts(:), column_indices(:)
        real(c_float), intent(in) :: values(:)
        type(yoke_solver), intent(out) :: solver
        type(yoke_solver_options), intent(in), optional :: options
        status = create_int32_real64(runtime, row_starts, column_indices, real(values, c_double), solver, options)
    end function

    integer function update_int32_real32(solver, row_starts, column_indices, values, keep_preconditioner) result(status)
        type(yoke_solver), intent(in) :: solver
        integer(c_int32_t), intent(in) :: row_starts(:), column_indices(:)
        real(c_float), intent(in) :: values(:)
        logical, intent(in) :: keep_preconditioner
        status = update_int32_real64(solver, row_starts, column_indices, real(values, c_double), keep_preconditioner)
    end function

    integer function create_int64_real64(runtime, row_starts, column_indices, values, solver, options) result(status)
        type(yoke_runtime), intent(in) :: runtime
        integer(c_int64_t), contiguous, target, intent(in) :: row_starts(:), column_indices(:)
        real(c_double), contiguous, target, intent(in) :: values(:)
        type(yoke_solver), intent(out) :: solver
        type(yoke_solver_options), intent(in), optional :: options
        status = create(runtime, row_starts, maxval(row_starts), column_indices, values, &
                        .true., solver, options)
    end function

    integer function update_int64_real64(solver, row_starts, column_indices, values, keep_preconditioner) result(status)
        type(yoke_solver), intent(in) :: solver
        integer(c_int64_t), contiguous, target, intent(in) :: row_starts(:), column_indices(:)
        real(c_double), contiguous, target, intent(in) :: values(:)
        logical, intent(in) :: keep_preconditioner
        status = update(solver, row_starts, maxval(row_starts), column_indices, values, &
                        .true., keep_preconditioner)
    end function

    integer function create_int64_real32(runtime, row_starts, column_indices, values, solver, options) result(status)
        type(yoke_runtime), intent(in) :: runtime
        integer(c_int64_t), intent(in) :: row_starts(:), column_indices(:)
        real(c_float), intent(in) :: values(:)
        type(yoke_solver), intent(out) :: solver
        type(yoke_solver_options), intent(in), optional :: options
        status = create_int64_real64(runtime, row_starts, column_indices, real(values, c_double), solver, options)
    end function

    integer function update_int64_real32(solver, row_starts, column_indices, values, keep_preconditioner) result(status)
        type(yoke_solver), intent(in) :: solver
        integer(c_int64_t), intent(in) :: row_starts(:), column_indices(:)
        real(c_float), intent(in) :: values(:)
        logical, intent(in) :: keep_preconditioner
        status = update_int64_real64(solver, row_starts, column_indices, real(values, c_double), keep_preconditioner)
    end function

    ! b and x have any shape: the rows are their elements, in Fortran's order.
    integer function solve_real64(solver, b, x) result(status)
        type(yoke_solver), intent(in) :: solver
        real(c_double), contiguous, target, intent(in) :: b(..)
        real(c_double), contiguous, target, intent(inout) :: x(..)
        integer(c_int64_t) :: lengths(2)
        if (.not. c_associated(solver%handle)) then
            status = missing("solver")
            return
        end if
        ! gfortran's copy of an empty array has a size below 0.
        lengths = max([size(b, kind=c_int64_t), size(x, kind=c_int64_t)], 0_c_int64_t)
        status = YOKE_OK
        if (any(lengths /= solver%rows)) &
            status = refuse("b and x have "//numbers(lengths)//" elements, for "//numbers([solver%rows])//" rows")
        status = yoke_runtime_agree(solver%runtime, status)
        if (status == YOKE_OK) status = c_solve(solver%handle, address_of(b), address_of(x))
    end function

    ! The solver works in double precision. Without a warm start x may hold anything, even a signalling NaN.
    integer function solve_real32(solver, b, x) result(status)
        type(yoke_solver), intent(in) :: solver
        real(c_float), contiguous, target, intent(in) :: b(..)
        real(c_float), contiguous, target, intent(inout) :: x(..)
        real(c_float), pointer :: flat_b(:), flat_x(:)
        real(c_double), allocatable :: wide_x(:)
        call c_f_pointer(address_of(b), flat_b, [max(size(b, kind=c_int64_t), 0_c_int64_t)])
        call c_f_pointer(address_of(x), flat_x, [max(size(x, kind=c_int64_t), 0_c_int64_t)])
        allocate (wide_x(size(flat_x, kind=c_int64_t)), source=0.0_c_double)
        if (solver%warm_start) wide_x(:) = flat_x
        status = solve_real64(solver, real(flat_b, c_double), wide_x)
        if (status == YOKE_OK .or. status == YOKE_ERROR_NUMERICAL) flat_x = real(wide_x, c_float)
    end function

    subroutine yoke_solver_destroy(solver)
        type(yoke_solver), intent(inout) :: solver
        call c_destroy(solver%handle)
        solver%handle = c_null_ptr
    end subroutine

    type(yoke_solve_report) function yoke_solver_get_report(solver) result(report)
        type(yoke_solver), intent(in) :: solver
        type(yoke_solve_report), pointer :: theirs
        if (.not. c_associated(solver%handle)) return
        call c_f_pointer(c_report(solver%handle), theirs)
        report = theirs
    end function

    function yoke_method_name(method) result(name)
        integer(c_int), intent(in) :: method
        character(:), allocatable :: name
        name = yoke_string(c_method_name(method))
    end function

    function yoke_preconditioner_name(preconditioner) result(name)
        integer(c_int), intent(in) :: preconditioner
        character(:), allocatable :: name
        name = yoke_string(c_preconditioner_name(preconditioner))
    end function

    function yoke_reason_name(reason) result(name)
        integer(c_int), intent(in) :: reason
        character(:), allocatable :: name
        name = yoke_string(c_reason_name(reason))
    end function
end module
