/* What the runtime's own sources share: the object, and the calling thread's two roles. */
#ifndef YOKE_SRC_RUNTIME_STATE_H
#define YOKE_SRC_RUNTIME_STATE_H

#include "allot.h"
#include "runtime.h"
#include "signals.h"
#include "trace.h"

#include "src/comm/comm.h"

#include <fenv.h>
#include <pthread.h>

/* What being a worker changes in a thread. Hosts trap floating-point exceptions that kernels may raise. */
struct thread_state {
    struct cpu_mask cores;
    fenv_t floating_point;
};

struct yoke_runtime {
    bool attached, caller_works;
    bool crowded;   /* workers share a core, with each other or with another rank's */
    int yield_hook; /* StarPU's id for it, if crowded and not attached */
    pthread_t caller;
    struct starpu_driver driver;
    struct thread_state as_host, as_worker;
    struct signal_handlers host_handlers;
    int depth;           /* of yoke_runtime_begin */
    int background_work; /* while there is any, StarPU is not paused */
    yoke_recording *recording;
    struct comm comm;
    struct runtime_service *service;
    struct runtime_poller *pollers;
    LIST_HEAD(, runtime_tenant) tenants;
    atomic_int holders; /* of this memory: the program, and each runtime_hold */
    bool is_destroyed;

    atomic_long unfinished; /* of the tasks from runtime_submit */
    pthread_mutex_t mutex;
    pthread_cond_t all_finished;

    uint32_t where, borrowed;
    int worker_count;
    int worker_ids[STARPU_NMAXWORKERS];
    yoke_worker workers[STARPU_NMAXWORKERS];
};

static inline yoke_status runtime_check_alive(const yoke_runtime *runtime)
{
    return runtime->is_destroyed ? YOKE_FAIL(YOKE_ERROR_INPUT, "the runtime has been destroyed") : YOKE_OK;
}

static inline void thread_state_save(struct thread_state *state)
{
    sched_getaffinity(0, sizeof state->cores, state->cores.words);
    fegetenv(&state->floating_point);
}

static inline void thread_state_restore(const struct thread_state *state)
{
    sched_setaffinity(0, sizeof state->cores, state->cores.words);
    fesetenv(&state->floating_point);
}

#endif
