/* Saves and loads all that the next step depends on, in the mesh's order, so any number of ranks can go on.
 */
#ifndef YOKE_APPS_FLOW_CHECKPOINT_H
#define YOKE_APPS_FLOW_CHECKPOINT_H

#include "flow.h"

/* All ranks call both. A failure to write leaves the earlier file. */
yoke_status checkpoint_write(struct flow *flow, const char *path);
yoke_status checkpoint_read(struct flow *flow, const char *path);

#endif
