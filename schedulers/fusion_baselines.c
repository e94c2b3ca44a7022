/* The fixed rules that a fusion plan is compared with. */
#include "schedulers/fusion_model.h"

#include <math.h>

#define MIB 1048576.0

/* A message leaves as soon as it has reached its size. */
static double plan_by_size(const yoke_fusion_problem *problem, double first_bytes, double later_bytes,
                           bool *send)
{
    double held = 0, enough = first_bytes;
    for (int64_t i = 0; i < problem->count; i++) {
        held += problem->layers[i].bytes;
        send[i] = held >= enough || i == problem->count - 1;
        if (send[i]) {
            held = 0;
            enough = later_bytes;
        }
    }
    return fusion_finish_seconds(problem, send, NULL);
}

/* Sends the layers from `*next` on that are ready at `tick`, and returns when the link is free again. */
static double send_ready_layers(const yoke_fusion_problem *problem, double tick, int64_t *next, bool *send)
{
    const double largest_message_bytes = 64 * MIB;
    double now = tick, held = 0;
    for (bool more = true; more; ++*next) {
        const yoke_fusion_layer *layer = &problem->layers[*next];
        held += layer->bytes;
        more = *next + 1 < problem->count && layer[1].ready_seconds <= tick;
        send[*next] = !more || held + layer[1].bytes > largest_message_bytes;
        if (send[*next]) {
            now += fusion_message_seconds(problem, held);
            held = 0;
        }
    }
    return now;
}

/* A loop wakes, sends what is ready, and sleeps for whatever is left of its cycle. */
static double plan_by_cycle(const yoke_fusion_problem *problem, double cycle_seconds, bool *send)
{
    double tick = 0, finish = 0;
    for (int64_t next = 0; next < problem->count;) {
        const double ready = problem->layers[next].ready_seconds;
        if (ready > tick) {
            /* A layer that is ready on a tick must not miss it through rounding. */
            const double cycles = ceil((ready - tick) / cycle_seconds - 1e-9);
            tick = isfinite(cycles) ? fmax(tick + cycles * cycle_seconds, ready) : ready;
        }
        finish = send_ready_layers(problem, tick, &next, send);
        tick = fmax(tick + cycle_seconds, finish);
    }
    return finish;
}

static double or_default(double value, double fallback)
{
    return value > 0 ? value : fallback;
}

double fusion_plan_baseline(const yoke_fusion_problem *problem, const yoke_fusion_options *options,
                            bool *send)
{
    const double latency_bytes = problem->latency_seconds * problem->bytes_per_second / (1 + problem->extra);
    const double threshold =
        or_default(options->threshold_bytes, or_default(problem->buffer_bytes, latency_bytes));
    const double bucket = or_default(options->bucket_bytes, 25 * MIB);
    switch (options->method) {
    case YOKE_FUSION_ONE_MESSAGE:
        return plan_by_size(problem, INFINITY, INFINITY, send);
    case YOKE_FUSION_THRESHOLD:
        return plan_by_size(problem, threshold, threshold, send);
    case YOKE_FUSION_CYCLE:
        return plan_by_cycle(problem, or_default(options->cycle_seconds, 1e-3), send);
    case YOKE_FUSION_BUCKETS:
        return plan_by_size(problem, fmin(MIB, bucket), bucket, send);
    default:
        return plan_by_size(problem, 0, 0, send);
    }
}
