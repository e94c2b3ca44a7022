! The models of model.h. The last axis of every array counts the samples.
module yoke_model_module
    use, intrinsic :: iso_c_binding
    use yoke_status_module
    use yoke_runtime_module
    use yoke_array_module
    implicit none
    private
    public :: yoke_model, yoke_model_options, yoke_model_report, yoke_model_port, YOKE_ANY_SIZE
    public :: YOKE_PRECISION_FULL, YOKE_PRECISION_LOW, YOKE_PRECISION_TF32, YOKE_PRECISION_BFLOAT16
    public :: YOKE_PRECISION_INT8
    public :: yoke_model_load, yoke_model_destroy, yoke_model_inputs, yoke_model_outputs, yoke_model_get_report
    public :: yoke_model_output_shape, yoke_model_run, yoke_model_forecast
    public :: yoke_model_start, yoke_model_test, yoke_model_wait

    enum, bind(C)
        enumerator :: YOKE_PRECISION_FULL, YOKE_PRECISION_LOW, YOKE_PRECISION_TF32, YOKE_PRECISION_BFLOAT16
        enumerator :: YOKE_PRECISION_INT8
    end enum
    enum, bind(C)
        enumerator :: YOKE_ANY_SIZE = -1, YOKE_MAX_PORTS = 32
    end enum

    type :: yoke_model
        type(c_ptr) :: handle = c_null_ptr
        type(yoke_runtime), private :: runtime
        logical, private :: local = .false.
    end type

    type, bind(C) :: yoke_model_options
        integer(c_int64_t) :: heads = 0
        logical(c_bool) :: fix_alpha = .false.
        real(c_double) :: alpha = 0
        type(c_funptr) :: progress = c_null_funptr
        type(c_ptr) :: progress_context = c_null_ptr
        integer(c_int) :: precision = YOKE_PRECISION_FULL
        logical(c_bool) :: local = .false.
    end type

    type, bind(C) :: yoke_model_report
        real(c_double) :: alpha = 0
        integer(c_int64_t) :: samples(YOKE_CPU:YOKE_DEVICE_KINDS - 1) = 0, moved_samples = 0
        integer(c_int) :: workgroups = 0
        type(c_ptr) :: cpu_kernels = c_null_ptr
        integer(c_int) :: precision(YOKE_CPU:YOKE_DEVICE_KINDS - 1) = YOKE_PRECISION_FULL
    end type

    ! An input or an output. A size of one sample may be YOKE_ANY_SIZE.
    type :: yoke_model_port
        character(:), allocatable :: name
        integer :: type
        integer(c_int64_t), allocatable :: sample(:)
    end type

    type, bind(C) :: yoke_port
        type(c_ptr) :: name
        integer(c_int) :: type
        type(yoke_shape) :: sample
    end type

    type, bind(C) :: yoke_signature
        integer(c_int) :: input_count = 0, output_count = 0
        type(c_ptr) :: inputs = c_null_ptr, outputs = c_null_ptr
    end type

    interface yoke_model_run
        module procedure run_arrays
        module procedure real32_1, real32_2, real32_3, real32_4, real32_5, real32_6, real32_7, real32_8
        module procedure real64_1, real64_2, real64_3, real64_4, real64_5, real64_6, real64_7, real64_8
    end interface

    ! From input(features, frames, samples) to output(features, steps, samples).
    interface yoke_model_forecast
        module procedure real32_3, real64_3
    end interface

    interface yoke_model_start
        module procedure start_arrays, start_array
    end interface

    interface
        integer(c_int) function c_run(model, inputs, outputs) bind(C, name="yoke_model_run")
            import
            type(c_ptr), value :: model
            type(yoke_array), intent(in) :: inputs(*), outputs(*)
        end function
        integer(c_int) function c_start(model, inputs, outputs) bind(C, name="yoke_model_start")
            import
            type(c_ptr), value :: model
            type(yoke_array), intent(in) :: inputs(*), outputs(*)
        end function
        type(c_ptr) function c_signature(model) bind(C, name="yoke_model_get_signature")
            import
            type(c_ptr), value :: model
        end function
        type(c_ptr) function c_report(model) bind(C, name="yoke_model_get_report")
            import
            type(c_ptr), value :: model
        end function
        integer(c_int) function c_load(runtime, path, options, model) bind(C, name="yoke_model_load")
            import
            type(c_ptr), value :: runtime
            character(kind=c_char), intent(in) :: path(*)
            type(yoke_model_options), intent(in), optional :: options
            type(c_ptr), intent(inout) :: model
        end function
        subroutine c_destroy(model) bind(C, name="yoke_model_destroy")
            import
            type(c_ptr), value :: model
        end subroutine
        integer(c_int) function c_output_shapes(model, inputs, steps, outputs) &
            bind(C, name="yoke_model_output_shapes")
            import
            type(c_ptr), value :: model
            type(yoke_array), intent(in) :: inputs(*)
            integer(c_int64_t), value :: steps
            type(yoke_shape), intent(inout) :: outputs(*)
        end function
        integer(c_int) function c_test(model, done) bind(C, name="yoke_model_test")
            import
            type(c_ptr), value :: model
            logical(c_bool), intent(inout) :: done
        end function
        integer(c_int) function c_wait(model) bind(C, name="yoke_model_wait")
            import
            type(c_ptr), value :: model
        end function
    end interface

contains

    integer function yoke_model_load(runtime, path, model, options) result(status)
        type(yoke_runtime), intent(in) :: runtime
        character(*), intent(in) :: path
        type(yoke_model), intent(out) :: model
        type(yoke_model_options), intent(in), optional :: options
        status = yoke_runtime_agree(runtime, YOKE_OK)
        if (status == YOKE_OK) status = c_load(runtime%handle, terminated(path), options, model%handle)
        if (status /= YOKE_OK) model%handle = c_null_ptr
        model%runtime = runtime
        if (present(options)) model%local = options%local
    end function

    subroutine yoke_model_destroy(model)
        type(yoke_model), intent(inout) :: model
        call c_destroy(model%handle)
        model%handle = c_null_ptr
    end subroutine

    type(yoke_signature) function signature_of(model) result(signature)
        type(yoke_model), intent(in) :: model
        type(yoke_signature), pointer :: theirs
        if (.not. c_associated(model%handle)) return
        call c_f_pointer(c_signature(model%handle), theirs)
        signature = theirs
    end function

    function copy_ports(first, count) result(ports)
        type(c_ptr), intent(in) :: first
        integer(c_int), intent(in) :: count
        type(yoke_model_port), allocatable :: ports(:)
        type(yoke_port), pointer :: theirs(:)
        integer :: i
        allocate (ports(count))
        call c_f_pointer(first, theirs, [count])
        do i = 1, count
            ports(i)%name = yoke_string(theirs(i)%name)
            ports(i)%type = theirs(i)%type
            ports(i)%sample = sizes_of(theirs(i)%sample)
        end do
    end function

    function yoke_model_inputs(model) result(ports)
        type(yoke_model), intent(in) :: model
        type(yoke_model_port), allocatable :: ports(:)
        type(yoke_signature) :: signature
        signature = signature_of(model)
        ports = copy_ports(signature%inputs, signature%input_count)
    end function

    function yoke_model_outputs(model) result(ports)
        type(yoke_model), intent(in) :: model
        type(yoke_model_port), allocatable :: ports(:)
        type(yoke_signature) :: signature
        signature = signature_of(model)
        ports = copy_ports(signature%outputs, signature%output_count)
    end function

    ! C reads one array for each port, and cannot know how many it was given.
    integer function check_ports(model, arrays, role) result(status)
        type(yoke_model), intent(in) :: model
        type(yoke_array), intent(in) :: arrays(:)
        character(*), intent(in) :: role
        type(yoke_signature) :: signature
        integer(c_int64_t) :: ports
        signature = signature_of(model)
        ports = merge(signature%input_count, signature%output_count, role == "input")
        if (.not. c_associated(model%handle)) then
            status = missing("model")
        else if (size(arrays) /= ports) then
            status = refuse("the model takes "//numbers([ports])//" "//role//" array(s), not "// &
                            numbers(shape(arrays, c_int64_t)))
        else
            status = check_arrays(arrays, role)
        end if
    end function

    ! The shape that output number `port` has for these inputs. It involves no other rank.
    integer function yoke_model_output_shape(model, inputs, port, sizes, steps) result(status)
        type(yoke_model), intent(in) :: model
        type(yoke_array), intent(in) :: inputs(:)
        integer, intent(in) :: port
        integer(c_int64_t), allocatable, intent(out) :: sizes(:)
        integer, intent(in), optional :: steps
        type(yoke_shape) :: shapes(YOKE_MAX_PORTS)
        type(yoke_signature) :: signature
        integer(c_int64_t) :: wanted_steps
        wanted_steps = 1
        if (present(steps)) wanted_steps = steps
        signature = signature_of(model)
        status = check_ports(model, inputs, "input")
        if (status == YOKE_OK .and. (port < 1 .or. port > signature%output_count)) &
            status = refuse("the model has no output "//numbers([int(port, c_int64_t)]))
        if (status == YOKE_OK) status = c_output_shapes(model%handle, inputs, wanted_steps, shapes)
        if (status == YOKE_OK) sizes = sizes_of(shapes(port))
    end function

    integer function explained(given) result(status)
        integer(c_int), intent(in) :: given
        status = given
        if (status /= YOKE_ERROR_INPUT) return
        if (index(yoke_error_message(), "has the shape [") > 0) &
            status = refuse(yoke_error_message()//"; these shapes are in C's order, the reverse of Fortran's")
    end function

    integer function check_call(model, inputs, outputs) result(status)
        type(yoke_model), intent(in) :: model
        type(yoke_array), intent(in) :: inputs(:), outputs(:)
        status = check_ports(model, inputs, "input")
        if (status == YOKE_OK) status = check_ports(model, outputs, "output")
        if (c_associated(model%handle) .and. .not. model%local) status = yoke_runtime_agree(model%runtime, status)
    end function

    integer function run_arrays(model, inputs, outputs) result(status)
        type(yoke_model), intent(in) :: model
        type(yoke_array), intent(in) :: inputs(:), outputs(:)
        status = check_call(model, inputs, outputs)
        if (status == YOKE_OK) status = explained(c_run(model%handle, inputs, outputs))
    end function

    ! gfortran's contiguous copy of an empty array looks like an assumed-size array. So the input has a fixed rank,
    ! which rules those out when compiling, and tells whether the output is empty.
    integer function run_pair(model, input, output, type) result(status)
        type(yoke_model), intent(in) :: model
        type(*), target, intent(in) :: input(..), output(..)
        integer(c_int), intent(in) :: type
        type(yoke_array) :: arrays(2)
        arrays = [described(input, type, .true., shape(input, c_int64_t)), described(output, type, .true.)]
        if (.not. c_associated(arrays(1)%data)) arrays(2) = described(output, type, .true., shape(output, c_int64_t))
        status = run_arrays(model, arrays(:1), arrays(2:))
    end function

    integer function real32_1(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real32_2(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:, :)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real32_3(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:, :, :)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real32_4(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:, :, :, :)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real32_5(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:, :, :, :, :)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real32_6(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:, :, :, :, :, :)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real32_7(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:, :, :, :, :, :, :)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real32_8(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_float), contiguous, target, intent(in) :: input(:, :, :, :, :, :, :, :)
        real(c_float), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT32)
    end function

    integer function real64_1(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function real64_2(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:, :)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function real64_3(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:, :, :)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function real64_4(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:, :, :, :)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function real64_5(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:, :, :, :, :)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function real64_6(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:, :, :, :, :, :)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function real64_7(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:, :, :, :, :, :, :)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function real64_8(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        real(c_double), contiguous, target, intent(in) :: input(:, :, :, :, :, :, :, :)
        real(c_double), contiguous, target, intent(inout) :: output(..)
        status = run_pair(model, input, output, YOKE_FLOAT64)
    end function

    integer function start_arrays(model, inputs, outputs) result(status)
        type(yoke_model), intent(in) :: model
        type(yoke_array), intent(in) :: inputs(:), outputs(:)
        status = check_call(model, inputs, outputs)
        if (status == YOKE_OK) status = explained(c_start(model%handle, inputs, outputs))
    end function

    integer function start_array(model, input, output) result(status)
        type(yoke_model), intent(in) :: model
        type(yoke_array), intent(in) :: input, output
        status = start_arrays(model, [input], [output])
    end function

    integer function yoke_model_test(model, done) result(status)
        type(yoke_model), intent(in) :: model
        logical, intent(out) :: done
        logical(c_bool) :: finished
        finished = .true.
        if (c_associated(model%handle)) then
            status = c_test(model%handle, finished)
        else
            status = missing("model")
        end if
        done = finished
    end function

    integer function yoke_model_wait(model) result(status)
        type(yoke_model), intent(in) :: model
        if (c_associated(model%handle)) then
            status = c_wait(model%handle)
        else
            status = missing("model")
        end if
    end function

    type(yoke_model_report) function yoke_model_get_report(model) result(report)
        type(yoke_model), intent(in) :: model
        type(yoke_model_report), pointer :: theirs
        if (.not. c_associated(model%handle)) return
        call c_f_pointer(c_report(model%handle), theirs)
        report = theirs
    end function
end module
