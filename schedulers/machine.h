/* Groups StarPU's workers into devices: the CPU cores are one device, and each accelerator is another. */
#ifndef YOKE_SCHEDULERS_MACHINE_H
#define YOKE_SCHEDULERS_MACHINE_H

#include <starpu.h>

#include <stdbool.h>
#include <stdint.h>

enum { CPU_DEVICE = 0, MAX_DEVICES = 32, DEVICE_NAME_SIZE = 96 };

typedef uint32_t device_set;
#define DEVICE_BIT(device) ((device_set)1 << (device))

struct device {
    enum starpu_worker_archtype type;
    int id;
    unsigned node;
    char name[DEVICE_NAME_SIZE];
};

struct machine {
    int count; /* the CPU device is always there, though it may have no workers */
    struct device devices[MAX_DEVICES];
    unsigned char device_of[STARPU_NMAXWORKERS];
};

/* StarPU must have started: its drivers name the workers. */
void machine_read(struct machine *machine);

/* The device's kind, as a codelet's `where` has it. */
uint32_t machine_where(const struct machine *machine, int device);

/* The context in which the calling thread submits tasks. */
unsigned machine_current_context(void);

/* Fills `workers`, which has room for all of StarPU's, and returns how many the context has. */
int machine_list_workers(unsigned context, int *workers);

double now_seconds(void);

#endif
