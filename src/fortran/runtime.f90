! The runtime of runtime.h, on either kind of MPI communicator.
module yoke_runtime_module
    use, intrinsic :: iso_c_binding
    use yoke_status_module
    implicit none
    private
    public :: yoke_runtime, YOKE_CPU, YOKE_CUDA, YOKE_OPENCL, YOKE_DEVICE_KINDS
    public :: yoke_runtime_create, yoke_runtime_destroy, yoke_runtime_agree
    public :: yoke_runtime_rank, yoke_runtime_ranks, yoke_runtime_scheduler

    enum, bind(C)
        enumerator :: YOKE_CPU, YOKE_CUDA, YOKE_OPENCL, YOKE_DEVICE_KINDS
    end enum

    type :: yoke_runtime
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(C) :: yoke_runtime_options
        type(c_ptr) :: devices = c_null_ptr, scheduler = c_null_ptr
        integer(c_int) :: cores = 0
        type(c_ptr) :: trace_directory = c_null_ptr, communicator = c_null_ptr
        logical(c_bool) :: join_launcher = .false.
    end type

    ! MPI's standard fixes this declaration, and Fortran's makes equal bind(C) declarations one type. So this is
    ! mpi_f08's own, and the module needs no MPI to compile.
    type, bind(C) :: MPI_Comm
        integer(c_int) :: MPI_VAL
    end type

    interface yoke_runtime_create
        module procedure create_alone, create_on_integer, create_on_type
    end interface

    interface
        integer(c_int) function c_create(options, runtime) bind(C, name="yoke_runtime_create")
            import
            type(yoke_runtime_options), intent(in) :: options
            type(c_ptr), intent(inout) :: runtime
        end function
        integer(c_int) function c_create_on(options, communicator, runtime) &
            bind(C, name="yoke_fortran_runtime_create")
            import
            type(yoke_runtime_options), intent(in) :: options
            integer(c_int), value :: communicator
            type(c_ptr), intent(inout) :: runtime
        end function
        integer(c_int) function c_destroy(runtime) bind(C, name="yoke_runtime_destroy")
            import
            type(c_ptr), value :: runtime
        end function
        integer(c_int) function c_agree(runtime, status) bind(C, name="yoke_runtime_agree")
            import
            type(c_ptr), value :: runtime
            integer(c_int), value :: status
        end function
        integer(c_int) function c_rank(runtime, ranks) bind(C, name="yoke_runtime_rank")
            import
            type(c_ptr), value :: runtime
            integer(c_int), intent(out) :: ranks
        end function
        type(c_ptr) function c_scheduler(runtime) bind(C, name="yoke_runtime_scheduler")
            import
            type(c_ptr), value :: runtime
        end function
    end interface

contains

    ! Points to a copy of `text` in `room`. An absent or blank text means the default.
    type(c_ptr) function option_text(text, room)
        character(*), intent(in), optional :: text
        character(kind=c_char), allocatable, target, intent(out) :: room(:)
        option_text = c_null_ptr
        if (.not. present(text)) return
        if (len_trim(text) == 0) return
        allocate (room, source=transfer(terminated(text), [c_null_char]))
        option_text = c_loc(room)
    end function

    integer function create(runtime, communicator, devices, scheduler, cores, trace_directory, join_launcher)
        type(yoke_runtime), intent(inout) :: runtime
        integer, intent(in), optional :: communicator, cores
        character(*), intent(in), optional :: devices, scheduler, trace_directory
        logical, intent(in), optional :: join_launcher
        character(kind=c_char), allocatable, target :: devices_room(:), scheduler_room(:), trace_room(:)
        type(yoke_runtime_options) :: options
        type(c_ptr) :: handle
        options%devices = option_text(devices, devices_room)
        options%scheduler = option_text(scheduler, scheduler_room)
        options%trace_directory = option_text(trace_directory, trace_room)
        if (present(cores)) options%cores = int(cores, c_int)
        if (present(join_launcher)) options%join_launcher = logical(join_launcher, c_bool)
        if (present(communicator)) then
            create = c_create_on(options, int(communicator, c_int), handle)
        else
            create = c_create(options, handle)
        end if
        if (create == YOKE_OK) runtime%handle = handle
    end function

    integer function create_alone(runtime, devices, scheduler, cores, trace_directory, join_launcher)
        type(yoke_runtime), intent(inout) :: runtime
        character(*), intent(in), optional :: devices, scheduler, trace_directory
        integer, intent(in), optional :: cores
        logical, intent(in), optional :: join_launcher
        create_alone = create(runtime, devices=devices, scheduler=scheduler, cores=cores, &
                              trace_directory=trace_directory, join_launcher=join_launcher)
    end function

    integer function create_on_integer(runtime, communicator, devices, scheduler, cores, trace_directory)
        type(yoke_runtime), intent(inout) :: runtime
        integer, intent(in) :: communicator
        character(*), intent(in), optional :: devices, scheduler, trace_directory
        integer, intent(in), optional :: cores
        create_on_integer = create(runtime, communicator, devices, scheduler, cores, trace_directory)
    end function

    integer function create_on_type(runtime, communicator, devices, scheduler, cores, trace_directory)
        type(yoke_runtime), intent(inout) :: runtime
        type(MPI_Comm), intent(in) :: communicator
        character(*), intent(in), optional :: devices, scheduler, trace_directory
        integer, intent(in), optional :: cores
        create_on_type = create(runtime, int(communicator%MPI_VAL), devices, scheduler, cores, trace_directory)
    end function

    integer function yoke_runtime_destroy(runtime) result(status)
        type(yoke_runtime), intent(inout) :: runtime
        status = c_destroy(runtime%handle)
        runtime%handle = c_null_ptr
    end function

    ! Each rank gets the status and the message of the lowest rank that failed.
    integer function yoke_runtime_agree(runtime, status) result(agreed)
        type(yoke_runtime), intent(in) :: runtime
        integer, intent(in) :: status
        if (c_associated(runtime%handle)) then
            agreed = c_agree(runtime%handle, int(status, c_int))
        else
            agreed = missing("runtime")
        end if
    end function

    ! From 0, as in MPI.
    integer function yoke_runtime_rank(runtime) result(rank)
        type(yoke_runtime), intent(in) :: runtime
        integer(c_int) :: ranks
        rank = 0
        if (c_associated(runtime%handle)) rank = c_rank(runtime%handle, ranks)
    end function

    integer function yoke_runtime_ranks(runtime)
        type(yoke_runtime), intent(in) :: runtime
        integer(c_int) :: rank, ranks
        ranks = 0
        if (c_associated(runtime%handle)) rank = c_rank(runtime%handle, ranks)
        yoke_runtime_ranks = ranks
    end function

    function yoke_runtime_scheduler(runtime) result(name)
        type(yoke_runtime), intent(in) :: runtime
        character(:), allocatable :: name
        name = ""
        if (c_associated(runtime%handle)) name = yoke_string(c_scheduler(runtime%handle))
    end function
end module
