/* Writes a box's fields every few steps as .npy files, to train a model on. */
#ifndef YOKE_APPS_FLOW_SNAPSHOTS_H
#define YOKE_APPS_FLOW_SNAPSHOTS_H

#include "flow.h"

#include <yoke/io.h>

struct snapshots {
    struct flow *flow; /* NULL if the case asks for none */
    double *values;
    yoke_array array;
};

/* All ranks call both. Opening removes those of an earlier run that are later than the present step. */
yoke_status snapshots_open(struct flow *flow, struct snapshots *snapshots);
/* Writes one if the present step is due. */
yoke_status snapshots_write(struct snapshots *snapshots);

#endif
