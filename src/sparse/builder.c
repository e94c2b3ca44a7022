/* Builds a host matrix row by row, on all cores. */
#include "builder.h"

#include "src/io/sort_row.h"

#include <stdlib.h>

#define PART_ROWS 512
/* Rows are built a wave at a time, so that the same small buffers serve again and again. */
#define WAVE_PARTS_A_CORE 16
/* A few long rows at the start must not ask for more memory than there is. */
#define MAX_GROWTH 100
#define MIN_SLOT_BITS 10

static yoke_status no_memory(void)
{
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory while setting up a matrix");
}

yoke_status builder_grow(struct builder *builder, int64_t entries)
{
    if (builder->count + entries > INT32_MAX / 4)
        return no_memory();
    if (builder->count + entries >= builder->capacity) {
        builder->capacity = larger(2 * (builder->count + entries), 8 * PART_ROWS);
        int32_t *columns = realloc(builder->columns, builder->capacity * sizeof *columns);
        builder->columns = columns ? columns : builder->columns;
        double *values = realloc(builder->values, builder->capacity * sizeof *values);
        builder->values = values ? values : builder->values;
        if (!columns || !values)
            return no_memory();
    }
    if (builder->keys && 2 * entries <= 1L << builder->slot_bits)
        return YOKE_OK;
    for (builder->slot_bits = MIN_SLOT_BITS; 4 * entries > 1L << builder->slot_bits;)
        builder->slot_bits++;
    free(builder->keys);
    free(builder->sums);
    builder->keys = malloc(sizeof *builder->keys << builder->slot_bits);
    builder->sums = calloc(1L << builder->slot_bits, sizeof *builder->sums);
    if (!builder->keys || !builder->sums)
        return no_memory();
    memset(builder->keys, -1, sizeof *builder->keys << builder->slot_bits);
    return YOKE_OK;
}

void builder_sort_row(struct builder *builder)
{
    const int64_t first = builder->row_start;
    sort_row(builder->columns + first, builder->values + first, builder->count - first);
}

struct part {
    struct builder builder;
    int64_t first_entry;
};

struct build {
    struct csr *csr;
    row_function *build_row;
    const void *context;
    struct part *parts;
    int64_t first_row; /* of the wave */
    int64_t entries, room;
};

static struct range part_rows(const struct build *build, int64_t part)
{
    const int64_t first = build->first_row + part * PART_ROWS;
    return (struct range){first, smaller(PART_ROWS, build->csr->rows - first)};
}

static yoke_status build_part(void *context, int64_t part)
{
    const struct build *build = context;
    const struct range rows = part_rows(build, part);
    struct builder builder =
        build->parts[part].builder; /* local, since neighbouring parts share cache lines */
    builder.count = 0;
    yoke_status status = builder_grow(&builder, 1);
    for (int64_t row = rows.first; status == YOKE_OK && row < rows.first + rows.count; row++) {
        builder.row_start = builder.count;
        status = build->build_row(build->context, row, &builder);
        build->csr->starts[row + 1] = builder.count;
    }
    build->parts[part].builder = builder;
    return status;
}

static yoke_status place_part(void *context, int64_t index)
{
    const struct build *build = context;
    const struct part *part = &build->parts[index];
    const struct range rows = part_rows(build, index);
    memcpy(build->csr->columns + part->first_entry, part->builder.columns,
           part->builder.count * sizeof(int32_t));
    memcpy(build->csr->values + part->first_entry, part->builder.values,
           part->builder.count * sizeof(double));
    for (int64_t row = rows.first; row < rows.first + rows.count; row++)
        build->csr->starts[row + 1] += part->first_entry;
    return YOKE_OK;
}

/* Guesses the whole from the rows so far, generously: room that stays empty is never touched. */
static yoke_status make_room(struct build *build, int64_t entries, int64_t rows)
{
    struct csr *csr = build->csr;
    if (csr->columns && entries <= build->room)
        return YOKE_OK;
    const double rest = 1.5 * (double)entries / (double)larger(rows, 1) * (double)(csr->rows - rows);
    build->room = entries + (int64_t)fmin(rest, MAX_GROWTH * (double)entries);
    SCOPED int32_t *columns = csr->columns;
    SCOPED double *values = csr->values;
    csr->columns = NULL;
    csr->values = NULL;
    YOKE_TRY(csr_allocate_entries(csr, build->room));
    if (columns) {
        memcpy(csr->columns, columns, build->entries * sizeof *columns);
        memcpy(csr->values, values, build->entries * sizeof *values);
    }
    return YOKE_OK;
}

static yoke_status build_wave(struct build *build, const char *name, int64_t rows)
{
    yoke_runtime *runtime = build->csr->engine->runtime;
    const int64_t count = divide_up(rows, PART_ROWS);
    YOKE_TRY(yoke_runtime_parallel(runtime, name, count, build_part, build));
    int64_t entries = build->entries;
    for (int64_t i = 0; i < count; entries += build->parts[i++].builder.count)
        build->parts[i].first_entry = entries;
    YOKE_TRY(make_room(build, entries, build->first_row + rows));
    YOKE_TRY(yoke_runtime_parallel(runtime, name, count, place_part, build));
    build->entries = entries;
    build->first_row += rows;
    return YOKE_OK;
}

yoke_status csr_build(struct csr *csr, const char *name, row_function *build_row, const void *context)
{
    const int64_t count = WAVE_PARTS_A_CORE * larger(1, csr->engine->cores);
    struct build build = {csr, build_row, context, .parts = calloc(count, sizeof(struct part))};
    if (!build.parts)
        return no_memory();
    yoke_status status;
    do
        status = build_wave(&build, name, smaller(count * PART_ROWS, csr->rows - build.first_row));
    while (status == YOKE_OK && build.first_row < csr->rows);
    for (const struct part *part = build.parts; part < build.parts + count; part++) {
        free(part->builder.columns);
        free(part->builder.values);
        free(part->builder.keys);
        free(part->builder.sums);
    }
    free(build.parts);
    return status;
}
