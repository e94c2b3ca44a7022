/* A rank's samples as a task graph: the split cuts them into chunks, and the policy places those. */
#ifndef YOKE_SRC_INFER_TASKS_H
#define YOKE_SRC_INFER_TASKS_H

#include "engine.h"

#include "codelets/model.h"
#include "src/runtime/runtime.h"

#include <yoke/split.h>

/* A chunk that several cores share. They work on the samples' own memory. */
struct team_chunk {
    struct model_call *call;
    const struct samples *samples;
    yoke_split *split;
    const yoke_chunk *chunk;
    struct task_count *count;
};

/* What a model supplies if it can cut a chunk into tasks. `context` is its definition's. */
struct teamwork {
    /* See yoke_split_options. */
    int64_t (*team_samples)(void *context);
    /* Once a round, before any of its chunks is submitted. */
    yoke_status (*prepare)(void *context, const yoke_chunk *chunks, int64_t count);
    /* In the order of the chunks. It may run tasks. */
    yoke_status (*submit)(void *context, const struct team_chunk *team);
};

struct tasks {
    struct engine engine;
    struct model_call call;
    yoke_model *model;
    yoke_split *split;
    uint64_t split_shapes;

    /* The current round. */
    const struct samples *samples;
    const yoke_chunk *chunks;
    int64_t chunk_count, chunk_capacity;
    int64_t submitted, collected, first_uncollected;
    struct chunk_state *states;
    starpu_data_handle_t *handles; /* by chunk, then by port */

    pthread_mutex_t mutex;                                  /* of what follows */
    int64_t computed[YOKE_DEVICE_KINDS], computed_at_begin; /* in the current call */
    double core_sample_seconds;                             /* in the latest chunk of these shapes; else 0 */
};

void tasks_init(struct tasks *tasks, yoke_model *model);
void tasks_destroy(struct tasks *tasks);
/* Follows shapes_accept. */
void tasks_begin_call(struct tasks *tasks);

/* Whether the calling thread would have computed the model's samples before the workers had woken up. */
bool tasks_are_needless(const struct tasks *tasks);
/* Computes them so. */
yoke_status tasks_do_without(struct tasks *tasks);

#endif
