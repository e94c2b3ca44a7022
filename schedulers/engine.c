/* What all of the plugin's contexts share: one lock, the machine, the settings and what has been learned. */
#include "schedulers/engine.h"

#include "schedulers/host.h"
#include "schedulers/kernels.h"
#include "schedulers/learner.h"
#include "schedulers/report.h"

#include <stdarg.h>
#include <stdio.h>

struct engine engine;

/* Alone on its cache line, which every push and pop takes over. */
static struct {
    _Alignas(64) starpu_pthread_mutex_t mutex;
} lock = {STARPU_PTHREAD_MUTEX_INITIALIZER};
static int running_contexts;

bool engine_try_lock(void)
{
    return starpu_pthread_mutex_trylock(&lock.mutex) == 0;
}

void engine_lock(void)
{
    /* The lock is held for less time than it takes to sleep and wake. */
    for (int attempt = host_is_simulated ? 0 : 100; attempt > 0; attempt--)
        if (engine_try_lock())
            return;
    starpu_worker_relax_on();
    starpu_pthread_mutex_lock(&lock.mutex);
    starpu_worker_relax_off();
}

void engine_unlock(void)
{
    starpu_pthread_mutex_unlock(&lock.mutex);
}

void engine_start(unsigned context, enum policy policy)
{
    engine_lock();
    if (running_contexts++ == 0) {
        settings_read(&engine.settings);
        engine.workers_sleep = host_workers_may_sleep();
        if (*engine.settings.state_path)
            state_load(&engine.state, engine.settings.state_path);
    }
    engine.policies[context] = policy;
    engine_unlock();
}

void engine_stop(unsigned context)
{
    engine_lock();
    engine.policies[context] = POLICY_NONE;
    if (--running_contexts == 0) {
        learners_retire_all();
        kernels_remember();
        report_write();
        kernels_clear();
        if (*engine.settings.state_path)
            state_save(&engine.state, engine.settings.state_path);
        state_clear(&engine.state);
        engine.machine.count = 0;
        engine.settings.tracing = false;
    }
    engine_unlock();
}

void engine_need_machine(void)
{
    if (engine.machine.count == 0)
        machine_read(&engine.machine);
}

void engine_trace(const char *format, ...)
{
    if (!engine.settings.tracing)
        return;
    char text[112] = "yoke: "; /* FxT cuts longer events short */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + 6, sizeof text - 6, format, arguments);
    va_end(arguments);
    for (char *letter = text; *letter; letter++) /* the Paje format has no escapes */
        if (*letter == '"' || (unsigned char)*letter < ' ')
            *letter = '?';
    starpu_fxt_trace_user_event_string(text);
}
