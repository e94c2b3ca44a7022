/* `yoke precision`: measures what each lower precision of each device costs in error, and gains in time. */
#include "infer_files.h"
#include "shared.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MAX_REPEAT 1000

struct job {
    struct run_settings settings;
    const char *model_path, *const *input_words;
    int64_t steps, heads, repeat;
    json_t *rows;
};

/* One device at one precision. */
struct trial {
    yoke_device device;
    yoke_precision precision;
    yoke_model *model;
    struct model_arrays arrays;
    int output_count;
    double seconds;
};

struct errors {
    double squares, reference_squares, worst_relative, worst_absolute;
    int64_t worst_sample, nonfinite_samples;
};

static double relative(double squares, double reference_squares)
{
    return squares == 0 ? 0 : sqrt(squares / reference_squares);
}

/* A sample that is not finite even in full precision says nothing about a lower one. */
static void add_sample(struct errors *errors, const struct trial *trial, const struct trial *full,
                       int64_t sample)
{
    double squares = 0, reference_squares = 0, worst = 0;
    for (int port = 0; port < full->output_count; port++) {
        if (yoke_type_is_integer(full->arrays.outputs[port].type))
            continue; /* labels and indices have no rounding error to measure */
        const int64_t count = yoke_shape_count(&full->arrays.outputs[port].shape) / full->arrays.samples;
        for (int64_t i = sample * count; i < (sample + 1) * count; i++) {
            const double reference = yoke_array_value(&full->arrays.outputs[port], i);
            const double value = yoke_array_value(&trial->arrays.outputs[port], i);
            const double error = isnan(value) ? INFINITY : fabs(value - reference);
            squares += error * error;
            reference_squares += reference * reference;
            worst = fmax(worst, error);
        }
    }
    if (!isfinite(reference_squares)) {
        errors->nonfinite_samples++;
        return;
    }
    errors->squares += squares;
    errors->reference_squares += reference_squares;
    errors->worst_absolute = fmax(errors->worst_absolute, worst);
    if (relative(squares, reference_squares) > errors->worst_relative) {
        errors->worst_relative = relative(squares, reference_squares);
        errors->worst_sample = sample;
    }
}

static yoke_status report_trial(struct job *job, const struct trial *trial, const struct trial *full)
{
    struct errors errors = {0};
    for (int64_t sample = 0; sample < full->arrays.samples; sample++)
        add_sample(&errors, trial, full, sample);
    if (errors.nonfinite_samples == full->arrays.samples)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has no sample with a finite result to compare",
                         job->input_words[0]);
    if (errors.nonfinite_samples > 0 && trial == full)
        fprintf(stderr, "yoke: leaving out %" PRId64 " of the samples, whose results hold NaN or infinity\n",
                errors.nonfinite_samples);

    const char *device = yoke_device_name(trial->device), *precision = yoke_precision_name(trial->precision);
    const double overall = relative(errors.squares, errors.reference_squares),
                 speedup = full->seconds / trial->seconds;
    if (!job->settings.json) {
        if (json_array_size(job->rows) == 0)
            puts("device  precision    seconds  speed-up  relative error  of worst sample  worst absolute");
        printf("%-7s %-9s %10.4f %9.2f", device, precision, trial->seconds, speedup);
        if (trial != full)
            printf(" %15.1e %16.1e %15.1e", overall, errors.worst_relative, errors.worst_absolute);
        putchar('\n');
        fflush(stdout);
    }
    json_t *row =
        json_pack("{ss ss sf so so so sI so sI}", "device", device, "precision", precision, "seconds",
                  trial->seconds, "speedup", json_finite(speedup), "relative_error", json_finite(overall),
                  "worst_relative_error", json_finite(errors.worst_relative), "worst_sample",
                  (json_int_t)errors.worst_sample, "worst_absolute_error", json_finite(errors.worst_absolute),
                  "nonfinite_samples", (json_int_t)errors.nonfinite_samples);
    return json_array_append_new(job->rows, row) == 0
               ? YOKE_OK
               : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the report");
}

static void draw_progress(void *trial, int64_t done, int64_t samples)
{
    show_progress(yoke_precision_name(((const struct trial *)trial)->precision), done, samples);
}

/* Does nothing more than load the model if the device lacks the precision. */
static yoke_status measure(struct job *job, yoke_runtime *runtime, struct trial *trial,
                           const struct trial *full)
{
    const yoke_model_options options = {.heads = job->heads,
                                        .precision = trial->precision,
                                        .progress = draw_progress,
                                        .progress_context = trial};
    YOKE_TRY(yoke_model_load(runtime, job->model_path, &options, &trial->model));
    if (yoke_model_get_report(trial->model)->precision[trial->device] != trial->precision)
        return YOKE_OK;
    trial->output_count = yoke_model_get_signature(trial->model)->output_count;
    YOKE_TRY(read_model_inputs(runtime, trial->model, job->input_words, &trial->arrays));
    YOKE_TRY(create_model_outputs(trial->model, &trial->arrays, job->steps, trial->arrays.outputs));
    double seconds[MAX_REPEAT];
    for (int64_t call = 0; call < job->repeat; call++) {
        const double start = clock_seconds();
        YOKE_TRY(yoke_model_run(trial->model, trial->arrays.inputs, trial->arrays.outputs));
        seconds[call] = clock_seconds() - start;
    }
    trial->seconds = median(seconds, job->repeat);
    return report_trial(job, trial, full);
}

/* In a runtime of its own, so that it computes every sample. */
static yoke_status measure_device(struct job *job, yoke_device device)
{
    yoke_runtime *runtime;
    job->settings.devices = yoke_device_name(device);
    YOKE_TRY(run_settings_start(&job->settings, &runtime));
    struct trial full = {device, .precision = YOKE_PRECISION_FULL};
    yoke_status status = measure(job, runtime, &full, &full);
    yoke_model_destroy(full.model);
    for (int precision = YOKE_PRECISION_TF32; status == YOKE_OK && precision <= YOKE_PRECISION_INT8;
         precision++) {
        struct trial trial = {device, .precision = precision};
        status = measure(job, runtime, &trial, &full);
        yoke_model_destroy(trial.model);
        free_model_arrays(&trial.arrays);
    }
    free_model_arrays(&full.arrays);
    return run_settings_stop(runtime, status);
}

static yoke_status measure_devices(struct job *job)
{
    yoke_runtime *runtime;
    bool used[YOKE_DEVICE_KINDS];
    YOKE_TRY(
        yoke_runtime_create(&(yoke_runtime_options){.devices = job->settings.devices, .cores = 1}, &runtime));
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        used[device] = uses_device(runtime, device);
    YOKE_TRY(yoke_runtime_destroy(runtime));
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++) {
        const size_t rows_before = json_array_size(job->rows);
        if (used[device])
            YOKE_TRY(measure_device(job, device));
        if (json_array_size(job->rows) == rows_before + 1 && !job->settings.json)
            printf("%-7s has no lower precision for this model\n", yoke_device_name(device));
    }
    return YOKE_OK;
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {.steps = 2, .repeat = 3};
    run_settings_init(&job.settings);
    const struct command_option options[] = {
        {"steps", 0, "N", "frames to forecast (default: 2)", .integer = &job.steps, .min = 1,
         .max = YOKE_MAX_STEPS},
        {"heads", 0, "H", "attention heads, if the model's metadata does not give them",
         .integer = &job.heads, .min = 1, .max = 1 << 20},
        {"repeat", 0, "N", "calls to take the median time of (default: 3)", .integer = &job.repeat, .min = 1,
         .max = MAX_REPEAT},
        {"devices", 0, "LIST",
         "any of cpu,cuda,opencl, each tried alone (default: the CPUs and every real accelerator)",
         .text = &job.settings.devices},
        {"cores", 0, "N", "CPU workers (default: one for each core)", .integer = &job.settings.cores,
         .min = 1, .max = 65536},
        json_option(&job.settings.json),
        {0}};
    char **operands;
    YOKE_TRY(parse_operand_list(command, argc, argv, (const struct command_option *[]){options, NULL}, 2,
                                &operands));
    job.model_path = operands[0];
    job.input_words = (const char *const *)operands + 1;
    json_auto_t *rows = job.rows = json_array();
    YOKE_TRY(measure_devices(&job));
    return job.settings.json ? print_json(json_pack("{sO}", "results", rows), NULL) : YOKE_OK;
}

const struct command precision_command = {
    .name = "precision",
    .operands = "MODEL [NAME=]IN.npy...",
    .summary =
        "Measure the error and the speed of each lower precision on your data, against full precision.",
    .example = "yoke precision model.safetensors cubes.npy --steps 2",
    .run = run,
};
