/* Groups StarPU's workers into devices: the CPU cores are one device, and each accelerator is another. */
#include "schedulers/machine.h"

#include <stdlib.h>
#include <string.h>

static int find_device(struct machine *machine, int worker)
{
    const enum starpu_worker_archtype type = starpu_worker_get_type(worker);
    const int id = starpu_worker_get_devid(worker);
    if (type == STARPU_CPU_WORKER)
        return CPU_DEVICE;
    for (int device = 1; device < machine->count; device++)
        if (machine->devices[device].type == type && machine->devices[device].id == id)
            return device;
    if (machine->count == MAX_DEVICES) /* the last device stands for all the rest */
        return MAX_DEVICES - 1;

    struct device *device = &machine->devices[machine->count];
    *device = (struct device){.type = type, .id = id, .node = starpu_worker_get_memory_node(worker)};
    starpu_worker_get_name(worker, device->name, sizeof device->name);
    return machine->count++;
}

void machine_read(struct machine *machine)
{
    machine->count = 1;
    machine->devices[CPU_DEVICE] =
        (struct device){.type = STARPU_CPU_WORKER, .node = STARPU_MAIN_RAM, .name = "CPU"};
    for (unsigned worker = 0; worker < starpu_worker_get_count(); worker++)
        machine->device_of[worker] = find_device(machine, worker);
}

uint32_t machine_where(const struct machine *machine, int device)
{
    return STARPU_WORKER_TO_MASK(machine->devices[device].type);
}

unsigned machine_current_context(void)
{
    const unsigned context = starpu_sched_ctx_get_context();
    return context == STARPU_NMAX_SCHED_CTXS ? 0 : context;
}

int machine_list_workers(unsigned context, int *workers)
{
    int *listed = NULL, count = 0;
    const unsigned listed_count = starpu_sched_ctx_get_workers_list(context, &listed);
    for (unsigned i = 0; i < listed_count; i++)
        if (listed[i] < (int)starpu_worker_get_count()) /* not a combined worker */
            workers[count++] = listed[i];
    free(listed);
    return count;
}

double now_seconds(void)
{
    return 1e-6 * starpu_timing_now();
}
