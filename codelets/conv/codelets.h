/* The StarPU codelets of prediction and training. None has buffers: the caller declares the dependencies. */
#ifndef YOKE_CODELETS_CONV_CODELETS_H
#define YOKE_CODELETS_CONV_CODELETS_H

#include "optimise.h"

/* cl_arg is a piece. These three are piece_run. */
extern struct starpu_codelet predict_codelet, evaluate_codelet, learn_codelet;
/* piece_forward, and then piece_backward through one layer or through all. */
extern struct starpu_codelet forward_codelet, backward_layer_codelet, backward_codelet;

struct whole_step {
    struct piece piece;
    struct optimiser *optimiser;
};

/* cl_arg is a whole_step. For accelerators only. */
extern struct starpu_codelet step_codelet;

/* Work on a range of the parameters, on the host. Without cores, an accelerator's thread does it. */
struct host_part {
    struct conv_job *job;
    struct range range;
    const struct piece *pieces; /* whose gradients are summed into `total`, if that is not NULL */
    int64_t piece_count;
    float *total;

    struct optimiser *optimiser; /* for update_codelet, whose range starts on a strip */
    bool is_finite;
};

/* cl_arg is a host_part. The sums of a job that has failed are zero. */
extern struct starpu_codelet sum_codelet, update_codelet;

#endif
