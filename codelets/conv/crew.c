/* What the workers keep between tasks: for a network, and for its layers at one frame size. */
#include "crew.h"

#include "optimise.h"

#include "codelets/ranges.h"

#include <stdlib.h>
#include <string.h>

/* A core's pass should stay in its cache. But in learning it also lays out and adds a whole gradient, so
 * there it should be long beside the parameters. */
#define CORE_PASS_FLOATS (1 << 18)
#define CORE_LEARNING_FLOATS (3 << 19)
#define CORE_LEARNING_FLOATS_PER_PARAMETER 12
/* Larger passes would gain nothing on an accelerator. */
#define DEVICE_PASS_FLOATS (1 << 29)
#define MAX_PASS_SAMPLES 4096

yoke_status crew_reserve_held(struct crew *crew, int64_t passes)
{
    if (passes <= crew->held_passes)
        return YOKE_OK;
    struct workspace *held = reallocarray(crew->held, passes * crew->places, sizeof *held);
    if (!held)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a step's passes");
    memset(held + crew->held_passes * crew->places, 0,
           (passes - crew->held_passes) * crew->places * sizeof *held);
    crew->held = held;
    crew->held_passes = passes;
    return YOKE_OK;
}

yoke_status worker_open(struct crew *crew, int id)
{
    struct conv_worker *worker = &crew->workers[id];
    if (worker->place == HOST)
        return YOKE_OK;
    YOKE_TRY(accelerator_open(&optimise_program, &worker->accelerator));
    /* StarPU's figure follows STARPU_LIMIT_CUDA_MEM and STARPU_LIMIT_OPENCL_MEM. */
    const int64_t allowed_bytes = starpu_memory_get_total(starpu_worker_get_memory_node(id));
    const int64_t bytes = (int64_t)worker->accelerator->memory_bytes;
    worker->memory_floats = (allowed_bytes > 0 ? smaller(allowed_bytes, bytes) : bytes) / sizeof(float);
    worker->max_buffer_floats = smaller(worker->accelerator->max_buffer_bytes / sizeof(float), INT32_MAX);
    return YOKE_OK;
}

static void release_workspace(struct accelerator *accelerator, struct workspace *workspace)
{
    struct buffer *const buffers[] = {&workspace->scratch, &workspace->gradient, &workspace->inputs,
                                      &workspace->targets, &workspace->outputs,  &workspace->input_gradient};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        buffer_free(accelerator, buffers[i]);
}

void worker_close(struct crew *crew, int id)
{
    struct conv_worker *worker = &crew->workers[id];
    struct accelerator *accelerator = worker->accelerator;
    release_workspace(accelerator, &worker->workspace);
    for (int64_t pass = 0; pass < crew->held_passes; pass++)
        release_workspace(accelerator, &crew->held[pass * crew->places + worker->place]);
    buffer_free(NULL, &worker->staging);
    buffer_free(accelerator, &crew->parameters.now.copies[worker->place]);
    buffer_free(accelerator, &crew->parameters.next.copies[worker->place]);
    if (accelerator)
        accelerator->driver->close(accelerator);
    worker->accelerator = NULL;
}

yoke_status station_open(struct crew *crew, struct sized_stack *sized, int id)
{
    struct conv_station *station = &sized->stations[id];
    if (station->backend)
        return YOKE_OK;
    *station = (struct conv_station){crew->workers[id].backend, &sized->stack, NULL};
    const yoke_status status = station->backend->open(station);
    if (status != YOKE_OK)
        station->backend = NULL;
    return status;
}

static yoke_status pack(struct crew *crew, struct sized_stack *sized, int id)
{
    const struct conv_worker *worker = &crew->workers[id];
    if (sized->packed[worker->place].version == crew->version)
        return YOKE_OK;
    struct buffer *packed = &sized->packed[worker->place].buffer;
    struct mirror *parameters = &crew->parameters.now;
    YOKE_TRY(buffer_reserve(worker->accelerator, packed, worker->backend->packed_floats(&sized->stack)));
    YOKE_TRY(mirror_upload(parameters, worker->place, worker->accelerator));
    YOKE_TRY(worker->backend->pack(
        &sized->stations[id],
        (struct floats){parameters->copies[worker->place].values, sized->first_parameter},
        (struct floats){packed->values, 0}));
    sized->packed[worker->place].version = crew->version;
    return YOKE_OK;
}

yoke_status station_prepare(struct crew *crew, struct sized_stack *sized, int id)
{
    YOKE_TRY(station_open(crew, sized, id));
    if (crew->workers[id].place != HOST)
        return pack(crew, sized, id);
    /* The first core packs. The others spin, as idle workers do: waking them would take as long again. */
    while (pthread_mutex_trylock(&sized->packing) != 0)
        sched_yield();
    const yoke_status status = pack(crew, sized, id);
    pthread_mutex_unlock(&sized->packing);
    return status;
}

/* A back end plans the whole stack to answer this, which is too slow for every pass. */
int64_t station_scratch_floats(struct sized_stack *sized, int id, int64_t samples, bool learning)
{
    struct scratch_size *size = &sized->scratch_sizes[id][learning];
    if (size->samples != samples)
        *size = (struct scratch_size){
            samples, sized->stations[id].backend->scratch_floats(&sized->stack, samples, learning)};
    return size->floats;
}

void station_close(struct crew *crew, struct sized_stack *sized, int id)
{
    const struct conv_worker *worker = &crew->workers[id];
    struct conv_station *station = &sized->stations[id];
    buffer_free(worker->accelerator, &sized->packed[worker->place].buffer);
    if (station->backend)
        station->backend->close(station);
}

static int64_t pass_floats(const struct conv_worker *worker, const struct conv_stack *stack, bool learning)
{
    if (worker->place != HOST)
        return smaller(smaller(worker->memory_floats / 8, worker->max_buffer_floats), DEVICE_PASS_FLOATS);
    return learning ? larger(CORE_LEARNING_FLOATS, CORE_LEARNING_FLOATS_PER_PARAMETER * stack->parameters)
                    : CORE_PASS_FLOATS;
}

static int64_t pass_samples(const struct conv_worker *worker, const struct sized_stack *sized, bool learning)
{
    const int64_t limit = pass_floats(worker, &sized->stack, learning);
    int64_t samples = 1;
    for (int64_t more = 2; more <= MAX_PASS_SAMPLES; samples = more, more *= 2)
        if (more * (sized->input_floats + sized->output_floats) > limit ||
            worker->backend->scratch_floats(&sized->stack, more, learning) > limit)
            break;
    return samples;
}

void crew_size_passes(const struct crew *crew, struct sized_stack *sized)
{
    for (const struct conv_worker *worker = crew->workers; worker <= crew->workers + STAND_IN; worker++)
        for (int learning = 0; worker->backend && learning < 2; learning++)
            if (sized->pass_samples[worker->place][learning] == 0)
                sized->pass_samples[worker->place][learning] = pass_samples(worker, sized, learning);
}

static int64_t data_floats(const struct conv_data *data, int place)
{
    return data->inputs.copies[place].floats + data->targets.copies[place].floats;
}

bool data_is_resident(struct conv_data *data, struct conv_worker *worker)
{
    const int place = worker->place;
    if (data->is_streamed[place] || (data->inputs.is_current[place] && data->targets.is_current[place]))
        return !data->is_streamed[place];
    /* Half of the memory is left for passes, and for others who use the device. */
    worker->resident_floats -= data_floats(data, place);
    const bool is_resident =
        larger(data->inputs.floats, data->targets.floats) <= worker->max_buffer_floats &&
        worker->resident_floats + data->inputs.floats + data->targets.floats <= worker->memory_floats / 2 &&
        mirror_upload(&data->inputs, place, worker->accelerator) == YOKE_OK &&
        mirror_upload(&data->targets, place, worker->accelerator) == YOKE_OK;
    worker->resident_floats += data_floats(data, place);
    if (!is_resident)
        data_release(data, worker);
    return is_resident;
}

void data_release(struct conv_data *data, struct conv_worker *worker)
{
    if (worker->place == HOST)
        return;
    worker->resident_floats -= data_floats(data, worker->place);
    buffer_free(worker->accelerator, &data->inputs.copies[worker->place]);
    buffer_free(worker->accelerator, &data->targets.copies[worker->place]);
    data->is_streamed[worker->place] = true;
}
