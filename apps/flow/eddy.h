/* The WALE model of the eddies that the mesh misses (Nicoud and Ducros, 1999). */
#ifndef YOKE_APPS_FLOW_EDDY_H
#define YOKE_APPS_FLOW_EDDY_H

#include "transport.h"

/* The ninth component of the velocity's gradient follows from continuity. */
#define GRADIENTS 8

struct eddy {
    const struct transport *momentum;
    struct affine derivatives[3];
    yoke_vector *gradients[GRADIENTS], *known[GRADIENTS]; /* 3 i + j is du_i/dx_j */
    yoke_vector *rate;      /* the eddy viscosity over (Cw width)^2; NULL without the model */
    yoke_matrix *stiffness; /* rates -> a bound on the eigenvalues of their diffusion */
};

yoke_status eddy_create(const struct transport *momentum, struct eddy *eddy);
/* Takes each component's values on the boundary, and room for a number for each cell. */
yoke_status eddy_set_boundary(struct eddy *eddy, double *const values[3], double *scratch);
yoke_status eddy_update(struct eddy *eddy);

#endif
