/* Multigrid's V-cycle as a task graph, with one Jacobi step before and after each coarse correction. */
#include "amg.h"

/* The weight that best damps the upper three quarters of the spectrum, times its radius. */
#define DAMPING 1.6

YOKE_KERNEL(amg_start, "wrr", 0, YOKE_SUM, v[0] = c[0] * v[2] * v[1];);
YOKE_KERNEL(amg_residual, "wr", 0, YOKE_SUM, v[0] = v[1] - ax;);
YOKE_KERNEL(amg_restrict, "wwr", 0, YOKE_SUM, v[1] = ax; v[0] = c[0] * v[2] * ax;);
YOKE_KERNEL(amg_prolong, "u", 0, YOKE_SUM, v[0] += ax;);
YOKE_KERNEL(amg_smooth, "wrrr", 1, YOKE_SUM, v[0] = v[3] + c[0] * v[2] * (v[1] - ax); out[0] = v[0] * v[1];);

static yoke_status restrict_to(const struct level *next, yoke_matrix *restriction, yoke_vector *residual)
{
    if (next->inverse)
        return yoke_matrix_multiply(restriction, residual, next->b);
    return APPLY(amg_restrict, .vectors = {next->guess, next->b, next->inverse_diagonal},
                 .constants = {DAMPING / next->radius}, .matrix = restriction, .x = residual);
}

/* level->guess already holds the first Jacobi step, w D^-1 b. */
static yoke_status cycle(const struct level *level, yoke_vector *b, yoke_vector *x, yoke_scalar *dot)
{
    if (level->inverse)
        return yoke_matrix_multiply_dot(level->inverse, b, x, b, dot);
    if (level->prolongation) {
        const struct level *next = level + 1;
        YOKE_TRY(APPLY(amg_residual, .vectors = {x, b}, .matrix = level->a, .x = level->guess));
        YOKE_TRY(restrict_to(next, level->restriction, x));
        YOKE_TRY(cycle(next, next->b, next->x, NULL));
        YOKE_TRY(APPLY(amg_prolong, .vectors = {level->guess}, .matrix = level->prolongation, .x = next->x));
    }
    return APPLY(amg_smooth, .vectors = {x, b, level->inverse_diagonal, level->guess},
                 .constants = {DAMPING / level->radius}, .result = dot, .matrix = level->a,
                 .x = level->guess);
}

yoke_status amg_cycle(struct preconditioner *self, yoke_vector *r, yoke_vector *z, yoke_scalar *rz)
{
    const struct level *first = ((struct amg *)self)->levels;
    if (!first->inverse)
        YOKE_TRY(APPLY(amg_start, .vectors = {first->guess, r, first->inverse_diagonal},
                       .constants = {DAMPING / first->radius}));
    return cycle(first, r, z, rz);
}
