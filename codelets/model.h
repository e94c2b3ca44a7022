/* The codelet that runs any model on one chunk of samples, through its definition's functions. */
#ifndef YOKE_CODELETS_MODEL_H
#define YOKE_CODELETS_MODEL_H

#include "codelets/failure.h"

#include <yoke/custom.h>

#include <starpu.h>

/* What the tasks of one call share. */
struct model_call {
    const yoke_model_definition *definition;
    const yoke_place *places; /* by StarPU's worker id */
    const yoke_shape *shapes; /* of a sample, for each input and then each output */
    uint64_t footprint;       /* the same for calls whose samples cost the same */
    /* Called by the worker that has started the last of a chunk's work. A team's `seconds` are NaN. */
    void (*chunk_done)(struct model_call *call, const yoke_place *place, int64_t samples, double seconds);
    struct failure failure;
};

/* cl_arg is the call. The buffers are the inputs and then the outputs, as vectors of samples. */
extern struct starpu_codelet model_codelet;

/* What that task does. `data` has a pointer for each of its buffers. */
void model_run_chunk(struct model_call *call, const yoke_place *place, int64_t samples, void *const *data);

#endif
