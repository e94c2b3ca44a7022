/* Values, gradients and fluxes of a field as terms in its cells. Each is exact for a linear field on any
 * mesh, and has only two cells where the mesh is orthogonal. */
#ifndef YOKE_APPS_FLOW_STENCIL_H
#define YOKE_APPS_FLOW_STENCIL_H

#include "case.h"
#include "rows.h"

/* A face as the scheme sees it, from its owner. */
struct face_shape {
    double span[3];     /* d: to the neighbour's centroid, or to the boundary face's */
    double conductance; /* a = S.S / S.d: the two-point flux of a gradient is a times the difference */
};

/* The mesh, with its conditions. On all ranks but 0 it is empty. */
struct domain {
    struct algebra *algebra;
    const struct flow_case *settings;
    const yoke_mesh *mesh;
    int dimensions;
    _Atomic bool is_orthogonal;
    unsigned types; /* a bit for each type of boundary that has faces */
    struct face_shape *shapes;
    const struct boundary **conditions; /* of each face; NULL for an inner one */
    yoke_space *cells, *faces;
};

/* Given the first three fields. */
yoke_status domain_create(struct domain *domain);

/* Declares `face`, and goes through a cell's faces. */
#define FOR_FACES(mesh, cell, face)                                                                    \
    for (int64_t face##_at = (mesh)->face_start[cell], (face) = 0;                                     \
         face##_at < (mesh)->face_start[(cell) + 1] && ((face) = (mesh)->cell_faces[face##_at], true); \
         face##_at++)

static inline double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double length(const double a[3])
{
    return sqrt(dot(a, a));
}

/* 1 if the face's area points out of the cell, and -1 if into it. 0 if the cell lies on both sides. */
static inline int outward(const yoke_mesh *mesh, int64_t face, int64_t cell)
{
    return (mesh->face_owner[face] == cell) - (mesh->face_neighbour[face] == cell);
}

/* -1 on the boundary. */
static inline int64_t across(const yoke_mesh *mesh, int64_t face, int64_t cell)
{
    return mesh->face_owner[face] == cell ? mesh->face_neighbour[face] : mesh->face_owner[face];
}

static inline bool is_type(const struct domain *domain, int64_t face, enum boundary_type type)
{
    return face >= domain->mesh->inner_faces && domain->conditions[face]->type == (int)type;
}

static inline bool domain_has(const struct domain *domain, enum boundary_type type)
{
    return domain->types >> type & 1;
}

static inline bool has_force(const struct flow_case *settings)
{
    return settings->fluid.force[0].given;
}

/* The size of the force for each degree. */
static inline double buoyancy_of(const struct flow_case *settings)
{
    return settings->temperature.solved * fabs(settings->temperature.expansion) *
           length(settings->temperature.gravity);
}

enum quantity { VELOCITY, PRESSURE, TEMPERATURE, NOTHING_KNOWN };

/* A quantity's least-squares gradient. A boundary face's known value is the quantity's own where that is
 * fixed, and elsewhere its derivative along the normal. */
struct fit {
    const struct domain *domain;
    enum quantity quantity;
    double free_weight;     /* of the faces where only the derivative is known */
    double (*factors)[6];   /* of each cell's normal equations */
    double *oblique_shares; /* of each cell's gradient that diffusion uses: 1 unless it is badly shaped */
    int64_t limited_cells;
};

yoke_status fit_create(const struct domain *domain, enum quantity quantity, double free_weight,
                       struct fit *fit);
/* Before add_normal_gradient. */
yoke_status fit_limit_diffusion(struct fit *fit);
/* Solves the normal equations of a cell. */
void fit_solve(const struct fit *fit, int64_t cell, const double b[3], double y[3]);

/* Also true of an inner face. */
static inline bool is_fixed(const struct fit *fit, int64_t face)
{
    if (face < fit->domain->mesh->inner_faces)
        return true;
    const struct boundary *condition = fit->domain->conditions[face];
    if (fit->quantity == NOTHING_KNOWN)
        return false;
    if (fit->quantity == PRESSURE)
        return condition->type == BOUNDARY_OUTFLOW;
    return condition->type == BOUNDARY_INFLOW ||
           (condition->type == BOUNDARY_WALL && (fit->quantity == VELOCITY || condition->temperature.given));
}

/* Each adds `weight` times the term to the current row. */

/* The far side's value less the owner's. */
void add_difference(const struct fit *fit, int64_t face, double weight, struct rows *rows);
/* The value at `offset` from the cell's centroid. */
void add_value_near(const struct fit *fit, int64_t cell, const double offset[3], double weight,
                    struct rows *rows);
/* direction . gradient, in a cell or as the mean of a face's cells. */
void add_gradient(const struct fit *fit, int64_t cell, const double direction[3], double weight,
                  struct rows *rows);
void add_face_gradient(const struct fit *fit, int64_t face, const double direction[3], double weight,
                       struct rows *rows);
void add_face_value(const struct fit *fit, int64_t face, double weight, struct rows *rows);
/* S . gradient, as a times the difference plus (S - a d) . gradient. */
void add_normal_gradient(const struct fit *fit, int64_t face, double weight, struct rows *rows);

#endif
