/* Kinds of device: their names, their StarPU types, and lists of them as users type them. */
#include "devices.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    enum starpu_worker_archtype archtype;
    bool built;
    const char *remedy;
} kinds[YOKE_DEVICE_KINDS] = {
    [YOKE_CPU] = {"cpu", STARPU_CPU_WORKER, true, "check STARPU_NCPU"},
    [YOKE_CUDA] = {"cuda", STARPU_CUDA_WORKER, YOKE_WITH_CUDA, "check nvidia-smi and CUDA_VISIBLE_DEVICES"},
    [YOKE_OPENCL] = {"opencl", STARPU_OPENCL_WORKER, YOKE_WITH_OPENCL, "check clinfo, or install PoCL"},
};

const char *yoke_device_name(yoke_device device)
{
    return (unsigned)device < YOKE_DEVICE_KINDS ? kinds[device].name : "unknown";
}

yoke_device worker_device(int worker_id)
{
    int kind = 0;
    while (kind < YOKE_DEVICE_KINDS && kinds[kind].archtype != starpu_worker_get_type(worker_id))
        kind++;
    return kind;
}

uint32_t device_where(yoke_device device)
{
    return STARPU_WORKER_TO_MASK(kinds[device].archtype);
}

static yoke_status choose_one(const char *name, size_t length, struct device_choice *choice)
{
    for (int kind = 0; kind < YOKE_DEVICE_KINDS; kind++) {
        if (strlen(kinds[kind].name) != length || strncasecmp(name, kinds[kind].name, length) != 0)
            continue;
        if (!kinds[kind].built)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "this Yoke was built without %s", kinds[kind].name);
        choice->wanted[kind] = choice->named = true;
        return YOKE_OK;
    }
    return YOKE_FAIL(YOKE_ERROR_INPUT, "unknown device '%.*s': the devices are cpu, cuda and opencl",
                     (int)length, name);
}

yoke_status devices_choose(const char *list, struct device_choice *choice)
{
    *choice = (struct device_choice){0};
    if (!list) {
        for (int kind = 0; kind < YOKE_DEVICE_KINDS; kind++)
            choice->wanted[kind] = kinds[kind].built;
        return YOKE_OK;
    }
    const char *const separators = ",+ ";
    while (*(list += strspn(list, separators))) {
        const size_t length = strcspn(list, separators);
        YOKE_TRY(choose_one(list, length, choice));
        list += length;
    }
    if (!choice->named)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the list of devices is empty: name cpu, cuda or opencl");
    return YOKE_OK;
}

yoke_status devices_check_present(const struct device_choice *choice, uint32_t present_where)
{
    for (int kind = 0; choice->named && kind < YOKE_DEVICE_KINDS; kind++)
        if (choice->wanted[kind] && !(present_where & device_where(kind)))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s was asked for, but StarPU has no such worker: %s",
                             kinds[kind].name, kinds[kind].remedy);
    if (!present_where)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "StarPU has no worker that Yoke can use: check STARPU_NCPU");
    return YOKE_OK;
}
