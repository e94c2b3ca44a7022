/* Collects the jobs of spaces that lie whole on one accelerator, and submits them as one task: a GPU runs a
 * kernel in less time than a task takes to reach it. */
#include "engine.h"

#include <stdlib.h>

#define MAX_STEPS 256

struct batch {
    const char *name;
    struct uses scalars, vectors;
    struct batch_job job;
};

static yoke_status submit(struct engine *engine, struct batch *batch)
{
    struct uses *uses = &batch->scalars;
    batch->job.scalar_count = uses->count;
    for (int i = 0; i < uses->count; i++)
        batch->job.written |= (uses->modes[i] != STARPU_R) << i;
    for (int i = 0; i < batch->vectors.count; i++, uses->count++) {
        uses->buffers[uses->count] = batch->vectors.buffers[i];
        uses->modes[uses->count] = batch->vectors.modes[i];
    }
    struct starpu_task *task =
        make_task(batch_codelet(batch->job.scalar_count), &batch->job,
                  sizeof batch->job + batch->job.step_count * sizeof *batch->job.steps, uses);
    if (!task)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a task");
    task->name = batch->name;
    task->where = runtime_where(engine->runtime) & ~STARPU_CPU;
    return runtime_submit(engine->runtime, task);
}

void batch_flush(struct engine *engine)
{
    struct batch *batch = engine->batch;
    if (!batch || batch->job.step_count == 0)
        return;
    failure_record(&engine->context.failure, submit(engine, batch));
    batch->job.step_count = batch->scalars.count = batch->vectors.count = 0;
}

static bool has_room(const struct engine *engine, const struct uses *uses)
{
    const struct batch *batch = engine->batch;
    return batch->job.step_count < MAX_STEPS &&
           uses_bytes(&batch->vectors) + uses_bytes(uses) <= engine->device_bytes &&
           batch->scalars.count + YOKE_MAX_SCALARS <= MAX_BATCH_SCALARS &&
           batch->vectors.count + uses->count <= MAX_BATCH_BUFFERS;
}

/* What an earlier step overwrites need not be fetched, whatever the later ones do. */
static int add_use(struct uses *uses, struct buffer *buffer, enum starpu_data_access_mode mode)
{
    for (int i = 0; i < uses->count; i++)
        if (uses->buffers[i] == buffer && uses->modes[i] == STARPU_W)
            return i;
    buffer_handle(buffer); /* from now on the host must ask for it */
    return uses_add(uses, buffer, mode);
}

yoke_status batch_add(struct engine *engine, const char *name, const struct starpu_codelet *codelet,
                      const void *job, size_t job_bytes, const struct uses *uses)
{
    if (!engine->batch &&
        !(engine->batch = calloc(1, sizeof *engine->batch + MAX_STEPS * sizeof(struct batch_step))))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a task");
    struct batch *batch = engine->batch;
    if (!has_room(engine, uses))
        batch_flush(engine);
    if (batch->job.step_count == 0) {
        batch->name = name;
        batch->job = (struct batch_job){.context = &engine->context};
    }
    if (name != batch->name && codelet != &total_codelet)
        batch->name = "sparse_batch";

    struct batch_step *step = &batch->job.steps[batch->job.step_count++];
    step->codelet = codelet;
    if (job)
        memcpy(&step->job, job, job_bytes);
    step->buffer_count = uses->count;
    bool is_exposed = false;
    for (int i = 0; i < uses->count; i++) {
        struct buffer *buffer = uses->buffers[i];
        step->places[i] = buffer->is_scalar ? ~add_use(&batch->scalars, buffer, uses->modes[i])
                                            : add_use(&batch->vectors, buffer, uses->modes[i]);
        is_exposed |= buffer->is_exposed;
    }
    if (is_exposed)
        batch_flush(engine);
    return YOKE_OK;
}
