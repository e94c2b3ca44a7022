/* Whole programs under mpirun: Yoke starting MPI itself, and the counting of tests on several ranks. */
#include "tests/support/support.h"

#define JOINING "\"$YOKE_BUILD_DIR/tests/ranks/joining_program\""
#define FAILING "\"$YOKE_BUILD_DIR/tests/ranks/failing_program\""

static void without_a_launcher_mpi_is_not_started(void **state)
{
    (void)state;
    /* Open MPI cannot start with this setting. */
    const struct command_result result = run_command("OMPI_MCA_pml=absent " JOINING);
    assert_string_equal(result.out, "rank 0 of 1\n");
    assert_int_equal(result.status, 0);
}

static void ranks_join_under_any_binding_with_no_calibration_yet(void **state)
{
    (void)state;
    need_mpi();
    const char *const bindings[] = {"none", "socket:overload-allowed", "core:overload-allowed"};
    for (int i = 0; i < 3; i++) {
        const struct command_result result =
            run_command("XDG_CACHE_HOME=$PWD/new-%d mpirun -n 3 --bind-to %s " JOINING, i, bindings[i]);
        assert_contains(result.out, "rank 0 of 3", "rank 1 of 3", "rank 2 of 3");
        assert_string_equal(result.err, "");
        assert_int_equal(result.status, 0);
    }
}

static void one_ranks_failure_is_the_jobs_exit_status(void **state)
{
    (void)state;
    need_mpi();
    const struct command_result result = run_command("mpirun -n 2 " JOINING " 1");
    assert_contains(result.out, "rank 1 gave up");
    assert_int_equal(result.status, YOKE_ERROR_NUMERICAL);
}

static void five_ranks_leave_a_device_to_the_first_and_still_take_a_fixed_alpha(void **state)
{
    (void)state;
    need_mpi();
    if (!YOKE_WITH_OPENCL)
        skip_because("this build has no OpenCL");
    const struct command_result result =
        run_command("(echo '%%%%MatrixMarket matrix coordinate real symmetric'; echo 500 500 999; "
                    "seq 500 | awk '{ print $1, $1, 9; if ($1 > 1) print $1, $1 - 1, -1 }') >A.mtx && "
                    "mpirun -n 5 --bind-to none yoke solve A.mtx --precond jacobi --devices cpu,opencl "
                    "--cores 1 --alpha 0");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "5 ranks", "alpha 0.000", "converged");
}

static void a_foreign_launcher_is_refused(void **state)
{
    (void)state;
    const struct command_result result = run_command("PMI_RANK=0 PMI_SIZE=2 " JOINING);
    assert_contains(result.out, YOKE_WITH_MPI ? "2 ranks were launched, but MPI sees 1" : "without MPI");
    assert_int_equal(result.status, YOKE_ERROR_INPUT);
}

static void a_case_that_fails_on_one_rank_counts_as_failed(void **state)
{
    (void)state;
    need_mpi();
    assert_int_not_equal(run_command("unset YOKE_TEST_RANKS; " FAILING " >inner.log 2>&1").status, 0);
    const struct command_result result = run_command(
        "echo :test-result: FAIL >inner.trs; \"$YOKE_SOURCE_DIR/tests/support/summary\" . | tail -1; "
        "grep -o 'rank 2 objects' inner.log");
    assert_string_equal(result.out, "3 passed, 1 failed, 2 skipped\nrank 2 objects\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_launcher_mpi_is_not_started),
        cmocka_unit_test(ranks_join_under_any_binding_with_no_calibration_yet),
        cmocka_unit_test(one_ranks_failure_is_the_jobs_exit_status),
        cmocka_unit_test(five_ranks_leave_a_device_to_the_first_and_still_take_a_fixed_alpha),
        cmocka_unit_test(a_foreign_launcher_is_refused),
        cmocka_unit_test(a_case_that_fails_on_one_rank_counts_as_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
