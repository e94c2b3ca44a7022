/* The calling thread's turns as a worker, submitting tasks, and all waiting. */
#include "state.h"

#include <string.h>

yoke_status runtime_check_thread(const yoke_runtime *runtime)
{
    YOKE_TRY(runtime_check_alive(runtime));
    if (runtime->attached || pthread_equal(runtime->caller, pthread_self()))
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "call Yoke from the thread that created its runtime");
}

yoke_status yoke_runtime_begin(yoke_runtime *runtime)
{
    YOKE_TRY(runtime_check_thread(runtime));
    if (runtime->attached || runtime->depth++ > 0)
        return YOKE_OK;
    thread_state_save(&runtime->as_host);
    thread_state_restore(&runtime->as_worker);
    if (runtime->where & STARPU_OPENCL)
        signals_save(&runtime->host_handlers);
    if (runtime->background_work == 0)
        starpu_resume();
    return YOKE_OK;
}

void runtime_count_background_work(yoke_runtime *runtime, int change)
{
    runtime->background_work += change;
}

struct runtime_service **runtime_service(yoke_runtime *runtime)
{
    return &runtime->service;
}

void runtime_add_poller(yoke_runtime *runtime, struct runtime_poller *poller)
{
    poller->next = runtime->pollers;
    runtime->pollers = poller;
}

void runtime_remove_poller(yoke_runtime *runtime, struct runtime_poller *poller)
{
    struct runtime_poller **link = &runtime->pollers;
    while (*link && *link != poller)
        link = &(*link)->next;
    if (*link)
        *link = poller->next;
}

static bool serve(yoke_runtime *runtime)
{
    return runtime->service && runtime->service->progress(runtime->service);
}

void runtime_poll_from_task(yoke_runtime *runtime)
{
    if (!pthread_equal(runtime->caller, pthread_self()))
        return;
    for (struct runtime_poller *poller = runtime->pollers; poller; poller = poller->next)
        if (poller->suits_tasks)
            poller->poll(poller->context);
}

bool runtime_take_turn(yoke_runtime *runtime)
{
    for (struct runtime_poller *poller = runtime->pollers; poller; poller = poller->next)
        poller->poll(poller->context);
    const bool busy = serve(runtime);
    if (runtime->caller_works)
        starpu_driver_run_once(&runtime->driver); /* when crowded, this yields through the hook */
    else
        sched_yield();
    return busy;
}

/* With no CPU worker to be, and nothing to serve, the caller blocks in StarPU. */
static void finish_all_tasks(yoke_runtime *runtime)
{
    while (serve(runtime) || (runtime->caller_works && starpu_task_nsubmitted() > 0))
        runtime_take_turn(runtime);
    if (!runtime->caller_works)
        starpu_task_wait_for_all();
}

static void leave(yoke_runtime *runtime, bool waits)
{
    if (runtime->attached || runtime->depth == 0 || --runtime->depth > 0)
        return;
    if (waits || runtime->background_work == 0)
        finish_all_tasks(runtime);
    if (runtime->background_work == 0)
        starpu_pause();
    thread_state_restore(&runtime->as_host);
    if (runtime->where & STARPU_OPENCL)
        signals_take_back(&runtime->host_handlers);
}

void yoke_runtime_end(yoke_runtime *runtime)
{
    leave(runtime, true);
}

void runtime_leave(yoke_runtime *runtime)
{
    leave(runtime, false);
}

yoke_status yoke_wait(yoke_runtime *runtime)
{
    YOKE_TRY(yoke_runtime_begin(runtime));
    finish_all_tasks(runtime);
    yoke_runtime_end(runtime);
    return YOKE_OK;
}

yoke_status yoke_test(yoke_runtime *runtime, bool *done)
{
    YOKE_TRY(yoke_runtime_begin(runtime));
    runtime_take_turn(runtime);
    yoke_runtime_end(runtime);
    *done = !serve(runtime) && starpu_task_nsubmitted() == 0;
    return YOKE_OK;
}

static void count_finished(void *argument)
{
    yoke_runtime *runtime = argument;
    pthread_mutex_lock(&runtime->mutex);
    if (--runtime->unfinished == 0)
        pthread_cond_broadcast(&runtime->all_finished);
    pthread_mutex_unlock(&runtime->mutex);
}

static yoke_status submit(yoke_runtime *runtime, struct starpu_task *task, void (*finished)(void *),
                          void *argument)
{
    task->callback_func = finished;
    task->callback_arg = argument;
    runtime->unfinished++;
    const int error = starpu_task_submit(task);
    if (!error)
        return YOKE_OK;
    task->destroy = 0;
    starpu_task_destroy(task);
    finished(argument);
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "StarPU refused a task: %s", strerror(-error));
}

yoke_status runtime_submit(yoke_runtime *runtime, struct starpu_task *task)
{
    return submit(runtime, task, count_finished, runtime);
}

double runtime_clock(void)
{
    return starpu_timing_now() * 1e-6;
}

static void count_down(void *argument)
{
    struct task_count *count = argument;
    yoke_runtime *runtime = count->runtime;
    count->finished_at = runtime_clock();
    count->unfinished--;
    count_finished(runtime);
}

yoke_status runtime_submit_counted(struct task_count *count, struct starpu_task *task)
{
    count->unfinished++;
    return submit(count->runtime, task, count_down, count);
}

void runtime_await(yoke_runtime *runtime)
{
    while (serve(runtime) || (runtime->caller_works && runtime->unfinished > 0))
        runtime_take_turn(runtime);
    pthread_mutex_lock(&runtime->mutex);
    while (runtime->unfinished > 0)
        pthread_cond_wait(&runtime->all_finished, &runtime->mutex);
    pthread_mutex_unlock(&runtime->mutex);
}
