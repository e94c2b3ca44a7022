/* Lists CUDA devices before StarPU has started. */
#include "devices.h"

#include "schedulers/hash.h"

int cuda_device_count(void)
{
    int count;
    return cudaGetDeviceCount(&count) == cudaSuccess ? STARPU_MIN(count, STARPU_MAXCUDADEVS) : 0;
}

uint64_t cuda_devices_hash(void)
{
    uint64_t hash = HASH_SEED;
    struct cudaDeviceProp properties;
    for (int device = 0; device < cuda_device_count(); device++)
        if (cudaGetDeviceProperties(&properties, device) == cudaSuccess)
            hash = hash_bytes(hash, &properties.uuid, sizeof properties.uuid);
    return hash;
}
