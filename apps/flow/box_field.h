/* A box's velocity and temperature as one array on rank 0, for snapshots and for a model's forecasts. */
#ifndef YOKE_APPS_FLOW_BOX_FIELD_H
#define YOKE_APPS_FLOW_BOX_FIELD_H

#include "flow.h"

/* The velocity's components, then any temperature. */
int box_field_components(const struct flow *flow);
/* All ranks call these. `values` is [components][cells], in the mesh's order: on a box, z, y, then x. */
yoke_status box_field_create(struct flow *flow, double **values);
yoke_status box_field_get(const struct flow *flow, double *values);
/* It spoils `values`. Call flow_jump afterwards. */
yoke_status box_field_set(struct flow *flow, double *values);

#endif
