/* What commands share: the options that choose devices, the JSON report, a clock and progress. */
#include "shared.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct command_option json_option(bool *json)
{
    return (struct command_option){"json", .help = "print the result as one JSON object", .flag = json};
}

void run_settings_init(struct run_settings *settings)
{
    *settings = (struct run_settings){
        .alpha = NAN,
        .options = {
            {"devices", 0, "LIST", "any of cpu,cuda,opencl (default: the CPUs and every real accelerator)",
             .text = &settings->devices},
            {"cores", 0, "N", "CPU workers (default: one for each core)", .integer = &settings->cores,
             .min = 1, .max = 65536},
            {"alpha", 0, "A", "fix the CPUs' share of the work (default: learn it)", .real = &settings->alpha,
             .min = 0, .max = 1},
            {"trace", 0, "DIR", "record DIR/paje.trace, for ViTE and 'yoke trace'",
             .text = &settings->trace_directory},
            json_option(&settings->json),
        }};
}

yoke_status run_settings_start(const struct run_settings *settings, yoke_runtime **runtime)
{
    const yoke_runtime_options options = {.devices = settings->devices,
                                          .scheduler = settings->scheduler,
                                          .cores = (int)settings->cores,
                                          .join_launcher = settings->join_launcher,
                                          .trace_directory = settings->trace_directory};
    YOKE_TRY(yoke_runtime_create(&options, runtime));
    int count;
    const yoke_worker *workers = yoke_runtime_workers(*runtime, &count);
    for (int i = 0; i < count; i++)
        if (workers[i].emulated && !settings->json && yoke_runtime_rank(*runtime, NULL) == 0)
            fputs("yoke: the OpenCL device is really the CPU, so it shows the split but no speed-up\n",
                  stderr);
    return YOKE_OK;
}

yoke_status run_settings_stop(yoke_runtime *runtime, yoke_status status)
{
    if (status == YOKE_OK)
        return yoke_runtime_destroy(runtime);
    const struct saved_message cause = save_message();
    yoke_runtime_destroy(runtime);
    return YOKE_FAIL(status, "%s", cause.text);
}

struct saved_message save_message(void)
{
    struct saved_message message;
    snprintf(message.text, sizeof message.text, "%s", yoke_error_message());
    return message;
}

bool uses_device(const yoke_runtime *runtime, yoke_device device)
{
    int count;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    while (count > 0 && workers[count - 1].device != device)
        count--;
    return count > 0;
}

yoke_status check_output(const char *path, const char *const *inputs)
{
    struct stat target, input;
    for (; *inputs && stat(path, &target) == 0 && S_ISREG(target.st_mode); inputs++)
        if (stat(*inputs, &input) == 0 && input.st_dev == target.st_dev && input.st_ino == target.st_ino)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s is also an input, and would be lost: name another output",
                             path);
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    yoke_output_discard(output);
    return YOKE_OK;
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_per_device(const int64_t counts[YOKE_DEVICE_KINDS])
{
    json_t *object = json_object();
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        json_object_set_new(object, yoke_device_name(device), json_integer(counts[device]));
    return object;
}

yoke_status print_json(json_t *report, const yoke_runtime *runtime)
{
    if (!report)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the report cannot be written as JSON: is a name not UTF-8?");
    if (!json_object_get(report, "scheduler"))
        json_object_set_new(report, "scheduler",
                            runtime ? json_string(yoke_runtime_scheduler(runtime)) : json_null());
    json_dumpf(report, stdout, JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(report);
    return YOKE_OK;
}

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, int64_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

void show_progress(const char *label, int64_t done, int64_t total)
{
    static const char full[] = "########################################";
    const int width = sizeof full - 1;
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (done < total)
        fprintf(stderr, "%s [%-*.*s] %3d %%", label, width, (int)(width * done / total), full,
                (int)(100 * done / total));
}
