/* The answers of opencl.c in a build without OpenCL. */
#include "devices.h"

int opencl_device_count(void)
{
    return 0;
}

bool opencl_accelerator_exists(void)
{
    return false;
}

bool opencl_worker_is_cpu(int worker_id)
{
    (void)worker_id;
    return false;
}
