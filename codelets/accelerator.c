/* Finds the driver of the calling worker's device. */
#include "accelerator.h"
#include "kernel_language.h"

#include <starpu.h>

static const struct accelerator_driver *const drivers[STARPU_NARCH] = {
    [STARPU_CPU_WORKER] = NULL,
#if YOKE_WITH_OPENCL
    [STARPU_OPENCL_WORKER] = &opencl_driver,
#endif
#if YOKE_WITH_CUDA
    [STARPU_CUDA_WORKER] = &cuda_driver,
#endif
};

yoke_status accelerator_open(const struct program *program, struct accelerator **accelerator)
{
    struct program sized = *program;
    sized.group_size = program->group_size ? program->group_size : GROUP_SIZE;
    return drivers[starpu_worker_get_type(starpu_worker_get_id())]->open(&sized, accelerator);
}
