/* What commands share: the options that choose devices, the JSON report, a clock and progress. */
#ifndef YOKE_APPS_SHARED_H
#define YOKE_APPS_SHARED_H

#include "command.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>

/* An array that is freed when it goes out of scope. */
#define SCOPED_ARRAY __attribute__((cleanup(yoke_array_free))) yoke_array

/* The options of every command that runs tasks. It points into itself, so do not copy it. */
struct run_settings {
    bool json;
    const char *devices, *trace_directory;
    int64_t cores;
    double alpha;          /* NaN unless fixed */
    const char *scheduler; /* the command's default policy; NULL: the library's */
    bool join_launcher;
    struct command_option options[8];
};

void run_settings_init(struct run_settings *settings);
yoke_status run_settings_start(const struct run_settings *settings, yoke_runtime **runtime);
/* Destroys the runtime, which writes any trace. Returns `status`, or if that is YOKE_OK the trace's. */
yoke_status run_settings_stop(yoke_runtime *runtime, yoke_status status);
/* Prints the current message, if there is one. */
void print_failure(void);
/* As run_settings_stop, for a command on all ranks: they agree on the status, and rank 0 prints the message.
 */
yoke_status run_settings_stop_ranks(yoke_runtime *runtime, yoke_status status);
bool uses_device(const yoke_runtime *runtime, yoke_device device);

/* All ranks call these two. The second fails, naming the key, unless each has rank 0's JSON object. */
bool on_any_rank(yoke_runtime *runtime, bool condition);
yoke_status check_ranks_match(yoke_runtime *runtime, json_t *settings);

/* An array whose data are `count` of int64_t. */
yoke_status create_indices(int64_t count, yoke_array *indices);

/* A copy of yoke_error_message(), to outlast calls that may replace it. */
struct saved_message {
    char text[2048];
};
struct saved_message save_message(void);

/* With the cause in errno: the user's mistake, or the system's failure. */
static inline yoke_status cannot_read(const char *path)
{
    const bool is_system = errno == EIO || errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    return YOKE_FAIL(is_system ? YOKE_ERROR_SYSTEM : YOKE_ERROR_INPUT, "%s: cannot read it: %m", path);
}

/* Fails before long work if `path` cannot be written, or is one of `inputs`, which ends with NULL. */
yoke_status check_output(const char *path, const char *const *inputs);
/* Fails if two of `outputs`, which ends with NULL, are the same file. */
yoke_status check_outputs_differ(const char *const *outputs);
/* Makes the folder and its parents, unless they are there. */
yoke_status make_folder(const char *path);
/* Refuses at once what would not fit in this machine's memory. */
yoke_status check_memory(double bytes, const char *what);

/* One that is cut short is still too long to be opened. */
struct path {
    char text[PATH_MAX + 1];
};
struct path format_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A path as one word of a command that is printed for the user to run. */
struct path shell_word(const char *path);

struct command_option json_option(bool *json);
/* null for NaN or infinity, which JSON lacks. */
json_t *json_finite(double value);
json_t *json_numbers(const double *values, size_t count);
/* False unless `array` is exactly `count` numbers. */
bool json_read_numbers(const json_t *array, double *values, size_t count);
/* {"cpu": ..., "cuda": ..., "opencl": ...} */
json_t *json_per_device(const int64_t counts[YOKE_DEVICE_KINDS]);
/* Prints and frees `report`, adding "scheduler" if it has none: the runtime's policy, or null. */
yoke_status print_json(json_t *report, const yoke_runtime *runtime);

double clock_seconds(void);
/* Sorts `values`. */
double median(double *values, int64_t count);

/* Draws a bar on standard error if that is a terminal; done == total erases it. */
void show_progress(const char *label, int64_t done, int64_t total);

#endif
