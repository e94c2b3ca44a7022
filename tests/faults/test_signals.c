/* A batch system's time limit: SIGTERM leaves a checkpoint, from which a job reaches the unbroken run's bits.
 */
#include "tests/commands/commands.h"

#include <stdio.h>

#define ALONE " --cores 1 --devices cpu "
#define NOTING_PID "sh -c 'echo $$ >>pids; exec \"$@\"' - "

struct ending {
    const char *launcher, *signal;
};

static const struct ending twice = {"", "kill $!; kill $!"}, launcher_only = {TWO_RANKS, "kill $!"},
                           one_rank = {TWO_RANKS, "kill $(tail -n 1 pids)"},
                           whole_job = {TWO_RANKS, "kill $(cat pids) $!"},
                           warning = {TWO_RANKS, "kill -USR1 $(cat pids)"};

/* mpirun may end the ranks before they can say anything, so only the checkpoint counts. */
static void stop(const struct ending *ending, const char *command, const char *has_begun)
{
    if (*ending->launcher)
        need_mpi();
    const struct command_result result =
        run_command("rm -rf out pids; mkdir out; %s" NOTING_PID "%s & "
                    "until %s || ! kill -0 $!; do sleep 0.02; done; %s; wait $!",
                    ending->launcher, command, has_begun, ending->signal);
    assert_int_not_equal(result.status, 0);
    assert_string_equal(run_command("ls -A out | grep '^[.]'").out, "");
}

static void write_case(double end)
{
    assert_int_equal(
        run_command("sed 's/end = 2/end = %.17g\\nstep = 0.125/; s/velocity = 1 0/&\\nforces = yes/' "
                    "\"$YOKE_SOURCE_DIR/tests/fuzz/seeds/cavity.ini\" >case.ini",
                    end)
            .status,
        0);
}

static void flow_goes_on(void **state)
{
    const struct ending *ending = *state;
    write_case(1e9);
    stop(ending, "yoke flow case.ini" ALONE, "test -s out/forces.csv");
    enum { TIME_OFFSET = 56 };
    char *checkpoint = read_file("out/checkpoint.yoke", NULL);
    double time;
    memcpy(&time, checkpoint + TIME_OFFSET, sizeof time);
    free(checkpoint);
    write_case(time + 0.5);
    const struct command_result result =
        run_command("%s yoke flow case.ini --restart" ALONE "&& rm -rf resumed && mv out resumed && "
                    "%s yoke flow case.ini" ALONE "&& diff -r out resumed",
                    ending->launcher, ending->launcher);
    require(result.status == 0, "%s%s", result.out, result.err);
}

/* No epoch writes a checkpoint, so any after step 0 is the signal's. */
#define TRAIN \
    "yoke heat train data -o out/m --width 1 --batch 4 --epochs 1000000 --checkpoint-every 1000000" ALONE
#define CHECKPOINT "out/m.checkpoint.safetensors"

static void training_goes_on(void **state)
{
    const struct ending *ending = *state;
    json_from("yoke heat generate data --rows 8 --columns 8 --simulations 3 --json" ALONE);
    stop(ending, TRAIN, "{ test -e " CHECKPOINT " && sleep 0.5; }");
    char command[512];
    snprintf(command, sizeof command, "%s" TRAIN "--stop-after 2 --json", ending->launcher);
    const double steps = number_in(json_from(command), "steps");
    assert_true(steps > 2);
    const struct command_result result =
        run_command("mv " CHECKPOINT " weights && %s" TRAIN "--stop-after %.0f && cmp weights " CHECKPOINT,
                    ending->launcher, steps);
    require(result.status == 0, "%s%s", result.out, result.err);
}

#define AFTER(test, ending) \
    ((struct CMUnitTest){#test ": " #ending, test, .initial_state = (void *)&(ending)})

int main(void)
{
    const struct CMUnitTest tests[] = {
        AFTER(flow_goes_on, twice),   AFTER(flow_goes_on, launcher_only), AFTER(flow_goes_on, one_rank),
        AFTER(flow_goes_on, warning), AFTER(training_goes_on, whole_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
