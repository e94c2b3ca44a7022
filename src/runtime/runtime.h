/* What the workloads use of the runtime: its workers, and submitting and awaiting their own tasks. */
#ifndef YOKE_SRC_RUNTIME_H
#define YOKE_SRC_RUNTIME_H

#include <yoke/runtime.h>

#include <starpu.h>

#include <stdatomic.h>
#include <sys/queue.h>

/* StarPU's `where` mask for the kinds of worker in use. */
uint32_t runtime_where(const yoke_runtime *runtime);
/* Those of its kinds of accelerator that this rank shares with a lower one. */
uint32_t runtime_borrowed(const yoke_runtime *runtime);
/* The cores' share on this rank, when a share is fixed for each: 1 if it left its accelerators to another. */
double runtime_own_alpha(const yoke_runtime *runtime, double alpha);
/* StarPU's id of entry `index` in yoke_runtime_workers. */
int runtime_worker_id(const yoke_runtime *runtime, int index);

/* Both go between yoke_runtime_begin and _end. The task's callback is the runtime's; a refused task is
 * destroyed. Awaiting leaves out the program's tasks, which may depend on what it does next. */
yoke_status runtime_submit(yoke_runtime *runtime, struct starpu_task *task);
void runtime_await(yoke_runtime *runtime);

/* Some of the runtime's tasks. It must last until they have finished. */
struct task_count {
    yoke_runtime *runtime;
    atomic_long unfinished;
    _Atomic double finished_at; /* the latest of them, by runtime_clock */
};

yoke_status runtime_submit_counted(struct task_count *count, struct starpu_task *task);
double runtime_clock(void);

/* Work that outlasts a call keeps the other workers awake, from a change of +1 until one of -1. */
void runtime_count_background_work(yoke_runtime *runtime, int change);
/* yoke_runtime_end, but it leaves such work running. */
void runtime_leave(yoke_runtime *runtime);

/* For work too short to be worth yoke_runtime_begin. It also fails if the runtime has been destroyed. */
yoke_status runtime_check_thread(const yoke_runtime *runtime);
bool runtime_is_traced(const yoke_runtime *runtime);

struct comm *runtime_comm(yoke_runtime *runtime);

/* Work that the calling thread does between tasks, such as driving MPI. */
struct runtime_service {
    bool (*progress)(struct runtime_service *service); /* returns whether any is left */
    void (*destroy)(struct runtime_service *service);
};

/* The runtime has one, at first NULL, and destroys it while StarPU still runs. */
struct runtime_service **runtime_service(yoke_runtime *runtime);

/* Messages that move on whenever the calling thread is between tasks, and that only their owner waits for. */
struct runtime_poller {
    void (*poll)(void *context);
    void *context;
    bool suits_tasks;            /* it may also be called from inside a long task */
    struct runtime_poller *next; /* the runtime's */
};

/* There may be any number. Removing one that was never added does nothing. */
void runtime_add_poller(yoke_runtime *runtime, struct runtime_poller *poller);
void runtime_remove_poller(yoke_runtime *runtime, struct runtime_poller *poller);

/* An object that a program may destroy after its runtime holds that runtime's memory, so that calls on it
 * fail with a message. NULL may be released. */
yoke_runtime *runtime_hold(yoke_runtime *runtime);
void runtime_release(yoke_runtime *runtime);

/* Such an object, if it has parts that must go while StarPU runs. */
struct runtime_tenant {
    void (*evict)(void *context); /* while the runtime still works; it must remove the tenant */
    void *context;
    LIST_ENTRY(runtime_tenant) link;
};

void runtime_add_tenant(yoke_runtime *runtime, struct runtime_tenant *tenant);
void runtime_remove_tenant(struct runtime_tenant *tenant);

/* Long tasks call this now and then, on any worker, so that the calling thread's messages do not stall. */
void runtime_poll_from_task(yoke_runtime *runtime);

/* One turn of the pollers, the service and the caller's worker; returns whether the service has work left. */
bool runtime_take_turn(yoke_runtime *runtime);

#endif
