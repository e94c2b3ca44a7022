/* Finds where a runtime's accelerators sit on the PCI bus, which is how NVML knows them. */
#include "meter.h"

#include "src/runtime/runtime.h"

#include <stdio.h>

/* As in OpenCL's cl_khr_pci_bus_info. */
struct pci_place {
    uint32_t domain, bus, device, function;
};

static bool find_place(yoke_device device, int worker, struct pci_place *place)
{
#if YOKE_WITH_CUDA
    if (device == YOKE_CUDA) {
        const struct cudaDeviceProp *facts = starpu_cuda_get_device_properties(worker);
        *place = (struct pci_place){facts->pciDomainID, facts->pciBusID, facts->pciDeviceID, 0};
        return true;
    }
#endif
#if YOKE_WITH_OPENCL
    enum { PCI_BUS_INFO_KHR = 0x410f };
    cl_device_id id;
    if (device == YOKE_OPENCL) {
        starpu_opencl_get_device(starpu_worker_get_devid(worker), &id);
        return clGetDeviceInfo(id, PCI_BUS_INFO_KHR, sizeof *place, place, NULL) == CL_SUCCESS;
    }
#endif
    (void)device, (void)worker, (void)place;
    return false;
}

yoke_status yoke_meter_create(yoke_runtime *runtime, yoke_meter **meter)
{
    struct gpu_list gpus = {0};
    int count;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    for (int i = 0; i < count && gpus.count < NVML_MAX_GPUS; i++) {
        if (workers[i].device == YOKE_CPU || workers[i].emulated)
            continue;
        struct pci_address *address = &gpus.addresses[gpus.count++];
        struct pci_place place;
        if (find_place(workers[i].device, runtime_worker_id(runtime, i), &place))
            snprintf(address->text, sizeof address->text, "%04x:%02x:%02x.%x", place.domain, place.bus,
                     place.device, place.function & 7);
    }
    return meter_create(runtime_comm(runtime), &gpus, meter);
}
