/* Smoothed-aggregation multigrid (Vanek, Mandel and Brezina, 1996). */
#ifndef YOKE_SRC_SPARSE_AMG_H
#define YOKE_SRC_SPARSE_AMG_H

#include "solver.h"

#define MAX_LEVELS 25

/* Its matrices hold floats, and its vectors doubles, so the cycle is still a fixed symmetric operator. */
struct level {
    yoke_space *space;
    yoke_matrix *a, *prolongation, *restriction; /* the last two lead from and to the next level */
    yoke_matrix *inverse;                        /* of a last level that is small enough */
    yoke_vector *inverse_diagonal, *b, *x, *guess;
    double radius; /* of the spectrum of A over its diagonal */
};

struct amg {
    struct preconditioner head;
    struct level levels[MAX_LEVELS];
};

yoke_status amg_cycle(struct preconditioner *self, yoke_vector *r, yoke_vector *z, yoke_scalar *rz);

/* Groups strongly coupled rows, and smooths the piecewise constant interpolation from the groups by a
 * Jacobi step of this weight. `inverse_roots` holds 1 / sqrt|diagonal|, or 0, with ghosts. Unless `kinds`
 * points to NULL, it holds which of a node's unknowns each row is; only like unknowns are grouped, and it is
 * replaced by the groups' kinds. */
yoke_status make_prolongation(const struct csr *a, const double *inverse_roots, double weight, double **kinds,
                              struct csr *prolong);
/* Changes all four, if the coarse level is too small for so many ranks. */
yoke_status pool_ranks(struct csr *coarse, struct csr *prolong, struct csr *restriction, double **kinds);
/* A generalised inverse of a small matrix whose rows are all on one rank. */
yoke_status invert_densely(const struct csr *a, const double *scales, struct csr *inverse);

#endif
