/* Cuts a rank's samples into pieces for its workers. */
#ifndef YOKE_SRC_TRAIN_CUT_H
#define YOKE_SRC_TRAIN_CUT_H

#include "network.h"

struct cut {
    yoke_network *network;
    struct conv_job job;
    struct piece *pieces; /* the network's, until its next cut */
    int64_t count;
    uint32_t where; /* the kinds of worker that may take them */
    bool is_confined;
    yoke_split *split;        /* NULL if the policy has no say */
    const yoke_chunk *chunks; /* one for each piece */
};

/* A job on the sizing's layers, with no pieces yet. The caller sets the rest of `job`. */
void cut_begin(struct cut *cut, yoke_network *network, struct sizing *sizing);

/* On cores alone, and in a pipeline, the pieces are `blocks` even parts, so that results do not depend on the
 * workers. Otherwise the split sizes them. */
yoke_status cut_plan(struct cut *cut, struct sizing *sizing, enum work work, struct range samples,
                     int64_t blocks);

/* Drops the plan. The next is in blocks, for these kinds of worker only. */
void cut_confine(struct cut *cut, uint32_t where);

/* A task on a piece, to be submitted with cut_submit. */
struct starpu_task *cut_task(struct cut *cut, int64_t index, struct starpu_codelet *codelet);
void cut_submit(struct cut *cut, struct starpu_task *task);

/* Waits for the tasks, learns from their times and fills in the network's report. */
yoke_status cut_finish(struct cut *cut);

/* How many blocks the samples make when each block has a gradient of its own, and when none has. `batch` is
 * the number of samples on all ranks together. */
int64_t learning_blocks(const struct sizing *sizing, int64_t samples, int64_t batch);
int64_t forward_blocks(const struct sizing *sizing, int64_t samples);

#endif
