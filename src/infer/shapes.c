/* Checks a call's arrays against the model's ports, and asks the model what follows from their shapes. */
#include "model.h"

#include "codelets/floating_point.h"
#include "codelets/shapes.h"
#include "schedulers/hash.h"
#include "src/io/reals.h"

#include <inttypes.h>

/* Of a chunk's arrays, unless the model says otherwise. */
#define CORE_CHUNK_BYTES (4 << 20)
#define DEVICE_CHUNK_BYTES (64 << 20)

static yoke_status wrong_shape(const yoke_model *model, int port, const yoke_shape *shape,
                               const yoke_shape *sample)
{
    char wanted[32 * YOKE_MAX_RANK] = "samples", *end = wanted + strlen(wanted);
    for (int axis = 0; axis < sample->rank; axis++)
        end +=
            sample->size[axis] < 0 ? sprintf(end, ", any") : sprintf(end, ", %" PRId64, sample->size[axis]);
    return YOKE_FAIL(YOKE_ERROR_INPUT, "the array for '%s' has the shape %s, but %s needs [%s]",
                     model->ports[port].name, yoke_shape_format(shape).text, model->definition.name, wanted);
}

static yoke_status size_samples(yoke_model *model)
{
    struct samples *samples = &model->samples;
    samples->input_count = model->definition.signature.input_count;
    samples->port_count = port_count(model);
    model->shapes_hash = HASH_SEED;
    for (int port = 0; port < samples->port_count; port++) {
        const yoke_shape *shape = &model->shapes[port];
        int64_t *bytes = &samples->sample_bytes[port];
        if (shape->rank >= YOKE_MAX_RANK ||
            !shape_bytes(shape, yoke_type_bytes(model->ports[port].type), bytes) || *bytes < 1 ||
            *bytes > INT64_MAX / (4 * YOKE_MAX_PORTS))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: no sample of '%s' can have the shape %s",
                             model->definition.name, model->ports[port].name, yoke_shape_format(shape).text);
        model->shapes_hash = hash_bytes(model->shapes_hash, shape->size, shape->rank * sizeof *shape->size);
    }
    return YOKE_OK;
}

static yoke_status lay_out(yoke_model *model)
{
    const yoke_model_definition *definition = &model->definition;
    const int inputs = definition->signature.input_count;
    double bytes = 1;
    for (int port = 0; port < port_count(model); port++) {
        if (port >= inputs)
            model->shapes[port] = model->ports[port].sample;
        double port_bytes = yoke_type_bytes(model->ports[port].type);
        for (int axis = 0; axis < model->shapes[port].rank; axis++)
            port_bytes *= larger(1, model->shapes[port].size[axis]);
        bytes += port_bytes;
    }
    yoke_call_layout layout = {model->shapes, model->steps, model->shapes + inputs,
                               .cpu_max_samples = 1 + (int64_t)(CORE_CHUNK_BYTES / bytes),
                               .device_max_samples = 1 + (int64_t)(DEVICE_CHUNK_BYTES / bytes)};
    if (definition->lay_out)
        YOKE_TRY(definition->lay_out(definition->context, &layout));
    /* StarPU counts a vector's elements in 32 bits. */
    model->cpu_max_samples = smaller(larger(layout.cpu_max_samples, 1), INT32_MAX);
    model->device_max_samples = smaller(larger(layout.device_max_samples, 1), INT32_MAX);
    return size_samples(model);
}

yoke_status shapes_lay_out(yoke_model *model, const yoke_array *inputs, int64_t steps)
{
    if (model->is_busy)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s serves one call at a time: call yoke_model_wait first",
                         model->definition.name);
    const int count = model->definition.signature.input_count;
    bool is_same = model->is_laid_out && steps == model->steps;
    for (int port = 0; port < count; port++) {
        if (!holds_samples(&inputs[port].shape, &model->ports[port].sample))
            return wrong_shape(model, port, &inputs[port].shape, &model->ports[port].sample);
        is_same = is_same && holds_samples(&inputs[port].shape, &model->shapes[port]);
    }
    if (is_same)
        return YOKE_OK;
    model->is_laid_out = false;
    model->steps = steps;
    for (int port = 0; port < count; port++)
        model->shapes[port] = sample_of(&inputs[port].shape);
    YOKE_TRY(lay_out(model));
    model->is_laid_out = true;
    return YOKE_OK;
}

yoke_status yoke_model_output_shapes(yoke_model *model, const yoke_array *inputs, int64_t steps,
                                     yoke_shape *outputs)
{
    YOKE_TRY(model_check_runtime(model));
    USE_DEFAULT_FLOATING_POINT();
    YOKE_TRY(shapes_lay_out(model, inputs, steps));
    const yoke_signature *signature = &model->definition.signature;
    for (int output = 0; output < signature->output_count; output++)
        outputs[output] =
            with_samples(&model->shapes[signature->input_count + output], inputs->shape.size[0]);
    return YOKE_OK;
}

static yoke_status check_array(const yoke_model *model, int port, int64_t *bytes)
{
    const yoke_array *array = &model->arrays[port];
    const yoke_port *wanted = &model->ports[port];
    const int64_t samples = model->arrays->shape.size[0];
    if (!holds_samples(&array->shape, &model->shapes[port]))
        return wrong_shape(model, port, &array->shape, &model->shapes[port]);
    if (array->shape.size[0] != samples)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the array for '%s' has %" PRId64 " samples, and that for '%s' %" PRId64,
                         wanted->name, array->shape.size[0], model->ports->name, samples);
    if ((unsigned)array->type > YOKE_INT64 ||
        yoke_type_is_integer(array->type) != yoke_type_is_integer(wanted->type))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the array for '%s' must hold %s", wanted->name,
                         yoke_type_is_integer(wanted->type) ? "integers" : "floats or doubles");
    if (!shape_bytes(&array->shape, 8, bytes))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the number of samples is %" PRId64, samples);
    *bytes = *bytes / 8 * yoke_type_bytes(array->type);
    if (samples > 0 && !array->data)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the %s array is NULL", wanted->name);
    return YOKE_OK;
}

yoke_status shapes_accept(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs)
{
    if (!inputs || !outputs)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a call needs an array for each input and each output");
    YOKE_TRY(shapes_lay_out(model, inputs, outputs->shape.rank > 1 ? outputs->shape.size[1] : 1));
    struct samples *samples = &model->samples;
    int64_t bytes[2 * YOKE_MAX_PORTS];
    for (int port = 0; port < samples->port_count; port++) {
        const bool is_output = port >= samples->input_count;
        model->arrays[port] = is_output ? outputs[port - samples->input_count] : inputs[port];
        YOKE_TRY(check_array(model, port, &bytes[port]));
        samples->data[port] = model->arrays[port].data;
        const uintptr_t start = (uintptr_t)samples->data[port];
        for (int other = 0; is_output && other < port; other++)
            if (start < (uintptr_t)samples->data[other] + bytes[other] &&
                (uintptr_t)samples->data[other] < start + bytes[port])
                return YOKE_FAIL(YOKE_ERROR_INPUT, "the %s and %s arrays overlap", model->ports[other].name,
                                 model->ports[port].name);
    }
    samples->count = inputs->shape.size[0];
    return YOKE_OK;
}
