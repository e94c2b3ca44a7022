/* Reads the workers, tasks and events of a Paje trace. */
#include <yoke/trace.h>

#include "src/io/input.h"
#include "src/io/paje.h"
#include "src/io/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    yoke_trace *trace;
    json_t *workers, *kernels; /* indexes, by alias */
    json_t *colours;           /* by alias */
    int64_t *running;          /* each worker's task; -1 if it has none */
};

static yoke_status read_time(const struct paje_line *line, double *seconds)
{
    *seconds = plain_number(line->fields[0]) / 1e3;
    if (isnan(*seconds))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": is damaged: '%.40s' is not a time", line->path,
                         line->number, line->fields[0]);
    return YOKE_OK;
}

static yoke_status add_worker(struct reader *reader, const struct paje_line *line)
{
    yoke_trace *trace = reader->trace;
    const int64_t index = trace->worker_count;
    if (!make_room(&trace->workers, index, sizeof *trace->workers) ||
        !make_room(&reader->running, index, sizeof *reader->running) ||
        json_object_set_new(reader->workers, line->fields[1], json_integer(index)) != 0 ||
        !(trace->workers[index] = strdup(line->fields[4])))
        return out_of_memory(line->path);
    reader->running[trace->worker_count++] = -1;
    return YOKE_OK;
}

/* Adds the kernel if it is new. -1 if memory ran out. */
static int find_kernel(struct reader *reader, const char *alias)
{
    const json_t *known = json_object_get(reader->kernels, alias);
    if (known)
        return (int)json_integer_value(known);
    yoke_trace *trace = reader->trace;
    const size_t prefix = strlen(PAJE_TASK_PREFIX);
    char *name = NULL;
    if (!make_room(&trace->kernels, trace->kernel_count, sizeof *trace->kernels) ||
        json_object_set_new(reader->kernels, alias, json_integer(trace->kernel_count)) != 0 ||
        !(name = strdup(strncmp(alias, PAJE_TASK_PREFIX, prefix) == 0 ? alias + prefix : alias)))
        return -1;
    trace->kernels[trace->kernel_count] =
        (yoke_trace_kernel){name, json_integer_value(json_object_get(reader->colours, alias))};
    return (int)trace->kernel_count++;
}

/* A task lasts until its worker's next state. */
static yoke_status change_state(struct reader *reader, const struct paje_line *line)
{
    yoke_trace *trace = reader->trace;
    const json_t *known = json_object_get(reader->workers, line->fields[1]);
    if (!known || !reader->running || strcmp(line->fields[2], PAJE_WORKER_STATE) != 0)
        return YOKE_OK;
    const int worker = (int)json_integer_value(known);
    double now;
    YOKE_TRY(read_time(line, &now));
    if (reader->running[worker] >= 0) {
        yoke_trace_task *task = &trace->tasks[reader->running[worker]];
        task->end_seconds = fmax(now, task->start_seconds);
        reader->running[worker] = -1;
    }
    if (line->kind != PAJE_TASK)
        return YOKE_OK;
    const int kernel = find_kernel(reader, line->fields[3]);
    if (kernel < 0 || !make_room(&trace->tasks, trace->task_count, sizeof *trace->tasks))
        return out_of_memory(line->path);
    reader->running[worker] = trace->task_count;
    trace->tasks[trace->task_count++] = (yoke_trace_task){now, now, worker, kernel};
    return YOKE_OK;
}

static yoke_status add_event(yoke_trace *trace, const struct paje_line *line)
{
    yoke_trace_event event;
    YOKE_TRY(read_time(line, &event.seconds));
    if (!make_room(&trace->events, trace->event_count, sizeof event) ||
        !(event.text = strdup(line->fields[3])))
        return out_of_memory(line->path);
    trace->events[trace->event_count++] = event;
    return YOKE_OK;
}

static yoke_status read_line(void *context, const struct paje_line *line)
{
    struct reader *reader = context;
    if (line->kind == PAJE_CONTAINER && strcmp(line->fields[2], "W") == 0)
        return add_worker(reader, line);
    if (line->kind == PAJE_STATE || line->kind == PAJE_TASK)
        return change_state(reader, line);
    if (line->kind == PAJE_EVENT && strcmp(line->fields[1], "prog_event") == 0)
        return add_event(reader->trace, line);
    if (line->kind == PAJE_VALUE && strcmp(line->fields[1], PAJE_WORKER_STATE) == 0 &&
        json_object_set_new(reader->colours, line->fields[0], json_integer(paje_colour(line))) != 0)
        return out_of_memory(line->path);
    return YOKE_OK;
}

yoke_status yoke_trace_read(const char *path, yoke_trace *trace)
{
    *trace = (yoke_trace){0};
    json_auto_t *workers = json_object(), *kernels = json_object(), *colours = json_object();
    struct reader reader = {trace, workers, kernels, colours, NULL};
    yoke_status status = paje_read(path, read_line, &reader);
    if (status == YOKE_OK && trace->worker_count == 0)
        status = YOKE_FAIL(YOKE_ERROR_INPUT,
                           "%s: has no StarPU workers: it is truncated, or from another tool", path);
    for (int64_t worker = 0; status == YOKE_OK && worker < trace->worker_count; worker++)
        if (reader.running[worker] >= 0)
            status = YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is truncated: it ends while %s is running a task", path,
                               trace->workers[worker]);
    free(reader.running);
    if (status != YOKE_OK)
        yoke_trace_free(trace);
    return status;
}

void yoke_trace_free(yoke_trace *trace)
{
    for (int64_t i = 0; i < trace->worker_count; i++)
        free(trace->workers[i]);
    for (int64_t i = 0; i < trace->kernel_count; i++)
        free(trace->kernels[i].name);
    for (int64_t i = 0; i < trace->event_count; i++)
        free(trace->events[i].text);
    free(trace->workers);
    free(trace->kernels);
    free(trace->tasks);
    free(trace->events);
    *trace = (yoke_trace){0};
}
