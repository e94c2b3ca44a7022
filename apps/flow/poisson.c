/* The pressure solve. It waits for one scalar before it starts, and for one at each iteration. */
#include "poisson.h"

#define MAX_ITERATIONS 1000
/* An earlier solution that adds less than this to the newer ones, in squared norm, is only rounding. */
#define DEPENDENT 1e-13
/* Smaller squares would underflow in the iteration. */
#define SMALLEST_TARGET 1e-250

_Static_assert(HISTORY == 6, "the kernels name each earlier solution");

/* b = ax, its products with the earlier solutions, and b . b */
YOKE_KERNEL(imbalance, "wrrrrrr", 7, YOKE_SUM, v[0] = ax; out[0] = ax * v[1]; out[1] = ax * v[2];
            out[2] = ax * v[3]; out[3] = ax * v[4]; out[4] = ax * v[5]; out[5] = ax * v[6];
            out[6] = ax * ax;);
YOKE_KERNEL(blend, "wrrrrrr", 0, YOKE_SUM,
            v[0] = c[0] * v[1] + c[1] * v[2] + c[2] * v[3] + c[3] * v[4] + c[4] * v[5] + c[5] * v[6];);
YOKE_KERNEL(first_residual, "wr", 1, YOKE_SUM, v[0] = v[1] - ax; out[0] = v[0] * v[0];);
/* p = z + (r.z / the last r.z) p */
YOKE_KERNEL(turn, "ur", 0, YOKE_SUM, v[0] = v[1] + s[0][0] / s[1][0] * v[0];);
YOKE_KERNEL(curve, "wr", 1, YOKE_SUM, v[0] = ax; out[0] = ax * v[1];);
/* x += step p, r -= step L p; then r . r and the sum of x */
YOKE_KERNEL(descend, "uurr", 2, YOKE_SUM, const double step = s[0][0] / s[1][0]; v[0] += step * v[2];
            v[1] -= step * v[3]; out[0] = v[1] * v[1]; out[1] = v[0];);
/* Takes out x's mean, which blending would amplify. L x is b - r. */
YOKE_KERNEL(remember, "urrrrrrr", 6, YOKE_SUM, v[0] -= c[0] * s[0][1]; const double image = v[6] - v[7];
            out[0] = image * v[0]; out[1] = image * v[1]; out[2] = image * v[2]; out[3] = image * v[3];
            out[4] = image * v[4]; out[5] = image * v[5];);

yoke_status poisson_prepare(struct poisson *poisson)
{
    struct algebra *algebra = poisson->algebra;
    poisson->laplacian = yoke_solver_matrix(poisson->solver);
    yoke_space *cells = yoke_matrix_row_space(poisson->laplacian);
    YOKE_TRY(new_vectors(algebra, cells, HISTORY, poisson->history));
    yoke_vector **vectors[] = {&poisson->spare, &poisson->b, &poisson->r, &poisson->direction,
                               &poisson->work};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        YOKE_TRY(new_vectors(algebra, cells, 1, vectors[i]));
    yoke_scalar **scalars[] = {&poisson->overlaps, &poisson->gram_row, &poisson->residual,
                               &poisson->curvature};
    for (size_t i = 0; i < sizeof scalars / sizeof *scalars; i++)
        YOKE_TRY(new_scalars(algebra, 1, scalars[i]));
    poisson->solution = poisson->spare;
    return new_scalars(algebra, 2, poisson->rz);
}

yoke_status poisson_settle(struct poisson *poisson)
{
    if (!poisson->gram_is_pending)
        return YOKE_OK;
    poisson->gram_is_pending = false;
    for (int i = HISTORY - 1; i > 0; i--)
        memcpy(&poisson->gram[i][1], poisson->gram[i - 1], (HISTORY - 1) * sizeof(double));
    YOKE_TRY(yoke_scalar_get(poisson->gram_row, poisson->gram[0], HISTORY));
    for (int i = 1; i < HISTORY; i++)
        poisson->gram[i][0] = poisson->gram[0][i];
    return YOKE_OK;
}

/* Solves gram weights = overlaps by elimination, which minimises the error in L's norm. */
static void find_weights(const struct poisson *poisson, double overlaps[HISTORY], double weights[HISTORY])
{
    double m[HISTORY][HISTORY];
    bool used[HISTORY];
    memcpy(m, poisson->gram, sizeof m);
    for (int i = 0; i < HISTORY; i++) {
        used[i] = m[i][i] > DEPENDENT * fabs(poisson->gram[i][i]);
        for (int j = i + 1; used[i] && j < HISTORY; j++) {
            const double factor = m[j][i] / m[i][i];
            for (int k = i; k < HISTORY; k++)
                m[j][k] -= factor * m[i][k];
            overlaps[j] -= factor * overlaps[i];
        }
    }
    for (int i = HISTORY - 1; i >= 0; i--) {
        for (int k = i + 1; k < HISTORY; k++)
            overlaps[i] -= m[i][k] * weights[k];
        weights[i] = used[i] ? overlaps[i] / m[i][i] : 0;
    }
}

static yoke_operands with_history(const struct poisson *poisson, yoke_vector *first)
{
    yoke_operands operands = {.vectors = {first}};
    for (int i = 0; i < HISTORY; i++)
        operands.vectors[i + 1] = poisson->history[i];
    return operands;
}

static yoke_status submit_iteration(struct poisson *poisson, int iteration)
{
    struct algebra *algebra = poisson->algebra;
    yoke_vector *p = poisson->direction, *work = poisson->work;
    yoke_scalar *rz = poisson->rz[iteration % 2], *last_rz = poisson->rz[!(iteration % 2)];
    YOKE_TRY(precondition(algebra, poisson->solver, poisson->r, iteration == 0 ? p : work, rz));
    if (iteration > 0)
        YOKE_TRY(RUN(algebra, turn, .vectors = {p, work}, .scalars = {rz, last_rz}));
    YOKE_TRY(RUN(algebra, curve, .vectors = {work, p}, .result = poisson->curvature,
                 .matrix = poisson->laplacian, .x = p));
    return RUN(algebra, descend, .vectors = {poisson->solution, poisson->r, p, work},
               .scalars = {rz, poisson->curvature}, .result = poisson->residual);
}

static yoke_status add_to_history(struct poisson *poisson)
{
    yoke_operands operands = with_history(poisson, poisson->solution);
    operands.vectors[6] = poisson->b;
    operands.vectors[7] = poisson->r;
    operands.constants[0] = poisson->mean_factor;
    operands.scalars[0] = poisson->residual;
    operands.result = poisson->gram_row;
    poisson->spare = poisson->history[HISTORY - 1];
    for (int i = 0; i < HISTORY; i++)
        poisson->history[i] = operands.vectors[i];
    poisson->gram_is_pending = true;
    return run_kernel(poisson->algebra, &remember, &operands);
}

static yoke_status iterate(struct poisson *poisson, double target)
{
    for (int iteration = 0;; iteration++) {
        double squares;
        YOKE_TRY(yoke_scalar_get(poisson->residual, &squares, 1));
        if (squares <= target) /* a blend that was good enough has nothing new to remember */
            return iteration == 0 ? YOKE_OK : add_to_history(poisson);
        if (iteration == MAX_ITERATIONS || !isfinite(squares))
            return YOKE_FAIL(
                YOKE_ERROR_NUMERICAL,
                "the pressure did not converge to %g in %d iterations: loosen [solver] tolerance, "
                "and check that every part of the mesh with an inflow has an outflow",
                poisson->tolerance, iteration);
        YOKE_TRY(submit_iteration(poisson, iteration));
        poisson->iterations++;
    }
}

yoke_status poisson_solve(struct poisson *poisson, yoke_vector *flux, yoke_scalar *squares)
{
    struct algebra *algebra = poisson->algebra;
    yoke_operands operands = with_history(poisson, poisson->b);
    operands.matrix = poisson->inflow;
    operands.x = flux;
    operands.result = poisson->overlaps;
    YOKE_TRY(run_kernel(algebra, &imbalance, &operands));
    double overlaps[HISTORY + 1], flux_squares;
    YOKE_TRY(yoke_scalar_get(poisson->overlaps, overlaps, HISTORY + 1));
    YOKE_TRY(yoke_scalar_get(squares, &flux_squares, 1));
    YOKE_TRY(poisson_settle(poisson));
    poisson->solution = poisson->spare;
    if (!(flux_squares + overlaps[HISTORY] < 1 / SMALLEST_TARGET))
        return yoke_vector_fill(poisson->solution, 0);

    operands = with_history(poisson, poisson->solution);
    find_weights(poisson, overlaps, operands.constants);
    YOKE_TRY(run_kernel(algebra, &blend, &operands));
    YOKE_TRY(RUN(algebra, first_residual, .vectors = {poisson->r, poisson->b}, .result = poisson->residual,
                 .matrix = poisson->laplacian, .x = poisson->solution));
    return iterate(poisson, fmax(poisson->tolerance * poisson->tolerance * flux_squares, SMALLEST_TARGET));
}
