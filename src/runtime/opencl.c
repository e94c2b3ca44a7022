/* Tells real OpenCL accelerators from drivers that run on the CPU. */
#include "devices.h"

#define MAX_PLATFORMS 16

bool opencl_accelerator_exists(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return false;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        cl_uint devices = 0;
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR, 0, NULL, &devices);
        if (devices > 0)
            return true;
    }
    return false;
}

bool opencl_worker_is_cpu(int worker_id)
{
    cl_device_id device;
    cl_device_type type = 0;
    starpu_opencl_get_device(starpu_worker_get_devid(worker_id), &device);
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & CL_DEVICE_TYPE_CPU;
}
