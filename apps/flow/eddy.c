/* The velocity's gradient, and WALE's rate from it. */
#include "eddy.h"

/* With S the symmetric part of the gradient g, and D the traceless symmetric part of g g:
 * (D:D)^(3/2) / ((S:S)^(5/2) + (D:D)^(5/4)). It replaces the first component. */
YOKE_KERNEL(wale, "urrrrrrr", 0, YOKE_SUM, const double zz = -v[0] - v[4];
            const double sxy = v[1] + v[3], sxz = v[2] + v[6], syz = v[5] + v[7];
            const double strain = v[0] * v[0] + v[4] * v[4] + zz * zz +
                                  (sxy * sxy + sxz * sxz + syz * syz) / 2;
            const double dxx = v[0] * v[0] + v[1] * v[3] + v[2] * v[6];
            const double dyy = v[4] * v[4] + v[1] * v[3] + v[5] * v[7];
            const double dzz = zz * zz + v[2] * v[6] + v[5] * v[7], mean = (dxx + dyy + dzz) / 3;
            const double dxy = v[2] * v[7] + v[5] * v[6] - zz * sxy;
            const double dxz = v[1] * v[5] + v[7] * v[3] - v[4] * sxz;
            const double dyz = v[3] * v[2] + v[6] * v[1] - v[0] * syz;
            const double squares = (dxx - mean) * (dxx - mean) + (dyy - mean) * (dyy - mean) +
                                   (dzz - mean) * (dzz - mean) + (dxy * dxy + dxz * dxz + dyz * dyz) / 2;
            const double root = sqrt(squares);
            v[0] = squares * root / (strain * strain * sqrt(strain) + squares * sqrt(root) + 1e-300););

struct derivative {
    const struct fit *fit;
    double direction[3];
};

static double derivative_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct derivative *derivative = context;
    const yoke_mesh *mesh = derivative->fit->domain->mesh;
    add_gradient(derivative->fit, cell, derivative->direction, 1, rows);
    return pow(mesh->cell_volume[cell], -1.0 / mesh->dimensions);
}

static double stiffness_row(const void *context, int64_t cell, struct rows *rows)
{
    const struct transport *momentum = context;
    const struct domain *domain = momentum->fit->domain;
    const double *volumes = domain->mesh->cell_volume;
    rows_add(rows, cell, 0);
    FOR_FACES(domain->mesh, cell, face)
    {
        const int64_t other = across(domain->mesh, face, cell);
        if (other < 0)
            continue;
        const double half = domain->shapes[face].conductance * (1 + sqrt(volumes[cell] / volumes[other])) /
                            (2 * volumes[cell]);
        rows_add(rows, cell, half * transport_eddy_weight(momentum, cell));
        rows_add(rows, other, half * transport_eddy_weight(momentum, other));
    }
    return KEEP_ZEROS;
}

yoke_status eddy_create(const struct transport *momentum, struct eddy *eddy)
{
    const struct domain *domain = momentum->fit->domain;
    struct algebra *algebra = domain->algebra;
    *eddy = (struct eddy){.momentum = momentum};
    for (int axis = 0; axis < domain->dimensions; axis++) {
        struct derivative derivative = {.fit = momentum->fit};
        derivative.direction[axis] = 1;
        YOKE_TRY(affine_make(algebra, domain->cells, domain->cells, derivative_row, &derivative,
                             &eddy->derivatives[axis]));
    }
    YOKE_TRY(new_vectors(algebra, domain->cells, GRADIENTS, eddy->gradients));
    YOKE_TRY(new_vectors(algebra, domain->cells, GRADIENTS, eddy->known));
    eddy->rate = eddy->gradients[0];
    return matrix_make(algebra, domain->cells, domain->cells, stiffness_row, momentum, &eddy->stiffness);
}

yoke_status eddy_set_boundary(struct eddy *eddy, double *const values[3], double *scratch)
{
    for (int k = 0; k < GRADIENTS; k++) {
        memset(scratch, 0, eddy->momentum->fit->domain->mesh->cells * sizeof *scratch);
        affine_add_known(&eddy->derivatives[k % 3], values[k / 3], 1, scratch);
        YOKE_TRY(yoke_vector_set(eddy->known[k], scratch));
    }
    return YOKE_OK;
}

yoke_status eddy_update(struct eddy *eddy)
{
    const struct domain *domain = eddy->momentum->fit->domain;
    yoke_operands operands = {0};
    for (int k = 0; k < GRADIENTS; k++) {
        operands.vectors[k] = eddy->gradients[k];
        if (k / 3 < domain->dimensions && k % 3 < domain->dimensions)
            YOKE_TRY(add_product(domain->algebra, eddy->gradients[k], eddy->known[k], 1,
                                 eddy->derivatives[k % 3].matrix, eddy->momentum->field[k / 3]));
    }
    return run_kernel(domain->algebra, &wale, &operands);
}
