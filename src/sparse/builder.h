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

#define MAX_PART_ROWS 2048

/* What a core builds at a time. */
struct part {
    struct range rows;
    int64_t *ends;                 /* of each row, in `builder` */
    struct builder builder, spare; /* both start empty */
    int64_t first_entry;           /* in the matrix, once the wave is built */
};

typedef yoke_status part_function(const void *context, struct part *part);

/* Replaces the entries of a matrix that has been initialised. `work` is about how many entries that reads. */
yoke_status csr_build(struct csr *csr, const char *name, int64_t work, part_function *build_part,
                      const void *context);

/* Builds a part with a function for one row, which is then inlined. */
static inline __attribute__((always_inline)) yoke_status
build_rows(const void *context, struct part *part,
           yoke_status (*build_row)(const void *, int64_t, struct builder *))
{
    for (int64_t i = 0; i < part->rows.count; i++) {
        YOKE_TRY(build_row(context, part->rows.first + i, &part->builder));
        part->ends[i] = part->builder.row_start = part->builder.count;
    }
    return YOKE_OK;
}

yoke_status builder_grow(struct builder *builder, int64_t entries);

/* Before adding up to so many entries to the row. */
static inline yoke_status builder_reserve(struct builder *builder, int64_t entries)
{
    const bool fits = builder->count + entries < builder->capacity &&
                      4 * (builder->count - builder->row_start + entries) <= 1L << builder->slot_bits;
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

/* The same for many terms. New slots are listed afterwards, which keeps the loads from waiting for that. */
static inline __attribute__((always_inline)) void
builder_add_all(struct builder *builder, const int32_t *columns, const double *values, int64_t count)
{
    struct builder table = *builder; /* a copy can stay in registers */
    for (int64_t first = 0; first < count; first += 64) {
        uint32_t slots[64];
        uint64_t new_ones = 0;
        const int64_t terms = smaller(64, count - first);
        for (int64_t i = 0; i < terms; i++) {
            const int32_t column = columns[first + i];
            const uint32_t slot = slots[i] = builder_slot(&table, column);
            new_ones |= (uint64_t)((uint32_t)table.keys[slot] >> 31) << i;
            table.keys[slot] = column;
        }
        for (int64_t i = 0; i < terms; i++)
            table.sums[slots[i]] += values[first + i];
        for (; new_ones; new_ones &= new_ones - 1)
            table.columns[table.count++] = (int32_t)slots[__builtin_ctzll(new_ones)];
    }
    builder->count = table.count;
}

/* Ends a row that was made by builder_add, and scales it. */
static inline void builder_collect(struct builder *builder, double factor)
{
    const struct builder table = *builder;
    for (int32_t k = table.row_start; k < table.count; k++) {
        const int32_t slot = table.columns[k];
        table.columns[k] = table.keys[slot];
        table.values[k] = factor * table.sums[slot];
        table.keys[slot] = -1;
        table.sums[slot] = 0;
    }
}

#endif
