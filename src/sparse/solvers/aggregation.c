/* Groups strongly coupled rows, and smooths the piecewise constant interpolation from the groups. */
#include "amg.h"

#include "src/sparse/builder.h"

/* A coupling is strong if it is at least this share of the row's strongest. */
#define STRONG_SHARE 0.25
/* Smoothing alone deals with a row whose couplings are this small beside its diagonal. */
#define DOMINANT_ROW 0.2
/* Fewer rows than this on a rank cost more in messages than in work, so ranks pool them. */
#define MIN_RANK_ROWS 1000
/* The most terms in P' (A P) for each of A's entries. Meshes have 2 to 5. */
#define MAX_FILL 12
#define SAMPLED_ROWS 1024
#define FREE (-1)
#define LEFT_OUT (-2)

struct smoothing {
    const struct csr *a;
    const double *diagonal, *inverse_roots, *kinds;
    double weight;
};

static bool couples(const struct smoothing *smoothing, int64_t row, int32_t column)
{
    return column != row && (!smoothing->kinds || smoothing->kinds[column] == smoothing->kinds[row]);
}

/* A row of I - w D^-1 A, the diagonal first, with the weak couplings lumped into it. */
static yoke_status smoother_row(const void *context, int64_t row, struct builder *builder)
{
    const struct smoothing *smoothing = context;
    const struct csr *a = smoothing->a;
    const int64_t first = a->starts[row], end = a->starts[row + 1];
    double strongest = 0, coupling = 0, own = smoothing->diagonal[row], strong_sum = 0;
    for (int64_t k = first; k < end; k++)
        if (couples(smoothing, row, a->columns[k])) {
            const double strength = fabs(a->values[k]) * smoothing->inverse_roots[a->columns[k]];
            strongest = strength > strongest ? strength : strongest;
            coupling += fabs(a->values[k]);
        }
    if (coupling <= DOMINANT_ROW * fabs(own) || own == 0)
        return YOKE_OK;
    YOKE_TRY(builder_reserve(builder, end - first + 1));
    builder_append(builder, row, 0);
    for (int64_t k = first; k < end; k++) {
        if (!couples(smoothing, row, a->columns[k]))
            continue;
        if (fabs(a->values[k]) * smoothing->inverse_roots[a->columns[k]] >= STRONG_SHARE * strongest) {
            builder_append(builder, a->columns[k], a->values[k]);
            strong_sum += fabs(a->values[k]);
        } else
            own += a->values[k];
    }
    /* Lumping can leave too little to divide by. */
    const double divisor = fabs(own) > strong_sum ? fabs(own) : strong_sum;
    const double factor = -smoothing->weight / copysign(divisor, smoothing->diagonal[row]);
    builder->values[builder->row_start] = 1 + factor * own;
    for (int32_t k = builder->row_start + 1; k < builder->count; k++)
        builder->values[k] *= factor;
    return YOKE_OK;
}

static bool neighbours_are_free(const struct csr *graph, const int64_t *groups, int64_t row)
{
    bool has_any = false;
    for (int64_t k = graph->starts[row] + 1; k < graph->starts[row + 1]; k++) {
        if (graph->columns[k] >= graph->rows)
            continue;
        if (groups[graph->columns[k]] >= 0)
            return false;
        has_any = true;
    }
    return has_any;
}

static void found_group(const struct csr *graph, int64_t *groups, int64_t row, int64_t group)
{
    for (int64_t k = graph->starts[row]; k < graph->starts[row + 1]; k++)
        if (graph->columns[k] < graph->rows && groups[graph->columns[k]] == FREE)
            groups[graph->columns[k]] = group;
}

static int64_t strongest_group(const struct csr *graph, const int64_t *groups, int64_t row)
{
    int64_t best = FREE;
    double strongest = -1;
    for (int64_t k = graph->starts[row] + 1; k < graph->starts[row + 1]; k++)
        if (graph->columns[k] < graph->rows && groups[graph->columns[k]] >= 0 &&
            fabs(graph->values[k]) > strongest) {
            strongest = fabs(graph->values[k]);
            best = groups[graph->columns[k]];
        }
    return best;
}

/* Whole neighbourhoods first; the rows between them then join a neighbour, or else found a group. */
static yoke_status aggregate(const struct csr *graph, int64_t *groups, int64_t *count)
{
    SCOPED int64_t *joined = NULL;
    YOKE_TRY(ALLOCATE(joined, graph->rows));
    for (int64_t row = 0; row < graph->rows; row++)
        groups[row] = graph->starts[row + 1] > graph->starts[row] ? FREE : LEFT_OUT;
    for (int64_t row = 0; row < graph->rows; row++)
        if (groups[row] == FREE && neighbours_are_free(graph, groups, row))
            found_group(graph, groups, row, (*count)++);
    for (int64_t row = 0; row < graph->rows; row++)
        joined[row] = groups[row] == FREE ? strongest_group(graph, groups, row) : groups[row];
    memcpy(groups, joined, graph->rows * sizeof *groups);
    for (int64_t row = 0; row < graph->rows; row++)
        if (groups[row] == FREE)
            found_group(graph, groups, row, (*count)++);
    return YOKE_OK;
}

/* Runs of ranks hand their rows to the first among them. Later groups then cross the old borders. */
static void pool_ranks(const struct comm *comm, int64_t *ranges)
{
    int64_t run = 1;
    while (run < comm->size && ranges[comm->size] / divide_up(comm->size, run) < MIN_RANK_ROWS)
        run *= 2;
    for (int rank = 1; rank < comm->size; rank++)
        ranges[rank] = ranges[smaller(comm->size, divide_up(rank, run) * run)];
}

static yoke_status make_smoother(const struct csr *a, const double *diagonal, double weight,
                                 const double *kinds, struct csr *smoother)
{
    const int64_t columns = a->rows + a->ghost_count;
    SCOPED double *inverse_roots = NULL, *column_kinds = NULL;
    YOKE_TRY(ALLOCATE(inverse_roots, columns));
    for (int64_t i = 0; i < columns; i++)
        inverse_roots[i] = diagonal[i] != 0 ? 1 / sqrt(fabs(diagonal[i])) : 0;
    if (kinds) {
        YOKE_TRY(ALLOCATE(column_kinds, columns));
        memcpy(column_kinds, kinds, a->rows * sizeof *kinds);
        YOKE_TRY(csr_fetch_ghosts(a, column_kinds));
    }
    YOKE_TRY(csr_init_like(smoother, a, a));
    const struct smoothing smoothing = {a, diagonal, inverse_roots, column_kinds, weight};
    return csr_build(smoother, "aggregate", smoother_row, &smoothing);
}

static yoke_status pass_kinds_on(struct comm *comm, const int64_t *ranges, const int64_t *groups,
                                 int64_t rows, double **kinds)
{
    __attribute__((cleanup(gather_free))) struct gather gather = {0};
    SCOPED double *fine = *kinds;
    *kinds = NULL;
    YOKE_TRY(ALLOCATE(*kinds, own_range(comm, ranges).count));
    YOKE_TRY(gather_create(comm, ranges, groups, rows, &gather));
    return gather_return(&gather, fine, *kinds);
}

/* In a graph with hubs or short cuts, a few steps reach most rows, so a smoothed P would make the coarse
 * matrix dense. This is judged from a sample of the rows of A P. */
static yoke_status fills_in(const struct csr *a, const struct csr *prolong, bool *fills)
{
    const int64_t columns = prolong->own_columns + prolong->ghost_count, step = a->rows / SAMPLED_ROWS | 1;
    SCOPED int32_t *last_row = NULL;
    YOKE_TRY(ALLOCATE(last_row, columns));
    memset(last_row, -1, columns * sizeof *last_row);
    double excess = 0;
    for (int64_t row = 0; row < a->rows; row += step) {
        int64_t reached = 0;
        for (int64_t k = a->starts[row]; k < a->starts[row + 1]; k++) {
            if (a->columns[k] >= a->rows)
                continue;
            for (int64_t j = prolong->starts[a->columns[k]]; j < prolong->starts[a->columns[k] + 1]; j++) {
                reached += last_row[prolong->columns[j]] != row;
                last_row[prolong->columns[j]] = row;
            }
        }
        excess += (double)(step * (reached * (prolong->starts[row + 1] - prolong->starts[row]) -
                                   MAX_FILL * (a->starts[row + 1] - a->starts[row])));
    }
    YOKE_TRY(comm_reduce(a->engine->comm, &excess, 1, YOKE_SUM));
    *fills = excess > 0;
    return YOKE_OK;
}

yoke_status make_prolongation(const struct csr *a, const double *diagonal, double weight, double **kinds,
                              struct csr *prolong)
{
    struct comm *comm = a->engine->comm;
    SCOPED int64_t *groups = NULL, *ranges = NULL;
    SCOPED_CSR smoother = {0}, tentative = {0};
    YOKE_TRY(make_smoother(a, diagonal, weight, *kinds, &smoother));

    int64_t count = 0;
    YOKE_TRY(ALLOCATE(groups, a->rows));
    YOKE_TRY(aggregate(&smoother, groups, &count));
    YOKE_TRY(ranges_from_counts(comm, count, &ranges));
    for (int64_t row = 0; row < a->rows; row++)
        groups[row] += groups[row] >= 0 ? ranges[comm->rank] : 0;
    pool_ranks(comm, ranges);
    if (*kinds)
        YOKE_TRY(pass_kinds_on(comm, ranges, groups, a->rows, kinds));
    YOKE_TRY(csr_selection(&tentative, a->engine, a->row_ranges, ranges, groups));
    YOKE_TRY(csr_multiply(&smoother, &tentative, false, prolong));
    bool fills;
    YOKE_TRY(fills_in(a, prolong, &fills));
    if (fills) {
        csr_free(prolong);
        *prolong = tentative;
        tentative = (struct csr){0};
    }
    return YOKE_OK;
}
