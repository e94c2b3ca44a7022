/* `yoke spmv` gives SciPy's products for the public files, and the same product on any ranks and devices. */
#include "tests/commands/systems.h"

/* The lines are those of the faults in the files themselves. */
static const char *const refusals[][2] = {
    {"eye3_complex.mtx", ":1: the values are complex"},
    {"skew_fp64.mtx", ":4: the value 'inf' is not finite"},
    {"invalid_bad_banner.mtx", ":1: the banner is missing or misspelt"},
    {"invalid_truncated_lines.mtx", ":2: claims 12 entries, but only 12 bytes follow"},
    {"invalid_matrix_coord_too_long.mtx", ":7: there are more entries than the 3"},
    {"invalid_indices_out_of_range_1.mtx", ":5: row 5000 is outside 1..7"},
    {"invalid_bad_value.mtx", ":3: the value 'not_a_double' is not a number"},
};

static void check_refusal(const char *file)
{
    write_ramp("x.txt", 3);
    const char *err = run_yoke(1, 2, "spmv data/%s x.txt -o y.npy", file).err;
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        if (strstr(file, refusals[i][0])) {
            assert_contains(err, file, refusals[i][1]);
            return;
        }
    fail_msg("%s is not among the known refusals", file);
}

static void check_public_vector(const char *file)
{
    write_text("a.mtx", GENERAL_BANNER "1 4 4\n1 1 1\n1 2 2\n1 3 3\n1 4 4\n");
    run_yoke(1, 0, "spmv a.mtx data/%s -o y.txt", file);
    assert_near(vector_norm("y.txt"), 101 + 2 * 202 + 4 * 404, 0);
}

static void check_product(const char *file, int rows, int columns, double norm)
{
    write_ramp("x.txt", columns);
    const json_t *report = run_yoke(1, 0, "spmv data/%s x.txt -o y.npy", file).report;
    assert_near(number_in(report, "rows"), rows, 0);
    assert_near(vector_norm("y.npy"), norm, 1e-12 * norm);
}

static void every_public_file_gives_its_product_or_its_message(void **state)
{
    (void)state;
    need_data();
    char *table = read_file("data/expected.tsv", NULL);
    int count = 0;
    for (const char *line = strchr(table, '\n'); line && line[1]; line = strchr(line + 1, '\n'), count++) {
        char file[128], rows[32], columns[32], norm[32], status[32];
        assert_int_equal(
            sscanf(line, "%127s %31s %31s %*s %*s %*s %31s %*s %31s", file, rows, columns, norm, status), 5);
        if (strcmp(status, "ok") == 0 || strcmp(status, "lenient") == 0)
            check_product(file, atoi(rows), atoi(columns), strtod(norm, NULL));
        else if (strstr(file, "vector_array"))
            check_public_vector(file);
        else
            check_refusal(file);
    }
    assert_true(count >= 35);
    free(table);
}

enum { SIDE = 44, ROWS = SIDE * SIDE * SIDE };

static int write_problem(void **state)
{
    (void)state;
    write_grid("grid.mtx", SIDE, 0.05, false);
    write_ramp("ramp.txt", ROWS);
    return 0;
}

static const json_t *multiply_grid(int ranks, const char *options)
{
    const json_t *report =
        run_yoke(ranks, 0, "spmv grid.mtx ramp.txt -o y.npy --repeat 3 %s", options).report;
    assert_near(relative_residual("grid.mtx", "ramp.txt", "y.npy"), 0, 1e-12);
    assert_int_equal(remove("y.npy"), 0);
    return report;
}

static void every_layout_and_policy_gives_the_product(void **state)
{
    (void)state;
    const json_t *report = multiply_grid(1, "--format csr");
    assert_json(report, "scheduler", "\"hybrid-tabu\"");
    assert_near(number_in(report, "nonzeros"), 7 * ROWS - 6 * SIDE * SIDE, 0);
    assert_true(number_in(report, "seconds") > 0);
    setenv("STARPU_SCHED", "lws", 1);
    report = multiply_grid(1, "--format sell --keep-order");
    unsetenv("STARPU_SCHED");
    assert_json(report, "scheduler", "\"lws\"");
}

static void every_device_gives_the_product(void **state)
{
    (void)state;
    need_opencl();
    assert_ran_on(multiply_grid(1, "--devices opencl"), "opencl");
    assert_ran_on(multiply_grid(1, "--devices cpu,opencl --alpha 0.5"), "cpu,opencl");
}

static void any_number_of_ranks_gives_the_product(void **state)
{
    (void)state;
    need_mpi();
    for (int ranks = 2; ranks <= 4; ranks++)
        multiply_grid(ranks, ranks == 3 ? "--no-overlap" : "");
}

static void more_ranks_than_rows_multiply_any_shape(void **state)
{
    (void)state;
    need_mpi();
    const char *const cases[][3] = {{GENERAL_BANNER "2 2 3\n1 1 1\n1 2 10\n2 1 5\n", "1\n2\n", "21\n5\n"},
                                    {GENERAL_BANNER "2 3 3\n1 1 1\n1 3 10\n2 2 5\n", "1\n2\n3\n", "31\n10\n"},
                                    {GENERAL_BANNER "3 1 2\n1 1 2\n3 1 4\n", "3\n", "6\n0\n12\n"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_text("a.mtx", cases[i][0]);
        write_text("x.txt", cases[i][1]);
        run_yoke(4, 0, "spmv a.mtx x.txt -o y.txt");
        assert_string_equal(run_command("cat y.txt").out, cases[i][2]);
    }
}

static void a_mistake_is_named_and_the_earlier_output_stays(void **state)
{
    (void)state;
    write_text("a.mtx", GENERAL_BANNER "2 2 1\n2 1 1e300\n");
    write_text("x.txt", "1e300\n1\n");
    write_text("y.txt", "earlier");
    assert_refused(1, "spmv a.mtx ramp.txt -o y.txt", "ramp.txt has 85184 numbers, but a.mtx has 2 columns");
    assert_refused(1, "spmv a.mtx x.txt", "-o Y");
    assert_refused(1, "spmv a.mtx x.txt -o a.mtx", "a.mtx is also an input");
    assert_refused(1, "spmv a.mtx x.txt -o y.txt --format coo", "--format takes csr or sell, not 'coo'");
    assert_contains(run_yoke(1, 1, "spmv a.mtx x.txt -o y.txt").err, "row 2 of the product overflows");
    assert_string_equal(run_command("cat y.txt").out, "earlier");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_public_file_gives_its_product_or_its_message),
        cmocka_unit_test(every_layout_and_policy_gives_the_product),
        cmocka_unit_test(every_device_gives_the_product),
        cmocka_unit_test(any_number_of_ranks_gives_the_product),
        cmocka_unit_test(more_ranks_than_rows_multiply_any_shape),
        cmocka_unit_test(a_mistake_is_named_and_the_earlier_output_stays),
    };
    return cmocka_run_group_tests(tests, write_problem, NULL);
}
