/* The life cycle of a host matrix, and the numbering of its columns. */
#include "csr.h"

#include <stdlib.h>

yoke_status csr_init(struct csr *csr, struct engine *engine, const int64_t *row_ranges,
                     const int64_t *column_ranges)
{
    *csr = (struct csr){.engine = engine,
                        .rows = own_range(engine->comm, row_ranges).count,
                        .own_columns = own_range(engine->comm, column_ranges).count};
    YOKE_TRY(ranges_copy(engine->comm, row_ranges, &csr->row_ranges));
    YOKE_TRY(ranges_copy(engine->comm, column_ranges, &csr->column_ranges));
    YOKE_TRY(ALLOCATE(csr->starts, csr->rows + 1));
    csr->starts[0] = 0;
    return ALLOCATE(csr->ghosts, 0);
}

static yoke_status reserve_ghosts(struct csr *csr, const int64_t *kept, int64_t kept_count, int64_t count)
{
    if (csr->own_columns + count > INT32_MAX)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "one rank would use more than 2^31 columns: use more ranks");
    int64_t *ghosts;
    YOKE_TRY(ALLOCATE(ghosts, count));
    memcpy(ghosts, kept, kept_count * sizeof *ghosts);
    host_release(csr->ghosts);
    csr->ghosts = ghosts;
    csr->ghost_count = kept_count;
    return YOKE_OK;
}

yoke_status csr_init_like(struct csr *csr, const struct csr *rows, const struct csr *columns)
{
    YOKE_TRY(csr_init(csr, rows->engine, rows->row_ranges, columns->column_ranges));
    return reserve_ghosts(csr, columns->ghosts, columns->ghost_count, columns->ghost_count);
}

yoke_status csr_allocate_entries(struct csr *csr, int64_t count)
{
    YOKE_TRY(ALLOCATE(csr->columns, count));
    return ALLOCATE(csr->values, count);
}

void csr_free(struct csr *csr)
{
    host_release(csr->row_ranges);
    host_release(csr->column_ranges);
    host_release(csr->starts);
    host_release(csr->columns);
    host_release(csr->borrows_values ? NULL : csr->values);
    host_release(csr->ghosts);
    *csr = (struct csr){0};
}

/* A ghost that is known has a place below 0, so it sorts before the entries that name it. */
struct mention {
    int64_t global, place;
};

static int compare_mentions(const void *left, const void *right)
{
    const struct mention *a = left, *b = right;
    if (a->global != b->global)
        return a->global < b->global ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

yoke_status csr_localise(struct csr *csr, const int64_t *global, int64_t count, int32_t *local)
{
    const struct range own = own_range(csr->engine->comm, csr->column_ranges);
    int64_t foreign = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool is_own = global[i] >= own.first && global[i] < own.first + own.count;
        local[i] = is_own ? global[i] - own.first : -1;
        foreign += !is_own;
    }
    if (foreign == 0)
        return YOKE_OK;

    SCOPED struct mention *mentions = NULL;
    YOKE_TRY(ALLOCATE(mentions, foreign + csr->ghost_count));
    int64_t total = 0, distinct = 0;
    for (int64_t g = 0; g < csr->ghost_count; g++)
        mentions[total++] = (struct mention){csr->ghosts[g], -1 - g};
    for (int64_t i = 0; i < count; i++)
        if (local[i] < 0)
            mentions[total++] = (struct mention){global[i], i};
    qsort(mentions, total, sizeof *mentions, compare_mentions);
    for (int64_t m = 0; m < total; m++)
        distinct += m == 0 || mentions[m].global != mentions[m - 1].global;
    YOKE_TRY(reserve_ghosts(csr, csr->ghosts, csr->ghost_count, distinct));

    for (int64_t m = 0, ghost = 0; m < total; m++) {
        if (mentions[m].place < 0) {
            ghost = -1 - mentions[m].place;
            continue;
        }
        if (m == 0 || mentions[m].global != mentions[m - 1].global)
            csr->ghosts[ghost = csr->ghost_count++] = mentions[m].global;
        local[mentions[m].place] = own.count + ghost;
    }
    return YOKE_OK;
}

yoke_status csr_tidy_ghosts(struct csr *csr)
{
    if (csr->ghost_count == 0)
        return YOKE_OK;
    SCOPED int64_t *global = NULL;
    SCOPED int32_t *local = NULL;
    const int64_t count = csr->ghost_count,
                  own_first = own_range(csr->engine->comm, csr->column_ranges).first;
    YOKE_TRY(ALLOCATE(global, count));
    YOKE_TRY(ALLOCATE(local, count));
    /* An unused ghost stands in as a repeat of a used one, so that it adds none. */
    int64_t any_used = own_first;
    for (int64_t g = 0; g < count; g++)
        global[g] = -1;
    for (int64_t k = 0; k < csr_entries(csr); k++)
        if (csr->columns[k] >= csr->own_columns)
            any_used = global[csr->columns[k] - csr->own_columns] = csr_global_column(csr, csr->columns[k]);
    bool uses_any = false;
    for (int64_t g = 0; g < count; g++) {
        uses_any |= global[g] >= 0;
        global[g] = global[g] < 0 ? any_used : global[g];
    }
    csr->ghost_count = 0;
    YOKE_TRY(csr_localise(csr, global, uses_any ? count : 0, local));
    for (int64_t k = 0; k < csr_entries(csr); k++)
        if (csr->columns[k] >= csr->own_columns)
            csr->columns[k] = local[csr->columns[k] - csr->own_columns];
    return YOKE_OK;
}

yoke_status csr_fetch_ghosts(const struct csr *csr, double *values)
{
    __attribute__((cleanup(gather_free))) struct gather gather = {0};
    YOKE_TRY(gather_create(csr->engine->comm, csr->column_ranges, csr->ghosts, csr->ghost_count, &gather));
    return gather_fetch(&gather, values, values + csr->own_columns);
}

yoke_status csr_diagonal(const struct csr *csr, double **diagonal)
{
    YOKE_TRY(ALLOCATE(*diagonal, csr->own_columns + csr->ghost_count));
    for (int64_t row = 0; row < csr->rows; row++) {
        double value = 0;
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++)
            value = csr->columns[k] == row ? csr->values[k] : value;
        (*diagonal)[row] = value;
    }
    return csr_fetch_ghosts(csr, *diagonal);
}

yoke_status csr_selection(struct csr *csr, struct engine *engine, const int64_t *row_ranges,
                          const int64_t *column_ranges, const int64_t *indices)
{
    YOKE_TRY(csr_init(csr, engine, row_ranges, column_ranges));
    YOKE_TRY(csr_allocate_entries(csr, csr->rows));
    SCOPED int64_t *global = NULL;
    YOKE_TRY(ALLOCATE(global, csr->rows));
    int64_t count = 0;
    for (int64_t row = 0; row < csr->rows; row++) {
        global[count] = indices[row];
        csr->values[count] = 1;
        csr->starts[row + 1] = count += indices[row] >= 0;
    }
    return csr_localise(csr, global, count, csr->columns);
}
