/* `yoke trace`: a recorded run's totals for each worker and kernel, and its timeline as SVG. */
#include "shared.h"
#include "timeline.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static yoke_status add_up(const yoke_trace *trace, struct trace_totals *totals)
{
    totals->workers = calloc(trace->worker_count, sizeof *totals->workers);
    totals->kernels = calloc(trace->kernel_count + 1, sizeof *totals->kernels);
    if (!totals->workers || !totals->kernels)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for the trace's totals");
    double first = INFINITY, last = -INFINITY;
    for (const yoke_trace_task *task = trace->tasks; task < trace->tasks + trace->task_count; task++) {
        struct total *const sums[] = {&totals->workers[task->worker], &totals->kernels[task->kernel]};
        for (int i = 0; i < 2; i++) {
            sums[i]->tasks++;
            sums[i]->busy_seconds += task->end_seconds - task->start_seconds;
        }
        first = fmin(first, task->start_seconds);
        last = fmax(last, task->end_seconds);
    }
    if (trace->task_count > 0) {
        totals->start_seconds = first;
        totals->seconds = last - first;
    }
    return YOKE_OK;
}

static double idle_seconds(const struct trace_totals *totals, int64_t worker)
{
    return fmax(0, totals->seconds - totals->workers[worker].busy_seconds);
}

static json_t *describe_total(const char *name, const struct total *total)
{
    return json_pack("{ss sI sf}", "name", name, "tasks", (json_int_t)total->tasks, "busy_seconds",
                     total->busy_seconds);
}

static json_t *describe(const yoke_trace *trace, const struct trace_totals *totals, const char *svg)
{
    json_t *workers = json_array(), *kernels = json_array(), *events = json_array();
    for (int64_t i = 0; i < trace->worker_count; i++) {
        json_t *worker = describe_total(trace->workers[i], &totals->workers[i]);
        json_object_set_new(worker, "idle_seconds", json_real(idle_seconds(totals, i)));
        json_array_append_new(workers, worker);
    }
    for (int64_t i = 0; i < trace->kernel_count; i++)
        json_array_append_new(kernels, describe_total(trace->kernels[i].name, &totals->kernels[i]));
    for (int64_t i = 0; i < trace->event_count; i++)
        json_array_append_new(events, json_pack("{sf ss}", "seconds",
                                                trace->events[i].seconds - totals->start_seconds, "text",
                                                trace->events[i].text));
    return json_pack("{sf sI so so so ss}", "seconds", totals->seconds, "tasks",
                     (json_int_t)trace->task_count, "workers", workers, "kernels", kernels, "events", events,
                     "svg", svg);
}

static void print_text(const yoke_trace *trace, const struct trace_totals *totals, const char *svg)
{
    printf("%" PRId64 " tasks in %.6f s; the timeline is %s\n", trace->task_count, totals->seconds, svg);
    printf("\n%10s %12s %12s %7s  %s\n", "tasks", "busy (s)", "idle (s)", "busy %", "worker");
    double all_busy = 0;
    for (int64_t i = 0; i < trace->worker_count; i++) {
        const struct total *total = &totals->workers[i];
        all_busy += total->busy_seconds;
        printf("%10" PRId64 " %12.6f %12.6f %7.1f  %s\n", total->tasks, total->busy_seconds,
               idle_seconds(totals, i),
               total->busy_seconds > 0 ? 100 * total->busy_seconds / totals->seconds : 0, trace->workers[i]);
    }
    printf("\n%10s %12s %12s %7s  %s\n", "tasks", "busy (s)", "mean (ms)", "share %", "kernel");
    for (int64_t i = 0; i < trace->kernel_count; i++) {
        const struct total *total = &totals->kernels[i];
        printf("%10" PRId64 " %12.6f %12.4f %7.1f  %s\n", total->tasks, total->busy_seconds,
               1e3 * total->busy_seconds / total->tasks,
               all_busy > 0 ? 100 * total->busy_seconds / all_busy : 0, trace->kernels[i].name);
    }
    enum { EVENTS_SHOWN = 8 };
    if (trace->event_count > 0)
        printf("\n%10s  the last events, of %" PRId64 "\n", "at (s)", trace->event_count);
    for (int64_t i = fmax(0, trace->event_count - EVENTS_SHOWN); i < trace->event_count; i++)
        printf("%10.6f  %s\n", trace->events[i].seconds - totals->start_seconds, trace->events[i].text);
}

static yoke_status report(const yoke_trace *trace, struct trace_totals *totals, const char *svg, bool json)
{
    YOKE_TRY(add_up(trace, totals));
    yoke_output *output;
    YOKE_TRY(yoke_output_open(svg, &output));
    write_timeline(trace, totals, yoke_output_stream(output));
    YOKE_TRY(yoke_output_commit(output));
    if (json)
        return print_json(describe(trace, totals, svg), NULL);
    print_text(trace, totals, svg);
    return YOKE_OK;
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    bool json = false;
    const char *operand, *svg = NULL;
    const struct command_option options[] = {
        {"output", 'o', "FILE.svg", "the timeline (default: DIR/timeline.svg)", .text = &svg},
        json_option(&json),
        {0}};
    YOKE_TRY(
        parse_arguments(command, argc, argv, (const struct command_option *[]){options, NULL}, &operand, 1));
    if (yoke_launcher_rank(NULL) != 0)
        return YOKE_OK;

    struct stat facts;
    char path[PATH_MAX], default_svg[PATH_MAX];
    const bool is_folder = stat(operand, &facts) == 0 && S_ISDIR(facts.st_mode);
    snprintf(path, sizeof path, "%s%s", operand, is_folder ? "/paje.trace" : "");
    yoke_trace trace;
    YOKE_TRY(yoke_trace_read(path, &trace));
    snprintf(default_svg, sizeof default_svg, "%s/timeline.svg", dirname(path));

    struct trace_totals totals = {0};
    const yoke_status status = report(&trace, &totals, svg ? svg : default_svg, json);
    free(totals.workers);
    free(totals.kernels);
    yoke_trace_free(&trace);
    return status;
}

const struct command trace_command = {
    .name = "trace",
    .operands = "DIR",
    .summary = "Total a run that --trace DIR recorded, and draw its timeline.",
    .example = "yoke run --trace run1 -- ./app && yoke trace run1",
    .run = run,
};
