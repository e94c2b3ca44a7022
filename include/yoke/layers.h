/* Describes a stack of convolutional layers and its optimiser. Meanings and layouts are PyTorch's. */
#ifndef YOKE_LAYERS_H
#define YOKE_LAYERS_H

#include <stdbool.h>

typedef enum yoke_activation {
    YOKE_IDENTITY,
    YOKE_LEAKY_RELU, /* with a slope of 0, ReLU */
    YOKE_TANH,
    YOKE_SIGMOID
} yoke_activation;

/* Conv2d or ConvTranspose2d with a bias, and then an activation. Kernels are square. */
typedef struct yoke_layer {
    bool transposed;
    int inputs, outputs; /* channels */
    int kernel;
    int stride; /* 0: 1 */
    int padding;
    yoke_activation activation;
    float slope; /* not negative */
} yoke_layer;

typedef enum yoke_optimiser { YOKE_ADAM, YOKE_SGD, YOKE_ADAGRAD, YOKE_RMSPROP } yoke_optimiser;

#endif
