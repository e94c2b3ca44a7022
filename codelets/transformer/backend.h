/* The four operations that a forecast is made of, and what a kind of device supplies to run them. */
#ifndef YOKE_CODELETS_TRANSFORMER_BACKEND_H
#define YOKE_CODELETS_TRANSFORMER_BACKEND_H

#include "model.h"

#include "codelets/ranges.h"

#include <yoke/model.h>

/* `buffer` is a pointer, or a cl_mem; NULL means that an optional operand is absent. Units are floats. */
struct rows {
    void *buffer;
    int64_t offset, stride;
};

struct tokens {
    void *buffer;
    int64_t offset, sample_stride, token_stride, head_stride;
};

/* out = in W' + bias + addend, on a block of W. Column 0 of each operand is the first of its range. */
struct product {
    const struct tensor *weight;
    struct range outputs, inputs;
    int64_t rows;
    struct rows in, out, bias, addend;
    int64_t addend_period;            /* row r adds row r % period; 0: row r */
    const yoke_rectifier *activation; /* of the result; NULL: none */
    bool after_relu;                  /* no input is negative, and many may be zero */
    bool feeds_next; /* the next operation is a product on all of `out`, which nothing else reads */
    /* The outputs are `groups` equal runs, and run g reads `in` from column g * group_stride. */
    int64_t groups, group_stride;
};

/* out = softmax(scale q k') v, for each sample and head. */
struct attention {
    int64_t samples, heads, queries, keys, depth;
    float scale;
    bool first_key_zero; /* and not stored; only with one query */
    bool causal;         /* query i sees keys 0 to i */
    struct tokens query, key, value, out;
};

/* out = LayerNorm(the sum of `terms` blocks of `in`, `term_stride` apart). One term may be `out` itself.
 * Without a gain, `out` is the plain sum. So is `sum`, which is optional. */
struct normalisation {
    int64_t rows, width, terms, term_stride;
    struct rows in, out, sum, gain, shift;
    float epsilon;
};

/* out = left - right, or left if there is no right. */
struct difference {
    int64_t rows, columns;
    struct rows left, right, out;
};

/* What one worker keeps for one model. */
struct station {
    const struct backend *backend;
    void **tensors;           /* by id; shared by the workers of a device */
    void *state;              /* the back end's own */
    yoke_precision precision; /* the one asked for, until `open` makes it the one that is used */
    void *scratch;            /* for the activations of a chunk */
    int64_t scratch_floats, scratch_limit_floats;
};

/* Everything is called on the station's worker. */
struct backend {
    /* Sets `state`, and `scratch_limit_floats` if the device has a limit. */
    yoke_status (*open)(struct station *station);
    void (*close)(struct station *station);
    yoke_status (*allocate)(struct station *station, int64_t floats, void **buffer);
    void (*release)(struct station *station, void *buffer);
    /* The size of the device's copy of a tensor. */
    int64_t (*stored_floats)(const struct station *station, const struct tensor *tensor);
    /* Fills that copy, which is in `tensors`. A CPU's holds no pointers, as processes share it. */
    yoke_status (*store)(struct station *station, const struct tensor *tensor, const float *values);

    yoke_status (*multiply)(struct station *station, const struct product *product);
    yoke_status (*attend)(struct station *station, const struct attention *attention);
    yoke_status (*normalise)(struct station *station, const struct normalisation *normalisation);
    yoke_status (*subtract)(struct station *station, const struct difference *difference);
    /* Ends a task; NULL if there is nothing to wait for. */
    yoke_status (*finish)(struct station *station);
};

/* The fastest that this processor runs, or the one that YOKE_CPU_KERNELS names. */
yoke_status cpu_backend_choose(const struct backend **backend, const char **name);
extern const struct backend accelerator_backend;

static inline yoke_precision tensor_precision(const struct station *station, const struct tensor *tensor)
{
    return tensor->is_matrix && !tensor->keep_precision ? station->precision : YOKE_PRECISION_FULL;
}

#define LINE_FLOATS 16

/* An odd number of cache lines, so that a column of a matrix does not fall into one cache set. */
static inline int64_t padded_stride(int64_t columns)
{
    return (divide_up(columns, LINE_FLOATS) | 1) * LINE_FLOATS;
}

#endif
