/* Sizes a program's chunks from the ratio that Yoke's policies learn.
 *
 * Each round: plan, submit tagged tasks for every chunk, wait for them, finish. Under a stock policy the
 * chunks are uniform and nothing is learned. One thread uses a split at a time, while StarPU is running. */
#ifndef YOKE_SPLIT_H
#define YOKE_SPLIT_H

#include <yoke/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct starpu_task;
typedef struct yoke_split yoke_split;

typedef enum yoke_split_method {
    YOKE_SPLIT_DEFAULT, /* Tabu search under hybrid-tabu, else alpha */
    YOKE_SPLIT_ALPHA, /* equal finish times, from each device's own timings; idle devices take over chunks */
    YOKE_SPLIT_TABU   /* the least time from plan to finish; chunks stay put, and so does their data */
} yoke_split_method;

typedef struct yoke_split_options {
    yoke_split_method method;
    bool fix_alpha; /* give the CPUs exactly `alpha` of the items, under any policy */
    double alpha;
    uint32_t where;           /* the codelet's `where` mask; 0: every kind of worker */
    int64_t cpu_max_items;    /* the largest chunk for a core; 0: no limit */
    int64_t device_max_items; /* the largest chunk for an accelerator; 0: no limit */
    int64_t cpu_team_items;   /* cores share chunks rather than take fewer items than this each; 0: never */
} yoke_split_options;

typedef struct yoke_chunk {
    int64_t first, count; /* items first .. first + count - 1; never empty */
    int cores; /* above 1: cut this chunk into CPU tasks that keep so many cores busy, and tag them all */
} yoke_chunk;

/* `name` says which work this is, in reports and between runs; `options` may be NULL. The split uses the
 * workers of the calling thread's scheduling context. */
YOKE_API yoke_status yoke_split_create(const char *name, const yoke_split_options *options,
                                       yoke_split **split);
YOKE_API void yoke_split_destroy(yoke_split *split);

/* From the next plan on, as if the options had fixed this `alpha`. */
YOKE_API yoke_status yoke_split_fix_alpha(yoke_split *split, double alpha);

/* Starts a round: cuts 0 .. items - 1 into chunks, which stay the split's and last until the next plan. */
YOKE_API yoke_status yoke_split_plan(yoke_split *split, int64_t items, const yoke_chunk **chunks,
                                     int64_t *chunk_count);

/* Marks a task as working on a chunk, through task->where and task->sched_data. Call it after setting
 * task->cl and before submitting. A chunk may have any number of tasks: kernels tagged in one round share one
 * ratio. */
YOKE_API void yoke_split_tag(yoke_split *split, const yoke_chunk *chunk, struct starpu_task *task);

/* Where there are only cores, keeps the tasks on part `part` of `parts` of some data on one core, so that the
 * data stay in its cache. An idle core takes one that has waited for 0.1 ms. It sets task->workerid, but pins
 * nothing. */
YOKE_API void yoke_task_prefer_core(struct starpu_task *task, int64_t part, int64_t parts);

/* Ends the round, once its tasks are done, and learns from their times. */
YOKE_API void yoke_split_finish(yoke_split *split);

/* The share of the items that the latest plan meant for the CPUs; NaN if a stock policy decides. */
YOKE_API double yoke_split_alpha(const yoke_split *split);

#ifdef __cplusplus
}
#endif

#endif
