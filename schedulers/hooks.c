/* The functions through which StarPU drives a policy: queueing, waking and timing. */
#include "schedulers/hooks.h"

#include "schedulers/gradients.h"
#include "schedulers/kernels.h"
#include "schedulers/place.h"
#include "schedulers/round.h"
#include "schedulers/take.h"

#include <limits.h>
#include <math.h>

/* How often idle workers look again at tasks that they have refused, in case the owner has stalled. */
static const double refusal_seconds = 1e-4;
/* Beside an accelerator, a core that has been idle for so long naps between its looks. */
static const double idle_seconds = 1e-3;
static const float nap_microseconds = 100;

/* Workers are chosen under the lock and woken after it. */
struct alarms {
    int count;
    int workers[STARPU_NMAXWORKERS];
};

/* NULL if there was no memory for it; tasks then go straight to a worker. */
static struct context *context_of(unsigned id)
{
    return starpu_sched_ctx_get_policy_data(id);
}

void hooks_start(unsigned id, enum policy policy)
{
    struct context *context = context_create(id, policy);
    starpu_sched_ctx_set_policy_data(id, context);
    if (!starpu_sched_ctx_min_priority_is_set(id))
        starpu_sched_ctx_set_min_priority(id, INT_MIN);
    if (!starpu_sched_ctx_max_priority_is_set(id))
        starpu_sched_ctx_set_max_priority(id, INT_MAX);
    if (context)
        engine_start(id, policy);
}

void hooks_stop(unsigned id)
{
    struct context *context = context_of(id);
    if (!context)
        return;
    engine_stop(id);
    context_destroy(context);
    starpu_sched_ctx_set_policy_data(id, NULL);
}

void hooks_remove_workers(unsigned id, int *workers, unsigned count)
{
    (void)workers, (void)count;
    if (context_of(id))
        context_of(id)->is_stale = true;
}

void hooks_add_workers(unsigned id, int *workers, unsigned count)
{
    hooks_remove_workers(id, workers, count);
    for (unsigned i = 0; i < count; i++)
        if (workers[i] < (int)starpu_worker_get_count()) {
            starpu_sched_ctx_worker_shares_tasks_lists(workers[i], (int)id);
            if (workers[i] != starpu_worker_get_id()) /* tasks may be waiting already */
                starpu_wake_worker_locked(workers[i]);
        }
}

/* One sleeper of each device, which wakes the next if it finds work; all of them for a choosy task. */
static void set_alarms(struct context *context, const struct starpu_task *task, struct alarms *alarms)
{
    alarms->count = 0;
    if (!engine.workers_sleep || context->queued == 0)
        return;
    const bool wakes_all = task && (task->cl->can_execute || task->workerids_len || task->possibly_parallel);
    for (EACH_DEVICE(device, context->devices)) {
        const struct lane *lane = &context->lanes[device];
        for (int i = 0; i < lane->workers; i++) {
            const int worker = context->members[lane->first_member + i];
            if (!context->workers[worker].is_asleep)
                continue;
            context->workers[worker].is_asleep = false;
            alarms->workers[alarms->count++] = worker;
            if (!wakes_all && !starpu_worker_is_blocked_in_parallel(worker))
                break;
        }
    }
}

static void unlock_and_wake(struct context *context, const struct starpu_task *new_task)
{
    struct alarms alarms;
    set_alarms(context, new_task, &alarms);
    engine_unlock();
    for (int i = 0; i < alarms.count; i++)
        starpu_wake_worker_relax_light(alarms.workers[i]);
}

static int push_without_memory(struct starpu_task *task)
{
    for (unsigned worker = 0; worker < starpu_worker_get_count(); worker++)
        if (starpu_worker_can_execute_task_first_impl(worker, task, NULL))
            return starpu_push_local_task((int)worker, task, 1);
    return -1; /* StarPU pushes it again */
}

/* With one device there is nothing to decide, so kernels are timed only for the report. */
static bool times_kernels(const struct context *context)
{
    return context->has_choice || *engine.settings.report_path;
}

static struct kernel *untagged_kernel(const struct context *context, struct starpu_task *task)
{
    return times_kernels(context) && !round_find_tag(task).round ? kernel_find(task, kernel_key(task)) : NULL;
}

/* The worker for which to prefetch, or -1. With several NUMA nodes, a core's node is not known yet. A chunk
 * is fetched while the one before it runs: copies of unpinned memory block a driver, and would hold up the
 * first. */
static int prefetch_target(const struct context *context, int lane, struct starpu_task *task)
{
    if (lane == POOL || STARPU_TASK_GET_NBUFFERS(task) == 0 || task->prefetched ||
        round_find_tag(task).round || !starpu_get_prefetch_flag() || starpu_memory_nodes_get_count() == 1 ||
        (lane == CPU_DEVICE && starpu_memory_nodes_get_numa_count() > 1))
        return -1;
    return context->members[context->lanes[lane].first_member];
}

static int queue_priority(const struct context *context, const struct starpu_task *task)
{
    return task->priority +
           (context->policy == POLICY_FUSE && task->priority < INT_MAX && gradients_have_task(task));
}

int hooks_push(struct starpu_task *task)
{
    struct context *context = context_of(task->sched_ctx);
    if (!context)
        return push_without_memory(task);
    /* Among cores alone there is nothing to decide or to time, and a sleeper would not see its home. */
    if (task->sched_ctx == 0 && !engine.workers_sleep && !context->is_stale && !times_kernels(context) &&
        homes_put(&context->homes, task))
        return 0;

    engine_lock();
    if (context_is_stale(context))
        context_refresh(context);
    struct entry entry = {.link.priority = queue_priority(context, task),
                          .task = task,
                          .kernel = untagged_kernel(context, task),
                          .queued_at = context->has_choice ? now_seconds() : 0};
    int lane = place_task(context, &entry);
    const int target = prefetch_target(context, lane, task);
    if (target >= 0) {
        engine_unlock();
        starpu_prefetch_task_input_for(task, target);
        engine_lock();
        if (context->lanes[lane].workers == 0)
            lane = POOL;
    }
    if (!context_enqueue(context, lane, &entry)) {
        engine_unlock();
        return push_without_memory(task);
    }
    starpu_push_task_end(task);
    unlock_and_wake(context, task);
    return 0;
}

/* Idle workers poll without pause, and must not keep the lock from the busy ones. */
static bool is_worth_looking(struct context *context, int worker)
{
    if (context->queued == 0)
        return false;
    if (!context->has_choice || context_is_stale(context))
        return true;
    const struct lane *lane = &context->lanes[engine.machine.device_of[worker]];
    return lane->has_tasks || lane->refused_version != context->version ||
           now_seconds() - lane->refused_at > refusal_seconds;
}

/* Going back to StarPU empty-handed costs more than a short wait for the lock. */
static bool lock_if_worthwhile(struct context *context, int worker)
{
    for (int attempt = 0; attempt < 32 && is_worth_looking(context, worker); attempt++)
        if (engine_try_lock())
            return true;
    return false;
}

static void begin_flight(struct context *context, int worker, const struct entry *entry, double now)
{
    const int device = engine.machine.device_of[worker];
    const struct tag tag = round_find_tag(entry->task);
    if (tag.round)
        tag_start(tag, device, now);
    else if (entry->kernel)
        entry->kernel->rates[device].on_trial |= entry->kernel->rates[device].samples == 0;
    const double expected = entry_estimate(entry, device);

    context_add_flight(context, worker,
                       (struct flight){.task = entry->task,
                                       .kernel = entry->kernel,
                                       .is_chunk = tag.round != NULL,
                                       .in_burst = entry->in_burst,
                                       .expected_seconds = isnan(expected) ? 1e-9 : expected,
                                       .taken_at = now,
                                       .started_at = now});
}

static struct starpu_task *take_task(struct context *context, int worker)
{
    const int device = engine.machine.device_of[worker];
    const double now = context->has_choice ? now_seconds() : 0;

    const struct choice choice = choose_task(context, worker, now);
    context->workers[worker].is_asleep = !choice.entry;
    if (!choice.entry) {
        context->lanes[device].refused_version = context->version;
        context->lanes[device].refused_at = now;
        return NULL;
    }
    const struct entry entry = context_dequeue(context, choice.lane, choice.entry);
    if (choice.lane != device && choice.lane != POOL) {
        engine_trace("%.24s takes over %.40s", engine.machine.devices[device].name,
                     entry.kernel ? entry.kernel->name : "a chunk");
        if (entry.kernel)
            entry.kernel->steals++;
    }
    if (context->has_choice || entry.kernel || entry.task->sched_data)
        begin_flight(context, worker, &entry, context->has_choice ? now : now_seconds());
    return entry.task;
}

/* A worker that leads a nested context hands its tasks down to it. */
static bool hand_down(struct starpu_task *task, int worker, unsigned id)
{
    const unsigned child = starpu_sched_ctx_worker_is_master_for_child_ctx(worker, id);
    if (child == STARPU_NMAX_SCHED_CTXS)
        return false;
    const double flops = task->flops;
    starpu_sched_ctx_move_task_to_ctx_locked(task, child, 1);
    starpu_sched_ctx_revert_task_counters_ctx_locked(id, flops);
    return true;
}

/* StarPU reports no end for its own tasks, such as reductions, but a core that asks for work has finished. */
static void end_unreported_task(struct context *context, int worker)
{
    const struct worker *self = &context->workers[worker];
    const struct flight *flight = &self->flights[self->flight_count - 1];
    const double now = now_seconds();
    engine_lock();
    if (flight->kernel && flight->has_started)
        kernel_record(flight->kernel, CPU_DEVICE, now - flight->started_at);
    context_end_flights(context, worker, self->flight_count, now);
    engine_unlock();
}

/* A core that polls slows the thread that feeds an accelerator, if the two are hyperthreads of one core. The
 * first core stays awake: it may be the program's own thread, and it takes a lone task at once. */
static void nap_when_idle(struct worker *self, int worker)
{
    if (starpu_worker_get_type(worker) != STARPU_CPU_WORKER || starpu_worker_get_devid(worker) == 0)
        return;
    const double now = now_seconds();
    if (now - self->polled_at > idle_seconds) /* it has been working, or paused */
        self->idle_since = now;
    self->polled_at = now;
    if (now - self->idle_since < idle_seconds)
        return;
    starpu_worker_relax_on();
    starpu_usleep(nap_microseconds);
    starpu_worker_relax_off();
    self->polled_at = now_seconds();
}

static struct starpu_task *from_lanes(struct context *context, int worker)
{
    if (engine.workers_sleep)
        engine_lock();
    else if (!lock_if_worthwhile(context, worker))
        return NULL;

    if (context->queued > 0 && context_is_stale(context))
        context_refresh(context);
    context->workers[worker].is_asleep = true;
    struct starpu_task *task = context->queued > 0 ? take_task(context, worker) : NULL;
    if (!task) {
        engine_unlock();
        return NULL;
    }
    unlock_and_wake(context, NULL);
    return task;
}

static struct starpu_task *pop(struct context *context, int worker, unsigned id)
{
    struct worker *self = &context->workers[worker];
    if (self->flight_count > 0 && starpu_worker_get_type(worker) == STARPU_CPU_WORKER)
        end_unreported_task(context, worker);
    struct starpu_task *task = from_lanes(context, worker);
    if (!task)
        task = homes_take_own(&context->homes, worker);
    if (!task)
        task = homes_take_overdue(&context->homes, worker, &self->looked_at);
    if (!task)
        return NULL;

    unsigned implementation = 0;
    starpu_worker_can_execute_task_first_impl(worker, task, &implementation);
    starpu_task_set_implementation(task, implementation);
    return hand_down(task, worker, id) ? NULL : task;
}

struct starpu_task *hooks_pop(unsigned id)
{
    struct context *context = context_of(id);
    const int worker = starpu_worker_get_id();
    if (!context || worker < 0)
        return NULL;
    struct starpu_task *task = pop(context, worker, id);
    if (task)
        context->workers[worker].polled_at = -INFINITY;
    else if (context->has_choice && !engine.workers_sleep)
        nap_when_idle(&context->workers[worker], worker);
    return task;
}

/* The latest, since a task's memory may have been that of an internal one, which never reported its end. */
static struct flight *find_flight(struct context *context, int worker, const struct starpu_task *task)
{
    struct worker *self = &context->workers[worker];
    for (int i = self->flight_count - 1; i >= 0; i--)
        if (self->flights[i].task == task)
            return &self->flights[i];
    return NULL;
}

void hooks_before_task(struct starpu_task *task, unsigned id)
{
    struct context *context = context_of(id);
    const int worker = starpu_worker_get_id();
    if (!context || worker < 0)
        return;
    struct flight *flight = find_flight(context, worker, task);
    if (flight) {
        flight->started_at = now_seconds();
        flight->has_started = true;
        const int unreported = (int)(flight - context->workers[worker].flights);
        if (unreported > 0) { /* a worker runs its tasks in order */
            engine_lock();
            context_end_flights(context, worker, unreported, flight->started_at);
            engine_unlock();
        }
    } else if (task->execute_on_a_specific_worker && context->has_choice) {
        /* A pinned task was never pushed, but it keeps its worker busy and its time is worth knowing. */
        engine_lock();
        const struct entry entry = {.task = task, .kernel = untagged_kernel(context, task)};
        if (entry.kernel)
            entry.kernel->is_pinned = true;
        begin_flight(context, worker, &entry, now_seconds());
        engine_unlock();
    }
}

static void end_flight(struct context *context, int worker, const struct flight *flight,
                       const struct starpu_task *task, double now)
{
    struct worker *self = &context->workers[worker];
    const int device = engine.machine.device_of[worker];
    const struct tag tag = round_find_tag(task);
    /* A chunk's time includes its wait for data. A kernel's does not, as that depends on the placement. */
    if (tag.round)
        tag_finish(tag, device, now - fmax(flight->taken_at, self->finished_at), now);
    else if (flight->kernel && !task->failed &&
             kernel_record(flight->kernel, device, now - fmax(flight->started_at, self->finished_at)))
        reprice_queues(context);
    if (flight->in_burst)
        kernel_end_burst_task(flight->kernel, device, now);
    self->finished_at = now;
    context_end_flights(context, worker, (int)(flight - self->flights) + 1, now);
}

void hooks_after_task(struct starpu_task *task, unsigned id)
{
    struct context *context = context_of(id);
    const int worker = starpu_worker_get_id();
    const struct flight *flight = context && worker >= 0 ? find_flight(context, worker, task) : NULL;
    if (!flight && !(context && gradients_are_watched()))
        return;
    const double now = now_seconds();
    engine_lock();
    gradients_end_task(task, now);
    if (flight)
        end_flight(context, worker, flight, task, now);
    unlock_and_wake(context, NULL);
}
