/* Operations on one space that the cores do together, strip by strip, so that what they share is read once.
 */
#ifndef YOKE_SRC_SPARSE_CHAIN_H
#define YOKE_SRC_SPARSE_CHAIN_H

#include "matrix.h"

struct link {
    const yoke_kernel *kernel;
    yoke_operands operands;
};

/* Messages and devices need each operation as tasks of its own. */
static inline bool space_takes_chains(const yoke_space *space)
{
    return !space->is_small && space->engine->accelerators == 0 && space->engine->comm->size == 1;
}

/* Holds the operation back, if the next one might join it. */
yoke_status chain_add(yoke_space *space, const struct link *link);
/* Submits a task for each block, and the last operation's reduction. */
yoke_status run_links(const struct link *links, int count, yoke_space *space);

#endif
