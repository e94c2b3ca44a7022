/* A forecast as a task graph: the split cuts the samples into chunks, and the policy places them. */
#include "model.h"

#include "src/runtime/devices.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

/* A chunk is one task on two handles, or a team's pass over the caller's own arrays. */
struct chunk_work {
    starpu_data_handle_t input, output;
    struct pass pass;
};

struct call {
    struct forecast forecast; /* first, so that a codelet's pointer to it is one to the call */
    yoke_model *model;
    const float *input;
    float *output;
    int64_t samples, samples_done;
    pthread_mutex_t mutex;
};

static void count_chunk(struct forecast *forecast, int64_t samples)
{
    struct call *call = (struct call *)forecast;
    const yoke_model_options *options = &call->model->options;
    pthread_mutex_lock(&call->mutex);
    call->model->report.samples[worker_device(starpu_worker_get_id())] += samples;
    call->samples_done += samples;
    if (options->progress)
        options->progress(options->progress_context, call->samples_done, call->samples);
    pthread_mutex_unlock(&call->mutex);
}

static starpu_data_handle_t register_samples(const float *array, const yoke_chunk *chunk,
                                             int64_t sample_floats)
{
    starpu_data_handle_t handle;
    starpu_vector_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)(array + chunk->first * sample_floats),
                                chunk->count, sample_floats * sizeof(float));
    return handle;
}

static yoke_status submit_whole(struct call *call, const yoke_chunk *chunk, struct chunk_work *work)
{
    const int64_t features = call->model->sizes.features;
    work->input = register_samples(call->input, chunk, call->forecast.frames * features);
    work->output = register_samples(call->output, chunk, call->forecast.steps * features);
    /* A device then sends its result home at once, while it works on its next chunk. */
    starpu_data_set_wt_mask(work->output, 1 << STARPU_MAIN_RAM);

    struct starpu_task *task = starpu_task_create();
    task->cl = &chunk_codelet;
    task->cl_arg = &call->forecast;
    task->handles[0] = work->input;
    task->handles[1] = work->output;
    yoke_split_tag(call->model->split, chunk, task);
    return runtime_submit(call->model->runtime, task);
}

static struct pass shared_pass(const struct call *call, const yoke_chunk *chunk)
{
    const int64_t features = call->model->sizes.features;
    const int64_t frames = call->forecast.frames, steps = call->forecast.steps;
    return (struct pass){.model = call->forecast.model,
                         .samples = chunk->count,
                         .frames = frames,
                         .steps = steps,
                         .cores = chunk->cores,
                         .input = {(void *)call->input, chunk->first * frames * features, features},
                         .output = {call->output, chunk->first * steps * features, features}};
}

static yoke_status submit_chunks(struct call *call, const yoke_chunk *chunks, int64_t count,
                                 struct chunk_work *work)
{
    int64_t team_floats = 0;
    for (int64_t i = 0; i < count; i++)
        if (chunks[i].cores > 1) {
            work[i].pass = shared_pass(call, &chunks[i]);
            team_floats += pass_lay_out(&work[i].pass, NULL);
        } else
            YOKE_TRY(submit_whole(call, &chunks[i], &work[i]));

    YOKE_TRY(station_reserve(&call->model->team_station, team_floats));
    float *scratch = call->model->team_station.scratch;
    for (int64_t i = 0; i < count; i++)
        if (chunks[i].cores > 1) {
            scratch += pass_lay_out(&work[i].pass, scratch);
            YOKE_TRY(team_submit(call->model, &call->forecast, &chunks[i], &work[i].pass));
        }
    return YOKE_OK;
}

static yoke_status run_chunks(struct call *call)
{
    yoke_model *model = call->model;
    const yoke_chunk *chunks;
    int64_t count;
    YOKE_TRY(chunking_prepare(model, call->forecast.frames, call->forecast.steps));
    YOKE_TRY(yoke_split_plan(model->split, call->samples, &chunks, &count));
    struct chunk_work *work = calloc(count, sizeof *work);
    failure_record(&call->forecast.failure, work ? submit_chunks(call, chunks, count, work)
                                                 : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the chunks"));
    runtime_await(model->runtime);
    for (int64_t i = 0; work && i < count; i++)
        if (work[i].input) {
            starpu_data_unregister(work[i].input);
            starpu_data_unregister(work[i].output);
        }
    free(work);
    yoke_split_finish(model->split);
    model->report.alpha = (double)model->report.samples[YOKE_CPU] / call->samples;
    return failure_report(&call->forecast.failure);
}

static yoke_status check_call(const struct call *call)
{
    const int64_t frames = call->forecast.frames, steps = call->forecast.steps;
    const yoke_model_sizes *sizes = &call->model->sizes;
    if (call->samples < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the number of samples is %" PRId64, call->samples);
    if (frames < 1 || frames > sizes->positions)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "a sample has %" PRId64
                         " frames, but the model's table of positions allows 1 to %" PRId64,
                         frames, sizes->positions);
    if (steps < 1 || steps > YOKE_MAX_STEPS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%" PRId64 " steps were asked for, but 1 to %d are allowed", steps,
                         YOKE_MAX_STEPS);
    if (call->samples == 0)
        return YOKE_OK;
    if (!call->input || !call->output)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the %s array is NULL", call->input ? "output" : "input");
    const int64_t column_floats = call->samples * sizes->features;
    if ((uintptr_t)call->input < (uintptr_t)(call->output + column_floats * steps) &&
        (uintptr_t)call->output < (uintptr_t)(call->input + column_floats * frames))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the input and output arrays overlap");
    return YOKE_OK;
}

yoke_status yoke_model_forecast(yoke_model *model, const float *input, int64_t samples, int64_t frames,
                                int64_t steps, float *output)
{
    struct call call = {
        .forecast = {&model->transformer, model->stations, frames, steps, .chunk_done = count_chunk},
        .model = model,
        .input = input,
        .output = output,
        .samples = samples,
        .mutex = PTHREAD_MUTEX_INITIALIZER};
    YOKE_TRY(check_call(&call));
    YOKE_TRY(yoke_runtime_begin(model->runtime));
    model->report.alpha = NAN;
    memset(model->report.samples, 0, sizeof model->report.samples);
    const yoke_status status = samples > 0 ? run_chunks(&call) : YOKE_OK;
    yoke_runtime_end(model->runtime);
    return status;
}
