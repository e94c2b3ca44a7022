/* Recording with --trace, ViTE's opinion of the result, and the totals and timeline of `yoke trace`. */
#include "tests/commands/commands.h"

#include <yoke/yoke.h>

#include <starpu.h>

static void need_fxt(void)
{
    if (!YOKE_WITH_FXT)
        skip_because("this StarPU was built without FxT");
}

static void assert_records(const char *command)
{
    need_fxt();
    const struct command_result result = run_command("%s", command);
    require(result.status == 0, "%s: %s", command, result.err);
}

/* ViTE exits with 0 whatever it finds, so only its words count. */
static void assert_vite_draws(const char *folder)
{
    need_program("vite", "no ViTE");
    const struct command_result result = run_command(
        "cd '%s' && QT_QPA_PLATFORM=offscreen vite paje.trace -e vite.svg 2>&1; cat log.txt", folder);
    assert_contains(result.out, "0 errors and 0 warnings");
    assert_null(strstr(result.out, "ERROR"));
}

static const json_t *named(const json_t *report, const char *list, const char *name)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(report, list), i, entry)
        if (strcmp(json_string_value(json_object_get(entry, "name")), name) == 0)
            return entry;
    fail_msg("no '%s' among the %s", name, list);
    return NULL;
}

static void assert_has_the_plain_programs_tasks(const json_t *report, int ranks)
{
    assert_near(number_in(report, "tasks"), 12 * ranks, 0);
    for (const char **name = (const char *[]){"two words", "<b>&'é' #1", "B", "tab and break", NULL}; *name;
         name++) {
        assert_near(number_in(named(report, "kernels", *name), "tasks"), 3 * ranks, 0);
        assert_true(number_in(named(report, "kernels", *name), "busy_seconds") >= 3 * ranks * 0.002);
    }
}

static void any_program_leaves_a_trace_that_vite_reads(void **state)
{
    (void)state;
    assert_records("yoke run --trace 'a [b]/run' " PLAIN_PROGRAM);
    assert_has_the_plain_programs_tasks(json_from("yoke trace 'a [b]/run' --json"), 1);
    assert_contains(run_command("yoke trace 'a [b]/run'").out, "12 tasks", "CPU0", "two words",
                    "all submitted");
    assert_contains(run_command("cat 'a [b]/run/timeline.svg'").out, ">two words<", ">&lt;b&gt;&amp;'é' #1<",
                    "#3366cc");
    assert_vite_draws("a [b]/run");
    assert_contains(run_command("cat 'a [b]/run/vite.svg'").out, "rgb(51,102,204)"); /* the codelet's own */
}

static void ranks_are_merged_and_a_later_run_replaces_them(void **state)
{
    (void)state;
    need_program("mpirun", "no mpirun");
    assert_records(TWO_RANKS "yoke run --trace ranks " PLAIN_PROGRAM);
    const json_t *report = json_from("yoke trace ranks --json");
    assert_has_the_plain_programs_tasks(report, 2);
    assert_non_null(named(report, "workers", "0_CPU0"));
    assert_non_null(named(report, "workers", "1_CPU0"));
    assert_vite_draws("ranks");
    assert_records("yoke run --trace ranks " PLAIN_PROGRAM);
    assert_has_the_plain_programs_tasks(json_from("yoke trace ranks --json"), 1);
}

static void inference_records_its_kernels_and_the_policys_decisions(void **state)
{
    (void)state;
    static float samples[40][3][8];
    assert_ok(yoke_array_write("in.npy", &(yoke_array){{3, {40, 3, 8}}, YOKE_FLOAT32, samples}));
    assert_records("yoke model -o model --features 8 --width 16 --heads 2 --layers 1 --positions 8 && "
                   "yoke infer model in.npy -o out.npy --devices cpu --repeat 2 --trace inference");
    const char *totals = run_command("yoke trace inference").out;
    assert_contains(totals, "yoke_model", "yoke: ", "alpha");
    assert_null(strstr(totals, "task_build"));
    assert_null(strstr(totals, "starpu_pause"));
    assert_vite_draws("inference");
}

static void do_nothing(void *buffers[], void *argument)
{
    (void)buffers;
    (void)argument;
}

static void each_runtime_of_a_process_can_record(void **state)
{
    (void)state;
    need_fxt();
    static struct starpu_codelet codelet = {.cpu_funcs = {do_nothing}, .name = "own"};
    for (int tasks = 5; tasks >= 3; tasks -= 2) {
        yoke_runtime *runtime;
        assert_ok(yoke_runtime_create(&(yoke_runtime_options){.trace_directory = "own"}, &runtime));
        assert_ok(yoke_runtime_begin(runtime));
        for (int i = 0; i < tasks; i++)
            assert_int_equal(starpu_task_insert(&codelet, 0), 0);
        yoke_runtime_end(runtime);
        assert_ok(yoke_runtime_destroy(runtime));
        assert_null(getenv("STARPU_FXT_TRACE"));

        yoke_trace trace;
        assert_ok(yoke_trace_read("own/paje.trace", &trace));
        assert_int_equal(trace.task_count, tasks);
        assert_string_equal(trace.kernels[0].name, "own");
        yoke_trace_free(&trace);
    }
}

static void a_failed_recording_is_reported_and_keeps_the_earlier_trace(void **state)
{
    (void)state;
    need_fxt();
    run_command("mkdir kept; echo old >kept/paje.trace; touch file");
    assert_command_fails("yoke run --trace kept true", 3, "nothing was recorded");
    assert_command_fails("yoke run --trace kept sh -c 'exit 9'", 9, "nothing was recorded");
    assert_command_fails("yoke run --trace kept sh -c 'echo junk >kept/rank-0/fxt_0'", 3,
                         "could not convert");
    assert_string_equal(run_command("cat kept/paje.trace").out, "old\n");
    assert_command_fails("yoke run --trace file touch ran", 3, "file: cannot write a trace there");
    assert_command_fails("yoke info --trace file/below", 3, "file/below: cannot write a trace there");
    assert_int_equal(run_command("test -e ran").status, 1);
}

/* In milliseconds: CPU0 runs gemm for 100..400 and 500..600, and CUDA0 runs trsm for 200..1100. */
static void write_trace_on_paper(void)
{
    const char *text =
        "%EventDef PajeCreateContainer 7\n"
        "7\t0\tw0\tW\tt1\tCPU0\n7\t0\tw1\tW\tt2\tCUDA0\n7\t0\tw2\tW\tt3\tCPU1\n"
        "20\t100\tw0\tWS\t\"gemm\"\n20\t200\tw1\tWS\t\"trsm\"\n10\t300\tt2\tS\tE\n"
        "10\t400\tw0\tWS\t\"B\"\n9\t450\tprog_event\tp\t\"alpha 0.3\"\n20\t500\tw0\tWS\t\"gemm\"\n"
        "10\t600\tw0\tWS\t\"B\"\n10\t1100\tw1\tWS\t\"I\"\n";
    write_file("paper.trace", text, strlen(text));
}

static void totals_are_those_worked_on_paper(void **state)
{
    (void)state;
    write_trace_on_paper();
    const json_t *report = json_from("yoke trace paper.trace -o paper.svg --json");
    assert_near(number_in(report, "seconds"), 1, 1e-12);
    assert_near(number_in(named(report, "workers", "CPU0"), "busy_seconds"), 0.4, 1e-12);
    assert_near(number_in(named(report, "workers", "CPU0"), "idle_seconds"), 0.6, 1e-12);
    assert_near(number_in(named(report, "workers", "CPU1"), "idle_seconds"), 1, 1e-12);
    assert_near(number_in(named(report, "kernels", "gemm"), "tasks"), 2, 0);
    assert_near(number_in(named(report, "kernels", "trsm"), "busy_seconds"), 0.9, 1e-12);
    assert_near(number_in(json_array_get(json_object_get(report, "events"), 0), "seconds"), 0.35, 1e-12);
    assert_contains(run_command("cat paper.svg").out, ">trsm</text>", ">alpha 0.3</text>", "90 % busy");
}

static void a_damaged_trace_is_refused_with_the_cause(void **state)
{
    (void)state;
    write_trace_on_paper();
    assert_command_fails("mkdir none; yoke trace none", 2, "none/paje.trace: cannot read it");
    assert_command_fails("echo hello >bad; yoke trace bad", 2, "bad: is not a Paje trace");
    assert_command_fails("head -n 6 paper.trace >bad; yoke trace bad", 2,
                         "ends while CPU0 is running a task");
    assert_command_fails("head -c 40 paper.trace >bad; yoke trace bad", 2, "bad:2: is truncated");
    assert_command_fails("sed s/400/soon/ paper.trace >bad; yoke trace bad", 2, "bad:8: is damaged: 'soon'");
    assert_command_fails("yoke trace paper.trace -o absent/x.svg", 3, "absent/x.svg");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_program_leaves_a_trace_that_vite_reads),
        cmocka_unit_test(ranks_are_merged_and_a_later_run_replaces_them),
        cmocka_unit_test(inference_records_its_kernels_and_the_policys_decisions),
        cmocka_unit_test(each_runtime_of_a_process_can_record),
        cmocka_unit_test(a_failed_recording_is_reported_and_keeps_the_earlier_trace),
        cmocka_unit_test(totals_are_those_worked_on_paper),
        cmocka_unit_test(a_damaged_trace_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
