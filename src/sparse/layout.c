/* Lays a host matrix out for the kernels, block by block: as sliced ELLPACK, or as CSR. */
#include "matrix.h"

#define MAX_PADDING 1.5
#define MIN_SORTING_GAIN 1.05
#define MAX_PADDED_ENTRIES (INT32_MAX / 2)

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
    uint16_t starts[257] = {0};
    uint8_t keys[STRIP_ROWS];
    for (int i = 0; i < rows; i++) {
        places[i] = i;
        keys[i] = 255 - smaller(length_of(work->csr, work->rows.first + first + i), 255);
        starts[keys[i] + 1]++;
    }
    for (int key = 0; sorted && key < 256; key++)
        starts[key + 1] += starts[key];
    for (int i = 0; sorted && i < rows; i++)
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
    const int64_t head_bytes = whole_doubles(sliced ? (divide_up(rows, height) + 1) * sizeof(struct slice)
                                                    : (rows + 1) * sizeof(int));
    block->layout =
        (struct block_layout){.height = sliced ? height : 1,
                              .order_byte = sliced && sorts ? head_bytes : 0,
                              .index_byte = head_bytes + (sliced && sorts ? whole_doubles(rows) : 0),
                              .own_columns = csr->own_columns};
    return YOKE_OK;
}

static void store_value(const struct matrix_block *block, void *values, int64_t place, double value)
{
    if (block->layout.value_scale != 0)
        ((float *)values)[place] = (float)(value * (1 / block->layout.value_scale));
    else
        ((double *)values)[place] = value;
}

static int64_t fill_csr(const struct block_work *work, void *values)
{
    const struct csr *csr = work->csr;
    char *structure = (char *)work->block->structure.host;
    const int64_t first = csr->starts[work->rows.first], entries = work->block->entries;
    for (int64_t row = 0; row <= work->rows.count; row++)
        ((int *)structure)[row] = csr->starts[work->rows.first + row] - first;
    memcpy(structure + work->block->layout.index_byte, csr->columns + first, entries * sizeof(int));
    for (int64_t k = 0; k < entries; k++)
        store_value(work->block, values, k, csr->values[first + k]);
    return entries * (int64_t)sizeof(int);
}

/* Padding is a zero at a column that the row, or else the slice, uses anyway. */
static void fill_slice(const struct block_work *work, int64_t strip_start, const uint8_t *places, int count,
                       struct slice *slice, void *values)
{
    const struct csr *csr = work->csr;
    int32_t lowest = INT32_MAX, highest = 0;
    for (int i = 0; i < count; i++)
        for (int64_t k = csr->starts[strip_start + places[i]]; k < csr->starts[strip_start + places[i] + 1];
             k++) {
            lowest = smaller(lowest, csr->columns[k]);
            highest = larger(highest, csr->columns[k]);
        }
    const int height = work->block->layout.height, length = longest_row(csr, strip_start, places, count);
    const bool wide = length == 0 || highest - lowest > UINT16_MAX || highest >= csr->own_columns;
    slice->base = wide ? WIDE_SLICE : lowest;
    slice[1] = (struct slice){slice->first_value + length * height,
                              slice->first_index + (length * height << wide), 0};
    uint16_t *indices = (uint16_t *)((char *)work->block->structure.host + work->block->layout.index_byte) +
                        slice->first_index;
    for (int i = 0; i < height; i++) {
        const int64_t start = i < count ? csr->starts[strip_start + places[i]] : 0;
        const int64_t entries = i < count ? length_of(csr, strip_start + places[i]) : 0;
        for (int j = 0, column = lowest; j < length; j++) {
            column = j < entries ? csr->columns[start + j] : column;
            store_value(work->block, values, slice->first_value + j * height + i,
                        j < entries ? csr->values[start + j] : 0);
            if (wide)
                ((int *)indices)[j * height + i] = column;
            else
                indices[j * height + i] = column - lowest;
        }
    }
}

static int64_t fill_slices(const struct block_work *work, void *values)
{
    const struct block_layout *layout = &work->block->layout;
    struct slice *slice = (struct slice *)work->block->structure.host;
    *slice = (struct slice){0};
    uint8_t places[STRIP_ROWS];
    for (int64_t first = 0; first < work->rows.count; first += STRIP_ROWS) {
        const int rows = order_strip(work, first, layout->order_byte, places);
        if (layout->order_byte)
            memcpy((char *)work->block->structure.host + layout->order_byte + first, places, rows);
        for (int i = 0; i < rows; i += layout->height)
            fill_slice(work, work->rows.first + first, places + i, smaller(layout->height, rows - i), slice++,
                       values);
    }
    return slice->first_index * (int64_t)sizeof(uint16_t);
}

static yoke_status find_x_parts(const struct block_work *work, const yoke_space *columns)
{
    const struct csr *csr = work->csr;
    struct matrix_block *block = work->block;
    int32_t lowest[MAX_BLOCKS], highest[MAX_BLOCKS];
    for (int b = 0; b < MAX_BLOCKS; b++) {
        lowest[b] = INT32_MAX;
        highest[b] = -1;
    }
    int b = 0;
    for (int64_t k = csr->starts[work->rows.first]; k < csr->starts[work->rows.first + work->rows.count];
         k++) {
        const int32_t column = csr->columns[k];
        if (column >= csr->own_columns) {
            block->needs_halo = true;
            continue;
        }
        if (column < columns->block_starts[b] || column >= columns->block_starts[b + 1])
            b = space_block_of(columns, column);
        if (column < lowest[b])
            lowest[b] = column;
        if (column > highest[b])
            highest[b] = column;
    }
    YOKE_TRY(ALLOCATE(block->parts, columns->block_count));
    for (b = 0; b < columns->block_count; b++)
        if (highest[b] >= 0)
            block->parts[block->part_count++] =
                (struct x_part){b, columns->block_starts[b], {lowest[b], highest[b] - lowest[b] + 1}};
    return YOKE_OK;
}

struct matrix_work {
    yoke_matrix *matrix;
    const struct csr *csr;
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
    for (int64_t k = csr->starts[work.rows.first]; k < csr->starts[work.rows.first + work.rows.count]; k++)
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
    /* Room for 32-bit columns throughout; the pages that 16-bit ones leave unused are never touched. */
    YOKE_TRY(ALLOCATE(block->structure.host,
                      (block->layout.index_byte + block->entries * sizeof(int)) / sizeof(double)));
    const int64_t index_bytes = (block->layout.height == 1 ? fill_csr : fill_slices)(&work, values->host);
    block->structure.count = divide_up(block->layout.index_byte + index_bytes, sizeof(double));
    return YOKE_OK;
}

yoke_status matrix_lay_out(yoke_matrix *matrix, const struct csr *csr, bool single)
{
    const int count = matrix->row_space->block_count;
    struct matrix_work work = {.matrix = matrix, .csr = csr};
    YOKE_TRY(runtime_parallel(csr->engine->runtime, "lay_out", count, plan_block, &work));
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
    return runtime_parallel(csr->engine->runtime, "lay_out", count, fill_block, &work);
}
