/* Chooses the method and the preconditioner from the matrix, and what to try if they fail. */
#include "solver.h"

/* Below this, multigrid's set-up takes longer than a whole solve with incomplete factors. */
#define MIN_MULTIGRID_ROWS 5000
/* Aggregation assumes that the hard errors are locally constant, as they are for diffusion. */
#define MAX_MULTIGRID_POSITIVE_SHARE 0.15

yoke_reason attempt_obstacle(const struct traits *traits, struct attempt attempt)
{
    const bool needs_definite = attempt.method == YOKE_CG || attempt.preconditioner == YOKE_FSAI;
    if (traits->zero_diagonal && attempt.preconditioner != YOKE_NO_PRECONDITIONER)
        return YOKE_ZERO_DIAGONAL;
    if (needs_definite && !traits->symmetric)
        return YOKE_NONSYMMETRIC_MATRIX;
    return needs_definite && traits->diagonal_sign == 0 ? YOKE_INDEFINITE_MATRIX : YOKE_CONVERGED;
}

static yoke_preconditioner best_preconditioner(const yoke_solver *solver)
{
    const struct traits *traits = &solver->traits;
    if (traits->zero_diagonal)
        return YOKE_NO_PRECONDITIONER;
    if (solver->matrix->rows < MIN_MULTIGRID_ROWS || traits->diagonal_sign == 0)
        return YOKE_ILU;
    if (traits->positive_share <= MAX_MULTIGRID_POSITIVE_SHARE ||
        (traits->symmetric && traits->unknowns_per_node > 1))
        return YOKE_AMG;
    /* Triangular solves leave most of an accelerator idle. */
    return traits->symmetric ? YOKE_FSAI : YOKE_ILU;
}

int list_attempts(const yoke_solver *solver, struct attempt attempts[MAX_ATTEMPTS])
{
    const struct traits *traits = &solver->traits;
    const bool may_be_definite = traits->symmetric && traits->diagonal_sign != 0 && !traits->zero_diagonal;
    const yoke_method first = may_be_definite ? YOKE_CG : traits->zero_diagonal ? YOKE_GMRES : YOKE_BICGSTAB;
    const yoke_preconditioner best = best_preconditioner(solver);
    const yoke_preconditioner sturdy = traits->zero_diagonal ? YOKE_NO_PRECONDITIONER : YOKE_ILU;
    const yoke_preconditioner plain = traits->zero_diagonal ? YOKE_NO_PRECONDITIONER : YOKE_JACOBI;
    const struct attempt wishes[MAX_ATTEMPTS] = {{first, best},
                                                 {first, may_be_definite ? plain : sturdy},
                                                 {YOKE_GMRES, sturdy},
                                                 {YOKE_BICGSTAB, plain}};

    int count = 0;
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        const yoke_solver_options *options = &solver->options;
        const struct attempt attempt = {options->method ? options->method : wishes[i].method,
                                        options->preconditioner ? options->preconditioner
                                                                : wishes[i].preconditioner};
        bool is_new = true;
        for (int j = 0; j < count; j++)
            is_new &=
                attempts[j].method != attempt.method || attempts[j].preconditioner != attempt.preconditioner;
        if (is_new)
            attempts[count++] = attempt;
    }
    return count;
}

yoke_status prepare_attempt(yoke_solver *solver, struct attempt attempt)
{
    static preconditioner_maker *const makers[] = {[YOKE_NO_PRECONDITIONER] = make_identity,
                                                   [YOKE_JACOBI] = make_jacobi,
                                                   [YOKE_FSAI] = make_fsai,
                                                   [YOKE_ILU] = make_ilu,
                                                   [YOKE_AMG] = make_amg};
    solver->report.method = attempt.method;
    solver->report.preconditioner = attempt.preconditioner;
    solver->report.constant_null_space = solver->traits.constant_null_space;
    if (attempt_obstacle(&solver->traits, attempt) != YOKE_CONVERGED ||
        solver->preconditioner_kind == attempt.preconditioner)
        return YOKE_OK;
    if (solver->preconditioner)
        solver->preconditioner->destroy(solver->preconditioner);
    solver->preconditioner_kind = YOKE_PRECONDITIONER_DEFAULT;
    struct preconditioner *made;
    const yoke_status status = makers[attempt.preconditioner](solver, &made);
    solver->preconditioner = made;
    YOKE_TRY(status);
    YOKE_TRY(comm_check(solver->engine->comm));
    solver->preconditioner_kind = attempt.preconditioner;
    solver->report.levels = made->levels;
    solver->report.operator_complexity = made->operator_complexity;
    return YOKE_OK;
}

#define NAME_OF(value, ...)                           \
    static const char *const names[] = {__VA_ARGS__}; \
    return (size_t)(value) < sizeof names / sizeof *names ? names[value] : NULL

const char *yoke_method_name(yoke_method method)
{
    NAME_OF(method, "default", "cg", "bicgstab", "gmres");
}

const char *yoke_preconditioner_name(yoke_preconditioner preconditioner)
{
    NAME_OF(preconditioner, "default", "none", "jacobi", "fsai", "ilu", "amg");
}

const char *yoke_reason_name(yoke_reason reason)
{
    NAME_OF(reason, "converged", "max_iterations", "zero_diagonal", "indefinite_matrix",
            "indefinite_preconditioner", "nonsymmetric_matrix", "stagnation", "rounding_floor", "breakdown",
            "not_finite", "incompatible_rhs", "divergence");
}
