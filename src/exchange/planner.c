/* When to plan, and what each mode asks of the fusion planner. */
#include "planner.h"

/* Planning on the link's timings takes time in the square of the layers: about 10 ms for this many. */
enum { MOST_LAYERS_FOR_TIMINGS = 1000 };

/* Soon, since the first plan knows no times; again when the policy has settled; then to follow drift. */
bool plan_is_due(int64_t step)
{
    return step == 2 || step == 8 || step == 64 || (step > 0 && step % 256 == 0);
}

static yoke_fusion_problem make_problem(const struct link *link, const yoke_fusion_layer *layers,
                                        int64_t count)
{
    return (yoke_fusion_problem){layers,
                                 count,
                                 link->bytes_per_second,
                                 link->latency_seconds,
                                 .timings = link->timings,
                                 .timing_count = count <= MOST_LAYERS_FOR_TIMINGS ? link->timing_count : 0};
}

static yoke_fusion_options rule_of(const yoke_exchange_options *options)
{
    yoke_fusion_options rule = options->fusion;
    if (options->mode != YOKE_EXCHANGE_GRADREDUCE)
        rule.method = options->mode == YOKE_EXCHANGE_RING ? YOKE_FUSION_CYCLE : YOKE_FUSION_PER_LAYER;
    return rule;
}

yoke_status plan_untimed(const yoke_exchange_options *options, const struct link *link,
                         const yoke_fusion_layer *layers, int64_t count, bool *send)
{
    yoke_fusion_options rule = rule_of(options);
    if (rule.method <= YOKE_FUSION_RECURRENCE || rule.method == YOKE_FUSION_CYCLE)
        rule.method = YOKE_FUSION_THRESHOLD;
    const yoke_fusion_problem problem = make_problem(link, layers, count);
    return yoke_fusion_plan(&problem, &rule, send, NULL);
}

/* On a cycle the ranks first agree on what is ready, which costs about one small message. */
static struct link with_negotiation(struct link link)
{
    for (int i = 0; i < link.timing_count; i++)
        link.timings[i].seconds += link.latency_seconds;
    link.latency_seconds *= 2;
    return link;
}

yoke_status plan_timed(const yoke_exchange_options *options, const struct link *link,
                       const yoke_fusion_layer *layers, int64_t count, bool *send, double *predicted_seconds)
{
    const bool is_cycle = options->mode == YOKE_EXCHANGE_RING;
    const struct link costs = is_cycle ? with_negotiation(*link) : *link;
    const yoke_fusion_problem problem = make_problem(&costs, layers, count);
    const yoke_fusion_options rule = rule_of(options);
    yoke_fusion_result result;
    YOKE_TRY(yoke_fusion_plan(&problem, &rule, send, &result));
    *predicted_seconds = result.finish_seconds;
    /* The other modes take only the groups from a rule, and wait for no ticks. */
    return is_cycle ? YOKE_OK : yoke_fusion_predict(&problem, send, predicted_seconds, NULL);
}
