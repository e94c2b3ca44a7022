/* Starts a real StarPU for the scheduler's tests. */
#ifndef YOKE_TESTS_SCHEDULERS_FIXTURE_H
#define YOKE_TESTS_SCHEDULERS_FIXTURE_H

#include "tests/support/support.h"

#include <starpu.h>

#include <stdbool.h>

struct setup {
    const char *policy;
    int cpus;
    bool opencl;          /* skips the test if there is no device */
    bool caller_is_cpu_0; /* and runs tasks only when the test drives it */
    bool keeps_state;
};

extern const char *const our_policies[3];

/* Loads the policy by name from the plugin's file, as a user would, and checks that it runs. */
void start_starpu(struct setup setup);
void stop_starpu(void);

/* A cmocka teardown, which stops a StarPU that a failed test left running. */
int clean_up(void **state);
#define starpu_test(test) cmocka_unit_test_teardown(test, clean_up)

void drive_until_done(void);

/* Polls, and fails after a minute. */
void await_count(const _Atomic int *counter, int wanted);

#endif
