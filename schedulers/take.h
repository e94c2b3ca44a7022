/* Chooses the next task for a worker: from its device's queue, else the pool, else another device's queue. */
#ifndef YOKE_SCHEDULERS_TAKE_H
#define YOKE_SCHEDULERS_TAKE_H

#include "schedulers/context.h"

struct choice {
    struct entry *entry; /* NULL: nothing suits */
    int lane;
};

/* Needs the lock. The entry stays queued. */
struct choice choose_task(struct context *context, int worker, double now);

#endif
