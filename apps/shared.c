/* What commands share: the options that choose devices, the JSON report, a clock and progress. */
#include "shared.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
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

void print_failure(void)
{
    if (*yoke_error_message())
        fprintf(stderr, "yoke: %s\n", yoke_error_message());
}

yoke_status run_settings_stop_ranks(yoke_runtime *runtime, yoke_status status)
{
    /* The launcher ends the job as soon as one rank exits with a failure, so all is said before they part. */
    if (status != YOKE_OK)
        fflush(stdout);
    if (runtime)
        status = yoke_runtime_agree(runtime, status);
    if (status != YOKE_OK && runtime) {
        if (yoke_runtime_rank(runtime, NULL) == 0)
            print_failure();
        yoke_error_set("%s", "");
    }
    return run_settings_stop(runtime, status);
}

bool on_any_rank(yoke_runtime *runtime, bool condition)
{
    return yoke_runtime_agree(runtime, condition ? YOKE_ERROR_INPUT : YOKE_OK) != YOKE_OK;
}

static double digest(const json_t *value)
{
    char text[4096] = "";
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY);
    uint64_t hash = 0;
    for (const char *next = text; *next; next++)
        hash = (hash * 257 + (unsigned char)*next) % 4503599627370449; /* a double holds it */
    return (double)hash;
}

yoke_status check_ranks_match(yoke_runtime *runtime, json_t *settings)
{
    const char *key;
    json_t *value;
    json_object_foreach (settings, key, value) {
        double first = digest(value);
        YOKE_TRY(yoke_runtime_broadcast(runtime, &first, 1));
        const yoke_status status =
            first == digest(value)
                ? YOKE_OK
                : YOKE_FAIL(YOKE_ERROR_INPUT,
                            "ranks 0 and %d differ in '%s'; give every rank the same data and options",
                            yoke_runtime_rank(runtime, NULL), key);
        YOKE_TRY(yoke_runtime_agree(runtime, status));
    }
    return YOKE_OK;
}

yoke_status create_indices(int64_t count, yoke_array *indices)
{
    return yoke_array_create(&(yoke_shape){1, {count}}, YOKE_FLOAT64, indices);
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

/* For a file that need not exist yet. */
static struct path resolve(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct path found;
    if (realpath(path, found.text))
        return found;
    if (!realpath(slash ? format_path("%.*s/", (int)(slash - path), path).text : ".", found.text))
        return format_path("%s", path);
    return format_path("%s/%s", found.text, slash ? slash + 1 : path);
}

yoke_status check_outputs_differ(const char *const *outputs)
{
    for (; *outputs; outputs++)
        for (const char *const *other = outputs + 1; *other; other++)
            if (strcmp(resolve(*outputs).text, resolve(*other).text) == 0 && strcmp(*other, "/dev/null") != 0)
                return YOKE_FAIL(YOKE_ERROR_INPUT, "two outputs would both be %s: name another", *other);
    return YOKE_OK;
}

yoke_status make_folder(const char *path)
{
    struct path parent = format_path("%s", path);
    for (char *slash = parent.text; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(parent.text, 0777);
    }
    struct stat facts;
    if (mkdir(path, 0777) != 0 && (errno != EEXIST || stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: cannot make this folder: %s", path, strerror(errno));
    return YOKE_OK;
}

yoke_status check_memory(double bytes, const char *what)
{
    const double present = (double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (bytes > present)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s needs %.3g GB of memory, and this machine has %.3g GB", what,
                         bytes * 1e-9, present * 1e-9);
    return YOKE_OK;
}

struct path format_path(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

struct path shell_word(const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_";
    const char *quote = path[strspn(path, plain)] || !*path ? "'" : "";
    struct path word = format_path("%s%s", quote, *path == '-' ? "./" : "");
    char *end = strchr(word.text, '\0');
    for (; *path && end < word.text + sizeof word.text - 6; path++)
        end = *path == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, path, 1);
    stpcpy(end, quote);
    return word;
}

json_t *json_numbers(const double *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_finite(values[i]));
    return array;
}

bool json_read_numbers(const json_t *array, double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(array, i)))
            return false;
        values[i] = json_number_value(json_array_get(array, i));
    }
    return json_array_size(array) == count;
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
