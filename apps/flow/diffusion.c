/* Keeps diffusion dissipative on badly shaped cells, by as little of a departure from exactness as it can. */
#include "stencil.h"

#define MAX_FACES 6
#define MIN_OBLIQUE_SHARE 1e-3
/* A disturbance that grows sits in a few cells, so a short search finds it, above all with this margin. */
#define SEARCH_STEPS 100
#define MARGIN 1.05
#define SHIFT 1e-8 /* keeps a constant from looking like one */

/* Whether diagonal + share m is positive definite, by elimination. */
static bool is_definite(int count, const double *diagonal, double share, double m[MAX_FACES][MAX_FACES])
{
    double rest[MAX_FACES][MAX_FACES];
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            rest[i][j] = (i == j) * diagonal[i] + share * (m[i][j] + m[j][i]) / 2;
    for (int k = 0; k < count; k++) {
        if (!(rest[k][k] > 0))
            return false;
        for (int i = k + 1; i < count; i++)
            for (int j = k + 1; j < count; j++)
                rest[i][j] -= rest[i][k] * rest[k][j] / rest[k][k];
    }
    return true;
}

/* What diffusion dissipates is a sum over the cells of forms in their faces' differences. In a flat or folded
 * cell the oblique part can make that negative, and a disturbance would grow. This is how much of it is safe.
 */
static double safe_share(const struct fit *fit, int64_t cell)
{
    const struct domain *domain = fit->domain;
    double two_point[MAX_FACES], oblique[MAX_FACES][MAX_FACES], rests[MAX_FACES][3], weights[MAX_FACES][3];
    int count = 0;
    FOR_FACES(domain->mesh, cell, face)
    {
        if (!is_fixed(fit, face))
            continue;
        const struct face_shape *shape = &domain->shapes[face];
        const double part = face < domain->mesh->inner_faces ? 0.5 : 1;
        fit_solve(fit, cell, shape->span, weights[count]);
        for (int axis = 0; axis < 3; axis++) {
            weights[count][axis] *= shape->conductance;
            rests[count][axis] =
                part * (domain->mesh->face_area[face][axis] - shape->conductance * shape->span[axis]);
        }
        two_point[count++] = part * shape->conductance;
    }
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            oblique[i][j] = dot(rests[i], weights[j]);
    double share = 1;
    while (share > MIN_OBLIQUE_SHARE && !is_definite(count, two_point, share, oblique))
        share *= 0.9;
    return share;
}

static double outflow_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct fit *fit = context;
    FOR_FACES(fit->domain->mesh, cell, face)
    {
        add_normal_gradient(fit, face, -outward(fit->domain->mesh, face, cell), rows);
    }
    return 0;
}

struct search_cell {
    double diagonal, residual, direction, image;
};

/* image = (A + A') direction; returns direction . image. */
static double apply_symmetric_part(const struct rows *a, struct search_cell *cells)
{
    for (int32_t row = 0; row < a->count; row++)
        cells[row].image = SHIFT * cells[row].diagonal * cells[row].direction;
    for (int32_t row = 0; row < a->count; row++)
        for (int32_t k = a->starts[row]; k < a->starts[row + 1]; k++) {
            cells[row].image += a->values[k] * cells[a->columns[k]].direction;
            cells[a->columns[k]].image += a->values[k] * cells[row].direction;
        }
    double curvature = 0;
    for (int32_t row = 0; row < a->count; row++)
        curvature += cells[row].direction * cells[row].image;
    return curvature;
}

/* Conjugate gradients from a rough start meet a direction of negative curvature, if there is one. */
static bool dissipates(const struct domain *domain, const struct rows *a, struct search_cell *cells)
{
    double squares = 0;
    for (int32_t row = 0; row < a->count; row++) {
        struct search_cell *cell = &cells[row];
        cell->diagonal = 0;
        FOR_FACES(domain->mesh, row, face)
        {
            cell->diagonal += domain->shapes[face].conductance;
        }
        cell->direction = sin((double)row * row) / sqrt(cell->diagonal);
        cell->residual = cell->diagonal * cell->direction;
        squares += cell->residual * cell->direction;
    }
    for (int iteration = 0; iteration < SEARCH_STEPS && squares > 1e-20; iteration++) {
        const double step = squares / apply_symmetric_part(a, cells), before = squares;
        if (!(step > 0))
            return false;
        squares = 0;
        for (struct search_cell *cell = cells; cell < cells + a->count; cell++) {
            cell->residual -= step * cell->image;
            squares += cell->residual * cell->residual / cell->diagonal;
        }
        for (struct search_cell *cell = cells; cell < cells + a->count; cell++)
            cell->direction = cell->residual / cell->diagonal + squares / before * cell->direction;
    }
    return true;
}

/* Returns how many cells it limits. */
static int64_t set_shares(struct fit *fit, const double *safe, double boldness, double margin)
{
    int64_t limited = 0;
    for (int64_t cell = 0; cell < fit->domain->mesh->cells; cell++) {
        fit->oblique_shares[cell] = margin * fmin(1, boldness * safe[cell]);
        limited += boldness * safe[cell] < 1;
    }
    return limited;
}

/* A cell's neighbours often make up for it, so bolder shares than the safe ones are tried first. */
static yoke_status choose_shares(struct fit *fit, struct algebra *temporary)
{
    const struct domain *domain = fit->domain;
    double *safe;
    struct search_cell *cells;
    YOKE_TRY(NEW_ARRAY(temporary, safe, domain->mesh->cells));
    YOKE_TRY(NEW_ARRAY(temporary, cells, domain->mesh->cells));
    for (int64_t cell = 0; cell < domain->mesh->cells; cell++)
        safe[cell] = domain->is_orthogonal ? 1 : safe_share(fit, cell);
    double is_settled = set_shares(fit, safe, 1, 1) == 0;
    YOKE_TRY(yoke_runtime_broadcast(temporary->runtime, &is_settled, 1));
    for (const double *boldness = (const double[]){INFINITY, 3, 1.7, 1}; is_settled == 0; boldness++) {
        set_shares(fit, safe, *boldness, MARGIN);
        SCOPED_ROWS rows = {0};
        YOKE_TRY(rows_make(temporary, domain->mesh->cells, outflow_row, fit, &rows));
        is_settled = *boldness == 1 || dissipates(domain, &rows, cells);
        YOKE_TRY(yoke_runtime_broadcast(temporary->runtime, &is_settled, 1));
        fit->limited_cells = set_shares(fit, safe, *boldness, 1);
    }
    return YOKE_OK;
}

yoke_status fit_limit_diffusion(struct fit *fit)
{
    struct algebra *algebra = fit->domain->algebra;
    YOKE_TRY(NEW_ARRAY(algebra, fit->oblique_shares, fit->domain->mesh->cells));
    struct algebra temporary = {.runtime = algebra->runtime};
    const yoke_status status = choose_shares(fit, &temporary);
    algebra_free(&temporary);
    return status;
}
