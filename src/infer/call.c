/* A call of a model, blocking or not, from the caller's arrays to the ranks' agreement on its outcome. */
#include "model.h"

#include "codelets/floating_point.h"

#include <math.h>
#include <sched.h>

static void poll_job(void *job)
{
    job_progress(job);
}

/* The calling thread takes no task until its samples have come or gone. Without a single-copy transport, a
 * message moves a few fragments each time that both ends look at it, and an accelerator would starve. */
static void await_delivery(struct job *job)
{
    while (!courier_has_delivered(&job->courier) && !job_progress(job))
        sched_yield();
}

static yoke_status start(yoke_model *model)
{
    YOKE_TRY(convert_inputs(model, true));
    model->poller = (struct runtime_poller){poll_job, &model->job, .suits_tasks = true};
    YOKE_TRY(job_start(&model->job, &model->samples, model->shapes_hash));
    if (job_has_messages(&model->job))
        runtime_add_poller(model->runtime, &model->poller);
    await_delivery(&model->job);
    return YOKE_OK;
}

static yoke_status report(yoke_model *model)
{
    double samples[YOKE_DEVICE_KINDS], total = 0;
    for (int kind = 0; kind < YOKE_DEVICE_KINDS; kind++)
        samples[kind] = (double)model->tasks.computed[kind];
    YOKE_TRY(comm_reduce(model->comm, samples, YOKE_DEVICE_KINDS, YOKE_SUM));
    for (int kind = 0; kind < YOKE_DEVICE_KINDS; kind++)
        total += (double)(model->report.samples[kind] = (int64_t)samples[kind]);
    model->report.alpha = total > 0 ? samples[YOKE_CPU] / total : NAN;
    model->report.moved_samples = model->job.moved_samples;
    return YOKE_OK;
}

static yoke_status finish(yoke_model *model)
{
    while (job_has_messages(&model->job) && !job_progress(&model->job))
        runtime_take_turn(model->runtime);
    runtime_remove_poller(model->runtime, &model->poller);
    YOKE_TRY(job_end(&model->job));
    YOKE_TRY(convert_outputs(model, true));
    return report(model);
}

static yoke_status run_with_tasks(yoke_model *model)
{
    YOKE_TRY(yoke_runtime_begin(model->runtime));
    yoke_status status = start(model);
    if (status == YOKE_OK)
        status = finish(model);
    runtime_leave(model->runtime);
    return status;
}

static yoke_status accept(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs)
{
    YOKE_TRY(shapes_accept(model, inputs, outputs));
    tasks_begin_call(&model->tasks);
    return YOKE_OK;
}

static yoke_status run_here(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs)
{
    YOKE_TRY(accept(model, inputs, outputs));
    if (model->comm->size > 1 || !tasks_are_needless(&model->tasks))
        return run_with_tasks(model);
    YOKE_TRY(convert_inputs(model, false));
    YOKE_TRY(tasks_do_without(&model->tasks));
    YOKE_TRY(convert_outputs(model, false));
    return report(model);
}

static yoke_status run(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs)
{
    USE_DEFAULT_FLOATING_POINT();
    return comm_finish(model->comm, run_here(model, inputs, outputs));
}

yoke_status yoke_model_run(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs)
{
    YOKE_TRY(model_check_runtime(model));
    return run(model, inputs, outputs);
}

yoke_status yoke_model_forecast(yoke_model *model, const float *input, int64_t samples, int64_t frames,
                                int64_t steps, float *output)
{
    YOKE_TRY(model_check_runtime(model));
    const yoke_signature *signature = &model->definition.signature;
    const yoke_shape *sample = &signature->inputs->sample;
    if (signature->input_count != 1 || signature->output_count != 1 || sample->rank != 2 ||
        sample->size[1] < 1)
        return comm_finish(model->comm,
                           YOKE_FAIL(YOKE_ERROR_INPUT,
                                     "%s does not take just [samples, frames, features]: use yoke_model_run",
                                     model->definition.name));
    return run(model, &(yoke_array){{3, {samples, frames, sample->size[1]}}, YOKE_FLOAT32, (void *)input},
               &(yoke_array){{3, {samples, steps, sample->size[1]}}, YOKE_FLOAT32, output});
}

yoke_status yoke_model_start(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs)
{
    YOKE_TRY(model_check_runtime(model));
    USE_DEFAULT_FLOATING_POINT();
    YOKE_TRY(yoke_runtime_begin(model->runtime));
    yoke_status status = accept(model, inputs, outputs);
    if (status == YOKE_OK)
        status = start(model);
    if (status == YOKE_OK) { /* the job has made sure that it is so on all ranks */
        model->is_busy = true;
        runtime_count_background_work(model->runtime, 1);
    } else {
        status = comm_finish(model->comm, status);
    }
    runtime_leave(model->runtime);
    return status;
}

static yoke_status check_busy(const yoke_model *model)
{
    if (model->is_busy)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has no call under way: call yoke_model_start first",
                     model->definition.name);
}

yoke_status yoke_model_test(yoke_model *model, bool *done)
{
    *done = true;
    YOKE_TRY(model_check_runtime(model));
    YOKE_TRY(check_busy(model));
    USE_DEFAULT_FLOATING_POINT();
    YOKE_TRY(yoke_runtime_begin(model->runtime));
    runtime_take_turn(model->runtime);
    *done = job_progress(&model->job);
    runtime_leave(model->runtime);
    return YOKE_OK;
}

yoke_status yoke_model_wait(yoke_model *model)
{
    YOKE_TRY(model_check_runtime(model));
    USE_DEFAULT_FLOATING_POINT();
    YOKE_TRY(yoke_runtime_begin(model->runtime));
    yoke_status status = check_busy(model);
    if (status == YOKE_OK) {
        status = finish(model);
        model->is_busy = false;
        runtime_count_background_work(model->runtime, -1);
    }
    status = comm_finish(model->comm, status);
    runtime_leave(model->runtime);
    return status;
}
