/* Converts the arrays of a call whose types are not those of the model's ports. */
#include "model.h"

#include "codelets/host_memory.h"

#include <stdlib.h>

#define PART_VALUES (1 << 16)

struct conversion {
    const char *name;
    yoke_type from_type;
    const void *from;
    void *to;
};

/* A type is only ever converted to the other one of its kind. */
static yoke_status convert_range(void *context, int64_t first, int64_t end)
{
    const struct conversion *job = context;
    const void *restrict from = job->from;
    void *restrict to = job->to;
    bool fits = true;
    switch (job->from_type) {
    case YOKE_FLOAT32:
        for (int64_t i = first; i < end; i++)
            ((double *)to)[i] = ((const float *)from)[i];
        break;
    case YOKE_FLOAT64:
        for (int64_t i = first; i < end; i++)
            ((float *)to)[i] = (float)((const double *)from)[i];
        break;
    case YOKE_INT32:
        for (int64_t i = first; i < end; i++)
            ((int64_t *)to)[i] = ((const int32_t *)from)[i];
        break;
    case YOKE_INT64:
        for (int64_t i = first; i < end; i++)
            fits &= !__builtin_add_overflow(((const int64_t *)from)[i], 0, &((int32_t *)to)[i]);
    }
    return fits ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "a value of '%s' does not fit in 32 bits", job->name);
}

static yoke_status convert(yoke_model *model, int port, bool on_all_cores)
{
    const yoke_array *array = &model->arrays[port];
    const yoke_port *wanted = &model->ports[port];
    void *copy = model->copies[port].data;
    const int64_t count = yoke_shape_count(&array->shape);
    struct conversion job = port < model->samples.input_count
                                ? (struct conversion){wanted->name, array->type, array->data, copy}
                                : (struct conversion){wanted->name, wanted->type, copy, array->data};
    return on_all_cores ? yoke_runtime_parallel_ranges(model->runtime, "convert", count, PART_VALUES,
                                                       convert_range, &job)
                        : convert_range(&job, 0, count);
}

static bool needs_copy(const yoke_model *model, int port)
{
    return model->arrays[port].type != model->ports[port].type && model->samples.count > 0;
}

yoke_status convert_inputs(yoke_model *model, bool on_all_cores)
{
    struct samples *samples = &model->samples;
    for (int port = 0; port < samples->port_count; port++) {
        if (!needs_copy(model, port))
            continue;
        const int64_t bytes = samples->count * samples->sample_bytes[port];
        if (bytes > model->copies[port].bytes) {
            free(model->copies[port].data);
            model->copies[port].bytes = 0;
            YOKE_TRY(host_allocate(bytes, &model->copies[port].data));
            model->copies[port].bytes = bytes;
        }
        samples->data[port] = model->copies[port].data;
        if (port < samples->input_count)
            YOKE_TRY(convert(model, port, on_all_cores));
    }
    return YOKE_OK;
}

yoke_status convert_outputs(yoke_model *model, bool on_all_cores)
{
    for (int port = model->samples.input_count; port < model->samples.port_count; port++)
        if (needs_copy(model, port))
            YOKE_TRY(convert(model, port, on_all_cores));
    return YOKE_OK;
}
