/* `yoke heat train` learns, resumes exactly, agrees across ranks, and refuses what it cannot train on. */
#include "tests/heat/heat.h"

/* 40 samples, in batches of 12, 12, 12 and 4. */
#define BRIEFLY TRAIN_ON " small --width 2 --batch 12 "
#define AT_LENGTH BRIEFLY " --epochs 150 "
/* Sends the command before it a signal once it has replaced its first checkpoint. */
#define SIGNAL(name, model)                                                    \
    " -o " model " & while kill -0 $! && ! grep -qs 'steps[^:]*:[1-9]' " model \
    ".checkpoint.safetensors; do :; "                                          \
    "done; kill -" name " $!; wait $!"

static double baseline(const json_t *report, const char *name)
{
    return number_in(json_object_get(json_object_get(report, "baselines"), name), "relative_error");
}

static void it_beats_the_formula_on_held_out_simulations(void **state)
{
    (void)state;
    succeeds(GENERATE "rings --rows 23 --columns 26 --simulations 60");
    const json_t *report = json_from(TRAIN_ON "rings -o m.safetensors --epochs 20 --batch 8 --json");
    const double error = number_in(report, "relative_error");
    assert_true(error < 0.75 * baseline(report, "formula"));
    assert_true(number_in(report, "ssim") > 0.9 && number_in(report, "samples_per_second") > 0);

    assert_near(baseline(report, "zero"), 1, 1e-12);
    assert_json(report, "scheduler", "\"hybrid-fuse\"");
    assert_json(report, "steps", "1200");
    succeeds("grep -q PNG m.png &&" PREDICT "m.safetensors rings/test-temperature.npy -o flux.npy");
    assert_near(distance("flux.npy", "rings/test-flux.npy", true), error, 1e-6);
}

static void every_optimiser_and_preset_lowers_the_loss(void **state)
{
    (void)state;
    const double first = number_in(json_from(BRIEFLY "-o m --epochs 1 --rate 1e-12 --json"), "loss");
    double previous = first;
    static const char *const options[] = {"--optimiser sgd --rate 0.1", "--optimiser adagrad",
                                          "--optimiser rmsprop", "--preset paper-text",
                                          "--preset paper-table"};
    for (int i = 0; i < 5; i++) {
        char command[256];
        snprintf(command, sizeof command, BRIEFLY "-o m --json --checkpoint-every 1000 %s", options[i]);
        const json_t *report = json_from(command);
        require(number_in(report, "loss") < (i < 4 ? 0.7 : 1) * first, "%s: %g", options[i],
                number_in(report, "loss"));
        assert_true(number_in(report, "loss") != previous);
        previous = number_in(report, "loss");
        assert_int_equal(number_in(report, "epochs"), i == 4 ? 50 : 200);
    }
}

static void a_stopped_run_resumes_to_the_same_bytes(void **state)
{
    (void)state;
    const double loss = number_in(json_from(BRIEFLY "-o whole --epochs 3 --json"), "loss");
    assert_json(json_from(BRIEFLY "-o parts --epochs 3 --stop-after 5 --json"), "finished", "false");
    assert_refused("test ! -e parts &&" BRIEFLY "-o parts --epochs 3 --seed 1 --resume",
                   "differs from this one in 'seed'", "--restart");
    assert_refused(BRIEFLY "-o parts --epochs 4", "in 'epochs'", "--resume");
    succeeds(BRIEFLY "-o parts --epochs 3 --stop-after 5");
    const json_t *report = json_from(BRIEFLY "-o parts --epochs 3 --json");
    assert_json(report, "resumed_steps", "10");
    assert_near(number_in(report, "loss"), loss, 0);
    succeeds("cmp whole parts && cmp whole.checkpoint.safetensors parts.checkpoint.safetensors");
    assert_json(json_from(BRIEFLY "-o parts --epochs 4 --resume --json"), "resumed_steps", "12");
}

/* A checkpoint names its data by a fingerprint, so the stored one is given that of this data. */
static void a_checkpoint_of_version_1_resumes(void **state)
{
    (void)state;
    succeeds(TRAIN_ON "small --width 2 -o new --epochs 1 && export LC_ALL=C && "
                      "own=$(grep -ao 'data..:[0-9]*' new.checkpoint.safetensors | cut -d: -f2) && "
                      "sed \"s/1624638605053274/$(printf %16s $own)/\" "
                      "\"$YOKE_SOURCE_DIR/tests/heat/data/version-1.checkpoint.safetensors\" "
                      ">old.checkpoint.safetensors");
    const json_t *report = json_from(TRAIN_ON "small --width 2 -o old --epochs 751 --resume --json");
    assert_json(report, "resumed_steps", "1500");
    assert_json(report, "steps", "1502");
}

/* An epoch is so short that much of the time goes into saving, where the kill is then likely to land. */
static void a_signal_or_a_kill_leaves_a_checkpoint_that_resumes_exactly(void **state)
{
    (void)state;
    succeeds(AT_LENGTH "-o straight");
    assert_command_fails(AT_LENGTH SIGNAL("TERM", "asked"), YOKE_ERROR_SYSTEM, "a signal stopped training");
    assert_command_fails(AT_LENGTH SIGNAL("INT", "interrupted"), YOKE_ERROR_SYSTEM,
                         "a signal stopped training");
    assert_int_equal(run_command(AT_LENGTH SIGNAL("KILL", "killed")).status, 137);
    assert_true(number_in(json_from(AT_LENGTH "-o asked --json"), "resumed_steps") > 0);
    assert_true(number_in(json_from(AT_LENGTH "-o killed --json"), "resumed_steps") > 0);
    succeeds("cmp straight asked && cmp straight killed");
}

static void a_save_that_is_cut_short_leaves_the_last_checkpoint(void **state)
{
    (void)state;
    succeeds(BRIEFLY "-o cut --epochs 3 --stop-after 4 && cp cut.checkpoint.safetensors before");
    assert_int_not_equal(run_command("ulimit -c 0; ulimit -f 16;" BRIEFLY "-o cut --epochs 3").status, 0);
    succeeds("cmp before cut.checkpoint.safetensors");
}

static void divergence_stops_training_and_keeps_the_last_good_weights(void **state)
{
    (void)state;
    succeeds(BRIEFLY "-o good --epochs 2 --optimiser sgd && cp good earlier");
    const struct command_result result =
        run_command(BRIEFLY "-o good --epochs 9 --optimiser sgd --rate 1e6 --resume");
    assert_int_equal(result.status, YOKE_ERROR_NUMERICAL);
    assert_contains(result.err, "diverged", "from step 8, are in good.checkpoint.safetensors");
    succeeds("cmp good earlier &&" PREDICT "good small/test-temperature.npy -o a.npy &&" PREDICT
             "good.checkpoint.safetensors small/test-temperature.npy -o b.npy && cmp a.npy b.npy");
}

static void all_four_modes_follow_one_rank(void **state)
{
    (void)state;
    need_mpi();
    const json_t *report = json_from(BRIEFLY "-o m --epochs 3 --json");
    const double loss = number_in(report, "loss"), error = number_in(report, "relative_error");
    static const char *const modes[] = {"model", "server", "ring", "gradreduce"};
    for (int mode = 0; mode < 4; mode++) {
        char command[256];
        snprintf(command, sizeof command, TWO_RANKS BRIEFLY "-o m --epochs 3 --json --parallel %s",
                 modes[mode]);
        report = json_from(command);
        assert_json(report, "ranks", "2");
        assert_near(number_in(report, "loss") / loss, 1, 1e-5);
        assert_near(number_in(report, "relative_error") / error, 1, 1e-5);
    }
}

static void ranks_that_differ_end_with_a_message(void **state)
{
    (void)state;
    need_mpi();
#define PAIR(first, second) \
    "mpirun --mca odls_base_sigkill_timeout 0 -n 1 " first " -o m : -n 1 " second " -o m"
    succeeds(GENERATE "unlike --rows 12 --columns 12 --simulations 6 --seed 1");
    assert_refused(PAIR(TRAIN_ON "small", TRAIN_ON "unlike"), "ranks 0 and 1 differ in 'data'");
    assert_refused(PAIR(BRIEFLY, BRIEFLY "--epochs 7"), "ranks 0 and 1 differ in 'epochs'");
    assert_refused(PAIR(TRAIN_ON "small", TRAIN_ON "absent"), "absent/train-temperature.npy");
}

static void a_users_own_arrays_train_with_or_without_conditions(void **state)
{
    (void)state;
    succeeds("mkdir own && cp small/[tv]*.npy own");
    const json_t *report = json_from(TRAIN_ON "own -o m --epochs 1 --thickness 2e-5 --json");
    assert_true(number_in(report, "loss") > 0);
    assert_json(json_object_get(report, "conditions"), "pixel", "null");
    assert_near(number_in(json_object_get(report, "conditions"), "thickness"), 2e-5, 0);
    succeeds(PREDICT "m own/test-temperature.npy -o flux.npy");
    succeeds("cp \"$YOKE_SOURCE_DIR/tests/heat/data/conditions.json\" own");
    assert_true(baseline(json_from(TRAIN_ON "own -o m --epochs 0 --json"), "formula") < 1);
    assert_refused(TRAIN_ON "own -o m --thickness 2e-5", "contradict own/conditions.json",
                   "--thickness is 2e-05, not 2.5e-05 m");
}

static void wrong_arrays_and_options_are_named(void **state)
{
    (void)state;
    succeeds("cp -r small bad && cp bad/test-flux.npy bad/train-flux.npy");
    assert_refused(TRAIN_ON "bad -o m", "bad/train-flux.npy has the shape [10, 12, 12]",
                   "bad/train-temperature.npy has [40, 3, 12, 12]");
    SCOPED_ARRAY flux = load("small/train-flux.npy");
    ((float *)flux.data)[(2 * 12 + 3) * 12 + 4] = NAN;
    assert_ok(yoke_array_write("bad/train-flux.npy", &flux));
    assert_refused(TRAIN_ON "bad -o m", "bad/train-flux.npy: sample 2 has nan in row 3, column 4");
    assert_refused("cp small/train-flux.npy bad/train-temperature.npy &&" TRAIN_ON "bad -o m",
                   "must be [N, 3, H, W]");
    assert_refused("sed -i 's/\"version\": 1/\"version\": 2/' bad/conditions.json &&" TRAIN_ON "bad -o m",
                   "has version 2, and this Yoke reads 1");
    assert_refused(BRIEFLY, "-o MODEL");
    assert_refused(BRIEFLY "-o small/test-flux.npy", "is also an input");
    assert_refused(BRIEFLY "-o m --checkpoint ./m", "two outputs");
    assert_refused(BRIEFLY "-o new --resume", "new.checkpoint.safetensors");
    assert_refused(BRIEFLY "-o m --parallel data", "gradreduce, ring, server or model");
}

static int generate(void **state)
{
    (void)state;
    return run_command(GENERATE "small --rows 12 --columns 12 --simulations 6").status;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_beats_the_formula_on_held_out_simulations),
        cmocka_unit_test(every_optimiser_and_preset_lowers_the_loss),
        cmocka_unit_test(a_stopped_run_resumes_to_the_same_bytes),
        cmocka_unit_test(a_checkpoint_of_version_1_resumes),
        cmocka_unit_test(a_signal_or_a_kill_leaves_a_checkpoint_that_resumes_exactly),
        cmocka_unit_test(a_save_that_is_cut_short_leaves_the_last_checkpoint),
        cmocka_unit_test(divergence_stops_training_and_keeps_the_last_good_weights),
        cmocka_unit_test(all_four_modes_follow_one_rank),
        cmocka_unit_test(ranks_that_differ_end_with_a_message),
        cmocka_unit_test(a_users_own_arrays_train_with_or_without_conditions),
        cmocka_unit_test(wrong_arrays_and_options_are_named),
    };
    return cmocka_run_group_tests(tests, generate, NULL);
}
