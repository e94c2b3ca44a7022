/* Halo exchanges and reductions between ranks, ordered among the tasks by the data that they use.
 * The calling thread starts each when its data are ready, in the order of submission, as MPI requires. */
#ifndef YOKE_SRC_SPARSE_TRANSFERS_H
#define YOKE_SRC_SPARSE_TRANSFERS_H

#include "gather.h"

struct halo {
    struct gather gather; /* whose targets are in order */
    struct buffer received;
    double *sent;
    int source_count;
    int *source_blocks; /* of x, that hold what is sent */
};

/* With `wait`, these return when the transfer is done, and give no buffer a handle. */
void transfer_halo(struct engine *engine, struct halo *halo, const double *x, struct buffer *x_blocks,
                   bool wait);
void transfer_reduction(struct engine *engine, struct buffer *scalar, const yoke_kernel *kernel, bool wait);

/* Returns whether any is left. */
bool transfers_progress(struct engine *engine);

#endif
