/* Gives each ready task to the device that would finish it first, counting the data that must move. */
#include "schedulers/place.h"

#include "schedulers/kernels.h"
#include "schedulers/round.h"
#include "schedulers/transfer.h"

#include <math.h>

/* The weights were chosen on simulated Cholesky and LU factorisations; results change little around them. */

/* A transfer holds up others on a shared bus, so it costs more than its own time. */
static const double accelerator_transfer_weight = 8;
static const double cpu_transfer_weight = 4;

/* A task overtakes those of lower priority but delays them, so part of their time counts against it. */
static const double overtaken_weight = 0.5;

/* A core's slowdown on a task, against its usual one, that makes the task suited or unsuited to the CPUs. */
static const double suited_slowdown = 0.5, unsuited_slowdown = 1.05;
/* How much later than a busy accelerator the CPUs may finish a suited task, as a part of its queue. */
static const double suited_allowance = 0.5;
enum { SLOWDOWN_MEMORY = 256 }; /* tasks */

/* By its number of timings: a device that gets none of a kernel is tried once the others have spent this many
 * times the trial's length on it. One timing may have included compilation. */
static const double trial_patience[] = {1, 8, 100};
static const double urgent_patience = 3;

double entry_estimate(const struct entry *entry, int device)
{
    const struct tag tag = round_find_tag(entry->task);
    return tag.round ? tag_estimate(tag, device) : kernel_estimate(entry->kernel, device);
}

struct offer {
    int device;
    double cost;
    double overtaken_seconds; /* the queued work of lower priority */
};

static struct offer make_offer(const struct context *context, const struct entry *entry, int device)
{
    const struct lane *lane = &context->lanes[device];
    const double ahead = queue_seconds_ahead(&lane->queue, entry->link.priority);
    const double weight = device == CPU_DEVICE ? cpu_transfer_weight : accelerator_transfer_weight;
    const double cost = lane_wait_seconds(lane, ahead, lane->queue.count, entry->queued_at) +
                        weight * transfer_seconds(entry->task, device) +
                        kernel_estimate(entry->kernel, device);
    return (struct offer){device, cost, (queue_seconds(&lane->queue) - ahead) / lane->workers};
}

/* How much worse a core is at this task than at the usual one, as a factor. */
static double relative_slowdown(struct context *context, const struct entry *entry, int accelerator)
{
    const double slowdown =
        log(kernel_estimate(entry->kernel, CPU_DEVICE) / kernel_estimate(entry->kernel, accelerator));
    context->slowdown_count += context->slowdown_count < SLOWDOWN_MEMORY;
    context->usual_log_slowdown += (slowdown - context->usual_log_slowdown) / context->slowdown_count;
    return exp(slowdown - context->usual_log_slowdown);
}

/* Finish times alone would fill the cores with whatever comes. They help most on the kernels that
 * accelerators gain least on, so they get more of those, and take the others only when idle. */
static int earliest_finish(struct context *context, const struct entry *entry)
{
    struct offer best = {.device = POOL, .cost = INFINITY};
    double shortest_queue = INFINITY;
    for (EACH_DEVICE(device, entry->allowed & ~DEVICE_BIT(CPU_DEVICE))) {
        const struct offer offer = make_offer(context, entry, device);
        if (offer.cost + overtaken_weight * offer.overtaken_seconds <
            best.cost + overtaken_weight * best.overtaken_seconds)
            best = offer;
        shortest_queue = fmin(shortest_queue, queue_seconds(&context->lanes[device].queue));
    }
    if (!(entry->allowed & DEVICE_BIT(CPU_DEVICE)))
        return best.device;
    if (best.device == POOL)
        return CPU_DEVICE;

    const double slowdown = relative_slowdown(context, entry, best.device);
    if (slowdown > unsuited_slowdown &&
        kernel_estimate(entry->kernel, CPU_DEVICE) > kernel_estimate(entry->kernel, best.device))
        return best.device;
    const double cpu_cost = make_offer(context, entry, CPU_DEVICE).cost;
    const double allowance = slowdown < suited_slowdown ? suited_allowance * shortest_queue : 0;
    return cpu_cost < best.cost + best.overtaken_seconds + allowance ? CPU_DEVICE : best.device;
}

/* Charges the task to the other devices, and returns an idle one that is due for a trial, or `chosen`. */
static int due_for_trial(const struct context *context, const struct entry *entry, int chosen)
{
    struct kernel *kernel = entry->kernel;
    const double spent = kernel_trial_seconds(kernel, chosen) / context->lanes[chosen].workers;
    /* A task near the front of its queue may be one that everything waits for. */
    const bool is_urgent =
        queue_seconds_ahead(&context->lanes[chosen].queue, entry->link.priority) <= 4 * spent;
    kernel->rates[chosen].neglect_seconds = 0;
    for (EACH_DEVICE(device, entry->allowed & ~DEVICE_BIT(chosen))) {
        const struct lane *lane = &context->lanes[device];
        struct rate *rate = &kernel->rates[device];
        rate->neglect_seconds += spent;
        const double budget = rate->neglect_seconds / trial_patience[rate->samples < 2 ? rate->samples : 2] /
                              (is_urgent ? urgent_patience : 1);
        if (budget > kernel_trial_seconds(kernel, device) &&
            lane->busy_workers + lane->queue.count < lane->workers &&
            budget > transfer_seconds(entry->task, device)) {
            rate->neglect_seconds = 0;
            rate->on_trial = true;
            engine_trace("%.60s: trial on %.24s", kernel->name, engine.machine.devices[device].name);
            return device;
        }
    }
    return chosen;
}

static enum side fixed_side(struct kernel *kernel)
{
    kernel->cpu_credit += engine.settings.alpha;
    const bool to_cpu = kernel->cpu_credit >= 0.5;
    kernel->cpu_credit -= to_cpu;
    return to_cpu ? SIDE_CPU : SIDE_ACCELERATORS;
}

static enum side searched_side(struct entry *entry)
{
    double to_accelerator = INFINITY;
    for (EACH_DEVICE(device, entry->allowed & ~DEVICE_BIT(CPU_DEVICE)))
        to_accelerator = fmin(to_accelerator, transfer_seconds(entry->task, device));
    const double to_cpu = transfer_seconds(entry->task, CPU_DEVICE);
    const enum side nearer = to_cpu < to_accelerator   ? SIDE_CPU
                             : to_cpu > to_accelerator ? SIDE_ACCELERATORS
                                                       : SIDE_EITHER;
    entry->in_burst = entry->kernel->is_searched = true;
    return bursts_add_task(&entry->kernel->bursts, nearer, entry->queued_at);
}

/* A fixed or searched share decides the side, and finish times then decide only among accelerators. */
static void restrict_to_side(const struct context *context, struct entry *entry)
{
    if (!(entry->allowed & DEVICE_BIT(CPU_DEVICE)) || entry->allowed == DEVICE_BIT(CPU_DEVICE))
        return;
    const enum side side = !isnan(engine.settings.alpha)    ? fixed_side(entry->kernel)
                           : context->policy == POLICY_TABU ? searched_side(entry)
                                                            : SIDE_EITHER;
    if (side != SIDE_EITHER)
        entry->allowed &= side == SIDE_CPU ? DEVICE_BIT(CPU_DEVICE) : ~DEVICE_BIT(CPU_DEVICE);
}

static int place_untagged(struct context *context, struct entry *entry)
{
    struct kernel *kernel = entry->kernel;
    if (!kernel)
        return earliest_finish(context, entry);
    kernel->allowed |= entry->allowed;
    restrict_to_side(context, entry);

    const int chosen = earliest_finish(context, entry);
    if (chosen == POOL)
        return POOL;
    const int device = due_for_trial(context, entry, chosen);
    entry->stays = device != chosen;
    kernel->rates[device].on_trial |= kernel->rates[device].samples == 0;
    return device;
}

static int place_chunk(struct entry *entry, struct slot *slot)
{
    slot->tasks++;
    entry->stays = slot->stays;
    return slot->device != NO_DEVICE && (entry->allowed & DEVICE_BIT(slot->device)) ? slot->device : POOL;
}

static double price(const struct entry *entry, int lane)
{
    const double seconds = lane == POOL ? NAN : entry_estimate(entry, lane);
    return isnan(seconds) ? 0 : seconds;
}

int place_task(struct context *context, struct entry *entry)
{
    const struct tag tag = round_find_tag(entry->task);
    if (!context->has_choice) {
        entry->allowed = ~(device_set)0;
        if (tag.round)
            tag.slot->tasks++;
        return context->devices ? __builtin_ctz(context->devices) : POOL;
    }

    for (EACH_DEVICE(device, context->devices))
        if (context_find_worker(context, device, entry->task) >= 0)
            entry->allowed |= DEVICE_BIT(device);
    const int lane = tag.round ? place_chunk(entry, tag.slot) : place_untagged(context, entry);
    entry->link.seconds = price(entry, lane);
    if (!entry->allowed) /* its workers may be blocked for a while */
        entry->allowed = ~(device_set)0;
    return lane;
}

void reprice_queues(struct context *context)
{
    /* Erratic kernels would ask all the time, so the walk is spread over a share of the queues' length. */
    if (context->repriced_version &&
        context->version - context->repriced_version < (uint64_t)context->queued / 16)
        return;
    context->repriced_version = context->version;
    for (EACH_DEVICE(device, context->devices)) {
        struct queue *queue = &context->lanes[device].queue;
        for (struct queue_link *link = queue->first; link; link = link->next)
            link->seconds = price(entry_of(link), device);
        queue_refresh(queue);
    }
}
