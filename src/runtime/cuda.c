/* Counts CUDA devices before StarPU has started. */
#include "devices.h"

int cuda_device_count(void)
{
    int count;
    return cudaGetDeviceCount(&count) == cudaSuccess ? STARPU_MIN(count, STARPU_MAXCUDADEVS) : 0;
}
