/* Multigrid's V-cycle as a task graph. It smooths by Jacobi steps whose weights make a Chebyshev polynomial.
 */
#include "amg.h"

#include <stdlib.h>

YOKE_KERNEL(amg_start, "wrr", 0, YOKE_SUM, v[0] = c[0] * v[2] * v[1];);
YOKE_KERNEL(amg_smooth, "wrrr", 0, YOKE_SUM, v[0] = v[3] + c[0] * v[2] * (v[1] - ax););
YOKE_KERNEL(amg_smooth_dot, "wrrr", 1, YOKE_SUM, v[0] = v[3] + c[0] * v[2] * (v[1] - ax);
            out[0] = v[0] * v[1];);
YOKE_KERNEL(amg_residual, "wr", 0, YOKE_SUM, v[0] = v[1] - ax;);
YOKE_KERNEL(amg_prolong, "u", 0, YOKE_SUM, v[0] += ax;);

static double step_weight(const struct level *level, int step, int steps)
{
    const double low = level->radius / (steps == 1 ? tune("L1", 3) : tune("L2", 6));
    return 2 / (level->radius + low + (level->radius - low) * cos(M_PI * (step + 0.5) / steps));
}

/* to = from + w D^-1 (b - A from) */
static yoke_status smooth(const struct level *level, double weight, yoke_vector *b, yoke_vector *from,
                          yoke_vector *to, yoke_scalar *dot)
{
    return apply(dot ? &amg_smooth_dot : &amg_smooth,
                 &(yoke_operands){.vectors = {to, b, level->inverse_diagonal, from},
                                  .constants = {weight},
                                  .result = dot,
                                  .matrix = level->a,
                                  .x = from});
}

static yoke_status cycle(const struct level *level, bool is_first, yoke_vector *b, yoke_vector *x,
                         yoke_scalar *dot)
{
    if (level->inverse)
        return yoke_matrix_multiply_dot(level->inverse, b, x, b, dot);
    const int steps = is_first ? tune("N0", 1) : tune("N1", 1);
    yoke_vector *const *work = level->work;
    int current = 0;
    YOKE_TRY(APPLY(amg_start, .vectors = {work[0], b, level->inverse_diagonal},
                   .constants = {step_weight(level, 0, steps)}));
    for (int step = 1; step < steps; step++, current = !current)
        YOKE_TRY(smooth(level, step_weight(level, step, steps), b, work[current], work[!current], NULL));
    if (level->prolong) {
        const struct level *next = level + 1;
        YOKE_TRY(APPLY(amg_residual, .vectors = {x, b}, .matrix = level->a, .x = work[current]));
        YOKE_TRY(yoke_matrix_multiply(level->restrict_, x, next->b));
        YOKE_TRY(cycle(next, false, next->b, next->x, NULL));
        YOKE_TRY(APPLY(amg_prolong, .vectors = {work[current]}, .matrix = level->prolong, .x = next->x));
    }
    for (int step = steps - 1; step > 0; step--, current = !current)
        YOKE_TRY(smooth(level, step_weight(level, step, steps), b, work[current], work[!current], NULL));
    return smooth(level, step_weight(level, 0, steps), b, work[current], x, dot);
}

yoke_status amg_cycle(struct preconditioner *self, yoke_vector *r, yoke_vector *z, yoke_scalar *rz)
{
    return cycle(((struct amg *)self)->levels, true, r, z, rz);
}
