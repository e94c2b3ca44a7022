/* What a kind of device supplies to run and train a stack of convolutions on a chunk of samples. */
#ifndef YOKE_CODELETS_CONV_BACKEND_H
#define YOKE_CODELETS_CONV_BACKEND_H

#include "update.h"

#include <yoke/layers.h>
#include <yoke/status.h>

#include <stdint.h>

#define MAX_CONV_KERNEL 11
#define MAX_CONV_STRIDE 4
#define MAX_CONV_CHANNELS 4096

/* A layer at one frame size. Its stride is at least 1, and its padding is less than its kernel. */
struct conv {
    yoke_layer layer;
    int in_height, in_width, out_height, out_width;
    int64_t first_parameter; /* its weights, in PyTorch's layout, and then its biases */
};

struct conv_stack {
    int depth;
    const struct conv *layers;
    int64_t parameters;
};

static inline int64_t conv_weight_count(const yoke_layer *layer)
{
    return (int64_t)layer->inputs * layer->outputs * layer->kernel * layer->kernel;
}

/* Floats in the worker's memory. `buffer` is a pointer, or a cl_mem; NULL means absent. */
struct floats {
    void *buffer;
    int64_t offset;
};

/* A chunk's way through the stack. Tensors outside the scratch are [sample, channel, row, column]. */
struct conv_pass {
    int64_t samples;
    const int32_t *picks; /* in host memory: sample i is number picks[i] of inputs and targets; NULL: i */
    struct floats inputs, targets;
    struct floats packed;  /* from `pack` */
    struct floats scratch; /* of scratch_floats(); it holds anything at first, and lasts for the pass */
    bool learning;         /* if not, nothing is kept for `backward` */
    /* Gets this chunk's sums, laid out as the parameters, and then its sum of squared errors. */
    struct floats gradient;
    struct floats input_gradient; /* optional; layer 0's `backward` fills it */
};

/* What one worker keeps for one stack. Workers of one device can take turns at a pass. */
struct conv_station {
    const struct conv_backend *backend;
    const struct conv_stack *stack;
    void *state; /* the back end's own */
};

/* The counts can be asked for on any thread; the rest is called on the station's worker. Host buffers for
 * `packed` and `scratch` start on a cache line. The bits of a result depend only on the back end and the
 * pass. */
struct conv_backend {
    int64_t (*packed_floats)(const struct conv_stack *stack);
    int64_t (*scratch_floats)(const struct conv_stack *stack, int64_t samples, bool learning);

    yoke_status (*open)(struct conv_station *station);
    void (*close)(struct conv_station *station);

    /* Lays the parameters out as this back end reads them. */
    yoke_status (*pack)(struct conv_station *station, struct floats parameters, struct floats packed);
    /* Through every layer. `outputs` is optional. */
    yoke_status (*forward)(struct conv_station *station, const struct conv_pass *pass, struct floats outputs);
    /* One of these two follows. The gradient at the outputs is scale * (output - target), or is given.
     * `compare` also stores the sum of squared errors, even if the pass is not learning. */
    yoke_status (*compare)(struct conv_station *station, const struct conv_pass *pass, float scale);
    yoke_status (*seed)(struct conv_station *station, const struct conv_pass *pass, struct floats gradient);
    /* Called for layers depth - 1 down to 0. Stores the layer's part of pass->gradient. */
    yoke_status (*backward)(struct conv_station *station, const struct conv_pass *pass, int layer);
    /* update_parameter() on `count` values; on cores only. */
    yoke_status (*update)(struct conv_station *station, const struct update *update, int64_t count,
                          struct floats gradient, struct floats parameters, struct floats first_moments,
                          struct floats second_moments);
};

/* The fastest that this processor runs, or the one that YOKE_CPU_KERNELS names. */
yoke_status conv_cpu_backend_choose(const struct conv_backend **backend, const char **name);
extern const struct conv_backend conv_accelerator_backend;

#endif
