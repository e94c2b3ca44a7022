/* What the iterative methods and the preconditioners share. */
#ifndef YOKE_SRC_SPARSE_SOLVER_H
#define YOKE_SRC_SPARSE_SOLVER_H

#include "src/sparse/matrix.h"

#include <yoke/solver.h>

#define MAX_RESTART 1000
#define SOLVER_SCALARS (MAX_RESTART / 4 + 8)

/* Facts about the whole matrix, the same on every rank. */
struct traits {
    bool symmetric, zero_diagonal, constant_null_space;
    int unknowns_per_node;
    int diagonal_sign;     /* 0 if it varies */
    double positive_share; /* of the off-diagonal entries' weight, that has the diagonal's sign */
};

struct preconditioner {
    /* z = M r, and rz = r . z unless that is NULL. */
    yoke_status (*apply)(struct preconditioner *self, yoke_vector *r, yoke_vector *z, yoke_scalar *rz);
    void (*destroy)(struct preconditioner *self);
    yoke_vector *diagonal; /* M itself, if it is diagonal, so that a method can fuse it */
    int levels;
    double operator_complexity;
};

/* Destroy the result even after a failure. */
typedef yoke_status preconditioner_maker(const yoke_solver *solver, struct preconditioner **made);
preconditioner_maker make_identity, make_jacobi, make_fsai, make_ilu, make_amg;

/* Allocates a zeroed preconditioner of `bytes`, which starts with a struct preconditioner. */
yoke_status preconditioner_allocate(size_t bytes, struct preconditioner head, struct preconditioner **made);

struct yoke_solver {
    yoke_runtime *runtime;
    struct runtime_tenant tenant;
    struct engine *engine; /* NULL once the runtime is destroyed */
    yoke_solver_options options;
    yoke_matrix *matrix;
    yoke_space *space;
    struct csr host;
    struct traits traits;
    struct preconditioner *preconditioner;
    yoke_preconditioner preconditioner_kind;
    int attempt; /* the first that is worth trying */
    yoke_vector *b, *r, *own_x, *best_x;
    yoke_vector *x; /* own_x, or the caller's */
    yoke_vector *vectors[MAX_RESTART + 4];
    yoke_scalar *scalars[SOLVER_SCALARS];
    yoke_solve_report report;
};

/* One run of a method, from solver->x and its residual solver->r. */
struct run {
    yoke_solver *solver;
    double b_norm, r_norm, target;
    int64_t patience;   /* iterations without progress that count as stagnation */
    double best_norm;   /* the estimate that last counted as progress, */
    int64_t best_at;    /* and its iteration */
    yoke_reason reason; /* why it stopped; YOKE_CONVERGED is only the method's own belief */
    bool wants_restart; /* it stopped only to start afresh from the true residual */
};

yoke_status run_cg(struct run *run);
yoke_status run_bicgstab(struct run *run);
yoke_status run_gmres(struct run *run);

/* Makes sure that the first so many of solver->vectors and solver->scalars exist. */
yoke_status solver_reserve(yoke_solver *solver, int vectors, int scalars);
/* Counts an iteration with this estimate of |r|, and sets `goes_on`. */
yoke_status run_step(struct run *run, double estimate, bool *goes_on);

yoke_status find_unknowns_per_node(const yoke_solver *solver, int *size);
yoke_status find_traits(const struct csr *csr, struct traits *traits);

struct attempt {
    yoke_method method;
    yoke_preconditioner preconditioner;
};
#define MAX_ATTEMPTS 4
/* What to try, in order; returns how many. */
int list_attempts(const yoke_solver *solver, struct attempt attempts[MAX_ATTEMPTS]);
/* Why an attempt cannot work on this matrix, or YOKE_CONVERGED. */
yoke_reason attempt_obstacle(const struct traits *traits, struct attempt attempt);
/* Sets up the attempt's preconditioner, unless there is an obstacle or it is the current one. */
yoke_status prepare_attempt(yoke_solver *solver, struct attempt attempt);

#endif
