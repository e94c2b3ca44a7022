/* Gives each worker its station, and each device one copy of the weights.
 *
 * The weights stay outside StarPU's data management: each kind of device has its own layout, and none
 * should ever be evicted or moved. */
#include "../model.h"

#include "codelets/host_memory.h"
#include "src/runtime/devices.h"

#include <stdlib.h>

#define ANY_CORE (-1)

struct chores {
    yoke_model *model;
    const struct binding *binding;
    float *staging[STARPU_NMAXWORKERS];
    struct failure failure;
};

typedef yoke_status chore_function(struct chores *chores, int worker, int tensor);

struct chore {
    struct chores *chores;
    chore_function *run;
    int tensor;
};

static void run_chore(void *buffers[], void *argument)
{
    (void)buffers;
    struct chore chore;
    starpu_codelet_unpack_args(argument, &chore);
    failure_record(&chore.chores->failure, chore.run(chore.chores, starpu_worker_get_id(), chore.tensor));
}

static struct starpu_codelet chore_codelet = {
    .name = "load_model",
    .color = 0x9e9e9e,
    .cpu_funcs = {run_chore},
    .cuda_funcs = {run_chore},
    .opencl_funcs = {run_chore},
};

/* A device is set up from its own thread, so these tasks, unlike a forecast's, are pinned. */
static void submit_chore(struct chore chore, int worker)
{
    struct starpu_task *task = starpu_task_build(&chore_codelet, STARPU_VALUE, &chore, sizeof chore, 0);
    task->name = chore_codelet.name; /* for traces, in place of "task_build" */
    if (worker == ANY_CORE)
        task->where = STARPU_CPU;
    task->execute_on_a_specific_worker = worker != ANY_CORE;
    task->workerid = worker;
    failure_record(&chore.chores->failure, runtime_submit(chore.chores->model->runtime, task));
}

static yoke_status finish_chores(struct chores *chores)
{
    runtime_await(chores->model->runtime);
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
        host_release(chores->staging[worker]);
    return failure_report(&chores->failure);
}

static bool is_core(int worker)
{
    return starpu_worker_get_type(worker) == STARPU_CPU_WORKER;
}

static yoke_status on_every_station(yoke_model *model, chore_function *run)
{
    struct chores chores = {.model = model};
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
        if (model->stations[worker].backend && is_core(worker))
            failure_record(&chores.failure, run(&chores, worker, 0));
        else if (model->stations[worker].backend)
            submit_chore((struct chore){&chores, run, 0}, worker);
    return finish_chores(&chores);
}

static bool same_device(int worker, int other)
{
    return starpu_worker_get_type(worker) == starpu_worker_get_type(other) &&
           (is_core(worker) || starpu_worker_get_devid(worker) == starpu_worker_get_devid(other));
}

static yoke_status open_station(struct chores *chores, int worker, int tensor)
{
    (void)tensor;
    struct station *station = &chores->model->stations[worker];
    station->precision = chores->model->options.precision;
    YOKE_TRY(station->backend->open(station));
    chores->model->report.precision[worker_device(worker)] = station->precision;
    return YOKE_OK;
}

yoke_status stations_open(yoke_model *model)
{
    const struct backend *cpu_backend;
    YOKE_TRY(cpu_backend_choose(&cpu_backend, &model->report.cpu_kernels));
    model->team_station.backend = cpu_backend;
    int count, owner = -1;
    yoke_runtime_workers(model->runtime, &count);
    /* StarPU numbers the workers of a device consecutively. */
    for (int i = 0; i < count; i++) {
        const int worker = runtime_worker_id(model->runtime, i);
        struct station *station = &model->stations[worker];
        if (owner < 0 || !same_device(worker, owner)) {
            owner = worker;
            model->owns_tensors[owner] = true;
            station->tensors = calloc(model->transformer.tensor_count, sizeof *station->tensors);
            if (!station->tensors)
                return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the model's tensors");
        }
        station->tensors = model->stations[owner].tensors;
        station->backend = is_core(worker) ? cpu_backend : &accelerator_backend;
    }
    return on_every_station(model, open_station);
}

static yoke_status store_tensor(struct chores *chores, int worker, int tensor)
{
    if (chores->failure.status != YOKE_OK)
        return YOKE_OK;
    float **staging = &chores->staging[worker];
    if (!*staging)
        YOKE_TRY(host_allocate(chores->binding->staging_floats * sizeof(float), (void **)staging));
    YOKE_TRY(binding_read(chores->binding, tensor, *staging));
    struct station *station = &chores->model->stations[worker];
    const struct tensor *stored = &chores->model->transformer.tensors[tensor];
    YOKE_TRY(station->backend->allocate(station, station->backend->stored_floats(station, stored),
                                        &station->tensors[tensor]));
    return station->backend->store(station, stored, *staging);
}

yoke_status stations_store(yoke_model *model, const struct binding *binding)
{
    struct chores chores = {.model = model, .binding = binding};
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
        for (int tensor = 0; model->owns_tensors[worker] && tensor < model->transformer.tensor_count;
             tensor++)
            submit_chore((struct chore){&chores, store_tensor, tensor}, is_core(worker) ? ANY_CORE : worker);
    return finish_chores(&chores);
}

static yoke_status close_station(struct chores *chores, int worker, int tensor)
{
    struct station *station = &chores->model->stations[worker];
    const bool owner = chores->model->owns_tensors[worker];
    if (station->state) {
        for (tensor = 0; owner && tensor < chores->model->transformer.tensor_count; tensor++)
            station->backend->release(station, station->tensors[tensor]);
        station->backend->release(station, station->scratch);
        station->backend->close(station);
    }
    if (owner)
        free(station->tensors);
    return YOKE_OK;
}

void stations_close(yoke_model *model)
{
    on_every_station(model, close_station);
    host_release(model->team_station.scratch);
}
