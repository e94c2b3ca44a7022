/* `yoke infer`: forecasts the samples of a .npy file with a transformer. */
#include "shared.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct job {
    struct run_settings settings;
    const char *model_path, *input_path, *output_path;
    int64_t steps, heads, repeat;

    yoke_runtime *runtime;
    yoke_model *model;
    yoke_array input, forecast;
    double *call_seconds, load_seconds;
};

static yoke_status parse(const struct command *command, int argc, char **argv, struct job *job)
{
    const struct command_option options[] = {
        {"output", 'o', "OUT.npy", "where to write [samples, steps, features]", .text = &job->output_path},
        {"steps", 0, "N", "frames to forecast (default: 2)", .integer = &job->steps, .min = 1,
         .max = YOKE_MAX_STEPS},
        {"heads", 0, "H", "attention heads, if the model's metadata does not give them",
         .integer = &job->heads, .min = 1, .max = 1 << 20},
        {"repeat", 0, "N", "forecast N times, as a simulation would, and time each call",
         .integer = &job->repeat, .min = 1, .max = 1e7},
        {0}};
    const char *operands[2];
    YOKE_TRY(parse_arguments(command, argc, argv,
                             (const struct command_option *[]){options, job->settings.options, NULL},
                             operands, 2));
    job->model_path = operands[0];
    job->input_path = operands[1];
    if (!job->output_path)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "name the output file with -o OUT.npy");
    return YOKE_OK;
}

static void draw_progress(void *context, int64_t done, int64_t samples)
{
    (void)context;
    show_progress("forecasting", done, samples);
}

static yoke_status load_model(struct job *job)
{
    const yoke_model_options options = {.heads = job->heads,
                                        .fix_alpha = !isnan(job->settings.alpha),
                                        .alpha = job->settings.alpha,
                                        .progress = draw_progress};
    YOKE_TRY(run_settings_start(&job->settings, &job->runtime));
    const double start = clock_seconds();
    YOKE_TRY(yoke_model_load(job->runtime, job->model_path, &options, &job->model));
    job->load_seconds = clock_seconds() - start;
    return YOKE_OK;
}

static yoke_status check_input(const struct job *job)
{
    const yoke_shape *shape = &job->input.shape;
    const yoke_model_sizes *sizes = yoke_model_get_sizes(job->model);
    if (shape->rank == 3 && shape->size[2] == sizes->features && shape->size[1] >= 1 &&
        shape->size[1] <= sizes->positions)
        return YOKE_OK;
    return YOKE_FAIL(
        YOKE_ERROR_INPUT,
        "%s has the shape %s, but %s takes [samples, frames, %" PRId64 "], with 1 to %" PRId64 " frames",
        job->input_path, yoke_shape_format(shape).text, job->model_path, sizes->features, sizes->positions);
}

static void print_call(FILE *stream, const struct job *job, double seconds)
{
    const yoke_model_report *report = yoke_model_get_report(job->model);
    fprintf(stream, "%9.4f s %10.1f samples/s   alpha %.3f  ", seconds, job->input.shape.size[0] / seconds,
            report->alpha);
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        if (uses_device(job->runtime, device))
            fprintf(stream, " %s %" PRId64, yoke_device_name(device), report->samples[device]);
    fputc('\n', stream);
}

static yoke_status forecast(struct job *job)
{
    const int64_t *size = job->input.shape.size;
    YOKE_TRY(
        yoke_array_create(&(yoke_shape){3, {size[0], job->steps, size[2]}}, YOKE_FLOAT32, &job->forecast));
    job->call_seconds = calloc(job->repeat, sizeof *job->call_seconds);
    if (!job->call_seconds)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the timings");
    for (int64_t call = 0; call < job->repeat; call++) {
        const double start = clock_seconds();
        YOKE_TRY(yoke_model_forecast(job->model, job->input.data, size[0], size[1], job->steps,
                                     job->forecast.data));
        job->call_seconds[call] = clock_seconds() - start;
        if (job->repeat > 1 && !job->settings.json) {
            fprintf(stderr, "call %-4" PRId64, call + 1);
            print_call(stderr, job, job->call_seconds[call]);
        }
    }
    return YOKE_OK;
}

static int64_t count_nonfinite_samples(const yoke_array *array)
{
    const int64_t sample_floats = array->shape.size[1] * array->shape.size[2];
    const float *values = array->data;
    int64_t count = 0;
    for (int64_t sample = 0; sample < array->shape.size[0]; sample++) {
        bool finite = true;
        for (int64_t i = 0; i < sample_floats; i++)
            finite &= isfinite(values[sample * sample_floats + i]) != 0;
        count += !finite;
    }
    return count;
}

static yoke_status report(struct job *job)
{
    const yoke_model_report *report = yoke_model_get_report(job->model);
    const double seconds = median(job->call_seconds, job->repeat);
    const int64_t nonfinite = count_nonfinite_samples(&job->forecast);
    if (nonfinite > 0)
        fprintf(stderr, "yoke: NaN or infinity in the forecast of %" PRId64 " of the samples; check %s\n",
                nonfinite, job->input_path);
    if (!job->settings.json) {
        printf("wrote %s %s under %s\n%-9s", job->output_path, yoke_shape_format(&job->forecast.shape).text,
               yoke_runtime_scheduler(job->runtime), job->repeat > 1 ? "median" : "took");
        print_call(stdout, job, seconds);
        return YOKE_OK;
    }
    return print_json(json_pack("{sf sf so so sI ss}", "seconds", seconds, "load_seconds", job->load_seconds,
                                "alpha", json_finite(report->alpha), "samples",
                                json_per_device(report->samples), "nonfinite_samples", (json_int_t)nonfinite,
                                "cpu_kernels", report->cpu_kernels),
                      job->runtime);
}

static yoke_status run_job(struct job *job)
{
    YOKE_TRY(yoke_array_read(job->input_path, YOKE_FLOAT32, &job->input));
    YOKE_TRY(check_output(job->output_path, (const char *[]){job->model_path, job->input_path, NULL}));
    YOKE_TRY(load_model(job));
    YOKE_TRY(check_input(job));
    YOKE_TRY(forecast(job));
    YOKE_TRY(yoke_array_write(job->output_path, &job->forecast));
    return report(job);
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {.steps = 2, .repeat = 1};
    run_settings_init(&job.settings);
    YOKE_TRY(parse(command, argc, argv, &job));
    const yoke_status status = run_job(&job);
    free(job.call_seconds);
    yoke_array_free(&job.forecast);
    yoke_array_free(&job.input);
    yoke_model_destroy(job.model);
    return run_settings_stop(job.runtime, status);
}

const struct command infer_command = {
    .name = "infer",
    .operands = "MODEL.safetensors IN.npy -o OUT.npy",
    .summary = "Forecast the next frames of each sample in [samples, frames, features] with a transformer.",
    .example = "yoke infer model.safetensors cubes.npy -o forecast.npy --steps 2",
    .run = run,
};
