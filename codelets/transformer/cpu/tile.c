/* The innermost kernels of a matrix product: a few rows times a panel, or a sparse row times a few panels.
 *
 * AMD cores have two adders beside their two multiply-add units, and a plain product leaves them idle.
 * Winograd's inner product (1968) gives them a third of the work:
 *     a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1.
 * The sums of a0 a1 and b0 b1, the "pair sums", are needed once a row and once a column. Of every three
 * inputs, two go this way and one the plain way, which keeps all four units busy. It is as accurate as the
 * plain product only if a and b are alike in size, and pack.c sees to that. */
#include "kernels.h"

typedef vector tile_sums[TILE_ROWS][PANEL_VECTORS];

INLINE void add_one_word(yoke_precision precision, tile_sums sums, int rows, const float *inputs,
                         const float *weights)
{
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < PANEL_VECTORS; j++)
            sums[i][j] =
                add_products(precision, sums[i][j], inputs + i * BLOCK_STRIDE, load(weights + j * LANES));
    }
}

INLINE void add_two_inputs(tile_sums sums, int rows, const float *inputs, const float *weights)
{
    UNROLLED
    for (int i = 0; i < rows; i++) {
        const vector a0 = broadcast(inputs[i * BLOCK_STRIDE]), a1 = broadcast(inputs[i * BLOCK_STRIDE + 1]);
        UNROLLED
        for (int j = 0; j < PANEL_VECTORS; j++)
            sums[i][j] += (a0 + load(weights + PANEL_COLUMNS + j * LANES)) * (a1 + load(weights + j * LANES));
    }
}

INLINE void fetch_ahead(struct prefetch *prefetch, int inputs)
{
    UNROLLED
    for (int i = 0; i < inputs; i++) {
        __builtin_prefetch(prefetch->address, 0, 2);
        prefetch->address += prefetch->step;
    }
}

INLINE void multiply_rows(yoke_precision precision, const struct tile *tile, int rows, bool winograd,
                          float results[][PANEL_COLUMNS])
{
    tile_sums sums;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < PANEL_VECTORS; j++)
            sums[i][j] = (vector){0};
    }
    struct prefetch prefetch = tile->prefetch;
    const float *inputs = tile->inputs, *weights = tile->panel, *const end = inputs + tile->depth;
    for (; winograd && end - inputs >= 3; inputs += 3, weights += 3 * PANEL_COLUMNS) {
        fetch_ahead(&prefetch, 3);
        add_two_inputs(sums, rows, inputs, weights);
        add_one_word(precision, sums, rows, inputs + 2, weights + 2 * PANEL_COLUMNS);
    }
    /* Unrolled, this loop would make GCC spill the sums. */
    for (; precision != YOKE_PRECISION_FULL && inputs < end; inputs++, weights += PANEL_COLUMNS) {
        fetch_ahead(&prefetch, 1);
        add_one_word(precision, sums, rows, inputs, weights);
    }
#pragma GCC unroll 2
    for (; inputs < end; inputs++, weights += PANEL_COLUMNS) {
        fetch_ahead(&prefetch, 1);
        add_one_word(precision, sums, rows, inputs, weights);
    }
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < PANEL_VECTORS; j++)
            store(&results[i][j * LANES], sums_as_floats(precision, sums[i][j]));
    }
}

/* Each height gets code of its own, so that its sums stay in registers. */
void multiply_tile(const struct tile *tile, int rows, bool winograd, float sums[][PANEL_COLUMNS])
{
#define FOR_HEIGHT(height)                                                            \
    case height:                                                                      \
        if (WINOGRAD && winograd)                                                     \
            multiply_rows(YOKE_PRECISION_FULL, tile, height, true, sums);             \
        else                                                                          \
            FOR_PRECISION(tile->precision, multiply_rows, tile, height, false, sums); \
        break
    switch (rows) {
        FOR_HEIGHT(1);
        FOR_HEIGHT(2);
        FOR_HEIGHT(3);
        FOR_HEIGHT(4);
        FOR_HEIGHT(5);
        FOR_HEIGHT(6);
#if TILE_ROWS == 12
        FOR_HEIGHT(7);
        FOR_HEIGHT(8);
        FOR_HEIGHT(9);
        FOR_HEIGHT(10);
        FOR_HEIGHT(11);
        FOR_HEIGHT(12);
#endif
    default:
        __builtin_unreachable();
    }
}

INLINE void multiply_nonzeros(yoke_precision precision, const struct input_block *block, int64_t slot,
                              const float *const panels[SPARSE_PANELS], struct range ahead,
                              float results[SPARSE_PANELS][PANEL_COLUMNS])
{
    const uint16_t *positions = block->positions[slot];
    vector sums[SPARSE_PANELS * PANEL_VECTORS] = {0};
    for (int i = 0; i < block->nonzeros[slot]; i++) {
        const int64_t now = positions[i] * PANEL_COLUMNS, later = positions[i + SPARSE_AHEAD] * PANEL_COLUMNS;
        UNROLLED
        for (int j = 0; j < SPARSE_PANELS * PANEL_VECTORS; j++) {
            const float *weights = panels[j / PANEL_VECTORS] + j % PANEL_VECTORS * LANES;
            if (j % PANEL_VECTORS * LANES % LINE_FLOATS == 0)
                __builtin_prefetch(weights + later, 0, 3);
            if (j % PANEL_VECTORS == 0 && i < ahead.count)
                __builtin_prefetch(weights + (ahead.first + i) * LINE_FLOATS, 0, 2);
            sums[j] = add_products(precision, sums[j], &block->values[slot][i], load(weights + now));
        }
    }
    UNROLLED
    for (int j = 0; j < SPARSE_PANELS * PANEL_VECTORS; j++)
        store(&results[j / PANEL_VECTORS][j % PANEL_VECTORS * LANES], sums_as_floats(precision, sums[j]));
}

void multiply_sparse_row(const struct input_block *block, int64_t slot, yoke_precision precision,
                         const float *const panels[SPARSE_PANELS], struct range ahead,
                         float sums[SPARSE_PANELS][PANEL_COLUMNS])
{
    FOR_PRECISION(precision, multiply_nonzeros, block, slot, panels, ahead, sums);
}
