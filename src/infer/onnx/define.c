/* The functions of an ONNX model: the cores share one session, and each GPU has its own. */
#include "src/infer/onnx.h"

#include "graph.h"

#include "src/runtime/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CORE_MOST_BYTES (24 << 20) /* of one batch's activations, unless one sample needs more */
#define GPU_BYTES (1 << 30)
#define GPU_MOST_SAMPLES (1 << 20)

struct worker {
    yoke_place place;
    struct onnx_session gpu_session;
    struct onnx_runner runner;
};

struct onnx_model {
    char *path;
    bool tf32;
    struct onnx_graph graph;
    struct onnx_batches batches[YOKE_DEVICE_KINDS];
    struct worker *workers[]; /* as in yoke_runtime_workers */
};

static yoke_status about(const struct onnx_model *model, yoke_status status)
{
    return status == YOKE_OK ? YOKE_OK : YOKE_FAIL(status, "%s: %s", model->path, yoke_error_message());
}

/* Activations stay in the core's cache. But weights that do not fit there are read once for each batch, and
 * then a batch is worth as many bytes as they are. */
static int64_t core_batch_bytes(int64_t weight_bytes)
{
    const int64_t cache_bytes = MAX(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10);
    return MAX(cache_bytes / 2, MIN(weight_bytes, CORE_MOST_BYTES));
}

static struct onnx_batches choose_batches(const struct onnx_graph *graph, int64_t bytes)
{
    enum { TILE_ROWS = 48 }; /* a multiple of the rows that each of the matrix kernels takes at once */
    const int64_t least = graph->layout.least_batch,
                  fitting = MIN(bytes / graph->layout.sample_bytes, GPU_MOST_SAMPLES);
    if (graph->session.fixed_batch)
        return (struct onnx_batches){least, least};
    return (struct onnx_batches){least,
                                 MAX(fitting > TILE_ROWS ? fitting - fitting % TILE_ROWS : fitting, least)};
}

static int64_t whole_batches(int64_t samples, int64_t batch)
{
    return MAX(samples / batch, 1) * batch;
}

static yoke_status lay_out(void *context, yoke_call_layout *layout)
{
    struct onnx_model *model = context;
    const struct onnx_graph *graph = &model->graph;
    const struct onnx_session *session = &graph->session;
    YOKE_TRY(about(model, onnx_graph_lay_out(&model->graph, layout->inputs)));
    for (int port = session->input_count; port < session->port_count; port++)
        layout->outputs[port - session->input_count] = graph->layout.samples[port];
    model->batches[YOKE_CPU] = choose_batches(graph, core_batch_bytes(graph->weight_bytes));
    model->batches[YOKE_CUDA] = choose_batches(graph, GPU_BYTES);
    layout->cpu_max_samples = whole_batches(layout->cpu_max_samples, model->batches[YOKE_CPU].most);
    layout->device_max_samples = whole_batches(layout->device_max_samples, graph->layout.least_batch);
    return YOKE_OK;
}

static yoke_status run(void *context, const yoke_batch *batch)
{
    const struct onnx_model *model = context;
    return about(model, onnx_runner_run(&model->workers[batch->place.worker]->runner,
                                        model->batches[batch->place.device], batch));
}

static void close_worker(void *context, const yoke_place *place)
{
    const struct onnx_model *model = context;
    struct worker *worker = model->workers[place->worker];
    onnx_runner_close(&worker->runner);
    onnx_session_close(&worker->gpu_session);
    free(worker);
}

static yoke_status start_worker(struct onnx_model *model, struct worker *worker)
{
    if (worker->place.device == YOKE_CPU)
        return onnx_runner_open(&model->graph.session, NULL, &worker->runner);
    const struct onnx_source source = {model->path, model->graph.freed_batch, .gpu = &worker->place,
                                       .tf32 = model->tf32};
    const yoke_status status = onnx_session_open(&source, &worker->gpu_session);
    if (status != YOKE_OK)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM,
                         "cannot load it on CUDA (to do without, use the device cpu alone): %s",
                         yoke_error_message());
    return onnx_runner_open(&worker->gpu_session, &worker->place, &worker->runner);
}

static yoke_status open_worker(void *context, const yoke_place *place)
{
    struct onnx_model *model = context;
    struct worker *worker = model->workers[place->worker] = calloc(1, sizeof *worker);
    if (!worker)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a worker");
    worker->place = *place;
    const yoke_status status = start_worker(model, worker);
    if (status != YOKE_OK)
        close_worker(model, place);
    return about(model, status);
}

static void destroy(void *context)
{
    struct onnx_model *model = context;
    if (!model)
        return;
    onnx_session_close(&model->graph.session);
    free(model->path);
    free(model);
}

static bool has_device(const yoke_runtime *runtime, yoke_device device)
{
    int count;
    const yoke_worker *workers = yoke_runtime_workers(runtime, &count);
    while (count > 0 && workers[count - 1].device != device)
        count--;
    return count > 0;
}

static yoke_status check_devices(const yoke_runtime *runtime, const char *path)
{
    const bool gpu = has_device(runtime, YOKE_CUDA);
    if (has_device(runtime, YOKE_CPU) || (gpu && onnx_library_has_cuda()))
        return YOKE_OK;
    if (!gpu)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: an ONNX model runs on the devices cpu and cuda only", path);
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "%s: %s has no CUDA provider; add the device cpu, or set YOKE_ONNXRUNTIME to the "
                     "libonnxruntime.so of a CUDA build",
                     path, onnx_library_name());
}

yoke_status onnx_define(yoke_runtime *runtime, const char *path, const yoke_model_options *options,
                        yoke_model_definition *definition, yoke_model_report *report)
{
    int workers;
    yoke_runtime_workers(runtime, &workers);
    struct onnx_model *model = calloc(1, sizeof *model + workers * sizeof(struct worker *));
    yoke_status status = model && (model->path = strdup(path))
                             ? onnx_graph_open(runtime_comm(runtime), path, &model->graph)
                             : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a model");
    if (status == YOKE_OK)
        status = check_devices(runtime, path);
    if (status != YOKE_OK) {
        destroy(model);
        return status;
    }
    const struct onnx_session *session = &model->graph.session;
    const bool cuda = has_device(runtime, YOKE_CUDA) && onnx_library_has_cuda();
    model->tf32 = options->precision == YOKE_PRECISION_LOW || options->precision == YOKE_PRECISION_TF32;
    report->cpu_kernels = onnx_library_name();
    report->precision[YOKE_CUDA] = cuda && model->tf32 ? YOKE_PRECISION_TF32 : YOKE_PRECISION_FULL;
    *definition = (yoke_model_definition){
        .name = model->path,
        .signature = {session->input_count, session->port_count - session->input_count, session->ports,
                      session->ports + session->input_count},
        .context = model,
        .run = {[YOKE_CPU] = run, [YOKE_CUDA] = cuda ? run : NULL},
        .lay_out = lay_out,
        .open = open_worker,
        .close = close_worker,
        .destroy = destroy,
    };
    return YOKE_OK;
}
