/* Cuts a chunk into the batches that suit a graph, pads one that is too small, and calls ONNX Runtime. */
#include "runner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#if YOKE_WITH_CUDA
#include <cuda_runtime_api.h>

static yoke_status cuda_check(cudaError_t error)
{
    return error == cudaSuccess ? YOKE_OK
                                : YOKE_FAIL(YOKE_ERROR_SYSTEM, "CUDA: %s", cudaGetErrorString(error));
}
#define ON_GPU(call) cuda_check(call)
#else
#define ON_GPU(call) YOKE_FAIL(YOKE_ERROR_SYSTEM, "this build has no CUDA")
#endif

static yoke_status copy(const struct onnx_runner *runner, void *to, const void *from, int64_t bytes)
{
    if (runner->gpu)
        return ON_GPU(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, runner->gpu->queue));
    memcpy(to, from, bytes);
    return YOKE_OK;
}

static void free_padded(struct onnx_runner *runner, int port)
{
    if (runner->gpu && runner->padded[port].data)
        (void)ON_GPU(cudaFree(runner->padded[port].data));
    else
        free(runner->padded[port].data);
    runner->padded[port].data = NULL;
    runner->padded[port].bytes = 0;
}

static yoke_status reserve_padded(struct onnx_runner *runner, int port, int64_t bytes)
{
    if (runner->padded[port].bytes >= bytes)
        return YOKE_OK;
    free_padded(runner, port);
    void *data = NULL;
    if (runner->gpu)
        YOKE_TRY(ON_GPU(cudaMalloc(&data, bytes)));
    else if (!(data = malloc(bytes)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to pad a batch");
    runner->padded[port].data = data;
    runner->padded[port].bytes = bytes;
    return YOKE_OK;
}

yoke_status onnx_runner_open(const struct onnx_session *session, const yoke_place *gpu,
                             struct onnx_runner *runner)
{
    *runner = (struct onnx_runner){session, .gpu = gpu};
    ONNX_TRY(ort->CreateRunOptions(&runner->options));
    if (!gpu)
        return YOKE_OK;
    ONNX_TRY(ort->AddRunConfigEntry(runner->options, "disable_synchronize_execution_providers", "1"));
    return onnx_check(ort->CreateMemoryInfo("Cuda", OrtDeviceAllocator, gpu->device_id, OrtMemTypeDefault,
                                            &runner->gpu_memory));
}

void onnx_runner_close(struct onnx_runner *runner)
{
    for (int port = 0; port < ONNX_MAX_PORTS; port++) {
        ort->ReleaseValue(runner->values[port]);
        free_padded(runner, port);
    }
    ort->ReleaseRunOptions(runner->options);
    ort->ReleaseMemoryInfo(runner->gpu_memory);
    onnx_pool_empty(&runner->pool);
}

static int64_t sample_bytes(const yoke_array *array)
{
    int64_t bytes = yoke_type_bytes(array->type);
    for (int axis = 1; axis < array->shape.rank; axis++)
        bytes *= array->shape.size[axis];
    return bytes;
}

/* Gives the port `samples` samples at `data`, with the type and the other axes of `array`. */
static yoke_status wrap(struct onnx_runner *runner, int port, const yoke_array *array, void *data,
                        int64_t samples)
{
    yoke_array *wrapped = &runner->wrapped[port];
    bool same = runner->values[port] && wrapped->data == data && wrapped->shape.size[0] == samples;
    for (int axis = 1; same && axis < array->shape.rank; axis++)
        same = wrapped->shape.size[axis] == array->shape.size[axis];
    if (same)
        return YOKE_OK;
    ort->ReleaseValue(runner->values[port]);
    runner->values[port] = NULL;
    *wrapped = (yoke_array){array->shape, array->type, data};
    wrapped->shape.size[0] = samples;
    return onnx_check(ort->CreateTensorWithDataAsOrtValue(
        runner->gpu ? runner->gpu_memory : onnx_host_memory, data, samples * sample_bytes(array),
        wrapped->shape.size, wrapped->shape.rank, onnx_element_type(array->type), &runner->values[port]));
}

static yoke_status run_graph(struct onnx_runner *runner, OrtValue **outputs)
{
    const struct onnx_session *session = runner->session;
    const char *const *names = (const char *const *)session->names;
    const int inputs = session->input_count;
    onnx_pool_use(&runner->pool);
    OrtStatus *failure =
        ort->Run(session->handle, runner->options, names, (const OrtValue *const *)runner->values, inputs,
                 names + inputs, session->port_count - inputs, outputs);
    onnx_pool_use(NULL);
    return onnx_check(failure);
}

static const yoke_array *port_array(const struct onnx_session *session, const yoke_batch *batch, int port)
{
    return port < session->input_count ? &batch->inputs[port] : &batch->outputs[port - session->input_count];
}

static yoke_status run_in_place(struct onnx_runner *runner, const yoke_batch *batch, int64_t first,
                                int64_t count)
{
    const struct onnx_session *session = runner->session;
    for (int port = 0; port < session->port_count; port++) {
        const yoke_array *array = port_array(session, batch, port);
        YOKE_TRY(wrap(runner, port, array, (char *)array->data + first * sample_bytes(array), count));
    }
    return run_graph(runner, runner->values + session->input_count);
}

/* The real samples are repeated to fill the batch, as made-up ones might be invalid. */
static yoke_status run_padded(struct onnx_runner *runner, const yoke_batch *batch, int64_t first,
                              int64_t count, int64_t padded_count)
{
    const struct onnx_session *session = runner->session;
    for (int port = 0; port < session->port_count; port++) {
        const yoke_array *array = port_array(session, batch, port);
        const int64_t bytes = sample_bytes(array), whole = padded_count * bytes;
        YOKE_TRY(reserve_padded(runner, port, MAX(whole, 1)));
        char *padded = runner->padded[port].data;
        YOKE_TRY(wrap(runner, port, array, padded, padded_count));
        if (port >= session->input_count)
            continue;
        YOKE_TRY(copy(runner, padded, (char *)array->data + first * bytes, count * bytes));
        for (int64_t filled = count * bytes; filled < whole; filled *= 2)
            YOKE_TRY(copy(runner, padded + filled, padded, MIN(filled, whole - filled)));
    }
    YOKE_TRY(run_graph(runner, runner->values + session->input_count));
    for (int port = session->input_count; port < session->port_count; port++) {
        const yoke_array *array = port_array(session, batch, port);
        const int64_t bytes = sample_bytes(array);
        YOKE_TRY(copy(runner, (char *)array->data + first * bytes, runner->padded[port].data, count * bytes));
    }
    return YOKE_OK;
}

yoke_status onnx_runner_run(struct onnx_runner *runner, struct onnx_batches batches, const yoke_batch *batch)
{
    for (int64_t first = 0; first < batch->samples; first += batches.most) {
        const int64_t count = MIN(batches.most, batch->samples - first);
        YOKE_TRY(count < batches.least ? run_padded(runner, batch, first, count, batches.least)
                                       : run_in_place(runner, batch, first, count));
    }
    return YOKE_OK;
}

static yoke_status read_value_shape(const OrtValue *value, yoke_shape *shape)
{
    OrtTensorTypeAndShapeInfo *tensor;
    ONNX_TRY(ort->GetTensorTypeAndShape(value, &tensor));
    const yoke_status status = onnx_read_shape(tensor, shape);
    ort->ReleaseTensorTypeAndShapeInfo(tensor);
    return status == YOKE_OK ? YOKE_OK : YOKE_FAIL(status, "an output %s", yoke_error_message());
}

yoke_status onnx_runner_measure(struct onnx_runner *runner, const yoke_array *inputs,
                                yoke_shape *output_shapes, int64_t *peak_bytes)
{
    const struct onnx_session *session = runner->session;
    for (int port = 0; port < session->input_count; port++)
        YOKE_TRY(wrap(runner, port, &inputs[port], inputs[port].data, inputs[port].shape.size[0]));
    OrtValue *outputs[YOKE_MAX_PORTS] = {0};
    runner->pool.bytes = runner->pool.peak_bytes = 0;
    yoke_status status = run_graph(runner, outputs);
    *peak_bytes = runner->pool.peak_bytes;
    for (int port = 0; port < session->port_count - session->input_count; port++) {
        if (status == YOKE_OK)
            status = read_value_shape(outputs[port], &output_shapes[port]);
        ort->ReleaseValue(outputs[port]);
    }
    return status;
}
