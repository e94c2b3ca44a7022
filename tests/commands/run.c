/* `yoke run`: the policy, the program's exit status and signals, and the warning when no policy loads. */
#include "tests/commands/commands.h"

#include <signal.h>
#include <sys/wait.h>

static void assert_runs(const char *command, const char *policy)
{
    const struct command_result result = run_command("%s -- " PLAIN_PROGRAM, command);
    assert_contains(result.err, policy);
    assert_null(strstr(result.err, "never loaded"));
    assert_int_equal(result.status, 0);
}

static void an_unchanged_program_runs_under_the_chosen_policy(void **state)
{
    (void)state;
    assert_runs("yoke run", "hybrid-alpha on");
    assert_runs("STARPU_SCHED=hybrid-tabu yoke run", "hybrid-tabu on");
    assert_runs("STARPU_SCHED=lws yoke run --sched hybrid-fuse", "hybrid-fuse on");
    assert_runs("yoke run --sched eager", "eager on");
    const json_t *report = json_from("yoke run --json " PLAIN_PROGRAM);
    assert_json(report, "scheduler", "\"hybrid-alpha\"");
    assert_json(report, "loaded", "true");
}

static void the_shared_options_reach_the_program(void **state)
{
    (void)state;
    assert_runs("yoke run --devices cpu --cores 1", "hybrid-alpha on 1 cpu, 0 opencl");
    assert_string_equal(run_command("yoke run --alpha 0.25 printenv YOKE_SCHED_ALPHA").out, "0.25\n");
    if (run_command("yoke info --devices cpu,opencl").status != 0)
        skip_because("no OpenCL device");
    assert_runs("yoke run --devices cpu,opencl", "cpu, 1 opencl");
}

static void it_says_so_if_the_policy_never_loaded(void **state)
{
    (void)state;
    assert_command_fails("yoke run true", 0, "hybrid-alpha never loaded in true");
    assert_command_fails("yoke run env STARPU_SCHED=lws " PLAIN_PROGRAM, 0, "hybrid-alpha never loaded");
    assert_json(json_from("mkdir tmp; TMPDIR=$PWD/tmp yoke run --json true"), "scheduler", "null");
    assert_string_equal(run_command("ls -A tmp").out, "");
}

static void mistakes_are_refused_before_the_program_runs(void **state)
{
    (void)state;
    assert_command_fails("yoke run --sched hybrid-alfa touch ran", 2, "unknown scheduler 'hybrid-alfa'");
    assert_command_fails("STARPU_SCHED=fastest yoke run touch ran", 2, "unknown scheduler 'fastest'");
    assert_command_fails("yoke run --sched lws --alpha 0.5 touch ran", 2, "--alpha needs");
    assert_command_fails("yoke run --devices tpu touch ran", 2, "tpu");
    assert_command_fails("yoke run -- ./absent", 2, "./absent: cannot run it: No such file");
    assert_command_fails("yoke run --", 2, "usage");
    assert_int_equal(run_command("test -e ran").status, 1);
}

static void arguments_streams_and_the_exit_status_pass_through(void **state)
{
    (void)state;
    const struct command_result result =
        run_command("echo in | yoke run sh -c 'cat; echo \"$@\"; exit 42' sh --help 'a  b'");
    assert_string_equal(result.out, "in\n--help a  b\n");
    assert_int_equal(result.status, 42);
}

/* The program's parent is `yoke run`, which this shell becomes. */
static int outcome_of(const char *script)
{
    char command[256];
    snprintf(command, sizeof command, "exec \"$YOKE_BUILD_DIR/apps/yoke\" run --sched lws sh -c '%s'",
             script);
    return system(command);
}

static void signals_pass_both_ways(void **state)
{
    (void)state;
    const int killed = outcome_of("kill -USR2 $$");
    assert_true(WIFSIGNALED(killed) && WTERMSIG(killed) == SIGUSR2);
    const int caught =
        outcome_of("trap \"exit 7\" TERM; kill -TERM $PPID; for i in $(seq 300); do sleep 0.1; done");
    assert_true(WIFEXITED(caught) && WEXITSTATUS(caught) == 7);
}

static void the_program_does_not_outlive_a_killed_yoke(void **state)
{
    (void)state;
    /* cat ends only when every writer has gone. */
    assert_string_equal(
        run_command("yoke run --sched lws sh -c 'kill -KILL $PPID; for i in $(seq 300); do sleep 0.1; done; "
                    "echo alive' | cat")
            .out,
        "");
}

static void it_works_under_mpirun(void **state)
{
    (void)state;
    need_program("mpirun", "no mpirun");
    assert_json(json_from(TWO_RANKS "yoke run --json " PLAIN_PROGRAM " 2>ranks"), "loaded", "true");
    assert_string_equal(run_command("grep -c 'hybrid-alpha on' ranks").out, "2\n");
    assert_int_equal(run_command(TWO_RANKS "yoke run sh -c 'exit 5'").status, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unchanged_program_runs_under_the_chosen_policy),
        cmocka_unit_test(the_shared_options_reach_the_program),
        cmocka_unit_test(it_says_so_if_the_policy_never_loaded),
        cmocka_unit_test(mistakes_are_refused_before_the_program_runs),
        cmocka_unit_test(arguments_streams_and_the_exit_status_pass_through),
        cmocka_unit_test(signals_pass_both_ways),
        cmocka_unit_test(the_program_does_not_outlive_a_killed_yoke),
        cmocka_unit_test(it_works_under_mpirun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
