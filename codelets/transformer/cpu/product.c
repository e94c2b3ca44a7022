/* A matrix product on packed weights: the cache blocking, and the element-wise work on each finished tile. */
#include "kernels.h"

#define MAX_SWEEP_PANELS 32
/* With fewer rows, reading the weights takes longer than the arithmetic. */
#define MIN_WINOGRAD_ROWS 13
#define STREAM_AHEAD_BYTES 4096

/* A block of input rows, and the weights that it meets. */
struct block_product {
    const struct input_block *block;
    const struct packed_matrix *matrix;
    const struct product *product;
    struct range rows, inputs, outputs; /* `inputs` and `outputs` count from the matrix's corner */
    bool first_inputs, last_inputs;
    /* For Winograd's product the block starts with a row of zeros, whose sums are the columns' pair sums. */
    bool winograd;
};

static const float *panel_at(const struct block_product *work, int64_t panel)
{
    return work->matrix->panels + (panel * work->matrix->inputs + work->inputs.first) * PANEL_COLUMNS;
}

/* What a row of the result starts from; NULL for zero. */
static const float *addend_row(const struct block_product *work, int64_t row)
{
    const struct product *product = work->product;
    if (!work->first_inputs)
        return row_at(product->out, row);
    if (!product->addend.buffer)
        return NULL;
    return row_at(product->addend, product->addend_period ? row % product->addend_period : row);
}

/* The rows of the result that a tile of the block holds. */
struct tile_rows {
    int64_t first; /* in the block */
    int count;
    float *out[TILE_ROWS];
    const float *addend[TILE_ROWS];
};

static void find_tile_rows(const struct block_product *work, struct range tile, struct tile_rows *rows)
{
    const int zero_rows = work->winograd && tile.first == 0;
    rows->first = tile.first + zero_rows;
    rows->count = tile.count - zero_rows;
    for (int i = 0; i < rows->count; i++) {
        const int64_t row = work->rows.first + rows->first + i - work->winograd;
        rows->out[i] = row_at(work->product->out, row);
        rows->addend[i] = addend_row(work, row);
    }
}

static void fetch_tile_rows(const struct tile_rows *rows, int64_t column)
{
    for (int i = 0; i < rows->count; i++)
        for (int j = 0; j < PANEL_COLUMNS; j += 16) {
            __builtin_prefetch(rows->out[i] + column + j, 1, 2);
            if (rows->addend[i])
                __builtin_prefetch(rows->addend[i] + column + j, 0, 2);
        }
}

static void finish_tile(const struct block_product *work, const struct tile_rows *rows, int64_t panel,
                        const float *sums, const float *column_pair_sums)
{
    const struct product *product = work->product;
    const int64_t start = panel * PANEL_COLUMNS;
    const int64_t end = smaller(start + PANEL_COLUMNS, work->outputs.first + work->outputs.count);
    const float *bias = work->first_inputs && product->bias.buffer ? row_at(product->bias, 0) : NULL;
    const float *row_scales = work->block->scales + rows->first;
    const float *row_pair_sums = work->block->pair_sums + rows->first;
    /* A comparison with NaN is false, so ReLU passes it on. */
    const vector floor = broadcast(work->last_inputs && product->relu ? 0 : -__builtin_inff());

    for (int64_t n = larger(start, work->outputs.first); n < end; n += LANES) {
        const int64_t count = end - n, column = n - product->outputs.first;
        const vector scales = load_up_to(work->matrix->output_scales + n, count);
        const vector pair_sums = load_up_to(column_pair_sums + n - start, count);
        const vector biases = bias ? load_up_to(bias + column, count) : (vector){0};
        for (int i = 0; i < rows->count; i++) {
            const vector sum = load_up_to(sums + i * PANEL_COLUMNS + n - start, count);
            vector value = (sum - pair_sums - row_pair_sums[i]) * scales * row_scales[i] + biases;
            if (rows->addend[i])
                value += load_up_to(rows->addend[i] + column, count);
            store_up_to(rows->out[i] + column, keep(~(value < floor), value), count);
        }
    }
}

/* The tiles that use a panel take turns to fetch the one that replaces it. A lone tile reads each weight
 * once, and only keeps ahead of itself. */
static struct prefetch plan_prefetch(const struct block_product *work, int64_t panel, int64_t sweep_panels,
                                     int64_t tile, int64_t tiles)
{
    const int64_t row_bytes = sizeof(float[PANEL_COLUMNS]);
    const struct range outputs = work->product->outputs;
    if (tiles == 1)
        return (struct prefetch){(const char *)panel_at(work, panel) + STREAM_AHEAD_BYTES, row_bytes};
    if ((panel + sweep_panels) * PANEL_COLUMNS >= outputs.first + outputs.count)
        return (struct prefetch){(const char *)panel_at(work, panel), 0};
    const int64_t step = divide_up(row_bytes, tiles), offset = tile * step * work->inputs.count;
    if (offset >= row_bytes * work->inputs.count)
        return (struct prefetch){(const char *)panel_at(work, panel), 0};
    return (struct prefetch){(const char *)panel_at(work, panel + sweep_panels) + offset, step};
}

/* All rows sweep past a few panels, which stay in L2. */
static void sweep(const struct block_product *work, struct range panels, int64_t sweep_panels)
{
    float column_pair_sums[MAX_SWEEP_PANELS][PANEL_COLUMNS];
    _Alignas(vector) float sums[TILE_ROWS][PANEL_COLUMNS];
    static const float zeros[PANEL_COLUMNS];
    const int64_t block_rows = work->rows.count + work->winograd, tiles = divide_up(block_rows, TILE_ROWS);
    for (int64_t t = 0; t < tiles; t++) {
        const struct range tile_range = even_part(block_rows, t, tiles);
        struct tile_rows rows;
        find_tile_rows(work, tile_range, &rows);
        for (int64_t p = 0; p < panels.count; p++) {
            const int64_t panel = panels.first + p;
            const struct tile tile = {work->block->values[tile_range.first], panel_at(work, panel),
                                      work->inputs.count, plan_prefetch(work, panel, sweep_panels, t, tiles)};
            fetch_tile_rows(&rows, panel * PANEL_COLUMNS - work->product->outputs.first);
            multiply_tile(&tile, tile_range.count, work->winograd, sums);
            if (work->winograd && t == 0)
                memcpy(column_pair_sums[p], sums[0], sizeof sums[0]);
            finish_tile(work, &rows, panel, sums[rows.first - tile_range.first],
                        work->winograd ? column_pair_sums[p] : zeros);
        }
    }
}

static void multiply_block(struct cpu_state *state, const struct block_product *work, struct rows in)
{
    struct input_block *block = &state->block;
    const int64_t depth = work->inputs.count;
    if (work->winograd)
        memset(block->values[0], 0, depth * sizeof(float));
    for (int64_t i = 0; i < work->rows.count; i++)
        pack_input_row(block, i + work->winograd, row_at(in, work->rows.first + i),
                       work->matrix->input_scales + work->inputs.first, depth, work->winograd);

    /* Rows that stay in L2 can be read again for each panel. Others should meet as many as L2 holds. */
    const int64_t block_bytes = work->rows.count * depth * (int64_t)sizeof(float);
    const int64_t sweep_bytes = block_bytes <= state->cache_bytes / 2 ? 32768 : state->cache_bytes / 2;
    const int64_t sweep_panels =
        larger(1, smaller(MAX_SWEEP_PANELS, sweep_bytes / (depth * (int64_t)sizeof(float[PANEL_COLUMNS]))));
    const int64_t end = divide_up(work->outputs.first + work->outputs.count, PANEL_COLUMNS);
    for (int64_t panel = work->outputs.first / PANEL_COLUMNS; panel < end; panel += sweep_panels)
        sweep(work, (struct range){panel, smaller(sweep_panels, end - panel)}, sweep_panels);
}

void multiply_packed(struct cpu_state *state, const struct packed_matrix *matrix,
                     const struct product *product, bool winograd)
{
    const int64_t row_blocks = divide_up(product->rows, BLOCK_ROWS);
    const int64_t input_blocks = divide_up(product->inputs.count, BLOCK_DEPTH);
    struct block_product work = {.block = &state->block,
                                 .matrix = matrix,
                                 .product = product,
                                 .winograd = WINOGRAD && winograd && product->rows >= MIN_WINOGRAD_ROWS};
    for (int64_t group = 0; group < product->groups; group++) {
        work.outputs = even_part(product->outputs.count, group, product->groups);
        work.outputs.first += product->outputs.first;
        for (int64_t r = 0; r < row_blocks; r++) {
            work.rows = even_part(product->rows, r, row_blocks);
            for (int64_t k = 0; k < input_blocks; k++) {
                struct rows in = product->in;
                work.inputs = even_part(product->inputs.count, k, input_blocks);
                in.offset += group * product->group_stride + work.inputs.first;
                work.inputs.first += product->inputs.first;
                work.first_inputs = k == 0;
                work.last_inputs = k == input_blocks - 1;
                multiply_block(state, &work, in);
            }
        }
    }
}
