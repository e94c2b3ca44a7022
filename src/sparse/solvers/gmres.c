/* One cycle of restarted GMRES, preconditioned from the right, with classical Gram-Schmidt. */
#include "solver.h"

#include <float.h>

/* The basis is taken seven vectors at a time; a short last group repeats one, with a weight of zero. */
#define GROUP 7
/* If a vector shrinks by more than this, rounding has spoilt its direction, and it is projected again. */
#define REPROJECT_BELOW 1e-3

YOKE_KERNEL(gmres_project, "rrrrrrrr", 7, YOKE_SUM, out[0] = v[0] * v[1]; out[1] = v[0] * v[2];
            out[2] = v[0] * v[3]; out[3] = v[0] * v[4]; out[4] = v[0] * v[5]; out[5] = v[0] * v[6];
            out[6] = v[0] * v[7];);
YOKE_KERNEL(gmres_combine, "urrrrrrr", 1, YOKE_SUM,
            v[0] +=
            c[0] * v[1] + c[1] * v[2] + c[2] * v[3] + c[3] * v[4] + c[4] * v[5] + c[5] * v[6] + c[6] * v[7];
            out[0] = v[0] * v[0];);

struct gmres {
    yoke_solver *solver;
    yoke_vector *z, **basis;
    /* Column j of the Hessenberg matrix, once rotated, is column j of a triangle. */
    double *triangle, *cosines, *sines, *g;
    int stride;
};

static yoke_operands group_operands(const struct gmres *gmres, yoke_vector *w, int first, int count)
{
    yoke_operands operands = {.vectors = {w}};
    for (int k = 0; k < GROUP; k++)
        operands.vectors[k + 1] = gmres->basis[smaller(first + k, count - 1)];
    return operands;
}

/* w += sign * (the first `count` basis vectors, weighted); leaves |w|^2 in scalar 0. */
static yoke_status add_combination(const struct gmres *gmres, yoke_vector *w, const double *weights,
                                   int count, double sign)
{
    for (int first = 0; first < count; first += GROUP) {
        yoke_operands operands = group_operands(gmres, w, first, count);
        for (int k = 0; k < GROUP && first + k < count; k++)
            operands.constants[k] = sign * weights[first + k];
        operands.result = first + GROUP >= count ? gmres->solver->scalars[0] : NULL;
        YOKE_TRY(apply(&gmres_combine, &operands));
    }
    return YOKE_OK;
}

/* Projects basis[count] off the vectors before it; adds the weights to column[], and sets column[count]. */
static yoke_status project_out(const struct gmres *gmres, int count, double *column)
{
    yoke_scalar **scalars = gmres->solver->scalars;
    double weights[MAX_RESTART + GROUP];
    for (int first = 0; first < count; first += GROUP) {
        yoke_operands operands = group_operands(gmres, gmres->basis[count], first, count);
        operands.result = scalars[first / GROUP];
        YOKE_TRY(apply(&gmres_project, &operands));
    }
    for (int first = 0; first < count; first += GROUP)
        scalar_read(scalars[first / GROUP], weights + first, GROUP);
    for (int i = 0; i < count; i++)
        column[i] += weights[i];
    YOKE_TRY(add_combination(gmres, gmres->basis[count], weights, count, -1));
    scalar_read(scalars[0], &column[count], 1);
    column[count] = sqrt(column[count]);
    return YOKE_OK;
}

static double length_of(const double *column, int count)
{
    double length = 0;
    for (int i = 0; i < count; i++)
        length = hypot(length, column[i]);
    return length;
}

static yoke_status extend_basis(const struct gmres *gmres, int j, double *column)
{
    struct preconditioner *m = gmres->solver->preconditioner;
    yoke_vector *w = gmres->basis[j + 1];
    YOKE_TRY(m->apply(m, gmres->basis[j], gmres->z, NULL));
    YOKE_TRY(yoke_matrix_multiply(gmres->solver->matrix, gmres->z, w));
    memset(column, 0, (j + 2) * sizeof *column);
    YOKE_TRY(project_out(gmres, j + 1, column));
    if (column[j + 1] < REPROJECT_BELOW * length_of(column, j + 2))
        YOKE_TRY(project_out(gmres, j + 1, column));
    return yoke_vector_axpby(column[j + 1] > 0 ? 1 / column[j + 1] : 0, w, 0, w);
}

/* Givens rotations keep the least-squares problem triangular. Returns false if the column adds nothing. */
static bool rotate(const struct gmres *gmres, int j, double *column)
{
    for (int i = 0; i < j; i++) {
        const double upper = column[i];
        column[i] = gmres->cosines[i] * upper + gmres->sines[i] * column[i + 1];
        column[i + 1] = gmres->cosines[i] * column[i + 1] - gmres->sines[i] * upper;
    }
    const double pivot = hypot(column[j], column[j + 1]);
    if (pivot <= DBL_EPSILON * length_of(column, j + 2))
        return false;
    gmres->cosines[j] = column[j] / pivot;
    gmres->sines[j] = column[j + 1] / pivot;
    column[j] = pivot;
    gmres->g[j + 1] = -gmres->sines[j] * gmres->g[j];
    gmres->g[j] *= gmres->cosines[j];
    return true;
}

/* x += M (basis y), where triangle y = g. */
static yoke_status update_x(const struct gmres *gmres, int count)
{
    yoke_solver *solver = gmres->solver;
    double *y = gmres->g;
    for (int j = count - 1; j >= 0; j--) {
        y[j] /= gmres->triangle[j * gmres->stride + j];
        for (int i = 0; i < j; i++)
            y[i] -= gmres->triangle[j * gmres->stride + i] * y[j];
    }
    YOKE_TRY(yoke_vector_fill(solver->r, 0));
    YOKE_TRY(add_combination(gmres, solver->r, y, count, 1));
    YOKE_TRY(solver->preconditioner->apply(solver->preconditioner, solver->r, gmres->z, NULL));
    return yoke_vector_axpby(1, gmres->z, 1, solver->x);
}

yoke_status run_gmres(struct run *run)
{
    yoke_solver *solver = run->solver;
    const int restart = smaller(solver->options.restart, solver->matrix->rows), stride = restart + 1;
    SCOPED double *numbers = NULL;
    YOKE_TRY(engine_drain(solver->engine));
    YOKE_TRY(ALLOCATE(numbers, (restart + 3) * stride));
    YOKE_TRY(solver_reserve(solver, restart + 2, divide_up(restart, GROUP)));
    const struct gmres gmres = {solver,  solver->vectors[0], solver->vectors + 1,  numbers + 3 * stride,
                                numbers, numbers + stride,   numbers + 2 * stride, stride};
    gmres.g[0] = run->r_norm;
    YOKE_TRY(yoke_vector_axpby(1 / run->r_norm, solver->r, 0, gmres.basis[0]));
    int count = 0;
    bool goes_on = true;
    while (goes_on && count < restart) {
        double *column = gmres.triangle + count * stride;
        YOKE_TRY(extend_basis(&gmres, count, column));
        if (!rotate(&gmres, count, column)) {
            run->reason = YOKE_BREAKDOWN;
            return update_x(&gmres, count);
        }
        YOKE_TRY(run_step(run, fabs(gmres.g[++count]), &goes_on));
    }
    run->wants_restart = goes_on;
    run->reason = goes_on ? YOKE_STAGNATION : run->reason;
    return update_x(&gmres, count);
}
