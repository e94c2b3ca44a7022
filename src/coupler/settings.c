/* Completes a coupler's options from its model's shapes, and checks them against the other ranks'. */
#include "coupler.h"

#include "codelets/shapes.h"

#include <yoke/infer.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The TBL-Transformer's. */
#define DEFAULT_FRAMES 5
#define DEFAULT_FORECAST_FRAMES 2
#define MAX_EDGE 4096

static yoke_status check_ranges(const yoke_coupler_options *options, int components)
{
    const struct {
        const char *name;
        int64_t value, most;
    } limits[] = {{"components", components, MAX_COMPONENTS},
                  {"cube", options->cube, MAX_EDGE},
                  {"frames", options->frames, YOKE_MAX_STEPS},
                  {"forecast_frames", options->forecast_frames, YOKE_MAX_STEPS},
                  {"interval", options->interval, INT32_MAX},
                  {"forecast_interval", options->forecast_interval, INT32_MAX},
                  {"warm_up_steps", options->warm_up_steps, INT32_MAX},
                  {"rest_steps", options->rest_steps, INT32_MAX}};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        if (limits[i].value < 0 || limits[i].value > limits[i].most)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s is %" PRId64 "; 0 to %" PRId64 " are allowed",
                             limits[i].name, limits[i].value, limits[i].most);
    return YOKE_OK;
}

static yoke_status copy_scaling(yoke_coupler *coupler, int components)
{
    yoke_coupler_options *options = &coupler->options;
    double *offsets = coupler->scaling = calloc(components, 2 * sizeof(double));
    if (!offsets)
        return NO_MEMORY_FOR_COUPLER;
    double *scales = offsets + components;
    for (int i = 0; i < components; i++) {
        offsets[i] = options->offset ? options->offset[i] : 0;
        scales[i] = options->scale ? options->scale[i] : 1;
        if (!isfinite(offsets[i]) || !isnormal(scales[i]))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "component %d has the offset %g and the scale %g; both must be finite, and the "
                             "scale not 0",
                             i, offsets[i], scales[i]);
    }
    options->offset = offsets;
    options->scale = scales;
    return YOKE_OK;
}

/* How a sample's shape is read: an axis of frames, unless there is only one, then a frame's axes. These are
 * one flat axis, or z, y and x, or the components and those three. */
struct form {
    int time_axes, frame_axes;
};

static struct form form_of(const yoke_shape *sample, int64_t frame_components)
{
    const int frame_axes = sample->rank <= 2 ? 1 : frame_components > 1 || sample->rank > 4 ? 4 : 3;
    return (struct form){sample->rank > frame_axes, frame_axes};
}

static yoke_shape shape_in_form(struct form form, int64_t frames, int64_t frame_components, int64_t edge)
{
    yoke_shape shape = {0};
    if (form.time_axes)
        shape.size[shape.rank++] = frames;
    if (form.frame_axes != 3)
        shape.size[shape.rank++] = frame_components * (form.frame_axes == 1 ? edge * edge * edge : 1);
    for (int i = 0; i < 3 && form.frame_axes > 1; i++)
        shape.size[shape.rank++] = edge;
    return shape;
}

/* Makes `sequences` a batch of one sample, if the model's `sample` can hold its frames. */
static yoke_status match(const yoke_coupler *coupler, int64_t frame_components, const yoke_shape *sample,
                         struct sequences *sequences)
{
    const struct form form = form_of(sample, frame_components);
    const yoke_shape shape = shape_in_form(form, sequences->frames, frame_components, coupler->options.cube);
    sequences->array.shape = with_samples(&shape, 1);
    if (!holds_samples(&sequences->array.shape, sample) || (!form.time_axes && sequences->frames > 1))
        return YOKE_FAIL(
            YOKE_ERROR_INPUT,
            "a sample of the model's %s is %s, which is not %" PRId64 " frames of %" PRId64
            " cube(s) with an edge of %" PRId64 ", such as %s",
            sequences == &coupler->history ? "input" : "output", yoke_shape_format(sample).text,
            sequences->frames, frame_components, coupler->options.cube,
            yoke_shape_format(&(yoke_shape){2, {sequences->frames, coupler->frame_values}}).text);
    return YOKE_OK;
}

static int64_t frames_in(const yoke_shape *sample, int64_t frame_components, int64_t otherwise)
{
    if (!form_of(sample, frame_components).time_axes)
        return 1;
    return sample->size[0] > 0 ? sample->size[0] : otherwise;
}

static yoke_status resolve_input(yoke_coupler *coupler, int64_t frame_components, const yoke_shape *sample)
{
    yoke_coupler_options *options = &coupler->options;
    const int64_t last = sample->rank > 0 ? sample->size[sample->rank - 1] : YOKE_ANY_SIZE;
    if (!options->cube && last < 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the model's input, %s, does not tell a cube's edge; set `cube`",
                         yoke_shape_format(sample).text);
    if (!options->cube) {
        const double edge = sample->rank <= 2 ? round(cbrt((double)last / frame_components)) : (double)last;
        options->cube = (int64_t)fmin(fmax(edge, 1), MAX_EDGE);
    }
    if (!options->frames)
        options->frames = frames_in(sample, frame_components, DEFAULT_FRAMES);
    coupler->history.frames = options->frames;
    coupler->frame_values = frame_components * options->cube * options->cube * options->cube;
    return match(coupler, frame_components, sample, &coupler->history);
}

static yoke_status resolve_output(yoke_coupler *coupler, int64_t frame_components, const yoke_shape *port)
{
    yoke_coupler_options *options = &coupler->options;
    const int64_t wanted = options->forecast_frames
                               ? options->forecast_frames
                               : frames_in(port, frame_components, DEFAULT_FORECAST_FRAMES);
    yoke_shape batch;
    YOKE_TRY(yoke_model_output_shapes(coupler->model, &coupler->history.array, wanted, &batch));
    const yoke_shape sample = sample_of(&batch);
    if (!options->forecast_frames)
        options->forecast_frames = frames_in(&sample, frame_components, wanted);
    coupler->forecast.frames = options->forecast_frames;
    return match(coupler, frame_components, &sample, &coupler->forecast);
}

yoke_status settings_resolve(yoke_coupler *coupler, int components, const yoke_coupler_options *given)
{
    yoke_coupler_options *options = &coupler->options;
    if (given)
        *options = *given;
    YOKE_TRY(check_ranges(options, components));
    components = components ? components : 1;
    YOKE_TRY(copy_scaling(coupler, components));
    options->interval = options->interval ? options->interval : 1;
    options->forecast_interval = options->forecast_interval ? options->forecast_interval : options->interval;

    const yoke_signature *signature = yoke_model_get_signature(coupler->model);
    if (signature->input_count != 1 || signature->output_count != 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a coupled model has one input and one output, not %d and %d",
                         signature->input_count, signature->output_count);
    coupler->history.array.type = signature->inputs->type;
    coupler->forecast.array.type = signature->outputs->type;
    if (yoke_type_is_integer(signature->inputs->type) || yoke_type_is_integer(signature->outputs->type))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a coupled model takes and gives floats or doubles, not integers");
    const int64_t frame_components = options->joint_components ? components : 1;
    YOKE_TRY(resolve_input(coupler, frame_components, &signature->inputs->sample));
    return resolve_output(coupler, frame_components, &signature->outputs->sample);
}

struct settings settings_of(const yoke_coupler *coupler)
{
    const yoke_coupler_options *options = &coupler->options;
    const int64_t components = coupler->block.components;
    /* Short enough for a double to hold. */
    const int64_t scaling = (int64_t)(checksum_of(coupler->scaling, 2 * components * sizeof(double)) >> 12);
    return (struct settings){{{"components", components},
                              {"cube", options->cube},
                              {"frames", options->frames},
                              {"interval", options->interval},
                              {"joint_components", options->joint_components},
                              {"the bytes of an input value", yoke_type_bytes(coupler->history.array.type)},
                              {"the checksum of offset and scale", scaling},
                              {"forecast_frames", options->forecast_frames},
                              {"forecast_interval", options->forecast_interval},
                              {"warm_up_steps", options->warm_up_steps},
                              {"rest_steps", options->rest_steps}}};
}

yoke_status settings_compare(yoke_coupler *coupler)
{
    const struct settings settings = settings_of(coupler);
    double least[SETTINGS][2];
    for (int i = 0; i < SETTINGS; i++) {
        least[i][0] = (double)settings.entries[i].value;
        least[i][1] = -least[i][0];
    }
    YOKE_TRY(comm_reduce(runtime_comm(coupler->runtime), (double *)least, 2 * SETTINGS, YOKE_MIN));
    for (int i = 0; i < SETTINGS; i++)
        if (least[i][0] != -least[i][1])
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "%s is %.0f on one rank and %.0f on another; all need the same",
                             settings.entries[i].name, least[i][0], -least[i][1]);
    return YOKE_OK;
}
