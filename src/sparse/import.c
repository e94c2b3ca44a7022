/* Checks a caller's CSR arrays, and turns them into a host matrix. */
#include "numbering.h"

#include <inttypes.h>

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
    for (int64_t row = 0; row < given->rows; row++)
        if (index_at(given, given->row_starts, row + 1) < index_at(given, given->row_starts, row))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "row_starts falls after row %" PRId64 ": is wide_indices right?",
                             row + given->one_based);
    if (index_at(given, given->row_starts, given->rows) > 0 && (!given->column_indices || !given->values))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the matrix's column_indices or values is NULL");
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

/* Leaves the columns that other ranks own in `foreign`, if that is not NULL, and counts them. */
static yoke_status read_entries(const yoke_csr *given, struct csr *csr, int64_t *foreign,
                                int64_t *foreign_count)
{
    const struct comm *comm = csr->engine->comm;
    const struct range own = own_range(comm, csr->column_ranges);
    const int64_t columns = csr->column_ranges[comm->size], base = given->one_based;
    int64_t count = 0;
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
            const bool is_own = column >= own.first && column < own.first + own.count;
            csr->columns[k] = is_own ? column - own.first : -1;
            if (!is_own && foreign)
                foreign[count] = column;
            count += !is_own;
        }
    *foreign_count = count;
    return YOKE_OK;
}

static yoke_status import_entries(const yoke_csr *given, struct csr *csr)
{
    for (int64_t row = 1; row <= csr->rows; row++)
        csr->starts[row] = index_at(given, given->row_starts, row);
    csr->values = (double *)given->values;
    csr->borrows_values = true;
    YOKE_TRY(ALLOCATE(csr->columns, csr_entries(csr)));
    int64_t count;
    YOKE_TRY(read_entries(given, csr, NULL, &count));
    if (count == 0)
        return YOKE_OK;
    SCOPED int64_t *foreign = NULL;
    SCOPED int32_t *local = NULL;
    YOKE_TRY(ALLOCATE(foreign, count));
    YOKE_TRY(ALLOCATE(local, count));
    YOKE_TRY(read_entries(given, csr, foreign, &count));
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
    return import_entries(given, csr);
}
