/* Runs a cmocka program under mpirun. Link it with $(RANKS_TEST_LIBS), and end main with
 *
 *     return run_on_ranks(tests, group_setup, group_teardown, 1, 2, 3, 4);
 *
 * The program then starts itself once for each count, and every case counts once for each. MPI is already
 * initialised, so a case may create any number of runtimes with `.join_launcher = true`; on one rank there is
 * no MPI. A failure on any rank fails that case and ends that count's run. Skip on all ranks or on none.
 *
 * The ranks share the scratch folder, so leave run_command and writing to one. To try one count:
 *     YOKE_TEST_RANKS=3 make -C build check TESTS=tests/ranks/test_comm */
#ifndef YOKE_TESTS_RANKS_H
#define YOKE_TESTS_RANKS_H

#include "tests/support/support.h"

#define run_on_ranks(tests, group_setup, group_teardown, ...)                               \
    run_cases_on_ranks(tests, sizeof(tests) / sizeof *(tests), group_setup, group_teardown, \
                       (const int[]){__VA_ARGS__, 0})

int run_cases_on_ranks(const struct CMUnitTest *cases, size_t count, CMFixtureFunction group_setup,
                       CMFixtureFunction group_teardown, const int *rank_counts);

int test_rank(void);
int test_ranks(void);
/* A barrier. */
void ranks_meet(void);

#endif
