/* Builds a host matrix row by row, on all cores. */
#include "builder.h"

#include "src/io/sort_row.h"

#include <stdlib.h>

#define PART_ROWS 2048
#define MIN_PLACE_BITS 10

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
    if (builder->places && 2 * entries <= 1L << builder->place_bits)
        return YOKE_OK;
    for (builder->place_bits = MIN_PLACE_BITS; 4 * entries > 1L << builder->place_bits;)
        builder->place_bits++;
    free(builder->places);
    if (!(builder->places = malloc(sizeof *builder->places << builder->place_bits)))
        return no_memory();
    memset(builder->places, -1, sizeof *builder->places << builder->place_bits);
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
};

static struct range part_rows(const struct csr *csr, int64_t part)
{
    return (struct range){part * PART_ROWS, smaller(PART_ROWS, csr->rows - part * PART_ROWS)};
}

static yoke_status build_part(void *context, int64_t part)
{
    const struct build *build = context;
    const struct range rows = part_rows(build->csr, part);
    struct builder builder = {0}; /* local, since neighbouring parts share cache lines */
    yoke_status status = builder_grow(&builder, 1);
    for (int64_t row = rows.first; status == YOKE_OK && row < rows.first + rows.count; row++) {
        builder.row_start = builder.count;
        status = build->build_row(build->context, row, &builder);
        build->csr->starts[row + 1] = builder.count;
    }
    free(builder.places);
    host_release(builder.scratch);
    build->parts[part].builder = builder;
    return status;
}

static yoke_status place_part(void *context, int64_t index)
{
    const struct build *build = context;
    const struct part *part = &build->parts[index];
    const struct range rows = part_rows(build->csr, index);
    memcpy(build->csr->columns + part->first_entry, part->builder.columns,
           part->builder.count * sizeof(int32_t));
    memcpy(build->csr->values + part->first_entry, part->builder.values,
           part->builder.count * sizeof(double));
    for (int64_t row = rows.first; row < rows.first + rows.count; row++)
        build->csr->starts[row + 1] += part->first_entry;
    return YOKE_OK;
}

static yoke_status build_parts(struct build *build, const char *name, int64_t count)
{
    yoke_runtime *runtime = build->csr->engine->runtime;
    YOKE_TRY(runtime_parallel(runtime, name, count, build_part, build));
    for (int64_t i = 0; i < count; i++)
        build->parts[i + 1].first_entry = build->parts[i].first_entry + build->parts[i].builder.count;
    YOKE_TRY(csr_allocate_entries(build->csr, build->parts[count].first_entry));
    return runtime_parallel(runtime, name, count, place_part, build);
}

yoke_status csr_build(struct csr *csr, const char *name, row_function *build_row, const void *context)
{
    const int64_t count = divide_up(csr->rows, PART_ROWS);
    struct build build = {csr, build_row, context, calloc(count + 1, sizeof(struct part))};
    if (!build.parts)
        return no_memory();
    const yoke_status status = build_parts(&build, name, count);
    for (int64_t i = 0; i < count; i++) {
        free(build.parts[i].builder.columns);
        free(build.parts[i].builder.values);
    }
    free(build.parts);
    return status;
}
