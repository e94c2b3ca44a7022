/* `yoke heat generate` writes the documented files, in which the frames belong to the fluxes. */
#include "tests/heat/heat.h"

#define SMALL " --rows 12 --columns 15 --simulations 4 "
#define PIXELS (12 * 15)

static double mean(const yoke_array *array, int64_t frame)
{
    double sum = 0;
    for (int i = 0; i < PIXELS; i++)
        sum += ((float *)array->data)[frame * PIXELS + i];
    return sum / PIXELS;
}

static void the_files_have_the_documented_shapes_and_samples(void **state)
{
    (void)state;
    const json_t *report = json_from(GENERATE "sets/a --json" SMALL);
    assert_json(report, "samples", "40");
    assert_json(report, "scheduler", "\"hybrid-tabu\"");
    SCOPED_ARRAY frames = load("sets/a/train-temperature.npy");
    SCOPED_ARRAY flux = load("sets/a/test-flux.npy");
    assert_shape(&frames, "[20, 3, 12, 15]");
    assert_shape(&flux, "[10, 12, 15]");
    for (int sample = 0; sample < 10; sample++)
        assert_int_equal(mean(&flux, sample) > 0, sample > 0 && sample < 9);
    /* Before the pulse, 5000 W/m2 warm the foil by 55 mK a frame. */
    assert_near(mean(&frames, 2) - mean(&frames, 1), 5000 * 1e-3 / (7850 * 462 * 25e-6), 1e-4);
    assert_true(distance("sets/a/validation-flux.npy", "sets/a/test-flux.npy", true) > 0.1);
}

/* The last simulation is both the recording and the test set. */
static void on_another_foil_every_pattern_balances_its_energy(void **state)
{
    (void)state;
    static const char *const patterns[] = {"ring", "bubbles", "discs", "spots", "stripes", "mixed"};
    for (int pattern = 0; pattern < 6; pattern++) {
        assert_int_equal(
            run_command(
                GENERATE
                "b --pattern %s --thickness 1e-5 --density 4500 --heat-capacity 520 --conductivity 22 "
                "--pixel 4e-5 --frame-rate 2000 --heating 2e4 --temperature 373 --pulse 0.012" SMALL,
                patterns[pattern])
                .status,
            0);
        SCOPED_ARRAY recording = load("b/recording-temperature.npy");
        SCOPED_ARRAY flux = load("b/recording-flux.npy");
        assert_shape(&recording, "[54, 12, 15]");
        assert_shape(&flux, "[52, 12, 15]");
        double joules_out = 0;
        for (int frame = 0; frame < 52; frame++)
            joules_out += mean(&flux, frame) * 5e-4;
        const double stored = (mean(&recording, 53) - 373 - 2e4 * 1e-5 / (3 * 22)) * 4500 * 520 * 1e-5;
        assert_near((2e4 * 53 * 5e-4 - stored) / joules_out, 1, 1e-3);

        SCOPED_ARRAY triples = load("b/test-temperature.npy");
        SCOPED_ARRAY truth = load("b/test-flux.npy");
        for (int sample = 0; sample < 10; sample++) {
            const size_t bytes = PIXELS * sizeof(float);
            const char *place =
                memmem(recording.data, 54 * bytes, (char *)triples.data + sample * 3 * bytes, 3 * bytes);
            require(place, "sample %d is not three frames of the recording", sample);
            assert_memory_equal((char *)truth.data + sample * bytes,
                                (char *)flux.data + (place - (char *)recording.data), bytes);
        }
    }
}

static void a_seed_fixes_the_data_and_noise_changes_only_the_frames(void **state)
{
    (void)state;
    succeeds(GENERATE "clean --seed 7" SMALL "&&" GENERATE "other --seed 8" SMALL);
    succeeds(GENERATE "noisy --seed 7 --noise 0.025" SMALL
                      "&& yoke heat generate again --devices cpu --seed 7 --noise 0.025" SMALL);
    succeeds("diff -r noisy again && cmp clean/train-flux.npy noisy/train-flux.npy");
    assert_near(distance("noisy/train-temperature.npy", "clean/train-temperature.npy", false), 0.025, 0.001);
    assert_true(distance("other/train-flux.npy", "clean/train-flux.npy", true) > 0.1);
}

static void ranks_give_the_same_data(void **state)
{
    (void)state;
    need_mpi();
#define VARYING                                                                                         \
    " --pattern bubbles --conductivity 62:0.0378:-0.01 --rows 12 --columns 15 --simulations 3 --pulse " \
    "0.005 "
    succeeds(GENERATE "alone" VARYING "&&" TWO_RANKS GENERATE "shared" VARYING
                      "&& cmp alone/train-flux.npy shared/train-flux.npy");
    assert_near(distance("alone/validation-temperature.npy", "shared/validation-temperature.npy", false), 0,
                5e-5);
}

static void a_foil_without_heating_comes_to_rest(void **state)
{
    (void)state;
    succeeds(GENERATE "rest --heating 0 --substeps 16" SMALL);
    SCOPED_ARRAY recording = load("rest/recording-temperature.npy");
    assert_true(mean(&recording, 49) < 327);
    assert_near(((float *)recording.data)[49 * PIXELS], mean(&recording, 40), 1e-4);
}

static void impossible_foils_are_refused_and_nothing_is_lost(void **state)
{
    (void)state;
    assert_refused(GENERATE "c --conductivity 62:0.0378:-0.01 --temperature 1823", "the conductivity is -",
                   "must be positive");
    assert_refused(GENERATE "c --conductivity 62:0.0378:-0.01 --heating 1e6" SMALL,
                   "conductivity falls to zero as the foil warms");
    assert_refused(GENERATE "c --conductivity 62,5", "--conductivity takes a number", "'62,5'");
    assert_refused(GENERATE "c --thickness 25", "--thickness is 25, but must be from");
    assert_refused(GENERATE "c --frame-rate 10 --frame-interval 0.1", "not both");
    assert_refused(GENERATE "c --pulse 0.001", "--pulse lasts 1 frames");
    assert_refused(GENERATE "c --flux 1e9" SMALL, "absolute zero");
    assert_refused(GENERATE "c --simulations 1000000 --rows 4096 --columns 4096", "GB of memory");
    assert_refused("mkdir mine && echo measured >mine/test-flux.npy &&" GENERATE "mine", "mine/test-flux.npy",
                   "would be lost");
    assert_string_equal(run_command("cat c/* mine/*").out, "measured\n");
    assert_refused("yoke heat", "heat generate", "heat train", "heat predict");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_files_have_the_documented_shapes_and_samples),
        cmocka_unit_test(on_another_foil_every_pattern_balances_its_energy),
        cmocka_unit_test(a_seed_fixes_the_data_and_noise_changes_only_the_frames),
        cmocka_unit_test(ranks_give_the_same_data),
        cmocka_unit_test(a_foil_without_heating_comes_to_rest),
        cmocka_unit_test(impossible_foils_are_refused_and_nothing_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
