/* The command's one handler for the signals that ask it to stop. */
#include "stopping.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

static pthread_t main_thread;
static atomic_bool is_deferred;
static atomic_int latest_signal;

static void on_signal(int number)
{
    /* Only Ctrl-C is repeated on purpose. A batch system and mpirun each send their own SIGTERM. */
    const bool is_insistent = atomic_exchange(&latest_signal, number) == SIGINT && number == SIGINT;
    if (is_deferred && !is_insistent)
        return;
    /* The main thread writes the files, and holds signals back while it names one. */
    if (pthread_equal(pthread_self(), main_thread))
        signal(number, SIG_DFL);
    pthread_kill(main_thread, number);
}

static void handle(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
}

void stopping_init(void)
{
    main_thread = pthread_self();
    /* One that is ignored, as under nohup, stays so. */
    struct sigaction inherited;
    for (const int *number = (const int[]){SIGHUP, SIGINT, SIGTERM, SIGUSR1, 0}; *number; number++)
        if (sigaction(*number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            handle(*number);
}

void stopping_defer(bool is_on)
{
    is_deferred = is_on;
    /* A script's background jobs start with SIGINT ignored. */
    handle(SIGINT);
}

bool stop_was_asked(void)
{
    return latest_signal != 0;
}
