/* Whole programs that exchange gradients: the example, and jobs that lose a rank. */
#include "tests/support/support.h"

#define EXAMPLE "\"$YOKE_BUILD_DIR/examples/exchange\""
#define ON_ONE_CORE "STARPU_NCPU=1 STARPU_NOPENCL=0 STARPU_NCUDA=0 STARPU_WORKERS_NOBIND=1 "
#define LEAVING "timeout 60 mpirun -n 3 \"$YOKE_BUILD_DIR/tests/exchange/leaving_program\""

enum { TIMED_OUT = 124 };

/* 4 / pi^2 = 0.4053 */
static void assert_series(struct command_result result, const char *ranks)
{
    assert_contains(result.out, "0.5000 -0.4053 cos", ranks);
    assert_int_equal(result.status, 0);
}

static void the_example_needs_no_mpi_on_one_rank(void **state)
{
    (void)state;
    /* Open MPI cannot start with this setting. */
    assert_series(run_command("OMPI_MCA_pml=absent " ON_ONE_CORE EXAMPLE),
                  "Ranks: 1. Messages in the last step: 0.");
}

static void the_example_finds_the_same_series_on_two_ranks(void **state)
{
    (void)state;
    need_mpi();
    assert_series(run_command(ON_ONE_CORE "mpirun -n 2 " EXAMPLE), "Ranks: 2.");
}

static void a_rank_that_closes_its_runtime_fails_the_others(void **state)
{
    (void)state;
    need_mpi();
    const struct command_result result = run_command(LEAVING " closes");
    assert_contains(result.err, "rank 1 is destroying its runtime");
    assert_int_equal(result.status, YOKE_ERROR_INPUT);
}

static void a_killed_rank_ends_the_job_with_a_message(void **state)
{
    (void)state;
    need_mpi();
    const struct command_result result = run_command(LEAVING " killed 2>&1");
    assert_contains(result.out, "rank 1", "signal 9");
    assert_true(result.status != 0 && result.status != TIMED_OUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_needs_no_mpi_on_one_rank),
        cmocka_unit_test(the_example_finds_the_same_series_on_two_ranks),
        cmocka_unit_test(a_rank_that_closes_its_runtime_fails_the_others),
        cmocka_unit_test(a_killed_rank_ends_the_job_with_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
