/* The answers of opencl.c in a build without OpenCL. */
#include "devices.h"

bool opencl_accelerator_exists(void)
{
    return false;
}

bool opencl_worker_is_cpu(int worker_id)
{
    (void)worker_id;
    return false;
}
