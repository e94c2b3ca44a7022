/* BiCGStab (van der Vorst, 1992), preconditioned from the right. */
#include "solver.h"

#include <float.h>

/* A step that would divide by zero is left out, so x survives a breakdown. */
#define ALPHA (s[0][0] != 0 ? c[0] / s[0][0] : 0)
#define OMEGA (s[1][1] != 0 ? s[1][0] / s[1][1] : 0)

YOKE_KERNEL(bicgstab_direction, "urr", 0, YOKE_SUM, v[0] = v[1] + c[0] * (v[0] - c[1] * v[2]););
YOKE_KERNEL(bicgstab_half_step, "ur", 0, YOKE_SUM, v[0] -= ALPHA * v[1];);
YOKE_KERNEL(bicgstab_product, "wr", 2, YOKE_SUM, v[0] = ax; out[0] = ax * v[1]; out[1] = ax * ax;);
/* x += alpha y + omega z, r -= omega t. Results: r.r and shadow.r. */
YOKE_KERNEL(bicgstab_step, "uurrrr", 2, YOKE_SUM, v[0] += ALPHA * v[2] + OMEGA * v[3]; v[1] -= OMEGA * v[4];
            out[0] = v[1] * v[1]; out[1] = v[5] * v[1];);

enum { SHADOW, P, V, Y, Z, T, VECTORS };
enum { SHADOW_V, T_PRODUCTS, R_PRODUCTS, SCALARS };

static yoke_status submit_step(yoke_solver *solver, double rho)
{
    yoke_vector **v = solver->vectors, *r = solver->r;
    yoke_scalar **s = solver->scalars;
    struct preconditioner *m = solver->preconditioner;
    YOKE_TRY(m->apply(m, v[P], v[Y], NULL));                                                /* y = M p */
    YOKE_TRY(yoke_matrix_multiply_dot(solver->matrix, v[Y], v[V], v[SHADOW], s[SHADOW_V])); /* v = A y */
    YOKE_TRY(APPLY(bicgstab_half_step, .vectors = {r, v[V]}, .scalars = {s[SHADOW_V]}, .constants = {rho}));
    YOKE_TRY(m->apply(m, r, v[Z], NULL)); /* z = M r */
    YOKE_TRY(APPLY(bicgstab_product, .vectors = {v[T], r}, .result = s[T_PRODUCTS], .matrix = solver->matrix,
                   .x = v[Z]));
    return APPLY(bicgstab_step, .vectors = {solver->x, r, v[Y], v[Z], v[T], v[SHADOW]},
                 .scalars = {s[SHADOW_V], s[T_PRODUCTS]}, .constants = {rho}, .result = s[R_PRODUCTS]);
}

yoke_status run_bicgstab(struct run *run)
{
    yoke_solver *solver = run->solver;
    YOKE_TRY(solver_reserve(solver, VECTORS, SCALARS));
    yoke_vector **v = solver->vectors;
    YOKE_TRY(yoke_vector_copy(solver->r, v[SHADOW]));
    YOKE_TRY(yoke_vector_copy(solver->r, v[P]));
    for (double rho = run->r_norm * run->r_norm;;) {
        YOKE_TRY(submit_step(solver, rho));
        double shadow_v, t[2], r[2];
        scalar_read(solver->scalars[R_PRODUCTS], r, 2);
        scalar_read(solver->scalars[T_PRODUCTS], t, 2);
        scalar_read(solver->scalars[SHADOW_V], &shadow_v, 1);
        bool goes_on;
        YOKE_TRY(run_step(run, sqrt(r[0]), &goes_on));
        if (!goes_on)
            return YOKE_OK;
        if (shadow_v == 0 || t[0] == 0 || fabs(r[1]) < DBL_EPSILON * DBL_EPSILON * run->r_norm * sqrt(r[0])) {
            run->reason = YOKE_BREAKDOWN;
            return YOKE_OK;
        }
        const double omega = t[0] / t[1], beta = r[1] / shadow_v / omega;
        YOKE_TRY(APPLY(bicgstab_direction, .vectors = {v[P], solver->r, v[V]}, .constants = {beta, omega}));
        rho = r[1];
    }
}
