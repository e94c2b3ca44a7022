/* Runs sparse jobs on data that lie in host memory: as tasks, or by a plain call when they are too small. */
#include "engine.h"

#include "transfers.h"

#include <stdlib.h>

static bool progress(struct runtime_service *service)
{
    engine_flush((struct engine *)service);
    return transfers_progress((struct engine *)service);
}

static void destroy(struct runtime_service *service)
{
    struct engine *engine = (struct engine *)service;
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++) {
        if (!engine->context.caches[worker])
            continue;
        struct starpu_task *task = starpu_task_create();
        task->cl = &release_codelet;
        task->cl_arg = &engine->context;
        task->execute_on_a_specific_worker = 1;
        task->workerid = worker;
        runtime_submit(engine->runtime, task);
    }
    runtime_await(engine->runtime);
    free(engine->batch);
    free(engine->chain);
    free(engine);
}

static yoke_status create(yoke_runtime *runtime)
{
    /* A core reads all of a vector at its home address. */
    if (starpu_memory_nodes_get_numa_count() > 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the sparse library needs one host memory node: unset STARPU_USE_NUMA");
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the sparse library");
    engine->service = (struct runtime_service){progress, destroy};
    engine->runtime = runtime;
    engine->comm = runtime_comm(runtime);
    engine->last_transfer = &engine->transfers;
    engine->device_bytes = INT64_MAX;
    int count;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    for (int i = 0; i < count; i++) {
        (*(workers[i].device == YOKE_CPU ? &engine->cores : &engine->accelerators))++;
        engine->emulates |= workers[i].emulated;
        const int64_t bytes =
            starpu_memory_get_total(starpu_worker_get_memory_node(runtime_worker_id(runtime, i)));
        if (workers[i].device != YOKE_CPU && bytes > 0)
            engine->device_bytes = smaller(engine->device_bytes, bytes);
    }
    *runtime_service(runtime) = &engine->service;
    return YOKE_OK;
}

yoke_status engine_enter(yoke_runtime *runtime, struct engine **engine)
{
    YOKE_TRY(runtime_check_thread(runtime));
    if (!*runtime_service(runtime))
        YOKE_TRY(comm_finish(runtime_comm(runtime), create(runtime)));
    *engine = (struct engine *)*runtime_service(runtime);
    YOKE_TRY(yoke_runtime_begin(runtime));
    runtime_await(runtime);
    return YOKE_OK;
}

yoke_status engine_drain(struct engine *engine)
{
    runtime_await(engine->runtime);
    return failure_report(&engine->context.failure);
}

yoke_status engine_leave(struct engine *engine, yoke_status status)
{
    runtime_await(engine->runtime);
    /* What a failed task should have written is rubbish, and explains whatever else went wrong. */
    if (engine->context.failure.status != YOKE_OK && !engine->comm->failure_shared)
        status = failure_report(&engine->context.failure);
    engine->context.failure.status = YOKE_OK;
    status = comm_finish(engine->comm, status);
    yoke_runtime_end(engine->runtime);
    return status;
}

starpu_data_handle_t buffer_handle(struct buffer *buffer)
{
    if (!buffer->handle)
        starpu_vector_data_register(&buffer->handle, STARPU_MAIN_RAM, (uintptr_t)buffer->host, buffer->count,
                                    sizeof(double));
    return buffer->handle;
}

starpu_data_handle_t buffer_expose(struct engine *engine, struct buffer *buffer)
{
    engine_flush(engine);
    buffer->is_exposed = true;
    return buffer_handle(buffer);
}

static void set_flag(void *flag)
{
    *(atomic_bool *)flag = true;
}

void buffer_acquire(struct engine *engine, struct buffer *buffer, enum starpu_data_access_mode mode)
{
    chain_flush(engine); /* its data may have no handles yet */
    if (!buffer->handle)
        return;
    batch_flush(engine);
    atomic_bool acquired = false;
    starpu_data_acquire_cb(buffer->handle, mode, set_flag, &acquired);
    while (!acquired)
        runtime_take_turn(engine->runtime);
}

void buffer_release(struct buffer *buffer)
{
    if (buffer->handle)
        starpu_data_release(buffer->handle);
}

void buffer_retire(struct engine *engine, struct buffer *buffer)
{
    chain_flush(engine);
    if (!buffer->handle || yoke_runtime_begin(engine->runtime) != YOKE_OK)
        return;
    buffer_acquire(engine, buffer, STARPU_W);
    buffer_release(buffer);
    starpu_data_unregister_no_coherency(buffer->handle);
    buffer->handle = NULL;
    yoke_runtime_end(engine->runtime);
}

int uses_add(struct uses *uses, struct buffer *buffer, enum starpu_data_access_mode mode)
{
    int place = 0;
    while (place < uses->count && uses->buffers[place] != buffer)
        place++;
    uses->modes[place] = place < uses->count ? uses->modes[place] | mode : mode;
    uses->buffers[place] = buffer;
    uses->count += place == uses->count;
    return place;
}

int64_t uses_bytes(const struct uses *uses)
{
    int64_t count = 0;
    for (int i = 0; i < uses->count; i++)
        count += uses->buffers[i]->count;
    return count * (int64_t)sizeof(double);
}

void run_directly(struct engine *engine, struct starpu_codelet *codelet, void *job, const struct uses *uses)
{
    for (int i = 0; i < uses->count; i++)
        buffer_acquire(engine, uses->buffers[i], uses->modes[i]);
    codelet->cpu_funcs[0](NULL, job);
    for (int i = 0; i < uses->count; i++)
        buffer_release(uses->buffers[i]);
}

struct starpu_task *make_task(struct starpu_codelet *codelet, const void *job, size_t job_bytes,
                              const struct uses *uses)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = malloc(job_bytes);
    task->cl_arg_free = 1;
    task->nbuffers = uses->count;
    const bool many = uses->count > STARPU_NMAXBUFS;
    if (many) {
        task->dyn_handles = malloc(uses->count * sizeof *task->dyn_handles);
        task->dyn_modes = malloc(uses->count * sizeof *task->dyn_modes);
    }
    if (!task->cl_arg || (many && (!task->dyn_handles || !task->dyn_modes))) {
        task->destroy = 0;
        starpu_task_destroy(task);
        return NULL;
    }
    memcpy(task->cl_arg, job, job_bytes);
    for (int i = 0; i < uses->count; i++) {
        STARPU_TASK_SET_HANDLE(task, buffer_handle(uses->buffers[i]), i);
        STARPU_TASK_SET_MODE(task, uses->modes[i], i);
    }
    return task;
}
