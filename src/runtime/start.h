/* Starts StarPU with the chosen devices and policy, and with CPU worker 0 left to the calling thread. */
#ifndef YOKE_SRC_START_H
#define YOKE_SRC_START_H

#include "devices.h"
#include "node.h"

/* `caller` must outlive StarPU. It is initialised, which pins this thread, unless there is no CPU worker. */
yoke_status start_starpu(const yoke_runtime_options *options, const struct device_choice *devices,
                         struct node_share *share, struct starpu_driver *caller);
void stop_starpu(struct starpu_driver *caller);

#endif
