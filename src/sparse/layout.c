/* Lays a host matrix out for the kernels, block by block: as sliced ELLPACK, or as CSR. */
#include "matrix.h"

#include "copies.h"

#define MAX_PADDING 1.5
#define MIN_SORTING_GAIN 1.05
#define MAX_PADDED_ENTRIES (INT32_MAX / 2)
#define RUN_ENTRIES 64

struct block_work {
    const struct csr *csr;
    struct range rows;
    struct matrix_block *block;
};

static int64_t length_of(const struct csr *csr, int64_t row)
{
    return csr->starts[row + 1] - csr->starts[row];
}

/* The strip's rows, longest first if they are to be sorted. Rows of 255 entries or more count as alike. */
static int order_strip(const struct block_work *work, int64_t first, bool sorted, uint8_t *places)
{
    const int rows = smaller(STRIP_ROWS, work->rows.count - first);
    for (int i = 0; i < STRIP_ROWS; i++)
        places[i] = i;
    if (!sorted)
        return rows;
    uint16_t starts[256] = {0};
    uint8_t keys[STRIP_ROWS];
    int longest = 0;
    for (int i = 0; i < rows; i++) {
        keys[i] = smaller(length_of(work->csr, work->rows.first + first + i), 255);
        longest = larger(longest, keys[i]);
        starts[keys[i]]++;
    }
    for (int key = longest, start = 0; key >= 0; key--) {
        start += starts[key];
        starts[key] = start - starts[key];
    }
    for (int i = 0; i < rows; i++)
        places[starts[keys[i]]++] = i;
    return rows;
}

static int64_t longest_row(const struct csr *csr, int64_t strip_start, const uint8_t *places, int count)
{
    int64_t longest = 0;
    for (int i = 0; i < count; i++)
        longest = larger(longest, length_of(csr, strip_start + places[i]));
    return longest;
}

static int64_t padded_entries(const struct block_work *work, int height, bool sorted)
{
    int64_t entries = 0;
    uint8_t places[STRIP_ROWS];
    for (int64_t first = 0; first < work->rows.count; first += STRIP_ROWS) {
        const int rows = order_strip(work, first, sorted, places);
        for (int i = 0; i < rows; i += height)
            entries += height * longest_row(work->csr, work->rows.first + first, places + i,
                                            smaller(height, rows - i));
    }
    return entries;
}

static int64_t whole_doubles(int64_t bytes)
{
    return divide_up(bytes, sizeof(double)) * (int64_t)sizeof(double);
}

static yoke_status choose_layout(const struct block_work *work, const yoke_matrix *matrix)
{
    const yoke_format format = matrix->options.format;
    const struct csr *csr = work->csr;
    struct matrix_block *block = work->block;
    const int height = space_uses_devices(matrix->row_space) ? ACCELERATOR_HEIGHT : CORE_HEIGHT;
    const int64_t rows = work->rows.count,
                  exact = csr->starts[work->rows.first + rows] - csr->starts[work->rows.first];
    const int64_t unsorted = padded_entries(work, height, false);
    const int64_t sorted =
        unsorted > MIN_SORTING_GAIN * exact ? padded_entries(work, height, true) : unsorted;
    const bool sorts = unsorted > MIN_SORTING_GAIN * sorted;
    const bool sliced =
        format == YOKE_FORMAT_SELL || (format != YOKE_FORMAT_CSR && sorted <= MAX_PADDING * exact);
    block->entries = !sliced ? exact : sorts ? sorted : unsorted;
    if (block->entries > MAX_PADDED_ENTRIES)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "a block of the matrix has more than 2^30 entries: use more ranks");
    const int64_t head_bytes =
        whole_doubles(sliced ? divide_up(rows, height) * sizeof(struct slice) : (rows + 1) * sizeof(int));
    block->layout =
        (struct block_layout){.height = sliced ? height : 1,
                              .order_byte = sliced && sorts ? head_bytes : 0,
                              .index_byte = head_bytes + (sliced && sorts ? whole_doubles(rows) : 0),
                              .own_columns = csr->own_columns};
    return YOKE_OK;
}

/* What a block's entries have taken so far. */
struct store {
    char *values, *indices;
    int64_t value_count, index_count; /* the second in 16-bit units */
    double float_factor;              /* 0: the values are doubles */
    struct copies value_copies, index_copies;
};

static inline void store_value(char *values, double float_factor, int64_t place, double value)
{
    if (float_factor != 0)
        ((float *)values)[place] = (float)(value * float_factor);
    else
        ((double *)values)[place] = value;
}

static void fill_csr(const struct block_work *work, struct store *store)
{
    const struct csr *csr = work->csr;
    const int64_t first = csr->starts[work->rows.first], entries = work->block->entries;
    for (int64_t row = 0; row <= work->rows.count; row++)
        ((int *)work->block->structure.host)[row] = csr->starts[work->rows.first + row] - first;
    memcpy(store->indices, csr->columns + first, entries * sizeof(int));
    for (int64_t k = 0; k < entries; k++)
        store_value(store->values, store->float_factor, k, csr->values[first + k]);
    store->value_count = entries;
    store->index_count = 2 * entries;
}

static inline int offset_at(const void *offsets, bool wide, int place)
{
    return wide ? ((const int *)offsets)[place] : ((const uint16_t *)offsets)[place];
}

static bool is_banded(const void *offsets, bool wide, int entries, int height)
{
    for (int run = 0; run < entries; run += height)
        for (int i = 1; i < height; i++)
            if (offset_at(offsets, wide, run + i) - i != offset_at(offsets, wide, run))
                return false;
    return true;
}

/* Padding is a zero at a column that the row, or else the slice, uses anyway. */
static struct slice fill_slice(const struct block_work *work, int64_t strip_start, const uint8_t *places,
                               int count, struct store *store)
{
    const int64_t *starts = work->csr->starts + strip_start;
    const int32_t *columns = work->csr->columns;
    int32_t lowest = INT32_MAX, highest = 0;
    for (int i = 0; i < count; i++)
        for (int64_t k = starts[places[i]], end = starts[places[i] + 1]; k < end; k++) {
            lowest = columns[k] < lowest ? columns[k] : lowest;
            highest = columns[k] > highest ? columns[k] : highest;
        }
    const int height = work->block->layout.height,
              entries = height * longest_row(work->csr, strip_start, places, count);
    if (entries == 0)
        return (struct slice){0};
    const bool has_halo = highest >= work->csr->own_columns, wide = has_halo || highest - lowest > UINT16_MAX;
    const double float_factor = store->float_factor, *given = work->csr->values;
    const int64_t size = float_factor != 0 ? sizeof(float) : sizeof(double);
    char *values = store->values + store->value_count * size;
    uint16_t *indices = (uint16_t *)store->indices + store->index_count;
    for (int i = 0; i < height; i++) {
        int64_t k = i < count ? starts[places[i]] : 0;
        const int64_t end = i < count ? starts[places[i] + 1] : 0;
        for (int place = i, column = lowest; place < entries; place += height, k++) {
            column = k < end ? columns[k] : column;
            store_value(values, float_factor, place, k < end ? given[k] : 0);
            if (wide)
                ((int *)indices)[place] = column - lowest;
            else
                indices[place] = column - lowest;
        }
    }
    const bool banded = !has_halo && is_banded(indices, wide, entries, height);
    return (struct slice){
        copies_keep(&store->value_copies, store->values, size, &store->value_count, entries),
        copies_keep(&store->index_copies, store->indices, sizeof *indices, &store->index_count,
                    entries << wide),
        lowest, entries + banded * BANDED_SLICE + wide * WIDE_SLICE};
}

static void fill_slices(const struct block_work *work, struct store *store)
{
    const struct block_layout *layout = &work->block->layout;
    struct slice *slice = (struct slice *)work->block->structure.host;
    uint8_t places[STRIP_ROWS];
    for (int64_t first = 0; first < work->rows.count; first += STRIP_ROWS) {
        const int rows = order_strip(work, first, layout->order_byte, places);
        if (layout->order_byte)
            memcpy((char *)work->block->structure.host + layout->order_byte + first, places, rows);
        for (int i = 0; i < rows; i += layout->height)
            *slice++ = fill_slice(work, work->rows.first + first, places + i,
                                  smaller(layout->height, rows - i), store);
    }
}

struct reach {
    int32_t lowest[MAX_BLOCKS], highest[MAX_BLOCKS];
};

/* Returns the column's block of x; `b` is a guess at it. */
static inline int reach_column(struct reach *reach, const yoke_space *columns, int b, int32_t column)
{
    if (column < columns->block_starts[b] || column >= columns->block_starts[b + 1])
        b = space_block_of(columns, column);
    reach->lowest[b] = smaller(reach->lowest[b], column);
    reach->highest[b] = larger(reach->highest[b], column);
    return b;
}

VECTOR_CLONES static yoke_status find_x_parts(const struct block_work *work, const yoke_space *columns)
{
    const struct csr *csr = work->csr;
    struct matrix_block *block = work->block;
    struct reach reach;
    for (int b = 0; b < MAX_BLOCKS; b++) {
        reach.lowest[b] = INT32_MAX;
        reach.highest[b] = -1;
    }
    const int32_t *end = csr->columns + csr->starts[work->rows.first + work->rows.count];
    int b = 0;
    for (const int32_t *run = csr->columns + csr->starts[work->rows.first]; run < end; run += RUN_ENTRIES) {
        /* Most runs of entries lie within one block of x, and then only their extremes matter. */
        int32_t lowest = INT32_MAX, highest = -1;
        if (end - run >= RUN_ENTRIES)
            for (int i = 0; i < RUN_ENTRIES; i++) {
                lowest = run[i] < lowest ? run[i] : lowest;
                highest = run[i] > highest ? run[i] : highest;
            }
        if (highest >= 0 && lowest >= columns->block_starts[b] && highest < columns->block_starts[b + 1]) {
            reach_column(&reach, columns, b, lowest);
            reach_column(&reach, columns, b, highest);
            continue;
        }
        for (int64_t i = 0; i < smaller(RUN_ENTRIES, end - run); i++)
            if (run[i] >= csr->own_columns)
                block->needs_halo = true;
            else
                b = reach_column(&reach, columns, b, run[i]);
    }
    YOKE_TRY(ALLOCATE(block->parts, columns->block_count));
    for (b = 0; b < columns->block_count; b++)
        if (reach.highest[b] >= 0)
            block->parts[block->part_count++] = (struct x_part){
                b, columns->block_starts[b], {reach.lowest[b], reach.highest[b] - reach.lowest[b] + 1}};
    return YOKE_OK;
}

struct matrix_work {
    yoke_matrix *matrix;
    const struct csr *csr;
    bool single;
    double largest[MAX_BLOCKS];
};

static struct block_work block_work(const struct matrix_work *work, int64_t index)
{
    const int64_t *starts = work->matrix->row_space->block_starts;
    return (struct block_work){
        work->csr, {starts[index], starts[index + 1] - starts[index]}, &work->matrix->blocks[index]};
}

static yoke_status plan_block(void *context, int64_t index)
{
    struct matrix_work *whole = context;
    const struct block_work work = block_work(whole, index);
    const struct csr *csr = work.csr;
    double largest = 0;
    const int64_t end = whole->single ? csr->starts[work.rows.first + work.rows.count] : 0;
    for (int64_t k = csr->starts[work.rows.first]; k < end; k++)
        largest = fabs(csr->values[k]) > largest ? fabs(csr->values[k]) : largest;
    whole->largest[index] = largest;
    YOKE_TRY(choose_layout(&work, whole->matrix));
    return find_x_parts(&work, whole->matrix->column_space);
}

static yoke_status fill_block(void *context, int64_t index)
{
    const struct matrix_work *whole = context;
    const struct block_work work = block_work(whole, index);
    struct matrix_block *block = work.block;
    struct buffer *values = &whole->matrix->values->blocks[index];
    const int64_t room = (block->layout.index_byte + block->entries * sizeof(int)) / sizeof(double);
    YOKE_TRY(ALLOCATE(block->structure.host, room));
    struct store store = {(char *)values->host, (char *)block->structure.host + block->layout.index_byte,
                          .float_factor = whole->single ? 1 / block->layout.value_scale : 0};
    (block->layout.height == 1 ? fill_csr : fill_slices)(&work, &store);
    block->structure.count =
        divide_up(block->layout.index_byte + store.index_count * sizeof(uint16_t), sizeof(double));
    host_discard(block->structure.host + block->structure.count, block->structure.host + room);
    const int64_t used = divide_up(store.value_count, whole->single ? 2 : 1);
    host_discard(values->host + used, values->host + values->count);
    values->count = used;
    return YOKE_OK;
}

yoke_status matrix_lay_out(yoke_matrix *matrix, const struct csr *csr, bool single)
{
    const int count = matrix->row_space->block_count;
    struct matrix_work work = {.matrix = matrix, .csr = csr, .single = single};
    YOKE_TRY(yoke_runtime_parallel(csr->engine->runtime, "lay_out", count, plan_block, &work));
    double largest = 0x1p-900;
    int64_t starts[MAX_BLOCKS + 1] = {0};
    for (int b = 0; b < count; b++) {
        largest = fmax(largest, work.largest[b]);
        starts[b + 1] = starts[b] + divide_up(matrix->blocks[b].entries, single ? 2 : 1);
    }
    /* Floats then hold anything down to 2^-220 of the largest value. */
    for (int b = 0; single && b < count; b++)
        matrix->blocks[b].layout.value_scale = ldexp(1, ilogb(largest) - 100);
    YOKE_TRY(vector_allocate(matrix->row_space, starts, &matrix->values));
    return yoke_runtime_parallel(csr->engine->runtime, "lay_out", count, fill_block, &work);
}
