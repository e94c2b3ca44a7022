/* Transposes a host matrix, across ranks. */
#include "shipment.h"

#define MIN_PART_ENTRIES 32768

/* A counting sort by column. Each part of the rows has a counter for every column. */
struct sorting {
    const struct csr *a;
    struct csr *transpose;
    int64_t parts, *counters;
};

static yoke_status count_columns(void *context, int64_t part)
{
    const struct sorting *sorting = context;
    const struct csr *a = sorting->a;
    const struct range rows = even_part(a->rows, part, sorting->parts);
    int64_t *counters = sorting->counters + part * sorting->transpose->rows;
    memset(counters, 0, sorting->transpose->rows * sizeof *counters);
    for (int64_t k = a->starts[rows.first], end = a->starts[rows.first + rows.count]; k < end; k++)
        counters[a->columns[k]]++;
    return YOKE_OK;
}

static yoke_status place_entries(void *context, int64_t part)
{
    const struct sorting *sorting = context;
    const struct csr a = *sorting->a, transpose = *sorting->transpose;
    const struct range rows = even_part(a.rows, part, sorting->parts);
    int64_t *places = sorting->counters + part * transpose.rows;
    for (int64_t row = rows.first; row < rows.first + rows.count; row++)
        for (int64_t k = a.starts[row], end = a.starts[row + 1]; k < end; k++) {
            const int64_t place = places[a.columns[k]]++;
            transpose.columns[place] = row;
            transpose.values[place] = a.values[k];
        }
    return YOKE_OK;
}

/* With a row for each of A's ghosts too. */
static yoke_status transpose_locally(const struct csr *a, struct csr *local)
{
    YOKE_TRY(csr_init(local, a->engine, a->column_ranges, a->row_ranges));
    local->rows += a->ghost_count;
    host_release(local->starts);
    YOKE_TRY(ALLOCATE(local->starts, local->rows));
    YOKE_TRY(csr_allocate_entries(local, csr_entries(a)));
    const int64_t parts =
        larger(1, smaller(a->engine->cores, csr_entries(a) / larger(local->rows, MIN_PART_ENTRIES)));
    SCOPED int64_t *counters = NULL;
    YOKE_TRY(ALLOCATE(counters, parts * local->rows));
    struct sorting sorting = {a, local, parts, counters};
    YOKE_TRY(yoke_runtime_parallel(a->engine->runtime, "transpose", parts, count_columns, &sorting));
    local->starts[0] = 0;
    for (int64_t row = 0, place = 0; row < local->rows; local->starts[++row] = place)
        for (int64_t part = 0; part < parts; part++) {
            const int64_t count = counters[part * local->rows + row];
            counters[part * local->rows + row] = place;
            place += count;
        }
    return yoke_runtime_parallel(a->engine->runtime, "transpose", parts, place_entries, &sorting);
}

static void append_entries(struct csr *csr, int64_t row, struct row entries)
{
    int64_t *end = &csr->starts[row + 1];
    memcpy(csr->columns + *end, entries.columns, entries.count * sizeof *entries.columns);
    memcpy(csr->values + *end, entries.values, entries.count * sizeof *entries.values);
    *end += entries.count;
}

yoke_status csr_transpose(const struct csr *a, struct csr *transpose)
{
    if (a->engine->comm->size == 1)
        return transpose_locally(a, transpose);
    SCOPED_CSR local = {0};
    SCOPED_GATHER gather = {0};
    SCOPED_SHIPMENT arrived = {0};
    YOKE_TRY(csr_init(transpose, a->engine, a->column_ranges, a->row_ranges));
    YOKE_TRY(transpose_locally(a, &local));
    YOKE_TRY(gather_create(a->engine, a->column_ranges, a->ghosts, a->ghost_count, &gather));
    YOKE_TRY(ship_rows((struct dispatch){&local, gather.targets, a->own_columns, gather.receive_starts,
                                         .in_starts = gather.send_starts},
                       transpose, &arrived));

    int64_t *starts = transpose->starts;
    starts[1] = 0;
    for (int64_t row = 0; row < transpose->rows; row++)
        starts[row + 2] = local.starts[row + 1] - local.starts[row];
    for (int64_t i = 0; i < arrived.count; i++)
        starts[gather.sources[i] + 2] += arrived.starts[i + 1] - arrived.starts[i];
    for (int64_t row = 0; row < transpose->rows; row++)
        starts[row + 2] += starts[row + 1];
    YOKE_TRY(csr_allocate_entries(transpose, starts[transpose->rows + 1]));
    for (int64_t row = 0; row < transpose->rows; row++)
        append_entries(transpose, row, csr_row(&local, row));
    for (int64_t i = 0; i < arrived.count; i++)
        append_entries(transpose, gather.sources[i], shipped_row(&arrived, i));
    return YOKE_OK;
}
