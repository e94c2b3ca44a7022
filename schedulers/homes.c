/* Keeps a task for the core whose cache holds its data. It needs no lock. */
#include "schedulers/homes.h"

#include "schedulers/engine.h"

#include <yoke/split.h>

/* StarPU reads task->workerid only if the task is pinned, so it carries the place: MARK plus a fraction. */
enum { MARK = 1 << 30, PLACES = 1 << 20 };

/* Then another core takes the task: its owner is busy, or is not running. */
static const double patience_seconds = 1e-4;

void yoke_task_prefer_core(struct starpu_task *task, int64_t part, int64_t parts)
{
    if (task && !task->execute_on_a_specific_worker && part >= 0 && part < parts)
        task->workerid = MARK + (unsigned)(((double)part + 0.5) / (double)parts * PLACES);
}

static bool suits_any_core(const struct starpu_task *task)
{
    return task->cl->cpu_funcs[0] && (task->where & STARPU_CPU) && !task->cl->can_execute &&
           !task->workerids_len && !task->possibly_parallel && !task->sched_data &&
           task->priority == STARPU_DEFAULT_PRIO;
}

bool homes_put(struct homes *homes, struct starpu_task *task)
{
    const uint64_t place = (uint64_t)task->workerid - MARK, cores = starpu_cpu_worker_get_count();
    if (place >= PLACES || cores < 2 || !suits_any_core(task))
        return false;
    struct home *home = &homes->cores[place * cores / PLACES];
    if (!homes->are_used)
        homes->are_used = true;
    starpu_push_task_end(task);
    for (int i = 0; i < HOME_TASKS; i++) {
        struct starpu_task *none = NULL;
        if (home->tasks[i])
            continue;
        if (i == 0)
            home->waiting_since = now_seconds();
        if (atomic_compare_exchange_strong(&home->tasks[i], &none, task))
            return true;
    }
    return false;
}

static struct starpu_task *take(struct home *home)
{
    struct starpu_task *task = NULL;
    for (int i = HOME_TASKS - 1; i >= 0 && !task; i--)
        if (home->tasks[i])
            task = atomic_exchange(&home->tasks[i], NULL);
    return task;
}

static bool may_take(const struct homes *homes, int worker)
{
    return homes->are_used && starpu_worker_get_type(worker) == STARPU_CPU_WORKER;
}

struct starpu_task *homes_take_own(struct homes *homes, int worker)
{
    if (!may_take(homes, worker))
        return NULL;
    struct home *home = &homes->cores[starpu_worker_get_devid(worker)];
    if (home->is_deserted)
        home->is_deserted = false;
    return take(home);
}

struct starpu_task *homes_take_overdue(struct homes *homes, int worker, double *looked_at)
{
    if (!may_take(homes, worker))
        return NULL;
    /* Looking takes the owners' cache lines from them, so it is done only now and then. */
    const double now = now_seconds();
    if (now - *looked_at < patience_seconds / 20)
        return NULL;
    *looked_at = now;
    for (struct home *home = homes->cores; home < homes->cores + starpu_cpu_worker_get_count(); home++) {
        struct starpu_task *task =
            home->is_deserted || now - home->waiting_since > patience_seconds ? take(home) : NULL;
        if (task) {
            home->is_deserted = true;
            return task;
        }
    }
    return NULL;
}
