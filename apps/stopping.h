/* How the command ends on SIGHUP, SIGINT, SIGTERM and SIGUSR1. docs/faults.md describes it. */
#ifndef YOKE_APPS_STOPPING_H
#define YOKE_APPS_STOPPING_H

#include <stdbool.h>

/* From the main thread, first of all. The signals then end the process, but not while a file is being named.
 */
void stopping_init(void);
/* While this is on, they only make stop_was_asked true, so that a loop can write its checkpoint. */
void stopping_defer(bool is_on);
bool stop_was_asked(void);

#endif
