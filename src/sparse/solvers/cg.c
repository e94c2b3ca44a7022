/* Preconditioned conjugate gradients. A diagonal preconditioner is fused into the two vector updates. */
#include "solver.h"

/* On an accelerator, up to so many iterations are queued before the residual is looked at. */
#define MAX_BURST 16

/* s[0] = r.z, s[1] = p.q, c[0] = the matrix's sign. An iteration that has the wrong curvature changes
 * nothing, so the rest of its burst repeats it, and the last one shows it. */
#define SOUND ((c[0] * s[0][0] > 0) & (c[0] * s[1][0] > 0))
#define STEP ((SOUND ? s[0][0] : 0) / (SOUND ? s[1][0] : 1))
/* s[2] = the new r.z. p = z + (that / r.z) p */
#define DIRECTION(z, p) ((SOUND ? 1 : 0) * (z) + (SOUND ? s[2][0] : 1) / (SOUND ? s[0][0] : 1) * (p))

/* Results: r.r, and for a diagonal M, r.z. */
YOKE_KERNEL(cg_residual, "ur", 1, YOKE_SUM, v[0] -= STEP * v[1]; out[0] = v[0] * v[0];);
YOKE_KERNEL(cg_residual_diagonal, "urr", 2, YOKE_SUM, v[0] -= STEP * v[1]; out[0] = v[0] * v[2] * v[0];
            out[1] = v[0] * v[0];);
YOKE_KERNEL(cg_direction, "uur", 0, YOKE_SUM, v[0] += STEP * v[1]; v[1] = DIRECTION(v[2], v[1]););
YOKE_KERNEL(cg_direction_diagonal, "uurr", 0, YOKE_SUM, v[0] += STEP * v[1];
            v[1] = DIRECTION(v[2] * v[3], v[1]););

struct cg {
    yoke_solver *solver;
    struct preconditioner *m;
    yoke_vector *p, *q, *z;
    yoke_scalar *rz, *next_rz, *pq, *rr;
    double sign; /* a negative definite matrix does as well */
};

/* q = A p, r -= (r.z / p.q) q. Scalars stay in handles, so nothing here waits. */
static yoke_status submit_residual(struct cg *cg)
{
    yoke_solver *solver = cg->solver;
    yoke_vector *diagonal = cg->m->diagonal;
    YOKE_TRY(yoke_matrix_multiply_dot(solver->matrix, cg->p, cg->q, cg->p, cg->pq));
    return apply(diagonal ? &cg_residual_diagonal : &cg_residual,
                 &(yoke_operands){.vectors = {solver->r, cg->q, diagonal},
                                  .scalars = {cg->rz, cg->pq},
                                  .constants = {cg->sign},
                                  .result = diagonal ? cg->next_rz : cg->rr});
}

/* x += (r.z / p.q) p, and the next p. */
static yoke_status submit_direction(struct cg *cg)
{
    yoke_solver *solver = cg->solver;
    yoke_vector *diagonal = cg->m->diagonal;
    if (!diagonal)
        YOKE_TRY(cg->m->apply(cg->m, solver->r, cg->z, cg->next_rz));
    yoke_scalar *last = cg->rz;
    cg->rz = cg->next_rz;
    cg->next_rz = last;
    return apply(diagonal ? &cg_direction_diagonal : &cg_direction,
                 &(yoke_operands){.vectors = {solver->x, cg->p, diagonal ? solver->r : cg->z, diagonal},
                                  .scalars = {last, cg->pq, cg->rz},
                                  .constants = {cg->sign}});
}

/* Half of what the last burst's rate says is left. Ranks would have to agree on it, so they take one. */
static int64_t next_burst(const struct run *run, int64_t burst, double norm_before, double norm)
{
    const yoke_solver *solver = run->solver;
    if (!solver->space->balance->is_batched || solver->engine->comm->size > 1)
        return 1;
    const double left =
        norm < norm_before ? burst * log(run->target / norm) / log(norm / norm_before) : INFINITY;
    const int64_t limit = smaller(2 * burst, solver->options.max_iterations - solver->report.iterations);
    return (int64_t)fmax(1, fmin(left / 2, (double)smaller(limit, MAX_BURST)));
}

yoke_status run_cg(struct run *run)
{
    yoke_solver *solver = run->solver;
    YOKE_TRY(solver_reserve(solver, 2, 4));
    yoke_vector **v = solver->vectors;
    yoke_scalar **s = solver->scalars;
    /* q is spent by the time that z is made. */
    struct cg cg = {solver, solver->preconditioner,      v[0], v[1], v[1], s[0], s[1], s[2],
                    s[3],   solver->traits.diagonal_sign};
    YOKE_TRY(cg.m->apply(cg.m, solver->r, cg.p, cg.rz));
    double norm_before = run->r_norm;
    for (int64_t burst = 1;;) {
        for (int64_t i = 1; i < burst; i++, solver->report.iterations++) {
            YOKE_TRY(submit_residual(&cg));
            YOKE_TRY(submit_direction(&cg));
        }
        YOKE_TRY(submit_residual(&cg));
        double rz, pq, squares[2];
        scalar_read(cg.m->diagonal ? cg.next_rz : cg.rr, squares, 2);
        scalar_read(cg.rz, &rz, 1);
        scalar_read(cg.pq, &pq, 1);
        const double norm = sqrt(squares[cg.m->diagonal ? 1 : 0]);
        if (!(cg.sign * rz > 0 && cg.sign * pq > 0)) {
            run->reason = isnan(rz + pq)        ? YOKE_NOT_FINITE
                          : norm <= run->target ? YOKE_CONVERGED
                          : cg.sign * rz <= 0   ? YOKE_INDEFINITE_PRECONDITIONER
                                                : YOKE_INDEFINITE_MATRIX;
            return YOKE_OK;
        }
        bool goes_on;
        YOKE_TRY(run_step(run, norm, &goes_on));
        if (!goes_on)
            return yoke_vector_axpby(rz / pq, cg.p, 1, solver->x);
        YOKE_TRY(submit_direction(&cg));
        burst = next_burst(run, burst, norm_before, norm);
        norm_before = norm;
    }
}
