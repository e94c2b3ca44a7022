/* Builds a host matrix row by row, on all cores. */
#ifndef YOKE_SRC_SPARSE_BUILDER_H
#define YOKE_SRC_SPARSE_BUILDER_H

#include "csr.h"

/* The entries of a run of rows. Those from `row_start` on are the current row's. */
struct builder {
    int32_t *columns;
    double *values;
    int32_t count, capacity, row_start;
    /* A hash table in which the current row's terms add up. Between rows it is empty: -1 and 0. */
    int32_t *keys;
    double *sums;
    int slot_bits;
};

typedef yoke_status row_function(const void *context, int64_t row, struct builder *builder);

/* Fills the entries of a matrix that has been initialised. */
yoke_status csr_build(struct csr *csr, const char *name, row_function *build_row, const void *context);

yoke_status builder_grow(struct builder *builder, int64_t entries);
void builder_sort_row(struct builder *builder);

/* Call it once a row, before adding up to so many distinct entries. */
static inline yoke_status builder_reserve(struct builder *builder, int64_t entries)
{
    const bool fits = builder->count + entries < builder->capacity && 2 * entries <= 1L << builder->slot_bits;
    return fits ? YOKE_OK : builder_grow(builder, entries);
}

/* For a row whose columns are known to be distinct. */
static inline void builder_append(struct builder *builder, int32_t column, double value)
{
    builder->columns[builder->count] = column;
    builder->values[builder->count++] = value;
}

/* The column's slot, or else an empty one. */
static inline uint32_t builder_slot(const struct builder *builder, int32_t column)
{
    uint32_t slot = (uint32_t)column * 0x9e3779b1U >> (32 - builder->slot_bits);
    while (__builtin_expect((builder->keys[slot] ^ column) > 0, 0))
        slot = (slot + 1) & ((1U << builder->slot_bits) - 1);
    return slot;
}

/* Until builder_collect, `columns` lists the row's slots. Whether a column is new cannot be predicted, so
 * nothing branches on it. */
static inline void builder_add(struct builder *builder, int32_t column, double value)
{
    const uint32_t slot = builder_slot(builder, column);
    const int32_t key = builder->keys[slot];
    builder->keys[slot] = column;
    builder->sums[slot] += value;
    builder->columns[builder->count] = (int32_t)slot;
    builder->count += key < 0;
}

/* Ends a row that was made by builder_add. */
static inline void builder_collect(struct builder *builder)
{
    for (int32_t k = builder->row_start; k < builder->count; k++) {
        const int32_t slot = builder->columns[k];
        builder->columns[k] = builder->keys[slot];
        builder->values[k] = builder->sums[slot];
        builder->keys[slot] = -1;
        builder->sums[slot] = 0;
    }
}

#endif
