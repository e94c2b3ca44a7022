/* The transformer's StarPU codelets: a chunk's whole forecast on any worker, or a part of a stage on a core.
 */
#ifndef YOKE_CODELETS_TRANSFORMER_CODELETS_H
#define YOKE_CODELETS_TRANSFORMER_CODELETS_H

#include "stages.h"

#include "codelets/failure.h"

#include <starpu.h>

/* What the tasks of one call share. */
struct forecast {
    const struct transformer *model;
    struct station *stations; /* by worker id */
    int64_t frames, steps;
    /* Called by the worker that has started the last of a chunk's work. */
    void (*chunk_done)(struct forecast *forecast, int64_t samples);
    struct failure failure;
};

/* cl_arg is the forecast. The buffers are the input and the output, as vectors of samples. */
extern struct starpu_codelet chunk_codelet;

struct stage_task {
    struct forecast *forecast;
    const struct pass *pass; /* in host memory, and laid out */
    struct stage stage;
    int part;
};

/* Its one value is a stage_task. It has no buffers, so the caller declares the dependencies. */
extern struct starpu_codelet stage_codelet;

/* Makes sure that the station's scratch holds so many floats. Its contents are lost. */
yoke_status station_reserve(struct station *station, int64_t floats);

#endif
