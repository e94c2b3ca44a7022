/* The calls by which a program sizes its chunks from the learned ratio. */
#include <yoke/split.h>

#include "schedulers/engine.h"
#include "schedulers/host.h"
#include "schedulers/learner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct yoke_split {
    struct learner learner; /* active only under one of our policies */
    struct round round;
    bool is_ours, is_open;
};

static yoke_status check_options(const char *name, const yoke_split_options *options)
{
    if (options->fix_alpha && !(options->alpha >= 0 && options->alpha <= 1))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: alpha is the CPUs' share, from 0 to 1, and cannot be %g",
                         name, options->alpha);
    if (options->cpu_max_items < 0 || options->device_max_items < 0 || options->cpu_team_items < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: a limit on a chunk's items is negative", name);
    if ((unsigned)options->method > YOKE_SPLIT_TABU)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: %d is no yoke_split_method", name, (int)options->method);
    return YOKE_OK;
}

static yoke_status check_layout(const char *name, const struct layout *layout)
{
    const yoke_split_options *options = &layout->options;
    if (layout->workers[CPU_DEVICE] + layout->accelerator_workers == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: no worker is of a kind that can run it", name);
    if (options->fix_alpha && options->alpha > 0 && layout->workers[CPU_DEVICE] == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: alpha %g gives work to the CPUs, but no CPU worker can run it", name,
                         options->alpha);
    if (options->fix_alpha && options->alpha < 1 && layout->accelerator_workers == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: alpha %g gives work to an accelerator, but none can run it",
                         name, options->alpha);
    return YOKE_OK;
}

static void join_policy(yoke_split *split, unsigned context)
{
    struct layout *layout = &split->learner.layout;
    engine_lock();
    const enum policy policy = engine.policies[context];
    if (policy != POLICY_NONE) {
        split->is_ours = true;
        engine_need_machine();
        if (!layout->options.fix_alpha && !isnan(engine.settings.alpha) && layout->workers[CPU_DEVICE] &&
            layout->accelerator_workers) {
            layout->options.fix_alpha = true;
            layout->options.alpha = engine.settings.alpha;
        }
        const yoke_split_method method = layout->options.method;
        learner_activate(&split->learner,
                         method == YOKE_SPLIT_DEFAULT ? policy == POLICY_TABU : method == YOKE_SPLIT_TABU);
    }
    engine_unlock();
}

yoke_status yoke_split_create(const char *name, const yoke_split_options *options, yoke_split **split)
{
    if (!name || !split)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a split needs a name and somewhere to be returned");
    *split = NULL;
    struct layout layout = {.options = options ? *options : (yoke_split_options){0}};
    YOKE_TRY(check_options(name, &layout.options));
    YOKE_TRY(host_check());
    if (!starpu_is_initialized())
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: StarPU must be started before a split is created", name);

    struct machine machine;
    const unsigned context = machine_current_context();
    machine_read(&machine);
    layout_read(&layout, &machine, context);
    YOKE_TRY(check_layout(name, &layout));

    if (!(*split = calloc(1, sizeof **split)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: no memory for a split", name);
    struct learner *learner = &(*split)->learner;
    snprintf(learner->name, sizeof learner->name, "%s", name);
    learner->layout = layout;
    learner->alpha = NAN;
    join_policy(*split, context);
    return YOKE_OK;
}

void yoke_split_destroy(yoke_split *split)
{
    if (!split)
        return;
    if (split->is_ours) {
        engine_lock();
        round_close(&split->round);
        learner_retire(&split->learner);
        engine_unlock();
    }
    round_free(&split->round);
    free(split);
}

yoke_status yoke_split_fix_alpha(yoke_split *split, double alpha)
{
    struct layout fixed = split->learner.layout;
    fixed.options.fix_alpha = true;
    fixed.options.alpha = alpha;
    YOKE_TRY(check_options(split->learner.name, &fixed.options));
    YOKE_TRY(check_layout(split->learner.name, &fixed));
    engine_lock();
    split->learner.layout = fixed;
    engine_unlock();
    return YOKE_OK;
}

static bool cut(yoke_split *split, int64_t items)
{
    struct learner *learner = &split->learner;
    const yoke_split_options *options = &learner->layout.options;
    if (options->fix_alpha) {
        learner->alpha = options->alpha;
        learner->reason = REASON_FIXED;
        learner->planned_at = now_seconds();
        return cut_fixed(&split->round, &learner->layout, items, llround(options->alpha * items));
    }
    if (items == 0)
        return true;
    return learner->is_active ? learner_plan(learner, &split->round, items)
                              : cut_uniform(&split->round, &learner->layout, items);
}

yoke_status yoke_split_plan(yoke_split *split, int64_t items, const yoke_chunk **chunks, int64_t *chunk_count)
{
    if (!split || !chunks || !chunk_count)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a plan needs a split and somewhere to return the chunks");
    if (items < 0 || items > TABU_MAX_BLOCKS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: cannot split %" PRId64 " items; the range is 0 to 2^50",
                         split->learner.name, items);

    engine_lock();
    round_close(&split->round);
    split->round.count = 0;
    const bool planned = cut(split, items);
    split->is_open = planned && split->learner.is_active && items > 0;
    if (split->is_open)
        round_open(&split->round);
    engine_unlock();
    if (!planned)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: no memory for the chunks of %" PRId64 " items",
                         split->learner.name, items);
    *chunks = split->round.chunks;
    *chunk_count = split->round.count;
    return YOKE_OK;
}

/* StarPU fills in a codelet's `where` only when its first task is submitted. */
static uint32_t codelet_where(const struct starpu_codelet *codelet)
{
    if (codelet->where)
        return codelet->where;
    return (codelet->cpu_funcs[0] ? STARPU_CPU : 0) | (codelet->cuda_funcs[0] ? STARPU_CUDA : 0) |
           (codelet->opencl_funcs[0] ? STARPU_OPENCL : 0) | (codelet->hip_funcs[0] ? STARPU_HIP : 0);
}

void yoke_split_tag(yoke_split *split, const yoke_chunk *chunk, struct starpu_task *task)
{
    if (!split || !task || !task->cl)
        return;
    const uintptr_t index = ((uintptr_t)chunk - (uintptr_t)split->round.chunks) / sizeof *chunk;
    if (index >= (uintptr_t)split->round.count)
        return;
    struct slot *slot = &split->round.slots[index];
    /* A task with no code for the chunk's side runs where it can. */
    const uint32_t where =
        slot->where & (task->where == -1 ? codelet_where(task->cl) : (uint32_t)task->where);
    if (where)
        task->where = (int32_t)where;
    if (split->is_open && where)
        task->sched_data = slot;
}

void yoke_split_finish(yoke_split *split)
{
    if (!split || !split->is_open)
        return;
    engine_lock();
    round_close(&split->round);
    split->is_open = false;
    if (split->learner.is_active)
        learner_learn(&split->learner, &split->round);
    engine_unlock();
}

double yoke_split_alpha(const yoke_split *split)
{
    return split ? split->learner.alpha : NAN;
}
