/* A matrix product on packed weights: the cache blocking, and the element-wise work on each finished tile. */
#include "gelu.h"
#include "kernels.h"

#define MAX_SWEEP_PANELS 32
/* With fewer rows, reading the weights takes longer than the arithmetic. */
#define MIN_WINOGRAD_ROWS 13
/* A row skips its zeros if few of its inputs are left, or if it has the weights almost to itself. */
#define SPARSE_DENSITY 0.16
#define MAX_ALWAYS_SPARSE_ROWS 3
#define LONE_SPARSE_WORD_DENSITY 0.6
#define MIN_FETCHING_SPARSE_ROWS 10
#define STREAM_AHEAD_BYTES 4096

static const float zeros[PANEL_COLUMNS];

/* A block of input rows, and the weights that it meets. */
struct block_product {
    const struct input_block *block;
    const struct packed_matrix *matrix;
    const struct product *product;
    struct range words, outputs; /* from the matrix's corner */
    struct range dense_slots, sparse_slots;
    bool first_inputs, last_inputs;
    bool winograd;
    /* The block may start with a row that is none of the product's. For Winograd's product it is zeros, whose
     * sums are the columns' pair sums. In 8 bits it is ones, whose sums undo the other rows' shifts. */
    bool leading_row;
};

static const float *panel_at(const struct block_product *work, int64_t panel)
{
    return work->matrix->panels + (panel * work->matrix->words + work->words.first) * PANEL_COLUMNS;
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
    const int skipped = work->leading_row && tile.first == 0;
    rows->first = tile.first + skipped;
    rows->count = tile.count - skipped;
    for (int i = 0; i < rows->count; i++) {
        const int64_t row = work->block->rows[rows->first + i];
        rows->out[i] = row_at(work->product->out, row);
        rows->addend[i] = addend_row(work, row);
    }
}

/* Not a function of its own: GCC would find that it has no effect, and drop the calls. */
INLINE void fetch_tile_rows(const struct tile_rows *rows, int64_t column)
{
    for (int i = 0; i < rows->count; i++)
        for (int j = 0; j < PANEL_COLUMNS; j += LINE_FLOATS) {
            __builtin_prefetch(rows->out[i] + column + j, 1, 2);
            if (rows->addend[i])
                __builtin_prefetch(rows->addend[i] + column + j, 0, 2);
        }
}

/* In a loop of its own, whose long chains of dependent operations overlap. */
static void apply_gelu(const struct tile_rows *rows, int64_t column, int64_t count, bool by_tanh)
{
    for (int i = 0; i < rows->count; i++)
        store_up_to(rows->out[i] + column, gelu(load_up_to(rows->out[i] + column, count), by_tanh), count);
}

static void finish_tile(const struct block_product *work, const struct tile_rows *rows, int64_t panel,
                        const float *sums, const float *leading_sums)
{
    const struct product *product = work->product;
    const int64_t start = panel * PANEL_COLUMNS;
    const int64_t end = smaller(start + PANEL_COLUMNS, work->outputs.first + work->outputs.count);
    const float *bias = work->first_inputs && product->bias.buffer ? row_at(product->bias, 0) : NULL;
    const float *row_scales = work->block->scales + rows->first;
    const float *row_shifts = work->block->shifts + rows->first;
    const float *row_pair_sums = work->block->pair_sums + rows->first;
    const yoke_rectifier *activation = work->last_inputs ? product->activation : NULL;
    /* A comparison with NaN is false, so ReLU passes it on. */
    const vector floor = broadcast(activation && *activation == YOKE_RELU ? 0 : -__builtin_inff());

    for (int64_t n = larger(start, work->outputs.first); n < end; n += LANES) {
        const int64_t count = end - n, column = n - product->outputs.first;
        const vector scales = load_up_to(work->matrix->output_scales + n, count);
        const vector leading = load_up_to(leading_sums + n - start, count);
        const vector biases = bias ? load_up_to(bias + column, count) : (vector){0};
        for (int i = 0; i < rows->count; i++) {
            const vector sum = load_up_to(sums + i * PANEL_COLUMNS + n - start, count);
            vector value =
                (sum - leading * row_shifts[i] - row_pair_sums[i]) * scales * row_scales[i] + biases;
            if (rows->addend[i])
                value += load_up_to(rows->addend[i] + column, count);
            store_up_to(rows->out[i] + column, keep(~(value < floor), value), count);
        }
        if (activation && *activation != YOKE_RELU)
            apply_gelu(rows, column, count, *activation == YOKE_GELU_TANH);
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
    const int64_t step = divide_up(row_bytes, tiles), offset = tile * step * work->words.count;
    if (offset >= row_bytes * work->words.count)
        return (struct prefetch){(const char *)panel_at(work, panel), 0};
    return (struct prefetch){(const char *)panel_at(work, panel + sweep_panels) + offset, step};
}

/* All rows sweep past a few panels, which stay in L2. */
static void sweep(const struct block_product *work, struct range panels, int64_t sweep_panels)
{
    float leading_sums[MAX_SWEEP_PANELS][PANEL_COLUMNS];
    _Alignas(vector) float sums[TILE_ROWS][PANEL_COLUMNS];
    const int64_t block_rows = work->dense_slots.count, tiles = divide_up(block_rows, TILE_ROWS);
    for (int64_t t = 0; t < tiles; t++) {
        const struct range tile_range = even_part(block_rows, t, tiles);
        struct tile_rows rows;
        find_tile_rows(work, tile_range, &rows);
        for (int64_t p = 0; p < panels.count; p++) {
            const int64_t panel = panels.first + p;
            const struct tile tile = {work->block->values[tile_range.first], panel_at(work, panel),
                                      work->words.count, plan_prefetch(work, panel, sweep_panels, t, tiles),
                                      work->matrix->precision};
            fetch_tile_rows(&rows, panel * PANEL_COLUMNS - work->product->outputs.first);
            multiply_tile(&tile, tile_range.count, work->winograd, sums);
            if (work->leading_row && t == 0)
                memcpy(leading_sums[p], sums[0], sizeof sums[0]);
            finish_tile(work, &rows, panel, sums[rows.first - tile_range.first],
                        work->leading_row ? leading_sums[p] : zeros);
        }
    }
}

static struct range output_panels(const struct block_product *work)
{
    const int64_t first = work->outputs.first / PANEL_COLUMNS;
    return (struct range){first, divide_up(work->outputs.first + work->outputs.count, PANEL_COLUMNS) - first};
}

static void multiply_dense_rows(const struct block_product *work, int64_t cache_bytes)
{
    if (work->dense_slots.count == work->leading_row)
        return;
    /* Rows that stay in L2 can be read again for each panel. Others should meet as many as L2 holds. */
    const int64_t row_bytes = work->words.count * (int64_t)sizeof(float);
    const int64_t sweep_bytes =
        work->dense_slots.count * row_bytes <= cache_bytes * 5 / 8 ? 32768 : cache_bytes / 2;
    const int64_t width = larger(1, smaller(MAX_SWEEP_PANELS, sweep_bytes / (row_bytes * PANEL_COLUMNS)));
    const struct range panels = output_panels(work);
    for (int64_t done = 0; done < panels.count; done += width)
        sweep(work, (struct range){panels.first + done, smaller(width, panels.count - done)}, width);
}

/* Enough sparse rows need nearly every weight between them, so each fetches a part of the next panels. */
static struct range lines_to_fetch(const struct block_product *work, int64_t sparse_row)
{
    const int64_t rows = work->sparse_slots.count,
                  panel_lines = work->words.count * PANEL_COLUMNS / LINE_FLOATS;
    struct range lines = even_part(rows < MIN_FETCHING_SPARSE_ROWS ? 0 : panel_lines, sparse_row, rows);
    lines.first += SPARSE_PANELS * work->matrix->words * PANEL_COLUMNS / LINE_FLOATS;
    return lines;
}

static void multiply_sparse_rows(const struct block_product *work)
{
    const struct range panels = output_panels(work), slots = work->sparse_slots;
    for (int64_t done = 0; slots.count > 0 && done < panels.count; done += SPARSE_PANELS) {
        const int64_t first = panels.first + done, count = smaller(SPARSE_PANELS, panels.count - done);
        const float *weights[SPARSE_PANELS];
        for (int p = 0; p < SPARSE_PANELS; p++)
            weights[p] = panel_at(work, first + smaller(p, count - 1));
        for (int64_t slot = slots.first; slot < slots.first + slots.count; slot++) {
            _Alignas(vector) float sums[SPARSE_PANELS][PANEL_COLUMNS];
            struct tile_rows rows;
            find_tile_rows(work, (struct range){slot, 1}, &rows);
            for (int p = 0; p < count; p++)
                fetch_tile_rows(&rows, (first + p) * PANEL_COLUMNS - work->product->outputs.first);
            const bool is_last = done + SPARSE_PANELS >= panels.count;
            multiply_sparse_row(work->block, slot, work->matrix->precision, weights,
                                is_last ? (struct range){0} : lines_to_fetch(work, slot - slots.first), sums);
            for (int p = 0; p < count; p++)
                finish_tile(work, &rows, first + p, sums[p], zeros);
        }
    }
}

/* Each row's own zeros decide its kernel, so that no sample changes how another is rounded. */
static bool is_sparse(const struct product *product, const struct input_row *row)
{
    return product->after_relu &&
           (product->rows <= MAX_ALWAYS_SPARSE_ROWS || count_nonzeros(row) < SPARSE_DENSITY * row->depth);
}

/* A word is zero only if all its inputs are, so even a lone row may gain nothing. */
static bool has_sparse_words(const struct block_product *work, int64_t slot)
{
    const double density =
        work->product->rows <= MAX_ALWAYS_SPARSE_ROWS ? LONE_SPARSE_WORD_DENSITY : SPARSE_DENSITY;
    return work->product->after_relu &&
           count_nonzero_words(work->block, slot, work->words.count) < density * work->words.count;
}

/* Packs a row into one of the two slots, and returns whether that is the sparse one. */
static bool pack_row(struct input_block *block, const struct block_product *work, const struct input_row *row,
                     int64_t dense_slot, int64_t sparse_slot)
{
    if (NARROW && work->matrix->precision != YOKE_PRECISION_FULL) {
        pack_narrow_row(block, dense_slot, row, work->matrix->precision);
        const bool sparse = has_sparse_words(work, dense_slot);
        if (sparse)
            make_row_sparse(block, dense_slot, sparse_slot, row->words);
        return sparse;
    }
    const bool sparse = is_sparse(work->product, row);
    if (sparse)
        pack_sparse_row(block, sparse_slot, row);
    else
        pack_input_row(block, dense_slot, row, work->winograd);
    return sparse;
}

/* Dense rows fill the block from its start, and sparse rows from its end. */
static void fill_block(struct input_block *block, struct block_product *work, int64_t group,
                       struct range rows)
{
    const struct product *product = work->product;
    const int per_word = inputs_in_word(work->matrix->precision);
    const int64_t first = larger(work->words.first * per_word, product->inputs.first);
    const int64_t end = smaller((work->words.first + work->words.count) * per_word,
                                product->inputs.first + product->inputs.count);
    struct input_row row = {.scales = work->matrix->input_scales + first,
                            .depth = end - first,
                            .words = work->words.count,
                            .lead = first - work->words.first * per_word};
    struct rows in = product->in;
    in.offset += group * product->group_stride + first - product->inputs.first;

    if (work->winograd)
        memset(block->values[0], 0, row.depth * sizeof(float));
    else if (work->leading_row)
        pack_row_of_ones(block, 0, &row);
    const int64_t slots = rows.count + work->leading_row, rows_ahead = 1 + 256 / row.depth;
    int64_t dense_end = work->leading_row, sparse_first = slots;
    for (int64_t index = rows.first; index < rows.first + rows.count; index++) {
        row.values = row_at(in, index);
        row.next_values = row_at(in, index + rows_ahead);
        const bool sparse = pack_row(block, work, &row, dense_end, sparse_first - 1);
        block->rows[sparse ? --sparse_first : dense_end++] = index;
    }
    work->dense_slots = (struct range){0, dense_end};
    work->sparse_slots = (struct range){sparse_first, slots - sparse_first};
}

void multiply_packed(struct cpu_state *state, const struct packed_matrix *matrix,
                     const struct product *product)
{
    const int per_word = inputs_in_word(matrix->precision);
    const int64_t first_word = product->inputs.first / per_word;
    const int64_t words = divide_up(product->inputs.first + product->inputs.count, per_word) - first_word;
    const int64_t row_blocks = divide_up(product->rows, BLOCK_ROWS),
                  word_blocks = divide_up(words, BLOCK_DEPTH);
    struct block_product work = {.block = &state->block,
                                 .matrix = matrix,
                                 .product = product,
                                 .winograd = WINOGRAD && per_word == 1 && product->rows >= MIN_WINOGRAD_ROWS};
    work.leading_row = work.winograd || (matrix->precision == YOKE_PRECISION_INT8 && !product->after_relu);
    for (int64_t group = 0; group < product->groups; group++) {
        work.outputs = even_part(product->outputs.count, group, product->groups);
        work.outputs.first += product->outputs.first;
        for (int64_t r = 0; r < row_blocks; r++)
            for (int64_t k = 0; k < word_blocks; k++) {
                work.words = even_part(words, k, word_blocks);
                work.words.first += first_word;
                work.first_inputs = k == 0;
                work.last_inputs = k == word_blocks - 1;
                fill_block(&state->block, &work, group, even_part(product->rows, r, row_blocks));
                multiply_dense_rows(&work, state->cache_bytes);
                multiply_sparse_rows(&work);
            }
    }
}
