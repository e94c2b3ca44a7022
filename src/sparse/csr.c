/* The life cycle of a host matrix, and the numbering of its columns. */
#include "csr.h"

#include <stdlib.h>

/* Rows and entries that are worth a task. */
#define RANGE_WORK 65536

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
    YOKE_TRY(ALLOCATE(csr->columns, count + SPARE_ENTRIES));
    return ALLOCATE(csr->values, count + SPARE_ENTRIES);
}

void csr_free(struct csr *csr)
{
    host_release(csr->row_ranges);
    host_release(csr->column_ranges);
    host_release(csr->starts);
    host_release(csr->borrows_columns ? NULL : csr->columns);
    host_release(csr->borrows_values ? NULL : csr->values);
    host_release(csr->ghosts);
    *csr = (struct csr){0};
}

int64_t csr_range_rows(const struct csr *csr)
{
    return larger(1, RANGE_WORK * csr->rows / (1 + csr->rows + csr_entries(csr)));
}

yoke_status csr_on_cores(const struct csr *csr, const char *name, yoke_range_function *run, void *context)
{
    return yoke_runtime_parallel_ranges(csr->engine->runtime, name, csr->rows, csr_range_rows(csr), run,
                                        context);
}

/* An open-addressed table from global columns to ghosts. */
static int32_t *slot_of(const struct csr *csr, int32_t *table, int bits, int64_t global)
{
    uint64_t slot = (uint64_t)global * 0x9e3779b97f4a7c15 >> (64 - bits);
    while (table[slot] >= 0 && csr->ghosts[table[slot]] != global)
        slot = (slot + 1) & ((1UL << bits) - 1);
    return &table[slot];
}

yoke_status csr_localise(struct csr *csr, const int64_t *global, int64_t count, int32_t *local)
{
    const struct range own = own_range(csr->engine->comm, csr->column_ranges);
    int64_t foreign = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool is_own = global[i] >= own.first && global[i] < own.first + own.count;
        local[i] = is_own ? global[i] - own.first : -1;
        foreign += !is_own & (global[i] >= 0);
    }
    if (foreign == 0)
        return YOKE_OK;

    const int64_t others = csr->column_ranges[csr->engine->comm->size] - own.count;
    const int64_t most = smaller(csr->ghost_count + foreign, others);
    const int bits = 64 - __builtin_clzll(2 * most);
    SCOPED int32_t *table = NULL;
    YOKE_TRY(reserve_ghosts(csr, csr->ghosts, csr->ghost_count, most));
    YOKE_TRY(ALLOCATE(table, 1L << bits));
    memset(table, -1, sizeof *table << bits);
    for (int64_t g = 0; g < csr->ghost_count; g++)
        *slot_of(csr, table, bits, csr->ghosts[g]) = g;
    for (int64_t i = 0; i < count; i++) {
        if (local[i] >= 0 || global[i] < 0)
            continue;
        int32_t *ghost = slot_of(csr, table, bits, global[i]);
        if (*ghost < 0)
            csr->ghosts[ *ghost = csr->ghost_count++] = global[i];
        local[i] = own.count + *ghost;
    }
    return YOKE_OK;
}

struct ghost {
    int64_t global, index;
};

static int compare_ghosts(const void *left, const void *right)
{
    const struct ghost *a = left, *b = right;
    return (a->global > b->global) - (a->global < b->global);
}

yoke_status csr_tidy_ghosts(struct csr *csr)
{
    if (csr->ghost_count == 0)
        return YOKE_OK;
    SCOPED int32_t *columns = NULL; /* the new one of each ghost; at first only whether it is used */
    SCOPED struct ghost *used = NULL;
    YOKE_TRY(ALLOCATE(columns, csr->ghost_count));
    YOKE_TRY(ALLOCATE(used, csr->ghost_count));
    memset(columns, 0, csr->ghost_count * sizeof *columns);
    int64_t count = 0;
    for (int64_t k = 0; k < csr_entries(csr); k++) {
        const int64_t g = csr->columns[k] - csr->own_columns;
        if (g >= 0 && !columns[g]++)
            used[count++] = (struct ghost){csr->ghosts[g], g};
    }
    qsort(used, count, sizeof *used, compare_ghosts);
    for (csr->ghost_count = 0; csr->ghost_count < count; csr->ghost_count++) {
        csr->ghosts[csr->ghost_count] = used[csr->ghost_count].global;
        columns[used[csr->ghost_count].index] = csr->own_columns + csr->ghost_count;
    }
    for (int64_t k = 0; k < csr_entries(csr); k++)
        if (csr->columns[k] >= csr->own_columns)
            csr->columns[k] = columns[csr->columns[k] - csr->own_columns];
    return YOKE_OK;
}

yoke_status csr_fetch_ghosts(const struct csr *csr, void *values)
{
    SCOPED_GATHER gather = {0};
    YOKE_TRY(gather_create(csr->engine, csr->column_ranges, csr->ghosts, csr->ghost_count, &gather));
    return gather_fetch(&gather, values, (int64_t *)values + csr->own_columns);
}

struct diagonal_search {
    const struct csr *csr;
    double *diagonal;
};

static yoke_status find_diagonal(void *context, int64_t first, int64_t end)
{
    const struct diagonal_search *search = context;
    const struct csr *csr = search->csr;
    for (int64_t row = first; row < end; row++) {
        int64_t place = -1;
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++)
            place = csr->columns[k] == row ? k : place;
        search->diagonal[row] = place < 0 ? 0 : csr->values[place];
    }
    return YOKE_OK;
}

yoke_status csr_diagonal(const struct csr *csr, double **diagonal)
{
    YOKE_TRY(ALLOCATE(*diagonal, csr->own_columns + csr->ghost_count));
    YOKE_TRY(csr_on_cores(csr, "diagonal", find_diagonal, &(struct diagonal_search){csr, *diagonal}));
    return csr_fetch_ghosts(csr, *diagonal);
}

yoke_status csr_selection(struct csr *csr, struct engine *engine, const int64_t *row_ranges,
                          const int64_t *column_ranges, const int64_t *indices)
{
    YOKE_TRY(csr_init(csr, engine, row_ranges, column_ranges));
    YOKE_TRY(csr_allocate_entries(csr, csr->rows));
    for (int64_t row = 0; row < csr->rows; row++) {
        csr->values[row] = 1;
        csr->starts[row + 1] = row + 1;
    }
    return csr_localise(csr, indices, csr->rows, csr->columns);
}
