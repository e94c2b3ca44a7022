/* Runs an exchange's all-reduces, by a plan or on a cycle, and renews the plan. */
#include "core.h"

#include "planner.h"

#include "schedulers/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Horovod's defaults. */
static const double default_cycle_seconds = 1e-3;
static const int64_t most_values_on_a_cycle = (64 << 20) / sizeof(float);

static bool is_alone(const struct core *core)
{
    return core->settings.comm->size == 1;
}

static bool is_on_cycle(const struct core *core)
{
    return core->settings.options.mode == YOKE_EXCHANGE_RING;
}

static double cycle_seconds(const struct core *core)
{
    const double chosen = core->settings.options.fusion.cycle_seconds;
    return chosen > 0 ? chosen : default_cycle_seconds;
}

static int64_t largest_message(const struct core *core)
{
    int64_t total = 0, largest = 0;
    for (int64_t i = 0; i < core->count; i++) {
        total += core->layers[i].count;
        largest = core->layers[i].count > largest ? core->layers[i].count : largest;
    }
    return 1 + (core->settings.options.mode == YOKE_EXCHANGE_SERVER ? largest : total);
}

static yoke_status make_room_for_messages(struct core *core)
{
    static const enum route routes[] = {[YOKE_EXCHANGE_GRADREDUCE] = ROUTE_DIRECT,
                                        [YOKE_EXCHANGE_RING] = ROUTE_RING,
                                        [YOKE_EXCHANGE_SERVER] = ROUTE_SERVER};
    const struct core_settings *settings = &core->settings;
    const int64_t largest = largest_message(core), probed = link_probe_values(largest);
    core->probe = (yoke_exchange_layer){calloc(probed, sizeof(float)), probed};
    core->control.values = calloc(core->count + 1, sizeof(float));
    core->sums = allreduce_create(settings->comm, settings->tag, routes[settings->options.mode],
                                  settings->arithmetic, largest > probed ? largest : probed, core->count + 1);
    core->maxima = allreduce_create(settings->comm, settings->tag, ROUTE_DIRECT, &maximum_arithmetic,
                                    core->count + LINK_SHARED_VALUES, 1);
    if (!core->probe.values || !core->control.values || !core->sums || !core->maxima)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for messages of %" PRId64 " values", largest);
    return YOKE_OK;
}

yoke_status core_create(struct core *core, const struct core_settings *settings,
                        const yoke_exchange_layer *layers, int64_t count)
{
    *core = (struct core){*settings,
                          count,
                          .layers = calloc(count + 1, sizeof *core->layers),
                          .times = calloc(count, sizeof *core->times),
                          .estimates = calloc(count, sizeof *core->estimates),
                          .send = calloc(count, sizeof *core->send),
                          .next = count};
    if (!core->layers || !core->times || !core->estimates || !core->send)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to exchange %" PRId64 " layers", count);
    memcpy(core->layers, layers, count * sizeof *layers);
    core->layers[count] = (yoke_exchange_layer){&core->spoiled, 1};
    for (int64_t i = 0; i < count; i++)
        core->estimates[i].bytes = link_sent_bytes(settings->comm->size, layers[i].count);
    core->report = (yoke_exchange_report){.send = core->send, .predicted_seconds = NAN};
    return is_alone(core) ? YOKE_OK : make_room_for_messages(core);
}

void core_destroy(struct core *core)
{
    allreduce_destroy(core->sums);
    allreduce_destroy(core->maxima);
    free(core->probe.values);
    free(core->control.values);
    free(core->layers);
    free(core->times);
    free(core->estimates);
    free(core->send);
}

yoke_status core_connect(struct core *core, const struct link *known)
{
    const struct core_settings *settings = &core->settings;
    if (is_alone(core))
        return YOKE_OK;
    if (known)
        core->link = *known;
    else
        link_measure(&(struct link_probe){settings->comm, settings->clock, core->sums, core->maxima,
                                          core->probe, core->layers, core->count},
                     &core->link);
    free(core->probe.values);
    core->probe.values = NULL;
    core->report.latency_seconds = core->link.latency_seconds;
    core->report.bytes_per_second = core->link.bytes_per_second;
    return plan_untimed(&settings->options, &core->link, core->estimates, core->count, core->send);
}

/* Replaces the first `count` control values by their maxima over the ranks. */
static void start_maxima(struct core *core, enum activity activity, int64_t count)
{
    core->activity = activity;
    core->control.count = count;
    allreduce_start(core->maxima, &core->control, 1);
}

static void gather_times(struct core *core)
{
    for (int64_t i = 0; i < core->count; i++)
        core->control.values[i] = (float)core->estimates[i].ready_seconds;
    start_maxima(core, GATHERING_TIMES, core->count);
}

/* Rank 0 alone plans, so that a solver's time limit or a lack of memory cannot set the ranks apart. The
 * others offer zeros. The last value is the prediction, which stays 0 if there is no new plan. */
static void share_plan(struct core *core)
{
    float *values = core->control.values;
    for (int64_t i = 0; i < core->count; i++)
        core->estimates[i].ready_seconds = values[i];
    memset(values, 0, (core->count + 1) * sizeof *values);
    bool *send = core->settings.comm->rank == 0 ? malloc(core->count * sizeof *send) : NULL;
    double predicted_seconds;
    if (send && plan_timed(&core->settings.options, &core->link, core->estimates, core->count, send,
                           &predicted_seconds) == YOKE_OK) {
        for (int64_t i = 0; i < core->count; i++)
            values[i] = send[i];
        values[core->count] = (float)predicted_seconds;
    }
    free(send);
    start_maxima(core, SHARING_PLAN, core->count + 1);
}

static void adopt_plan(struct core *core)
{
    const float *values = core->control.values;
    if (values[core->count] == 0)
        return;
    for (int64_t i = 0; i < core->count; i++)
        core->send[i] = values[i] != 0;
    core->report.predicted_seconds = values[core->count];
    core->report.plan_step = core->report.steps;
}

void core_begin(struct core *core)
{
    for (int64_t i = 0; i < core->count; i++)
        core->times[i].ready_at = INFINITY;
    core->next = core->agreed = core->report.messages = 0;
    core->is_spoiled = false;
    core->spoiled = 0;
    core->began_at = core->tick_at = core->settings.clock();
    if (!is_alone(core) && plan_is_due(core->report.steps))
        gather_times(core);
}

void core_ready(struct core *core, int64_t layer, double at)
{
    core->times[layer].ready_at = at;
}

void core_spoil(struct core *core)
{
    core->is_spoiled = true;
}

static double ready_at(const struct core *core, int64_t layer)
{
    return core->is_spoiled ? core->began_at : core->times[layer].ready_at;
}

int64_t core_first_unready(const struct core *core, double now)
{
    int64_t layer = core->next;
    while (layer < core->count && ready_at(core, layer) <= now)
        layer++;
    return layer;
}

/* One past the last layer of the next message. */
static int64_t message_end(const struct core *core)
{
    int64_t end = core->next + 1;
    if (is_on_cycle(core))
        for (int64_t values = core->layers[core->next].count;
             end < core->agreed && values + core->layers[end].count <= most_values_on_a_cycle; end++)
            values += core->layers[end].count;
    else
        while (!core->send[end - 1])
            end++;
    return end;
}

/* A tick at which this rank has nothing new could send nothing, so it passes without a word. */
static double next_useful_tick(const struct core *core)
{
    const double ready = ready_at(core, core->next);
    if (ready <= core->tick_at)
        return core->tick_at;
    const double cycles = ceil((ready - core->tick_at) / cycle_seconds(core));
    return isfinite(cycles) ? fmax(core->tick_at + cycles * cycle_seconds(core), ready) : ready;
}

double core_next_start(const struct core *core)
{
    if (is_on_cycle(core) && core->next == core->agreed)
        return next_useful_tick(core);
    double latest = core->began_at;
    for (int64_t layer = message_end(core) - 1; layer >= core->next && isfinite(latest); layer--)
        latest = fmax(latest, ready_at(core, layer));
    return latest;
}

static void negotiate(struct core *core, double now)
{
    core->tick_at = now + cycle_seconds(core);
    core->control.values[0] = (float)(core->count - core_first_unready(core, now));
    start_maxima(core, NEGOTIATING, 1);
}

static void start_sums(struct core *core)
{
    const int64_t first = core->next, end = message_end(core);
    for (int64_t i = first; i < end; i++)
        core->send[i] = i == end - 1;
    core->spoiled = core->is_spoiled;
    core->next = end;
    core->report.messages++;
    core->activity = SUMMING;
    allreduce_start(core->sums, core->layers + first, end - first + (end == core->count));
}

static void end_activity(struct core *core)
{
    const enum activity ended = core->activity;
    core->activity = IDLE;
    if (ended == GATHERING_TIMES)
        share_plan(core);
    else if (ended == SHARING_PLAN)
        adopt_plan(core);
    else if (ended == NEGOTIATING)
        core->agreed = core->count - (int64_t)core->control.values[0];
    else
        core->report.seconds = core->settings.clock() - core->began_at;
}

static bool progress_alone(struct core *core)
{
    const double now = core->settings.clock();
    core->next = core_first_unready(core, now);
    core->spoiled = core->is_spoiled;
    core->report.seconds = now - core->began_at;
    return core->next == core->count;
}

bool core_progress(struct core *core)
{
    if (is_alone(core))
        return progress_alone(core);
    while (core->activity != IDLE || core->next < core->count) {
        if (core->activity != IDLE) {
            if (!allreduce_progress(core->activity == SUMMING ? core->sums : core->maxima))
                return false;
            end_activity(core);
            continue;
        }
        const double start = core_next_start(core), now = core->settings.clock();
        if (start > now)
            return false;
        if (is_on_cycle(core) && core->next == core->agreed)
            negotiate(core, now);
        else
            start_sums(core);
    }
    return true;
}

void core_end(struct core *core)
{
    yoke_exchange_report *report = &core->report;
    const int64_t step = report->steps++;
    double last_ready_seconds = 0;
    for (int64_t i = 0; i < core->count; i++) {
        double *history = core->times[i].history_seconds, sorted[STEPS_TIMED];
        history[step % STEPS_TIMED] = fmax(ready_at(core, i) - core->began_at, 0);
        last_ready_seconds = fmax(last_ready_seconds, history[step % STEPS_TIMED]);
        if (!plan_is_due(report->steps))
            continue;
        memcpy(sorted, history, sizeof sorted);
        core->estimates[i].ready_seconds = lower_median(sorted, step < STEPS_TIMED ? step + 1 : STEPS_TIMED);
    }
    report->exposed_seconds = is_alone(core) ? 0 : fmax(report->seconds - last_ready_seconds, 0);
}
