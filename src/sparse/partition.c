/* Gives each rank a part of a matrix's graph. Rank 0 gathers the graph and runs METIS on it. */
#include "builder.h"
#include "numbering.h"

/* Rows whose elements must travel, over the entries. */
#define MAX_SLAB_CUT 0.015

#if YOKE_WITH_METIS
#include <metis.h>

/* METIS may leave parts empty, and complain, when they would be this small. */
#define MIN_PART_ROWS 16

static yoke_status neighbours_of(const void *context, int64_t row, struct builder *builder)
{
    const struct csr *sides = context;
    YOKE_TRY(builder_reserve(builder, sides[0].starts[row + 1] - sides[0].starts[row] +
                                          sides[1].starts[row + 1] - sides[1].starts[row]));
    for (const struct csr *side = sides; side < sides + 2; side++)
        for (int64_t k = side->starts[row]; k < side->starts[row + 1]; k++)
            if (side->columns[k] != row)
                builder_add(builder, side->columns[k], 1);
    builder_collect(builder, 1);
    return YOKE_OK;
}

static yoke_status list_neighbours(const void *context, struct part *part)
{
    return build_rows(context, part, neighbours_of);
}

static yoke_status run_metis(const struct csr *graph, int32_t *owners)
{
    idx_t vertices = graph->rows, parts = graph->engine->comm->size, constraints = 1, cut;
    const int64_t edges = csr_entries(graph);
    if (vertices < MIN_PART_ROWS * parts || edges == 0 || edges > IDX_MAX)
        return YOKE_OK;
    SCOPED idx_t *starts = NULL, *neighbours = NULL, *weights = NULL, *found = NULL;
    YOKE_TRY(ALLOCATE(starts, vertices));
    YOKE_TRY(ALLOCATE(neighbours, edges));
    YOKE_TRY(ALLOCATE(weights, vertices));
    YOKE_TRY(ALLOCATE(found, vertices));
    for (int64_t row = 0; row <= vertices; row++)
        starts[row] = graph->starts[row];
    for (int64_t k = 0; k < edges; k++)
        neighbours[k] = graph->columns[k];
    /* A row costs its entries, and about as much as five more in vector work. */
    for (int64_t row = 0; row < vertices; row++)
        weights[row] = 1 + (starts[row + 1] - starts[row]) / 6;
    if (METIS_PartGraphKway(&vertices, &constraints, starts, neighbours, weights, NULL, NULL, &parts, NULL,
                            NULL, NULL, &cut, found) != METIS_OK)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "METIS could not partition the matrix; it may be out of memory");
    for (int64_t row = 0; row < vertices; row++)
        owners[row] = found[row];
    return YOKE_OK;
}

static yoke_status improve_owners(const struct csr *whole, int32_t *owners)
{
    SCOPED_CSR transpose = {0}, graph = {0};
    YOKE_TRY(csr_transpose(whole, &transpose));
    YOKE_TRY(csr_init_like(&graph, whole, whole));
    YOKE_TRY(csr_build(&graph, "partition", 2 * csr_entries(whole), list_neighbours,
                       (struct csr[]){*whole, transpose}));
    csr_free(&transpose);
    return run_metis(&graph, owners);
}
#else
static yoke_status improve_owners(const struct csr *whole, int32_t *owners)
{
    (void)whole, (void)owners;
    return YOKE_OK;
}
#endif

/* With few ranks, slabs cut so little that METIS would cost more than it could ever save. */
static yoke_status slabs_will_do(const struct csr *whole, const int32_t *owners, bool *will_do)
{
    double cut = 0;
    for (int64_t row = 0; row < whole->rows; row++) {
        int crosses = 0;
        for (int64_t k = whole->starts[row]; k < whole->starts[row + 1]; k++)
            crosses |= owners[whole->columns[k]] != owners[row];
        cut += crosses;
    }
    double excess = cut - MAX_SLAB_CUT * (double)csr_entries(whole);
    YOKE_TRY(comm_reduce(whole->engine->comm, &excess, 1, YOKE_SUM));
    *will_do = excess <= 0;
    return YOKE_OK;
}

/* On rank 0, `whole` holds every row. Each rank starts with a slab of the breadth-first order. */
static yoke_status deal_rows(const struct csr *whole, int64_t **origins, int64_t *count)
{
    struct comm *comm = whole->engine->comm;
    SCOPED int32_t *order = NULL, *owners = NULL;
    SCOPED int64_t *dealt = NULL, *starts = NULL, *received = NULL;
    YOKE_TRY(order_rows(whole, true, &order));
    YOKE_TRY(ALLOCATE(owners, whole->rows));
    for (int64_t i = 0; i < whole->rows; i++)
        owners[order[i]] = i * comm->size / whole->rows;
    bool will_do;
    YOKE_TRY(slabs_will_do(whole, owners, &will_do));
    if (!will_do)
        YOKE_TRY(improve_owners(whole, owners));

    YOKE_TRY(ALLOCATE(dealt, whole->rows));
    YOKE_TRY(ALLOCATE(starts, comm->size + 1));
    YOKE_TRY(ALLOCATE(received, comm->size));
    memset(starts, 0, (comm->size + 2) * sizeof *starts);
    for (int64_t row = 0; row < whole->rows; row++)
        starts[owners[row] + 2]++;
    for (int rank = 0; rank < comm->size; rank++)
        starts[rank + 2] += starts[rank + 1];
    for (int64_t row = 0; row < whole->rows; row++)
        dealt[starts[owners[row] + 1]++] = row;
    YOKE_TRY(comm_swap_starts(comm, starts, received));
    YOKE_TRY(ALLOCATE(*origins, *count = received[comm->size]));
    return comm_all_to_all(comm, sizeof *dealt, dealt, starts, *origins, received);
}

yoke_status partition_rows(const struct csr *csr, struct numbering *numbering)
{
    struct comm *comm = csr->engine->comm;
    const int64_t total = csr->row_ranges[comm->size];
    if (total > YOKE_MAX_LOCAL_ROWS)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the matrix is too large to partition on one rank: do so yourself");
    SCOPED_NUMBERING gathered = {0};
    SCOPED_CSR whole = {0};
    const bool is_gathered = csr->row_ranges[1] == total;
    if (!is_gathered) {
        YOKE_TRY(
            numbering_create(csr->engine, csr->row_ranges, NULL, comm->rank == 0 ? total : 0, &gathered));
        YOKE_TRY(csr_renumber(csr, &gathered, &gathered, &whole));
    }
    int64_t count = 0;
    YOKE_TRY(deal_rows(is_gathered ? csr : &whole, &numbering->origins, &count));
    return numbering_create(csr->engine, csr->row_ranges, numbering->origins, count, numbering);
}
