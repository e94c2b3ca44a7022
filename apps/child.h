/* Runs another program in this one's place, as far as its caller can tell, yet regains control at its end. */
#ifndef YOKE_APPS_CHILD_H
#define YOKE_APPS_CHILD_H

#include <yoke/status.h>

/* Passes on the signals that this process gets meanwhile. `outcome` is as from waitpid. */
yoke_status child_run(char **arguments, int *outcome);
/* As a shell reports it: 128 + the signal, for a program that was killed. */
int child_exit_status(int outcome);
/* Ends this process in the way that the child ended. */
_Noreturn void end_like_child(int outcome);

#endif
