/* Runs a cmocka program under mpirun. */
#include "tests/support/ranks.h"

#include <yoke/runtime.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if YOKE_WITH_MPI
#include <mpi.h>

static void start_mpi(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
}

static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(50);
}

static void stop_mpi(void)
{
    MPI_Finalize();
}
#else
static void start_mpi(void)
{
}
static void meet(void)
{
}
static void stop_mpi(void)
{
}
#endif

#define LAUNCHED "YOKE_TEST_LAUNCHED"

int test_rank(void)
{
    return yoke_launcher_rank(NULL);
}

int test_ranks(void)
{
    int ranks;
    yoke_launcher_rank(&ranks);
    return ranks;
}

void ranks_meet(void)
{
    if (test_ranks() > 1)
        meet();
}

static const struct CMUnitTest *running_case;

/* Rank 0 reports a case only once every rank has got through it. */
static int finish_case(void **state)
{
    const CMFixtureFunction teardown = running_case++->teardown_func;
    require(!teardown || teardown(state) == 0, "the case's teardown failed");
    ranks_meet();
    return 0;
}

static int run_as_rank(const struct CMUnitTest *cases, size_t count, CMFixtureFunction group_setup,
                       CMFixtureFunction group_teardown)
{
    if (test_ranks() == 1)
        return _cmocka_run_group_tests("1 rank", cases, count, group_setup, group_teardown) != 0;
    /* The other ranks would wait for one that failed. If it dies instead, mpirun ends them. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    start_mpi();
    if (test_rank() > 0 && !(freopen("/dev/null", "w", stdout)))
        abort();
    struct CMUnitTest joined[count];
    for (size_t i = 0; i < count; i++) {
        joined[i] = cases[i];
        joined[i].teardown_func = finish_case;
    }
    running_case = cases;
    if (_cmocka_run_group_tests("ranks", joined, count, group_setup, group_teardown) != 0)
        abort();
    stop_mpi();
    return 0;
}

static void skip_several_ranks(void **state)
{
    (void)state;
    skip_because(YOKE_WITH_MPI ? "no mpirun" : "built without MPI");
}

static int launch(int ranks)
{
    print_message("on %d rank%s\n", ranks, ranks > 1 ? "s" : "");
    if (ranks > 1 && (!YOKE_WITH_MPI || run_command("command -v mpirun").status != 0)) {
        const struct CMUnitTest skipped[] = {cmocka_unit_test(skip_several_ranks)};
        return cmocka_run_group_tests(skipped, NULL, NULL);
    }
    char command[64];
    snprintf(command, sizeof command, ranks > 1 ? "mpirun -n %d \"$" LAUNCHED "\"" : "\"$" LAUNCHED "\"",
             ranks);
    return system(command) != 0;
}

int run_cases_on_ranks(const struct CMUnitTest *cases, size_t count, CMFixtureFunction group_setup,
                       CMFixtureFunction group_teardown, const int *rank_counts)
{
    if (getenv(LAUNCHED))
        return run_as_rank(cases, count, group_setup, group_teardown);
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return 1;
    setenv(LAUNCHED, program, 1);
    free(program);
    const char *only = getenv("YOKE_TEST_RANKS");
    if (only && *only)
        return launch(atoi(only));
    int failed = 0;
    for (; *rank_counts; rank_counts++)
        failed |= launch(*rank_counts);
    return failed;
}
