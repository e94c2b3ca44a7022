/* Runs another program in this one's place, as far as its caller can tell, yet regains control at its end. */
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the errno of a failure. */
static int become(char **arguments, pid_t parent, const sigset_t *mask)
{
    /* SIGKILL cannot be passed on, and StarPU's workers would spin on for ever. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        return ESRCH;
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(arguments[0], arguments);
    return errno;
}

/* Returns 0 or an errno, which a child that fails sends through a pipe. */
static int start(char **arguments, const sigset_t *mask, pid_t *child)
{
    int ends[2], error = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    const pid_t parent = getpid();
    *child = fork();
    if (*child == 0) {
        error = become(arguments, parent, mask);
        _exit(write(ends[1], &error, sizeof error) == sizeof error ? EXIT_FAILURE : YOKE_ERROR_SYSTEM);
    }
    if (*child < 0)
        error = errno;
    close(ends[1]);
    if (*child > 0 && read(ends[0], &error, sizeof error) > 0)
        waitpid(*child, NULL, 0);
    close(ends[0]);
    return error;
}

static int await(pid_t child, const sigset_t *signals)
{
    int outcome = 0;
    while (waitpid(child, &outcome, WNOHANG) == 0) {
        siginfo_t facts;
        const int number = sigwaitinfo(signals, &facts);
        /* A key such as Ctrl-C has already reached the child, with the rest of the terminal's job. */
        const int from_keyboard = (number == SIGINT || number == SIGQUIT) && facts.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !from_keyboard)
            kill(child, number);
    }
    return outcome;
}

yoke_status child_run(char **arguments, int *outcome)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    for (const int *number =
             (const int[]){SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, 0};
         *number; number++)
        sigaddset(&signals, *number);
    signal(SIGCHLD, SIG_DFL); /* if ignored, the outcome would be lost */
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t child = 0;
    const int error = start(arguments, &before, &child);
    if (!error)
        *outcome = await(child, &signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (error)
        return YOKE_FAIL(error == EAGAIN || error == ENOMEM ? YOKE_ERROR_SYSTEM : YOKE_ERROR_INPUT,
                         "%s: cannot run it: %s", arguments[0], strerror(error));
    return YOKE_OK;
}

int child_exit_status(int outcome)
{
    return WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome);
}

void end_like_child(int outcome)
{
    fflush(stdout);
    if (WIFSIGNALED(outcome)) {
        prctl(PR_SET_DUMPABLE, 0); /* a second core file could replace the child's */
        signal(WTERMSIG(outcome), SIG_DFL);
        raise(WTERMSIG(outcome));
    }
    exit(child_exit_status(outcome));
}
