/* The public gradient exchange: joins its core to the runtime, the policy's timings and the ranks' failures.
 */
#include "agreement.h"
#include "core.h"
#include "planner.h"

#include "src/runtime/runtime.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static const double default_patience_seconds = 60;

struct yoke_exchange {
    yoke_runtime *runtime;
    struct comm *comm;
    pthread_t caller;
    struct runtime_poller poller;
    struct core core;
    yoke_gradients *gradients; /* NULL on one rank, which has nothing to plan */
    yoke_fusion_layer *policy_times;
    atomic_bool is_open;         /* between begin and finish */
    bool is_broken;              /* a step failed, perhaps with messages under way */
    _Atomic int64_t stray_layer; /* that spoiled the step */
    int64_t forgotten_layer;     /* the same, by never being marked; else -1 */
};

static double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void move_messages(void *context)
{
    yoke_exchange *exchange = context;
    if (exchange->is_open && !exchange->is_broken && exchange->comm->size > 1)
        core_progress(&exchange->core);
}

/* This rank's part. It sets `created` as soon as there is something to destroy. */
static yoke_status create(yoke_runtime *runtime, const yoke_exchange_layer *layers, int64_t count,
                          const yoke_exchange_options *options, yoke_exchange **created)
{
    struct comm *comm = runtime_comm(runtime);
    YOKE_TRY(agree_on_exchange(comm, layers, count, options));
    const struct core_settings settings = {comm, comm_make_tag(comm), *options, monotonic_seconds,
                                           &sum_arithmetic};
    yoke_exchange *exchange = *created = malloc(sizeof *exchange);
    if (!exchange)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for an exchange");
    *exchange =
        (yoke_exchange){runtime, comm, pthread_self(), .poller = {move_messages, .context = exchange}};
    runtime_add_poller(runtime, &exchange->poller);
    YOKE_TRY(core_create(&exchange->core, &settings, layers, count));
    if (comm->size == 1)
        return YOKE_OK;
    if (!(exchange->policy_times = calloc(count, sizeof *exchange->policy_times)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to time %" PRId64 " layers", count);
    return yoke_gradients_create(count, &exchange->gradients);
}

yoke_status yoke_exchange_create(yoke_runtime *runtime, const yoke_exchange_layer *layers, int64_t count,
                                 const yoke_exchange_options *options, yoke_exchange **created)
{
    if (!runtime || !created)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "an exchange needs a runtime, and a place to be returned in");
    *created = NULL;
    YOKE_TRY(yoke_runtime_begin(runtime));
    struct comm *comm = runtime_comm(runtime);
    const yoke_exchange_options chosen = options ? *options : (yoke_exchange_options){0};
    yoke_exchange *exchange = NULL;
    yoke_status status = comm_finish(comm, create(runtime, layers, count, &chosen, &exchange));
    if (status == YOKE_OK && exchange)
        status = comm_finish(comm, core_connect(&exchange->core, NULL));
    if (status == YOKE_OK)
        *created = exchange;
    else
        yoke_exchange_destroy(exchange);
    yoke_runtime_end(runtime);
    return status;
}

void yoke_exchange_destroy(yoke_exchange *exchange)
{
    if (!exchange)
        return;
    runtime_remove_poller(exchange->runtime, &exchange->poller);
    /* The tasks of a step that did not end well may still mark their layers. */
    if (exchange->is_open || exchange->is_broken)
        yoke_wait(exchange->runtime);
    yoke_gradients_destroy(exchange->gradients);
    core_destroy(&exchange->core);
    free(exchange->policy_times);
    free(exchange);
}

static yoke_status check_step(const yoke_exchange *exchange, bool should_be_open)
{
    if (exchange->is_broken)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a step of this exchange failed: destroy it, and create another");
    if (exchange->is_open == should_be_open)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s",
                     should_be_open ? "no step of the exchange has begun: call yoke_exchange_begin first"
                                    : "a step of the exchange is under way: call yoke_exchange_finish first");
}

static yoke_status check_caller(const yoke_exchange *exchange)
{
    if (!exchange)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the exchange is NULL");
    if (!pthread_equal(exchange->caller, pthread_self()))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "call an exchange from the thread that created it");
    return YOKE_OK;
}

static yoke_status check_layer(const yoke_exchange *exchange, int64_t layer)
{
    if (layer >= 0 && layer < exchange->core.count)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %" PRId64 " is outside the exchange's 0..%" PRId64, layer,
                     exchange->core.count - 1);
}

yoke_status yoke_exchange_begin(yoke_exchange *exchange)
{
    YOKE_TRY(check_caller(exchange));
    YOKE_TRY(check_step(exchange, false));
    yoke_gradients_begin(exchange->gradients);
    core_begin(&exchange->core);
    exchange->forgotten_layer = -1;
    exchange->is_open = true;
    return YOKE_OK;
}

yoke_status yoke_exchange_tag(yoke_exchange *exchange, int64_t layer, const struct starpu_task *task)
{
    YOKE_TRY(check_caller(exchange));
    YOKE_TRY(check_step(exchange, true));
    YOKE_TRY(check_layer(exchange, layer));
    if (!task)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the task to tag is NULL");
    return exchange->gradients ? yoke_gradients_tag(exchange->gradients, layer, task) : YOKE_OK;
}

void yoke_exchange_ready(yoke_exchange *exchange, int64_t layer)
{
    if (!exchange || !exchange->is_open)
        return;
    /* Once it is marked, the caller's thread may finish the step and destroy the exchange. */
    const bool is_caller = pthread_equal(exchange->caller, pthread_self());
    if (layer >= 0 && layer < exchange->core.count) {
        core_ready(&exchange->core, layer, monotonic_seconds());
    } else {
        exchange->stray_layer = layer;
        core_spoil(&exchange->core);
    }
    if (is_caller)
        move_messages(exchange);
}

/* A layer with no tagged task has no time from the policy, and keeps the one at which it was marked. */
static void take_policy_times(yoke_exchange *exchange)
{
    struct core *core = &exchange->core;
    if (plan_is_due(core->report.steps) &&
        yoke_gradients_measured(exchange->gradients, exchange->policy_times))
        for (int64_t i = 0; i < core->count; i++)
            if (exchange->policy_times[i].ready_seconds > 0)
                core->estimates[i].ready_seconds = exchange->policy_times[i].ready_seconds;
}

static double patience_seconds(const yoke_exchange *exchange)
{
    const double chosen = exchange->core.settings.options.patience_seconds;
    return chosen > 0 ? chosen : default_patience_seconds;
}

/* A thread of the program's own may still mark a layer when no task can, so only time shows that none will.
 */
static void see_step_through(yoke_exchange *exchange)
{
    struct core *core = &exchange->core;
    for (double idle_since = monotonic_seconds(); !core_progress(core);) {
        const bool had_tasks = starpu_task_nready() > 0;
        runtime_take_turn(exchange->runtime);
        const double now = monotonic_seconds();
        if (had_tasks)
            idle_since = now;
        if (now - idle_since > patience_seconds(exchange) && core_first_unready(core, now) < core->count) {
            exchange->forgotten_layer = core_first_unready(core, now);
            core_spoil(core);
        }
    }
}

static yoke_status explain_spoiling(const yoke_exchange *exchange)
{
    if (exchange->forgotten_layer < 0)
        return check_layer(exchange, exchange->stray_layer);
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "layer %" PRId64 " was never marked, and no task has run for %g s: call "
                     "yoke_exchange_ready for every layer, or raise patience_seconds",
                     exchange->forgotten_layer, patience_seconds(exchange));
}

/* Tasks and messages go on while the ranks meet, so that costs nothing. A rank that has failed or is closing
 * answers with its message; once all have answered here, all will see the step through. */
static yoke_status finish(yoke_exchange *exchange)
{
    struct core *core = &exchange->core;
    YOKE_TRY(comm_meet_for(exchange->comm, core->settings.tag, check_step(exchange, true)));
    see_step_through(exchange);
    yoke_gradients_finish(exchange->gradients);
    core_end(core);
    take_policy_times(exchange);
    if (core->spoiled != 0)
        return comm_finish(exchange->comm, core->is_spoiled ? explain_spoiling(exchange) : YOKE_OK);
    return comm_transport_status(exchange->comm);
}

yoke_status yoke_exchange_finish(yoke_exchange *exchange)
{
    YOKE_TRY(check_caller(exchange));
    YOKE_TRY(yoke_runtime_begin(exchange->runtime));
    const yoke_status status = finish(exchange);
    exchange->is_broken = status != YOKE_OK;
    exchange->is_open = false;
    yoke_runtime_end(exchange->runtime);
    return status;
}

const yoke_exchange_report *yoke_exchange_get_report(const yoke_exchange *exchange)
{
    return &exchange->core.report;
}
