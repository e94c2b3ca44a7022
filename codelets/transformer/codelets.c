/* The transformer's StarPU codelets: a chunk's whole forecast on any worker, or a part of a stage on a core.
 */
#include "codelets.h"

yoke_status station_reserve(struct station *station, int64_t floats)
{
    if (floats <= station->scratch_floats)
        return YOKE_OK;
    station->backend->release(station, station->scratch);
    station->scratch_floats = 0;
    YOKE_TRY(station->backend->allocate(station, floats, &station->scratch));
    station->scratch_floats = floats;
    return YOKE_OK;
}

struct solo {
    struct station *station;
    struct pass pass;
};

static yoke_status run_whole_stage(void *context, const struct stage *stage)
{
    const struct solo *solo = context;
    return stage_run(solo->station, &solo->pass, stage, 0);
}

static yoke_status run_pass(struct solo *solo)
{
    YOKE_TRY(station_reserve(solo->station, pass_lay_out(&solo->pass, NULL)));
    pass_lay_out(&solo->pass, solo->station->scratch);
    return stages_visit(&solo->pass, run_whole_stage, solo);
}

static void forecast_chunk(struct forecast *forecast, int64_t samples, struct rows input, struct rows output)
{
    if (forecast->failure.status != YOKE_OK)
        return;
    struct station *station = &forecast->stations[starpu_worker_get_id()];
    input.stride = output.stride = forecast->model->features;
    struct solo solo = {station,
                        {forecast->model, samples, forecast->frames, forecast->steps, .cores = 1,
                         .input = input, .output = output}};
    failure_record(&forecast->failure, run_pass(&solo));
    if (station->backend->finish)
        failure_record(&forecast->failure, station->backend->finish(station));
    forecast->chunk_done(forecast, samples);
}

static struct rows at_pointer(void *vector)
{
    return (struct rows){.buffer = (void *)STARPU_VECTOR_GET_PTR(vector)};
}

static struct rows in_opencl_buffer(void *vector)
{
    return (struct rows){.buffer = (void *)STARPU_VECTOR_GET_DEV_HANDLE(vector),
                         .offset = STARPU_VECTOR_GET_OFFSET(vector) / sizeof(float)};
}

static void chunk_at_pointers(void *buffers[], void *forecast)
{
    forecast_chunk(forecast, STARPU_VECTOR_GET_NX(buffers[0]), at_pointer(buffers[0]),
                   at_pointer(buffers[1]));
}

static void chunk_in_opencl_buffers(void *buffers[], void *forecast)
{
    forecast_chunk(forecast, STARPU_VECTOR_GET_NX(buffers[0]), in_opencl_buffer(buffers[0]),
                   in_opencl_buffer(buffers[1]));
}

static uint32_t chunk_footprint(struct starpu_task *task)
{
    const struct forecast *forecast = task->cl_arg;
    const int64_t sizes[] = {starpu_vector_get_nx(task->handles[0]), forecast->frames, forecast->steps,
                             forecast->model->parameters};
    return starpu_hash_crc32c_be_n(sizes, sizeof sizes, 0);
}

/* Only StarPU's own policies read it. */
static struct starpu_perfmodel chunk_model = {
    .type = STARPU_HISTORY_BASED,
    .symbol = "yoke_forecast",
    .footprint = chunk_footprint,
};

struct starpu_codelet chunk_codelet = {
    .name = "yoke_forecast",
    .color = 0x3b75af,
    .cpu_funcs = {chunk_at_pointers},
    .cuda_funcs = {YOKE_WITH_CUDA ? chunk_at_pointers : NULL},
    .cuda_flags = {STARPU_CUDA_ASYNC},
    .opencl_funcs = {YOKE_WITH_OPENCL ? chunk_in_opencl_buffers : NULL},
    .nbuffers = 2,
    .modes = {STARPU_R, STARPU_W},
    .model = &chunk_model,
};

static void stage_part(void *buffers[], void *argument)
{
    (void)buffers;
    struct stage_task task;
    starpu_codelet_unpack_args(argument, &task);
    struct forecast *forecast = task.forecast;
    if (forecast->failure.status != YOKE_OK)
        return;
    failure_record(&forecast->failure,
                   stage_run(&forecast->stations[starpu_worker_get_id()], task.pass, &task.stage, task.part));
    if (task.stage.kind == STAGE_PREDICT && task.stage.step == forecast->steps - 1 && task.part == 0)
        forecast->chunk_done(forecast, task.pass->samples);
}

struct starpu_codelet stage_codelet = {
    .name = "forecast_stage",
    .cpu_funcs = {stage_part},
};
