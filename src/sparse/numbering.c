/* Renumbers a caller's indices. A matrix is renumbered by products with permutations. */
#include "numbering.h"

#include "builder.h"

#define AHEAD 8
#define PART_ROWS 65536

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

struct renumbering {
    const struct csr *from;
    const int64_t *origins;
    const int32_t *places;
    struct csr *to;
    atomic_bool has_repeats;
};

static yoke_status renumber_part(void *context, int64_t part)
{
    struct renumbering *work = context;
    const struct csr *from = work->from, *to = work->to;
    bool has_repeats = false;
    for (int64_t row = part * PART_ROWS; row < smaller(to->rows, (part + 1) * PART_ROWS); row++) {
        if (row + 2 * AHEAD < to->rows && work->origins[row + 2 * AHEAD] >= 0)
            __builtin_prefetch(from->starts + work->origins[row + 2 * AHEAD]);
        if (row + AHEAD < to->rows && work->origins[row + AHEAD] >= 0) {
            __builtin_prefetch(from->columns + from->starts[work->origins[row + AHEAD]]);
            __builtin_prefetch(from->values + from->starts[work->origins[row + AHEAD]]);
        }
        struct builder entries = {to->columns + to->starts[row], to->values + to->starts[row],
                                  .count = (int32_t)(to->starts[row + 1] - to->starts[row])};
        for (int32_t i = 0; i < entries.count; i++) {
            const int64_t k = from->starts[work->origins[row]] + i;
            entries.columns[i] = work->places[from->columns[k]];
            entries.values[i] = from->values[k];
        }
        if (entries.count > 1)
            builder_sort_row(&entries);
        for (int32_t i = 1; i < entries.count; i++)
            has_repeats |= entries.columns[i] == entries.columns[i - 1];
    }
    if (has_repeats)
        work->has_repeats = true;
    return YOKE_OK;
}

static void add_up_repeats(struct csr *sorted)
{
    for (int64_t row = 0, k = 0, kept = 0; row < sorted->rows; sorted->starts[++row] = kept)
        for (; k < sorted->starts[row + 1]; k++)
            if (kept > sorted->starts[row] && sorted->columns[k] == sorted->columns[kept - 1])
                sorted->values[kept - 1] += sorted->values[k];
            else {
                sorted->columns[kept] = sorted->columns[k];
                sorted->values[kept++] = sorted->values[k];
            }
}

/* On one rank nothing travels, and one pass does for the two products. */
static yoke_status renumber_alone(const struct csr *csr, const struct numbering *rows,
                                  const struct numbering *columns, struct csr *renumbered)
{
    SCOPED int32_t *places = NULL;
    YOKE_TRY(ALLOCATE(places, csr->own_columns));
    for (int32_t place = 0; place < columns->ranges[1]; place++)
        if (columns->origins[place] >= 0)
            places[columns->origins[place]] = place;
    YOKE_TRY(csr_init(renumbered, csr->engine, rows->ranges, columns->ranges));
    YOKE_TRY(csr_allocate_entries(renumbered, csr_entries(csr)));
    for (int64_t row = 0; row < renumbered->rows; row++) {
        const int64_t origin = rows->origins[row];
        renumbered->starts[row + 1] =
            renumbered->starts[row] + (origin < 0 ? 0 : csr->starts[origin + 1] - csr->starts[origin]);
    }
    struct renumbering work = {csr, rows->origins, places, renumbered, false};
    YOKE_TRY(yoke_runtime_parallel(csr->engine->runtime, "renumber", divide_up(renumbered->rows, PART_ROWS),
                                   renumber_part, &work));
    if (work.has_repeats)
        add_up_repeats(renumbered);
    return YOKE_OK;
}

yoke_status csr_renumber(const struct csr *csr, const struct numbering *rows, const struct numbering *columns,
                         struct csr *renumbered)
{
    if (csr->engine->comm->size == 1)
        return renumber_alone(csr, rows, columns, renumbered);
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
