/* The optimiser's step, which writes beside the old values and notices results that are not finite. */
#include "optimise.h"

#include "optimise_arguments.h"

#include "codelets/kernel_language.h"
#include "codelets/vector.h"

enum { STATES = 3 }; /* the parameters and the two moments */

static const char source[] = {
#include "codelets/conv/optimise.inc"
    0};

extern const void *const optimise_cuda_kernels[];

const struct program optimise_program = {
    .kernel_count = 1,
    .kernel_names = (const char *const[]){"optimise"},
    .source = source,
#if YOKE_WITH_CUDA
    .cuda_kernels = optimise_cuda_kernels,
#endif
};

static bool all_finite(const float *values, int64_t count)
{
    vector_bits bad = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        bad |= load(values + i) * 0 != 0;
    for (; i < count; i++)
        bad[0] |= values[i] * 0 != 0;
    for (int lane = 1; lane < LANES; lane++)
        bad[0] |= bad[lane];
    return !bad[0];
}

yoke_status optimise_on_host(struct conv_station *station, struct twins *parameters,
                             struct optimiser *optimiser, struct range range, bool *is_finite)
{
    const struct twins *states[STATES] = {parameters, &optimiser->first_moments, &optimiser->second_moments};
    float *next[STATES];
    for (int i = 0; i < STATES; i++) {
        next[i] = on_host(&states[i]->next) + range.first;
        memcpy(next[i], on_host(&states[i]->now) + range.first, range.count * sizeof(float));
    }
    YOKE_TRY(station->backend->update(
        station, &optimiser->update, range.count, (struct floats){on_host(&optimiser->gradient), range.first},
        (struct floats){next[0], 0}, (struct floats){next[1], 0}, (struct floats){next[2], 0}));
    /* A gradient or a first moment that is not finite reaches the parameter. */
    *is_finite = all_finite(next[0], range.count) && all_finite(next[2], range.count);
    return YOKE_OK;
}

yoke_status optimise_on_device(struct piece *piece, struct optimiser *optimiser)
{
    struct crew *crew = piece->job->crew;
    const struct conv_worker *worker = &crew->workers[starpu_worker_get_id()];
    struct accelerator *accelerator = worker->accelerator;
    struct buffer *gradient = &optimiser->gradient.copies[worker->place];
    YOKE_TRY(piece_queue(piece, gradient));
    mirror_written(&optimiser->gradient, worker->place);

    const struct optimise_arguments arguments = {optimiser->update, crew->parameters.now.floats};
    struct launch launch = {.groups = divide_up(arguments.count, GROUP_SIZE),
                            .buffer_count = 1,
                            .buffers = {gradient->values},
                            .arguments = &arguments,
                            .argument_bytes = sizeof arguments};
    struct twins *states[STATES] = {&crew->parameters, &optimiser->first_moments, &optimiser->second_moments};
    for (int i = 0; i < STATES; i++) {
        struct buffer *next = &states[i]->next.copies[worker->place];
        YOKE_TRY(mirror_upload(&states[i]->now, worker->place, accelerator));
        YOKE_TRY(buffer_reserve(accelerator, next, arguments.count));
        launch.buffers[launch.buffer_count++] = states[i]->now.copies[worker->place].values;
        launch.buffers[launch.buffer_count++] = next->values;
    }
    YOKE_TRY(accelerator->driver->launch(accelerator, &launch));

    float squared_error;
    YOKE_TRY(
        device_download(accelerator, (struct floats){gradient->values, arguments.count}, 1, &squared_error));
    piece->squared_error = squared_error;
    return YOKE_OK;
}
