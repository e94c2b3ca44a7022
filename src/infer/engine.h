/* What a job asks of one rank's devices. Real ranks answer with StarPU's tasks, simulated ones with a clock.
 */
#ifndef YOKE_SRC_INFER_ENGINE_H
#define YOKE_SRC_INFER_ENGINE_H

#include "codelets/ranges.h"

#include <yoke/model.h>

/* Samples in the types of a model's ports. The inputs come first in both arrays. */
struct samples {
    int64_t count;
    int input_count, port_count;
    int64_t sample_bytes[2 * YOKE_MAX_PORTS];
    char *data[2 * YOKE_MAX_PORTS];
};

static inline char *sample_at(const struct samples *samples, int port, int64_t sample)
{
    return samples->data[port] + sample * samples->sample_bytes[port];
}

static inline int64_t bytes_of_a_sample(const struct samples *samples)
{
    int64_t bytes = samples->sample_bytes[0];
    for (int port = 1; port < samples->port_count; port++)
        bytes += samples->sample_bytes[port];
    return bytes;
}

#define ANY_SHARE (-1)

/* A round is: begin, feed until all samples are there, end. Its first failure comes out at the end. */
struct engine {
    /* The samples, at least one, must last until the end. `cpu_samples` may be ANY_SHARE. */
    yoke_status (*begin)(struct engine *engine, const struct samples *samples, int64_t cpu_samples);
    /* The inputs of the first `arrived` samples are there. Repeat it until all are computed. */
    void (*feed)(struct engine *engine, int64_t arrived);
    /* How many chunks have their results in the samples' memory, or have failed. */
    int64_t (*collect)(struct engine *engine);
    /* Whether those chunks cover the range. */
    bool (*has_computed)(const struct engine *engine, struct range samples);
    /* Waits for what was fed. */
    yoke_status (*end)(struct engine *engine, double *finished_at);
    double (*clock)(void); /* in seconds */
};

#endif
