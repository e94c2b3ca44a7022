/* Renumbers a caller's indices. A matrix is renumbered by products with permutations. */
#include "numbering.h"

yoke_status numbering_create(struct comm *comm, const int64_t *caller_ranges, int64_t *origins, int64_t count,
                             struct numbering *numbering)
{
    *numbering = (struct numbering){.origins = origins};
    if (!origins) {
        YOKE_TRY(ALLOCATE(numbering->origins, count));
        for (int64_t i = 0; i < count; i++)
            numbering->origins[i] = caller_ranges[comm->rank] + i;
    }
    YOKE_TRY(ranges_copy(comm, caller_ranges, &numbering->caller_ranges));
    YOKE_TRY(ranges_from_counts(comm, count, &numbering->ranges));
    return gather_create(comm, caller_ranges, numbering->origins, count, &numbering->gather);
}

void numbering_free(struct numbering *numbering)
{
    host_release(numbering->caller_ranges);
    host_release(numbering->ranges);
    host_release(numbering->origins);
    gather_free(&numbering->gather);
    *numbering = (struct numbering){0};
}

static yoke_status column_permutation(struct engine *engine, const struct numbering *numbering,
                                      struct csr *permutation)
{
    const struct range own = own_range(engine->comm, numbering->ranges);
    SCOPED int64_t *indices = NULL, *by_origin = NULL;
    YOKE_TRY(ALLOCATE(indices, own.count));
    YOKE_TRY(ALLOCATE(by_origin, own_range(engine->comm, numbering->caller_ranges).count));
    for (int64_t i = 0; i < own.count; i++)
        indices[i] = own.first + i;
    YOKE_TRY(gather_return(&numbering->gather, indices, by_origin));
    return csr_selection(permutation, engine, numbering->caller_ranges, numbering->ranges, by_origin);
}

yoke_status csr_renumber(const struct csr *csr, const struct numbering *rows, const struct numbering *columns,
                         struct csr *renumbered)
{
    SCOPED_CSR permutation = {0}, rows_moved = {0};
    YOKE_TRY(csr_selection(&permutation, csr->engine, rows->ranges, rows->caller_ranges, rows->origins));
    YOKE_TRY(csr_multiply(&permutation, csr, false, &rows_moved));
    csr_free(&permutation);
    YOKE_TRY(column_permutation(csr->engine, columns, &permutation));
    return csr_multiply(&rows_moved, &permutation, true, renumbered);
}

yoke_status follow_columns(const struct csr *csr, const struct numbering *columns, struct numbering *rows)
{
    struct engine *engine = csr->engine;
    SCOPED int64_t *firsts = NULL;
    SCOPED_CSR leaders = {0}, permutation = {0}, placed = {0}, followers = {0};
    YOKE_TRY(ALLOCATE(firsts, csr->rows));
    for (int64_t row = 0, first = 0; row < csr->rows; row++) {
        if (csr->starts[row + 1] > csr->starts[row])
            first = csr_global_column(csr, csr->columns[csr->starts[row]]);
        firsts[row] = first;
    }
    YOKE_TRY(csr_selection(&leaders, engine, csr->row_ranges, csr->column_ranges, firsts));
    YOKE_TRY(column_permutation(engine, columns, &permutation));
    YOKE_TRY(csr_multiply(&leaders, &permutation, false, &placed));
    YOKE_TRY(csr_transpose(&placed, &followers));
    const int64_t count = csr_entries(&followers);
    int64_t *origins;
    YOKE_TRY(ALLOCATE(origins, count));
    for (int64_t i = 0; i < count; i++)
        origins[i] = csr_global_column(&followers, followers.columns[i]);
    return numbering_create(engine->comm, csr->row_ranges, origins, count, rows);
}
