/* Builds stacks for the test and the benchmark of the CPU back end. */
#ifndef YOKE_TESTS_CONV_STACKS_H
#define YOKE_TESTS_CONV_STACKS_H

#include "codelets/conv/backend.h"

#define MAX_DEPTH 8

struct network {
    int height, width, channels; /* of the last frame so far */
    struct conv_stack stack;
    struct conv layers[MAX_DEPTH];
};

static inline int length_after(const yoke_layer *layer, int length)
{
    if (layer->transposed)
        return (length - 1) * layer->stride + layer->kernel - 2 * layer->padding;
    const int spare = length + 2 * layer->padding - layer->kernel;
    return spare < 0 ? 0 : spare / layer->stride + 1;
}

/* Sets the layer's inputs. Adds nothing, and returns false, if it would leave no pixels. */
static inline bool add_layer(struct network *net, yoke_layer layer)
{
    const int height = length_after(&layer, net->height), width = length_after(&layer, net->width);
    if (height < 1 || width < 1)
        return false;
    layer.inputs = net->channels;
    net->layers[net->stack.depth++] =
        (struct conv){layer, net->height, net->width, height, width, net->stack.parameters};
    net->stack.layers = net->layers;
    net->stack.parameters += conv_weight_count(&layer) + layer.outputs;
    net->height = height;
    net->width = width;
    net->channels = layer.outputs;
    return true;
}

/* HEInex has a `kernel` of 3 in its layers of stride 1. */
static inline bool build_heinex(struct network *net, int rows, int columns, int width, int kernel)
{
    const int outputs[] = {width, 2 * width, 4 * width, 4 * width, 2 * width, width, 1};
    *net = (struct network){.height = rows, .width = columns, .channels = 3};
    for (int i = 0; i < 7; i++) {
        const bool strided = i % 3 != 0;
        if (!add_layer(net, (yoke_layer){.transposed = strided && i > 3,
                                         .outputs = outputs[i],
                                         .kernel = strided ? 4 : kernel,
                                         .stride = strided ? 2 : 1,
                                         .padding = strided ? 1 : kernel / 2,
                                         .activation = i < 6 ? YOKE_LEAKY_RELU : YOKE_IDENTITY,
                                         .slope = 0.1F}))
            return false;
    }
    return true;
}

static inline int64_t input_floats(const struct conv *conv)
{
    return (int64_t)conv->layer.inputs * conv->in_height * conv->in_width;
}

static inline int64_t output_floats(const struct conv *conv)
{
    return (int64_t)conv->layer.outputs * conv->out_height * conv->out_width;
}

#endif
