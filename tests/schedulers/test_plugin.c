/* The plugin as a user meets it: its variables, its state file and its report. It never stops the program. */
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PLUGIN                                                                                   \
    "env STARPU_SCHED_LIB=\"$YOKE_BUILD_DIR/.libs/libyoke-sched.so\" STARPU_SCHED=hybrid-alpha " \
    "STARPU_WORKERS_NOBIND=1 STARPU_NCUDA=0 STARPU_NCPU=1 POCL_MAX_PTHREAD_COUNT=1 "
#define CPU PLUGIN "STARPU_NOPENCL=0 STARPU_HOSTNAME=plain "
#define HYBRID PLUGIN "STARPU_NOPENCL=1 STARPU_OPENCL_ON_CPUS=1 STARPU_HOSTNAME=hybrid "
#define HOST " \"$YOKE_BUILD_DIR/tests/schedulers/host_program\" "
#define FIXTURE "\"$YOKE_SOURCE_DIR/tests/schedulers/data/version-1.state\""

static int count_lines(const char *text)
{
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* The program ran to its end under our policy, with just this warning, or with none. */
static void assert_ran(struct command_result result, const char *warning)
{
    require(result.status == 0, "status %d: %s", result.status, result.err);
    assert_contains(result.out, "policy hybrid-alpha");
    require(count_lines(result.err) == (warning != NULL), "unexpected messages: '%s'", result.err);
    if (warning)
        assert_contains(result.err, "yoke: ", warning);
}

static void need_opencl(void)
{
    if (!strstr(run_command(HYBRID "YOKE_SCHED_STATE=off" HOST).out, "opencl 1"))
        skip_because("there is no OpenCL device");
}

static void starpu_lists_the_policies_and_each_leaves_a_receipt(void **state)
{
    (void)state;
    assert_contains(run_command(CPU "STARPU_SCHED=help" HOST).err, "hybrid-alpha", "hybrid-tabu",
                    "hybrid-fuse");
    assert_string_equal(run_command("for policy in hybrid-alpha lws hybrid-tabu hybrid-fuse; do " CPU
                                    "STARPU_SCHED=$policy YOKE_SCHED_RECEIPT=receipt" HOST
                                    ">/dev/null; done; cat receipt")
                            .out,
                        "hybrid-alpha\nhybrid-tabu\nhybrid-fuse\n");
}

static void a_starpu_that_it_was_not_built_for_is_declined(void **state)
{
    (void)state;
    static const char *const differences[][2] = {{"version", "was built for 1."},
                                                 {"codelet", "a codelet's size"}};
    for (int i = 0; i < 2; i++) {
        const struct command_result result =
            run_command(CPU "OTHER_STARPU=%s LD_PRELOAD=\"$LD_PRELOAD "
                            "$YOKE_BUILD_DIR/tests/schedulers/.libs/other_starpu.so\"" HOST,
                        differences[i][0]);
        assert_int_equal(result.status, 0);
        assert_contains(result.out, "policy lws");
        assert_contains(result.err, "hybrid-alpha declines", differences[i][1], "rebuild");
    }
}

static void a_bad_variable_gets_one_line_and_the_default(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"YOKE_SCHED_ALPHA=1.5", "YOKE_SCHED_ALPHA=1.5 is not a CPU share from 0 to 1"},
        {"YOKE_SCHED_ALPHA=-0.1", "from 0 to 1"},
        {"YOKE_SCHED_ALPHA=nan", "from 0 to 1"},
        {"YOKE_SCHED_ALPHA=0,5", "from 0 to 1"},
        {"YOKE_SCHED_REPORT=missing/report", "cannot append to missing/report"},
        {"YOKE_SCHED_RECEIPT=missing/receipt", "cannot append to missing/receipt"},
        {"YOKE_SCHED_STATE=.", "not a regular file"},
        {"YOKE_SCHED_STATE=a-file/state", "cannot write a-file/state"},
        {"YOKE_SCHED_STATE=$(printf %05000d 0)", "too long"},
    };
    write_file("a-file", "", 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_ran(run_command(CPU "%s" HOST "split", cases[i][0]), cases[i][1]);
}

static void the_state_is_kept_for_each_machine_and_is_safe_to_delete(void **state)
{
    (void)state;
    for (int run = 0; run < 2; run++) {
        assert_ran(run_command("rm -rf cache/yoke; " CPU HOST "kept"), NULL);
        assert_contains(run_command("cat cache/yoke/learned/plain.state").out, "yoke-state 1\n",
                        "split kept on CPU\n");
    }
    assert_ran(run_command("rm -r cache/yoke; " CPU "YOKE_SCHED_STATE=off" HOST "kept"), NULL);
    assert_int_not_equal(access("cache/yoke", F_OK), 0);
}

static void a_version_1_file_is_read_and_its_other_records_survive(void **state)
{
    (void)state;
    const struct command_result result =
        run_command("cp " FIXTURE " old; " CPU "YOKE_SCHED_STATE=old YOKE_SCHED_REPORT=1" HOST "remembered");
    assert_int_equal(result.status, 0);
    assert_null(strstr(result.err, "yoke: "));
    /* Its times are far from this run's, and only the line's shape outlasts them: 25 items' worth a chunk. */
    assert_contains(
        run_command("cat old").out, " 25 0 split remembered on CPU\n",
        "0.002805 1140 0 0 kernel cholesky: chol_model_gemm (11863283 bytes, 1806 Mflop) on CUDA 0.0");
    assert_int_not_equal(run_command("cmp old " FIXTURE).status, 0);
}

static void a_damaged_file_is_reported_once_and_set_aside(void **state)
{
    (void)state;
    static const char *const damages[] = {"head -c 0",
                                          "head -c 60",
                                          "head -n 2",
                                          "sed 's/^100 /101 /'",
                                          "sed 's/^100 /nan /'",
                                          "sed 's/^100 /-1 /'",
                                          "sed '$p'",
                                          "tr 0-9 '\\0'",
                                          "sed 1d",
                                          "sed \"2s/$/$(printf %0900d 0)/\""};
    for (size_t i = 0; i < sizeof damages / sizeof *damages; i++) {
        assert_ran(run_command("%s <" FIXTURE " >broken; cp broken copy; " CPU "YOKE_SCHED_STATE=broken" HOST
                               "split",
                               damages[i]),
                   "broken is damaged");
        assert_int_equal(run_command("cmp copy broken.damaged").status, 0);
        assert_ran(run_command(CPU "YOKE_SCHED_STATE=broken" HOST "split"), NULL);
    }
}

static void a_newer_file_is_left_alone(void **state)
{
    (void)state;
    write_file("newer", "yoke-state 2\n?", 14);
    assert_ran(run_command(CPU "YOKE_SCHED_STATE=newer" HOST "split"), "newer Yoke");
    assert_string_equal(run_command("cat newer").out, "yoke-state 2\n?");
}

static void ranks_that_end_together_keep_each_others_records(void **state)
{
    (void)state;
    assert_ran(run_command(CPU HOST), NULL); /* StarPU calibrates its bus alone */
    const struct command_result result = run_command(
        "for rank in $(seq 12); do " CPU "YOKE_SCHED_STATE=shared" HOST "rank-$rank >/dev/null & done; wait; "
        "grep -c 'split rank-' shared; ls shared*");
    assert_string_equal(result.err, "");
    assert_string_equal(result.out, "12\nshared\nshared.lock\n");
    assert_ran(run_command(CPU "YOKE_SCHED_STATE=shared" HOST), NULL);
}

static void the_report_gives_each_share_and_its_reason(void **state)
{
    (void)state;
    assert_contains(run_command(CPU "YOKE_SCHED_REPORT=1" HOST "solo").err,
                    "split solo: alpha 1.0000 after 3 rounds: only one device can run it",
                    "kernel nothing (0 bytes): alpha 1.0000 over 20 tasks");
    need_opencl();
    assert_ran(run_command(HYBRID "YOKE_SCHED_REPORT=report" HOST "learned"), NULL);
    assert_ran(run_command(HYBRID "YOKE_SCHED_REPORT=report YOKE_SCHED_ALPHA=0.25" HOST "fixed"), NULL);
    assert_contains(run_command("cat report").out, "after 3 rounds: equal finish times", "1 x OpenCL 0 (",
                    "ms an item", "split fixed: alpha 0.2500 after 3 rounds: fixed by the user",
                    "alpha 0.2500 over 20 tasks, 0 taken over: fixed by the user");
}

static void decisions_are_events_in_a_trace(void **state)
{
    (void)state;
    need_opencl();
    if (run_command("test -x '" YOKE_STARPU_PREFIX "/bin/starpu_fxt_tool'").status != 0)
        skip_because("this StarPU has no FxT");
    const struct command_result result = run_command(
        "mkdir trace && " HYBRID "STARPU_FXT_TRACE=1 STARPU_FXT_PREFIX=trace YOKE_SCHED_STATE=off" HOST
        "'a \"b\"' && cd trace && "
        "'" YOKE_STARPU_PREFIX "/bin/starpu_fxt_tool' -i prof_file_* && grep 'yoke:' paje.trace");
    assert_contains(result.out, "yoke: a ?b?: alpha 0.5000 (still timing the devices)",
                    "(equal finish times)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starpu_lists_the_policies_and_each_leaves_a_receipt),
        cmocka_unit_test(a_starpu_that_it_was_not_built_for_is_declined),
        cmocka_unit_test(a_bad_variable_gets_one_line_and_the_default),
        cmocka_unit_test(the_state_is_kept_for_each_machine_and_is_safe_to_delete),
        cmocka_unit_test(a_version_1_file_is_read_and_its_other_records_survive),
        cmocka_unit_test(a_damaged_file_is_reported_once_and_set_aside),
        cmocka_unit_test(a_newer_file_is_left_alone),
        cmocka_unit_test(ranks_that_end_together_keep_each_others_records),
        cmocka_unit_test(the_report_gives_each_share_and_its_reason),
        cmocka_unit_test(decisions_are_events_in_a_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
