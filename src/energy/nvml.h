/* The energy counters of NVIDIA GPUs, through the driver's management library, which is loaded only for them.
 */
#ifndef YOKE_SRC_ENERGY_NVML_H
#define YOKE_SRC_ENERGY_NVML_H

#include <stdbool.h>

#define NVML_MAX_GPUS 32

/* Such as "0000:3b:00.0"; empty for a device whose place is not known. */
struct pci_address {
    char text[32];
};

struct gpu_list {
    int count;
    struct pci_address addresses[NVML_MAX_GPUS];
};

struct nvml {
    void *library;
    int (*read_millijoules)(void *device, unsigned long long *total);
    int (*shut_down)(void);
    int count;
    bool found_all;
    void *devices[NVML_MAX_GPUS];
};

void nvml_open(const struct gpu_list *gpus, struct nvml *nvml);
void nvml_close(struct nvml *nvml);
/* Of all its GPUs since the driver was loaded; NaN if one cannot be read. */
double nvml_joules(const struct nvml *nvml);

#endif
