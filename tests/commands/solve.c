/* `yoke solve` reaches its tolerance, checked here from the written solution, or names why it stopped. */
#include "tests/commands/systems.h"

#include <math.h>
#include <unistd.h>

static const char *reason_in(const json_t *report)
{
    const char *reason = json_string_value(json_object_get(report, "reason"));
    require(reason, "the report has no reason");
    return reason;
}

static void check_solution(const json_t *report, const char *matrix, const char *rhs, double rtol)
{
    assert_string_equal(reason_in(report), "converged");
    assert_near(number_in(report, "relative_residual"), 0, rtol);
    assert_near(relative_residual(matrix, "x.npy", rhs), 0, rtol);
    assert_int_equal(remove("x.npy"), 0);
}

/* Without `rhs`, b is A times ones. */
static const json_t *solve(int ranks, const char *matrix, const char *rhs, const char *options)
{
    const json_t *report =
        run_yoke(ranks, 0, "solve %s -o x.npy %s %s %s", matrix, rhs ? "--rhs" : "", rhs ? rhs : "", options)
            .report;
    check_solution(report, matrix, rhs, 1e-8);
    return report;
}

static void the_defaults_solve_a_public_matrix(void **state)
{
    need_data();
    assert_json(solve(1, *state, NULL, ""), "scheduler", "\"hybrid-tabu\"");
}

/* Returns the reason. Stopping promptly means long before the limit of 100,000 iterations. */
static const char *converge_or_stop_promptly(const char *matrix)
{
    const struct outcome outcome = run_yoke(1, ANY_STATUS, "solve %s -o x.npy", matrix);
    if (outcome.status == 0) {
        check_solution(outcome.report, matrix, NULL, 1e-8);
    } else {
        assert_int_equal(outcome.status, 1);
        assert_string_not_equal(reason_in(outcome.report), "converged");
        assert_true(number_in(outcome.report, "iterations") <= 10000);
        assert_int_not_equal(access("x.npy", F_OK), 0);
    }
    return reason_in(outcome.report);
}

static void a_hard_public_matrix_converges_or_stops_promptly(void **state)
{
    need_data();
    converge_or_stop_promptly(*state);
}

static void nos7_reaches_its_rounding_floor(void **state)
{
    (void)state;
    need_data();
    const char *matrix = "data/matrices/nos7.mtx";
    check_solution(run_yoke(1, 0, "solve %s -o x.npy --rtol 1e-7", matrix).report, matrix, NULL, 1e-7);
    const char *reason = converge_or_stop_promptly(matrix);
    if (strcmp(reason, "converged") != 0)
        assert_string_equal(reason, "rounding_floor");
}

enum {
    SIDE = 44,
    ROWS = SIDE * SIDE * SIDE,
    SMALL_SIDE = 12,
    SMALL_ROWS = SMALL_SIDE * SMALL_SIDE * SMALL_SIDE
};

static int write_problems(void **state)
{
    (void)state;
    write_grid("grid.mtx", SIDE, 0, false);
    write_ramp("ramp.txt", ROWS);
    write_grid("small.mtx", SMALL_SIDE, 0, false);
    write_grid("windy.mtx", SMALL_SIDE, 0.3, false);
    write_grid("closed.mtx", SMALL_SIDE, 0, true);
    write_ramp("small.txt", SMALL_ROWS);
    return 0;
}

static void assert_stops(int ranks, const char *arguments, const char *reason)
{
    write_text("earlier.txt", "earlier");
    const struct outcome outcome = run_yoke(ranks, 1, "solve %s -o earlier.txt", arguments);
    assert_string_equal(reason_in(outcome.report), reason);
    assert_contains(outcome.err, "yoke: ");
    assert_string_equal(run_command("cat earlier.txt").out, "earlier");
}

static void each_failure_has_its_reason_and_leaves_the_earlier_output(void **state)
{
    (void)state;
    write_text("swap.mtx", GENERAL_BANNER "2 2 2\n1 2 1\n2 1 1\n");
    assert_stops(1, "swap.mtx --method gmres --precond jacobi", "zero_diagonal");
    write_text("saddle.mtx", GENERAL_BANNER "2 2 2\n1 1 1\n2 2 -2\n");
    assert_stops(1, "saddle.mtx --method cg --precond none", "indefinite_matrix");
    write_text("first.txt", "1\n0\n");
    assert_stops(1, "swap.mtx --rhs first.txt --method gmres --restart 1 --precond none", "stagnation");
    write_text("overflow.mtx", GENERAL_BANNER "2 2 3\n1 1 1e308\n1 2 1e308\n2 2 1\n");
    assert_stops(1, "overflow.mtx", "not_finite");
    assert_stops(1, "closed.mtx --rhs small.txt", "incompatible_rhs");
    assert_stops(1, "small.mtx --precond none --max-iterations 3", "max_iterations");
    const struct command_result result = run_command("yoke solve closed.mtx --rhs small.txt");
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "incompatible_rhs");
}

static void the_named_method_and_preconditioner_run(void **state)
{
    (void)state;
    const char *const cases[][3] = {{"small.mtx", "cg", "fsai"},
                                    {"small.mtx", "cg", "none"},
                                    {"windy.mtx", "bicgstab", "jacobi"},
                                    {"windy.mtx", "gmres", "ilu"},
                                    {"windy.mtx", "gmres", "amg"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char options[64];
        snprintf(options, sizeof options, "--method %s --precond %s", cases[i][1], cases[i][2]);
        const json_t *report = solve(1, cases[i][0], "small.txt", options);
        assert_string_equal(json_string_value(json_object_get(report, "method")), cases[i][1]);
        assert_string_equal(json_string_value(json_object_get(report, "preconditioner")), cases[i][2]);
    }
}

static void a_solution_as_the_guess_needs_no_iteration(void **state)
{
    (void)state;
    assert_true(number_in(run_yoke(1, 0, "solve small.mtx -o x.npy").report, "iterations") > 0);
    assert_near(number_in(solve(1, "small.mtx", NULL, "--guess x.npy"), "iterations"), 0, 0);
}

static void rows_that_sum_to_zero_get_a_compatible_right_hand_side(void **state)
{
    (void)state;
    const struct outcome outcome = run_yoke(1, 0, "solve closed.mtx -o x.npy --rtol 1e-10");
    assert_contains(outcome.err, "the rows sum to zero");
    yoke_array x;
    assert_ok(yoke_array_read_vector("x.npy", &x));
    const double *values = x.data;
    for (int i = 0; i < SMALL_ROWS; i++)
        assert_near(values[i] - values[0], sin(i + 1) - sin(1), 1e-6);
    yoke_array_free(&x);

    run_command("awk '{ print $1 - (%d + 1) / 2 }' small.txt >centred.txt", SMALL_ROWS);
    check_solution(run_yoke(1, 0, "solve closed.mtx --rhs small.txt --remove-mean -o x.npy").report,
                   "closed.mtx", "centred.txt", 1e-8);
}

static void every_device_solves_alike(void **state)
{
    (void)state;
    need_opencl();
    const double iterations = number_in(solve(1, "grid.mtx", "ramp.txt", "--devices cpu"), "iterations");
    const json_t *report = solve(1, "grid.mtx", "ramp.txt", "--devices opencl");
    assert_ran_on(report, "opencl");
    assert_near(number_in(report, "iterations"), iterations, 1);
    report = solve(1, "grid.mtx", "ramp.txt", "--devices cpu,opencl --alpha 0.5");
    assert_ran_on(report, "cpu,opencl");
    assert_near(number_in(report, "iterations"), iterations, 1);
}

static void a_matrix_too_large_for_the_device_goes_to_the_cores_or_is_refused(void **state)
{
    (void)state;
    need_opencl();
    const char *const limited = "STARPU_LIMIT_OPENCL_MEM=1 timeout 60 yoke solve grid.mtx --precond jacobi";
    const struct command_result refusal = run_command("%s --devices opencl", limited);
    assert_contains(refusal.err, "the device has 1.05 MB");
    assert_int_equal(refusal.status, YOKE_ERROR_SYSTEM);
    assert_int_equal(run_command("%s --devices cpu,opencl --alpha 0 --rtol 1e-2", limited).status, 0);
}

static void any_number_of_ranks_solves_alike(void **state)
{
    (void)state;
    need_mpi();
    const double iterations = number_in(solve(1, "grid.mtx", "ramp.txt", "--precond amg"), "iterations");
    for (int ranks = 2; ranks <= 4; ranks++)
        assert_true(number_in(solve(ranks, "grid.mtx", "ramp.txt", "--precond amg"), "iterations") <=
                    1.5 * iterations);
    solve(3, "windy.mtx", "small.txt", "");
    write_text("pair.mtx", GENERAL_BANNER "2 2 4\n1 1 4\n1 2 -1\n2 1 -1\n2 2 3\n");
    write_ramp("pair.txt", 2);
    solve(4, "pair.mtx", "pair.txt", "");
}

static void all_ranks_fail_together_with_one_message(void **state)
{
    (void)state;
    need_mpi();
    write_text("bad.mtx", GENERAL_BANNER "2 2 1\n3 1 1\n");
    assert_refused(3, "solve bad.mtx", "bad.mtx:3: row 3 is outside 1..2");
    assert_refused(2, "solve small.mtx --method lu", "--method takes cg, bicgstab or gmres, not 'lu'");
    assert_stops(2, "closed.mtx --rhs small.txt", "incompatible_rhs");
}

static void a_mistake_is_named(void **state)
{
    (void)state;
    write_text("wide.mtx", GENERAL_BANNER "1 2 1\n1 1 1\n");
    assert_refused(1, "solve wide.mtx", "wide.mtx is 1 by 2");
    assert_refused(1, "solve small.mtx --rhs ramp.txt",
                   "ramp.txt has 85184 numbers, but small.mtx has 1728 rows");
    assert_refused(1, "solve small.mtx --rtol 0", "--rtol takes a number above 0");
    assert_refused(1, "solve small.mtx --rhs small.txt -o small.txt", "small.txt is also an input");
    assert_refused(1, "solve small.mtx --plot small.mtx", "small.mtx is also an input");
}

static void the_plot_has_every_iteration_and_keeps_names_as_text(void **state)
{
    (void)state;
    run_command("cp small.mtx '<b>&.mtx'");
    run_yoke(1, 1, "solve '<b>&.mtx' --precond none --max-iterations 9 --plot plot.svg");
    assert_contains(run_command("cat plot.svg").out, "&lt;b&gt;&amp;.mtx", "iteration 9: max_iterations",
                    "</svg>");
    assert_in_range(atoi(run_command("grep '<polyline' plot.svg | tr -cd , | wc -c").out), 9, 10);
}

static void a_terminal_shows_the_residual(void **state)
{
    (void)state;
    need_program("script", "no script command to make a terminal with");
    assert_contains(run_command("script -qec 'yoke solve small.mtx' /dev/null </dev/null").out, "step ",
                    " residual ");
    assert_string_equal(run_command("yoke solve small.mtx").err, "");
}

#define ON_MATRIX(test, matrix)                                                                         \
    {                                                                                                   \
        .name = #test ": " matrix, .test_func = (test), .initial_state = "data/matrices/" matrix ".mtx" \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_MATRIX(the_defaults_solve_a_public_matrix, "1138_bus"),
        ON_MATRIX(the_defaults_solve_a_public_matrix, "bcsstk14"),
        ON_MATRIX(the_defaults_solve_a_public_matrix, "bcsstk15"),
        ON_MATRIX(the_defaults_solve_a_public_matrix, "nos1"),
        ON_MATRIX(the_defaults_solve_a_public_matrix, "gr_30_30"),
        ON_MATRIX(the_defaults_solve_a_public_matrix, "mesh3e1"),
        ON_MATRIX(the_defaults_solve_a_public_matrix, "sherman5"),
        ON_MATRIX(the_defaults_solve_a_public_matrix, "orsirr_1"),
        ON_MATRIX(a_hard_public_matrix_converges_or_stops_promptly, "west0479"),
        ON_MATRIX(a_hard_public_matrix_converges_or_stops_promptly, "zenios"),
        cmocka_unit_test(nos7_reaches_its_rounding_floor),
        cmocka_unit_test(each_failure_has_its_reason_and_leaves_the_earlier_output),
        cmocka_unit_test(the_named_method_and_preconditioner_run),
        cmocka_unit_test(a_solution_as_the_guess_needs_no_iteration),
        cmocka_unit_test(rows_that_sum_to_zero_get_a_compatible_right_hand_side),
        cmocka_unit_test(every_device_solves_alike),
        cmocka_unit_test(a_matrix_too_large_for_the_device_goes_to_the_cores_or_is_refused),
        cmocka_unit_test(any_number_of_ranks_solves_alike),
        cmocka_unit_test(all_ranks_fail_together_with_one_message),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(the_plot_has_every_iteration_and_keeps_names_as_text),
        cmocka_unit_test(a_terminal_shows_the_residual),
    };
    return cmocka_run_group_tests(tests, write_problems, NULL);
}
