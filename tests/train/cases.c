/* Stacks with known parameters and data, and PyTorch's answers for them (make_fixtures.py). */
#include "cases.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* transposed, inputs, outputs, kernel, stride, padding, activation, slope */
static const yoke_layer heinex_layers[] = {
    {false, 3, 8, 3, 1, 1, YOKE_LEAKY_RELU, 0.1F},   {false, 8, 16, 4, 2, 1, YOKE_LEAKY_RELU, 0.1F},
    {false, 16, 32, 4, 2, 1, YOKE_LEAKY_RELU, 0.1F}, {false, 32, 32, 3, 1, 1, YOKE_LEAKY_RELU, 0.1F},
    {true, 32, 16, 4, 2, 1, YOKE_LEAKY_RELU, 0.1F},  {true, 16, 8, 4, 2, 1, YOKE_LEAKY_RELU, 0.1F},
    {false, 8, 1, 3, 1, 1, YOKE_IDENTITY, 0},
};
static const yoke_layer odd_layers[] = {
    {false, 2, 5, 5, 3, 2, YOKE_TANH, 0},
    {false, 5, 7, 2, 0, 0, YOKE_IDENTITY, 0},
    {true, 7, 6, 3, 2, 1, YOKE_LEAKY_RELU, 0.25F},
    {false, 6, 3, 1, 1, 0, YOKE_SIGMOID, 0},
};

const struct problem heinex = {"heinex", heinex_layers, 7, 3, 100, 100};
const struct problem small_heinex = {NULL, heinex_layers, 7, 37, 28, 32};
const struct problem odd = {"odd", odd_layers, 4, 11, 13, 17};

static yoke_runtime *current_runtime;
static char current_options[128];

int stop_runtime(void **state)
{
    (void)state;
    const yoke_status status = yoke_runtime_destroy(current_runtime);
    current_runtime = NULL;
    return status;
}

yoke_runtime *runtime_with(const char *devices, const char *scheduler, int cores)
{
    char options[sizeof current_options];
    scheduler = scheduler ? scheduler : "hybrid-fuse";
    snprintf(options, sizeof options, "%s %s %d", devices, scheduler, cores);
    if (current_runtime && strcmp(options, current_options) == 0)
        return current_runtime;
    if (!YOKE_WITH_OPENCL && strstr(devices, "opencl"))
        skip_because("this build has no OpenCL");
    assert_ok(stop_runtime(NULL));
    const yoke_status status = yoke_runtime_create(
        &(yoke_runtime_options){devices, scheduler, cores, .join_launcher = true}, &current_runtime);
    if (status == YOKE_ERROR_INPUT && strstr(devices, "cuda") && strstr(yoke_error_message(), "cuda"))
        skip_because("there is no CUDA device");
    assert_ok(status);
    assert_string_equal(yoke_runtime_scheduler(current_runtime), scheduler);
    memcpy(current_options, options, sizeof options);
    return current_runtime;
}

static float *allocate(int64_t count)
{
    float *values = malloc(count * sizeof *values);
    require(values, "no memory");
    return values;
}

float *copy_of(const float *values, int64_t count)
{
    return memcpy(allocate(count), values, count * sizeof *values);
}

static float *fill(float *values, uint64_t count, uint64_t salt, double scale)
{
    for (uint64_t i = 0; i < count; i++)
        values[i] =
            (float)(((double)((i * i * 2654435761 + i * 40503 + salt * 7919) % 65521) / 32768 - 1) * scale);
    return values;
}

static int64_t weight_count(const yoke_layer *layer)
{
    return (int64_t)layer->inputs * layer->outputs * layer->kernel * layer->kernel;
}

/* A fixture may have moved the biases, to keep all values clear of the activations' kinks. */
static void take_stored_biases(const struct problem *problem, float *parameters)
{
    yoke_tensors *file;
    assert_ok(yoke_tensors_open(data_path(problem->fixture), &file));
    const yoke_tensor *biases = yoke_tensors_find(file, "biases");
    for (int i = 0, first = 0; biases && i < problem->depth; i++) {
        const yoke_layer *layer = &problem->layers[i];
        assert_ok(yoke_tensor_read(biases, first, layer->outputs, parameters + weight_count(layer)));
        parameters += weight_count(layer) + layer->outputs;
        first += layer->outputs;
    }
    yoke_tensors_close(file);
}

struct session open_session(yoke_runtime *runtime, const struct problem *problem,
                            const yoke_network_options *network_options, const yoke_trainer_options *options)
{
    struct session session = {.problem = problem, .batch_copies = 1};
    assert_ok(
        yoke_network_create(runtime, problem->layers, problem->depth, network_options, &session.network));
    session.parameters = yoke_network_parameter_count(session.network);
    float *parameters = session.first_parameters = allocate(session.parameters);
    for (int i = 0; i < problem->depth; i++) {
        const yoke_layer *layer = &problem->layers[i];
        const int64_t count = weight_count(layer) + layer->outputs;
        parameters = fill(parameters, count, 10 + i, 2 / (sqrt(layer->inputs) * layer->kernel)) + count;
    }
    if (problem->fixture)
        take_stored_biases(problem, session.first_parameters);
    assert_ok(yoke_network_set_parameters(session.network, session.first_parameters));

    int64_t height, width;
    assert_ok(yoke_network_output_size(session.network, problem->height, problem->width, &height, &width));
    session.input_floats = problem->layers->inputs * problem->height * problem->width;
    session.output_floats = problem->layers[problem->depth - 1].outputs * height * width;
    const int64_t inputs = problem->samples * session.input_floats,
                  targets = problem->samples * session.output_floats;
    session.inputs = fill(allocate(inputs), inputs, 1, 1);
    session.targets = fill(allocate(targets), targets, 2, 1);
    yoke_dataset *dataset;
    yoke_trainer *trainer;
    assert_ok(yoke_dataset_create(session.network, session.inputs, session.targets, problem->samples,
                                  problem->height, problem->width, &dataset));
    assert_ok(yoke_trainer_create(session.network, options, &trainer));
    session.dataset = dataset;
    session.trainer = trainer;
    return session;
}

void close_session(struct session *session)
{
    yoke_trainer_destroy(session->trainer);
    yoke_dataset_destroy(session->dataset);
    yoke_network_destroy(session->network);
    free(session->inputs);
    free(session->targets);
    free(session->first_parameters);
}

const float *parameters_of(const struct session *session)
{
    static float *values;
    free(values);
    values = allocate(session->parameters);
    assert_ok(yoke_network_get_parameters(session->network, values));
    return values;
}

const float *gradients_of(const struct session *session)
{
    static float *values;
    free(values);
    values = allocate(session->parameters);
    assert_ok(yoke_trainer_get_gradients(session->trainer, values));
    return values;
}

double step_on_first(const struct session *session, int64_t count, double rate)
{
    int64_t batch[count];
    for (int64_t i = 0; i < count; i++)
        batch[i] = i;
    double loss;
    assert_ok(yoke_trainer_step(session->trainer, session->dataset, batch, count, rate, &loss));
    return loss;
}

void follow_schedule(const struct session *session, int first, int end, double first_rate, float *losses)
{
    for (int step = first; step < end; step++) {
        const int size = 5 - step % 2, count = size * session->batch_copies;
        int64_t batch[count];
        for (int i = 0; i < count; i++)
            batch[i] = (3 * step + (i % size) * (i % size)) % session->problem->samples;
        double loss;
        assert_ok(yoke_trainer_step(session->trainer, session->dataset, batch, count, first_rate / (1 + step),
                                    &loss));
        losses[step] = (float)loss;
    }
}

const char *data_path(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/train/data/%s.safetensors", getenv("YOKE_SOURCE_DIR"), name);
    return path;
}

void assert_close(const char *what, const float *values, const float *expected, int64_t count,
                  double tolerance)
{
    double error = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        error += pow((double)values[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    require(sqrt(error / size) <= tolerance, "%s: %ld values are off by %g", what, (long)count,
            sqrt(error / size));
}

void assert_as_pytorch(const struct problem *problem, const char *tensor, const float *values, int64_t first,
                       int64_t count)
{
    yoke_tensors *file;
    assert_ok(yoke_tensors_open(data_path(problem->fixture), &file));
    require(yoke_tensors_find(file, tensor), "the fixture has no %s", tensor);
    float *expected = allocate(count);
    assert_ok(yoke_tensor_read(yoke_tensors_find(file, tensor), first, count, expected));
    assert_close(tensor, values, expected, count, TOLERANCE);
    free(expected);
    yoke_tensors_close(file);
}

void assert_gradients_as_pytorch(const struct session *session)
{
    const float *gradients = gradients_of(session);
    for (int64_t i = 0, first = 0; i < 2 * session->problem->depth; i++) {
        const yoke_layer *layer = &session->problem->layers[i / 2];
        const int64_t count = i % 2 ? layer->outputs : weight_count(layer);
        assert_as_pytorch(session->problem, "gradients", gradients + first, first, count);
        first += count;
    }
}

void assert_trajectory_end(const struct session *session, const char *optimiser)
{
    float *change = copy_of(parameters_of(session), session->parameters);
    for (int64_t i = 0; i < session->parameters; i++)
        change[i] -= session->first_parameters[i];
    char tensor[64];
    snprintf(tensor, sizeof tensor, "%s.change", optimiser);
    assert_as_pytorch(session->problem, tensor, change, 0, session->parameters);
    free(change);
}
