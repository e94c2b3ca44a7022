/* What the fusion planner's files share. Every function here takes a problem that has been checked. */
#ifndef YOKE_SCHEDULERS_FUSION_MODEL_H
#define YOKE_SCHEDULERS_FUSION_MODEL_H

#include <yoke/fusion.h>

#define FUSION_OUT_OF_MEMORY() YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for a fusion plan")

static inline double fusion_transfer_seconds(const yoke_fusion_problem *problem, double bytes)
{
    return (1 + problem->extra) * (bytes / problem->bytes_per_second);
}

double fusion_message_seconds(const yoke_fusion_problem *problem, double bytes);

/* The state after the first j layers, for j = 0 .. count. */
struct fusion_prefix {
    double ready_seconds; /* r_j: when all of them are ready */
    double bytes;         /* their sum */
    int64_t must_be_sent; /* how many of them must have left, for the rest to fit in the buffer */
};

yoke_status fusion_check(const yoke_fusion_problem *problem);
/* count + 1 entries, which the caller frees; NULL if there is no memory. */
struct fusion_prefix *fusion_prefixes(const yoke_fusion_problem *problem);
/* `end_seconds` may be NULL. */
double fusion_finish_seconds(const yoke_fusion_problem *problem, const bool *send, double *end_seconds);

yoke_status fusion_plan_by_recurrence(const yoke_fusion_problem *problem, bool *send);
yoke_status fusion_plan_by_glpk(const yoke_fusion_problem *problem, bool *send);
/* Returns the finish time, which for a cycle includes the waits for its ticks. */
double fusion_plan_baseline(const yoke_fusion_problem *problem, const yoke_fusion_options *options,
                            bool *send);

#endif
