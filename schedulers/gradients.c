/* Measures when each layer's gradient is ready, and hands the times to the fusion planner. */
#include "schedulers/gradients.h"

#include "schedulers/engine.h"
#include "schedulers/hash.h"
#include "schedulers/statistics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_KEPT = 5, BUCKET_BITS = 10 };

struct layer {
    double ready_seconds; /* in this step */
    double history[STEPS_KEPT];
};

struct yoke_gradients {
    bool is_open;
    double began_at;
    int64_t tagged, unfinished, steps, count;
    struct layer layers[];
};

/* A task's one field for the policy may hold a chunk's tag, so these are found by the task's address. */
struct mark {
    const struct starpu_task *task;
    yoke_gradients *owner;
    int64_t layer;
    struct mark *next;
};

static struct mark *marks[1 << BUCKET_BITS];
static _Atomic int64_t mark_count;

static struct mark **find_mark(const struct starpu_task *task)
{
    struct mark **link = &marks[hash_word(HASH_SEED, (uintptr_t)task) >> 20 & ((1 << BUCKET_BITS) - 1)];
    while (*link && (*link)->task != task)
        link = &(*link)->next;
    return link;
}

static void remove_mark(struct mark **link)
{
    struct mark *mark = *link;
    *link = mark->next;
    mark->owner->unfinished--;
    mark_count--;
    free(mark);
}

bool gradients_are_watched(void)
{
    return mark_count > 0;
}

bool gradients_have_task(const struct starpu_task *task)
{
    return *find_mark(task) != NULL;
}

void gradients_end_task(const struct starpu_task *task, double now)
{
    struct mark **link = find_mark(task);
    if (!*link)
        return;
    yoke_gradients *owner = (*link)->owner;
    double *ready = &owner->layers[(*link)->layer].ready_seconds;
    if (now - owner->began_at > *ready)
        *ready = now - owner->began_at;
    remove_mark(link);
}

/* Returns whether the step was complete. */
static bool close_step(yoke_gradients *gradients)
{
    if (!gradients->is_open)
        return false;
    engine_lock();
    const bool complete = gradients->tagged > 0 && gradients->unfinished == 0;
    for (int bucket = 0; bucket < 1 << BUCKET_BITS && gradients->unfinished > 0; bucket++)
        for (struct mark **link = &marks[bucket]; *link;)
            if ((*link)->owner == gradients)
                remove_mark(link);
            else
                link = &(*link)->next;
    engine_unlock();
    gradients->is_open = false;
    return complete;
}

yoke_status yoke_gradients_create(int64_t layers, yoke_gradients **gradients)
{
    if (!gradients || layers < 1 || layers > INT32_MAX)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "cannot time the gradients of %" PRId64 " layers", layers);
    if (!(*gradients = calloc(1, sizeof **gradients + layers * sizeof(struct layer))))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to time %" PRId64 " layers", layers);
    (*gradients)->count = layers;
    return YOKE_OK;
}

void yoke_gradients_destroy(yoke_gradients *gradients)
{
    if (gradients)
        close_step(gradients);
    free(gradients);
}

void yoke_gradients_begin(yoke_gradients *gradients)
{
    if (!gradients || !starpu_is_initialized())
        return;
    close_step(gradients);
    for (int64_t layer = 0; layer < gradients->count; layer++)
        gradients->layers[layer].ready_seconds = 0;
    gradients->tagged = 0;
    gradients->began_at = now_seconds();
    const unsigned context = machine_current_context();
    engine_lock();
    gradients->is_open = engine.policies[context] != POLICY_NONE;
    engine_unlock();
}

yoke_status yoke_gradients_tag(yoke_gradients *gradients, int64_t layer, const struct starpu_task *task)
{
    if (!gradients || !task)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "tagging a gradient needs the object and a task");
    if (layer < 0 || layer >= gradients->count)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %" PRId64 " is outside 0..%" PRId64, layer,
                         gradients->count - 1);
    if (!gradients->is_open)
        return YOKE_OK;
    struct mark *mark = malloc(sizeof *mark);
    if (!mark)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to tag a gradient");

    engine_lock();
    struct mark **link = find_mark(task);
    if (*link)
        remove_mark(link);
    *mark = (struct mark){task, gradients, layer, *link};
    *link = mark;
    gradients->tagged++;
    gradients->unfinished++;
    mark_count++;
    engine_unlock();
    return YOKE_OK;
}

void yoke_gradients_finish(yoke_gradients *gradients)
{
    if (!gradients || !close_step(gradients))
        return;
    for (struct layer *layer = gradients->layers; layer < gradients->layers + gradients->count; layer++)
        layer->history[gradients->steps % STEPS_KEPT] = layer->ready_seconds;
    gradients->steps++;
}

bool yoke_gradients_measured(const yoke_gradients *gradients, yoke_fusion_layer *layers)
{
    if (!gradients || !layers || gradients->steps == 0)
        return false;
    for (int64_t layer = 0; layer < gradients->count; layer++) {
        double history[STEPS_KEPT];
        memcpy(history, gradients->layers[layer].history, sizeof history);
        layers[layer].ready_seconds =
            lower_median(history, gradients->steps < STEPS_KEPT ? gradients->steps : STEPS_KEPT);
    }
    return true;
}

yoke_status yoke_gradients_plan(const yoke_gradients *gradients, const yoke_fusion_problem *problem,
                                const yoke_fusion_options *options, bool *send, yoke_fusion_result *result)
{
    if (!gradients || !problem || !problem->layers)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a plan needs the gradients and a problem with layers");
    if (problem->count != gradients->count)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the problem has %" PRId64 " layers, but %" PRId64 " were timed",
                         problem->count, gradients->count);
    yoke_fusion_layer *layers = malloc(problem->count * sizeof *layers);
    if (!layers)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to plan %" PRId64 " layers", problem->count);
    memcpy(layers, problem->layers, problem->count * sizeof *layers);
    const bool is_measured = yoke_gradients_measured(gradients, layers);

    yoke_fusion_problem measured = *problem;
    yoke_fusion_result planned;
    measured.layers = layers;
    const yoke_status status = yoke_fusion_plan(&measured, options, send, &planned);
    free(layers);
    if (status == YOKE_OK && is_measured)
        engine_trace("gradients: %" PRId64 " layers in %" PRId64 " messages", problem->count,
                     planned.messages);
    if (status == YOKE_OK && result)
        *result = planned;
    return status;
}
