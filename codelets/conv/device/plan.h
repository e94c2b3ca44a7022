/* How a stack's layers are cut into tiles on an accelerator, and the text of their kernels. */
#ifndef YOKE_CODELETS_CONV_DEVICE_PLAN_H
#define YOKE_CODELETS_CONV_DEVICE_PLAN_H

#include "arguments.h"

#include "codelets/conv/backend.h"

/* Sweep 2 i goes forward through layer i, and sweep 2 i + 1 back. Returns the floats that they all pack.
 * `sweeps` may be NULL. */
int64_t plan_sweeps(const struct conv_stack *stack, struct sweep *sweeps);
int64_t sweep_groups(const struct sweep *sweep, int64_t samples);

struct weights_launch {
    int64_t splits; /* of the pixels, each of which leaves one part of the gradient */
    int64_t groups;
};
struct weights_launch plan_weights_launch(const struct conv *conv, int64_t samples);

/* The caller frees these; NULL if there is no memory. */
char *sweep_source(const struct sweep *sweep, bool forward, yoke_activation activation);
char *weights_source(const struct conv *conv);
char *elements_source(void);

#endif
