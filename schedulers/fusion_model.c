/* The cost model of a gradient exchange: which problems are valid, and when a plan finishes. */
#include "schedulers/fusion_model.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool is_amount(double value)
{
    return isfinite(value) && value >= 0;
}

static yoke_status check_link(const yoke_fusion_problem *problem)
{
    if (!is_amount(problem->bytes_per_second) || problem->bytes_per_second == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the bandwidth is %g bytes a second; it must be above 0",
                         problem->bytes_per_second);
    if (!is_amount(problem->latency_seconds))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the latency is %g s; it must be 0 or more",
                         problem->latency_seconds);
    if (!is_amount(problem->extra))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the extra cost is %g; it must be 0 or more", problem->extra);
    if (!(problem->buffer_bytes >= 0))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the buffer is %g bytes; it must be 0 (no limit) or more",
                         problem->buffer_bytes);
    return YOKE_OK;
}

static yoke_status check_timings(const yoke_fusion_problem *problem)
{
    if (problem->timing_count < 0 || (problem->timing_count > 0 && !problem->timings))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the link's %" PRId64 " timings are missing",
                         problem->timing_count);
    for (int64_t i = 0; i < problem->timing_count; i++) {
        const yoke_fusion_timing *timing = &problem->timings[i];
        if (!is_amount(timing->bytes) || !is_amount(timing->seconds * (double)problem->count) ||
            (i > 0 && timing->bytes <= timing[-1].bytes))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "timing %" PRId64
                             " is %g s for %g bytes; both must be finite and 0 or more, and "
                             "the sizes must increase",
                             i + 1, timing->seconds, timing->bytes);
    }
    return YOKE_OK;
}

double fusion_message_seconds(const yoke_fusion_problem *problem, double bytes)
{
    if (problem->timing_count == 0)
        return problem->latency_seconds + fusion_transfer_seconds(problem, bytes);
    const yoke_fusion_timing *below = problem->timings, *above = below + problem->timing_count - 1;
    if (bytes <= below->bytes)
        return below->seconds;
    if (bytes >= above->bytes)
        return above->seconds + fusion_transfer_seconds(problem, bytes - above->bytes);
    while (above - below > 1) {
        const yoke_fusion_timing *middle = below + (above - below) / 2;
        *(bytes < middle->bytes ? &above : &below) = middle;
    }
    const double share = (bytes - below->bytes) / (above->bytes - below->bytes);
    return below->seconds + share * (above->seconds - below->seconds);
}

yoke_status fusion_check(const yoke_fusion_problem *problem)
{
    if (!problem || !problem->layers || problem->count < 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a fusion plan needs at least one layer");
    YOKE_TRY(check_link(problem));
    YOKE_TRY(check_timings(problem));
    double bytes = 0, ready = 0;
    for (int64_t i = 0; i < problem->count; i++) {
        const yoke_fusion_layer *layer = &problem->layers[i];
        if (!is_amount(layer->ready_seconds) || !is_amount(layer->bytes))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "layer %" PRId64 " (%s) is ready at %g s with %g bytes; both must be finite, "
                             "and 0 or more",
                             i + 1, layer->name ? layer->name : "unnamed", layer->ready_seconds,
                             layer->bytes);
        bytes += layer->bytes;
        ready = fmax(ready, layer->ready_seconds);
    }
    if (!isfinite(ready + problem->count * problem->latency_seconds + fusion_message_seconds(problem, bytes)))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "sending %g bytes at %g a second takes too long to represent",
                         bytes, problem->bytes_per_second);
    return YOKE_OK;
}

struct fusion_prefix *fusion_prefixes(const yoke_fusion_problem *problem)
{
    struct fusion_prefix *prefix = calloc(problem->count + 1, sizeof *prefix);
    const double buffer = problem->buffer_bytes > 0 ? problem->buffer_bytes : INFINITY;
    for (int64_t j = 1, sent = 0; prefix && j <= problem->count; j++) {
        prefix[j].ready_seconds = fmax(prefix[j - 1].ready_seconds, problem->layers[j - 1].ready_seconds);
        prefix[j].bytes = prefix[j - 1].bytes + problem->layers[j - 1].bytes;
        while (prefix[j].bytes - prefix[sent].bytes > buffer)
            sent++;
        prefix[j].must_be_sent = sent;
    }
    return prefix;
}

double fusion_finish_seconds(const yoke_fusion_problem *problem, const bool *send, double *end_seconds)
{
    double now = 0, held_bytes = 0;
    for (int64_t i = 0, first_held = 0; i < problem->count; i++) {
        now = fmax(now, problem->layers[i].ready_seconds);
        held_bytes += problem->layers[i].bytes;
        if (!send[i])
            continue;
        now += fusion_message_seconds(problem, held_bytes);
        held_bytes = 0;
        while (end_seconds && first_held <= i)
            end_seconds[first_held++] = now;
    }
    return now;
}
