/* What the sources of the CPU back end share. They are built once for each instruction set. */
#ifndef YOKE_CODELETS_TRANSFORMER_CPU_KERNELS_H
#define YOKE_CODELETS_TRANSFORMER_CPU_KERNELS_H

#include "codelets/transformer/backend.h"
#include "codelets/vector.h"

/* Whether large products use Winograd's inner product; see tile.c. */
#ifndef WINOGRAD
#define WINOGRAD 0
#endif

/* A tile of the result stays in registers: up to TILE_ROWS rows by one panel of columns. */
#define PANEL_VECTORS 2
#define PANEL_COLUMNS (PANEL_VECTORS * LANES)
#define TILE_ROWS (VECTOR_REGISTERS == 32 ? 12 : 6)
/* The block of input rows that is scaled and copied at a time. The stride is an odd number of lines. */
#define BLOCK_ROWS 768
#define BLOCK_DEPTH 1024
#define BLOCK_STRIDE (BLOCK_DEPTH + 16)

/* W[n][k] = output_scales[n] * input_scales[k] * panels[n / PANEL_COLUMNS][k][n % PANEL_COLUMNS].
 * The scales are powers of two, so this is exact. They make all rows and columns alike in size. */
struct packed_matrix {
    int64_t outputs, inputs;
    float *panels, *output_scales, *input_scales;
};

/* Input rows, scaled to the size of the packed weights. */
struct input_block {
    float values[BLOCK_ROWS + 1][BLOCK_STRIDE];
    float scales[BLOCK_ROWS + 1];
    float pair_sums[BLOCK_ROWS + 1];
};

struct cpu_state {
    struct input_block block;
    int64_t cache_bytes; /* of the core's L2 */
    float *attention_space;
    int64_t attention_floats;
};

/* While a tile is computed, it fetches a line at `address`, `address + step`, ... for each input. */
struct prefetch {
    const char *address;
    int64_t step;
};

struct tile {
    const float *inputs; /* rows of an input block */
    const float *panel;
    int64_t depth;
    struct prefetch prefetch;
};

#define packed_floats VARIANT_NAME(packed_floats)
#define packed_view VARIANT_NAME(packed_view)
#define pack_matrix VARIANT_NAME(pack_matrix)
#define pack_matrix_transposed VARIANT_NAME(pack_matrix_transposed)
#define pack_input_row VARIANT_NAME(pack_input_row)
#define multiply_tile VARIANT_NAME(multiply_tile)
#define multiply_packed VARIANT_NAME(multiply_packed)
#define cpu_attend VARIANT_NAME(cpu_attend)

int64_t packed_floats(int64_t outputs, int64_t inputs);
struct packed_matrix packed_view(float *storage, int64_t outputs, int64_t inputs);
/* From W[n][k] = values[n * stride + k]. */
void pack_matrix(const struct packed_matrix *matrix, const float *values, int64_t stride);
/* From W[n][k] = values[k * stride + n], with scales of 1: not for Winograd's product. */
void pack_matrix_transposed(const struct packed_matrix *matrix, const float *values, int64_t stride);
void pack_input_row(struct input_block *block, int64_t row, const float *values, const float *input_scales,
                    int64_t depth, bool winograd);

/* With `winograd`, each sum also holds the pair sums of its row and of its column. */
void multiply_tile(const struct tile *tile, int rows, bool winograd, float sums[][PANEL_COLUMNS]);
/* Ignores product->weight. */
void multiply_packed(struct cpu_state *state, const struct packed_matrix *matrix,
                     const struct product *product, bool winograd);

yoke_status cpu_attend(struct station *station, const struct attention *attention);

static inline float *row_at(struct rows rows, int64_t row)
{
    return (float *)rows.buffer + rows.offset + row * rows.stride;
}

#endif
