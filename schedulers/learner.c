/* What a named split has learned, and the plans that follow from it. */
#include "schedulers/learner.h"

#include "schedulers/engine.h"
#include "schedulers/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { ROUNDS_BEFORE_TABU = 3, MAX_BLIND_PROBES = 4 };

/* A device that gets nothing is tried again after this many times the trial's length, in case it was slow
 * only for a while. */
static const double retry_patience = 100;

static struct learner *active_learners;

#define COST_KEY(learner, device) "split %s on %s", (learner)->name, engine.machine.devices[device].name
#define TABU_KEY(learner, items)                                                          \
    "search %s of %" PRId64 " on %d cores and %d accelerators", (learner)->name, (items), \
        (learner)->layout.workers[CPU_DEVICE], (learner)->layout.accelerator_workers

void learner_activate(struct learner *learner, bool uses_tabu)
{
    learner->uses_tabu = uses_tabu;
    learner->is_active = true;
    learner->next_active = active_learners;
    active_learners = learner;
    for (int device = 0; device < learner->layout.devices; device++) {
        const double *values = state_get(&engine.state, COST_KEY(learner, device));
        if (!values || values[0] < 1 || values[1] < 1e-9)
            continue;
        const struct timing timing = {values[0], values[1]};
        learner->devices[device].cost = (struct cost){timing, timing, timing, .overhead_items = values[2]};
        learner->devices[device].idle_seconds = values[3];
    }
}

static void remember(const struct learner *learner)
{
    for (int device = 0; device < learner->layout.devices; device++) {
        const struct cost *cost = &learner->devices[device].cost;
        if (cost_is_known(cost) && learner->layout.workers[device])
            state_put(&engine.state,
                      (double[]){cost->latest.items, cost->latest.seconds, cost->overhead_items,
                                 learner->devices[device].idle_seconds},
                      COST_KEY(learner, device));
    }
    if (learner->tabu.settled)
        state_put(&engine.state,
                  (double[STATE_VALUES]){yoke_tabu_alpha(&learner->tabu), learner->tabu.best_seconds},
                  TABU_KEY(learner, learner->tabu.blocks));
}

void learner_retire(struct learner *learner)
{
    struct learner **link = &active_learners;
    while (*link && *link != learner)
        link = &(*link)->next_active;
    if (!*link)
        return;
    *link = learner->next_active;
    learner->is_active = false;
    if (learner->rounds > 0) {
        remember(learner);
        report_split(learner);
    }
}

void learners_retire_all(void)
{
    while (active_learners)
        learner_retire(active_learners);
}

/* Shares `items` out among the devices from `first` on, of those whose costs are known. */
static bool solve(const struct learner *learner, int first, int64_t items, int64_t *shares)
{
    const struct layout *layout = &learner->layout;
    yoke_alpha_device devices[MAX_DEVICES];
    for (int device = first; device < layout->devices; device++) {
        const struct cost *cost = &learner->devices[device].cost;
        const bool is_cpu = device == CPU_DEVICE;
        devices[device] = (yoke_alpha_device){.item_seconds = 1};
        if (cost_is_known(cost))
            devices[device] = (yoke_alpha_device){.fixed_seconds = cost_fixed_seconds(cost),
                                                  .item_seconds = cost_item_seconds(cost),
                                                  .workers = layout->workers[device],
                                                  .max_items = is_cpu ? layout->options.cpu_max_items
                                                                      : layout->options.device_max_items,
                                                  .team_items = is_cpu ? layout->options.cpu_team_items : 0,
                                                  .team_efficiency = learner->team_efficiency};
    }
    return yoke_alpha_solve(devices + first, layout->devices - first, items, shares + first, NULL) == YOKE_OK;
}

/* A device that cannot be timed, perhaps because the tasks have no code for it, is given up on. */
static bool needs_probe(const struct learner *learner, int device)
{
    const struct device_history *history = &learner->devices[device];
    return learner->layout.workers[device] && !cost_is_known(&history->cost) &&
           history->probes < MAX_BLIND_PROBES;
}

static int first_device(const struct layout *layout)
{
    int device = 0;
    while (layout->workers[device] == 0)
        device++;
    return device;
}

/* With few items: a little for each device that needs timing, the least tried first, and the rest where it is
 * safest. An accelerator may turn out a hundred times slower than the CPUs, or faster. */
static void share_probes(struct learner *learner, int64_t items, int64_t *shares)
{
    const struct layout *layout = &learner->layout;
    const int64_t probe = fmax(1, fmin(16, items / (16.0 * layout->devices)));
    int64_t left = items;
    for (int probes = 0; probes < MAX_BLIND_PROBES; probes++)
        for (int device = 0; device < layout->devices && left > 0; device++)
            if (needs_probe(learner, device) && learner->devices[device].probes == probes)
                left -= shares[device] = probe;

    int64_t rest[MAX_DEVICES] = {0};
    if (needs_probe(learner, CPU_DEVICE) || !solve(learner, 0, left, rest))
        rest[first_device(layout)] = left;
    for (int device = 0; device < layout->devices; device++) {
        shares[device] += rest[device];
        learner->devices[device].probes += shares[device] > 0;
    }
}

static void retry_idle_devices(struct learner *learner, int64_t *shares)
{
    for (int device = 0; device < learner->layout.devices; device++) {
        struct device_history *history = &learner->devices[device];
        if (shares[device] > 0 || !learner->layout.workers[device] || !cost_is_known(&history->cost) ||
            history->idle_seconds < retry_patience * cost_predict(&history->cost, 1))
            continue;
        int donor = 0;
        for (int other = 1; other < learner->layout.devices; other++)
            donor = shares[other] > shares[donor] ? other : donor;
        shares[donor]--;
        shares[device]++;
        history->idle_seconds = 0;
    }
}

static bool share_by_tabu(struct learner *learner, int64_t items, int64_t *shares)
{
    const struct layout *layout = &learner->layout;
    if (!learner->uses_tabu || !layout->workers[CPU_DEVICE])
        return false;
    if (learner->tabu.blocks != items) {
        const double *values =
            learner->fitted_rounds ? NULL : state_get(&engine.state, TABU_KEY(learner, items));
        if (values && values[0] <= 1 && values[1] > 0)
            tabu_resume(&learner->tabu, values[0], items, values[1]);
        else if (learner->fitted_rounds >= ROUNDS_BEFORE_TABU)
            tabu_start(&learner->tabu, learner->alpha, items);
        else
            return false;
    }
    /* The search sets the CPUs' share; equal finish times divide the rest. */
    shares[CPU_DEVICE] = learner->tabu.current;
    return solve(learner, CPU_DEVICE + 1, items - shares[CPU_DEVICE], shares);
}

static enum reason choose_shares(struct learner *learner, int64_t items, int64_t *shares)
{
    if (share_by_tabu(learner, items, shares))
        return REASON_TABU;
    if (!solve(learner, 0, items, shares)) {
        shares[CPU_DEVICE] = 0;
        shares[first_device(&learner->layout)] = items;
        return REASON_ONE_DEVICE;
    }
    retry_idle_devices(learner, shares);
    return REASON_EQUAL_FINISH;
}

static bool plan_chunks(struct learner *learner, struct round *round, int64_t items)
{
    const struct layout *layout = &learner->layout;
    bool probing = false;
    for (int device = 0; device < layout->devices; device++)
        probing |= needs_probe(learner, device);

    int64_t shares[MAX_DEVICES] = {0};
    learner->reason = REASON_PROBING;
    if (!layout_has_choice(layout)) {
        learner->reason = REASON_ONE_DEVICE;
        shares[first_device(layout)] = items;
    } else if (!probing) {
        learner->reason = choose_shares(learner, items, shares);
    } else if (learner->uses_tabu || !can_explore(layout, items)) {
        share_probes(learner, items, shares);
    } else {
        for (int device = 0; device < layout->devices; device++)
            learner->devices[device].probes++;
        learner->alpha =
            (double)layout->workers[CPU_DEVICE] / (layout->workers[CPU_DEVICE] + layout->accelerator_workers);
        return cut_exploring(round, layout, items);
    }
    learner->alpha = (double)shares[CPU_DEVICE] / items;
    return cut_shares(round, layout, shares, learner->uses_tabu || probing);
}

bool learner_plan(struct learner *learner, struct round *round, int64_t items)
{
    const double previous_alpha = learner->alpha;
    if (items != learner->items)
        learner->fitted_rounds = 0;
    learner->items = items;
    if (!plan_chunks(learner, round, items))
        return false;
    for (int device = 0; device < learner->layout.devices; device++)
        round->costs[device] = learner->devices[device].cost;
    if (learner->alpha != previous_alpha)
        engine_trace("%.48s: alpha %.4f (%s)", learner->name, learner->alpha, report_reason(learner->reason));
    learner->planned_at = now_seconds();
    return true;
}

static bool was_timed_on(const struct slot *slot, int device)
{
    return slot->ran_on == device && slot->finished_tasks == slot->tasks;
}

static void learn_device(struct device_history *history, const struct round *round, int device,
                         struct timing *timings)
{
    const struct slot *warm_up = NULL;
    for (const struct slot *slot = round->slots; !history->is_warm && slot < round->slots + round->count;
         slot++)
        if (was_timed_on(slot, device) && (!warm_up || slot->started_at < warm_up->started_at))
            warm_up = slot;
    /* With an earlier run's cost to compare with, a core's slow first chunk is just a spike. An accelerator's
     * loads its kernels, and could pass for the fixed cost of a small chunk. */
    history->is_warm |= warm_up != NULL;
    if (device == CPU_DEVICE && cost_is_known(&history->cost))
        warm_up = NULL;

    size_t count = 0;
    for (const struct slot *slot = round->slots; slot < round->slots + round->count; slot++)
        if (was_timed_on(slot, device) && slot != warm_up)
            timings[count++] = (struct timing){slot->items, fmax(slot->seconds, 1e-9)};
    cost_learn(&history->cost, timings, count);
    if (count > 0)
        history->idle_seconds = 0;
}

/* A team's cores wait for each other's tasks, which the sum of the tasks' times does not show. */
static void learn_team_efficiency(struct learner *learner, const struct round *round)
{
    double busy = 0, start = INFINITY, end = 0;
    for (const struct slot *slot = round->slots; slot < round->slots + round->count; slot++)
        if (slot->is_team && was_timed_on(slot, CPU_DEVICE)) {
            busy += slot->seconds;
            start = fmin(start, slot->started_at);
            end = fmax(end, slot->finished_at);
        }
    if (!(busy > 0 && end > start))
        return;
    const double measured = fmin(1, busy / ((end - start) * learner->layout.workers[CPU_DEVICE]));
    const double previous = learner->team_efficiency;
    learner->team_efficiency =
        measured > previous ? measured : fmax((previous + measured) / 2, 0.8 * previous);
}

static void learn_elapsed_time(struct learner *learner, double seconds)
{
    yoke_tabu *tabu = &learner->tabu;
    const int restarts = tabu->restarts;
    if (yoke_tabu_record(tabu, seconds) && tabu->settled)
        engine_trace("%.48s: search settled after %d probes", learner->name, tabu->probes);
    if (tabu->restarts >
        restarts) { /* after drift, equal finish times are a better start than the old share */
        tabu->blocks = 0;
        learner->fitted_rounds = 1;
    }
}

void learner_learn(struct learner *learner, struct round *round)
{
    const double elapsed = now_seconds() - learner->planned_at;
    int64_t cpu_items = 0;
    round->tasks_per_chunk = 0;
    for (const struct slot *slot = round->slots; slot < round->slots + round->count; slot++) {
        cpu_items += slot->device == CPU_DEVICE ? slot->items : 0;
        if (!slot->is_team && slot->tasks > round->tasks_per_chunk)
            round->tasks_per_chunk = slot->tasks;
    }
    if (learner->reason == REASON_PROBING) /* only now is it known who took the open chunks */
        learner->alpha = (double)cpu_items / learner->items;
    learner->rounds++;
    learner->fitted_rounds += learner->reason == REASON_EQUAL_FINISH;

    if (learner->reason == REASON_TABU)
        learn_elapsed_time(learner, elapsed);

    struct timing *timings = calloc(round->count, sizeof *timings);
    for (int device = 0; timings && device < learner->layout.devices; device++) {
        learner->devices[device].idle_seconds += elapsed;
        learn_device(&learner->devices[device], round, device, timings);
    }
    free(timings);
    learn_team_efficiency(learner, round);
}
