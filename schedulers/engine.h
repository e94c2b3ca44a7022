/* What all of the plugin's contexts share: one lock, the machine, the settings and what has been learned. */
#ifndef YOKE_SCHEDULERS_ENGINE_H
#define YOKE_SCHEDULERS_ENGINE_H

#include "schedulers/machine.h"
#include "schedulers/settings.h"
#include "schedulers/state.h"

enum policy { POLICY_NONE, POLICY_ALPHA, POLICY_TABU, POLICY_FUSE };

struct engine {
    /* These do not change while a policy runs. */
    struct settings settings;
    bool workers_sleep; /* so they must be woken; otherwise they poll */

    /* The lock guards the rest, and every queue, kernel and round. */
    enum policy policies[STARPU_NMAX_SCHED_CTXS];
    struct machine machine; /* no devices until engine_need_machine */
    struct state state;
};

extern struct engine engine;

/* Never wake a worker, prefetch or push while holding it: StarPU may call back. */
void engine_lock(void);
bool engine_try_lock(void);
void engine_unlock(void);

/* The first context to start loads the state, and the last to stop saves it and writes the report. */
void engine_start(unsigned context, enum policy policy);
void engine_stop(unsigned context);

void engine_need_machine(void);

/* Puts a decision in the FxT trace, if one is being recorded. */
void engine_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
