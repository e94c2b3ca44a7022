/* Runs a graph on made-up samples. Yoke cuts a call's samples where it likes, so it must know that the first
 * axis counts samples that have nothing to do with each other. */
#include "trial.h"

#include "codelets/shapes.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* Values that some graph accepts, the most telling first: integers may be indices, and floats may become
 * them. */
static const struct recipe {
    int least_integer, integers;
    double stranger_scale;
} recipes[] = {{1, 2, 100}, {0, 2, 100}, {0, 2, 0}, {0, 1, 0}};
enum { RECIPES = sizeof recipes / sizeof *recipes };

/* Rounding differs with the size of a batch and the place in it, but not with the other samples' values. */
#define SAME_PLACE_TOLERANCE 1e-6
#define OTHER_PLACE_TOLERANCE 1e-3

/* Row r of a run holds sample (r + shift) % period; with `strangers`, the odd rows hold very different ones.
 */
struct arrangement {
    int64_t rows, shift, period;
    bool strangers;
};

struct run {
    struct arrangement arrangement;
    yoke_array arrays[ONNX_MAX_PORTS];
};

#define SCOPED_RUN __attribute__((cleanup(free_run))) struct run
#define SCOPED_RUNNER __attribute__((cleanup(onnx_runner_close))) struct onnx_runner

static void free_run(struct run *run)
{
    for (int port = 0; port < ONNX_MAX_PORTS; port++)
        yoke_array_free(&run->arrays[port]);
}

/* In [0, 1). */
static double scatter(uint64_t key)
{
    for (int round = 0; round < 3; round++)
        key = (key ^ key >> 29 ^ 1) * 0x9e3779b97f4a7c15;
    return (double)(key >> 11) * 0x1p-53;
}

/* A sample's floats are positive, so that roots and logarithms of them are numbers. */
static void make_up(const struct recipe *recipe, const struct arrangement *arrangement, int port,
                    yoke_array *array)
{
    const int64_t count = yoke_shape_count(&array->shape), width = count / arrangement->rows;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = i / width, sample = (row + arrangement->shift) % arrangement->period;
        const bool stranger = arrangement->strangers && row % 2;
        const double random = scatter(((sample * width + i % width) * ONNX_MAX_PORTS + port) * 2 + stranger);
        const double real =
            stranger && recipe->stranger_scale ? (random - 0.5) * recipe->stranger_scale : 0.1 + 0.9 * random;
        const int integer = recipe->least_integer + (int)(random * recipe->integers);
        if (array->type == YOKE_FLOAT32)
            ((float *)array->data)[i] = (float)real;
        else if (array->type == YOKE_FLOAT64)
            ((double *)array->data)[i] = real;
        else if (array->type == YOKE_INT32)
            ((int32_t *)array->data)[i] = integer;
        else
            ((int64_t *)array->data)[i] = integer;
    }
}

static yoke_status create_arrays(const struct onnx_session *session, const struct onnx_layout *layout,
                                 const struct recipe *recipe, int ports, struct run *run)
{
    free_run(run);
    for (int port = 0; port < ports; port++) {
        yoke_shape shape = {layout->samples[port].rank + 1, {run->arrangement.rows}};
        for (int axis = 1; axis < shape.rank; axis++)
            shape.size[axis] = layout->samples[port].size[axis - 1];
        YOKE_TRY(yoke_array_create(&shape, session->ports[port].type, &run->arrays[port]));
        if (port < session->input_count)
            make_up(recipe, &run->arrangement, port, &run->arrays[port]);
    }
    return YOKE_OK;
}

static yoke_status trial_failure(yoke_status status)
{
    return YOKE_FAIL(status, "it fails on trial inputs: %s", yoke_error_message());
}

static yoke_status measure_batch(const struct onnx_session *session, int64_t rows, struct onnx_layout *layout)
{
    SCOPED_RUNNER runner;
    YOKE_TRY(onnx_runner_open(session, NULL, &runner));
    SCOPED_RUN run = {.arrangement = {rows, .period = rows}};
    yoke_shape shapes[ONNX_MAX_PORTS];
    int64_t bytes = 0;
    yoke_status status = YOKE_ERROR_INPUT;
    for (int recipe = 0; recipe < RECIPES && status == YOKE_ERROR_INPUT; recipe++) {
        YOKE_TRY(create_arrays(session, layout, &recipes[recipe], session->input_count, &run));
        status = onnx_runner_measure(&runner, run.arrays, shapes + session->input_count, &bytes);
    }
    if (status != YOKE_OK)
        return trial_failure(status);
    for (int port = 0; port < session->input_count; port++)
        bytes += yoke_shape_count(&run.arrays[port].shape) * yoke_type_bytes(run.arrays[port].type);
    layout->sample_bytes = MAX(bytes / rows, 1);
    for (int port = session->input_count; port < session->port_count; port++) {
        if (shapes[port].rank != session->ports[port].sample.rank + 1 || shapes[port].size[0] != rows)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "the output '%s' has the shape %s for %" PRId64
                             " samples, but its first axis must count them",
                             session->names[port], yoke_shape_format(&shapes[port]).text, rows);
        layout->samples[port] = sample_of(&shapes[port]);
    }
    return YOKE_OK;
}

yoke_status onnx_trial_measure(const struct onnx_session *session, struct onnx_layout *layout)
{
    layout->least_batch = session->fixed_batch;
    if (session->fixed_batch)
        return measure_batch(session, session->fixed_batch, layout);
    /* A graph that ends in squeeze() loses the first axis of a single sample. */
    struct onnx_layout single = *layout;
    layout->least_batch = measure_batch(session, 1, &single) == YOKE_OK ? 1 : 2;
    YOKE_TRY(measure_batch(session, 2, layout));
    for (int port = session->input_count; layout->least_batch == 1 && port < session->port_count; port++)
        if (!onnx_same_shape(&single.samples[port], &layout->samples[port]))
            return YOKE_FAIL(
                YOKE_ERROR_INPUT,
                "the shape of a sample's output '%s' depends on its values or on the rest of its batch",
                session->names[port]);
    return YOKE_OK;
}

static yoke_status try_run(const struct onnx_session *session, const struct onnx_layout *layout,
                           const struct recipe *recipe, struct run *run)
{
    SCOPED_RUNNER runner;
    YOKE_TRY(onnx_runner_open(session, NULL, &runner));
    YOKE_TRY(create_arrays(session, layout, recipe, session->port_count, run));
    const int64_t rows = run->arrangement.rows, batch = session->fixed_batch ? session->fixed_batch : rows;
    return onnx_runner_run(
        &runner, (struct onnx_batches){batch, batch},
        &(yoke_batch){.samples = rows, .inputs = run->arrays, .outputs = run->arrays + session->input_count});
}

/* Runs them all by the first recipe that the graph accepts. */
static yoke_status try_runs(const struct onnx_session *const *sessions, const struct onnx_layout *layout,
                            struct run *const *runs)
{
    yoke_status status = YOKE_ERROR_INPUT;
    for (int recipe = 0; recipe < RECIPES && status == YOKE_ERROR_INPUT; recipe++) {
        status = YOKE_OK;
        for (int i = 0; runs[i] && status == YOKE_OK; i++)
            status = try_run(sessions[i], layout, &recipes[recipe], runs[i]);
    }
    return status == YOKE_OK ? YOKE_OK : trial_failure(status);
}

static bool same_samples(const yoke_array *base, const yoke_array *array,
                         const struct arrangement *arrangement, double tolerance)
{
    const int64_t width = yoke_shape_count(&array->shape) / arrangement->rows;
    double largest = 0;
    for (int64_t i = 0; i < width * arrangement->period; i++)
        if (isfinite(yoke_array_value(base, i)))
            largest = fmax(largest, fabs(yoke_array_value(base, i)));
    for (int64_t row = 0; row < arrangement->rows; row += arrangement->strangers ? 2 : 1)
        for (int64_t i = 0; i < width; i++) {
            const double expected =
                yoke_array_value(base, (row + arrangement->shift) % arrangement->period * width + i);
            const double actual = yoke_array_value(array, row * width + i);
            if (!(actual == expected || fabs(actual - expected) <= tolerance * largest ||
                  (isnan(actual) && isnan(expected))))
                return false;
        }
    return true;
}

/* The name of an output in which a sample's result is not the one that it had in `base`; else NULL. */
static const char *changed_output(const struct onnx_session *session, const struct run *base,
                                  const struct run *run, double tolerance)
{
    for (int port = session->input_count; port < session->port_count; port++)
        if (!same_samples(&base->arrays[port], &run->arrays[port], &run->arrangement, tolerance))
            return session->names[port];
    return NULL;
}

/* More rows see more of an output that is a class, and cost little when samples are small. */
static int64_t trial_rows(const struct onnx_session *session, const struct onnx_layout *layout)
{
    enum { TRIAL_BYTES = 256 << 10 };
    return session->fixed_batch ? session->fixed_batch : MIN(MAX(TRIAL_BYTES / layout->sample_bytes, 3), 32);
}

yoke_status onnx_trial_independence(const struct onnx_session *session, const struct onnx_layout *layout)
{
    if (session->fixed_batch == 1)
        return YOKE_OK;
    const int64_t rows = trial_rows(session, layout);
    SCOPED_RUN base = {.arrangement = {rows, .period = rows}};
    SCOPED_RUN mixed = {.arrangement = {rows, .period = rows, .strangers = true}};
    SCOPED_RUN moved = {.arrangement = {session->fixed_batch ? rows : rows - 1, .shift = 1, .period = rows}};
    YOKE_TRY(try_runs((const struct onnx_session *[]){session, session, session}, layout,
                      (struct run *[]){&base, &mixed, &moved, NULL}));
    const char *output = changed_output(session, &base, &mixed, SAME_PLACE_TOLERANCE);
    if (!output)
        output = changed_output(session, &base, &moved, OTHER_PLACE_TOLERANCE);
    if (!output)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "a sample's output '%s' is random or depends on the rest of its batch, so the samples "
                     "cannot be shared out; export the model after eval() with the samples on the first "
                     "axis, or with a fixed batch of 1 to run each alone",
                     output);
}

yoke_status onnx_trial_agreement(const struct onnx_session *original, const struct onnx_layout *layout,
                                 const struct onnx_session *edited)
{
    const int64_t rows = trial_rows(edited, layout);
    SCOPED_RUN expected = {.arrangement = {rows, .period = rows}};
    SCOPED_RUN actual = {.arrangement = expected.arrangement};
    YOKE_TRY(try_runs((const struct onnx_session *[]){original, edited}, layout,
                      (struct run *[]){&expected, &actual, NULL}));
    const char *output = changed_output(original, &expected, &actual, OTHER_PLACE_TOLERANCE);
    return output ? YOKE_FAIL(YOKE_ERROR_INPUT, "the edit changes the output '%s'", output) : YOKE_OK;
}
