/* Keeps a request to stop from ending this thread while a temporary file has a name. */
#ifndef YOKE_SCHEDULERS_HELD_SIGNALS_H
#define YOKE_SCHEDULERS_HELD_SIGNALS_H

#include <signal.h>
#include <stddef.h>

static inline sigset_t hold_signals(void)
{
    sigset_t held, before;
    sigemptyset(&held);
    for (const int *number = (const int[]){SIGHUP, SIGINT, SIGTERM, SIGUSR1, 0}; *number; number++)
        sigaddset(&held, *number);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

static inline void release_signals(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* Until the end of the enclosing block. */
#define HOLD_SIGNALS __attribute__((cleanup(release_signals), unused)) const sigset_t before_ = hold_signals()

#endif
