/* The fusion planner's entry points: checks the arguments and picks the method. */
#include "schedulers/fusion_model.h"

#include <math.h>
#include <string.h>

/* Up to here branch and bound takes milliseconds. */
enum { SHALLOW_LAYERS = 12 };

const char *yoke_fusion_method_name(yoke_fusion_method method)
{
    static const char *const names[YOKE_FUSION_METHOD_COUNT] = {
        [YOKE_FUSION_BEST] = "best",
        [YOKE_FUSION_GLPK] = "glpk",
        [YOKE_FUSION_RECURRENCE] = "recurrence",
        [YOKE_FUSION_PER_LAYER] = "per-layer",
        [YOKE_FUSION_ONE_MESSAGE] = "one-message",
        [YOKE_FUSION_THRESHOLD] = "threshold",
        [YOKE_FUSION_CYCLE] = "cycle",
        [YOKE_FUSION_BUCKETS] = "buckets",
    };
    return (unsigned)method < YOKE_FUSION_METHOD_COUNT ? names[method] : NULL;
}

static yoke_status check_options(const yoke_fusion_options *options)
{
    if (!yoke_fusion_method_name(options->method))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d is not a fusion method", (int)options->method);
    if (!(options->threshold_bytes >= 0 && options->bucket_bytes >= 0 && options->cycle_seconds >= 0) ||
        isinf(options->cycle_seconds))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the threshold (%g bytes), bucket (%g bytes) and cycle (%g s) must be 0 or more",
                         options->threshold_bytes, options->bucket_bytes, options->cycle_seconds);
    return YOKE_OK;
}

/* GLPK works to a tolerance and can fail, so the recurrence, which costs next to nothing, stands behind it.
 */
static yoke_status plan_best(const yoke_fusion_problem *problem, bool *send, yoke_fusion_method *method)
{
    *method = YOKE_FUSION_RECURRENCE;
    YOKE_TRY(fusion_plan_by_recurrence(problem, send));
    bool solved[SHALLOW_LAYERS];
    if (problem->count <= SHALLOW_LAYERS && fusion_plan_by_glpk(problem, solved) == YOKE_OK &&
        fusion_finish_seconds(problem, solved, NULL) <=
            fusion_finish_seconds(problem, send, NULL) * (1 + 1e-14)) {
        memcpy(send, solved, problem->count * sizeof *send);
        *method = YOKE_FUSION_GLPK;
    }
    return YOKE_OK;
}

static yoke_status plan(const yoke_fusion_problem *problem, const yoke_fusion_options *options, bool *send,
                        yoke_fusion_result *result)
{
    switch (options->method) {
    case YOKE_FUSION_BEST:
        YOKE_TRY(plan_best(problem, send, &result->method));
        break;
    case YOKE_FUSION_GLPK:
        YOKE_TRY(fusion_plan_by_glpk(problem, send));
        break;
    case YOKE_FUSION_RECURRENCE:
        YOKE_TRY(fusion_plan_by_recurrence(problem, send));
        break;
    default:
        result->finish_seconds = fusion_plan_baseline(problem, options, send);
        return YOKE_OK;
    }
    result->finish_seconds = fusion_finish_seconds(problem, send, NULL);
    return YOKE_OK;
}

yoke_status yoke_fusion_plan(const yoke_fusion_problem *problem, const yoke_fusion_options *options,
                             bool *send, yoke_fusion_result *result)
{
    const yoke_fusion_options chosen = options ? *options : (yoke_fusion_options){0};
    YOKE_TRY(fusion_check(problem));
    YOKE_TRY(check_options(&chosen));
    if (!send)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a fusion plan needs an array to be written to");
    yoke_fusion_result found = {.method = chosen.method};
    YOKE_TRY(plan(problem, &chosen, send, &found));
    for (int64_t i = 0; i < problem->count; i++)
        found.messages += send[i];
    if (result)
        *result = found;
    return YOKE_OK;
}

yoke_status yoke_fusion_predict(const yoke_fusion_problem *problem, const bool *send, double *finish_seconds,
                                double *end_seconds)
{
    YOKE_TRY(fusion_check(problem));
    if (!send || !send[problem->count - 1])
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a fusion plan must send its last layer");
    *finish_seconds = fusion_finish_seconds(problem, send, end_seconds);
    return YOKE_OK;
}
