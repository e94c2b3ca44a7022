/* Reads GPUs' energy counters through NVML, whose functions return 0 on success. */
#include "nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stddef.h>

void nvml_open(const struct gpu_list *gpus, struct nvml *nvml)
{
    *nvml = (struct nvml){.count = gpus->count};
    if (gpus->count == 0 || !(nvml->library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL)))
        return;
    int (*start)(void) = dlsym(nvml->library, "nvmlInit_v2");
    int (*find)(const char *address, void **device) =
        dlsym(nvml->library, "nvmlDeviceGetHandleByPciBusId_v2");
    nvml->read_millijoules = dlsym(nvml->library, "nvmlDeviceGetTotalEnergyConsumption");
    if (!start || !find || !nvml->read_millijoules || start() != 0)
        return;
    nvml->shut_down = dlsym(nvml->library, "nvmlShutdown");
    nvml->found_all = true;
    for (int i = 0; i < gpus->count; i++)
        nvml->found_all &= find(gpus->addresses[i].text, &nvml->devices[i]) == 0;
}

void nvml_close(struct nvml *nvml)
{
    if (nvml->shut_down)
        nvml->shut_down();
    if (nvml->library)
        dlclose(nvml->library);
}

double nvml_joules(const struct nvml *nvml)
{
    double joules = 0;
    for (int i = 0; i < nvml->count; i++) {
        unsigned long long millijoules;
        if (!nvml->found_all || nvml->read_millijoules(nvml->devices[i], &millijoules) != 0)
            return NAN;
        joules += 1e-3 * (double)millijoules;
    }
    return joules;
}
