/* `yoke fuse`, on a table that is small enough to plan on paper. */
#include "tests/commands/commands.h"

#define FUSE "yoke fuse layers.csv --bandwidth 100 --latency 2 "

/* Ready at 1, 2, 4 and 11 s; the transfers take 1, 1, 4 and 1 s. */
static int write_layers(void **state)
{
    (void)state;
    const char *text = "name,seconds,bytes\n007,1,100\n\"a \"\"b\"\", c\",1,100\n1e3,2,400\nEnd,7,100\n";
    write_file("layers.csv", text, strlen(text));
    return 0;
}

static void the_plan_and_the_baselines_are_reported(void **state)
{
    (void)state;
    const json_t *report = json_from(FUSE "--extra 1 --json");
    /* 1 + 4 = 5, then 5 + 12 = 17, then 17 + 4 = 21; or 2 + 6 = 8, then 11 + 12 = 23; or 4 + 14 + 4 = 22. */
    assert_near(number_in(report, "finish_seconds"), 21, 1e-12);
    assert_json(report, "send", "[1,0,1,1]");
    assert_json(report, "names", "[\"007\",\"a \\\"b\\\", c\",\"1e3\",\"End\"]");
    assert_json(report, "method", "\"glpk\"");
    const json_t *baselines = json_object_get(report, "baselines");
    assert_near(number_in(json_object_get(baselines, "per-layer"), "finish_seconds"), 1 + 4 + 4 + 10 + 4,
                1e-12);
    assert_near(number_in(json_object_get(baselines, "one-message"), "finish_seconds"), 11 + 16, 1e-12);
    assert_contains(run_command(FUSE "--extra 1").out, "a \"b\", c .. 1e3 (2)", "this plan", "21000", "cycle",
                    "buckets");
}

static void a_buffer_limits_what_is_held_back(void **state)
{
    (void)state;
    const json_t *report = json_from(FUSE "--buffer 99 --method recurrence --json");
    assert_json(report, "send", "[1,1,1,1]");
    assert_json(report, "method", "\"recurrence\"");
}

static void the_programme_is_written_with_names_in_comments(void **state)
{
    (void)state;
    json_from(FUSE "--lp plan.lp --json");
    assert_contains(run_command("cat plan.lp").out, "\n\\ layer 1: 007\n", "\n\\ layer 4: End\n", "send_4");
    assert_command_fails(FUSE "--lp absent/plan.lp", 3, "absent/plan.lp");
}

static void a_row_of_sums_is_left_out_with_a_note(void **state)
{
    (void)state;
    const struct command_result sums = run_command("echo Total,11,700 >>layers.csv; " FUSE);
    assert_contains(sums.out, "4 layers");
    assert_contains(sums.err, "layers.csv:6: left out");
    assert_contains(run_command("sed -i s/700/70/ layers.csv; " FUSE).out, "5 layers");
}

static void bad_input_is_refused_with_the_cause(void **state)
{
    (void)state;
    assert_command_fails("yoke fuse layers.csv --bandwidth 100", 2, "--latency");
    assert_command_fails("yoke fuse layers.csv --bandwidth 0 --latency 0", 2, "bandwidth is 0");
    assert_command_fails(FUSE "--method magic", 2, "not 'magic'");
    assert_command_fails("echo fc,-1,8 >>layers.csv; " FUSE, 2,
                         "layers.csv:6: '-1' in column 'seconds' is negative");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_plan_and_the_baselines_are_reported, write_layers),
        cmocka_unit_test_setup(a_buffer_limits_what_is_held_back, write_layers),
        cmocka_unit_test_setup(the_programme_is_written_with_names_in_comments, write_layers),
        cmocka_unit_test_setup(a_row_of_sums_is_left_out_with_a_note, write_layers),
        cmocka_unit_test_setup(bad_input_is_refused_with_the_cause, write_layers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
