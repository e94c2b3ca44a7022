/* Runs the transformer's stages: all of a chunk's on any worker, or as a codelet, a part of one on a core. */
#ifndef YOKE_CODELETS_TRANSFORMER_CODELETS_H
#define YOKE_CODELETS_TRANSFORMER_CODELETS_H

#include "stages.h"

#include "codelets/model.h"

/* Lays the pass out in the station's scratch, and calls `between` after each stage. */
yoke_status pass_run(struct station *station, struct pass *pass, void (*between)(void *), void *context);

struct stage_task {
    struct model_call *call;
    struct station *stations; /* by yoke_place's worker */
    const struct pass *pass;  /* in host memory, and laid out */
    struct stage stage;
    int part;
    bool is_last; /* one part of the last stage is */
};

/* Its one value is a stage_task. It has no buffers, so the caller declares the dependencies. */
extern struct starpu_codelet stage_codelet;

/* Makes sure that the station's scratch holds so many floats. Its contents are lost. */
yoke_status station_reserve(struct station *station, int64_t floats);

#endif
