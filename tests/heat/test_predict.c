/* `yoke heat predict` gives PyTorch's flux for a stored model from every kind of recording, or refuses. */
#include "tests/heat/heat.h"

#include <stdio.h>

#define FOIL " --thickness 25e-6 --density 7850 --heat-capacity 462 --conductivity 62 --heating 5000 "
#define CAMERA " --pixel 1e-5 --frame-rate 1000 "
#define STORED PREDICT " data/version-1.safetensors -o flux.npy "
#define STATED STORED FOIL CAMERA

enum { FRAMES = 6, ROWS = 20, COLUMNS = 24, PIXELS = ROWS * COLUMNS };
static float kelvin[FRAMES][ROWS][COLUMNS];

static void save(const char *path, yoke_shape shape, float *values)
{
    assert_ok(yoke_array_write(path, &(yoke_array){shape, YOKE_FLOAT32, values}));
}

/* A copy of the recording, to change and then save. */
static float *converted(double factor, double offset)
{
    static float values[FRAMES * PIXELS];
    for (int i = 0; i < FRAMES * PIXELS; i++)
        values[i] = factor * kelvin[i / PIXELS][i / COLUMNS % ROWS][i % COLUMNS] + offset;
    return values;
}

static void save_recording(float *values)
{
    save("in.npy", (yoke_shape){3, {FRAMES, ROWS, COLUMNS}}, values);
}

static void assert_flux(const char *command, double tolerance)
{
    remove("flux.npy");
    succeeds(command);
    assert_near(distance("flux.npy", "data/pytorch-flux.npy", true), 0, tolerance);
}

static void a_tiff_stack_gives_pytorchs_flux_and_pictures(void **state)
{
    (void)state;
    assert_flux(STATED "data/recording.tif --pictures film", 1e-5);
    assert_string_equal(run_command("grep -l PNG flux.png film/* | xargs").out,
                        "flux.png film/00000.png film/00001.png film/00002.png film/00003.png\n");
    assert_contains(run_command(STATED "data/recording.tif").out, "thickness 2.5e-05 m",
                    "frame-interval 0.001 s", "[4, 20, 24]");
    const json_t *report = json_from(STATED "data/recording.tif --truth data/pytorch-flux.npy --json");
    assert_true(number_in(report, "seconds") > 0);
    assert_near(number_in(report, "ssim"), 1, 1e-6);
    assert_flux(PREDICT "data/version-1.checkpoint.safetensors data/recording.tif -o flux.npy" FOIL CAMERA,
                1e-5);
}

static void triples_need_no_conditions(void **state)
{
    (void)state;
    static float triples[FRAMES - 2][3][ROWS][COLUMNS];
    for (int i = 0; i < FRAMES - 2; i++)
        memcpy(triples[i], kelvin[i], sizeof triples[i]);
    save("triples.npy", (yoke_shape){4, {FRAMES - 2, 3, ROWS, COLUMNS}}, triples[0][0][0]);
    assert_flux(STORED "triples.npy", 1e-5);
    assert_contains(run_command(STORED "triples.npy").err, "only under the model's conditions");
    assert_refused(STORED "triples.npy --pixel 2e-5", "--pixel is 2e-05, not 1e-05 m");
}

static void triples_generated_for_another_foil_are_refused(void **state)
{
    (void)state;
    succeeds(GENERATE "thick --rows 16 --columns 16 --simulations 3 --thickness 50e-6");
    assert_refused(STORED "thick/test-temperature.npy", "--thickness is 5e-05, not 2.5e-05 m");
}

static void the_command_printed_for_a_slow_camera_runs(void **state)
{
    (void)state;
    succeeds(STORED "data/recording.tif --pixel 5e-4 --frame-rate 10" FOIL " 2>&1 | grep 'heat generate' "
                    "| sed 's/$/ --rows 16 --columns 16 --simulations 6" ON_ONE_CORE
                    "/;s/new-data/slow/' | sh -e && test -e slow/test-flux.npy");
}

static void a_repeated_frame_is_named(void **state)
{
    (void)state;
    float *values = converted(1, 0);
    memcpy(values + 4 * PIXELS, kelvin[3], sizeof kelvin[3]);
    save_recording(values);
    assert_contains(run_command(STATED "in.npy").err, "frame 4, counted from 0, copies the one before");
    assert_string_equal(run_command(STATED "data/recording.tif").err, "");
}

static void a_folder_of_csv_frames_in_celsius_gives_the_same_flux(void **state)
{
    (void)state;
    succeeds("mkdir frames");
    for (int frame = 0; frame < FRAMES; frame++) {
        char path[32];
        snprintf(path, sizeof path, "frames/ir%d.csv", frame + 7);
        FILE *file = fopen(path, "w");
        require(file, "cannot write %s", path);
        fputs("Camera;A 655\r\n\r\n", file);
        for (int i = 0; i < PIXELS; i++) {
            const long micro = lround((kelvin[frame][i / COLUMNS][i % COLUMNS] - 273.15) * 1e6);
            fprintf(file, "%ld,%06ld;%s", micro / 1000000, micro % 1000000, (i + 1) % COLUMNS ? "" : "\r\n");
        }
        fclose(file);
    }
    assert_flux(STATED "frames --unit celsius", 1e-5);
}

static void other_units_are_refused_until_they_are_stated(void **state)
{
    (void)state;
    save_recording(converted(1, -273.15));
    assert_refused(STATED "in.npy", "in.npy: its temperatures run from 5", "--unit celsius");
    assert_flux(STATED "in.npy --extrapolate", 1e-4);
    save_recording(converted(1.8, -459.67));
    assert_refused(STATED "in.npy --unit celsius", "in.npy");
    assert_flux(STATED "in.npy --unit fahrenheit", 1e-3);
    save_recording(converted(100, 0));
    assert_refused(STATED "in.npy", "--scale");
    assert_flux(STATED "in.npy --scale 0.01", 1e-2);
}

static void a_recording_must_state_the_models_conditions(void **state)
{
    (void)state;
    assert_refused(STORED "data/recording.tif" FOIL,
                   "state the recording's own: --pixel M --frame-interval S");
    assert_refused(STORED "data/recording.tif --pixel 1e-5 --frame-rate 500" FOIL,
                   "--frame-interval is 0.002, not 0.001 s");
    /* The commands that it prints make a model that it accepts. */
    succeeds(STORED "data/recording.tif --pixel 2e-5 --frame-rate 500" FOIL
                    " 2>&1 | grep '^ *yoke heat' | sed "
                    "-e 's/generate/& --rows 16 --columns 16 --simulations 6/' -e 's/train/& --epochs 1/' -e "
                    "'s/$/" ON_ONE_CORE "/' | sh -e");
    succeeds(PREDICT
             "new-model.safetensors data/recording.tif -o flux.npy --pixel 2e-5 --frame-rate 500" FOIL);
}

static void noise_and_changes_beyond_the_training_set_are_refused(void **state)
{
    (void)state;
    float *values = converted(1, 0);
    for (int i = 0; i < FRAMES * PIXELS; i++)
        values[i] = roundf(values[i] * 10) / 10 + 0.05F * sinf((float)i * i);
    save_recording(values);
    assert_refused(STATED "in.npy", "noise or rounding is about 0.0", "--noise 0.0");
    values = converted(1, 0);
    for (int i = 3 * PIXELS; i < FRAMES * PIXELS; i++)
        values[i] += 20;
    save_recording(values);
    assert_refused(STATED "in.npy", "changes between frames reach");
}

static void dead_pixels_are_named_and_can_be_filled_in(void **state)
{
    (void)state;
    float *values = converted(1, 0);
    for (int frame = 0; frame < FRAMES; frame++) {
        values[frame * PIXELS] = 0;
        values[frame * PIXELS + 3 * COLUMNS + 4] = kelvin[0][3][4];
    }
    values[2 * PIXELS + 17 * COLUMNS + 2] = NAN;
    save_recording(values);
    assert_refused(STATED "in.npy", "3 dead pixels", "(0, 0) (3, 4) (17, 2)", "--fill-dead");
    assert_json(json_from(STATED "in.npy --fill-dead --json"), "dead_pixels", "[[0,0],[3,4],[17,2]]");
    assert_flux(STATED "in.npy --fill-dead", 0.05);
    for (int i = 0; i < PIXELS; i++)
        values[4 * PIXELS + i] = NAN;
    save_recording(values);
    assert_refused(STATED "in.npy --fill-dead", "most of frame 4");
}

static void clusters_of_dead_pixels_are_named(void **state)
{
    (void)state;
    float *values = converted(1, 0);
    for (int i = 0; i < FRAMES * PIXELS; i++) {
        const int y = i / COLUMNS % ROWS, x = i % COLUMNS;
        values[i] = y / 2 == 1 && x / 2 == 1 ? 335 : y / 4 == 3 && x / 4 == 4 ? 0 : values[i];
    }
    save_recording(values);
    assert_refused(STATED "in.npy", "20 dead pixels", "(2, 2) (2, 3) (3, 2) (3, 3) (12, 16)", "(15, 19)");
}

static void sharp_edges_on_a_poor_conductor_are_not_dead_pixels(void **state)
{
    (void)state;
    succeeds(GENERATE "sharp --rows 24 --columns 24 --simulations 10 --conductivity 2 --pixel 2e-4 "
                      "--thickness 1e-5 &&" TRAIN_ON "sharp -o sharp/m --epochs 0");
    assert_json(json_from(PREDICT "sharp/m sharp/test-temperature.npy -o flux.npy --json"), "dead_pixels",
                "[]");
}

static void a_frame_of_odd_size_gives_pytorchs_flux(void **state)
{
    (void)state;
    enum { HEIGHT = 17, WIDTH = 19 };
    static float frames[FRAMES][HEIGHT][WIDTH];
    for (int i = 0; i < FRAMES * HEIGHT; i++)
        memcpy(frames[i / HEIGHT][i % HEIGHT], kelvin[i / HEIGHT][i % HEIGHT], sizeof **frames);
    save("in.npy", (yoke_shape){3, {FRAMES, HEIGHT, WIDTH}}, frames[0][0]);
    succeeds(STATED "in.npy");
    assert_near(distance("flux.npy", "data/pytorch-odd-flux.npy", true), 0, 1e-5);
}

static void wrong_files_are_named_and_the_earlier_output_stays(void **state)
{
    (void)state;
    succeeds("echo earlier >flux.npy");
    save("in.npy", (yoke_shape){3, {2, ROWS, COLUMNS}}, kelvin[0][0]);
    assert_refused(STATED "in.npy", "in.npy has the shape [2, 20, 24]", "at least 3 frames");
    assert_refused(STATED "data/recording.tif --truth in.npy", "in.npy has the shape [2, 20, 24]",
                   "[4, 20, 24]");
    assert_refused(PREDICT "in.npy data/version-1.safetensors -o flux.npy", "order of the arguments");
    assert_refused(PREDICT "\"$YOKE_SOURCE_DIR/tests/io/fixtures/pair.safetensors\" in.npy -o flux.npy",
                   "not written by 'yoke heat train'");
    assert_refused("LC_ALL=C sed 's/\\(version..:\\)1,/\\12,/' data/version-1.safetensors >newer &&" PREDICT
                   "newer in.npy -o flux.npy",
                   "has version 2 of the heat model's format, and this Yoke reads 1");
    assert_refused(PREDICT "data/version-1.safetensors in.npy -o in.npy", "is also an input");
    assert_string_equal(run_command("cat flux.npy").out, "earlier\n");
}

static int read_recording(void **state)
{
    (void)state;
    SCOPED_ARRAY frames;
    assert_ok(yoke_frames_read(fixture("recording.tif"), &frames));
    assert_shape(&frames, "[6, 20, 24]");
    memcpy(kelvin, frames.data, sizeof kelvin);
    return run_command("ln -s '%s' data", fixture("")).status;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tiff_stack_gives_pytorchs_flux_and_pictures),
        cmocka_unit_test(triples_need_no_conditions),
        cmocka_unit_test(triples_generated_for_another_foil_are_refused),
        cmocka_unit_test(the_command_printed_for_a_slow_camera_runs),
        cmocka_unit_test(a_repeated_frame_is_named),
        cmocka_unit_test(a_folder_of_csv_frames_in_celsius_gives_the_same_flux),
        cmocka_unit_test(other_units_are_refused_until_they_are_stated),
        cmocka_unit_test(a_recording_must_state_the_models_conditions),
        cmocka_unit_test(noise_and_changes_beyond_the_training_set_are_refused),
        cmocka_unit_test(dead_pixels_are_named_and_can_be_filled_in),
        cmocka_unit_test(clusters_of_dead_pixels_are_named),
        cmocka_unit_test(sharp_edges_on_a_poor_conductor_are_not_dead_pixels),
        cmocka_unit_test(a_frame_of_odd_size_gives_pytorchs_flux),
        cmocka_unit_test(wrong_files_are_named_and_the_earlier_output_stays),
    };
    return cmocka_run_group_tests(tests, read_recording, NULL);
}
