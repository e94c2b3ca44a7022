/* Rounds the input rows of a product to a lower precision. */
#include "kernels.h"

#include <math.h>

/* Clears the first and the last word, which the row may only partly fill, and returns its start. */
static char *start_row(struct input_block *block, int64_t slot, const struct input_row *row, int value_bytes)
{
    block->values[slot][0] = block->values[slot][row->words - 1] = 0;
    return (char *)block->values[slot] + row->lead * value_bytes;
}

INLINE vector scaled_inputs(const struct input_row *row, int64_t k)
{
    return load_up_to(row->values + k, row->depth - k) * load_up_to(row->scales + k, row->depth - k);
}

static void pack_bfloat16_row(struct input_block *block, int64_t slot, struct input_row row)
{
    char *packed = start_row(block, slot, &row, 2);
    for (int64_t k = 0; k < row.depth; k += LANES) {
        __builtin_prefetch(row.next_values + k, 0, 2);
        store_bfloat16(packed + 2 * k, scaled_inputs(&row, k));
    }
    block->scales[slot] = 1;
    block->shifts[slot] = 0;
}

/* x = scale (byte - shift). The bytes span the row's own range and zero, which stays exact. */
static void pack_int8_row(struct input_block *block, int64_t slot, struct input_row row)
{
    vector lows = {0}, highs = {0}, nonfinite = {0};
    for (int64_t k = 0; k < row.depth; k += LANES) {
        __builtin_prefetch(row.next_values + k, 0, 2);
        const vector value = scaled_inputs(&row, k);
        lows = least(lows, value);
        highs = greatest(highs, value);
        nonfinite = (vector)((vector_bits)nonfinite | (vector_bits)(value * 0));
    }
    const float below = greatest_lane(-lows);
    /* Not 255, as both ends may round outwards. */
    const float scale = (greatest_lane(highs) + below) / 254 + SMALLEST_SCALE, factor = 1 / scale;
    const float rounder = below * factor + ROUNDER;
    char *packed = start_row(block, slot, &row, 1);
    for (int64_t k = 0; k < row.depth; k += LANES) {
        const vector rounded = scaled_inputs(&row, k) * factor + rounder;
        store_low_bytes(packed + k,
                        k + LANES <= row.depth ? rounded : keep(first_lanes(row.depth - k), rounded));
    }
    /* Bytes have no NaN, so the scale carries it. */
    block->scales[slot] = scale + sum_lanes(nonfinite);
    block->shifts[slot] = rounder - ROUNDER;
}

void pack_narrow_row(struct input_block *block, int64_t slot, const struct input_row *row,
                     yoke_precision precision)
{
    if (precision == YOKE_PRECISION_INT8)
        pack_int8_row(block, slot, *row);
    else
        pack_bfloat16_row(block, slot, *row);
    block->pair_sums[slot] = 0;
}

void pack_row_of_ones(struct input_block *block, int64_t slot, const struct input_row *row)
{
    memset(start_row(block, slot, row, 1), 1, row->depth);
}

int64_t count_nonzero_words(const struct input_block *block, int64_t slot, int64_t words)
{
    vector counts = {0};
    for (int64_t k = 0; k < words; k += LANES)
        counts += keep((vector_bits)load_up_to(block->values[slot] + k, words - k) != 0, broadcast(1));
    return (int64_t)sum_lanes(counts);
}

void make_row_sparse(struct input_block *block, int64_t from, int64_t to, int64_t words)
{
    uint16_t *positions = block->positions[to];
    int count = 0;
#pragma GCC unroll 4
    for (int64_t k = 0; k < words; k++) {
        int32_t word;
        memcpy(&word, &block->values[from][k], sizeof word);
        memcpy(&block->values[to][count], &word, sizeof word);
        positions[count] = k;
        count += word != 0;
    }
    memset(positions + count, 0, SPARSE_AHEAD * sizeof *positions);
    block->nonzeros[to] = count;
    block->scales[to] = block->scales[from];
    block->shifts[to] = block->pair_sums[to] = 0;
}
