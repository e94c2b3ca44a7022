/* Solves each step's pressure equation: multigrid and conjugate gradients, from the best blend of the last
 * few solutions (Fischer, 1998). */
#ifndef YOKE_APPS_FLOW_POISSON_H
#define YOKE_APPS_FLOW_POISSON_H

#include "algebra.h"

#define HISTORY 6

struct poisson {
    struct algebra *algebra;
    yoke_solver *solver;
    yoke_matrix *laplacian, *inflow; /* L, and the net flux into each cell */
    double tolerance;                /* of the cells' net fluxes, over the faces' fluxes, both as 2-norms */
    double mean_factor;              /* 1 / cells if L ignores a constant, else 0 */

    yoke_vector *history[HISTORY]; /* newest first */
    double gram[HISTORY][HISTORY]; /* history[i] . L history[j] */
    bool gram_is_pending;          /* its first row is still in `gram_row` */
    yoke_vector *solution, *spare; /* the solution is history[0] or the spare */

    yoke_vector *b, *r, *direction, *work;
    yoke_scalar *overlaps, *gram_row, *residual, *curvature, *rz[2];
    int64_t iterations; /* of all solves */
};

/* Given the fields down to `mean_factor`. */
yoke_status poisson_prepare(struct poisson *poisson);
/* L solution = the net inflow of `flux`, whose squares sum to `squares`. If they are not finite, it is 0. */
yoke_status poisson_solve(struct poisson *poisson, yoke_vector *flux, yoke_scalar *squares);
/* Brings `gram` up to date. */
yoke_status poisson_settle(struct poisson *poisson);

#endif
