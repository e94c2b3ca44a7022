/* Checks a caller's CSR arrays, and turns them into a host matrix. */
#include "numbering.h"

#include <inttypes.h>

#define RANGE_INDICES 65536

static int64_t index_at(const yoke_csr *given, const void *indices, int64_t place)
{
    return (given->wide_indices ? ((const int64_t *)indices)[place] : ((const int32_t *)indices)[place]) -
           given->one_based;
}

static yoke_status check_starts(const yoke_csr *given)
{
    if (given->rows < 0 || given->rows > YOKE_MAX_LOCAL_ROWS || given->columns < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the matrix has %" PRId64 " rows and %" PRId64
                         " columns, but a rank takes 0 to %d rows",
                         given->rows, given->columns, YOKE_MAX_LOCAL_ROWS);
    if (given->rows == 0)
        return YOKE_OK;
    if (!given->row_starts)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the matrix's row_starts is NULL");
    if (index_at(given, given->row_starts, 0) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the first row starts at %" PRId64 ", not %d: is one_based right?",
                         index_at(given, given->row_starts, 0) + given->one_based, given->one_based);
    return YOKE_OK;
}

static yoke_status even_ranges(const struct comm *comm, int64_t count, int64_t **ranges)
{
    if (count / comm->size >= YOKE_MAX_LOCAL_ROWS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the matrix has %" PRId64 " columns, but a rank takes at most %d",
                         count, YOKE_MAX_LOCAL_ROWS);
    YOKE_TRY(ALLOCATE(*ranges, comm->size));
    for (int rank = 0; rank <= comm->size; rank++)
        (*ranges)[rank] = even_part(count, rank, comm->size).first;
    return YOKE_OK;
}

struct reading {
    const yoke_csr *given;
    struct csr *csr;
    atomic_llong foreign_count;
    atomic_bool has_fault;
};

VECTOR_CLONES static yoke_status read_starts(void *context, int64_t first, int64_t end)
{
    struct reading *reading = context;
    const yoke_csr given = *reading->given;
    int64_t *restrict starts = reading->csr->starts;
    int64_t falls = 0;
    for (int64_t row = first; row < end; row++) {
        starts[row + 1] = index_at(&given, given.row_starts, row + 1);
        falls += starts[row + 1] < index_at(&given, given.row_starts, row);
    }
    if (falls > 0)
        reading->has_fault = true;
    return YOKE_OK;
}

static yoke_status import_starts(const yoke_csr *given, struct csr *csr)
{
    struct reading reading = {given, .csr = csr};
    YOKE_TRY(yoke_runtime_parallel_ranges(csr->engine->runtime, "import", csr->rows, RANGE_INDICES,
                                          read_starts, &reading));
    for (int64_t row = 0; reading.has_fault && row < csr->rows; row++)
        if (csr->starts[row + 1] < csr->starts[row])
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "row_starts falls after row %" PRId64 ": is wide_indices right?",
                             row + given->one_based);
    if (csr_entries(csr) > 0 && (!given->column_indices || !given->values))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the matrix's column_indices or values is NULL");
    return YOKE_OK;
}

/* Marks the columns that other ranks own with -1. */
VECTOR_CLONES static yoke_status read_entries(void *context, int64_t first, int64_t end)
{
    struct reading *reading = context;
    const yoke_csr given = *reading->given;
    const struct csr csr = *reading->csr;
    const struct range own = own_range(csr.engine->comm, csr.column_ranges);
    const uint64_t columns = csr.column_ranges[csr.engine->comm->size];
    int64_t foreign = 0, faults = 0;
    for (int64_t k = first; k < end; k++)
        faults +=
            ((uint64_t)index_at(&given, given.column_indices, k) >= columns) | !isfinite(given.values[k]);
    for (int64_t k = first; !csr.borrows_columns && k < end; k++) {
        const uint64_t column = index_at(&given, given.column_indices, k);
        const bool is_own = column - own.first < (uint64_t)own.count;
        csr.columns[k] = is_own ? (int32_t)(column - own.first) : -1;
        foreign += !is_own;
    }
    reading->foreign_count += foreign;
    if (faults > 0)
        reading->has_fault = true;
    return YOKE_OK;
}

static yoke_status name_first_fault(const yoke_csr *given, const struct csr *csr)
{
    const struct comm *comm = csr->engine->comm;
    const int64_t columns = csr->column_ranges[comm->size], base = given->one_based;
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++) {
            const int64_t column = index_at(given, given->column_indices, k);
            const int64_t named_row = csr->row_ranges[comm->rank] + row + base;
            if (column < 0 || column >= columns)
                return YOKE_FAIL(YOKE_ERROR_INPUT,
                                 "row %" PRId64 ": column %" PRId64 " is outside %" PRId64 "..%" PRId64,
                                 named_row, column + base, base, columns - 1 + base);
            if (!isfinite(given->values[k]))
                return YOKE_FAIL(YOKE_ERROR_INPUT, "row %" PRId64 ", column %" PRId64 ": the value is %g",
                                 named_row, column + base, given->values[k]);
        }
    return YOKE_OK;
}

static yoke_status import_entries(const yoke_csr *given, struct csr *csr)
{
    csr->values = (double *)given->values;
    csr->borrows_values = true;
    csr->borrows_columns = !given->wide_indices && !given->one_based &&
                           csr->own_columns == csr->column_ranges[csr->engine->comm->size];
    if (csr->borrows_columns)
        csr->columns = (int32_t *)given->column_indices;
    else
        YOKE_TRY(ALLOCATE(csr->columns, csr_entries(csr)));
    struct reading reading = {given, .csr = csr};
    YOKE_TRY(yoke_runtime_parallel_ranges(csr->engine->runtime, "import", csr_entries(csr), RANGE_INDICES,
                                          read_entries, &reading));
    if (reading.has_fault)
        YOKE_TRY(name_first_fault(given, csr));
    const int64_t count = reading.foreign_count;
    if (count == 0)
        return YOKE_OK;
    SCOPED int64_t *foreign = NULL;
    SCOPED int32_t *local = NULL;
    YOKE_TRY(ALLOCATE(foreign, count));
    YOKE_TRY(ALLOCATE(local, count));
    for (int64_t k = 0, next = 0; next < count; k++)
        if (csr->columns[k] < 0)
            foreign[next++] = index_at(given, given->column_indices, k);
    YOKE_TRY(csr_localise(csr, foreign, count, local));
    for (int64_t k = 0, next = 0; next < count; k++)
        if (csr->columns[k] < 0)
            csr->columns[k] = local[next++];
    return YOKE_OK;
}

yoke_status csr_import(struct engine *engine, const yoke_csr *given, const int64_t *column_ranges,
                       struct csr *csr)
{
    struct comm *comm = engine->comm;
    SCOPED int64_t *row_ranges = NULL, *even = NULL;
    YOKE_TRY(check_starts(given));
    YOKE_TRY(ranges_from_counts(comm, given->rows, &row_ranges));
    double stated = (double)given->columns;
    YOKE_TRY(comm_reduce(comm, &stated, 1, YOKE_MAX));
    const int64_t columns = stated > 0 ? (int64_t)fmin(stated, 0x1p62) : row_ranges[comm->size];
    if (!column_ranges && columns != row_ranges[comm->size])
        YOKE_TRY(even_ranges(comm, columns, &even));
    column_ranges = column_ranges ? column_ranges : even ? even : row_ranges;
    if (columns != column_ranges[comm->size])
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the matrix has %" PRId64 " columns, but its column space has %" PRId64, columns,
                         column_ranges[comm->size]);
    YOKE_TRY(csr_init(csr, engine, row_ranges, column_ranges));
    YOKE_TRY(import_starts(given, csr));
    return import_entries(given, csr);
}
