/* The codelet that runs any model on one chunk of samples, through its definition's functions. */
#include "model.h"

#include "floating_point.h"
#include "shapes.h"

static yoke_status finish_queue(const yoke_place *place)
{
#if YOKE_WITH_OPENCL
    const cl_int error = place->device == YOKE_OPENCL ? clFinish(place->queue) : CL_SUCCESS;
    if (error != CL_SUCCESS)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "a model failed on OpenCL: %s",
                         starpu_opencl_error_string(error));
#endif
    (void)place; /* StarPU waits for CUDA's stream */
    return YOKE_OK;
}

void model_run_chunk(struct model_call *call, const yoke_place *place, int64_t samples, void *const *data)
{
    if (call->failure.status != YOKE_OK)
        return;
    const yoke_model_definition *definition = call->definition;
    const yoke_signature *signature = &definition->signature;
    const int inputs = signature->input_count;
    yoke_array arrays[2 * YOKE_MAX_PORTS];
    for (int port = 0; port < inputs + signature->output_count; port++) {
        const yoke_type type =
            port < inputs ? signature->inputs[port].type : signature->outputs[port - inputs].type;
        arrays[port] = (yoke_array){with_samples(&call->shapes[port], samples), type, data[port]};
    }
    const yoke_batch batch = {*place, samples, arrays, arrays + inputs};
    const double started_at = starpu_timing_now();
    failure_record(&call->failure, definition->run[place->device](definition->context, &batch));
    failure_record(&call->failure, finish_queue(place));
    call->chunk_done(call, place, samples, (starpu_timing_now() - started_at) * 1e-6);
}

static void run_task(void *buffers[], void *argument)
{
    USE_DEFAULT_FLOATING_POINT();
    struct model_call *call = argument;
    const yoke_signature *signature = &call->definition->signature;
    const yoke_place *place = &call->places[starpu_worker_get_id()];
    void *data[2 * YOKE_MAX_PORTS] = {0};
    /* A vector that is no part of another starts at the start of its cl_mem. */
    for (int port = 0; port < signature->input_count + signature->output_count; port++)
        data[port] = (void *)(place->device == YOKE_OPENCL ? STARPU_VECTOR_GET_DEV_HANDLE(buffers[port])
                                                           : STARPU_VECTOR_GET_PTR(buffers[port]));
    model_run_chunk(call, place, STARPU_VECTOR_GET_NX(buffers[0]), data);
}

static uint32_t chunk_footprint(struct starpu_task *task)
{
    const struct model_call *call = task->cl_arg;
    const uint64_t sizes[] = {starpu_vector_get_nx(STARPU_TASK_GET_HANDLE(task, 0)), call->footprint};
    return starpu_hash_crc32c_be_n(sizes, sizeof sizes, 0);
}

/* Only StarPU's own policies read it. */
static struct starpu_perfmodel chunk_model = {
    .type = STARPU_HISTORY_BASED,
    .symbol = "yoke_model",
    .footprint = chunk_footprint,
};

struct starpu_codelet model_codelet = {
    .name = "yoke_model",
    .color = 0x3b75af,
    .cpu_funcs = {run_task},
    .cuda_funcs = {YOKE_WITH_CUDA ? run_task : NULL},
    .cuda_flags = {STARPU_CUDA_ASYNC},
    .opencl_funcs = {YOKE_WITH_OPENCL ? run_task : NULL},
    .nbuffers = STARPU_VARIABLE_NBUFFERS,
    .model = &chunk_model,
};
