/* Says which part of which checkpoint tensor becomes each tensor of the model, and reads it. */
#ifndef YOKE_SRC_INFER_BINDING_H
#define YOKE_SRC_INFER_BINDING_H

#include "checkpoint.h"

#include "codelets/transformer/model.h"

struct binding {
    const struct checkpoint *checkpoint;
    struct transformer *model;
    struct source *sources; /* by tensor id */
    int64_t staging_floats; /* the room that binding_read needs */
};

/* Fills in `model`. Free both even after a failure. */
yoke_status binding_create(const struct checkpoint *checkpoint, struct transformer *model,
                           struct binding *binding);
void binding_free(struct binding *binding);
void transformer_free(struct transformer *model);

/* Leaves the tensor's values at the start of `staging`. Threads may read at once. */
yoke_status binding_read(const struct binding *binding, int id, float *staging);

#endif
