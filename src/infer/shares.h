/* Decides how many samples each rank of a job computes. Every rank finds the same answer. */
#ifndef YOKE_SRC_INFER_SHARES_H
#define YOKE_SRC_INFER_SHARES_H

#include "workgroups.h"

#include <yoke/ratio.h>

/* What a rank tells the others before a round. */
struct offer {
    int64_t samples;
    double fixed_seconds, sample_seconds; /* until it has finished, waiting included; 0: not yet timed */
    uint64_t shapes;                      /* a hash, which must be the same on all ranks */
};

struct sharing {
    int ranks;
    const struct member *members;
    const struct offer *offers;
    yoke_alpha_device *devices; /* room for one for each rank */
    int64_t *shares;            /* the result, by rank */
    int64_t *cpu_shares;        /* the part of each share for the rank's cores, if alpha is fixed */
    double finish_seconds;      /* predicted, if it is not */
};

/* That all ranks offer. */
int64_t shares_count_samples(const struct sharing *sharing);
/* Equal finish times, unless that is hardly sooner than leaving the samples where they are. */
yoke_status shares_by_cost(struct sharing *sharing);
/* The paper's Algorithm 1: the cores get equal parts of alpha of the samples, and the accelerators of the
 * rest. As samples may go to any rank, a rank that has too few leaves no shortfall. */
yoke_status shares_by_alpha(const struct sharing *sharing, double alpha);

#endif
