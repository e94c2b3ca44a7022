/* The device kernels' arguments. `long` has 64 bits in OpenCL C, and in C and CUDA on our hosts. */
#ifndef YOKE_CODELETS_TRANSFORMER_DEVICE_ARGUMENTS_H
#define YOKE_CODELETS_TRANSFORMER_DEVICE_ARGUMENTS_H

/* The kernels, in the order of their numbers. */
#define TRANSFORMER_KERNELS(each) each(finish_product) each(attend) each(normalise) each(subtract)

struct row_place {
    long offset, stride;
};

struct token_place {
    long offset, sample_stride, token_stride, head_stride;
};

/* One more than the yoke_rectifier. */
enum { NO_ACTIVATION, RELU, GELU, GELU_TANH };

struct finish_arguments {
    long columns, addend_period, activation;
    struct row_place in, out, bias, addend;
};

struct attend_arguments {
    long heads, queries, keys, depth, first_key_zero, causal;
    struct token_place query, key, value, out;
    float scale;
};

struct normalise_arguments {
    long width, terms, term_stride;
    struct row_place in, out, sum, gain, shift;
    float epsilon;
};

struct subtract_arguments {
    long columns;
    struct row_place left, right, out;
};

#endif
