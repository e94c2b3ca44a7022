/* Builds a host matrix row by row, on all cores. */
#include "builder.h"

#include <stdlib.h>

/* A part has about so many entries to read. */
#define PART_WORK 8192
#define MIN_CAPACITY 4096
/* Rows are built a wave at a time, so that the same small buffers serve again and again. */
#define WAVE_PARTS_A_CORE 16
/* A few long rows at the start must not ask for more memory than there is. */
#define MAX_GROWTH 100
#define HUGE_PAGE_ENTRIES (1 << 19) /* of columns */
#define MIN_SLOT_BITS 10

static yoke_status no_memory(void)
{
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory while setting up a matrix");
}

/* Moves the current row's sums to a larger table. */
static yoke_status grow_table(struct builder *builder, int64_t entries)
{
    const struct builder old = *builder;
    for (builder->slot_bits = MIN_SLOT_BITS; 4 * entries > 1L << builder->slot_bits;)
        builder->slot_bits++;
    builder->keys = malloc(sizeof *builder->keys << builder->slot_bits);
    builder->sums = calloc(1L << builder->slot_bits, sizeof *builder->sums);
    if (builder->keys && builder->sums) {
        memset(builder->keys, -1, sizeof *builder->keys << builder->slot_bits);
        builder->count = old.row_start;
        for (int32_t k = old.row_start; k < old.count; k++)
            builder_add(builder, old.keys[old.columns[k]], old.sums[old.columns[k]]);
    }
    free(old.keys);
    free(old.sums);
    return builder->keys && builder->sums ? YOKE_OK : no_memory();
}

yoke_status builder_grow(struct builder *builder, int64_t entries)
{
    if (builder->count + entries > INT32_MAX / 4)
        return no_memory();
    if (builder->count + entries >= builder->capacity) {
        builder->capacity = larger(2 * (builder->count + entries), MIN_CAPACITY);
        int32_t *columns = realloc(builder->columns, builder->capacity * sizeof *columns);
        builder->columns = columns ? columns : builder->columns;
        double *values = realloc(builder->values, builder->capacity * sizeof *values);
        builder->values = values ? values : builder->values;
        if (!columns || !values)
            return no_memory();
    }
    entries += builder->count - builder->row_start;
    return 4 * entries <= 1L << builder->slot_bits ? YOKE_OK : grow_table(builder, entries);
}

static void builder_free(struct builder *builder)
{
    free(builder->columns);
    free(builder->values);
    free(builder->keys);
    free(builder->sums);
}

struct build {
    struct csr *csr;
    part_function *build_part;
    const void *context;
    struct part *parts;
    int64_t part_rows;
    int64_t first_row; /* of the wave */
    int64_t entries, room, touched;
};

static yoke_status fill_part(void *context, int64_t index)
{
    const struct build *build = context;
    struct part part = build->parts[index]; /* local, since neighbouring parts share cache lines */
    const int64_t first = build->first_row + index * build->part_rows;
    part.rows = (struct range){first, smaller(build->part_rows, build->csr->rows - first)};
    part.ends = build->csr->starts + first + 1;
    part.builder.count = part.builder.row_start = part.spare.count = part.spare.row_start = 0;
    yoke_status status = builder_reserve(&part.builder, 1);
    if (status == YOKE_OK)
        status = build->build_part(build->context, &part);
    build->parts[index] = part;
    return status;
}

static yoke_status place_part(void *context, int64_t index)
{
    const struct build *build = context;
    const struct part *part = &build->parts[index];
    const int64_t first = part->first_entry;
    memcpy(build->csr->columns + first, part->builder.columns, part->builder.count * sizeof(int32_t));
    memcpy(build->csr->values + first, part->builder.values, part->builder.count * sizeof(double));
    for (int64_t i = 0; i < part->rows.count; i++)
        part->ends[i] += first;
    return YOKE_OK;
}

/* Guesses the whole from the rows so far, generously: room that stays empty is never touched. */
static yoke_status make_room(struct build *build, int64_t entries, int64_t rows)
{
    struct csr *csr = build->csr;
    if (build->room > 0 && entries <= build->room)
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

static yoke_status touch_entries(void *context, int64_t first, int64_t end)
{
    const struct build *build = context;
    for (int64_t k = build->touched + first; k < build->touched + end; k += HUGE_PAGE_ENTRIES / 4) {
        build->csr->columns[k] = 0;
        build->csr->values[k] = 0;
    }
    return YOKE_OK;
}

/* A wave fits in a huge page or two, for which all cores would wait. So each first gets one of its own. */
static yoke_status touch_ahead(struct build *build, const char *name, int64_t entries, int64_t rows)
{
    build->touched = larger(build->touched, divide_up(build->entries, HUGE_PAGE_ENTRIES) * HUGE_PAGE_ENTRIES);
    const int64_t expected = (int64_t)((double)entries * (double)build->csr->rows / (double)larger(rows, 1));
    const int64_t count = smaller(build->csr->engine->cores * HUGE_PAGE_ENTRIES,
                                  smaller(expected, build->room) - build->touched);
    if (entries <= build->touched || count <= HUGE_PAGE_ENTRIES)
        return YOKE_OK;
    YOKE_TRY(yoke_runtime_parallel_ranges(build->csr->engine->runtime, name, count, HUGE_PAGE_ENTRIES,
                                          touch_entries, build));
    build->touched += count;
    return YOKE_OK;
}

static yoke_status build_wave(struct build *build, const char *name, int64_t rows)
{
    yoke_runtime *runtime = build->csr->engine->runtime;
    const int64_t count = divide_up(rows, build->part_rows);
    YOKE_TRY(yoke_runtime_parallel(runtime, name, count, fill_part, build));
    int64_t entries = build->entries;
    for (int64_t i = 0; i < count; entries += build->parts[i++].builder.count)
        build->parts[i].first_entry = entries;
    YOKE_TRY(make_room(build, entries, build->first_row + rows));
    YOKE_TRY(touch_ahead(build, name, entries, build->first_row + rows));
    YOKE_TRY(yoke_runtime_parallel(runtime, name, count, place_part, build));
    build->entries = entries;
    build->first_row += rows;
    return YOKE_OK;
}

yoke_status csr_build(struct csr *csr, const char *name, int64_t work, part_function *build_part,
                      const void *context)
{
    const int64_t count = WAVE_PARTS_A_CORE * larger(1, csr->engine->cores);
    struct build build = {csr, build_part, context, calloc(count, sizeof(struct part)),
                          .part_rows = 1 + smaller(MAX_PART_ROWS - 1, PART_WORK * csr->rows / (1 + work))};
    if (!build.parts)
        return no_memory();
    yoke_status status;
    do
        status = build_wave(&build, name, smaller(count * build.part_rows, csr->rows - build.first_row));
    while (status == YOKE_OK && build.first_row < csr->rows);
    for (struct part *part = build.parts; part < build.parts + count; part++) {
        builder_free(&part->builder);
        builder_free(&part->spare);
    }
    free(build.parts);
    return status;
}
