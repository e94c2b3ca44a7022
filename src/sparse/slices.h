/* Stores a block's entries as sliced ELLPACK, or as CSR. */
#ifndef YOKE_SRC_SPARSE_SLICES_H
#define YOKE_SRC_SPARSE_SLICES_H

#include "matrix.h"

struct block_work {
    const struct csr *csr;
    struct range rows;
    struct matrix_block *block;
};

struct stored {
    int64_t value_count, index_count; /* the second in 16-bit units */
};

/* In slices of this height, with each strip's rows sorted by length or not. */
int64_t padded_entries(const struct block_work *work, int height, bool sorted);
/* Fills the block's structure and `values` as its layout says. Both have room for every entry. */
struct stored store_entries(const struct block_work *work, void *values);

#endif
