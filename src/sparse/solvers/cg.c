/* Preconditioned conjugate gradients. A diagonal preconditioner is fused into the two vector updates. */
#include "solver.h"

/* s[0] = r.z, s[1] = p.q. Results: r.r, and for a diagonal M, r.z. */
YOKE_KERNEL(cg_residual, "ur", 1, YOKE_SUM, v[0] -= s[0][0] / s[1][0] * v[1]; out[0] = v[0] * v[0];);
YOKE_KERNEL(cg_residual_diagonal, "urr", 2, YOKE_SUM, v[0] -= s[0][0] / s[1][0] * v[1];
            out[0] = v[0] * v[2] * v[0]; out[1] = v[0] * v[0];);
/* x += step p, p = z + (r.z / the last r.z) p */
YOKE_KERNEL(cg_direction, "uur", 0, YOKE_SUM, v[0] += c[0] * v[1]; v[1] = v[2] + s[0][0] / c[1] * v[1];);
YOKE_KERNEL(cg_direction_diagonal, "uurr", 0, YOKE_SUM, v[0] += c[0] * v[1];
            v[1] = v[2] * v[3] + s[0][0] / c[1] * v[1];);

struct cg {
    yoke_solver *solver;
    struct preconditioner *m;
    yoke_vector *p, *q, *z;
    yoke_scalar *rz, *next_rz, *pq, *rr;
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
                                  .result = diagonal ? cg->next_rz : cg->rr});
}

static yoke_status submit_direction(struct cg *cg, double step, double rz)
{
    yoke_solver *solver = cg->solver;
    yoke_vector *diagonal = cg->m->diagonal;
    if (!diagonal)
        YOKE_TRY(cg->m->apply(cg->m, solver->r, cg->z, cg->next_rz));
    yoke_scalar *newest = cg->next_rz;
    cg->next_rz = cg->rz;
    cg->rz = newest;
    return apply(diagonal ? &cg_direction_diagonal : &cg_direction,
                 &(yoke_operands){.vectors = {solver->x, cg->p, diagonal ? solver->r : cg->z, diagonal},
                                  .scalars = {newest},
                                  .constants = {step, rz}});
}

yoke_status run_cg(struct run *run)
{
    yoke_solver *solver = run->solver;
    YOKE_TRY(solver_reserve(solver, 2, 4));
    yoke_vector **v = solver->vectors;
    yoke_scalar **s = solver->scalars;
    /* q is spent by the time that z is made. */
    struct cg cg = {solver, solver->preconditioner, v[0], v[1], v[1], s[0], s[1], s[2], s[3]};
    const double sign = solver->traits.diagonal_sign; /* a negative definite matrix does as well */
    YOKE_TRY(cg.m->apply(cg.m, solver->r, cg.p, cg.rz));
    for (;;) {
        YOKE_TRY(submit_residual(&cg));
        double rz, pq, norms[2];
        scalar_read(cg.m->diagonal ? cg.next_rz : cg.rr, norms, 2);
        scalar_read(cg.rz, &rz, 1);
        scalar_read(cg.pq, &pq, 1);
        if (!(sign * rz > 0 && sign * pq > 0)) {
            run->reason = isnan(rz + pq)   ? YOKE_NOT_FINITE
                          : sign * rz <= 0 ? YOKE_INDEFINITE_PRECONDITIONER
                                           : YOKE_INDEFINITE_MATRIX;
            return YOKE_OK;
        }
        bool goes_on;
        YOKE_TRY(run_step(run, sqrt(norms[cg.m->diagonal ? 1 : 0]), &goes_on));
        if (!goes_on)
            return yoke_vector_axpby(rz / pq, cg.p, 1, solver->x);
        YOKE_TRY(submit_direction(&cg, rz / pq, rz));
    }
}
