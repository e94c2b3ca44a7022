/* Solves A x = b for a sparse A, on all of a runtime's devices and ranks. */
#ifndef YOKE_SOLVER_H
#define YOKE_SOLVER_H

#include <yoke/sparse.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_solver yoke_solver;

typedef enum yoke_method { YOKE_METHOD_DEFAULT, YOKE_CG, YOKE_BICGSTAB, YOKE_GMRES } yoke_method;

typedef enum yoke_preconditioner {
    YOKE_PRECONDITIONER_DEFAULT,
    YOKE_NO_PRECONDITIONER,
    YOKE_JACOBI,
    YOKE_FSAI, /* a factored approximate inverse */
    YOKE_ILU,  /* ILU(0) on fixed diagonal blocks */
    YOKE_AMG   /* smoothed-aggregation multigrid */
} yoke_preconditioner;

typedef enum yoke_reason {
    YOKE_CONVERGED,
    YOKE_MAX_ITERATIONS,
    YOKE_ZERO_DIAGONAL,             /* which the preconditioner must divide by */
    YOKE_INDEFINITE_MATRIX,         /* under CG */
    YOKE_INDEFINITE_PRECONDITIONER, /* under CG */
    YOKE_NONSYMMETRIC_MATRIX,       /* under CG or FSAI */
    YOKE_STAGNATION,
    YOKE_ROUNDING_FLOOR, /* double precision cannot make b - A x any smaller */
    YOKE_BREAKDOWN,
    YOKE_NOT_FINITE,
    YOKE_INCOMPATIBLE_RHS, /* b is not in the range of a singular A */
    YOKE_DIVERGENCE
} yoke_reason;

typedef struct yoke_solver_options {
    /* What is left as the default is chosen from the matrix; if that choice fails, a sturdier one follows. */
    yoke_method method;
    yoke_preconditioner preconditioner;
    double rtol;            /* stop at |b - A x| <= rtol |b|; 0: 1e-8 */
    int64_t max_iterations; /* 0: 100,000 */
    int restart;            /* of GMRES; 0: 30 */
    int unknowns_per_node;  /* that follow one another, such as 3 in elasticity; 0: found from the pattern */
    bool warm_start;        /* start from the x that is passed, not from zero */
    /* If A maps constants to zero, as with pure Neumann conditions, x gets a mean of zero, and a b whose
     * mean is not zero is incompatible. This subtracts that mean instead. */
    bool remove_rhs_mean;
    yoke_matrix_options matrix; /* for yoke_solver_create */
    /* Called on every rank after each iteration, with the method's own estimate. On one accelerator, CG
     * leaves out up to 15 calls in a row. */
    void (*monitor)(void *context, int64_t iteration, double relative_residual);
    void *monitor_context;
} yoke_solver_options;

typedef struct yoke_solve_report {
    yoke_reason reason;
    int64_t iterations;
    double relative_residual; /* |b - A x| / |b|, recomputed from the x that is returned */
    yoke_method method;       /* whose outcome this is; before a solve, the first that will */
    yoke_preconditioner preconditioner;
    bool constant_null_space;
    int levels;                 /* of multigrid */
    double operator_complexity; /* all levels' nonzeros over the matrix's */
} yoke_solve_report;

/* Copies the matrix, and sets up the preconditioner. `options` may be NULL. */
YOKE_API yoke_status yoke_solver_create(yoke_runtime *runtime, const yoke_csr *csr,
                                        const yoke_solver_options *options, yoke_solver **solver);
/* Takes new values. Keeping the preconditioner is much cheaper, and good while they change little. */
YOKE_API yoke_status yoke_solver_update(yoke_solver *solver, const yoke_csr *csr, bool keep_preconditioner);
YOKE_API void yoke_solver_destroy(yoke_solver *solver);

/* b and x are this rank's rows. Unless it converges it returns YOKE_ERROR_NUMERICAL, with the reason in the
 * report and in x the best result of the attempts, or the start if they made it worse. */
YOKE_API yoke_status yoke_solver_solve(yoke_solver *solver, const double *b, double *x);
/* The same for vectors on the row space of yoke_solver_matrix, which stay on their devices. */
YOKE_API yoke_status yoke_solver_solve_vectors(yoke_solver *solver, yoke_vector *b, yoke_vector *x);
/* For an iteration of your own: z = M r with the solver's preconditioner, and rz = r . z. Like the operations
 * of sparse.h, it only submits tasks. */
YOKE_API yoke_status yoke_solver_precondition(yoke_solver *solver, yoke_vector *r, yoke_vector *z,
                                              yoke_scalar *rz);
YOKE_API const yoke_solve_report *yoke_solver_get_report(const yoke_solver *solver);
/* It stays the solver's. */
YOKE_API yoke_matrix *yoke_solver_matrix(const yoke_solver *solver);

/* "cg", "amg", "zero_diagonal" and so on; NULL past the last value. */
YOKE_API const char *yoke_method_name(yoke_method method);
YOKE_API const char *yoke_preconditioner_name(yoke_preconditioner preconditioner);
YOKE_API const char *yoke_reason_name(yoke_reason reason);

#ifdef __cplusplus
}
#endif

#endif
