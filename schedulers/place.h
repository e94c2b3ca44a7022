/* Chooses a device for each ready task. Needs the lock. */
#ifndef YOKE_SCHEDULERS_PLACE_H
#define YOKE_SCHEDULERS_PLACE_H

#include "schedulers/context.h"

/* Returns the lane for a new entry, whose task, kernel and time are set, and fills in the rest. */
int place_task(struct context *context, struct entry *entry);

/* The entry's time on the device; NaN for a chunk on a device that has never been timed. */
double entry_estimate(const struct entry *entry, int device);

/* Brings the queued tasks' times up to date, after a kernel's estimate has changed. */
void reprice_queues(struct context *context);

#endif
