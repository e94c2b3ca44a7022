/* The operators that tie pressure to velocity. The cells' pressure gradient is minus the transpose of the
 * divergence of the interpolated velocity, so that the pressure does no work on any mesh. */
#ifndef YOKE_APPS_FLOW_COUPLING_H
#define YOKE_APPS_FLOW_COUPLING_H

#include "poisson.h"
#include "stencil.h"

/* A cell's weight in a face's value. */
struct share {
    int32_t face;
    double weight;
};

struct coupling {
    struct domain *domain;
    const struct fit *velocity;
    struct fit pressure;
    bool is_closed; /* no outflow */

    int64_t *share_starts; /* by cell */
    struct share *shares;  /* kept only for a force */
    /* During the set-up: each face's conductance in the pressure equation, raised where cells are skewed. */
    double *stiffness;

    struct affine interpolation[3]; /* a component of the velocity -> its part of the faces' fluxes */
    struct affine gradient[3];
    struct affine roughness; /* pressure -> the flux of what is not linear in it, which damps checkerboards */
    yoke_matrix *correction; /* the pressure equation's solution -> the flux that it takes away */
    yoke_matrix *buoyancy[3]; /* temperature -> force; NULL if there is none */
    struct poisson poisson;
};

/* Also makes the domain's two spaces. */
yoke_status coupling_create(struct domain *domain, const struct fit *velocity, double alpha,
                            struct coupling *coupling);
/* A cell's force, from the force's work along each face's span. If that is a pressure's difference, the two
 * cancel exactly, so a fluid at rest under gravity stays at rest. */
double coupling_spread(const struct coupling *coupling, const double *work, int64_t cell, int axis);

#endif
