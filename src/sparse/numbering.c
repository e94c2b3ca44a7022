/* Renumbers a caller's indices, and the rows and columns of a matrix. */
#include "numbering.h"

#include "shipment.h"
#include "src/io/sort_row.h"

#define AHEAD 24
#define RANGE_INDICES 32768
#define FOREIGN (-1)
#define WANTED (-2)
/* Followers are ordered within groups of so many columns. */
#define FOLLOWED_COLUMNS 2048

yoke_status numbering_create(struct engine *engine, const int64_t *caller_ranges, int64_t *origins,
                             int64_t count, struct numbering *numbering)
{
    struct comm *comm = engine->comm;
    *numbering = (struct numbering){.origins = origins};
    if (!origins) {
        YOKE_TRY(ALLOCATE(numbering->origins, count));
        for (int64_t i = 0; i < count; i++)
            numbering->origins[i] = caller_ranges[comm->rank] + i;
    }
    YOKE_TRY(ranges_copy(comm, caller_ranges, &numbering->caller_ranges));
    YOKE_TRY(ranges_from_counts(comm, count, &numbering->ranges));
    return gather_create(engine, caller_ranges, numbering->origins, count, &numbering->gather);
}

void numbering_free(struct numbering *numbering)
{
    host_release(numbering->caller_ranges);
    host_release(numbering->ranges);
    host_release(numbering->origins);
    gather_free(&numbering->gather);
    *numbering = (struct numbering){0};
}

/* Allocates the new global index of each of the matrix's columns. */
static yoke_status find_new_columns(const struct csr *csr, const struct numbering *columns,
                                    int64_t **new_columns)
{
    const struct range own = own_range(csr->engine->comm, columns->ranges);
    SCOPED int64_t *indices = NULL;
    YOKE_TRY(ALLOCATE(indices, own.count));
    YOKE_TRY(ALLOCATE(*new_columns, csr->own_columns + csr->ghost_count));
    for (int64_t i = 0; i < own.count; i++)
        indices[i] = own.first + i;
    YOKE_TRY(gather_return(&columns->gather, indices, *new_columns));
    return csr_fetch_ghosts(csr, *new_columns);
}

struct renumbering {
    const struct csr *from;
    struct csr *to;
    const struct numbering *rows, *columns;
    int32_t *places;       /* of from's columns in `to` */
    int32_t *arrived_rows; /* of to's rows that were on another rank */
    struct shipment arrived;
    atomic_bool has_repeats;
};

static void renumbering_free(struct renumbering *work)
{
    host_release(work->places);
    host_release(work->arrived_rows);
    shipment_free(&work->arrived);
}

static yoke_status place_staying_columns(void *context, int64_t first, int64_t end)
{
    const struct renumbering *work = context;
    const struct gather *gather = &work->columns->gather;
    const int32_t *sources = gather->sources + gather->send_starts[gather->engine->comm->rank],
                  *targets = gather->targets + gather->receive_starts[gather->engine->comm->rank];
    for (int64_t i = first; i < end; i++)
        work->places[sources[i]] = targets[i];
    return YOKE_OK;
}

/* Only those that the staying rows use, which are few. */
static yoke_status place_other_columns(struct renumbering *work, const int64_t *new_columns)
{
    const struct gather *gather = &work->rows->gather;
    const struct range staying = own_range(gather->engine->comm, gather->send_starts);
    const int64_t columns = work->from->own_columns + work->from->ghost_count;
    SCOPED int64_t *wanted = NULL;
    SCOPED int32_t *found = NULL;
    YOKE_TRY(ALLOCATE(wanted, columns));
    YOKE_TRY(ALLOCATE(found, columns));
    for (int64_t i = staying.first; i < staying.first + staying.count; i++) {
        const struct row row = csr_row(work->from, gather->sources[i]);
        for (int64_t k = 0; k < row.count; k++)
            if (work->places[row.columns[k]] == FOREIGN)
                work->places[row.columns[k]] = WANTED;
    }
    int64_t count = 0;
    for (int64_t column = 0; column < columns; column++)
        if (work->places[column] == WANTED)
            wanted[count++] = new_columns[column];
    YOKE_TRY(csr_localise(work->to, wanted, count, found));
    for (int64_t column = 0, next = 0; next < count; column++)
        if (work->places[column] == WANTED)
            work->places[column] = found[next++];
    return YOKE_OK;
}

static yoke_status cross_ranks(struct renumbering *work)
{
    const struct gather *gather = &work->rows->gather;
    const struct range staying = own_range(gather->engine->comm, gather->receive_starts);
    SCOPED int64_t *new_columns = NULL;
    YOKE_TRY(find_new_columns(work->from, work->columns, &new_columns));
    YOKE_TRY(ship_rows((struct dispatch){work->from, gather->sources, 0, gather->send_starts,
                                         gather->receive_starts, new_columns},
                       work->to, &work->arrived));
    YOKE_TRY(ALLOCATE(work->arrived_rows, work->to->rows));
    for (int64_t i = 0; i < work->arrived.count; i++)
        work->arrived_rows[gather->targets[i < staying.first ? i : i + staying.count]] = i;
    return place_other_columns(work, new_columns);
}

/* The row of `from` that becomes this one, or -1 if none does. */
static inline int64_t staying_row(const struct renumbering *work, int64_t first_own, int64_t row)
{
    const uint64_t origin = work->rows->origins[row] - first_own;
    return origin < (uint64_t)work->from->rows ? (int64_t)origin : -1;
}

static yoke_status find_lengths(void *context, int64_t first, int64_t end)
{
    const struct renumbering *work = context;
    const int64_t first_own = work->from->row_ranges[work->from->engine->comm->rank];
    for (int64_t row = first; row < end; row++) {
        const int64_t origin = staying_row(work, first_own, row);
        work->to->starts[row + 1] = origin >= 0 ? csr_row(work->from, origin).count
                                    : work->rows->origins[row] < 0
                                        ? 0
                                        : shipped_row(&work->arrived, work->arrived_rows[row]).count;
    }
    return YOKE_OK;
}

/* Sorting comes after all the copying, as its branches would hold up the loads of the next rows. */
VECTOR_CLONES static yoke_status copy_rows(void *context, int64_t first, int64_t end)
{
    struct renumbering *work = context;
    const struct csr from = *work->from, to = *work->to;
    const int64_t first_own = from.row_ranges[from.engine->comm->rank];
    for (int64_t row = first; row < end; row++) {
        if (row + 2 * AHEAD < end && from.rows > 0) {
            __builtin_prefetch(from.starts + larger(0, staying_row(work, first_own, row + 2 * AHEAD)));
            const int64_t *next = from.starts + larger(0, staying_row(work, first_own, row + AHEAD));
            __builtin_prefetch(from.columns + *next);
            __builtin_prefetch(from.values + *next);
            __builtin_prefetch(from.columns + next[1]);
            __builtin_prefetch(from.values + next[1]);
        }
        const int64_t origin = staying_row(work, first_own, row), start = to.starts[row],
                      count = to.starts[row + 1] - start;
        if (origin >= 0) {
            const struct row old = csr_row(&from, origin);
            for (int64_t k = 0; k < count; k++) {
                to.columns[start + k] = work->places[old.columns[k]];
                to.values[start + k] = old.values[k];
            }
        } else if (count > 0) {
            const struct row old = shipped_row(&work->arrived, work->arrived_rows[row]);
            memcpy(to.columns + start, old.columns, count * sizeof *old.columns);
            memcpy(to.values + start, old.values, count * sizeof *old.values);
        }
    }
    bool has_repeats = false;
    for (int64_t row = first; row < end; row++)
        has_repeats |= sort_row(to.columns + to.starts[row], to.values + to.starts[row],
                                to.starts[row + 1] - to.starts[row]);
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

yoke_status csr_renumber(const struct csr *csr, const struct numbering *rows, const struct numbering *columns,
                         struct csr *renumbered)
{
    struct engine *engine = csr->engine;
    __attribute__((cleanup(renumbering_free))) struct renumbering work = {csr, renumbered, rows,
                                                                          .columns = columns};
    YOKE_TRY(csr_init(renumbered, engine, rows->ranges, columns->ranges));
    YOKE_TRY(ALLOCATE(work.places, csr->own_columns + csr->ghost_count));
    if (engine->comm->size > 1)
        memset(work.places, FOREIGN, (csr->own_columns + csr->ghost_count) * sizeof *work.places);
    YOKE_TRY(yoke_runtime_parallel_ranges(engine->runtime, "renumber",
                                          own_range(engine->comm, columns->gather.send_starts).count,
                                          RANGE_INDICES, place_staying_columns, &work));
    if (engine->comm->size > 1)
        YOKE_TRY(cross_ranks(&work));
    YOKE_TRY(yoke_runtime_parallel_ranges(engine->runtime, "renumber", renumbered->rows, RANGE_INDICES,
                                          find_lengths, &work));
    for (int64_t row = 0, start = 0; row < renumbered->rows; row++)
        renumbered->starts[row + 1] = start += renumbered->starts[row + 1];
    YOKE_TRY(csr_allocate_entries(renumbered, csr_entries(renumbered)));
    YOKE_TRY(csr_on_cores(renumbered, "renumber", copy_rows, &work));
    if (work.has_repeats)
        add_up_repeats(renumbered);
    return YOKE_OK;
}

/* Within a group come each column's first follower, then each one's second, and so on. On a structured mesh,
 * faces of one direction then lie side by side, and products read runs. */
static void list_followers(const struct csr *followers, int64_t first, int64_t end, int64_t *origins)
{
    int32_t columns[FOLLOWED_COLUMNS];
    int64_t count = end - first;
    for (int64_t i = 0; i < count; i++)
        columns[i] = first + i;
    origins += followers->starts[first];
    for (int64_t turn = 0; count > 0; turn++) {
        int64_t kept = 0;
        for (int64_t i = 0; i < count; i++) {
            const struct row row = csr_row(followers, columns[i]);
            if (turn < row.count) {
                *origins++ = csr_global_column(followers, row.columns[turn]);
                columns[kept++] = columns[i];
            }
        }
        count = kept;
    }
}

yoke_status follow_columns(const struct csr *csr, const struct numbering *columns, struct numbering *rows)
{
    struct engine *engine = csr->engine;
    SCOPED int64_t *new_columns = NULL, *firsts = NULL;
    SCOPED_CSR leaders = {0}, followers = {0};
    YOKE_TRY(find_new_columns(csr, columns, &new_columns));
    YOKE_TRY(ALLOCATE(firsts, csr->rows));
    for (int64_t row = 0, first = 0; row < csr->rows; row++) {
        if (csr->starts[row + 1] > csr->starts[row])
            first = new_columns[csr->columns[csr->starts[row]]];
        firsts[row] = first;
    }
    YOKE_TRY(csr_selection(&leaders, engine, csr->row_ranges, columns->ranges, firsts));
    YOKE_TRY(csr_transpose(&leaders, &followers));
    int64_t *origins;
    YOKE_TRY(ALLOCATE(origins, csr_entries(&followers)));
    for (int64_t first = 0; first < followers.rows; first += FOLLOWED_COLUMNS)
        list_followers(&followers, first, smaller(first + FOLLOWED_COLUMNS, followers.rows), origins);
    return numbering_create(engine, csr->row_ranges, origins, csr_entries(&followers), rows);
}
