/* The structure of a transformer. The values live on each device, indexed by tensor id. */
#ifndef YOKE_CODELETS_TRANSFORMER_MODEL_H
#define YOKE_CODELETS_TRANSFORMER_MODEL_H

#include <yoke/infer.h>

#include <stdbool.h>
#include <stdint.h>

/* A matrix has PyTorch's layout, a row for each output; a device may store it in any other. */
struct tensor {
    int id;
    bool is_matrix;
    int64_t rows, columns;
    bool keep_precision; /* it meets the user's data, whose detail may be small beside its mean */
};

struct linear {
    struct tensor weight, bias;
};

struct norm {
    struct tensor gain, shift;
    float epsilon;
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
    struct norm self_norm, cross_norm, feed_forward_norm;
};

struct stack {
    struct linear embed;
    int depth; /* 0: the model has no such stack */
    struct layer *layers;
    yoke_rectifier activation;
    bool has_last_norm;
    struct norm last_norm;
};

struct transformer {
    int64_t features, width, heads;
    bool norm_first, causal;
    struct tensor positions;
    struct stack encoder, decoder;
    struct linear predict;
    int64_t parameters;
    int tensor_count;
    struct tensor *tensors; /* a copy of each, by id */
};

/* The parameters that every pass reads: it takes only a few rows of the positions. */
static inline int64_t transformer_weights(const struct transformer *model)
{
    return model->parameters - model->positions.rows * model->width;
}

#endif
