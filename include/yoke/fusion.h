/* Plans which gradients travel together, so that the exchange ends as soon after the backward pass as it can.
 *
 * Messages go one at a time and in order. One starts when its last layer is ready and the link is free, and
 * takes latency + (1 + extra) * bytes / bandwidth. These functions need no StarPU and keep no state, so any
 * thread may call them, and ranks that pass the same numbers get the same plan. */
#ifndef YOKE_FUSION_H
#define YOKE_FUSION_H

#include <yoke/status.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_fusion_layer {
    double ready_seconds; /* since the backward pass began; a layer also waits for those before it */
    double bytes;         /* what each rank sends for it */
    const char *name;     /* for messages and the .lp file; may be NULL */
} yoke_fusion_layer;

typedef struct yoke_fusion_timing {
    double bytes, seconds;
} yoke_fusion_timing;

typedef struct yoke_fusion_problem {
    const yoke_fusion_layer *layers; /* in backward order */
    int64_t count;
    double bytes_per_second;
    double latency_seconds; /* the fixed cost of a message */
    double extra;           /* 0.1: transfers take 10 % longer than the bandwidth says */
    double buffer_bytes;    /* the most that may be held back for a later message; 0: no limit */
    /* Optional: measured messages, by increasing size, for a link that no straight line fits. Costs are then
     * interpolated between them, without `extra`, and grow by the bandwidth beyond the last. The linear
     * programme sees the line only; the recurrence stays exact, in time proportional to count squared. */
    const yoke_fusion_timing *timings;
    int64_t timing_count;
} yoke_fusion_problem;

typedef enum yoke_fusion_method {
    /* These three find a plan that finishes earliest. */
    YOKE_FUSION_BEST,       /* GLPK for shallow models, the recurrence for deep ones */
    YOKE_FUSION_GLPK,       /* branch and bound on the mixed-integer programme */
    YOKE_FUSION_RECURRENCE, /* exact, in time proportional to the number of layers */
    /* The baselines, which ignore buffer_bytes. */
    YOKE_FUSION_PER_LAYER,
    YOKE_FUSION_ONE_MESSAGE,
    YOKE_FUSION_THRESHOLD, /* GradReduce's Eq. 17: send once threshold_bytes are waiting */
    YOKE_FUSION_CYCLE,     /* as Horovod: each cycle_seconds, send what is ready, 64 MiB a message */
    YOKE_FUSION_BUCKETS,   /* as PyTorch DDP: a first bucket of 1 MiB, then buckets of bucket_bytes */
    YOKE_FUSION_METHOD_COUNT
} yoke_fusion_method;

typedef struct yoke_fusion_options {
    yoke_fusion_method method;
    double threshold_bytes; /* 0: buffer_bytes, or without one the bytes that take as long as the latency */
    double cycle_seconds;   /* 0: 1 ms */
    double bucket_bytes;    /* 0: 25 MiB */
} yoke_fusion_options;

typedef struct yoke_fusion_result {
    double finish_seconds; /* when the last message ends, on the clock of ready_seconds */
    int64_t messages;
    yoke_fusion_method method; /* the one that made the plan; never YOKE_FUSION_BEST */
} yoke_fusion_result;

/* Sets send[i], for each layer, to whether a message leaves with layer i and all that is held back.
 * `options` and `result` may be NULL. */
YOKE_API yoke_status yoke_fusion_plan(const yoke_fusion_problem *problem, const yoke_fusion_options *options,
                                      bool *send, yoke_fusion_result *result);

/* Predicts when any plan finishes. The last layer must be sent. `end_seconds` may be NULL; else it gets, for
 * each layer, the time at which its message ends. */
YOKE_API yoke_status yoke_fusion_predict(const yoke_fusion_problem *problem, const bool *send,
                                         double *finish_seconds, double *end_seconds);

/* Writes the programme in the CPLEX LP format. Write errors stay on the stream, for its owner to check. */
YOKE_API yoke_status yoke_fusion_write_lp(const yoke_fusion_problem *problem, FILE *stream);

/* "glpk", "per-layer" and so on; NULL for a value that is no method. */
YOKE_API const char *yoke_fusion_method_name(yoke_fusion_method method);

#ifdef __cplusplus
}
#endif

#endif
