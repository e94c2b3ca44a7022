/* Finds the iterations of a program that does not mark them, so that hybrid-tabu can time them. */
#include "schedulers/bursts.h"

#include "schedulers/statistics.h"

#include <math.h>

enum { FEWEST_TASKS = 4, MISSES_TO_STOP = 3 };

/* The baseline rests on few timings, so it must win by more than their noise. */
static const double baseline_margin = 1.03;

/* Each side has a quota. Within it a task stays with its data, so a new share moves as little as it can. */
static enum side choose_side(const struct bursts *bursts, enum side preferred)
{
    const int64_t size = bursts->usual_tasks, quota = bursts->tabu.current;
    const int64_t to_cpu = bursts->sent_to_cpu, to_accelerators = bursts->tasks - to_cpu;
    if (bursts->tasks >= size)
        return SIDE_EITHER;
    if (to_cpu == quota || to_accelerators == size - quota)
        return to_cpu == quota ? SIDE_ACCELERATORS : SIDE_CPU;
    if (preferred != SIDE_EITHER)
        return preferred;
    return to_cpu * size < quota * bursts->tasks ? SIDE_CPU : SIDE_ACCELERATORS;
}

enum side bursts_add_task(struct bursts *bursts, enum side preferred, double now)
{
    if (bursts->tasks == 0)
        bursts->started_at = now;
    const enum side side = bursts->phase == BURSTS_SEARCHED ? choose_side(bursts, preferred) : SIDE_EITHER;
    bursts->tasks++;
    bursts->unfinished++;
    bursts->sent_to_cpu += side == SIDE_CPU;
    return side;
}

static bool watch(struct bursts *bursts, double seconds)
{
    if (bursts->tasks != bursts->usual_tasks || bursts->tasks < FEWEST_TASKS)
        bursts->repeats = 0;
    bursts->usual_tasks = bursts->tasks;
    bursts->baseline[bursts->repeats++] = seconds;
    if (bursts->repeats < BASELINE_BURSTS)
        return false;
    bursts->repeats = 0;
    bursts->baseline_seconds = lower_median(bursts->baseline, BASELINE_BURSTS);
    bursts->phase = BURSTS_SEARCHED;
    tabu_start(&bursts->tabu, (double)bursts->ran_on_cpu / bursts->tasks, bursts->tasks);
    return true;
}

static bool end_burst(struct bursts *bursts, double seconds)
{
    if (bursts->phase == BURSTS_WATCHED)
        return watch(bursts, seconds);

    bursts->misses = bursts->tasks == bursts->usual_tasks ? 0 : bursts->misses + 1;
    const int restarts = bursts->tabu.restarts;
    const bool changed =
        bursts->phase == BURSTS_SEARCHED && !bursts->misses && yoke_tabu_record(&bursts->tabu, seconds);
    if (bursts->misses == MISSES_TO_STOP || bursts->tabu.restarts > restarts) {
        bursts->misses = 0;
        bursts->phase = BURSTS_WATCHED;
        return true;
    }
    if (changed && bursts->tabu.settled &&
        bursts->tabu.best_seconds > baseline_margin * bursts->baseline_seconds)
        bursts->phase = BURSTS_LEFT;
    return changed;
}

bool bursts_end_task(struct bursts *bursts, bool ran_on_cpu, double now)
{
    bursts->ran_on_cpu += ran_on_cpu;
    /* Once the size is known, a pause in submission does not end the burst. */
    if (--bursts->unfinished > 0 || (bursts->phase == BURSTS_SEARCHED && bursts->tasks < bursts->usual_tasks))
        return false;
    const bool changed = end_burst(bursts, now - bursts->started_at);
    bursts->tasks = bursts->sent_to_cpu = bursts->ran_on_cpu = 0;
    return changed;
}

void bursts_resume(struct bursts *bursts, int64_t tasks, double alpha, double seconds)
{
    bursts->phase = BURSTS_SEARCHED;
    bursts->usual_tasks = tasks;
    bursts->baseline_seconds = INFINITY;
    tabu_resume(&bursts->tabu, alpha, tasks, seconds);
}
