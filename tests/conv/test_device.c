/* Holds the accelerators' convolutions to the double-precision reference, on stacks of awkward shapes. */
#include "reference.h"
#include "stacks.h"

#include "tests/train/cases.h"

#include <math.h>
#include <string.h>

#define SAMPLE_COUNT 67 /* more than one launch names */
#define LIMIT 1e-5

/* No activation here has a kink, at which rounding could tip the derivative. Fields as in yoke_layer. */
static const struct shape {
    int channels, height, width, depth;
    yoke_layer layers[3];
} shapes[] = {
    {2, 9, 14, 2, {{false, 0, 5, 7, 3, 4, YOKE_TANH, 0}, {true, 0, 3, 2, 4, 1, YOKE_SIGMOID, 0}}},
    {3,
     6,
     7,
     3,
     {{true, 0, 18, 5, 3, 2, YOKE_TANH, 0},
      {false, 0, 70, 1, 2, 0, YOKE_IDENTITY, 0},
      {false, 0, 2, 5, 1, 1, YOKE_TANH, 0}}},
    {1, 23, 1, 2, {{false, 0, 9, 11, 4, 10, YOKE_SIGMOID, 0}, {true, 0, 1, 3, 1, 0, YOKE_IDENTITY, 0}}},
    {4, 32, 40, 2, {{false, 0, 12, 4, 2, 1, YOKE_TANH, 0}, {true, 0, 4, 4, 2, 1, YOKE_IDENTITY, 0}}},
};

static float *random_floats(int64_t count, double size)
{
    float *values = calloc(count + 1, sizeof *values);
    require(values, "out of memory");
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(size * (2 * drand48() - 1));
    return values;
}

static double *zero_doubles(int64_t count)
{
    double *values = calloc(count + 1, sizeof *values);
    require(values, "out of memory");
    return values;
}

/* Adds one sample's part of the gradient of the mean squared error. */
static void add_reference(const struct conv_stack *stack, const float *parameters, const float *inputs,
                          const float *targets, double *gradient)
{
    double *values[MAX_DEPTH + 1] = {zero_doubles(input_floats(stack->layers))};
    for (int64_t i = 0; i < input_floats(stack->layers); i++)
        values[0][i] = inputs[i];
    int depth = 0;
    for (; depth < stack->depth; depth++) {
        values[depth + 1] = zero_doubles(output_floats(&stack->layers[depth]));
        reference_forward(&stack->layers[depth], parameters, values[depth], values[depth + 1]);
    }
    const int64_t count = output_floats(&stack->layers[depth - 1]);
    double *above = zero_doubles(count);
    for (int64_t i = 0; i < count; i++)
        above[i] = 2 * (values[depth][i] - targets[i]) / (double)(count * SAMPLE_COUNT);
    while (depth-- > 0) {
        double *below = zero_doubles(input_floats(&stack->layers[depth]));
        reference_backward(&stack->layers[depth], parameters, values[depth], values[depth + 1], above, below,
                           gradient);
        free(above), free(values[depth + 1]);
        above = below;
    }
    free(above), free(values[0]);
}

static void check_shape(yoke_runtime *runtime, const struct shape *shape)
{
    require(shape->depth > 0, "a stack needs a layer");
    struct network net = {shape->height, shape->width, .channels = shape->channels};
    yoke_layer layers[MAX_DEPTH];
    for (int i = 0; i < shape->depth; i++) {
        assert_true(add_layer(&net, shape->layers[i]));
        layers[i] = net.layers[i].layer;
    }
    const int64_t in = input_floats(net.layers), out = output_floats(&net.layers[shape->depth - 1]);
    const int64_t count = net.stack.parameters;
    float *inputs = random_floats(SAMPLE_COUNT * in, 1), *targets = random_floats(SAMPLE_COUNT * out, 1);
    float *parameters = random_floats(count, 0.2), *actual = copy_of(parameters, count),
          *expected = copy_of(parameters, count);
    double *gradient = zero_doubles(count);
    int64_t batch[SAMPLE_COUNT];
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        batch[i] = lrand48() % SAMPLE_COUNT;
        add_reference(&net.stack, parameters, inputs + batch[i] * in, targets + batch[i] * out, gradient);
    }
    for (int64_t i = 0; i < count; i++)
        expected[i] = (float)gradient[i];

    yoke_network *network;
    yoke_dataset *dataset;
    yoke_trainer *trainer;
    assert_ok(yoke_network_create(runtime, layers, shape->depth, NULL, &network));
    assert_ok(yoke_network_set_parameters(network, parameters));
    assert_ok(
        yoke_dataset_create(network, inputs, targets, SAMPLE_COUNT, shape->height, shape->width, &dataset));
    assert_ok(yoke_trainer_create(network, NULL, &trainer));
    assert_ok(yoke_trainer_step(trainer, dataset, batch, SAMPLE_COUNT, 0, NULL));
    assert_ok(yoke_trainer_get_gradients(trainer, actual));
    assert_int_equal(yoke_trainer_get_report(trainer)->devices.samples[YOKE_CPU], 0);
    for (const struct conv *conv = net.layers; conv < net.layers + shape->depth; conv++) {
        const int64_t first = conv->first_parameter, biases = first + conv_weight_count(&conv->layer);
        assert_close("weights", actual + first, expected + first, biases - first, LIMIT);
        assert_close("biases", actual + biases, expected + biases, conv->layer.outputs, LIMIT);
    }
    yoke_trainer_destroy(trainer), yoke_dataset_destroy(dataset), yoke_network_destroy(network);
    free(inputs), free(targets), free(parameters), free(actual), free(expected), free(gradient);
}

static void awkward_stacks_match_the_reference(void **devices)
{
    /* PoCL takes seconds to compile a stack, so OpenCL gets them all only when it is asked for by name. */
    const size_t count =
        strcmp(*devices, "cuda") == 0 || getenv("YOKE_TEST_FILTER") ? sizeof shapes / sizeof *shapes : 1;
    yoke_runtime *runtime = runtime_with(*devices, NULL, 0);
    for (size_t i = 0; i < count; i++)
        check_shape(runtime, &shapes[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {{"awkward_stacks_match_the_reference on opencl",
                                        awkward_stacks_match_the_reference, NULL, NULL, "opencl"},
                                       {"awkward_stacks_match_the_reference on cuda",
                                        awkward_stacks_match_the_reference, NULL, NULL, "cuda"}};
    return cmocka_run_group_tests(tests, NULL, stop_runtime);
}
