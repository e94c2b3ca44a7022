/* The structure of an encoder-decoder transformer. The values live on each device, indexed by tensor id. */
#ifndef YOKE_CODELETS_TRANSFORMER_MODEL_H
#define YOKE_CODELETS_TRANSFORMER_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#define NORM_EPSILON 1e-5F

/* A matrix has PyTorch's layout, a row for each output; a device may store it in any other. */
struct tensor {
    int id;
    bool is_matrix;
    int64_t rows, columns;
};

struct linear {
    struct tensor weight, bias;
};

struct norm {
    struct tensor gain, shift;
};

/* Keys need no bias: it moves all of a query's scores alike, which softmax ignores. */
struct attention_weights {
    struct linear query, value, output;
    struct tensor key;
    struct tensor key_by_head; /* cross-attention only: each head's block of `key`, transposed */
};

struct layer {
    struct attention_weights self, cross;
    struct linear expand, contract;
    struct norm after_self, after_cross, after_feed_forward;
};

struct stack {
    struct linear embed;
    int depth;
    struct layer *layers;
    struct norm last_norm;
};

struct transformer {
    int64_t features, width, heads;
    struct tensor positions;
    struct stack encoder, decoder;
    struct linear predict;
    int64_t parameters;
    int tensor_count;
    struct tensor *tensors; /* a copy of each, by id */
};

#endif
