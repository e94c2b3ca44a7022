/* Chooses a device for each ready task: the one that would finish it first, counting the data that must move.
 */
#include "schedulers/place.h"

#include "schedulers/kernels.h"
#include "schedulers/round.h"

#include <math.h>

/* A device that gets none of a kernel is tried again once the others have spent this many times the trial's
 * length on it: soon if its one timing may have included compilation, else seldom. */
static const double first_patience = 8, later_patience = 100;

double entry_estimate(const struct entry *entry, int device)
{
    const struct tag tag = round_find_tag(entry->task);
    return tag.round ? tag_estimate(tag, device) : kernel_estimate(entry->kernel, device);
}

/* StarPU's own estimate takes each handle's lock, which must not be done under ours. */
double transfer_seconds(struct starpu_task *task, int device)
{
    const unsigned node = engine.machine.devices[device].node;
    double microseconds = 0;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++) {
        starpu_data_handle_t handle = STARPU_TASK_GET_HANDLE(task, i);
        if (!(STARPU_TASK_GET_MODE(task, i) & STARPU_R) || starpu_data_is_on_node(handle, node))
            continue;
        for (int source = 0; source < engine.machine.count; source++)
            if (starpu_data_is_on_node(handle, engine.machine.devices[source].node)) {
                const unsigned from = engine.machine.devices[source].node;
                const double latency = starpu_transfer_latency(from, node);
                const double duration =
                    latency + starpu_data_get_size(handle) / starpu_transfer_bandwidth(from, node);
                microseconds += isfinite(duration) ? duration : 0;
                break;
            }
    }
    return 1e-6 * microseconds;
}

static int earliest_finish(const struct context *context, const struct entry *entry)
{
    int best = POOL;
    double best_cost = INFINITY;
    for (EACH_DEVICE(device, entry->allowed)) {
        const struct lane *lane = &context->lanes[device];
        const double ahead = queue_seconds_ahead(&lane->queue, entry->link.priority);
        const double wait = lane_wait_seconds(lane, ahead, lane->queue.count, entry->queued_at);
        const double transfer = transfer_seconds(entry->task, device);
        const double cost = wait + 2 * transfer + kernel_estimate(entry->kernel, device);
        if (!(cost >= best_cost)) {
            best = device;
            best_cost = cost;
        }
    }
    return best;
}

/* Charges the task to the devices that do not get it, and returns one that is due for a trial, or `chosen`.
 */
static int due_for_trial(const struct entry *entry, int chosen)
{
    struct kernel *kernel = entry->kernel;
    const double spent = kernel->rates[chosen].seconds;
    for (EACH_DEVICE(device, entry->allowed & ~DEVICE_BIT(chosen))) {
        struct rate *rate = &kernel->rates[device];
        const double patience = rate->samples < 2 ? first_patience : later_patience;
        rate->neglect_seconds += spent;
        if (rate->neglect_seconds > patience * kernel_estimate(kernel, device) &&
            rate->neglect_seconds > patience * transfer_seconds(entry->task, device)) {
            rate->neglect_seconds = 0;
            rate->on_trial = true;
            engine_trace("%.60s: trial on %.24s", kernel->name, engine.machine.devices[device].name);
            return device;
        }
    }
    return chosen;
}

static device_set fixed_side(struct kernel *kernel, device_set allowed)
{
    kernel->cpu_credit += engine.settings.alpha;
    const bool to_cpu = kernel->cpu_credit >= 0.5;
    kernel->cpu_credit -= to_cpu;
    return to_cpu ? DEVICE_BIT(CPU_DEVICE) : allowed & ~DEVICE_BIT(CPU_DEVICE);
}

static int place_untagged(struct context *context, struct entry *entry)
{
    struct kernel *kernel = entry->kernel;
    const bool both_sides =
        (entry->allowed & DEVICE_BIT(CPU_DEVICE)) && entry->allowed != DEVICE_BIT(CPU_DEVICE);
    if (kernel)
        kernel->allowed |= entry->allowed;
    if (kernel && both_sides && !isnan(engine.settings.alpha))
        entry->allowed = fixed_side(kernel, entry->allowed);

    const int chosen = earliest_finish(context, entry);
    if (!kernel || chosen == POOL)
        return chosen;
    const int device = due_for_trial(entry, chosen);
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
