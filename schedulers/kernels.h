/* How long each kernel takes on each device, learned from the tasks that carry no tag. Needs the lock. */
#ifndef YOKE_SCHEDULERS_KERNELS_H
#define YOKE_SCHEDULERS_KERNELS_H

#include "schedulers/bursts.h"
#include "schedulers/machine.h"

enum { RATE_WINDOW = 5, KERNEL_NAME_SIZE = 96 };

struct rate {
    double seconds; /* the median of the window; 0: not known */
    double window[RATE_WINDOW];
    int64_t samples;        /* an earlier run's time counts as some */
    int64_t tasks;          /* timed in this run */
    double neglect_seconds; /* spent on other devices since it last got a task */
    bool on_trial;          /* a task was sent here to be timed */
};

/* One codelet on data of about one size. */
struct kernel {
    uint64_t key;
    char name[KERNEL_NAME_SIZE];
    double flops; /* as the program states them, or 0 */
    struct kernel *next, *same_bucket;
    double cpu_credit;  /* rounding carried over, under a fixed share */
    device_set allowed; /* for any of its tasks */
    int64_t steals;
    bool is_pinned;
    bool is_searched; /* under hybrid-tabu */
    struct bursts bursts;
    struct rate rates[]; /* by device */
};

/* Tells tasks apart. It reads only the task, so it needs no lock. */
uint64_t kernel_key(struct starpu_task *task);

/* NULL if the table is full or memory is short. */
struct kernel *kernel_find(struct starpu_task *task, uint64_t key);

/* The measured time, or else a guess from the other devices. `kernel` may be NULL. */
double kernel_estimate(const struct kernel *kernel, int device);

/* How long a trial there may take: the estimate, less its caution about an untimed core. */
double kernel_trial_seconds(const struct kernel *kernel, int device);

/* Returns whether the estimate changed enough to matter to the tasks that are queued. */
bool kernel_record(struct kernel *kernel, int device, double seconds);

void kernel_end_burst_task(struct kernel *kernel, int device, double now);

/* In order of first use. */
const struct kernel *kernels_first(void);

void kernels_remember(void);
void kernels_clear(void);

#endif
