/* Keeps a task for the core whose cache holds its data. It needs no lock. */
#ifndef YOKE_SCHEDULERS_HOMES_H
#define YOKE_SCHEDULERS_HOMES_H

#include <starpu.h>

#include <stdatomic.h>
#include <stdbool.h>

enum { HOME_TASKS = 6 };

/* One cache line, which an idle owner polls. */
struct home {
    _Alignas(64) _Atomic(struct starpu_task *) tasks[HOME_TASKS];
    _Atomic double waiting_since;
    atomic_bool is_deserted; /* it was robbed, and its owner has not been back */
};

struct homes {
    atomic_bool are_used;
    struct home cores[STARPU_MAXCPUS];
};

/* False if the task prefers no core, or that one's home is full. Otherwise it has been pushed. */
bool homes_put(struct homes *homes, struct starpu_task *task);
/* Each returns NULL if there is none. `looked_at` is the worker's own. */
struct starpu_task *homes_take_own(struct homes *homes, int worker);
struct starpu_task *homes_take_overdue(struct homes *homes, int worker, double *looked_at);

#endif
