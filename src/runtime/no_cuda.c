/* What a build without CUDA knows of its devices. */
#include "devices.h"

int cuda_device_count(void)
{
    return 0;
}

uint64_t cuda_devices_hash(void)
{
    return 0;
}
