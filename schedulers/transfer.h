/* Where a task's data is, and what moving it costs. These only glance at StarPU's state, and take no lock. */
#ifndef YOKE_SCHEDULERS_TRANSFER_H
#define YOKE_SCHEDULERS_TRANSFER_H

#include "schedulers/machine.h"

bool inputs_have_arrived(struct starpu_task *task, int device);

/* The time, on an idle bus, for the inputs that are neither on the device nor on their way. */
double transfer_seconds(struct starpu_task *task, int device);

#endif
