/* Loads the ONNX fixtures, and checks calls against their stored outputs. */
#include "cases.h"

#include <limits.h>
#include <math.h>
#include <string.h>

void need_onnx(void)
{
    if (!YOKE_WITH_ONNX)
        skip_because("this build has no ONNX Runtime");
}

const char *fixture(const char *format, ...)
{
    static char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/tests/onnx/data/", getenv("YOKE_SOURCE_DIR"));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + length, sizeof path - length, format, arguments);
    va_end(arguments);
    return path;
}

yoke_model *load_fixture(yoke_runtime *runtime, const char *name, const yoke_model_options *options)
{
    need_onnx();
    yoke_model *model;
    assert_ok(yoke_model_load(runtime, fixture("%s.onnx", name), options, &model));
    return model;
}

static yoke_array read_samples(const char *data, const yoke_port *port, int64_t first, int64_t samples,
                               bool other_type)
{
    static const yoke_type others[] = {YOKE_FLOAT64, YOKE_FLOAT32, YOKE_INT64, YOKE_INT32};
    yoke_array stored, array;
    assert_ok(yoke_array_read(fixture("%s.%s.npy", data, port->name),
                              other_type ? others[port->type] : port->type, &stored));
    yoke_shape shape = stored.shape;
    const int64_t bytes = yoke_shape_count(&shape) / FIXTURE_SAMPLES * yoke_type_bytes(stored.type);
    shape.size[0] = samples;
    assert_ok(yoke_array_create(&shape, stored.type, &array));
    for (int64_t i = 0; i < samples; i++)
        memcpy((char *)array.data + i * bytes, (char *)stored.data + (first + i) % FIXTURE_SAMPLES * bytes,
               bytes);
    yoke_array_free(&stored);
    return array;
}

struct call make_call(const yoke_model *model, const char *data, int64_t first, int64_t samples,
                      bool other_types)
{
    const yoke_signature *signature = yoke_model_get_signature(model);
    struct call call = {signature->input_count, .output_count = signature->output_count};
    for (int port = 0; port < call.input_count; port++)
        call.inputs[port] = read_samples(data, &signature->inputs[port], first, samples, other_types);
    for (int port = 0; port < call.output_count; port++) {
        call.expected[port] = read_samples(data, &signature->outputs[port], first, samples, other_types);
        yoke_array *output = &call.outputs[port];
        assert_ok(yoke_array_create(&call.expected[port].shape, call.expected[port].type, output));
        require(output->data, "no memory");
        memset(output->data, 0xff, yoke_shape_count(&output->shape) * yoke_type_bytes(output->type));
    }
    return call;
}

void free_call(struct call *call)
{
    for (int port = 0; port < 2; port++) {
        yoke_array_free(&call->inputs[port]);
        yoke_array_free(&call->outputs[port]);
        yoke_array_free(&call->expected[port]);
    }
}

double relative_error(const yoke_array *actual, const yoke_array *expected)
{
    assert_string_equal(yoke_shape_format(&actual->shape).text, yoke_shape_format(&expected->shape).text);
    double error = 0, largest = 1e-300;
    for (int64_t i = 0, count = yoke_shape_count(&expected->shape); i < count; i++) {
        require(!isnan(yoke_array_value(actual, i)), "value %ld was not written", (long)i);
        error = fmax(error, fabs(yoke_array_value(actual, i) - yoke_array_value(expected, i)));
        largest = fmax(largest, fabs(yoke_array_value(expected, i)));
    }
    return error / largest;
}

void check_call(yoke_model *model, const char *data, int64_t first, int64_t samples, bool other_types)
{
    struct call call = make_call(model, data, first, samples, other_types);
    assert_ok(yoke_model_run(model, call.inputs, call.outputs));
    for (int port = 0; port < call.output_count; port++) {
        const double error = relative_error(&call.outputs[port], &call.expected[port]);
        require(error <= TOLERANCE, "%s, %ld samples: the error is %g", data, (long)samples, error);
    }
    free_call(&call);
}

double process_figure(const char *file, const char *key)
{
    char line[256];
    double figure = NAN;
    snprintf(line, sizeof line, "/proc/self/%s", file);
    FILE *stream = fopen(line, "r");
    require(stream, "cannot read %s", line);
    while (fgets(line, sizeof line, stream))
        if (strncmp(line, key, strlen(key)) == 0)
            figure = strtod(line + strlen(key), NULL);
    fclose(stream);
    require(!isnan(figure), "%s has no %s", file, key);
    return figure;
}
