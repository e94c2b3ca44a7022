/* Builds the interpolation, the pressure gradient and the pressure equation. */
#include "coupling.h"

#define DEFAULT_TOLERANCE 1e-6
/* Damping checkerboards costs kinetic energy. An orthogonal mesh stirs up few, and takes long steps. */
#define ORTHOGONAL_DAMPING 0.25

struct component {
    const struct coupling *coupling;
    int axis;
};

static const yoke_mesh *mesh_of(const struct coupling *coupling)
{
    return coupling->domain->mesh;
}

/* Whether the flux follows from the flow, rather than from a boundary's condition. */
static bool is_open(const struct coupling *coupling, int64_t face)
{
    return is_fixed(&coupling->pressure, face);
}

static double value_row(const void *context, int64_t face, struct rows *rows)
{
    const struct coupling *coupling = context;
    if (is_open(coupling, face))
        add_face_value(coupling->velocity, face, 1, rows);
    return 1;
}

static yoke_status find_shares(struct coupling *coupling)
{
    struct algebra *algebra = coupling->domain->algebra;
    const yoke_mesh *mesh = mesh_of(coupling);
    SCOPED_ROWS rows = {0};
    YOKE_TRY(rows_make(algebra, mesh->faces, value_row, coupling, &rows));
    YOKE_TRY(NEW_ARRAY(algebra, coupling->share_starts, mesh->cells + 2));
    YOKE_TRY(NEW_ARRAY(algebra, coupling->shares, rows.entries));
    int64_t *starts = coupling->share_starts;
    for (int32_t k = 0; k < rows.entries; k++)
        starts[rows.columns[k] + 2]++;
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        starts[cell + 2] += starts[cell + 1];
    for (int32_t face = 0; face < rows.count; face++)
        for (int32_t k = rows.starts[face]; k < rows.starts[face + 1]; k++)
            coupling->shares[starts[rows.columns[k] + 1]++] = (struct share){face, rows.values[k]};
    return YOKE_OK;
}

#define FOR_SHARES(coupling, cell, share)                                                   \
    for (const struct share *(share) = (coupling)->shares + (coupling)->share_starts[cell]; \
         (share) < (coupling)->shares + (coupling)->share_starts[(cell) + 1]; (share)++)

/* Of a symmetric matrix, by the trigonometric solution of its cubic. */
static double largest_eigenvalue(double m[3][3])
{
    const double mean = (m[0][0] + m[1][1] + m[2][2]) / 3;
    const double a = m[0][0] - mean, b = m[1][1] - mean, c = m[2][2] - mean;
    const double d = m[1][0], e = m[2][0], f = m[2][1];
    const double spread = sqrt((a * a + b * b + c * c + 2 * (d * d + e * e + f * f)) / 6);
    if (spread <= 1e-12 * mean)
        return mean;
    const double determinant = a * (b * c - f * f) - d * (d * c - e * f) + e * (d * f - b * e);
    return mean + 2 * spread * cos(acos(fmax(-1, fmin(1, determinant / (2 * pow(spread, 3))))) / 3);
}

/* Each step corrects the cells with the wide Laplacian K = div interpolation gradient, by a pressure from the
 * compact L. With the roughness R <= the two-point Laplacian, that is stable if 3 K + 2 R < 4 L. Cauchy and
 * Schwarz bound K face by face, by a multiple of the conductance that is 1 on a uniform orthogonal mesh. */
static yoke_status find_stiffness(struct coupling *coupling)
{
    const yoke_mesh *mesh = mesh_of(coupling);
    const struct face_shape *shapes = coupling->domain->shapes;
    YOKE_TRY(NEW_ARRAY(coupling->domain->algebra, coupling->stiffness, mesh->faces));
    double *bounds = coupling->stiffness;
    for (int64_t cell = 0; cell < mesh->cells; cell++) {
        double m[3][3] = {{0}};
        FOR_SHARES(coupling, cell, share)
        {
            const double *area = mesh->face_area[share->face];
            const double weight = fabs(share->weight) / shapes[share->face].conductance;
            for (int i = 0; i < 3; i++)
                for (int j = 0; j <= i; j++)
                    m[i][j] += weight * area[i] * area[j];
        }
        const double largest = largest_eigenvalue(m) / mesh->cell_volume[cell];
        FOR_SHARES(coupling, cell, share)
        {
            bounds[share->face] += fabs(share->weight) * largest;
        }
    }
    for (int64_t face = 0; face < mesh->faces; face++)
        coupling->stiffness[face] =
            shapes[face].conductance * fmax(1, fmin(bounds[face], (3 * bounds[face] + 2) / 4));
    return YOKE_OK;
}

static double laplacian_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct coupling *coupling = context;
    const yoke_mesh *mesh = mesh_of(coupling);
    FOR_FACES(mesh, cell, face)
    {
        if (is_open(coupling, face))
            add_difference(&coupling->pressure, face, -outward(mesh, face, cell) * coupling->stiffness[face],
                           rows);
    }
    if (mesh->cells == 1 && coupling->is_closed) /* there is nothing to solve for */
        rows_add(rows, cell, 1);
    return 0;
}

static double owner_row(const void *context, int64_t face, struct rows *rows)
{
    rows_add(rows, mesh_of(context)->face_owner[face], 1);
    return 0;
}

static yoke_status make_spaces(struct coupling *coupling, double alpha)
{
    struct domain *domain = coupling->domain;
    const yoke_solver_options options = {
        YOKE_CG, YOKE_AMG, .unknowns_per_node = 1,
        .matrix = {.partition = true, .fix_alpha = !isnan(alpha), .alpha = isnan(alpha) ? 0 : alpha}};
    SCOPED_ROWS rows = {0};
    YOKE_TRY(rows_make(domain->algebra, domain->mesh->cells, laplacian_row, coupling, &rows));
    yoke_csr csr = rows_csr(&rows, domain->mesh->cells);
    YOKE_TRY(new_solver(domain->algebra, &csr, &options, &coupling->poisson.solver));
    domain->cells = yoke_matrix_row_space(yoke_solver_matrix(coupling->poisson.solver));
    rows_free(&rows);

    YOKE_TRY(rows_make(domain->algebra, domain->mesh->faces, owner_row, coupling, &rows));
    csr = rows_csr(&rows, domain->mesh->cells);
    yoke_matrix *owners;
    YOKE_TRY(new_matrix(domain->algebra, &csr,
                        (yoke_matrix_options){.column_space = domain->cells, .follow_columns = true},
                        &owners));
    domain->faces = yoke_matrix_row_space(owners);
    return YOKE_OK;
}

static double inflow_row(const void *context, int64_t cell, struct rows *rows)
{
    const yoke_mesh *mesh = mesh_of(context);
    FOR_FACES(mesh, cell, face)
    {
        rows_add(rows, face, -outward(mesh, face, cell));
    }
    return KEEP_ZEROS;
}

static double correction_row(const void *context, int64_t face, struct rows *rows)
{
    const struct coupling *coupling = context;
    if (is_open(coupling, face))
        add_difference(&coupling->pressure, face, coupling->stiffness[face], rows);
    return 0;
}

/* The fit weighs faces by their conductance, so the divergence of this is symmetric and semi-definite. */
static double roughness_row(const void *context, int64_t face, struct rows *rows)
{
    const struct coupling *coupling = context;
    const struct face_shape *shape = &coupling->domain->shapes[face];
    const double share = coupling->domain->is_orthogonal ? ORTHOGONAL_DAMPING : 1;
    const double weight = share * shape->conductance / (face < mesh_of(coupling)->inner_faces ? 1 : 2);
    if (is_open(coupling, face)) {
        add_difference(&coupling->pressure, face, weight, rows);
        add_face_gradient(&coupling->pressure, face, shape->span, -weight, rows);
    }
    return weight;
}

static double interpolation_row(const void *context, int64_t face, struct rows *rows)
{
    const struct component *component = context;
    const double *area = mesh_of(component->coupling)->face_area[face];
    if (is_open(component->coupling, face) && area[component->axis] != 0)
        add_face_value(component->coupling->velocity, face, area[component->axis], rows);
    return length(area);
}

static double force_weight(const struct coupling *coupling, const struct share *share, int64_t cell, int axis)
{
    const yoke_mesh *mesh = mesh_of(coupling);
    return share->weight * mesh->face_area[share->face][axis] / mesh->cell_volume[cell];
}

static double inverse_width(const struct coupling *coupling, int64_t cell)
{
    const yoke_mesh *mesh = mesh_of(coupling);
    return length(mesh->face_area[mesh->cell_faces[mesh->face_start[cell]]]) / mesh->cell_volume[cell];
}

static double gradient_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct component *component = context;
    const struct coupling *coupling = component->coupling;
    FOR_SHARES(coupling, cell, share)
    {
        const double weight = force_weight(coupling, share, cell, component->axis);
        if (weight != 0)
            add_difference(&coupling->pressure, share->face, weight, rows);
    }
    return inverse_width(coupling, cell);
}

/* With the mean of two cells, as in convection, so kinetic and potential energy trade evenly. */
static double buoyancy_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct component *component = context;
    const struct coupling *coupling = component->coupling;
    const yoke_mesh *mesh = mesh_of(coupling);
    const double *gravity = coupling->domain->settings->temperature.gravity;
    const double expansion = coupling->domain->settings->temperature.expansion;
    FOR_SHARES(coupling, cell, share)
    {
        const int64_t face = share->face;
        const double half = -expansion * dot(gravity, coupling->domain->shapes[face].span) *
                            force_weight(coupling, share, cell, component->axis) / 2;
        rows_add(rows, mesh->face_owner[face], half);
        rows_add(rows, (face < mesh->inner_faces ? mesh->face_neighbour : mesh->face_owner)[face], half);
    }
    return fabs(expansion) * length(gravity);
}

double coupling_spread(const struct coupling *coupling, const double *work, int64_t cell, int axis)
{
    double force = 0;
    FOR_SHARES(coupling, cell, share)
    {
        force += force_weight(coupling, share, cell, axis) * work[share->face];
    }
    return force;
}

static yoke_status make_components(struct coupling *coupling, int axis)
{
    const struct domain *domain = coupling->domain;
    const struct component component = {coupling, axis};
    YOKE_TRY(affine_make(domain->algebra, domain->faces, domain->cells, interpolation_row, &component,
                         &coupling->interpolation[axis]));
    YOKE_TRY(affine_make(domain->algebra, domain->cells, domain->cells, gradient_row, &component,
                         &coupling->gradient[axis]));
    if (buoyancy_of(domain->settings) == 0)
        return YOKE_OK;
    return matrix_make(domain->algebra, domain->cells, domain->cells, buoyancy_row, &component,
                       &coupling->buoyancy[axis]);
}

static yoke_status make_poisson(struct coupling *coupling)
{
    const struct domain *domain = coupling->domain;
    struct poisson *poisson = &coupling->poisson;
    const double tolerance = domain->settings->solver.tolerance;
    poisson->algebra = domain->algebra;
    poisson->tolerance = tolerance > 0 ? tolerance : DEFAULT_TOLERANCE;
    YOKE_TRY(
        matrix_make(domain->algebra, domain->cells, domain->faces, inflow_row, coupling, &poisson->inflow));
    poisson->mean_factor = coupling->is_closed ? 1 / (double)yoke_matrix_get_info(poisson->inflow).rows : 0;
    return poisson_prepare(poisson);
}

yoke_status coupling_create(struct domain *domain, const struct fit *velocity, double alpha,
                            struct coupling *coupling)
{
    struct algebra *algebra = domain->algebra;
    *coupling = (struct coupling){domain, velocity, .is_closed = !domain_has(domain, BOUNDARY_OUTFLOW)};
    YOKE_TRY(fit_create(domain, PRESSURE, 0, &coupling->pressure));
    YOKE_TRY(find_shares(coupling));
    YOKE_TRY(find_stiffness(coupling));
    YOKE_TRY(make_spaces(coupling, alpha));
    YOKE_TRY(make_poisson(coupling));
    YOKE_TRY(
        matrix_make(algebra, domain->faces, domain->cells, correction_row, coupling, &coupling->correction));
    YOKE_TRY(
        affine_make(algebra, domain->faces, domain->cells, roughness_row, coupling, &coupling->roughness));
    RELEASE(algebra, coupling->stiffness);
    RELEASE(algebra, coupling->pressure.factors);
    for (int axis = 0; axis < domain->dimensions; axis++)
        YOKE_TRY(make_components(coupling, axis));
    if (!has_force(domain->settings))
        RELEASE(algebra, coupling->shares);
    return YOKE_OK;
}
