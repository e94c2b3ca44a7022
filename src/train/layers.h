/* Checks a stack of layers, and works out its sizes, its first parameters and its costs. */
#ifndef YOKE_SRC_TRAIN_LAYERS_H
#define YOKE_SRC_TRAIN_LAYERS_H

#include "codelets/conv/backend.h"

/* Copies the layers with their defaults filled in, and counts the parameters. */
yoke_status layers_check(const yoke_layer *given, int depth, yoke_layer *layers, int64_t *parameters);

static inline int64_t layer_parameters(const yoke_layer *layer)
{
    return conv_weight_count(layer) + layer->outputs;
}

void layers_initialise(const yoke_layer *layers, int depth, uint64_t seed, float *parameters);
uint64_t layers_fingerprint(const yoke_layer *layers, int depth);

/* Fills `convs` for frames of height x width. */
yoke_status layers_size(const yoke_layer *layers, int depth, int64_t height, int64_t width,
                        struct conv *convs);

/* For one sample, forward. */
double conv_multiply_adds(const struct conv *conv);

#endif
