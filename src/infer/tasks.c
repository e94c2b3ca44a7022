/* A rank's samples as a task graph: the split cuts them into chunks, and the policy places those. */
#include "model.h"

#include "schedulers/hash.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* About what it takes to wake the workers, give them tasks and wait for them. */
#define TASKS_SECONDS 100e-6

struct chunk_state {
    struct task_count count;
    bool is_collected;
};

static int64_t count_computed(const struct tasks *tasks)
{
    return tasks->computed[YOKE_CPU] + tasks->computed[YOKE_CUDA] + tasks->computed[YOKE_OPENCL];
}

static void count_chunk(struct model_call *call, const yoke_place *place, int64_t samples, double seconds)
{
    struct tasks *tasks = (struct tasks *)((char *)call - offsetof(struct tasks, call));
    const yoke_model_options *options = &tasks->model->options;
    pthread_mutex_lock(&tasks->mutex);
    tasks->computed[place->device] += samples;
    if (place->device == YOKE_CPU)
        tasks->core_sample_seconds = isnan(seconds) ? 0 : seconds / samples;
    if (options->progress)
        options->progress(options->progress_context, count_computed(tasks),
                          tasks->computed_at_begin + tasks->samples->count);
    pthread_mutex_unlock(&tasks->mutex);
}

static int64_t team_samples(const yoke_model *model)
{
    return model->teamwork ? model->teamwork->team_samples(model->definition.context) : 0;
}

static yoke_status create_split(struct tasks *tasks)
{
    const yoke_model *model = tasks->model;
    const yoke_split_options options = {.where = model->where,
                                        .cpu_max_items = model->cpu_max_samples,
                                        .device_max_items = model->device_max_samples,
                                        .cpu_team_items = team_samples(model)};
    const char *slash = strrchr(model->definition.name, '/');
    char name[80];
    snprintf(name, sizeof name, "%.48s-%016" PRIx64, slash ? slash + 1 : model->definition.name,
             tasks->call.footprint);
    for (char *letter = name; *letter; letter++) /* it goes into traces and the state file */
        *letter = isascii(*letter) && isalnum(*letter) ? *letter : '-';
    return yoke_split_create(name, &options, &tasks->split);
}

static yoke_status reserve_chunks(struct tasks *tasks)
{
    if (tasks->chunk_count <= tasks->chunk_capacity)
        return YOKE_OK;
    free(tasks->states);
    free(tasks->handles);
    tasks->states = calloc(tasks->chunk_count, sizeof *tasks->states);
    tasks->handles = calloc(tasks->chunk_count * tasks->samples->port_count, sizeof(starpu_data_handle_t));
    tasks->chunk_capacity = tasks->states && tasks->handles ? tasks->chunk_count : 0;
    return tasks->chunk_capacity ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the chunks");
}

static yoke_status begin(struct engine *engine, const struct samples *samples, int64_t cpu_samples)
{
    struct tasks *tasks = (struct tasks *)engine;
    const yoke_model *model = tasks->model;
    tasks->samples = samples;
    tasks->computed_at_begin = count_computed(tasks);
    tasks->submitted = tasks->collected = tasks->first_uncollected = 0;
    if (!tasks->split)
        YOKE_TRY(create_split(tasks));
    if (cpu_samples != ANY_SHARE)
        YOKE_TRY(yoke_split_fix_alpha(tasks->split, (double)cpu_samples / samples->count));
    YOKE_TRY(yoke_split_plan(tasks->split, samples->count, &tasks->chunks, &tasks->chunk_count));
    YOKE_TRY(reserve_chunks(tasks));
    return model->teamwork
               ? model->teamwork->prepare(model->definition.context, tasks->chunks, tasks->chunk_count)
               : YOKE_OK;
}

static starpu_data_handle_t *handles_of(const struct tasks *tasks, int64_t chunk)
{
    return tasks->handles + chunk * tasks->samples->port_count;
}

static yoke_status submit_whole(struct tasks *tasks, int64_t index)
{
    const struct samples *samples = tasks->samples;
    const yoke_chunk *chunk = &tasks->chunks[index];
    starpu_data_handle_t *handles = handles_of(tasks, index);
    struct starpu_data_descr buffers[2 * YOKE_MAX_PORTS];
    for (int port = 0; port < samples->port_count; port++) {
        starpu_vector_data_register(&handles[port], STARPU_MAIN_RAM,
                                    (uintptr_t)sample_at(samples, port, chunk->first), chunk->count,
                                    samples->sample_bytes[port]);
        buffers[port] =
            (struct starpu_data_descr){handles[port], port < samples->input_count ? STARPU_R : STARPU_W};
        /* A device then sends its result home at once, while it works on its next chunk. */
        if (port >= samples->input_count)
            starpu_data_set_wt_mask(handles[port], 1 << STARPU_MAIN_RAM);
    }
    struct starpu_task *task =
        starpu_task_build(&model_codelet, STARPU_DATA_MODE_ARRAY, buffers, samples->port_count, 0);
    task->name = model_codelet.name; /* for traces, in place of "task_build" */
    task->cl_arg = &tasks->call;
    task->cl_arg_free = 0;
    yoke_split_tag(tasks->split, chunk, task);
    return runtime_submit_counted(&tasks->states[index].count, task);
}

static void feed(struct engine *engine, int64_t arrived)
{
    struct tasks *tasks = (struct tasks *)engine;
    const yoke_model *model = tasks->model;
    for (; tasks->submitted < tasks->chunk_count; tasks->submitted++) {
        const yoke_chunk *chunk = &tasks->chunks[tasks->submitted];
        if (chunk->first + chunk->count > arrived || (chunk->cores > 1 && starpu_task_get_current()))
            return;
        struct chunk_state *state = &tasks->states[tasks->submitted];
        *state = (struct chunk_state){.count.runtime = model->runtime};
        const struct team_chunk team = {&tasks->call, tasks->samples, tasks->split, chunk, &state->count};
        failure_record(&tasks->call.failure, chunk->cores > 1
                                                 ? model->teamwork->submit(model->definition.context, &team)
                                                 : submit_whole(tasks, tasks->submitted));
    }
}

static bool is_home(const struct tasks *tasks, int64_t chunk)
{
    int is_valid = tasks->states[chunk].count.unfinished == 0;
    for (int port = tasks->samples->input_count;
         is_valid && tasks->chunks[chunk].cores <= 1 && port < tasks->samples->port_count; port++)
        starpu_data_query_status(handles_of(tasks, chunk)[port], STARPU_MAIN_RAM, NULL, &is_valid, NULL);
    atomic_thread_fence(memory_order_acquire); /* StarPU answers without a lock */
    return is_valid;
}

static int64_t collect(struct engine *engine)
{
    struct tasks *tasks = (struct tasks *)engine;
    for (int64_t chunk = tasks->first_uncollected; chunk < tasks->submitted; chunk++) {
        struct chunk_state *state = &tasks->states[chunk];
        if (!state->is_collected && is_home(tasks, chunk)) {
            state->is_collected = true;
            tasks->collected++;
        }
        tasks->first_uncollected += chunk == tasks->first_uncollected && state->is_collected;
    }
    return tasks->collected;
}

static bool has_computed(const struct engine *engine, struct range samples)
{
    const struct tasks *tasks = (const struct tasks *)engine;
    for (int64_t index = tasks->first_uncollected; index < tasks->chunk_count; index++) {
        const yoke_chunk *chunk = &tasks->chunks[index];
        if (chunk->first >= samples.first + samples.count)
            break;
        if (chunk->first + chunk->count > samples.first &&
            (index >= tasks->submitted || !tasks->states[index].is_collected))
            return false;
    }
    return true;
}

static yoke_status end(struct engine *engine, double *finished_at)
{
    struct tasks *tasks = (struct tasks *)engine;
    if (tasks->collected < tasks->submitted)
        runtime_await(tasks->model->runtime);
    for (int64_t chunk = 0; chunk < tasks->submitted; chunk++) {
        *finished_at = fmax(*finished_at, tasks->states[chunk].count.finished_at);
        for (int port = 0; tasks->chunks[chunk].cores <= 1 && port < tasks->samples->port_count; port++)
            starpu_data_unregister(handles_of(tasks, chunk)[port]);
    }
    if (tasks->submitted > 0 && tasks->call.failure.status == YOKE_OK)
        yoke_split_finish(tasks->split);
    return failure_report(&tasks->call.failure);
}

void tasks_init(struct tasks *tasks, yoke_model *model)
{
    *tasks = (struct tasks){{begin, feed, collect, has_computed, end, runtime_clock},
                            {&model->definition, model->places, model->shapes, .chunk_done = count_chunk},
                            model,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void tasks_destroy(struct tasks *tasks)
{
    yoke_split_destroy(tasks->split);
    free(tasks->states);
    free(tasks->handles);
}

void tasks_begin_call(struct tasks *tasks)
{
    const yoke_model *model = tasks->model;
    memset(tasks->computed, 0, sizeof tasks->computed);
    tasks->call.failure.status = YOKE_OK;
    if (tasks->split_shapes == model->shapes_hash)
        return;
    yoke_split_destroy(tasks->split);
    tasks->split = NULL;
    tasks->split_shapes = model->shapes_hash;
    tasks->core_sample_seconds = 0;
    const uint64_t work =
        hash_word(hash_word(model->shapes_hash, model->fingerprint), model->options.precision);
    tasks->call.footprint = hash_text(hash_text(work, model->report.cpu_kernels),
                                      model->fingerprint ? "" : model->definition.name);
}

bool tasks_are_needless(const struct tasks *tasks)
{
    const yoke_model *model = tasks->model;
    const int64_t samples = model->samples.count;
    if (model->first_core < 0 || samples > model->cpu_max_samples || model->job.alpha < 1 ||
        runtime_is_traced(model->runtime))
        return false;
    const bool needs_one_core = model->where == STARPU_CPU && (model->job.members->cores == 1 ||
                                                               (samples == 1 && team_samples(model) == 0));
    return needs_one_core ||
           (tasks->core_sample_seconds > 0 && tasks->core_sample_seconds * samples < TASKS_SECONDS);
}

yoke_status tasks_do_without(struct tasks *tasks)
{
    const yoke_model *model = tasks->model;
    tasks->samples = &model->samples;
    tasks->computed_at_begin = 0;
    if (model->samples.count > 0)
        model_run_chunk(&tasks->call, &model->places[model->first_core], model->samples.count,
                        (void *const *)model->samples.data);
    return failure_report(&tasks->call.failure);
}
