/* One scheduling context: a queue for each device, and what its workers are doing. */
#include "schedulers/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct context *context_create(unsigned id, enum policy policy)
{
    struct context *context = aligned_alloc(_Alignof(struct context), sizeof *context);
    if (!context)
        return NULL;
    memset(context, 0, sizeof *context);
    context->id = id;
    context->policy = policy;
    context->is_stale = true;
    context->version = 1;
    return context;
}

void context_destroy(struct context *context)
{
    for (int lane = 0; lane <= POOL; lane++)
        while (context->lanes[lane].queue.first)
            context_dequeue(context, lane, entry_of(context->lanes[lane].queue.first));
    while (context->spare_entries) {
        struct entry *entry = context->spare_entries;
        context->spare_entries = entry_of(entry->link.next);
        free(entry);
    }
    free(context);
}

bool context_is_stale(struct context *context)
{
    return context->is_stale || context->population != starpu_sched_ctx_get_nworkers(context->id);
}

static void move_to_pool(struct context *context, int lane)
{
    while (context->lanes[lane].queue.first) {
        struct entry entry = context_dequeue(context, lane, entry_of(context->lanes[lane].queue.first));
        entry.allowed = ~(device_set)0;
        context_enqueue(context, POOL, &entry); /* cannot fail: it reuses the entry */
    }
}

void context_refresh(struct context *context)
{
    engine_need_machine();
    context->is_stale = false;
    context->population = starpu_sched_ctx_get_nworkers(context->id);
    int workers[STARPU_NMAXWORKERS], members = 0;
    const int count = machine_list_workers(context->id, workers);

    context->devices = 0;
    for (int device = 0; device < engine.machine.count; device++) {
        struct lane *lane = &context->lanes[device];
        lane->first_member = members;
        for (int i = 0; i < count; i++)
            if (engine.machine.device_of[workers[i]] == device)
                context->members[members++] = workers[i];
        lane->workers = members - lane->first_member;
        if (lane->workers > 0)
            context->devices |= DEVICE_BIT(device);
        else
            move_to_pool(context, device);
    }
    context->has_choice = __builtin_popcount(context->devices) > 1;
    context->version++;
}

int context_find_worker(const struct context *context, int device, struct starpu_task *task)
{
    const struct lane *lane = &context->lanes[device];
    if (!(task->where & machine_where(&engine.machine, device)) && device != MAX_DEVICES - 1)
        return -1;
    for (int i = 0; i < lane->workers; i++)
        if (starpu_worker_can_execute_task_first_impl(context->members[lane->first_member + i], task, NULL))
            return context->members[lane->first_member + i];
    return -1;
}

/* Every writer holds the lock, so plain stores do, and they are much cheaper than atomic additions. */
static void count_change(struct context *context, struct lane *lane, int change)
{
    if (lane->has_tasks != (lane->queue.count > 0))
        atomic_store_explicit(&lane->has_tasks, lane->queue.count > 0, memory_order_relaxed);
    atomic_store_explicit(&context->queued, context->queued + change, memory_order_relaxed);
    atomic_store_explicit(&context->version, context->version + 1, memory_order_relaxed);
}

bool context_enqueue(struct context *context, int lane, const struct entry *entry)
{
    struct entry *copy = context->spare_entries;
    if (copy)
        context->spare_entries = entry_of(copy->link.next);
    else if (!(copy = malloc(sizeof *copy)))
        return false;
    *copy = *entry;
    queue_insert(&context->lanes[lane].queue, &copy->link);
    count_change(context, &context->lanes[lane], 1);
    return true;
}

struct entry context_dequeue(struct context *context, int lane, struct entry *entry)
{
    queue_remove(&context->lanes[lane].queue, &entry->link);
    count_change(context, &context->lanes[lane], -1);
    entry->link.next = (struct queue_link *)context->spare_entries;
    context->spare_entries = entry;
    return *entry;
}

static struct lane *lane_of(struct context *context, int worker)
{
    return &context->lanes[engine.machine.device_of[worker]];
}

/* A time of 0 means idle. */
static void set_busy_until(struct lane *lane, struct worker *worker, double time, double now)
{
    lane->busy_workers += (time > 0) - (worker->busy_until > 0);
    lane->busy_until_sum = lane->busy_workers ? lane->busy_until_sum + time - worker->busy_until : 0;
    lane->progress_at = now;
    worker->busy_until = time;
}

void context_add_flight(struct context *context, int worker, struct flight flight)
{
    struct worker *self = &context->workers[worker];
    struct lane *lane = lane_of(context, worker);
    if (self->flight_count == MAX_FLIGHTS)
        context_end_flights(context, worker, 1, flight.taken_at);
    self->flights[self->flight_count++] = flight;
    lane->chunks_in_flight += flight.is_chunk;
    set_busy_until(lane, self, fmax(self->busy_until, flight.taken_at) + flight.expected_seconds,
                   flight.taken_at);
}

void context_end_flights(struct context *context, int worker, int count, double now)
{
    struct worker *self = &context->workers[worker];
    struct lane *lane = lane_of(context, worker);
    for (int i = 0; i < count; i++)
        lane->chunks_in_flight -= self->flights[i].is_chunk;
    self->flight_count -= count;
    memmove(self->flights, self->flights + count, self->flight_count * sizeof *self->flights);

    double busy_until = self->flight_count ? now : 0;
    for (int i = 0; i < self->flight_count; i++)
        busy_until += self->flights[i].expected_seconds;
    set_busy_until(lane, self, busy_until, now);
    count_change(context, lane, 0);
}

double lane_wait_seconds(const struct lane *lane, double seconds_ahead, int64_t tasks_ahead, double now)
{
    if (lane->busy_workers + tasks_ahead < lane->workers)
        return 0;
    return (fmax(0, lane->busy_until_sum - lane->busy_workers * now) + seconds_ahead) / lane->workers;
}

double lane_stall_seconds(const struct lane *lane, const struct entry *entry, double now)
{
    const double due = lane->busy_workers ? lane->busy_until_sum / lane->busy_workers : 0;
    return fmax(0, now - fmax(due, fmax(lane->progress_at, entry->queued_at)));
}
