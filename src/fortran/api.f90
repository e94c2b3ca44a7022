! Yoke from Fortran: `use yoke`. The names follow the C headers, which describe the options.
module yoke
    use yoke_status_module
    use yoke_runtime_module
    use yoke_array_module
    use yoke_model_module
    use yoke_coupler_module
    use yoke_solver_module
    implicit none
    private :: terminated, refuse, numbers, missing, yoke_shape, described, address_of, sizes_of, check_arrays
end module
