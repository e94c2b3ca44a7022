/* Keeps the results that a new run would overwrite, in earlier-run-N/, until a run has reached its end. */
#ifndef YOKE_APPS_FLOW_OUTPUT_EARLIER_H
#define YOKE_APPS_FLOW_OUTPUT_EARLIER_H

#include "case.h"

#include "apps/shared.h"

/* Also if it fails, `folder` is where files were moved to, or stays empty if there were none. */
yoke_status earlier_set_aside(const struct flow_case *flow_case, struct path *folder);
/* Removes the results from each such folder, and the folder unless it has other files. */
yoke_status earlier_discard(const char *directory);

#endif
