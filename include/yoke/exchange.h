/* Sums gradients over the ranks while the backward pass is still running, in messages that are planned from
 * measured layer times and the measured link.
 *
 * Each step: begin; submit the backward pass, marking each layer as ready when its gradient is complete;
 * finish. All ranks make the same calls, from the runtime's thread, between yoke_runtime_begin and _end. The
 * sums are the same bits on every rank, whatever the mode, the plan and the timing. If a rank fails or closes
 * its runtime instead of finishing a step, the others' finish fails with its message. */
#ifndef YOKE_EXCHANGE_H
#define YOKE_EXCHANGE_H

#include <yoke/gradients.h>
#include <yoke/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_exchange yoke_exchange;

typedef enum yoke_exchange_mode {
    YOKE_EXCHANGE_GRADREDUCE, /* all-reduces, fused by the planner */
    YOKE_EXCHANGE_RING,       /* ring all-reduces of whatever all ranks have ready, on a fixed cycle */
    YOKE_EXCHANGE_SERVER      /* each layer goes to rank 0, which adds them up and sends the sum back */
} yoke_exchange_mode;

typedef struct yoke_exchange_options {
    yoke_exchange_mode mode;
    yoke_fusion_options fusion; /* GradReduce's planner, or a baseline in its place; the ring's cycle */
    double patience_seconds;    /* for a layer to be marked while no task can run; 0: 60 */
} yoke_exchange_options;

typedef struct yoke_exchange_layer {
    float *values; /* in host memory; replaced by their sums */
    int64_t count;
} yoke_exchange_layer;

typedef struct yoke_exchange_report {
    int64_t steps, messages; /* so far; in the latest step */
    int64_t plan_step;       /* from which all ranks have used the current plan */
    const bool *send;        /* that plan, by layer; for the ring, what the latest step sent */
    /* Of one all-reduce, by the bytes that each rank sends; 0 on one rank. */
    double latency_seconds, bytes_per_second;
    double predicted_seconds; /* from begin to the last sum; NaN until there is a measured plan */
    double seconds;           /* the same, measured in the latest step */
    double exposed_seconds;   /* of those, after this rank's last layer was ready */
} yoke_exchange_report;

/* Layers are in backward order, and their arrays stay the caller's. Ranks whose sizes or options differ all
 * fail. `options` may be NULL. On several ranks it first measures the link. */
YOKE_API yoke_status yoke_exchange_create(yoke_runtime *runtime, const yoke_exchange_layer *layers,
                                          int64_t count, const yoke_exchange_options *options,
                                          yoke_exchange **exchange);
/* Before the runtime. In the middle of a step, or after one has failed, it waits for all tasks. */
YOKE_API void yoke_exchange_destroy(yoke_exchange *exchange);

YOKE_API yoke_status yoke_exchange_begin(yoke_exchange *exchange);
/* Has the policy time a task that works on the layer's gradient, and run it early. Call it before submitting.
 */
YOKE_API yoke_status yoke_exchange_tag(yoke_exchange *exchange, int64_t layer,
                                       const struct starpu_task *task);
/* The layer's values are complete. Any thread may call this, such as from a task or its callback. */
YOKE_API void yoke_exchange_ready(yoke_exchange *exchange, int64_t layer);
/* Works on tasks and messages until every layer holds its sum. Every layer must become ready, even on a rank
 * that has no samples or has failed: if one outlasts the patience, all ranks fail. If it fails, the values
 * are rubbish and the exchange is of no more use.
 */
YOKE_API yoke_status yoke_exchange_finish(yoke_exchange *exchange);

YOKE_API const yoke_exchange_report *yoke_exchange_get_report(const yoke_exchange *exchange);

#ifdef __cplusplus
}
#endif

#endif
