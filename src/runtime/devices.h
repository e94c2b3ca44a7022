/* Kinds of device: their names, their StarPU types, and lists of them as users type them. */
#ifndef YOKE_SRC_DEVICES_H
#define YOKE_SRC_DEVICES_H

#include <yoke/runtime.h>

#include <starpu.h>

struct device_choice {
    bool named; /* by the user, so an absent one is an error */
    bool wanted[YOKE_DEVICE_KINDS];
};

/* NULL chooses every kind that this build has. */
yoke_status devices_choose(const char *list, struct device_choice *choice);
yoke_status devices_check_present(const struct device_choice *choice, uint32_t present_where);

/* YOKE_DEVICE_KINDS for a kind that Yoke does not use. */
yoke_device worker_device(int worker_id);
uint32_t device_where(yoke_device device);

/* As many as StarPU will list when it starts. */
int cuda_device_count(void);
int opencl_device_count(void);
/* The same for processes that see the same GPUs in the same order. */
uint64_t cuda_devices_hash(void);

bool opencl_accelerator_exists(void);
bool opencl_worker_is_cpu(int worker_id);

#endif
