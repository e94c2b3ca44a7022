/* Solves rho c dT/dt = div(k grad T) by finite volumes, with an L-stable Runge-Kutta method of second order.
 *
 * The unknown is Kirchhoff's potential u = integral of k/k0 dT, and what is conserved is the enthalpy
 * H = integral of c/c0 dT, both from the initial temperature. Then rho c0 dH/dt = k0 laplacian(u), whose
 * matrix does not change with temperature. A cosine transform across the layers removes their strong coupling
 * exactly: each mode in depth is a sparse system of its own, and only the first is badly conditioned. */
#include "foil.h"

#include <stdlib.h>
#include <string.h>

#define GAMMA (1 - M_SQRT1_2)
#define STAGES 2
/* Solving for u + 1 K makes the solver's relative tolerance an absolute one where u is small. */
#define OFFSET_KELVIN 1.0
#define TOLERANCE_KELVIN 1e-6
#define EXCESS_TOLERANCE_KELVIN 1e-5
#define MAX_PASSES 500
#define MAX_JACOBI_CONDITION 20

struct mode {
    double shape[MAX_FOIL_LAYERS]; /* orthonormal */
    double shift;                  /* its matrix is shift + the five-point Laplacian */
    double bottom;                 /* its part in the bottom face's potential */
    yoke_solver *solver;
    double *potential, *known;  /* u, and the part of H that earlier stages fix */
    double *excess;             /* H - slope u: zero unless the properties depend on temperature */
    double *changes[STAGES][2]; /* of u in this stage of the last two steps, for a first guess */
};

struct foil {
    yoke_runtime *runtime;
    struct conditions conditions;
    struct foil_grid grid;
    int64_t first, count; /* this rank's pixels */
    bool nonlinear, uniform;
    int64_t steps, iterations;
    double step_seconds;
    double inertia;                                      /* rho c0 h^2 / (k0 gamma dt) */
    double kelvin_per_flux;                              /* h^2 / (k0 dz) */
    double slope;                                        /* stands for dH/du in the matrices */
    double capacity[MAX_TERMS], conductivity[MAX_TERMS]; /* c/c0 and k/k0, in powers of the rise */
    struct mode modes[MAX_FOIL_LAYERS];
    yoke_array storage;
    double *flux, *b, *x;
    yoke_matrix *gather;
    yoke_vector *shared_face, *gathered_face;
};

#define FOR_EACH_MODE(mode, foil) \
    for (__auto_type(mode) = (foil)->modes; (mode) < (foil)->modes + (foil)->grid.layers; (mode)++)

/* ---- The material ---- */

static double evaluate(const double *terms, double rise)
{
    return terms[0] + rise * (terms[1] + rise * (terms[2] + rise * terms[3]));
}

static double integrate(const double *terms, double rise)
{
    return rise * (terms[0] + rise * (terms[1] / 2 + rise * (terms[2] * (1.0 / 3) + rise * terms[3] / 4)));
}

static yoke_status expand_about_start(const struct foil *foil, enum quantity quantity, double *terms)
{
    const double celsius = foil->grid.initial_kelvin - ZERO_CELSIUS;
    memcpy(terms, foil->conditions.terms[quantity], MAX_TERMS * sizeof *terms);
    for (int done = 0; done < MAX_TERMS; done++)
        for (int k = MAX_TERMS - 2; k >= done; k--)
            terms[k] += celsius * terms[k + 1];
    if (!(terms[0] > 0))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the %s is %g at %g K, but must be positive",
                         quantity == CONDUCTIVITY ? "conductivity" : "heat capacity", terms[0],
                         foil->grid.initial_kelvin);
    for (int k = MAX_TERMS - 1; k >= 0; k--)
        terms[k] /= terms[0];
    return YOKE_OK;
}

/* By Newton's method. NaN if the conductivity vanishes first. */
static double rise_at(const struct foil *foil, double potential)
{
    double rise = potential;
    for (int pass = 0; foil->nonlinear; pass++) {
        const double conductivity = evaluate(foil->conductivity, rise);
        if (!(conductivity > 0) || pass == MAX_PASSES)
            return NAN;
        const double change = (potential - integrate(foil->conductivity, rise)) / conductivity;
        rise += change;
        if (fabs(change) < 1e-4) /* what is left is about its square */
            break;
    }
    return rise;
}

static void potential_by_layer(const struct foil *foil, int64_t pixel, double *potentials)
{
    memset(potentials, 0, foil->grid.layers * sizeof *potentials);
    FOR_EACH_MODE (mode, foil)
        for (int layer = 0; layer < foil->grid.layers; layer++)
            potentials[layer] += mode->shape[layer] * mode->potential[pixel];
}

/* ---- The matrices ---- */

static yoke_status create_rows(int64_t count, yoke_array *starts, yoke_array *columns, yoke_array *values)
{
    enum { STENCIL = 5 };
    YOKE_TRY(create_indices(count + 1, starts));
    YOKE_TRY(create_indices(STENCIL * count, columns));
    return yoke_array_create(&columns->shape, YOKE_FLOAT64, values);
}

static void fill_rows(const struct foil *foil, double shift, int64_t *starts, int64_t *columns,
                      double *values)
{
    const int64_t width = foil->grid.columns, height = foil->grid.rows;
    int64_t used = starts[0] = 0;
    for (int64_t i = 0; i < foil->count; i++) {
        const int64_t pixel = foil->first + i, x = pixel % width, y = pixel / width % height,
                      diagonal = used++;
        const int64_t neighbours[] = {y > 0 ? -width : 0, x > 0 ? -1 : 0, x + 1 < width,
                                      y + 1 < height ? width : 0};
        columns[diagonal] = pixel;
        values[diagonal] = shift;
        for (int n = 0; n < 4; n++)
            if (neighbours[n]) {
                columns[used] = pixel + neighbours[n];
                values[used++] = -1;
                values[diagonal]++;
            }
        starts[i + 1] = used;
    }
}

static yoke_status create_solver(struct foil *foil, struct mode *mode)
{
    const double aspect =
        foil->conditions.terms[PIXEL][0] * foil->grid.layers / foil->conditions.terms[THICKNESS][0];
    mode->shift = foil->slope * foil->inertia +
                  aspect * aspect * (2 - 2 * cos(M_PI * (mode - foil->modes) / foil->grid.layers));
    const bool easy = 1 + 8 / mode->shift < MAX_JACOBI_CONDITION;
    const yoke_solver_options options = {
        .method = YOKE_CG,
        .preconditioner = easy ? YOKE_JACOBI : YOKE_AMG,
        .rtol = TOLERANCE_KELVIN / OFFSET_KELVIN,
        .warm_start = true,
        .matrix = {.fix_alpha = foil->grid.fix_alpha, .alpha = foil->grid.alpha}};
    SCOPED_ARRAY starts = {0};
    SCOPED_ARRAY columns = {0};
    SCOPED_ARRAY values = {0};
    YOKE_TRY(yoke_runtime_agree(foil->runtime, create_rows(foil->count, &starts, &columns, &values)));
    fill_rows(foil, mode->shift, starts.data, columns.data, values.data);
    const yoke_csr csr = {foil->count, 0, starts.data, columns.data, values.data, .wide_indices = true};
    return mode->solver ? yoke_solver_update(mode->solver, &csr, false)
                        : yoke_solver_create(foil->runtime, &csr, &options, &mode->solver);
}

static yoke_status create_solvers(struct foil *foil)
{
    FOR_EACH_MODE (mode, foil)
        YOKE_TRY(create_solver(foil, mode));
    return YOKE_OK;
}

static yoke_status create_gather(struct foil *foil, int64_t count)
{
    SCOPED_ARRAY storage = {0};
    YOKE_TRY(yoke_runtime_agree(foil->runtime, create_indices(count, &storage)));
    int64_t *indices = storage.data;
    for (int64_t i = 0; i < count; i++)
        indices[i] = i;
    yoke_space *space = yoke_matrix_row_space(yoke_solver_matrix(foil->modes[0].solver));
    YOKE_TRY(yoke_halo_create(space, indices, count, &foil->gather));
    YOKE_TRY(yoke_vector_create(space, &foil->shared_face));
    return yoke_vector_create(yoke_matrix_row_space(foil->gather), &foil->gathered_face);
}

static yoke_status create_modes(struct foil *foil)
{
    enum { MODE_ARRAYS = 3 + 2 * STAGES, WORK_ARRAYS = 3 };
    const int64_t layers = foil->grid.layers, count = foil->count;
    YOKE_TRY(yoke_array_create(&(yoke_shape){2, {WORK_ARRAYS + MODE_ARRAYS * layers, count}}, YOKE_FLOAT64,
                               &foil->storage));
    foil->flux = foil->storage.data;
    foil->b = foil->flux + count;
    double *last = foil->x = foil->b + count;
    FOR_EACH_MODE (mode, foil) {
        const int64_t number = mode - foil->modes;
        for (int layer = 0; layer < layers; layer++)
            mode->shape[layer] =
                sqrt((number ? 2.0 : 1.0) / layers) * cos(M_PI * number * (layer + 0.5) / layers);
        /* From the parabola that has the two lowest cells' means and the heating's gradient. */
        mode->bottom = (7 * mode->shape[0] - mode->shape[1]) / 6;
        mode->potential = last += count;
        mode->known = last += count;
        mode->excess = last += count;
        for (int i = 0; i < 2 * STAGES; i++)
            mode->changes[i / 2][i % 2] = last += count;
    }
    return YOKE_OK;
}

yoke_status foil_create(yoke_runtime *runtime, const struct conditions *conditions,
                        const struct foil_grid *grid, struct foil **created)
{
    struct foil *foil = *created = calloc(1, sizeof *foil);
    if (!foil)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for a foil");
    int ranks;
    const int rank = yoke_runtime_rank(runtime, &ranks);
    const int64_t pixels = grid->copies * grid->rows * grid->columns, first = pixels * rank / ranks;
    const double pixel = conditions->terms[PIXEL][0],
                 seconds = conditions->terms[FRAME_INTERVAL][0] / grid->substeps;
    const double resistance = pixel * pixel / condition_at(conditions, CONDUCTIVITY, grid->initial_kelvin);
    const double capacity =
        conditions->terms[DENSITY][0] * condition_at(conditions, HEAT_CAPACITY, grid->initial_kelvin);
    *foil = (struct foil){runtime,
                          *conditions,
                          *grid,
                          first,
                          pixels * (rank + 1) / ranks - first,
                          .nonlinear = depends_on_temperature(conditions),
                          .step_seconds = seconds,
                          .inertia = capacity * resistance / (GAMMA * seconds),
                          .kelvin_per_flux = resistance * grid->layers / conditions->terms[THICKNESS][0],
                          .slope = 1};
    YOKE_TRY(expand_about_start(foil, HEAT_CAPACITY, foil->capacity));
    YOKE_TRY(expand_about_start(foil, CONDUCTIVITY, foil->conductivity));
    YOKE_TRY(yoke_runtime_agree(runtime, create_modes(foil)));
    foil_restart(foil);
    YOKE_TRY(create_solvers(foil));
    return create_gather(foil, rank == 0 ? pixels : 0);
}

void foil_destroy(struct foil *foil)
{
    if (!foil)
        return;
    yoke_vector_destroy(foil->shared_face);
    yoke_vector_destroy(foil->gathered_face);
    yoke_matrix_destroy(foil->gather);
    FOR_EACH_MODE (mode, foil)
        yoke_solver_destroy(mode->solver);
    yoke_array_free(&foil->storage);
    free(foil);
}

void foil_restart(struct foil *foil)
{
    memset(foil->storage.data, 0, yoke_shape_count(&foil->storage.shape) * sizeof(double));
    foil->steps = 0;
    foil->uniform = true;
}

/* ---- A step ---- */

/* Until heat leaves the top, all pixels are alike, and one stands for them all. */
static int64_t active_pixels(const struct foil *foil)
{
    return foil->uniform && foil->count > 0 ? 1 : foil->count;
}

static void end_uniformity(struct foil *foil)
{
    for (int64_t array = 0; array < foil->storage.shape.size[0] && foil->count > 0; array++) {
        double *values = (double *)foil->storage.data + array * foil->count;
        for (int64_t i = 1; i < foil->count && values != foil->flux; i++)
            values[i] = values[0];
    }
    foil->uniform = false;
}

/* (shift + L) u = inertia (known - excess) + the heat that crosses the two faces */
static yoke_status solve_mode(struct foil *foil, struct mode *mode)
{
    const int64_t count = active_pixels(foil);
    const double inertia = foil->inertia, top = foil->kelvin_per_flux * mode->shape[foil->grid.layers - 1];
    const double constant = foil->kelvin_per_flux * mode->shape[0] * foil->conditions.terms[HEATING][0] +
                            mode->shift * OFFSET_KELVIN;
    for (int64_t i = 0; i < count; i++) {
        foil->b[i] = inertia * (mode->known[i] - mode->excess[i]) - top * foil->flux[i] + constant;
        foil->x[i] = mode->potential[i] + OFFSET_KELVIN;
    }
    if (!foil->uniform) {
        YOKE_TRY(yoke_solver_solve(mode->solver, foil->b, foil->x));
        foil->iterations += yoke_solver_get_report(mode->solver)->iterations;
    } else if (count > 0) {
        foil->x[0] = foil->b[0] / mode->shift;
    }
    for (int64_t i = 0; i < count; i++)
        mode->potential[i] = foil->x[i] - OFFSET_KELVIN;
    return YOKE_OK;
}

struct mismatch {
    double kelvin, steepest; /* the largest change of the excess, and the largest dH/du */
};

static yoke_status update_excess(struct foil *foil, struct mismatch *mismatch)
{
    double cells[MAX_FOIL_LAYERS];
    *mismatch = (struct mismatch){0};
    for (int64_t i = 0; i < active_pixels(foil); i++) {
        potential_by_layer(foil, i, cells);
        for (int layer = 0; layer < foil->grid.layers; layer++) {
            const double rise = rise_at(foil, cells[layer]);
            const double slope = evaluate(foil->capacity, rise) / evaluate(foil->conductivity, rise);
            if (!(slope > 0))
                return YOKE_FAIL(YOKE_ERROR_INPUT,
                                 "the %s falls to zero as the foil %s from %g K, but must stay positive",
                                 isnan(rise) ? "conductivity" : "heat capacity",
                                 cells[layer] > 0 ? "warms" : "cools", foil->grid.initial_kelvin);
            mismatch->steepest = slope > mismatch->steepest ? slope : mismatch->steepest;
            cells[layer] = integrate(foil->capacity, rise) - foil->slope * cells[layer];
        }
        FOR_EACH_MODE (mode, foil) {
            double excess = 0;
            for (int layer = 0; layer < foil->grid.layers; layer++)
                excess += mode->shape[layer] * cells[layer];
            const double change = fabs(excess - mode->excess[i]);
            mismatch->kelvin = change > mismatch->kelvin ? change : mismatch->kelvin;
            mode->excess[i] = excess;
        }
    }
    return YOKE_OK;
}

/* The chord method. It converges while dH/du is below twice the slope in the matrices. */
static yoke_status solve_stage(struct foil *foil)
{
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        if (foil->nonlinear) {
            struct mismatch mismatch;
            YOKE_TRY(yoke_runtime_agree(foil->runtime, update_excess(foil, &mismatch)));
            if (pass > 0 && !on_any_rank(foil->runtime, mismatch.kelvin > EXCESS_TOLERANCE_KELVIN))
                return YOKE_OK;
            if (on_any_rank(foil->runtime, mismatch.steepest > 1.5 * foil->slope)) {
                foil->slope *= 1.5;
                YOKE_TRY(create_solvers(foil));
                continue;
            }
        }
        FOR_EACH_MODE (mode, foil)
            YOKE_TRY(solve_mode(foil, mode));
        if (!foil->nonlinear)
            return YOKE_OK;
    }
    return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "the properties change too much with temperature for a time step "
                                           "to converge; try more --substeps");
}

static void guess(struct mode *mode, int stage, int64_t count)
{
    double *older = mode->changes[stage][0], *newer = mode->changes[stage][1];
    for (int64_t i = 0; i < count; i++) {
        const double change = 2 * newer[i] - older[i];
        older[i] = -mode->potential[i]; /* the stage's end is added later */
        mode->potential[i] += change;
    }
    mode->changes[stage][0] = newer;
    mode->changes[stage][1] = older;
}

/* H1 = H + gamma dt F(t + gamma dt), and then H2 = H + (1 - gamma) dt F(t + gamma dt) + gamma dt F(t + dt) */
static yoke_status take_stage(struct foil *foil, int stage, foil_outflow *outflow, void *context)
{
    const double seconds = (foil->steps + (stage ? 1 : GAMMA)) * foil->step_seconds;
    if (!outflow(context, seconds, foil->first, foil->count, foil->flux))
        memset(foil->flux, 0, active_pixels(foil) * sizeof *foil->flux);
    else if (foil->uniform)
        end_uniformity(foil);
    const int64_t count = active_pixels(foil);
    FOR_EACH_MODE (mode, foil)
        guess(mode, stage, count);
    YOKE_TRY(solve_stage(foil));
    const double weight = stage ? 1 : (1 - GAMMA) / GAMMA, slope = foil->slope;
    FOR_EACH_MODE (mode, foil)
        for (int64_t i = 0; i < count; i++) {
            mode->changes[stage][1][i] += mode->potential[i];
            mode->known[i] += weight * (slope * mode->potential[i] + mode->excess[i] - mode->known[i]);
        }
    return YOKE_OK;
}

yoke_status foil_advance(struct foil *foil, foil_outflow *outflow, void *context)
{
    for (int64_t step = 0; step < foil->grid.substeps; step++, foil->steps++)
        for (int stage = 0; stage < STAGES; stage++)
            YOKE_TRY(take_stage(foil, stage, outflow, context));
    return YOKE_OK;
}

/* ---- Results ---- */

yoke_status foil_bottom(struct foil *foil, double *kelvin)
{
    const double depth = foil->conditions.terms[THICKNESS][0] / foil->grid.layers;
    const double gradient = foil->conditions.terms[HEATING][0] /
                            condition_at(&foil->conditions, CONDUCTIVITY, foil->grid.initial_kelvin);
    for (int64_t i = 0; i < foil->count; i++) {
        double potential = foil->steps > 0 ? gradient * depth / 3 : 0;
        FOR_EACH_MODE (mode, foil)
            potential += mode->bottom * mode->potential[foil->uniform ? 0 : i];
        foil->x[i] = foil->grid.initial_kelvin + rise_at(foil, potential);
    }
    YOKE_TRY(yoke_vector_set(foil->shared_face, foil->x));
    YOKE_TRY(yoke_matrix_multiply(foil->gather, foil->shared_face, foil->gathered_face));
    return yoke_vector_get(foil->gathered_face, kelvin);
}

void foil_profile(const struct foil *foil, int64_t pixel, double *kelvin)
{
    potential_by_layer(foil, foil->uniform ? 0 : pixel, kelvin);
    for (int layer = 0; layer < foil->grid.layers; layer++)
        kelvin[layer] = foil->grid.initial_kelvin + rise_at(foil, kelvin[layer]);
}

int64_t foil_iterations(const struct foil *foil)
{
    return foil->iterations;
}
