/* Lays a host matrix out for the kernels: chooses each block's format, and finds what it reads of x. */
#include "slices.h"

#define MAX_PADDING 1.5
#define MIN_SORTING_GAIN 1.05
#define MAX_PADDED_ENTRIES (INT32_MAX / 2)
#define RUN_ENTRIES 64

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
    const struct csr *csr;    /* its source is this, */
    const yoke_matrix *model; /* or this */
    bool single;
    double largest[MAX_BLOCKS];
};

static struct block_work block_work(const struct matrix_work *work, int64_t index)
{
    const int64_t *starts = work->matrix->row_space->block_starts;
    return (struct block_work){
        work->csr, {starts[index], starts[index + 1] - starts[index]}, &work->matrix->blocks[index]};
}

/* Finite magnitudes compare as their bits do, and integers' maxima vectorise. */
VECTOR_CLONES static double largest_size(const double *values, int64_t count)
{
    int64_t largest = 0;
    for (int64_t k = 0; k < count; k++) {
        int64_t bits;
        memcpy(&bits, values + k, sizeof bits);
        largest = larger(largest, bits & INT64_MAX);
    }
    double size;
    memcpy(&size, &largest, sizeof size);
    return size;
}

static yoke_status plan_block(void *context, int64_t index)
{
    struct matrix_work *whole = context;
    const struct block_work work = block_work(whole, index);
    const int64_t *starts = work.csr->starts + work.rows.first;
    if (whole->single)
        whole->largest[index] = largest_size(work.csr->values + *starts, starts[work.rows.count] - *starts);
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
    const struct stored stored = store_entries(&work, values->host);
    block->structure.count =
        divide_up(block->layout.index_byte + stored.index_count * sizeof(uint16_t), sizeof(double));
    host_discard(block->structure.host + block->structure.count, block->structure.host + room);
    const int64_t used = divide_up(stored.value_count, whole->single ? 2 : 1);
    host_discard(values->host + used, values->host + values->count);
    values->count = used;
    return YOKE_OK;
}

/* Given each block's entries, and for floats its largest value. */
static yoke_status allocate_values(const struct matrix_work *work)
{
    yoke_matrix *matrix = work->matrix;
    const int count = matrix->row_space->block_count;
    double largest = 0x1p-900;
    int64_t starts[MAX_BLOCKS + 1] = {0};
    for (int b = 0; b < count; b++) {
        largest = fmax(largest, work->largest[b]);
        starts[b + 1] = starts[b] + divide_up(matrix->blocks[b].entries, work->single ? 2 : 1);
    }
    /* Floats then hold anything down to 2^-220 of the largest value. */
    for (int b = 0; work->single && b < count; b++)
        matrix->blocks[b].layout.value_scale = ldexp(1, ilogb(largest) - 100);
    return vector_allocate(matrix->row_space, starts, &matrix->values);
}

yoke_status matrix_lay_out(yoke_matrix *matrix, const struct csr *csr, bool single)
{
    const int count = matrix->row_space->block_count;
    struct matrix_work work = {.matrix = matrix, .csr = csr, .single = single};
    YOKE_TRY(yoke_runtime_parallel(csr->engine->runtime, "lay_out", count, plan_block, &work));
    YOKE_TRY(allocate_values(&work));
    return yoke_runtime_parallel(csr->engine->runtime, "lay_out", count, fill_block, &work);
}

static yoke_status copy_structure(void *context, int64_t index)
{
    struct matrix_work *work = context;
    const struct matrix_block *model = &work->model->blocks[index];
    const struct buffer *values = &work->model->values->blocks[index];
    struct matrix_block *block = &work->matrix->blocks[index];
    *block = (struct matrix_block){model->layout,
                                   {.count = model->structure.count},
                                   values->count,
                                   model->part_count,
                                   .needs_halo = model->needs_halo};
    YOKE_TRY(ALLOCATE(block->structure.host, block->structure.count));
    YOKE_TRY(ALLOCATE(block->parts, block->part_count));
    memcpy(block->structure.host, model->structure.host, block->structure.count * sizeof(double));
    memcpy(block->parts, model->parts, block->part_count * sizeof *block->parts);
    work->largest[index] = largest_size(values->host, values->count);
    return YOKE_OK;
}

static yoke_status round_values(void *context, int64_t index)
{
    const struct matrix_work *work = context;
    const struct buffer doubles = work->model->values->blocks[index];
    float *floats = (float *)work->matrix->values->blocks[index].host;
    const double factor = 1 / work->matrix->blocks[index].layout.value_scale;
    for (int64_t k = 0; k < doubles.count; k++)
        floats[k] = (float)(doubles.host[k] * factor);
    return YOKE_OK;
}

yoke_status matrix_lay_out_like(yoke_matrix *floats, const yoke_matrix *doubles)
{
    const yoke_space *space = floats->row_space;
    struct matrix_work work = {.matrix = floats, .model = doubles, .single = true};
    YOKE_TRY(
        yoke_runtime_parallel(space->engine->runtime, "lay_out", space->block_count, copy_structure, &work));
    YOKE_TRY(allocate_values(&work));
    return yoke_runtime_parallel(space->engine->runtime, "lay_out", space->block_count, round_values, &work);
}
