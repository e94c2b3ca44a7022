/* Turns the entries of a Matrix Market file into sorted CSR arrays. */
#include <yoke/matrix_market.h>

#include "codelets/host_memory.h"
#include "src/io/market.h"
#include "src/io/sort_row.h"

#include <math.h>
#include <stdlib.h>

struct assembly {
    const struct input *input;
    struct market market;
    int32_t *starts, *columns;
    double *values;
    bool has_upper, has_lower; /* the sides of the diagonal that a symmetric file lists */
};

/* An array lists its zeros only because it must. */
static bool is_kept(const struct market_header *header, const struct market_entry *entry)
{
    return header->index_count > 0 || entry->value != 0;
}

/* Leaves row r's start in starts[r + 1], which filling the row then turns into its end. */
static yoke_status count_rows(struct assembly *assembly, int64_t *total)
{
    const struct market_header header = assembly->market.header;
    uint32_t *counts = calloc(header.rows + 1, sizeof *counts);
    assembly->starts = (int32_t *)counts;
    if (!counts)
        return out_of_memory(assembly->input->path);
    FOR_EACH_ENTRY (&assembly->market) {
        if (!is_kept(&header, entry))
            continue;
        counts[entry->row + 1]++;
        if (header.symmetry && entry->row != entry->column) {
            counts[entry->column + 1]++;
            assembly->has_upper |= entry->row < entry->column;
            assembly->has_lower |= entry->row > entry->column;
        }
    }
    *total = 0;
    for (int64_t row = 0; row < header.rows; row++) {
        const uint32_t count = counts[row + 1];
        counts[row + 1] = (uint32_t)*total;
        *total += count;
    }
    if (*total > INT32_MAX)
        return BAD_INPUT(assembly->input, "has %" PRId64 " entries, and the limit is %d", *total, INT32_MAX);
    return YOKE_OK;
}

static void append(struct assembly *assembly, int32_t row, int32_t column, double value)
{
    const int32_t place = assembly->starts[row + 1]++;
    assembly->columns[place] = column;
    assembly->values[place] = value;
}

static yoke_status fill_rows(struct assembly *assembly, int64_t total)
{
    const struct market_header header = assembly->market.header;
    if (host_allocate((total + 1) * sizeof *assembly->columns, (void **)&assembly->columns) != YOKE_OK ||
        host_allocate((total + 1) * sizeof *assembly->values, (void **)&assembly->values) != YOKE_OK)
        return out_of_memory(assembly->input->path);
    FOR_EACH_ENTRY (&assembly->market) {
        if (!is_kept(&header, entry))
            continue;
        append(assembly, entry->row, entry->column, entry->value);
        if (header.symmetry && entry->row != entry->column)
            append(assembly, entry->column, entry->row, header.symmetry * entry->value);
    }
    market_free(&assembly->market);
    return YOKE_OK;
}

static yoke_status add_repeat(const struct assembly *assembly, int64_t row, int32_t column, double value,
                              double *sum)
{
    if (assembly->has_upper && assembly->has_lower && row != column)
        return BAD_INPUT(assembly->input,
                         "lists both triangles, and so entry (%" PRId64
                         ", %d) twice; keep one triangle, or make "
                         "the banner say general",
                         row + 1, column + 1);
    *sum += value;
    if (!isfinite(*sum))
        return BAD_INPUT(assembly->input, "the sum of the entries at (%" PRId64 ", %d) is not finite",
                         row + 1, column + 1);
    return YOKE_OK;
}

static yoke_status sort_and_merge(struct assembly *assembly)
{
    int32_t *starts = assembly->starts, *columns = assembly->columns, next = 0, kept = 0;
    double *values = assembly->values;
    for (int64_t row = 0; row < assembly->market.header.rows; row++) {
        const int32_t end = starts[row + 1];
        sort_row(columns + next, values + next, end - next);
        for (int32_t previous = -1; next < end; next++)
            if (columns[next] == previous) {
                YOKE_TRY(add_repeat(assembly, row, previous, values[next], &values[kept - 1]));
            } else {
                previous = columns[kept] = columns[next];
                values[kept++] = values[next];
            }
        starts[row + 1] = kept;
    }
    return YOKE_OK;
}

static yoke_status assemble(struct assembly *assembly)
{
    int64_t total;
    YOKE_TRY(market_header_read(assembly->input, false, &assembly->market.header));
    YOKE_TRY(market_entries_read(assembly->input, &assembly->market));
    YOKE_TRY(count_rows(assembly, &total));
    YOKE_TRY(fill_rows(assembly, total));
    return sort_and_merge(assembly);
}

yoke_status yoke_csr_read(const char *path, yoke_csr *csr)
{
    struct input input;
    struct assembly assembly = {.input = &input};
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = assemble(&assembly);
    *csr = (yoke_csr){.rows = assembly.market.header.rows,
                      .columns = assembly.market.header.columns,
                      .row_starts = assembly.starts,
                      .column_indices = assembly.columns,
                      .values = assembly.values};
    if (status != YOKE_OK)
        yoke_csr_free(csr);
    market_free(&assembly.market);
    input_close(&input);
    return status;
}

void yoke_csr_free(yoke_csr *csr)
{
    free((void *)csr->row_starts);
    host_release((void *)csr->column_indices);
    host_release((void *)csr->values);
    *csr = (yoke_csr){0};
}
