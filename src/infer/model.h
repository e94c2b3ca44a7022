/* A loaded model: its structure, what each worker keeps of it, and what its forecasts reuse. */
#ifndef YOKE_SRC_INFER_MODEL_H
#define YOKE_SRC_INFER_MODEL_H

#include "transformer/binding.h"

#include "codelets/transformer/codelets.h"
#include "src/runtime/runtime.h"

#include <yoke/split.h>

struct yoke_model {
    yoke_runtime *runtime;
    yoke_model_options options;
    yoke_model_sizes sizes;
    struct transformer transformer;
    struct station stations[STARPU_NMAXWORKERS]; /* by worker id */
    bool owns_tensors[STARPU_NMAXWORKERS];       /* the first worker of each device does */
    struct station team_station;                 /* only for its scratch, which teams of cores share out */

    yoke_split *split; /* for this many frames and steps */
    int64_t split_frames, split_steps;
    yoke_model_report report;
};

/* These run between yoke_runtime_begin and _end. Close the stations even after a failure. */
yoke_status stations_open(yoke_model *model);
yoke_status stations_store(yoke_model *model, const struct binding *binding);
void stations_close(yoke_model *model);

/* Makes model->split the one for such a forecast. */
yoke_status chunking_prepare(yoke_model *model, int64_t frames, int64_t steps);

/* Submits the stages of a pass that several cores share. The pass must last until they are done. */
yoke_status team_submit(yoke_model *model, struct forecast *forecast, const yoke_chunk *chunk,
                        const struct pass *pass);

#endif
