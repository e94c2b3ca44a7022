! The field coupler of coupler.h, which takes the field's layout from the array itself.
module yoke_coupler_module
    use, intrinsic :: iso_c_binding
    use yoke_status_module
    use yoke_runtime_module
    use yoke_array_module
    use yoke_model_module
    implicit none
    private
    public :: yoke_coupler, yoke_coupler_options, yoke_advance, yoke_field, yoke_field_like
    public :: YOKE_STEP_REGULAR, YOKE_STEP_COUPLING, YOKE_STEP_INFERENCE
    public :: yoke_coupler_create, yoke_coupler_destroy, yoke_coupler_get_options, yoke_coupler_step
    public :: yoke_coupler_peek, yoke_coupler_forget
    public :: yoke_coupler_save, yoke_coupler_restore, yoke_coupler_save_state, yoke_coupler_restore_state

    enum, bind(C)
        enumerator :: YOKE_STEP_REGULAR, YOKE_STEP_COUPLING, YOKE_STEP_INFERENCE
    end enum

    ! The form of the arrays that each step passes. It holds no values.
    type :: yoke_field
        private
        type(yoke_array) :: array
        integer :: arrays = 1, ghosts_before(3) = 0, ghosts_after(3) = 0
        logical :: components_first = .false.
    end type

    type :: yoke_coupler
        type(c_ptr) :: handle = c_null_ptr
        type(yoke_runtime), private :: runtime
        type(yoke_field), private :: field
    end type

    type, bind(C) :: yoke_field_layout
        integer(c_int64_t) :: size(3) = 0, ghosts_before(3) = 0, ghosts_after(3) = 0
        integer(c_int64_t) :: stride(3) = 0, component_stride = 0
        integer(c_int) :: components = 0, type = YOKE_FLOAT32
        logical(c_bool) :: interleaved = .false.
    end type

    type, bind(C) :: yoke_coupler_options
        integer(c_int64_t) :: cube = 0, frames = 0, forecast_frames = 0, interval = 0, forecast_interval = 0
        integer(c_int64_t) :: warm_up_steps = 0, rest_steps = 0
        type(c_ptr), private :: offset = c_null_ptr, scale = c_null_ptr
        logical(c_bool) :: joint_components = .false.
    end type

    type, bind(C) :: yoke_advance
        integer(c_int64_t) :: steps = 0
        real(c_double) :: time = 0
        integer(c_int) :: kind = YOKE_STEP_REGULAR
    end type

    interface yoke_field_like
        module procedure field_like_real32, field_like_real64
    end interface

    interface yoke_coupler_step
        module procedure step_real32, step_real64, step_arrays
    end interface

    ! Each is written out: through an abstract interface, gfortran 12 can drop `value`.
    interface
        integer(c_int) function c_save(coupler, path) bind(C, name="yoke_coupler_save")
            import
            type(c_ptr), value :: coupler
            character(kind=c_char), intent(in) :: path(*)
        end function
        integer(c_int) function c_restore(coupler, path) bind(C, name="yoke_coupler_restore")
            import
            type(c_ptr), value :: coupler
            character(kind=c_char), intent(in) :: path(*)
        end function
        integer(c_int) function c_save_state(coupler, buffer, bytes) bind(C, name="yoke_coupler_save_state")
            import
            type(c_ptr), value :: coupler, buffer
            integer(c_int64_t), value :: bytes
        end function
        integer(c_int) function c_restore_state(coupler, buffer, bytes) &
            bind(C, name="yoke_coupler_restore_state")
            import
            type(c_ptr), value :: coupler, buffer
            integer(c_int64_t), value :: bytes
        end function
        integer(c_int) function c_step(coupler, field, time_step, advance) bind(C, name="yoke_coupler_step")
            import
            type(c_ptr), value :: coupler, field
            real(c_double), value :: time_step
            type(yoke_advance), intent(inout) :: advance
        end function
        integer(c_int) function c_step_components(coupler, field, time_step, advance) &
            bind(C, name="yoke_coupler_step_components")
            import
            type(c_ptr), value :: coupler, field
            real(c_double), value :: time_step
            type(yoke_advance), intent(inout) :: advance
        end function
        subroutine c_destroy(coupler) bind(C, name="yoke_coupler_destroy")
            import
            type(c_ptr), value :: coupler
        end subroutine
        subroutine c_forget(coupler) bind(C, name="yoke_coupler_forget")
            import
            type(c_ptr), value :: coupler
        end subroutine
        integer(c_int) function c_create(runtime, model, layout, options, coupler) &
            bind(C, name="yoke_coupler_create")
            import
            type(c_ptr), value :: runtime, model
            type(yoke_field_layout), intent(in) :: layout
            type(yoke_coupler_options), intent(in) :: options
            type(c_ptr), intent(inout) :: coupler
        end function
        type(c_ptr) function c_options(coupler) bind(C, name="yoke_coupler_get_options")
            import
            type(c_ptr), value :: coupler
        end function
        integer(c_int) function c_peek(coupler) bind(C, name="yoke_coupler_peek")
            import
            type(c_ptr), value :: coupler
        end function
        integer(c_int64_t) function c_state_bytes(coupler) bind(C, name="yoke_coupler_state_bytes")
            import
            type(c_ptr), value :: coupler
        end function
    end interface

contains

    type(yoke_field) function field_like(array, ghosts, ghosts_before, ghosts_after, components_first, arrays) &
        result(field)
        type(yoke_array), intent(in) :: array
        integer, intent(in), optional :: ghosts, ghosts_before(3), ghosts_after(3), arrays
        logical, intent(in), optional :: components_first
        field%array = yoke_array(array%shape, array%type)
        if (present(ghosts)) field%ghosts_before = ghosts
        if (present(ghosts)) field%ghosts_after = ghosts
        if (present(ghosts_before)) field%ghosts_before = ghosts_before
        if (present(ghosts_after)) field%ghosts_after = ghosts_after
        if (present(components_first)) field%components_first = components_first
        if (present(arrays)) field%arrays = arrays
    end function

    type(yoke_field) function field_like_real32(u, ghosts, ghosts_before, ghosts_after, components_first, arrays) &
        result(field)
        real(c_float), intent(in) :: u(..)
        integer, intent(in), optional :: ghosts, ghosts_before(3), ghosts_after(3), arrays
        logical, intent(in), optional :: components_first
        field = field_like(described(u, YOKE_FLOAT32, .true.), ghosts, ghosts_before, ghosts_after, &
                           components_first, arrays)
    end function

    type(yoke_field) function field_like_real64(u, ghosts, ghosts_before, ghosts_after, components_first, arrays) &
        result(field)
        real(c_double), intent(in) :: u(..)
        integer, intent(in), optional :: ghosts, ghosts_before(3), ghosts_after(3), arrays
        logical, intent(in), optional :: components_first
        field = field_like(described(u, YOKE_FLOAT64, .true.), ghosts, ghosts_before, ghosts_after, &
                           components_first, arrays)
    end function

    integer function lay_out(field, layout) result(status)
        type(yoke_field), intent(in) :: field
        type(yoke_field_layout), intent(out) :: layout
        integer(c_int64_t) :: sizes(field%array%shape%rank)
        sizes = sizes_of(field%array%shape)
        status = check_arrays([field%array], "field")
        if (status /= YOKE_OK) return
        if (size(sizes) == 3 .and. field%arrays >= 1 .and. .not. field%components_first) then
            layout = yoke_field_layout(sizes, components=int(field%arrays, c_int))
        else if (size(sizes) == 4 .and. field%arrays == 1) then
            if (field%components_first) sizes = cshift(sizes, 1)
            layout = yoke_field_layout(sizes(:3), components=int(min(sizes(4), int(huge(0_c_int), c_int64_t)), c_int))
        end if
        if (layout%components == 0) then
            status = refuse("a field is u(x, y, z), u(x, y, z, component), u(component, x, y, z) with "// &
                            "components_first, or several arrays u(x, y, z); this one is ("//numbers(sizes)//")")
            return
        end if
        layout%ghosts_before = field%ghosts_before
        layout%ghosts_after = field%ghosts_after
        layout%size = layout%size - layout%ghosts_before - layout%ghosts_after
        if (any(sizes == 0)) layout%size = 0
        if (any(layout%size < 0)) status = refuse("the field ("//numbers(sizes(:3))//") is thinner than its ghosts")
        layout%type = field%array%type
        layout%interleaved = logical(field%components_first, c_bool)
    end function

    ! Points to `values`, which must have one number for each component.
    subroutine point_to(values, name, components, pointer, status)
        real(c_double), target, intent(in), optional :: values(:)
        character(*), intent(in) :: name
        integer(c_int), intent(in) :: components
        type(c_ptr), intent(out) :: pointer
        integer, intent(inout) :: status
        pointer = c_null_ptr
        if (.not. present(values) .or. status /= YOKE_OK) return
        pointer = address_of(values)
        if (size(values) /= components) &
            status = refuse(name//" needs a value for each of "//numbers([int(components, c_int64_t)])//" components")
    end subroutine

    integer function yoke_coupler_create(runtime, model, field, coupler, options, offset, scale) result(status)
        type(yoke_runtime), intent(in) :: runtime
        type(yoke_model), intent(in) :: model
        type(yoke_field), intent(in) :: field
        type(yoke_coupler), intent(out) :: coupler
        type(yoke_coupler_options), intent(in), optional :: options
        real(c_double), contiguous, target, intent(in), optional :: offset(:), scale(:)
        type(yoke_field_layout) :: layout
        type(yoke_coupler_options) :: settings
        if (present(options)) settings = options
        status = lay_out(field, layout)
        if (.not. c_associated(model%handle)) status = missing("model")
        call point_to(offset, "offset", layout%components, settings%offset, status)
        call point_to(scale, "scale", layout%components, settings%scale, status)
        status = yoke_runtime_agree(runtime, status)
        if (status == YOKE_OK) status = c_create(runtime%handle, model%handle, layout, settings, coupler%handle)
        if (status /= YOKE_OK) coupler%handle = c_null_ptr
        coupler%runtime = runtime
        coupler%field = field
    end function

    subroutine yoke_coupler_destroy(coupler)
        type(yoke_coupler), intent(inout) :: coupler
        call c_destroy(coupler%handle)
        coupler%handle = c_null_ptr
    end subroutine

    ! With every default filled in.
    type(yoke_coupler_options) function yoke_coupler_get_options(coupler) result(options)
        type(yoke_coupler), intent(in) :: coupler
        type(yoke_coupler_options), pointer :: theirs
        if (.not. c_associated(coupler%handle)) return
        call c_f_pointer(c_options(coupler%handle), theirs)
        options = theirs
    end function

    integer function yoke_coupler_peek(coupler) result(kind)
        type(yoke_coupler), intent(in) :: coupler
        kind = YOKE_STEP_REGULAR
        if (c_associated(coupler%handle)) kind = c_peek(coupler%handle)
    end function

    subroutine yoke_coupler_forget(coupler)
        type(yoke_coupler), intent(in) :: coupler
        if (c_associated(coupler%handle)) call c_forget(coupler%handle)
    end subroutine

    integer function check_created(coupler) result(status)
        type(yoke_coupler), intent(in) :: coupler
        status = YOKE_OK
        if (.not. c_associated(coupler%handle)) status = missing("coupler")
    end function

    integer function check_field(field, arrays) result(status)
        type(yoke_field), intent(in) :: field
        type(yoke_array), intent(in) :: arrays(:)
        integer :: i
        ! Nothing is read on a rank without cells, where gfortran's copy of an array may have lost its shape.
        status = YOKE_OK
        if (any(sizes_of(field%array%shape) == 0)) return
        status = check_arrays(arrays, "component")
        if (size(arrays) /= field%arrays) &
            status = refuse("the coupler was created for "//numbers([int(field%arrays, c_int64_t)])//" array(s)")
        do i = 1, size(arrays)
            if (status /= YOKE_OK) return
            associate (given => arrays(i)%shape, expected => field%array%shape)
                if (given%rank /= expected%rank .or. any(given%size /= expected%size)) then
                    status = refuse("the field is ("//numbers(sizes_of(given))// &
                                    "), but the coupler was created for ("//numbers(sizes_of(expected))//")")
                else if (arrays(i)%type /= field%array%type) then
                    status = refuse("the field is not of the kind that the coupler was created for")
                end if
            end associate
        end do
    end function

    integer function step_arrays(coupler, arrays, time_step, advance) result(status)
        type(yoke_coupler), intent(in) :: coupler
        type(yoke_array), intent(in) :: arrays(:)
        real(c_double), intent(in) :: time_step
        type(yoke_advance), intent(out) :: advance
        type(c_ptr), target :: components(size(arrays))
        status = check_created(coupler)
        if (status /= YOKE_OK) return
        if (yoke_coupler_peek(coupler) == YOKE_STEP_REGULAR) then
            status = c_step(coupler%handle, c_null_ptr, time_step, advance)
            return
        end if
        status = yoke_runtime_agree(coupler%runtime, check_field(coupler%field, arrays))
        components = arrays%data
        if (status /= YOKE_OK) then
            call yoke_coupler_forget(coupler)
        else if (size(arrays) == 1) then
            status = c_step(coupler%handle, components(1), time_step, advance)
        else
            status = c_step_components(coupler%handle, c_loc(components), time_step, advance)
        end if
    end function

    integer function step_real32(coupler, u, time_step, advance) result(status)
        type(yoke_coupler), intent(in) :: coupler
        real(c_float), contiguous, target, intent(inout) :: u(..)
        real(c_double), intent(in) :: time_step
        type(yoke_advance), intent(out) :: advance
        status = step_arrays(coupler, [described(u, YOKE_FLOAT32, .true.)], time_step, advance)
    end function

    integer function step_real64(coupler, u, time_step, advance) result(status)
        type(yoke_coupler), intent(in) :: coupler
        real(c_double), contiguous, target, intent(inout) :: u(..)
        real(c_double), intent(in) :: time_step
        type(yoke_advance), intent(out) :: advance
        status = step_arrays(coupler, [described(u, YOKE_FLOAT64, .true.)], time_step, advance)
    end function

    integer function yoke_coupler_save(coupler, path) result(status)
        type(yoke_coupler), intent(in) :: coupler
        character(*), intent(in) :: path
        status = check_created(coupler)
        if (status == YOKE_OK) status = c_save(coupler%handle, terminated(path))
    end function

    integer function yoke_coupler_restore(coupler, path) result(status)
        type(yoke_coupler), intent(in) :: coupler
        character(*), intent(in) :: path
        status = check_created(coupler)
        if (status == YOKE_OK) status = c_restore(coupler%handle, terminated(path))
    end function

    integer function yoke_coupler_save_state(coupler, state) result(status)
        type(yoke_coupler), intent(in) :: coupler
        integer(c_int8_t), allocatable, target, intent(out) :: state(:)
        status = check_created(coupler)
        if (status /= YOKE_OK) return
        allocate (state(c_state_bytes(coupler%handle)))
        status = c_save_state(coupler%handle, address_of(state), size(state, kind=c_int64_t))
    end function

    integer function yoke_coupler_restore_state(coupler, state) result(status)
        type(yoke_coupler), intent(in) :: coupler
        integer(c_int8_t), contiguous, target, intent(in) :: state(:)
        status = check_created(coupler)
        if (status == YOKE_OK) status = c_restore_state(coupler%handle, address_of(state), size(state, kind=c_int64_t))
    end function
end module
