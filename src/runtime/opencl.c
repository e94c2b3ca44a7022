/* Tells real OpenCL accelerators from drivers that run on the CPU. */
#include "devices.h"

#define MAX_PLATFORMS 16
#define ACCELERATORS (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR)

static int count_devices(cl_device_type types)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0, total = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        cl_uint devices = 0;
        clGetDeviceIDs(platforms[i], types, 0, NULL, &devices);
        total += devices;
    }
    return total;
}

bool opencl_accelerator_exists(void)
{
    return count_devices(ACCELERATORS) > 0;
}

int opencl_device_count(void)
{
    const cl_device_type types = starpu_getenv_number("STARPU_OPENCL_ONLY_ON_CPUS") > 0 ? CL_DEVICE_TYPE_CPU
                                 : starpu_getenv_number("STARPU_OPENCL_ON_CPUS") > 0
                                     ? CL_DEVICE_TYPE_CPU | ACCELERATORS
                                     : ACCELERATORS;
    const int count = count_devices(types);
    return STARPU_MIN(count, STARPU_MAXOPENCLDEVS);
}

bool opencl_worker_is_cpu(int worker_id)
{
    cl_device_id device;
    cl_device_type type = 0;
    starpu_opencl_get_device(starpu_worker_get_devid(worker_id), &device);
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & CL_DEVICE_TYPE_CPU;
}
