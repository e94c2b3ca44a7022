/* Builds convection and diffusion, and steps with them. */
#include "transport.h"

/* A face whose centroid is nearer than this share of its span to the span's middle needs no correction. */
#define MIN_SKEW 0.03
/* On flat cells and slivers the correction would be mostly noise, and shorten the step. This limits the sum
 * of its weights, in which a small cell counts for more. */
#define MAX_CORRECTION 0.5
/* The correction's gradient knows nothing of the boundary, which only steadies it. */
#define BOUNDARY_WEIGHT 0.05

YOKE_KERNEL(last_stage, "ur", 0, YOKE_SUM, v[0] += c[0] * v[1] + c[1] * ax;);

struct assembly {
    const struct transport *transport;
    const struct domain *domain;
    const yoke_mesh *mesh;
    const struct rows *pattern, *skew; /* the second has no rows on an orthogonal mesh */
    int32_t *entry_cells;              /* the row of each of the pattern's entries */
    int axes[2];
};

static double diffusion_weight(const struct assembly *assembly, int64_t face, int64_t cell)
{
    return assembly->transport->diffusivity * outward(assembly->mesh, face, cell) /
           assembly->mesh->cell_volume[cell];
}

/* What a face's value has beyond the mean of its two cells. */
static double skew_row(const void *context, int64_t face, struct rows *rows)
{
    const struct fit *fit = context;
    const yoke_mesh *mesh = fit->domain->mesh;
    const double *span = fit->domain->shapes[face].span;
    double offset[3];
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = mesh->face_centroid[face][axis] - mesh->cell_centroid[mesh->face_owner[face]][axis] -
                       span[axis] / 2;
    if (face >= mesh->inner_faces || length(offset) < MIN_SKEW * length(span))
        return 1;
    add_face_gradient(fit, face, offset, 1, rows);
    const double volume =
        fmax(mesh->cell_volume[mesh->face_owner[face]], mesh->cell_volume[mesh->face_neighbour[face]]);
    double size = 0;
    for (int32_t k = rows->starts[rows->count]; k < rows->entries; k++)
        size += fabs(rows->values[k]) * sqrt(fmax(1, volume / mesh->cell_volume[rows->columns[k]]));
    for (int32_t k = rows->starts[rows->count]; size > MAX_CORRECTION && k < rows->entries; k++)
        rows->values[k] *= MAX_CORRECTION / size;
    return 1;
}

static double skew_weight(const struct assembly *assembly, int64_t face, int64_t cell)
{
    const struct rows *skew = assembly->skew;
    for (int32_t k = skew->count ? skew->starts[face] : 0; skew->count && k < skew->starts[face + 1]; k++)
        if (skew->columns[k] == cell)
            return skew->values[k];
    return 0;
}

/* Makes room for K and K' in the cell's row, from its own faces or a neighbour's. */
static void add_skew_pattern(const struct assembly *assembly, int64_t cell, int64_t near, struct rows *rows)
{
    const struct rows *skew = assembly->skew;
    FOR_FACES(assembly->mesh, near, face)
    {
        for (int32_t k = skew->starts[face]; near == cell && k < skew->starts[face + 1]; k++)
            rows_add(rows, skew->columns[k], 0);
        if (skew_weight(assembly, face, cell) != 0)
            rows_add(rows, across(assembly->mesh, face, near), 0);
    }
}

static double diffusion_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct assembly *assembly = context;
    rows_add(rows, cell, 0);
    if (assembly->skew->count)
        add_skew_pattern(assembly, cell, cell, rows);
    FOR_FACES(assembly->mesh, cell, face)
    {
        add_normal_gradient(assembly->transport->fit, face, diffusion_weight(assembly, face, cell), rows);
        if (assembly->skew->count && face < assembly->mesh->inner_faces)
            add_skew_pattern(assembly, cell, across(assembly->mesh, face, cell), rows);
    }
    return KEEP_ZEROS;
}

static double mirror_weight(const struct assembly *assembly, int64_t face, int64_t cell)
{
    return is_type(assembly->domain, face, BOUNDARY_SYMMETRY) && assembly->transport->components > 1
               ? diffusion_weight(assembly, face, cell) * assembly->domain->shapes[face].conductance
               : 0;
}

static double mirror_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct assembly *assembly = context;
    double size = 0;
    FOR_FACES(assembly->mesh, cell, face)
    {
        const double *area = assembly->mesh->face_area[face], weight = mirror_weight(assembly, face, cell);
        rows_add(rows, cell, -weight * area[assembly->axes[0]] * area[assembly->axes[1]] / dot(area, area));
        size += weight;
    }
    return size;
}

/* A face carries the mean of its two cells. Their own halves add up to the divergence, which is zero, so they
 * are left out: then rounding and the solver's tolerance cannot spoil the skew symmetry.
 * Where the mean misses the face's centroid, the missing flux K q is added as (K - K') q. That is
 * skew-symmetric too, still conserves q and leaves a constant alone, and has about a third of the error. */
static double convection_row(const void *context, int64_t entry, struct rows *rows)
{
    const struct assembly *assembly = context;
    const int64_t cell = assembly->entry_cells[entry], column = assembly->pattern->columns[entry];
    const double half = 0.5 / assembly->mesh->cell_volume[cell];
    FOR_FACES(assembly->mesh, cell, face)
    {
        if (across(assembly->mesh, face, cell) == column)
            rows_add(rows, face, -half * outward(assembly->mesh, face, cell));
        else if (column == cell && is_type(assembly->domain, face, BOUNDARY_INFLOW))
            rows_add(rows, face, half);
        else if (column == cell && is_type(assembly->domain, face, BOUNDARY_OUTFLOW))
            rows_add(rows, face, -half);
        if (column != cell && skew_weight(assembly, face, column) != 0)
            rows_add(rows, face,
                     -2 * half * outward(assembly->mesh, face, cell) * skew_weight(assembly, face, column));
    }
    FOR_FACES(assembly->mesh, column, face)
    {
        if (column != cell && skew_weight(assembly, face, cell) != 0)
            rows_add(rows, face,
                     2 * half * outward(assembly->mesh, face, column) * skew_weight(assembly, face, cell));
    }
    return 0;
}

double transport_eddy_weight(const struct transport *transport, int64_t cell)
{
    const yoke_mesh *mesh = transport->fit->domain->mesh;
    return transport->eddy_factor * pow(mesh->cell_volume[cell], 2.0 / mesh->dimensions);
}

static double mixing_row(const void *context, int64_t entry, struct rows *rows)
{
    const struct assembly *assembly = context;
    const int64_t cell = assembly->entry_cells[entry], column = assembly->pattern->columns[entry];
    FOR_FACES(assembly->mesh, cell, face)
    {
        const int64_t other = across(assembly->mesh, face, cell);
        const int sign = (other == column) - (cell == column);
        if (other < 0 || sign == 0)
            continue;
        const double half =
            sign * assembly->domain->shapes[face].conductance / (2 * assembly->mesh->cell_volume[cell]);
        rows_add(rows, cell, half * transport_eddy_weight(assembly->transport, cell));
        rows_add(rows, other, half * transport_eddy_weight(assembly->transport, other));
    }
    return 0;
}

/* Gershgorin's bound for V^1/2 A V^-1/2, which is much the tighter where small cells lie among large ones. */
static double row_bound(const struct assembly *assembly, int64_t cell, const struct rows *rows)
{
    const double *volumes = assembly->mesh->cell_volume;
    double bound = 0;
    for (int32_t k = rows->starts[cell]; k < rows->starts[cell + 1]; k++)
        bound += fabs(rows->values[k]) * sqrt(volumes[cell] / volumes[rows->columns[k]]);
    FOR_FACES(assembly->mesh, cell, face)
    {
        bound += mirror_weight(assembly, face, cell);
    }
    return bound;
}

static yoke_status make_matrix(struct transport *transport, struct assembly *assembly, struct rows *pattern)
{
    const struct domain *domain = assembly->domain;
    struct algebra *algebra = domain->algebra;
    YOKE_TRY(rows_make(algebra, domain->mesh->cells, diffusion_row, assembly, pattern));
    YOKE_TRY(rows_take_known(algebra, pattern, &transport->walls));
    const yoke_csr csr = rows_csr(pattern, domain->mesh->cells);
    YOKE_TRY(new_empty_matrix(algebra, pattern->count,
                              (yoke_matrix_options){domain->cells, domain->cells, .format = YOKE_FORMAT_SELL},
                              &transport->matrix));
    YOKE_TRY(yoke_matrix_values(transport->matrix, &csr, &transport->values));
    yoke_space *entries = yoke_vector_space(transport->values);

    YOKE_TRY(NEW_ARRAY(algebra, assembly->entry_cells, pattern->entries));
    for (int32_t cell = 0; cell < pattern->count; cell++)
        for (int32_t k = pattern->starts[cell]; k < pattern->starts[cell + 1]; k++)
            assembly->entry_cells[k] = cell;
    if (transport->eddy_factor > 0)
        YOKE_TRY(matrix_make(algebra, entries, domain->cells, mixing_row, assembly, &transport->mixing));
    YOKE_TRY(matrix_make(algebra, entries, domain->faces, convection_row, assembly, &transport->convection));
    RELEASE(algebra, assembly->entry_cells);
    YOKE_TRY(new_vectors(algebra, entries, 1, &transport->fixed_values));
    return yoke_vector_copy(transport->values, transport->fixed_values);
}

yoke_status transport_create(struct transport *transport)
{
    const struct domain *domain = transport->fit->domain;
    struct algebra *algebra = domain->algebra;
    const int components = transport->components;
    SCOPED_ROWS pattern = {0}, skew = {0};
    struct assembly assembly = {transport, domain, domain->mesh, &pattern, .skew = &skew};
    if (!domain->is_orthogonal) {
        struct fit inner;
        YOKE_TRY(fit_create(domain, NOTHING_KNOWN, BOUNDARY_WEIGHT, &inner));
        YOKE_TRY(rows_make(algebra, domain->mesh->faces, skew_row, &inner, &skew));
        RELEASE(algebra, inner.factors);
        YOKE_TRY(NEW_ARRAY(algebra, transport->corrections, skew.count));
        for (int32_t face = 0; face < skew.count; face++)
            for (int32_t k = skew.starts[face]; k < skew.starts[face + 1]; k++)
                transport->corrections[face] += fabs(skew.values[k]);
    }
    YOKE_TRY(make_matrix(transport, &assembly, &pattern));
    for (int64_t cell = 0; cell < domain->mesh->cells; cell++)
        transport->stiffness = fmax(transport->stiffness, row_bound(&assembly, cell, &pattern));
    YOKE_TRY(yoke_runtime_broadcast(algebra->runtime, &transport->stiffness, 1));
    for (int pair = 0;
         components > 1 && domain_has(domain, BOUNDARY_SYMMETRY) && pair < components * components; pair++) {
        const int i = assembly.axes[0] = pair / components, j = assembly.axes[1] = pair % components;
        YOKE_TRY(matrix_make(algebra, domain->cells, domain->cells, mirror_row, &assembly,
                             &transport->mirrors[i][j]));
    }
    YOKE_TRY(new_vectors(algebra, domain->cells, components, transport->field));
    YOKE_TRY(new_vectors(algebra, domain->cells, components, transport->slope));
    YOKE_TRY(new_vectors(algebra, domain->cells, components, transport->stages[0]));
    return new_vectors(algebra, domain->cells, components, transport->stages[1]);
}

yoke_status transport_assemble(struct transport *transport, yoke_vector *flux, yoke_vector *eddy)
{
    struct algebra *algebra = transport->fit->domain->algebra;
    YOKE_TRY(
        add_product(algebra, transport->values, transport->fixed_values, 1, transport->convection, flux));
    return add_product(algebra, transport->values, transport->values, 1, transport->mixing, eddy);
}

/* y += factor mirrors x, for one component. */
static yoke_status add_mirrors(struct transport *transport, int i, yoke_vector *y, double factor,
                               yoke_vector *const *x)
{
    struct algebra *algebra = transport->fit->domain->algebra;
    for (int j = 0; j < transport->components; j++)
        YOKE_TRY(add_product(algebra, y, y, factor, transport->mirrors[i][j], x[j]));
    return YOKE_OK;
}

/* y = start + factor A x */
static yoke_status submit_stage(struct transport *transport, yoke_vector *const *y, yoke_vector *const *start,
                                double factor, yoke_vector *const *x)
{
    for (int i = 0; i < transport->components; i++) {
        YOKE_TRY(
            add_product(transport->fit->domain->algebra, y[i], start[i], factor, transport->matrix, x[i]));
        YOKE_TRY(add_mirrors(transport, i, y[i], factor, x));
    }
    return YOKE_OK;
}

/* q += step (R(z) - 1) / z slope, with z = step A, by Horner's rule. A steady state stays as it is. */
yoke_status transport_advance(struct transport *transport, yoke_vector *const *sources,
                              const struct polynomial *polynomial, double step)
{
    const double *c = polynomial->coefficients;
    yoke_vector *const *inner = transport->slope;
    YOKE_TRY(submit_stage(transport, transport->slope, sources, 1, transport->field));
    for (int k = polynomial->stages; k > 2; k--) {
        YOKE_TRY(submit_stage(transport, transport->stages[k % 2], transport->slope, step * c[k] / c[k - 1],
                              inner));
        inner = transport->stages[k % 2];
    }
    for (int i = 0; i < transport->components; i++) {
        YOKE_TRY(RUN(transport->fit->domain->algebra, last_stage,
                     .vectors = {transport->field[i], transport->slope[i]},
                     .constants = {step, c[2] * step * step}, .matrix = transport->matrix, .x = inner[i]));
        YOKE_TRY(add_mirrors(transport, i, transport->field[i], c[2] * step * step, inner));
    }
    return YOKE_OK;
}
