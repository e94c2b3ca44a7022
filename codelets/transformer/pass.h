/* One chunk's way through the model: its sizes, and where its activations lie in a scratch buffer. */
#ifndef YOKE_CODELETS_TRANSFORMER_PASS_H
#define YOKE_CODELETS_TRANSFORMER_PASS_H

#include "backend.h"

struct pass {
    const struct transformer *model;
    int64_t samples, frames, steps;
    int cores; /* that share each stage */
    struct rows input, output;

    /* Whether cross-attention moves its key and value projections onto the queries. */
    bool folded;
    /* One row a frame. The encoder works in `memory`, and leaves its result there. */
    struct rows memory;
    /* With the norms first, `memory` and `token` hold a sublayer's input, and these the sums before it. */
    struct rows memory_sum, token_sum;
    /* Without a decoder, the frames that odd and even steps read. They have no padding. */
    struct rows windows[2];
    /* The terms of a sublayer's result, one for each core. */
    struct rows terms;
    int64_t term_stride;
    /* One row a sample: the decoder's token, and that less the first step's token. */
    struct rows token, token_change;
    /* For each decoder layer, `cache_stride` apart. Steps follow each other, a row for each sample. */
    struct rows first_tokens, step_keys, step_values, memory_keys, memory_values;
    int64_t cache_stride;
    /* These share their space, as they last for one stage. */
    struct rows query, key, value, context;
    struct rows hidden;
    struct rows folded_query, folded_context;
};

/* Fills in everything after `output`, and returns the floats of scratch needed. `scratch` may be NULL. */
int64_t pass_lay_out(struct pass *pass, void *scratch);

#endif
