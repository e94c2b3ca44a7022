/* Seeded models and inputs, with the forecasts that PyTorch gives for them in float64 (make_fixtures.py). */
#include "cases.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define UNWRITTEN 12345.0F

/* The width, the heads, the two depths and the feed-forward width. */
#define SIZES(w, h, encoder, decoder, hidden)                                             \
    .width = (w), .heads = (h), .encoder_layers = (encoder), .decoder_layers = (decoder), \
    .encoder_hidden = (hidden), .decoder_hidden = (hidden)
#define ODD SIZES(72, 3, 2, 3, 100), .features = 5, .positions = 64
#define WIDE SIZES(330, 5, 1, 2, 1100), .features = 45, .positions = 8
#define ENCODER(layers) SIZES(330, 5, layers, 0, 1100), .features = 45, .positions = 130, .encoder_only = true
#define ACTIVATION(kind) .encoder_activation = (kind), .decoder_activation = (kind)
#define NO_LAST_NORMS .no_encoder_norm = true, .no_decoder_norm = true

static const yoke_model_sizes odd = {ODD}, wide = {WIDE}, full = {0};
static const yoke_model_sizes narrow = {SIZES(10, 2, 1, 1, 7), .features = 3, .positions = 1100};
static const yoke_model_sizes pre_norm = {WIDE, ACTIVATION(YOKE_GELU), .norm_first = true};
static const yoke_model_sizes pre_norm_bare = {ODD, NO_LAST_NORMS, .norm_first = true, .causal = true};
static const yoke_model_sizes post_norm_bare = {ODD, NO_LAST_NORMS, ACTIVATION(YOKE_GELU_TANH),
                                                .epsilon = 0.01};
static const yoke_model_sizes encoder = {ENCODER(2)};
static const yoke_model_sizes encoder_causal = {ENCODER(3), NO_LAST_NORMS, ACTIVATION(YOKE_GELU),
                                                .norm_first = true, .causal = true};

static void silence_hidden_units(yoke_tensor_entry *entry, float *values)
{
    for (int64_t i = 0; strstr(entry->name, "linear1.bias") && i < entry->shape.size[0]; i++)
        values[i] -= 0.625F;
}

/* Hidden unit i is scaled up by linear1 and down by linear2, which leaves a ReLU network as it was. */
void unbalance_hidden_units(yoke_tensor_entry *entry, float *values)
{
    const int64_t count = yoke_shape_count(&entry->shape), hidden = 1100;
    for (int64_t i = 0; i < count; i++)
        if (strstr(entry->name, "linear1"))
            values[i] = ldexpf(values[i], i / (count / hidden) * 7 % 41 - 20);
        else if (strstr(entry->name, "linear2.weight"))
            values[i] = ldexpf(values[i], 20 - i % hidden * 7 % 41);
}

static struct test_case cases[] = {
    {"odd", "odd.safetensors", &odd, .frames = 7},
    {"one_frame", "odd.safetensors", &odd, .frames = 1},
    {"many_steps", "odd.safetensors", &odd, .frames = 3},
    {"many_frames", "odd.safetensors", &odd, .frames = 50},
    {"wide", "wide.safetensors", &wide, .frames = 6},
    {"wide_many_steps", "wide.safetensors", &wide, .frames = 2},
    {"sparse", "sparse.safetensors", &wide, .frames = 6, .edit = silence_hidden_units},
    {"long", "long.safetensors", &narrow, .frames = 1100},
    {"full", "full.safetensors", &full, .frames = 5},
    {"pre_norm", "pre_norm.safetensors", &pre_norm, .frames = 6},
    {"pre_norm_bare", "pre_norm_bare.safetensors", &pre_norm_bare, .frames = 3},
    {"post_norm_bare", "post_norm_bare.safetensors", &post_norm_bare, .frames = 7},
    {"encoder", "encoder.safetensors", &encoder, .frames = 6},
    {"encoder_one_frame", "encoder.safetensors", &encoder, .frames = 1},
    {"encoder_causal", "encoder_causal.safetensors", &encoder_causal, .frames = 130},
    {"exported", .frames = 3},
    {"float16", .frames = 3},
    {"bfloat16", .frames = 3},
};

static char *data_path(const char *name, const char *extension)
{
    char *path;
    require(asprintf(&path, "%s/tests/infer/data/%s.%s", getenv("YOKE_SOURCE_DIR"), name, extension) > 0,
            "no memory");
    return path;
}

static void prepare(struct test_case *test)
{
    char *path = data_path(test->name, "npy");
    assert_ok(yoke_array_read(path, YOKE_FLOAT32, &test->expected));
    free(path);
    const int64_t *size = test->expected.shape.size;
    test->samples = size[0];
    test->steps = size[1];
    assert_ok(
        yoke_array_create(&(yoke_shape){3, {size[0], test->frames, size[2]}}, YOKE_FLOAT32, &test->input));
    float *values = test->input.data;
    for (uint64_t i = 0; i < (uint64_t)yoke_shape_count(&test->input.shape); i++)
        values[i] = (float)((i * i * 2654435761 + i * 40503) % 65521) / 16384 - 2;
    if (!test->sizes)
        test->model_path = data_path(test->name, "safetensors");
    else if (access(test->model_path, F_OK) != 0)
        assert_ok(yoke_model_write_seeded(test->model_path, test->sizes, 0));
    if (test->edit)
        copy_model(test->model_path, test->model_path, (const char *[]){"heads", "5", NULL}, test->edit);
}

const struct test_case *find_case(const char *name)
{
    struct test_case *test = cases;
    while (strcmp(test->name, name) != 0)
        test++;
    if (!test->input.data)
        prepare(test);
    return test;
}

yoke_runtime *start_runtime(const char *devices, const char *scheduler, int cores)
{
    if (!YOKE_WITH_OPENCL && strstr(devices, "opencl"))
        skip_because("this build has no OpenCL");
    yoke_runtime *runtime;
    const yoke_runtime_options options = {.devices = devices, .scheduler = scheduler, .cores = cores};
    const yoke_status status = yoke_runtime_create(&options, &runtime);
    if (status == YOKE_ERROR_INPUT && strstr(devices, "cuda") && strstr(yoke_error_message(), "cuda"))
        skip_because("there is no CUDA device");
    assert_ok(status);
    assert_string_equal(yoke_runtime_scheduler(runtime), scheduler ? scheduler : "hybrid-alpha");
    return runtime;
}

yoke_model *load_model(yoke_runtime *runtime, const char *path, const yoke_model_options *options)
{
    yoke_model *model;
    assert_ok(yoke_model_load(runtime, path, options, &model));
    return model;
}

static int64_t forecast_floats(const struct test_case *test)
{
    return test->steps * test->expected.shape.size[2];
}

yoke_runtime *runtime;
yoke_model *model;

int stop(void **state)
{
    (void)state;
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
    model = NULL;
    runtime = NULL;
    return unsetenv("YOKE_CPU_KERNELS");
}

double sample_error(const struct test_case *test, const float *output, int64_t sample)
{
    const float *expected = test->expected.data;
    double error = 0, size = 0;
    for (int64_t i = sample * forecast_floats(test); i < (sample + 1) * forecast_floats(test); i++) {
        error += pow((double)output[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    return sqrt(error / size);
}

void check_output(const struct test_case *test, const float *output, int64_t samples)
{
    for (int64_t sample = 0; sample < samples; sample++)
        require(sample_error(test, output, sample) < TOLERANCE, "%s: sample %ld of %ld is off by %g",
                test->name, (long)sample, (long)samples, sample_error(test, output, sample));
}

const yoke_model_report *check_forecast(yoke_model *model, const struct test_case *test, int64_t samples)
{
    const int64_t floats = samples * forecast_floats(test), guard = 64;
    float *room = malloc((floats + 2 * guard) * sizeof *room), *output = room + guard;
    require(room, "no memory");
    for (int64_t i = -guard; i < floats + guard; i++)
        output[i] = i < 0 || i >= floats ? UNWRITTEN : NAN;
    assert_ok(yoke_model_forecast(model, test->input.data, samples, test->frames, test->steps, output));
    check_output(test, output, samples);
    for (int64_t i = 0; i < guard; i++)
        assert_true(room[i] == UNWRITTEN && output[floats + i] == UNWRITTEN);
    free(room);
    const yoke_model_report *report = yoke_model_get_report(model);
    assert_int_equal(report->samples[YOKE_CPU] + report->samples[YOKE_CUDA] + report->samples[YOKE_OPENCL],
                     samples);
    return report;
}

void check_nans_stay_in_their_samples(yoke_model *model)
{
    const struct test_case *test = find_case("sparse");
    static float input[40][6][45], clean[40][3][45], output[40][3][45];
    memcpy(input, test->input.data, sizeof input);
    assert_ok(yoke_model_forecast(model, **input, 40, 6, 3, **clean));
    input[3][0][44] = NAN;
    input[17][5][0] = INFINITY;
    assert_ok(yoke_model_forecast(model, **input, 40, 6, 3, **output));
    for (int sample = 0; sample < 40; sample++)
        if (sample == 3 || sample == 17)
            assert_true(isnan(output[sample][0][0]) && isnan(output[sample][2][44]));
        else
            assert_memory_equal(output[sample], clean[sample], sizeof clean[sample]);
}

struct edited {
    yoke_tensor_entry entries[256];
    float *values[256];
};

static yoke_status edited_values(void *context, int64_t index, float *values)
{
    struct edited *edited = context;
    memcpy(values, edited->values[index], yoke_shape_count(&edited->entries[index].shape) * sizeof *values);
    return YOKE_OK;
}

void copy_model(const char *from, const char *to, const char *const *metadata, tensor_edit *edit)
{
    yoke_tensors *file;
    assert_ok(yoke_tensors_open(from, &file));
    static struct edited edited;
    int64_t count = 0;
    for (int64_t i = 0; i < yoke_tensors_count(file); i++) {
        const yoke_tensor *tensor = yoke_tensors_at(file, i);
        yoke_tensor_entry *entry = &edited.entries[count];
        *entry = (yoke_tensor_entry){yoke_tensor_name(tensor), *yoke_tensor_shape(tensor)};
        edited.values[count] = malloc(yoke_shape_count(&entry->shape) * sizeof(float));
        assert_ok(yoke_tensor_read(tensor, 0, yoke_shape_count(&entry->shape), edited.values[count]));
        if (edit)
            edit(entry, edited.values[count]);
        if (entry->name)
            count++;
        else
            free(edited.values[count]);
    }
    assert_ok(yoke_tensors_write(to, edited.entries, count, metadata, edited_values, &edited));
    while (count > 0)
        free(edited.values[--count]);
    yoke_tensors_close(file);
}
