/* A network's first parameters, its frame sizes, its files, and bad input. */
#include "cases.h"

#include <math.h>
#include <string.h>

static int open_odd(void **state)
{
    static struct session session;
    session = open_session(runtime_with("cpu", NULL, 1), &odd, NULL, NULL);
    *state = &session;
    return 0;
}

static int close_odd(void **session)
{
    close_session(*session);
    return 0;
}

static yoke_status create(const yoke_layer *layers, int depth, yoke_network_options options,
                          yoke_network **network)
{
    return yoke_network_create(runtime_with("cpu", NULL, 1), layers, depth, &options, network);
}

static yoke_status load(const char *path, yoke_network **network)
{
    return yoke_network_load(runtime_with("cpu", NULL, 1), path, NULL, network);
}

static void assert_unchanged(const struct session *session)
{
    assert_memory_equal(parameters_of(session), session->first_parameters,
                        session->parameters * sizeof(float));
}

static void first_parameters(const yoke_layer *layer, uint64_t seed, float *values)
{
    yoke_network *network;
    assert_ok(create(layer, 1, (yoke_network_options){.seed = seed}, &network));
    assert_ok(yoke_network_get_parameters(network, values));
    yoke_network_destroy(network);
}

/* nn.Conv2d(16, 100, 5) draws from +-1/20, and nn.ConvTranspose2d(16, 100, 5) from +-1/50. */
static void first_parameters_are_spread_as_pytorchs(void **state)
{
    (void)state;
    enum { COUNT = 16 * 100 * 25 + 100 };
    static float values[COUNT], again[COUNT];
    for (int transposed = 0; transposed < 2; transposed++) {
        const yoke_layer layer = {transposed, 16, 100, .kernel = 5};
        const double bound = transposed ? 1.0 / 50 : 1.0 / 20;
        first_parameters(&layer, 7, values);
        double sum = 0, squares = 0, largest = 0, neighbours = 0;
        for (int i = 0; i < COUNT; i++) {
            sum += values[i] / bound;
            squares += pow(values[i] / bound, 2);
            neighbours += values[i] / bound * values[(i + 1) % COUNT] / bound;
            largest = fmax(largest, fabs(values[i] / bound));
        }
        assert_near(sum / COUNT, 0, 0.01);
        assert_near(squares / COUNT, 1.0 / 3, 0.01);
        assert_near(neighbours / COUNT, 0, 0.01);
        assert_near(largest, 1, 1e-3);
        first_parameters(&layer, 7, again);
        assert_memory_equal(values, again, sizeof values);
        first_parameters(&layer, 8, again);
        assert_memory_not_equal(values, again, sizeof values);
    }
}

/* One layer of ones counts the neighbours of each pixel. More sizes are used than a network keeps ready. */
static void frames_may_have_any_size(void **state)
{
    (void)state;
    yoke_network *network;
    assert_ok(create(&(yoke_layer){false, 1, 1, 3, .padding = 1}, 1, (yoke_network_options){0}, &network));
    assert_ok(yoke_network_set_parameters(network, (float[]){1, 1, 1, 1, 1, 1, 1, 1, 1, 0}));
    static float ones[3 * 12 * 40], counts[3 * 12 * 40];
    for (size_t i = 0; i < sizeof ones / sizeof *ones; i++)
        ones[i] = 1;
    for (int round = 0; round < 24; round++) {
        const int height = 1 + round % 12, width = 40 - 3 * (round % 12);
        assert_ok(yoke_network_predict(network, ones, 3, height, width, counts));
        for (int i = 0; i < 3 * height * width; i++) {
            const int row = i / width % height, column = i % width;
            assert_near(counts[i],
                        (1 + (row > 0) + (row < height - 1)) * (1 + (column > 0) + (column < width - 1)),
                        1e-5);
        }
    }
    assert_ok(yoke_network_predict(network, NULL, 0, 5, 5, NULL));
    assert_true(isnan(yoke_network_get_report(network)->alpha));
    yoke_network_destroy(network);
}

static void stored_weights_load(void **state)
{
    struct session loaded = *(struct session *)*state;
    assert_ok(load(data_path("weights-1"), &loaded.network));
    assert_unchanged(&loaded);
    float *outputs = copy_of(loaded.targets, loaded.output_floats);
    assert_ok(yoke_network_predict(loaded.network, loaded.inputs, 1, odd.height, odd.width, outputs));
    assert_as_pytorch(&odd, "outputs", outputs, 0, loaded.output_floats);
    free(outputs);
    yoke_network_destroy(loaded.network);
}

static void a_stored_checkpoint_resumes(void **state)
{
    const struct session *session = *state;
    float losses[TRAJECTORY_STEPS];
    assert_ok(yoke_trainer_resume(session->trainer, data_path("checkpoint-1")));
    follow_schedule(session, 3, TRAJECTORY_STEPS, 0.02, losses);
    assert_trajectory_end(session, "adam");
}

static void weights_move_both_ways(void **state)
{
    const struct session *session = *state;
    step_on_first(session, 3, 0.1);
    assert_ok(yoke_network_read_parameters(session->network, data_path("pytorch")));
    assert_unchanged(session);

    assert_ok(yoke_network_save(session->network, "saved.safetensors",
                                (const char *[]){"foil", "\"25 µm\"", NULL}));
    yoke_tensors *saved, *expected;
    assert_ok(yoke_tensors_open("saved.safetensors", &saved));
    assert_ok(yoke_tensors_open(data_path("pytorch"), &expected));
    assert_string_equal(yoke_tensors_metadata(saved, "foil"), "\"25 µm\"");
    assert_int_equal(yoke_tensors_count(saved), yoke_tensors_count(expected));
    for (int64_t i = 0; i < yoke_tensors_count(saved); i++) {
        const yoke_tensor *ours = yoke_tensors_at(saved, i), *theirs = yoke_tensors_at(expected, i);
        assert_string_equal(yoke_tensor_name(ours), yoke_tensor_name(theirs));
        assert_string_equal(yoke_shape_format(yoke_tensor_shape(ours)).text,
                            yoke_shape_format(yoke_tensor_shape(theirs)).text);
    }
    yoke_tensors_close(saved);
    yoke_tensors_close(expected);

    struct session loaded = *session;
    assert_ok(load("saved.safetensors", &loaded.network));
    assert_unchanged(&loaded);
    assert_ok(
        yoke_network_read_parameters(loaded.network, data_path("checkpoint-1"))); /* so the layers match */
    yoke_network_destroy(loaded.network);
}

/* Copies the stored checkpoint with some bytes of its header replaced. */
static const char *edited(const char *from, const char *to)
{
    size_t size;
    char *bytes = read_file(data_path("checkpoint-1"), &size), *at = memmem(bytes, size, from, strlen(from));
    require(at && strlen(from) == strlen(to), "cannot replace %s", from);
    for (; *to; to++)
        *at++ = *to;
    write_file("edited.safetensors", bytes, size);
    free(bytes);
    return "edited.safetensors";
}

static void bad_files_change_nothing(void **state)
{
    const struct session *session = *state;
    const char *const edits[][3] = {
        {"version\":\"1", "version\":\"2", "version 2"},
        {"\"adam\"", "\"sgd \"", "the trainer uses adam"},
        {"steps\":\"3", "steps\":\"x", "'x' is no count of steps"},
        {"tanh", "gelu", "layer 0: the activation 'gelu'"},
        {"0.25", "0.50", "layer 2 of the file"},
        {"kernel\\\": 5", "kernel\\\": 0", "the kernel is 0"},
        {"stride", "strife", "stride"},
        {"5.bias", "6.bias", "no tensor '5.bias'"},
        {"[7,6,3,3]", "[6,7,3,3]", "'3.weight' is [6, 7, 3, 3], but the layers need [7, 6, 3, 3]"},
        {"second_moments", "second_momenta", "no tensor 'optimiser.second_moments'"},
    };
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++)
        assert_fails(yoke_trainer_resume(session->trainer, edited(edits[i][0], edits[i][1])),
                     YOKE_ERROR_INPUT, "edited.safetensors", edits[i][2]);
    assert_fails(yoke_trainer_resume(session->trainer, data_path("weights-1")), YOKE_ERROR_INPUT,
                 "no checkpoint");
    assert_fails(yoke_network_read_parameters(session->network, edited("optimiser.first", "optimizer.first")),
                 YOKE_ERROR_INPUT, "belongs to none of the layers");
    yoke_network *network;
    assert_fails(load(data_path("pytorch"), &network), YOKE_ERROR_INPUT, "does not describe its layers");
    assert_fails(load(edited("5.bias", "6.bias"), &network), YOKE_ERROR_INPUT, "5.bias");
    assert_fails(load(edited("kernel\\\": 1", "kernel\\\":11"), &network), YOKE_ERROR_INPUT,
                 "need 2967 parameters");
    assert_null(network);

    float losses[TRAJECTORY_STEPS];
    follow_schedule(session, 0, TRAJECTORY_STEPS, 0.02, losses);
    assert_trajectory_end(session, "adam");
}

static void a_failed_save_keeps_the_last_checkpoint(void **state)
{
    const struct session *session = *state;
    const char *path = "kept.safetensors";
    assert_ok(yoke_trainer_save(session->trainer, path, NULL));
    step_on_first(session, 3, 0.1);
    assert_fails(yoke_trainer_save(session->trainer, path, (const char *[]){"yoke.steps", "9", NULL}),
                 YOKE_ERROR_INPUT, "'yoke.steps' is kept");
    assert_fails(yoke_trainer_save(session->trainer, path, (const char *[]){"key", NULL}), YOKE_ERROR_INPUT,
                 "no value");
    assert_fails(yoke_trainer_save(session->trainer, path, (const char *[]){"key", "\xff", NULL}),
                 YOKE_ERROR_INPUT, "UTF-8");
    assert_ok(yoke_trainer_resume(session->trainer, path));
    assert_unchanged(session);
}

static void bad_layers_are_named(void **state)
{
    (void)state;
    const struct {
        yoke_layer layer;
        const char *message;
    } cases[] = {
        {{false, 4, 1, .kernel = 3}, "layer 1 takes 4 channels, but layer 0 gives 5"},
        {{false, 5, 0, .kernel = 3}, "layer 1: the number of outputs is 0"},
        {{false, 5, 1, .kernel = 12}, "the kernel is 12"},
        {{false, 5, 1, 3, .stride = -1}, "the stride is -1"},
        {{true, 5, 1, 3, .padding = 3}, "the padding is 3"},
        {{false, 5, 1, 3, .activation = 9}, "yoke_activation is 9"},
        {{false, 5, 1, 3, .activation = YOKE_LEAKY_RELU, .slope = -1}, "the slope is -1"},
    };
    yoke_network *network;
    const yoke_network_options none = {0};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(create((yoke_layer[]){odd.layers[0], cases[i].layer}, 2, none, &network),
                     YOKE_ERROR_INPUT, cases[i].message);
    assert_fails(create(odd.layers, 0, none, &network), YOKE_ERROR_INPUT, "not 0");
    assert_fails(create(&(yoke_layer){false, 4096, 4096, .kernel = 11}, 1, none, &network), YOKE_ERROR_INPUT,
                 "the limit");
    assert_fails(create(odd.layers, 1, (yoke_network_options){.fix_alpha = true, .alpha = 0.5}, &network),
                 YOKE_ERROR_INPUT, "accelerator");
    assert_null(network);
}

static void bad_arrays_are_refused(void **state)
{
    const struct session *session = *state;
    yoke_network *network = session->network;
    float *inputs = session->inputs, *targets = session->targets;
    assert_fails(yoke_network_predict(network, inputs, 1, 3, 17, targets), YOKE_ERROR_INPUT,
                 "frames of 3 x 17", "layer 1 gets 1 x 6", "kernel of 2");
    assert_fails(yoke_network_predict(network, inputs, 1, 0, 17, targets), YOKE_ERROR_INPUT, "empty");
    assert_fails(yoke_network_predict(network, inputs, 1, INT64_MAX, 17, targets), YOKE_ERROR_INPUT,
                 "the limit");
    assert_fails(yoke_network_predict(network, inputs, -1, 13, 17, targets), YOKE_ERROR_INPUT, "is -1");
    assert_fails(yoke_network_predict(network, inputs, 2, 13, 17, inputs + 500), YOKE_ERROR_INPUT, "overlap");
    assert_fails(yoke_network_predict(network, inputs, 1, 13, 17, NULL), YOKE_ERROR_INPUT, "outputs is NULL");
    yoke_dataset *dataset;
    assert_fails(yoke_dataset_create(network, inputs, targets, 0, 13, 17, &dataset), YOKE_ERROR_INPUT,
                 "not 0");
    assert_fails(yoke_dataset_create(network, inputs, NULL, 1, 13, 17, &dataset), YOKE_ERROR_INPUT,
                 "targets");
    assert_fails(yoke_dataset_create(network, inputs, targets, 1, 13, 2, &dataset), YOKE_ERROR_INPUT,
                 "13 x 2");
    inputs[7] = NAN;
    assert_fails(yoke_network_set_parameters(network, inputs), YOKE_ERROR_INPUT, "parameter 7");
    assert_unchanged(session);
}

static void bad_steps_and_options_are_refused(void **state)
{
    const struct session *session = *state;
    yoke_trainer *trainer = session->trainer;
    yoke_dataset *dataset = session->dataset;
    const int64_t batch[] = {0, 11, -1};
    assert_fails(yoke_trainer_step(trainer, dataset, batch, 2, 0.1, NULL), YOKE_ERROR_INPUT, "is 11",
                 "0 to 10");
    assert_fails(yoke_trainer_step(trainer, dataset, batch + 2, 1, 0.1, NULL), YOKE_ERROR_INPUT, "is -1");
    assert_fails(yoke_trainer_step(trainer, dataset, batch, 0, 0.1, NULL), YOKE_ERROR_INPUT, "not 0");
    assert_fails(yoke_trainer_step(trainer, dataset, batch, 1, NAN, NULL), YOKE_ERROR_INPUT, "learning rate");
    struct session other = open_session(runtime_with("cpu", NULL, 1), &odd, NULL, NULL);
    assert_fails(yoke_trainer_step(trainer, other.dataset, batch, 1, 0.1, NULL), YOKE_ERROR_INPUT,
                 "data set");
    close_session(&other);
    assert_fails(yoke_trainer_get_gradients(trainer, session->inputs), YOKE_ERROR_INPUT, "no gradients");
    assert_unchanged(session);

    const struct {
        yoke_trainer_options options;
        const char *message;
    } cases[] = {
        {{.optimiser = 7}, "7 is no yoke_optimiser"},
        {{.parallel = 4}, "4 is no yoke_parallel"},
        {{.momentum = 0.9}, "adam has no momentum"},
        {{.second_decay = 1}, "second_decay is 1"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(yoke_trainer_create(session->network, &cases[i].options, &trainer), YOKE_ERROR_INPUT,
                     cases[i].message);
}

static void the_example_learns(void **state)
{
    (void)state;
    /* A wrapper such as qemu needs the program itself, and not libtool's script. */
    const struct command_result result =
        run_command("$YOKE_TEST_WRAPPER \"$YOKE_BUILD_DIR\"/examples/${YOKE_TEST_WRAPPER:+.libs/}train "
                    "learned.safetensors");
    assert_int_equal(result.status, 0);
    const char *line = strstr(result.out, "loss: ");
    require(line, "%s", result.out);
    char *rest;
    const double before = strtod(line + strlen("loss: "), &rest),
                 after = strtod(rest + strlen(" before,"), NULL);
    assert_true(after > 0 && after < before / 10);
    yoke_network *network;
    assert_ok(load("learned.safetensors", &network));
    yoke_network_destroy(network);
}

#define WITH_SESSION(test) cmocka_unit_test_setup_teardown(test, open_odd, close_odd)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_parameters_are_spread_as_pytorchs),
        cmocka_unit_test(frames_may_have_any_size),
        WITH_SESSION(stored_weights_load),
        WITH_SESSION(a_stored_checkpoint_resumes),
        WITH_SESSION(weights_move_both_ways),
        WITH_SESSION(bad_files_change_nothing),
        WITH_SESSION(a_failed_save_keeps_the_last_checkpoint),
        cmocka_unit_test(bad_layers_are_named),
        WITH_SESSION(bad_arrays_are_refused),
        WITH_SESSION(bad_steps_and_options_are_refused),
        cmocka_unit_test(the_example_learns),
    };
    return cmocka_run_group_tests(tests, NULL, stop_runtime);
}
