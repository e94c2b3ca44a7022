/* Builds a host matrix row by row, on all cores. */
#ifndef YOKE_SRC_SPARSE_BUILDER_H
#define YOKE_SRC_SPARSE_BUILDER_H

#include "csr.h"

/* The entries of a run of rows. Those from `row_start` on are the current row's. */
struct builder {
    int32_t *columns;
    double *values;
    int32_t count, capacity, row_start;
    /* A hash table from columns to places. Places before `row_start` count as empty, so it is never cleared.
     */
    int32_t *places;
    int place_bits;
    void *scratch; /* for the row function, which allocates it with ALLOCATE */
};

typedef yoke_status row_function(const void *context, int64_t row, struct builder *builder);

/* Fills the entries of a matrix that has been initialised. */
yoke_status csr_build(struct csr *csr, const char *name, row_function *build_row, const void *context);

yoke_status builder_grow(struct builder *builder, int64_t entries);
void builder_sort_row(struct builder *builder);

/* Call it once a row, before adding up to so many distinct entries. */
static inline yoke_status builder_reserve(struct builder *builder, int64_t entries)
{
    const bool fits =
        builder->count + entries < builder->capacity && 2 * entries <= 1L << builder->place_bits;
    return fits ? YOKE_OK : builder_grow(builder, entries);
}

/* For a row whose columns are known to be distinct. */
static inline void builder_append(struct builder *builder, int32_t column, double value)
{
    builder->columns[builder->count] = column;
    builder->values[builder->count++] = value;
}

/* Whether a column is new cannot be predicted, so nothing branches on it: the next free place stands ready.
 */
static inline void builder_add(struct builder *builder, int32_t column, double value)
{
    const uint32_t mask = (1U << builder->place_bits) - 1;
    const int32_t next = builder->count;
    builder->columns[next] = column;
    builder->values[next] = 0;
    uint32_t slot = (uint32_t)column * 0x9e3779b1U >> (32 - builder->place_bits);
    int32_t place;
    for (;; slot = (slot + 1) & mask) {
        const int32_t known = builder->places[slot], is_empty = (known - builder->row_start) >> 31;
        place = (next & is_empty) | (known & ~is_empty);
        if (__builtin_expect(builder->columns[place] == column, 1))
            break;
    }
    builder->places[slot] = place;
    builder->values[place] += value;
    builder->count = next + (place == next);
}

#endif
