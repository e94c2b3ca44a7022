/* Makes one of Yoke's own allocations or disk operations go wrong, by standing in for the C library's. */
#ifndef YOKE_TESTS_FAULTS_INJECTOR_H
#define YOKE_TESTS_FAULTS_INJECTOR_H

#include <stdbool.h>

enum fault {
    NO_FAULT,
    FAILED_ALLOCATION,
    FULL_DISK,  /* from a disk operation to the end of the process */
    INTERRUPT,  /* SIGINT, before a disk operation */
    TERMINATION /* SIGTERM, there too, which another thread receives */
};

/* Which calls get a trial of their own. With YOKE_TEST_EVERY_FAULT set, the n-th trial has the n-th call. */
enum coverage {
    EACH_PATH,    /* each that is reached through other callers */
    EACH_NEW_LINE /* the first from each line, unless an earlier series of this kind had that line */
};

/* The trials may run in child processes. */
void injector_start_series(enum coverage coverage);
void injector_arm(enum fault fault);
/* Whether the fault happened. Once it does not, the series is complete. */
bool injector_disarm(void);
/* Prints the calls that led to the latest fault, for addr2line. A signal handler may call it. */
void injector_print_place(void);

#endif
