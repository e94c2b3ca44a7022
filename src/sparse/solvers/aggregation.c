/* Groups strongly coupled rows, and smooths the piecewise constant interpolation from the groups. */
#include "amg.h"

#include "src/sparse/builder.h"

/* A coupling is strong if it is at least this share of the row's strongest. */
#define STRONG_SHARE 0.25
/* Smoothing alone deals with a row whose couplings are this small beside its diagonal. */
#define DOMINANT_ROW 0.2
/* The most terms in P' (A P) for each of A's entries. Meshes have 2 to 5. */
#define MAX_FILL 12
#define SAMPLED_ROWS 1024
#define FREE (-1)
#define LEFT_OUT (-2)

enum coupling { UNRELATED, DIAGONAL, WEAK, STRONG };

struct grouping {
    const struct csr *a;
    const double *inverse_roots;
    double *kinds;       /* with ghosts */
    uint8_t *couplings;  /* of each entry */
    int32_t *groups;     /* by row: first the whole neighbourhoods, and in the end P's columns, with ghosts */
    int64_t *all_groups; /* by row, with ghosts */
    double weight;
};

static void grouping_free(struct grouping *grouping)
{
    host_release(grouping->kinds);
    host_release(grouping->couplings);
    host_release(grouping->groups);
    host_release(grouping->all_groups);
}

static yoke_status weigh_couplings(void *context, int64_t first, int64_t end)
{
    const struct grouping grouping = *(const struct grouping *)context;
    const struct csr a = *grouping.a;
    for (int64_t row = first; row < end; row++) {
        const struct row entries = csr_row(&a, row);
        uint8_t *restrict couplings = grouping.couplings + a.starts[row];
        double strongest = 0, sum = 0;
        for (int64_t k = 0; k < entries.count; k++) {
            static const double counts[] = {[WEAK] = 1};
            const int32_t column = entries.columns[k];
            const bool is_alike = !grouping.kinds || grouping.kinds[column] == grouping.kinds[row];
            couplings[k] = is_alike * WEAK - (column == row);
            const double size = counts[couplings[k]] * fabs(entries.values[k]),
                         strength = size * grouping.inverse_roots[column];
            strongest = strength > strongest ? strength : strongest;
            sum += size;
        }
        for (int64_t k = 0; k < entries.count; k++)
            couplings[k] += (couplings[k] == WEAK) &
                            (fabs(entries.values[k]) * grouping.inverse_roots[entries.columns[k]] >=
                             STRONG_SHARE * strongest);
        const double inverse_root = grouping.inverse_roots[row];
        grouping.groups[row] = sum * inverse_root * inverse_root > DOMINANT_ROW ? FREE : LEFT_OUT;
    }
    return YOKE_OK;
}

/* Groups do not cross ranks. */
static inline bool binds(const struct grouping *grouping, int64_t entry)
{
    return (grouping->couplings[entry] == STRONG) & (grouping->a->columns[entry] < grouping->a->rows);
}

/* The other row of an entry that binds, or else its own. */
static inline int64_t partner(const struct grouping *grouping, int64_t row, int64_t entry)
{
    return row + binds(grouping, entry) * (grouping->a->columns[entry] - row);
}

static bool neighbours_are_free(const struct grouping *grouping, int64_t row)
{
    bool has_any = false;
    for (int64_t k = grouping->a->starts[row]; k < grouping->a->starts[row + 1]; k++) {
        if (grouping->groups[partner(grouping, row, k)] >= 0)
            return false;
        has_any |= binds(grouping, k);
    }
    return has_any;
}

static void found_group(const struct grouping *grouping, int32_t *groups, int64_t row, int32_t group)
{
    groups[row] = group;
    for (int64_t k = grouping->a->starts[row]; k < grouping->a->starts[row + 1]; k++) {
        int32_t *other = &groups[partner(grouping, row, k)];
        *other = *other == FREE ? group : *other;
    }
}

struct joining {
    const struct grouping *grouping;
    int32_t *joined;
};

static yoke_status join_strongest_groups(void *context, int64_t first, int64_t end)
{
    const struct joining *joining = context;
    const struct grouping *grouping = joining->grouping;
    const struct csr *a = grouping->a;
    for (int64_t row = first; row < end; row++) {
        int32_t best = grouping->groups[row];
        double strongest = -1;
        for (int64_t k = a->starts[row], last = best == FREE ? a->starts[row + 1] : k; k < last; k++) {
            const int32_t group = grouping->groups[partner(grouping, row, k)];
            if (group >= 0 && fabs(a->values[k]) > strongest) {
                strongest = fabs(a->values[k]);
                best = group;
            }
        }
        joining->joined[row] = best;
    }
    return YOKE_OK;
}

/* Whole neighbourhoods first; the rows between them then join a neighbour, or else found a group. Ranks
 * number their groups in turn. */
static yoke_status aggregate(struct grouping *grouping, int64_t **ranges)
{
    const struct csr *a = grouping->a;
    SCOPED int32_t *joined = NULL;
    YOKE_TRY(ALLOCATE(joined, a->rows));
    int32_t count = 0;
    for (int64_t row = 0; row < a->rows; row++)
        if (grouping->groups[row] == FREE && neighbours_are_free(grouping, row))
            found_group(grouping, grouping->groups, row, count++);
    YOKE_TRY(csr_on_cores(a, "aggregate", join_strongest_groups, &(struct joining){grouping, joined}));
    for (int64_t row = 0; row < a->rows; row++)
        if (joined[row] == FREE)
            found_group(grouping, joined, row, count++);
    YOKE_TRY(ranges_from_counts(a->engine->comm, count, ranges));
    const int64_t first = (*ranges)[a->engine->comm->rank];
    for (int64_t row = 0; row < a->rows; row++)
        grouping->all_groups[row] = joined[row] < 0 ? -1 : first + joined[row];
    return csr_fetch_ghosts(a, grouping->all_groups);
}

/* A row of I - w D^-1 A, with the weak couplings lumped into its diagonal, and summed by group. */
static inline yoke_status smoothed_row(const void *context, int64_t row, struct builder *builder)
{
    const struct grouping *grouping = context;
    const int32_t *groups = grouping->groups, own_group = groups[row];
    if (own_group < 0)
        return YOKE_OK;
    const struct row entries = csr_row(grouping->a, row);
    const uint8_t *couplings = grouping->couplings + grouping->a->starts[row];
    YOKE_TRY(builder_reserve(builder, entries.count + 1));
    /* The strong entries wait, listed, where the row will stand. */
    int32_t *columns = builder->columns + builder->count, count = 1;
    double *values = builder->values + builder->count;
    int64_t diagonal = 0;
    double own = 0, strong_size = 0;
    for (int64_t k = 0; k < entries.count; k++) {
        static const double lumped[] = {[DIAGONAL] = 1, [WEAK] = 1, [STRONG] = 0}, strong[] = {[STRONG] = 1};
        diagonal = couplings[k] == DIAGONAL ? k : diagonal;
        own += lumped[couplings[k]] * entries.values[k];
        strong_size += strong[couplings[k]] * fabs(entries.values[k]);
        columns[count] = groups[entries.columns[k]];
        values[count] = entries.values[k];
        count += (couplings[k] == STRONG) & (columns[count] >= 0);
    }
    /* Lumping can leave too little to divide by. */
    const double divisor =
        copysign(fabs(own) > strong_size ? fabs(own) : strong_size, entries.values[diagonal]);
    const double factor = -grouping->weight / divisor;
    columns[0] = own_group;
    values[0] = own + 1 / factor;
    builder_add_all(builder, columns, values, count);
    builder_collect(builder, factor);
    return YOKE_OK;
}

static yoke_status smoothed_part(const void *context, struct part *part)
{
    return build_rows(context, part, smoothed_row);
}

static yoke_status constant_row(const void *context, int64_t row, struct builder *builder)
{
    const struct grouping *grouping = context;
    YOKE_TRY(builder_reserve(builder, 1));
    if (grouping->groups[row] >= 0)
        builder_append(builder, grouping->groups[row], 1);
    return YOKE_OK;
}

static yoke_status constant_part(const void *context, struct part *part)
{
    return build_rows(context, part, constant_row);
}

static yoke_status pass_kinds_on(const struct grouping *grouping, int64_t count, double **kinds)
{
    host_release(*kinds);
    YOKE_TRY(ALLOCATE(*kinds, count));
    for (int64_t row = 0; row < grouping->a->rows; row++)
        if (grouping->groups[row] >= 0)
            (*kinds)[grouping->groups[row]] = grouping->kinds[row];
    return YOKE_OK;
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

static yoke_status start_grouping(struct grouping *grouping, const double *kinds)
{
    const struct csr *a = grouping->a;
    const int64_t columns = a->rows + a->ghost_count;
    YOKE_TRY(ALLOCATE(grouping->couplings, csr_entries(a)));
    YOKE_TRY(ALLOCATE(grouping->groups, columns));
    YOKE_TRY(ALLOCATE(grouping->all_groups, columns));
    if (kinds) {
        YOKE_TRY(ALLOCATE(grouping->kinds, columns));
        memcpy(grouping->kinds, kinds, a->rows * sizeof *kinds);
        YOKE_TRY(csr_fetch_ghosts(a, grouping->kinds));
    }
    return csr_on_cores(a, "aggregate", weigh_couplings, grouping);
}

yoke_status make_prolongation(const struct csr *a, const double *inverse_roots, double weight, double **kinds,
                              struct csr *prolong)
{
    __attribute__((cleanup(grouping_free))) struct grouping grouping = {a, inverse_roots, .weight = weight};
    SCOPED int64_t *ranges = NULL;
    YOKE_TRY(start_grouping(&grouping, *kinds));
    YOKE_TRY(aggregate(&grouping, &ranges));
    YOKE_TRY(csr_init(prolong, a->engine, a->row_ranges, ranges));
    YOKE_TRY(csr_localise(prolong, grouping.all_groups, a->rows + a->ghost_count, grouping.groups));
    if (*kinds)
        YOKE_TRY(pass_kinds_on(&grouping, prolong->own_columns, kinds));
    YOKE_TRY(csr_build(prolong, "interpolate", csr_entries(a), smoothed_part, &grouping));
    bool fills;
    YOKE_TRY(fills_in(a, prolong, &fills));
    return fills ? csr_build(prolong, "interpolate", a->rows, constant_part, &grouping) : YOKE_OK;
}
