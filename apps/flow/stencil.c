/* Least-squares gradients over a cell's faces, and what is built from them. */
#include "stencil.h"

#define MIN_COSINE 0.05 /* between a face's normal and its span */
#define MIN_SHARE 0.1   /* of either cell in a face's value */
#define STRAIGHT 1e-9   /* a relative offset below this is the rounding of the mesh's points */
#define ROUNDING 1e-13  /* a cosine below this is a right angle */
#define RIDGE 1e-12     /* gives a direction that no face sees a gradient of zero */

static void measure_face(struct domain *domain, int64_t face)
{
    struct face_shape *shape = &domain->shapes[face];
    const double *area = domain->mesh->face_area[face];
    yoke_mesh_face_span(domain->mesh, face, shape->span);
    const double ratio = length(area) / length(shape->span);
    const double cosine = ratio * dot(area, shape->span) / dot(area, area);
    shape->conductance = ratio / fmax(cosine, MIN_COSINE);
    if (cosine <= 1 - STRAIGHT && domain->is_orthogonal)
        domain->is_orthogonal = false;
}

static yoke_status measure_faces(void *domain, int64_t first, int64_t end)
{
    for (int64_t face = first; face < end; face++)
        measure_face(domain, face);
    return YOKE_OK;
}

yoke_status domain_create(struct domain *domain)
{
    const yoke_mesh *mesh = domain->mesh;
    YOKE_TRY(NEW_ARRAY(domain->algebra, domain->shapes, mesh->faces));
    YOKE_TRY(new_array(domain->algebra, mesh->faces, sizeof(void *), (void *)&domain->conditions));
    domain->is_orthogonal = true;
    YOKE_TRY(on_all_cores(domain->algebra, mesh->faces, measure_faces, domain));
    for (int group = 0; group < mesh->group_count; group++)
        for (int64_t i = 0; i < mesh->groups[group].faces; i++) {
            domain->conditions[mesh->groups[group].first_face + i] = &domain->settings->boundaries[group];
            domain->types |= 1U << domain->settings->boundaries[group].type;
        }
    double facts[] = {mesh->dimensions, domain->types, domain->is_orthogonal};
    YOKE_TRY(yoke_runtime_broadcast(domain->algebra->runtime, facts, 3));
    domain->dimensions = (int)facts[0];
    domain->types = (unsigned)facts[1];
    domain->is_orthogonal = facts[2] != 0;
    return YOKE_OK;
}

/* The step over which add_difference is taken, and its weight in the fit. */
static inline double reach(const struct fit *fit, int64_t face, double step[3])
{
    const struct face_shape *shape = &fit->domain->shapes[face];
    const bool fixed = is_fixed(fit, face);
    for (int axis = 0; axis < 3; axis++)
        step[axis] =
            fixed ? shape->span[axis] : fit->domain->mesh->face_area[face][axis] / shape->conductance;
    return shape->conductance * (fixed ? 1 : fit->free_weight);
}

/* L D L' of the sum of weight step step': the three of L, then the reciprocals of D. */
static void factorise(const struct fit *fit, int64_t cell)
{
    double m[3][3] = {{0}}, step[3], *factors = fit->factors[cell];
    FOR_FACES(fit->domain->mesh, cell, face)
    {
        const double weight = reach(fit, face, step);
        for (int i = 0; i < 3; i++)
            for (int j = 0; j <= i; j++)
                m[i][j] += weight * step[i] * step[j];
    }
    const double ridge = RIDGE * (m[0][0] + m[1][1] + m[2][2] + fit->domain->mesh->cell_volume[cell]);
    factors[3] = 1 / (m[0][0] + ridge);
    factors[0] = m[1][0] * factors[3];
    factors[1] = m[2][0] * factors[3];
    factors[4] = 1 / (m[1][1] + ridge - factors[0] * m[1][0]);
    const double rest = m[2][1] - factors[1] * m[1][0];
    factors[2] = rest * factors[4];
    factors[5] = 1 / (m[2][2] + ridge - factors[1] * m[2][0] - factors[2] * rest);
}

static yoke_status factorise_cells(void *fit, int64_t first, int64_t end)
{
    for (int64_t cell = first; cell < end; cell++)
        factorise(fit, cell);
    return YOKE_OK;
}

void fit_solve(const struct fit *fit, int64_t cell, const double b[3], double y[3])
{
    const double *f = fit->factors[cell];
    y[1] = b[1] - f[0] * b[0];
    y[2] = (b[2] - f[1] * b[0] - f[2] * y[1]) * f[5];
    y[1] = y[1] * f[4] - f[2] * y[2];
    y[0] = b[0] * f[3] - f[0] * y[1] - f[1] * y[2];
}

yoke_status fit_create(const struct domain *domain, enum quantity quantity, double free_weight,
                       struct fit *fit)
{
    *fit = (struct fit){domain, quantity, .free_weight = free_weight};
    YOKE_TRY(NEW_ARRAY(domain->algebra, fit->factors, domain->mesh->cells));
    return on_all_cores(domain->algebra, domain->mesh->cells, factorise_cells, fit);
}

void add_difference(const struct fit *fit, int64_t face, double weight, struct rows *rows)
{
    const yoke_mesh *mesh = fit->domain->mesh;
    if (!is_fixed(fit, face)) {
        rows_add_known(rows, face,
                       weight * length(mesh->face_area[face]) / fit->domain->shapes[face].conductance);
        return;
    }
    rows_add(rows, mesh->face_owner[face], -weight);
    if (face < mesh->inner_faces)
        rows_add(rows, mesh->face_neighbour[face], weight);
    else
        rows_add_known(rows, face, weight);
}

void add_gradient(const struct fit *fit, int64_t cell, const double direction[3], double weight,
                  struct rows *rows)
{
    double y[3], step[3];
    fit_solve(fit, cell, direction, y);
    FOR_FACES(fit->domain->mesh, cell, face)
    {
        const double face_weight = reach(fit, face, step), along = dot(step, y);
        if (face_weight != 0 && along * along > ROUNDING * ROUNDING * dot(step, step) * dot(y, y))
            add_difference(fit, face, weight * face_weight * along, rows);
    }
}

void add_face_gradient(const struct fit *fit, int64_t face, const double direction[3], double weight,
                       struct rows *rows)
{
    const yoke_mesh *mesh = fit->domain->mesh;
    const bool inner = face < mesh->inner_faces;
    add_gradient(fit, mesh->face_owner[face], direction, inner ? weight / 2 : weight, rows);
    if (inner)
        add_gradient(fit, mesh->face_neighbour[face], direction, weight / 2, rows);
}

void add_value_near(const struct fit *fit, int64_t cell, const double offset[3], double weight,
                    struct rows *rows)
{
    rows_add(rows, cell, weight);
    add_gradient(fit, cell, offset, weight, rows);
}

/* rest = whole - factor part. False if that is nothing. */
static bool find_rest(const double whole[3], double factor, const double part[3], double rest[3])
{
    for (int axis = 0; axis < 3; axis++)
        rest[axis] = whole[axis] - factor * part[axis];
    return dot(rest, rest) > STRAIGHT * STRAIGHT * dot(whole, whole);
}

void add_face_value(const struct fit *fit, int64_t face, double weight, struct rows *rows)
{
    const yoke_mesh *mesh = fit->domain->mesh;
    const int64_t owner = mesh->face_owner[face];
    double step[3], offset[3];
    reach(fit, face, step);
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = mesh->face_centroid[face][axis] - mesh->cell_centroid[owner][axis];
    const double share = face < mesh->inner_faces
                             ? fmin(fmax(dot(offset, step) / dot(step, step), MIN_SHARE), 1 - MIN_SHARE)
                             : 1;
    rows_add(rows, owner, weight);
    add_difference(fit, face, share * weight, rows);
    double rest[3];
    if (find_rest(offset, share, step, rest))
        add_face_gradient(fit, face, rest, weight, rows);
}

void add_normal_gradient(const struct fit *fit, int64_t face, double weight, struct rows *rows)
{
    const struct face_shape *shape = &fit->domain->shapes[face];
    add_difference(fit, face, weight * shape->conductance, rows);
    const yoke_mesh *mesh = fit->domain->mesh;
    double rest[3];
    if (!is_fixed(fit, face) || !find_rest(mesh->face_area[face], shape->conductance, shape->span, rest))
        return;
    const int64_t cells[] = {mesh->face_owner[face], mesh->face_neighbour[face]};
    for (int side = 0, sides = cells[1] < 0 ? 1 : 2; side < sides; side++)
        add_gradient(fit, cells[side], rest, weight * fit->oblique_shares[cells[side]] / sides, rows);
}
