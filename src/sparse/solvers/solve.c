/* A solve: runs methods until the recomputed residual is small enough, or names why it is not. */
#include "solver.h"

#include <float.h>
#include <inttypes.h>

/* Restarts in a row that may fail to halve the true residual. */
#define MAX_FRUITLESS_RESTARTS 3
#define PROGRESS 0.9
/* Growth by this much leaves no digits to converge with. */
#define DIVERGENCE 1e12
/* The squares of a guess so far beyond b would overflow. */
#define USELESS_GUESS 1e140

YOKE_KERNEL(largest_entry, "r", 1, YOKE_MAX, out[0] = fabs(v[0]););
YOKE_KERNEL(shift_and_scale, "u", 2, YOKE_SUM, v[0] = v[0] * c[0] - c[1]; out[0] = v[0];
            out[1] = v[0] * v[0];);

yoke_status run_step(struct run *run, double estimate, bool *goes_on)
{
    yoke_solver *solver = run->solver;
    const int64_t iteration = ++solver->report.iterations;
    if (solver->options.monitor)
        solver->options.monitor(solver->options.monitor_context, iteration, estimate / run->b_norm);
    if (estimate < PROGRESS * run->best_norm) {
        run->best_norm = estimate;
        run->best_at = iteration;
    }
    *goes_on = false;
    if (!isfinite(estimate))
        run->reason = YOKE_NOT_FINITE;
    else if (estimate <= run->target)
        run->reason = YOKE_CONVERGED;
    else if (iteration >= solver->options.max_iterations)
        run->reason = YOKE_MAX_ITERATIONS;
    else if (estimate > DIVERGENCE * fmax(run->best_norm, run->b_norm))
        run->reason = YOKE_DIVERGENCE;
    else if (iteration - run->best_at > run->patience)
        run->reason = YOKE_STAGNATION;
    else
        *goes_on = true;
    if (!solver->space->balance->split || solver->space->balance->fix_alpha ||
        solver->space->balance->is_batched)
        return YOKE_OK;
    runtime_await(solver->engine->runtime);
    return balance_turn(solver->space->balance, true);
}

static yoke_status measure_residual(struct run *run)
{
    yoke_solver *solver = run->solver;
    YOKE_TRY(yoke_matrix_residual(solver->matrix, solver->x, solver->b, solver->r, solver->scalars[0]));
    scalar_read(solver->scalars[0], &run->r_norm, 1);
    run->r_norm = sqrt(run->r_norm);
    solver->report.relative_residual = run->r_norm / run->b_norm;
    return YOKE_OK;
}

/* x = x * scale - shift; sums[0] and sums[1] get the sum of x and of its squares. */
static yoke_status transform(yoke_solver *solver, yoke_vector *x, double scale, double shift, double sums[2])
{
    YOKE_TRY(
        APPLY(shift_and_scale, .vectors = {x}, .constants = {scale, shift}, .result = solver->scalars[0]));
    scalar_read(solver->scalars[0], sums, 2);
    return YOKE_OK;
}

static yoke_status remove_mean(yoke_solver *solver, yoke_vector *x, double sums[2])
{
    YOKE_TRY(transform(solver, x, 1, 0, sums));
    return transform(solver, x, 1, sums[0] / (double)solver->matrix->rows, sums);
}

/* Plateaus can last as long as an unpreconditioned method takes to cross the mesh. */
static int64_t patience_of(const yoke_solver *solver, yoke_method method)
{
    const int64_t longest = method == YOKE_CG ? 20000 : 1000;
    return method == YOKE_GMRES ? 10 * solver->options.restart + 100
                                : larger(200, smaller(4 * solver->matrix->rows, longest));
}

static yoke_status run_attempt(struct run *run, yoke_method method)
{
    static yoke_status (*const methods[])(struct run *) = {
        [YOKE_CG] = run_cg, [YOKE_BICGSTAB] = run_bicgstab, [YOKE_GMRES] = run_gmres};
    yoke_solver *solver = run->solver;
    run->patience = patience_of(solver, method);
    run->best_norm = run->r_norm;
    run->best_at = solver->report.iterations;
    const double wanted = solver->options.rtol * run->b_norm;
    run->target = wanted;
    for (int fruitless = 0; fruitless < MAX_FRUITLESS_RESTARTS;) {
        const double before = run->r_norm;
        run->wants_restart = false;
        YOKE_TRY(methods[method](run));
        if (solver->traits.constant_null_space)
            YOKE_TRY(remove_mean(solver, solver->x, (double[2]){0}));
        YOKE_TRY(measure_residual(run));
        if (run->r_norm <= wanted) {
            run->reason = YOKE_CONVERGED;
            return YOKE_OK;
        }
        const bool may_go_on =
            run->wants_restart || run->reason == YOKE_CONVERGED || run->reason == YOKE_BREAKDOWN;
        if (!isfinite(run->r_norm) ||
            (may_go_on && solver->report.iterations >= solver->options.max_iterations))
            run->reason = isfinite(run->r_norm) ? YOKE_MAX_ITERATIONS : YOKE_NOT_FINITE;
        if (!may_go_on || run->reason == YOKE_MAX_ITERATIONS || run->reason == YOKE_NOT_FINITE)
            return YOKE_OK;
        if (run->wants_restart)
            continue;
        /* The method's estimate has drifted from the truth, so the next run aims lower. */
        run->target = wanted / 4;
        run->best_norm = run->r_norm;
        run->best_at = solver->report.iterations;
        fruitless = run->r_norm < before / 2 ? 0 : fruitless + 1;
    }
    run->reason = run->reason == YOKE_CONVERGED ? YOKE_ROUNDING_FLOOR : run->reason;
    return YOKE_OK;
}

static yoke_status start_from_zero(struct run *run)
{
    run->r_norm = run->b_norm;
    run->solver->report.relative_residual = 1;
    YOKE_TRY(yoke_vector_fill(run->solver->x, 0));
    return yoke_vector_copy(run->solver->b, run->solver->r);
}

/* Goes on from an attempt's x if that is better than the one it started from, and else takes that back. */
static yoke_status keep_better_x(struct run *run, double norm_before, bool started_at_zero)
{
    yoke_solver *solver = run->solver;
    if (run->r_norm < norm_before)
        return YOKE_OK;
    YOKE_TRY(started_at_zero ? yoke_vector_fill(solver->x, 0) : yoke_vector_copy(solver->best_x, solver->x));
    return measure_residual(run);
}

static yoke_status run_attempts(struct run *run)
{
    yoke_solver *solver = run->solver;
    yoke_solve_report *report = &solver->report, outcome = *report;
    struct attempt attempts[MAX_ATTEMPTS];
    const int count = list_attempts(solver, attempts), first = solver->attempt;
    bool is_zero = !solver->options.warm_start;
    for (int i = first; i < count && report->iterations < solver->options.max_iterations; i++) {
        const double before = run->r_norm;
        YOKE_TRY(engine_drain(solver->engine));
        YOKE_TRY(prepare_attempt(solver, attempts[i]));
        if ((run->reason = attempt_obstacle(&solver->traits, attempts[i])) == YOKE_CONVERGED) {
            if (!is_zero)
                YOKE_TRY(yoke_vector_copy(solver->x, solver->best_x));
            YOKE_TRY(balance_turn(solver->space->balance, false));
            YOKE_TRY(run_attempt(run, attempts[i].method));
            YOKE_TRY(keep_better_x(run, before, is_zero));
            is_zero &= run->r_norm >= before;
        }
        const bool is_final = run->reason == YOKE_CONVERGED || run->reason == YOKE_ROUNDING_FLOOR;
        if (i == first || is_final || run->r_norm < before / 2) {
            outcome = *report;
            outcome.reason = run->reason;
        }
        if (is_final) {
            solver->attempt = i;
            break;
        }
    }
    outcome.iterations = report->iterations;
    outcome.relative_residual = report->relative_residual;
    *report = outcome;
    run->reason = outcome.reason;
    return YOKE_OK;
}

static yoke_status find_largest(yoke_solver *solver, yoke_vector *x, double *largest)
{
    YOKE_TRY(APPLY(largest_entry, .vectors = {x}, .result = solver->scalars[0]));
    scalar_read(solver->scalars[0], largest, 1);
    return YOKE_OK;
}

/* Twice, since the first time leaves its rounding as a constant. What is then at that level is no signal. */
static yoke_status remove_rhs_mean(yoke_solver *solver, double sums[2])
{
    const double noise = 4 * DBL_EPSILON * DBL_EPSILON * sums[1];
    for (int pass = 0; pass < 2; pass++)
        YOKE_TRY(transform(solver, solver->b, 1, sums[0] / (double)solver->matrix->rows, sums));
    sums[1] = sums[1] > noise ? sums[1] : 0;
    return YOKE_OK;
}

static yoke_status start_from_guess(struct run *run, double scale)
{
    yoke_solver *solver = run->solver;
    double largest;
    YOKE_TRY(find_largest(solver, solver->x, &largest));
    if (isfinite(largest) && largest * scale > USELESS_GUESS)
        return start_from_zero(run);
    YOKE_TRY(yoke_vector_axpby(scale, solver->x, 0, solver->x));
    if (solver->traits.constant_null_space)
        YOKE_TRY(remove_mean(solver, solver->x, (double[2]){0}));
    return measure_residual(run);
}

/* Works on solver->b, scaled by a power of two so that its squares neither overflow nor vanish. */
static yoke_status solve_scaled(struct run *run, double scale)
{
    yoke_solver *solver = run->solver;
    double sums[2], largest = 0;
    YOKE_TRY(transform(solver, solver->b, scale, 0, sums));
    if (solver->traits.constant_null_space && solver->options.remove_rhs_mean)
        YOKE_TRY(remove_rhs_mean(solver, sums));
    run->b_norm = sqrt(sums[1]);
    if (run->b_norm == 0) {
        solver->report.relative_residual = 0;
        return yoke_vector_fill(solver->x, 0);
    }
    YOKE_TRY(solver->options.warm_start ? start_from_guess(run, scale) : start_from_zero(run));

    const double wanted = solver->options.rtol * run->b_norm;
    const double mean_norm = fabs(sums[0]) / sqrt((double)solver->matrix->rows);
    if (!isfinite(run->r_norm))
        run->reason = YOKE_NOT_FINITE;
    else if (solver->traits.constant_null_space && !solver->options.remove_rhs_mean &&
             mean_norm > fmax(wanted, 100 * DBL_EPSILON * run->b_norm))
        run->reason = YOKE_INCOMPATIBLE_RHS;
    else if (run->r_norm > wanted)
        YOKE_TRY(run_attempts(run));
    YOKE_TRY(yoke_vector_axpby(1 / scale, solver->x, 0, solver->x));
    if (scale < 1)
        YOKE_TRY(find_largest(solver, solver->x, &largest));
    run->reason = isfinite(largest) ? run->reason : YOKE_NOT_FINITE;
    return YOKE_OK;
}

static yoke_status solve(yoke_solver *solver, yoke_vector *x)
{
    struct run run = {.solver = solver};
    solver->x = x;
    solver->report.iterations = 0;
    solver->report.relative_residual = NAN;
    YOKE_TRY(solver_reserve(solver, 0, 1));
    double largest;
    YOKE_TRY(find_largest(solver, solver->b, &largest));
    if (largest < INFINITY)
        YOKE_TRY(solve_scaled(&run, ldexp(1, -ilogb(fmax(largest, DBL_MIN)))));
    else
        run.reason = YOKE_NOT_FINITE;
    solver->report.reason = run.reason;
    return YOKE_OK;
}

static yoke_status conclude(yoke_solver *solver, yoke_status status)
{
    static const char *const causes[] = {
        [YOKE_MAX_ITERATIONS] = "it reached the limit on iterations",
        [YOKE_ZERO_DIAGONAL] = "the diagonal has a zero, which this preconditioner cannot divide by",
        [YOKE_INDEFINITE_MATRIX] = "the matrix is not definite; try GMRES",
        [YOKE_INDEFINITE_PRECONDITIONER] = "the preconditioner is not definite; try another",
        [YOKE_NONSYMMETRIC_MATRIX] = "CG and FSAI need a symmetric matrix; try BiCGStab or GMRES, with ILU",
        [YOKE_STAGNATION] = "the residual stopped falling",
        [YOKE_ROUNDING_FLOOR] = "rounding errors keep b - A x from getting any smaller; loosen rtol",
        [YOKE_BREAKDOWN] = "the method would divide by zero; the matrix may be singular",
        [YOKE_DIVERGENCE] = "the residual grew without bound",
        [YOKE_NOT_FINITE] = "b, x or the iteration holds NaN or infinity",
        [YOKE_INCOMPATIBLE_RHS] = "the rows of A sum to zero, so b must too; remove its mean",
    };
    YOKE_TRY(engine_leave(solver->engine, status));
    const yoke_solve_report *report = &solver->report;
    if (report->reason == YOKE_CONVERGED)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_NUMERICAL,
                     "%s with %s stopped after %" PRId64
                     " iterations at a relative residual of %.2g: %s (%s)",
                     yoke_method_name(report->method), yoke_preconditioner_name(report->preconditioner),
                     report->iterations, report->relative_residual, causes[report->reason],
                     yoke_reason_name(report->reason));
}

static yoke_status solve_arrays(yoke_solver *solver, const double *b, double *x)
{
    YOKE_TRY(vector_import(solver->b, b));
    YOKE_TRY(solver->options.warm_start ? vector_import(solver->own_x, x)
                                        : yoke_vector_fill(solver->own_x, 0));
    YOKE_TRY(solve(solver, solver->own_x));
    return vector_export(solver->own_x, x);
}

yoke_status yoke_solver_solve(yoke_solver *solver, const double *b, double *x)
{
    struct engine *engine;
    YOKE_TRY(engine_enter(solver->runtime, &engine));
    return conclude(solver, solve_arrays(solver, b, x));
}

yoke_status yoke_solver_solve_vectors(yoke_solver *solver, yoke_vector *b, yoke_vector *x)
{
    if (!b || !x || b->space != solver->space || x->space != solver->space)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "b and x must be vectors on the row space of the solver's matrix");
    struct engine *engine;
    YOKE_TRY(engine_enter(solver->runtime, &engine));
    const yoke_status status = yoke_vector_copy(b, solver->b);
    return conclude(solver, status == YOKE_OK ? solve(solver, x) : status);
}
