/* Builds multigrid's levels: each coarse matrix is P' A P. */
#include "amg.h"

#include <stdlib.h>

#define MAX_DENSE_ROWS 128
#define POWER_STEPS 8
#define RADIUS_MARGIN 1.1
/* For P, over the radius. With convection the eigenvalues are complex, and the larger weight amplifies some.
 */
#define SMOOTHING_WEIGHT 1.5
#define NONSYMMETRIC_WEIGHT 1.0

/* y = D^-1 A x. Results: x'Ax, x'Dx and y'Dy. */
YOKE_KERNEL(power_step, "wrr", 3, YOKE_SUM, const double d = v[2] != 0 ? 1 / fabs(v[2]) : 0; v[0] = ax * v[2];
            out[0] = v[0] * d * v[1]; out[1] = v[1] * d * v[1]; out[2] = v[0] * d * v[0];);

static void destroy_vector(yoke_vector **vector)
{
    yoke_vector_destroy(*vector);
}

struct diagonal_work {
    const struct csr *a;
    struct level *level;
    double *inverse_roots;
    double *bounds; /* Gershgorin's, for each range */
};

/* Also gives the power method a rough start. */
static yoke_status invert_diagonal(void *context, int64_t first, int64_t end)
{
    const struct diagonal_work *work = context;
    const struct csr a = *work->a;
    const uint64_t first_own = a.row_ranges[a.engine->comm->rank];
    double bound = 1;
    for (int64_t row = first; row < end; row++) {
        double diagonal = 0, weight = 0;
        for (int64_t k = a.starts[row]; k < a.starts[row + 1]; k++) {
            diagonal += (a.columns[k] == row) * a.values[k];
            weight += fabs(a.values[k]);
        }
        const double inverse = work->level->inverse_diagonal->host[row] = diagonal != 0 ? 1 / diagonal : 0;
        bound = weight * fabs(inverse) > bound ? weight * fabs(inverse) : bound;
        work->inverse_roots[row] = sqrt(fabs(inverse));
        uint64_t bits = (first_own + row + 1) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
        work->level->guess->host[row] = (double)(int64_t)bits * 0x1p-63 * work->inverse_roots[row];
    }
    work->bounds[first / csr_range_rows(&a)] = bound;
    return YOKE_OK;
}

/* Gershgorin's bound is safe but often far too high. The power method is close, but from below. */
static yoke_status estimate_radius(struct level *level, yoke_matrix *a, double bound, yoke_scalar *scalar)
{
    __attribute__((cleanup(destroy_vector))) yoke_vector *other = NULL;
    YOKE_TRY(vector_create(level->space, &other));
    yoke_vector *const work[2] = {level->guess, other};
    YOKE_TRY(comm_reduce(level->space->engine->comm, &bound, 1, YOKE_MAX));
    for (int step = 0; step < POWER_STEPS; step++)
        YOKE_TRY(APPLY(power_step, .vectors = {work[!(step % 2)], work[step % 2], level->inverse_diagonal},
                       .result = step + 1 == POWER_STEPS ? scalar : NULL, .matrix = a, .x = work[step % 2]));
    double sums[3];
    scalar_read(scalar, sums, 3);
    level->radius = fmax(1, fmin(bound, RADIUS_MARGIN * sqrt(sums[2] / sums[1])));
    return engine_drain(level->space->engine);
}

struct setup {
    const yoke_solver *solver;
    struct amg *amg;
    yoke_scalar *scalar;
    struct csr coarse; /* the newest level's matrix, unless that is the first */
    double *kinds;
    double *scales; /* the size of what was added up to make each of its diagonal entries */
};

static yoke_status make_smoother(struct setup *state, struct level *level, struct csr *a,
                                 double **inverse_roots)
{
    if (level != state->amg->levels || state->solver->matrix->is_changed)
        YOKE_TRY(
            matrix_create(a, level->space, level->space, &state->solver->options.matrix, true, &level->a));
    const int64_t ranges = divide_up(a->rows, csr_range_rows(a));
    SCOPED double *bounds = NULL;
    YOKE_TRY(ALLOCATE(bounds, ranges));
    YOKE_TRY(ALLOCATE(*inverse_roots, a->rows + a->ghost_count));
    YOKE_TRY(vector_create(level->space, &level->inverse_diagonal));
    YOKE_TRY(vector_create(level->space, &level->guess));
    YOKE_TRY(csr_on_cores(a, "diagonal", invert_diagonal,
                          &(struct diagonal_work){a, level, *inverse_roots, bounds}));
    YOKE_TRY(csr_fetch_ghosts(a, *inverse_roots));
    double bound = 1;
    for (int64_t i = 0; i < ranges; i++)
        bound = fmax(bound, bounds[i]);
    return estimate_radius(level, level->a ? level->a : state->solver->matrix, bound, state->scalar);
}

/* A coarse diagonal entry of a singular matrix may be nothing but rounding, which only this can show. */
static yoke_status find_scales(struct setup *state, const struct csr *restriction, const struct csr *a)
{
    SCOPED double *diagonal = NULL, *fine = NULL;
    YOKE_TRY(csr_diagonal(a, &diagonal));
    YOKE_TRY(ALLOCATE(fine, restriction->own_columns + restriction->ghost_count));
    memcpy(fine, diagonal, restriction->own_columns * sizeof *fine);
    YOKE_TRY(csr_fetch_ghosts(restriction, fine));
    host_release(state->scales);
    YOKE_TRY(ALLOCATE(state->scales, restriction->rows));
    for (int64_t row = 0; row < restriction->rows; row++) {
        state->scales[row] = 0;
        for (int64_t k = restriction->starts[row]; k < restriction->starts[row + 1]; k++)
            state->scales[row] += pow(restriction->values[k], 2) * fabs(fine[restriction->columns[k]]);
    }
    return YOKE_OK;
}

/* Adds the next level, unless there is nothing left to group. */
static yoke_status coarsen(struct setup *state, struct level *level, struct csr *a)
{
    struct engine *engine = a->engine;
    const yoke_matrix_options *options = &state->solver->options.matrix;
    SCOPED double *inverse_roots = NULL;
    SCOPED_CSR prolong = {0}, restriction = {0}, coarse = {0};
    YOKE_TRY(make_smoother(state, level, a, &inverse_roots));
    if (state->amg->head.levels == MAX_LEVELS)
        return YOKE_OK;
    const double weight = state->solver->traits.symmetric ? SMOOTHING_WEIGHT : NONSYMMETRIC_WEIGHT;
    YOKE_TRY(make_prolongation(a, inverse_roots, weight / level->radius, &state->kinds, &prolong));
    host_release(inverse_roots);
    inverse_roots = NULL;
    const int64_t coarse_rows = prolong.column_ranges[engine->comm->size];
    if (coarse_rows == 0)
        return YOKE_OK;
    YOKE_TRY(csr_transpose(&prolong, &restriction));
    YOKE_TRY(csr_multiply(&restriction, a, &prolong, &coarse));
    YOKE_TRY(pool_ranks(&coarse, &prolong, &restriction, &state->kinds));
    if (coarse_rows <= MAX_DENSE_ROWS)
        YOKE_TRY(find_scales(state, &restriction, a));
    csr_free(&state->coarse);
    state->coarse = coarse;
    coarse = (struct csr){0};

    struct level *next = &state->amg->levels[state->amg->head.levels++];
    const int64_t rows = state->coarse.rows;
    YOKE_TRY(space_create(engine, level->space, NULL, &next->space));
    YOKE_TRY(space_cut(next->space, (struct space_shape){rows, rows, csr_entries(&state->coarse),
                                                         .row_starts = state->coarse.starts}));
    YOKE_TRY(vector_create(next->space, &next->b));
    YOKE_TRY(vector_create(next->space, &next->x));
    YOKE_TRY(matrix_create(&prolong, level->space, next->space, options, true, &level->prolongation));
    csr_free(&prolong);
    return matrix_create(&restriction, next->space, level->space, options, true, &level->restriction);
}

static yoke_status finish_densely(struct setup *state, struct level *level, const struct csr *a)
{
    SCOPED_CSR inverse = {0};
    if (!state->scales) {
        YOKE_TRY(csr_diagonal(a, &state->scales));
        for (int64_t row = 0; row < a->rows; row++)
            state->scales[row] = fabs(state->scales[row]);
    }
    YOKE_TRY(invert_densely(a, state->scales, &inverse));
    return matrix_create(&inverse, level->space, level->space, &state->solver->options.matrix, false,
                         &level->inverse);
}

static yoke_status find_kinds(const yoke_solver *solver, double **kinds)
{
    const int size = solver->traits.unknowns_per_node;
    if (size == 1)
        return YOKE_OK;
    YOKE_TRY(ALLOCATE(*kinds, solver->space->count));
    for (int64_t row = 0; row < solver->space->count; row++)
        (*kinds)[row] = (double)(solver->space->numbering.origins[row] % size);
    return YOKE_OK;
}

static yoke_status build_levels(struct setup *state)
{
    struct preconditioner *head = &state->amg->head;
    struct comm *comm = state->solver->engine->comm;
    YOKE_TRY(scalar_create(state->solver->engine, &state->scalar));
    YOKE_TRY(find_kinds(state->solver, &state->kinds));
    state->amg->levels[head->levels++].space = space_hold(state->solver->space);
    for (int index = 0; index < head->levels; index++) {
        /* The first level's ghosts are already tidy, so nothing changes it. */
        struct csr *a = index == 0 ? (struct csr *)&state->solver->host : &state->coarse;
        double entries = (double)csr_entries(a);
        YOKE_TRY(comm_reduce(comm, &entries, 1, YOKE_SUM));
        head->operator_complexity += entries / fmax(1, (double)state->solver->matrix->nonzeros);
        const int64_t rows = a->row_ranges[comm->size];
        const bool is_last = rows <= MAX_DENSE_ROWS && a->row_ranges[1] == rows;
        YOKE_TRY((is_last ? finish_densely(state, &state->amg->levels[index], a)
                          : coarsen(state, &state->amg->levels[index], a)));
    }
    return YOKE_OK;
}

/* Last of all, when it can take memory that the set-up has done with. */
static yoke_status copy_first_level(const yoke_solver *solver, struct level *first)
{
    return first->a || first->inverse ? YOKE_OK
                                      : matrix_copy_as_floats(solver->matrix, &solver->host, &first->a);
}

static void destroy(struct preconditioner *self)
{
    struct amg *amg = (struct amg *)self;
    for (struct level *level = amg->levels; level < amg->levels + self->levels; level++) {
        yoke_matrix *matrices[] = {level->a, level->prolongation, level->restriction, level->inverse};
        yoke_vector *vectors[] = {level->inverse_diagonal, level->b, level->x, level->guess};
        for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++)
            yoke_matrix_destroy(matrices[i]);
        for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
            yoke_vector_destroy(vectors[i]);
        space_drop(level->space);
    }
    free(amg);
}

yoke_status make_amg(const yoke_solver *solver, struct preconditioner **made)
{
    YOKE_TRY(preconditioner_allocate(sizeof(struct amg),
                                     (struct preconditioner){amg_cycle, .destroy = destroy}, made));
    struct setup state = {solver, .amg = (struct amg *)*made};
    const yoke_status status = build_levels(&state);
    csr_free(&state.coarse);
    host_release(state.scales);
    host_release(state.kinds);
    yoke_scalar_destroy(state.scalar);
    YOKE_TRY(status);
    return copy_first_level(solver, state.amg->levels);
}
