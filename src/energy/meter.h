/* An energy meter for the ranks of a comm and the GPUs that they name. */
#ifndef YOKE_SRC_ENERGY_METER_H
#define YOKE_SRC_ENERGY_METER_H

#include "nvml.h"

#include "src/comm/comm.h"

#include <yoke/energy.h>

/* A public call of `comm`. Ranks of a node may name the same GPUs. */
yoke_status meter_create(struct comm *comm, const struct gpu_list *gpus, yoke_meter **meter);

#endif
