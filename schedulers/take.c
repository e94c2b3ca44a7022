/* Chooses the next task for a worker: from its device's queue, else the pool, else another device's queue. */
#include "schedulers/take.h"

#include "schedulers/kernels.h"
#include "schedulers/place.h"
#include "schedulers/round.h"
#include "schedulers/transfer.h"

#include <math.h>

enum { READY_WINDOW = 16, STEAL_WINDOW = 32 };

static const double steal_margin = 1.05;
/* Inputs are prefetched, so an accelerator gains nothing by taking its next task sooner than this, and a task
 * once taken can be neither overtaken nor moved. */
static const double early_seconds = 2e-3;
/* A task that should stay put is left alone for this long beyond its device's expected delay. */
static const double stays_patience_seconds = 0.05;

struct taker {
    struct context *context;
    int worker, device;
    double now;
    double free_in; /* an accelerator asks while it is still busy */
};

static bool can_run(const struct taker *taker, const struct entry *entry)
{
    return (entry->allowed & DEVICE_BIT(taker->device)) &&
           starpu_worker_can_execute_task_first_impl(taker->worker, entry->task, NULL);
}

/* The first task, unless one close behind it could start at once and it could not. */
static struct entry *from_own_lane(const struct taker *taker)
{
    struct queue_link *link = taker->context->lanes[taker->device].queue.first;
    while (link && !can_run(taker, entry_of(link)))
        link = link->next;
    struct entry *first = entry_of(link);
    if (!first || !first->kernel || !taker->context->has_choice)
        return first;
    for (int i = 0; link && i < READY_WINDOW; i++, link = link->next)
        if (inputs_have_arrived(entry_of(link)->task, taker->device) && can_run(taker, entry_of(link)))
            return entry_of(link);
    return first;
}

/* An open chunk suits a device that would finish it before the pool runs dry, or before any other could. */
static bool suits(const struct taker *taker, const struct entry *entry)
{
    const struct context *context = taker->context;
    const struct tag tag = round_find_tag(entry->task);
    if (!tag.round)
        return true;
    const double finish = taker->free_in + tag_estimate(tag, taker->device);
    if (isnan(finish)) /* its probes will tell */
        return context->lanes[taker->device].chunks_in_flight == 0;

    double items_per_second = 0, rival_finish = INFINITY;
    for (EACH_DEVICE(device, entry->allowed & context->devices)) {
        const struct lane *lane = &context->lanes[device];
        const double seconds = tag_estimate(tag, device);
        if (isnan(seconds))
            continue;
        items_per_second += lane->workers * tag.slot->items / seconds;
        if (device != taker->device)
            rival_finish = fmin(rival_finish, lane_wait_seconds(lane, 0, 0, taker->now) + seconds +
                                                  lane_stall_seconds(lane, entry, taker->now));
    }
    return finish <= fmax(tag.round->open_items / items_per_second, rival_finish);
}

/* Open chunks fall in size, so a slow device finds its own at the far end. */
static struct entry *from_pool(const struct taker *taker)
{
    const struct queue *pool = &taker->context->lanes[POOL].queue;
    struct queue_link *first = pool->first, *last = pool->last;
    while (first && !can_run(taker, entry_of(first)))
        first = first->next;
    if (!first)
        return NULL;
    if (!isnan(entry_estimate(entry_of(first), taker->device)) && suits(taker, entry_of(first)))
        return entry_of(first);
    while (last != first && !can_run(taker, entry_of(last)))
        last = last->previous;
    return suits(taker, entry_of(last)) ? entry_of(last) : NULL;
}

/* A plan is sound until a device has started all of its own part, and a chunk moves whole or not at all. */
static bool may_move(const struct taker *taker, const struct entry *entry)
{
    const struct tag tag = round_find_tag(entry->task);
    return !entry->stays && (!tag.round || (tag.round->unstarted[taker->device] == 0 &&
                                            tag.round->tasks_per_chunk <= 1 && tag.slot->tasks == 1));
}

struct bargain {
    struct choice choice;
    double slowdown;
};

/* When an accelerator other than the owner would finish the task, after all of its own. */
static double rival_finish_seconds(const struct taker *taker, const struct entry *entry, int owner)
{
    double seconds = INFINITY;
    for (EACH_DEVICE(rival, entry->allowed & taker->context->devices & ~DEVICE_BIT(CPU_DEVICE) &
                                ~DEVICE_BIT(owner))) {
        const struct lane *lane = &taker->context->lanes[rival];
        seconds = fmin(seconds,
                       lane_wait_seconds(lane, queue_seconds(&lane->queue), lane->queue.count, taker->now) +
                           entry_estimate(entry, rival));
    }
    return seconds;
}

/* The time within which the taker must finish the task for the move to be a gain. */
static double time_to_beat(const struct taker *taker, const struct entry *entry, int owner, double wait)
{
    const struct lane *lane = &taker->context->lanes[owner];
    const double stall = lane_stall_seconds(lane, entry, taker->now);
    if (!may_move(taker, entry))
        return lane->busy_workers ? 0 : stall - stays_patience_seconds;
    const double finish = wait + entry->link.seconds;
    return stall + (taker->device == CPU_DEVICE && entry->kernel
                        ? fmin(finish, rival_finish_seconds(taker, entry, owner))
                        : finish);
}

/* Of the last tasks in a lane that the taker would finish sooner, the one that suits it best. */
static void find_bargain(const struct taker *taker, int owner, struct bargain *best)
{
    const struct lane *lane = &taker->context->lanes[owner];
    double ahead = queue_seconds(&lane->queue);
    struct queue_link *link = lane->queue.last;
    for (int64_t seen = 1; link && seen <= STEAL_WINDOW; seen++, link = link->previous) {
        struct entry *entry = entry_of(link);
        ahead -= link->seconds;
        if (!(entry->allowed & DEVICE_BIT(taker->device)))
            continue;
        const double wait = lane_wait_seconds(lane, ahead, lane->queue.count - seen, taker->now);
        const double limit = time_to_beat(taker, entry, owner, wait) / steal_margin - taker->free_in;
        double seconds = entry_estimate(entry, taker->device);
        if (seconds < limit && entry->kernel) /* a chunk's time includes its transfers already */
            seconds += transfer_seconds(entry->task, taker->device);
        const double slowdown = seconds / fmax(link->seconds, 1e-9);
        if (seconds < limit && steal_margin * slowdown < best->slowdown && can_run(taker, entry))
            *best = (struct bargain){{entry, owner}, slowdown};
    }
}

struct choice choose_task(struct context *context, int worker, double now)
{
    const struct taker taker = {context, worker, engine.machine.device_of[worker], now,
                                fmax(0, context->workers[worker].busy_until - now)};
    /* The current task proves that the worker is busy, and so will ask again. */
    if (taker.free_in > early_seconds && starpu_task_get_current() &&
        context->lanes[taker.device].chunks_in_flight == 0)
        return (struct choice){0};
    struct entry *entry = from_own_lane(&taker);
    if (entry)
        return (struct choice){entry, taker.device};
    if ((entry = from_pool(&taker)))
        return (struct choice){entry, POOL};

    struct bargain best = {.slowdown = INFINITY};
    for (EACH_DEVICE(owner, context->devices & ~DEVICE_BIT(taker.device)))
        find_bargain(&taker, owner, &best);
    return best.choice;
}
