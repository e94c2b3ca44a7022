/* Carries and diffuses the velocity's components, or the temperature, for one step: dq/dt = A q + source.
 * A's convective part is skew-symmetric. One product makes A's values from the fluxes, and others apply it.
 */
#ifndef YOKE_APPS_FLOW_TRANSPORT_H
#define YOKE_APPS_FLOW_TRANSPORT_H

#include "polynomial.h"
#include "stencil.h"

struct transport {
    const struct fit *fit;
    int components;
    double diffusivity;
    double eddy_factor; /* the diffusivity that WALE's rate gives in a cell of unit width; 0 without it */
    double stiffness;   /* bounds the eigenvalues of its diffusion, but for the eddies' part */

    double
        *corrections; /* the sum of each face's weights in convection's correction; NULL if there is none */

    yoke_matrix *matrix;                /* A, but for the mirrors */
    yoke_vector *values, *fixed_values; /* its values, and their diffusive part */
    yoke_matrix *convection, *mixing;   /* fluxes -> values, and WALE's rates -> values */
    struct affine walls;                /* the diffusion's known terms */
    yoke_matrix *mirrors[3][3];         /* hold the normal velocity at zero on planes of symmetry */

    yoke_vector *field[3], *slope[3], *stages[2][3];
};

/* Given the first four fields. */
yoke_status transport_create(struct transport *transport);
/* The eddy diffusivity of a cell, over WALE's rate there. */
double transport_eddy_weight(const struct transport *transport, int64_t cell);

/* `flux` has the magnitude of an outflow's, so that what flows back brings no energy. `eddy` may be NULL. */
yoke_status transport_assemble(struct transport *transport, yoke_vector *flux, yoke_vector *eddy);
/* A source may be its component's slope. */
yoke_status transport_advance(struct transport *transport, yoke_vector *const *sources,
                              const struct polynomial *polynomial, double step);

#endif
