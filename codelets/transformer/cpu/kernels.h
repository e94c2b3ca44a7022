/* What the sources of the CPU back end share. They are built once for each instruction set. */
#ifndef YOKE_CODELETS_TRANSFORMER_CPU_KERNELS_H
#define YOKE_CODELETS_TRANSFORMER_CPU_KERNELS_H

#include "narrow.h"

#include "codelets/transformer/backend.h"

/* Whether large products use Winograd's inner product; see tile.c. */
#ifndef WINOGRAD
#define WINOGRAD 0
#endif

/* A tile of the result stays in registers: up to TILE_ROWS rows by one panel of columns. */
#define PANEL_VECTORS 2
#define PANEL_COLUMNS (PANEL_VECTORS * LANES)
#define TILE_ROWS (VECTOR_REGISTERS == 32 ? 12 : 6)
/* A sparse row meets this many panels at once, and fetches their weights so many nonzeros ahead. */
#define SPARSE_PANELS 4
#define SPARSE_AHEAD 8
/* The block of input rows that is scaled and copied at a time. The stride is an odd number of lines.
 * Depths count words, which in full precision are floats; see narrow.h. */
#define BLOCK_ROWS 768
#define BLOCK_SLOTS (BLOCK_ROWS + 1)
#define BLOCK_DEPTH 1024
#define BLOCK_STRIDE (BLOCK_DEPTH + 16)

#define SMALLEST_SCALE 0x1p-100F

/* W[n][k] = output_scales[n] * input_scales[k] * panels[n / PANEL_COLUMNS][k][n % PANEL_COLUMNS].
 * The scales make all rows and columns alike in size. Except in 8 bits they are powers of two, and exact. */
struct packed_matrix {
    int64_t outputs, inputs, words;
    yoke_precision precision;
    float *panels, *output_scales, *input_scales;
};

/* Input rows, scaled to the size of the packed weights. A sparse row lists only its nonzero values. */
struct input_block {
    float values[BLOCK_SLOTS][BLOCK_STRIDE];
    uint16_t positions[BLOCK_SLOTS][BLOCK_STRIDE];
    int32_t nonzeros[BLOCK_SLOTS];
    float scales[BLOCK_SLOTS], pair_sums[BLOCK_SLOTS];
    float shifts[BLOCK_SLOTS]; /* how many times a row's sums hold those of the block's leading row */
    int64_t rows[BLOCK_SLOTS]; /* of the product */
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
    yoke_precision precision;
};

#define packed_floats VARIANT_NAME(packed_floats)
#define packed_view VARIANT_NAME(packed_view)
#define pack_matrix VARIANT_NAME(pack_matrix)
#define pack_input_row VARIANT_NAME(pack_input_row)
#define pack_sparse_row VARIANT_NAME(pack_sparse_row)
#define pack_narrow_row VARIANT_NAME(pack_narrow_row)
#define pack_row_of_ones VARIANT_NAME(pack_row_of_ones)
#define count_nonzero_words VARIANT_NAME(count_nonzero_words)
#define make_row_sparse VARIANT_NAME(make_row_sparse)
#define count_nonzeros VARIANT_NAME(count_nonzeros)
#define multiply_sparse_row VARIANT_NAME(multiply_sparse_row)
#define multiply_tile VARIANT_NAME(multiply_tile)
#define multiply_packed VARIANT_NAME(multiply_packed)
#define lane_attention_floats VARIANT_NAME(lane_attention_floats)
#define attend_in_lanes VARIANT_NAME(attend_in_lanes)
#define cpu_attend VARIANT_NAME(cpu_attend)

int64_t packed_floats(int64_t outputs, int64_t inputs, yoke_precision precision);
struct packed_matrix packed_view(float *storage, int64_t outputs, int64_t inputs, yoke_precision precision);
/* From W[n][k] = values[n * stride + k]. */
void pack_matrix(const struct packed_matrix *matrix, const float *values, int64_t stride);

/* One row of a product's input, within a block's range. */
struct input_row {
    const float *values, *scales;
    int64_t depth;
    const float *next_values; /* to fetch meanwhile */
    int64_t words, lead;      /* the row starts `lead` inputs into the first of its words */
};

int64_t count_nonzeros(const struct input_row *row);
void pack_input_row(struct input_block *block, int64_t slot, const struct input_row *row, bool winograd);
void pack_sparse_row(struct input_block *block, int64_t slot, const struct input_row *row);

void pack_narrow_row(struct input_block *block, int64_t slot, const struct input_row *row,
                     yoke_precision precision);
/* In 8 bits. */
void pack_row_of_ones(struct input_block *block, int64_t slot, const struct input_row *row);
int64_t count_nonzero_words(const struct input_block *block, int64_t slot, int64_t words);
/* Of a narrow row without a shift. The two slots may be the same. */
void make_row_sparse(struct input_block *block, int64_t from, int64_t to, int64_t words);

/* Meanwhile it fetches the cache lines `ahead`, counted from the start of each panel. */
void multiply_sparse_row(const struct input_block *block, int64_t slot, yoke_precision precision,
                         const float *const panels[SPARSE_PANELS], struct range ahead,
                         float sums[SPARSE_PANELS][PANEL_COLUMNS]);
/* With `winograd`, each sum also holds the pair sums of its row and of its column. */
void multiply_tile(const struct tile *tile, int rows, bool winograd, float sums[][PANEL_COLUMNS]);
/* Ignores product->weight. */
void multiply_packed(struct cpu_state *state, const struct packed_matrix *matrix,
                     const struct product *product);

/* One head of one sample. */
struct head {
    struct rows query, key, value, out;
};

int64_t lane_attention_floats(const struct attention *attention);
void attend_in_lanes(const struct attention *attention, const struct head *head, float *space);
yoke_status cpu_attend(struct station *station, const struct attention *attention);

static inline int64_t keys_seen(const struct attention *attention, int64_t query)
{
    return attention->causal ? query + 1 : attention->keys;
}

static inline float *row_at(struct rows rows, int64_t row)
{
    return (float *)rows.buffer + rows.offset + row * rows.stride;
}

#endif
