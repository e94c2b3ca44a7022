/* Opens and closes a model on each worker that runs it. */
#include "model.h"

#include "codelets/floating_point.h"
#include "src/runtime/devices.h"

struct errand {
    yoke_model *model;
    bool opens;
    struct failure failure;
};

static void *queue_of(yoke_device device)
{
#if YOKE_WITH_CUDA
    if (device == YOKE_CUDA)
        return starpu_cuda_get_local_stream();
#endif
#if YOKE_WITH_OPENCL
    cl_command_queue queue;
    if (device == YOKE_OPENCL) {
        starpu_opencl_get_current_queue(&queue);
        return queue;
    }
#endif
    (void)device;
    return NULL;
}

static void visit(struct errand *errand, int worker)
{
    yoke_model *model = errand->model;
    const yoke_model_definition *definition = &model->definition;
    yoke_place *place = &model->places[worker];
    if (errand->opens) {
        place->queue = queue_of(place->device);
        const yoke_status status = definition->open ? definition->open(definition->context, place) : YOKE_OK;
        failure_record(&errand->failure, status);
        model->is_open[worker] = status == YOKE_OK;
    } else if (definition->close) {
        definition->close(definition->context, place);
    }
}

static void run_errand(void *buffers[], void *errand)
{
    (void)buffers;
    USE_DEFAULT_FLOATING_POINT();
    visit(errand, starpu_worker_get_id());
}

static struct starpu_codelet errand_codelet = {
    .name = "load_model",
    .color = 0x9e9e9e,
    .cuda_funcs = {run_errand},
    .opencl_funcs = {run_errand},
};

/* An accelerator is set up from its own thread, so these tasks, unlike a call's, are pinned. */
static void send(struct errand *errand, int worker)
{
    if (errand->model->places[worker].device == YOKE_CPU) {
        visit(errand, worker);
        return;
    }
    struct starpu_task *task = starpu_task_create();
    task->cl = &errand_codelet;
    task->cl_arg = errand;
    task->execute_on_a_specific_worker = 1;
    task->workerid = worker;
    failure_record(&errand->failure, runtime_submit(errand->model->runtime, task));
}

yoke_status places_open(yoke_model *model)
{
    struct errand errand = {model, .opens = true};
    int count;
    const yoke_worker *workers = yoke_runtime_workers(model->runtime, &count);
    model->first_core = -1;
    for (int index = 0; index < count; index++) {
        const yoke_device device = workers[index].device;
        const int worker = runtime_worker_id(model->runtime, index);
        if (!(model->where & device_where(device)))
            continue;
        if (device == YOKE_CPU && model->first_core < 0)
            model->first_core = worker;
        model->places[worker] = (yoke_place){
            device, index, .device_id = device == YOKE_CPU ? 0 : starpu_worker_get_devid(worker)};
        send(&errand, worker);
    }
    runtime_await(model->runtime);
    return failure_report(&errand.failure);
}

void places_close(yoke_model *model)
{
    struct errand errand = {model, .opens = false};
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
        if (model->is_open[worker])
            send(&errand, worker);
    runtime_await(model->runtime);
}
