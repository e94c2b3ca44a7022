/* The life cycle of a solver. */
#include "solver.h"

#include <inttypes.h>
#include <stdlib.h>

static yoke_status take_options(yoke_solver_options *options)
{
    if (!yoke_method_name(options->method) || !yoke_preconditioner_name(options->preconditioner))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the method or the preconditioner is not one of Yoke's");
    if (!(options->rtol >= 0 && options->rtol < 1))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "rtol is %g, but must be above 0 and below 1", options->rtol);
    if (options->max_iterations < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "max_iterations is %" PRId64, options->max_iterations);
    if (options->restart < 0 || options->restart > MAX_RESTART)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "restart is %d, but must be from 1 to %d", options->restart,
                         MAX_RESTART);
    if (options->unknowns_per_node < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "unknowns_per_node is %d", options->unknowns_per_node);
    options->rtol = options->rtol > 0 ? options->rtol : 1e-8;
    options->max_iterations = options->max_iterations ? options->max_iterations : 100000;
    options->restart = options->restart ? options->restart : 30;
    return YOKE_OK;
}

static yoke_status study_matrix(yoke_solver *solver)
{
    YOKE_TRY(find_traits(&solver->host, &solver->traits));
    YOKE_TRY(find_unknowns_per_node(solver, &solver->traits.unknowns_per_node));
    struct attempt attempts[MAX_ATTEMPTS];
    const int count = list_attempts(solver, attempts);
    solver->attempt = smaller(solver->attempt, count - 1);
    return prepare_attempt(solver, attempts[solver->attempt]);
}

static yoke_status set_up(yoke_solver *solver, const yoke_csr *csr)
{
    YOKE_TRY(take_options(&solver->options));
    YOKE_TRY(matrix_import(solver->engine, csr, &solver->options.matrix, &solver->host, &solver->matrix));
    solver->space = solver->matrix->row_space;
    if (solver->matrix->column_space != solver->space)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "a solver needs a square matrix on one space, not %" PRId64 " by %" PRId64,
                         solver->matrix->rows, solver->matrix->columns);
    YOKE_TRY(study_matrix(solver));
    YOKE_TRY(vector_create(solver->space, &solver->b));
    YOKE_TRY(vector_create(solver->space, &solver->r));
    YOKE_TRY(vector_create(solver->space, &solver->best_x));
    return vector_create(solver->space, &solver->own_x);
}

static void leave_runtime(void *context)
{
    yoke_solver *solver = context;
    if (solver->preconditioner)
        solver->preconditioner->destroy(solver->preconditioner);
    for (size_t i = 0; i < sizeof solver->vectors / sizeof *solver->vectors; i++)
        yoke_vector_destroy(solver->vectors[i]);
    for (int i = 0; i < SOLVER_SCALARS; i++)
        yoke_scalar_destroy(solver->scalars[i]);
    yoke_vector_destroy(solver->b);
    yoke_vector_destroy(solver->r);
    yoke_vector_destroy(solver->own_x);
    yoke_vector_destroy(solver->best_x);
    yoke_matrix_destroy(solver->matrix);
    csr_free(&solver->host);
    runtime_remove_tenant(&solver->tenant);
    *solver = (yoke_solver){solver->runtime, .report = solver->report};
}

yoke_status yoke_solver_create(yoke_runtime *runtime, const yoke_csr *csr, const yoke_solver_options *options,
                               yoke_solver **created)
{
    struct engine *engine;
    *created = NULL;
    YOKE_TRY(engine_enter(runtime, &engine));
    yoke_solver *solver = calloc(1, sizeof *solver);
    if (!solver)
        return engine_leave(engine, YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a solver"));
    solver->runtime = runtime_hold(runtime);
    solver->engine = engine;
    solver->tenant = (struct runtime_tenant){leave_runtime, .context = solver};
    runtime_add_tenant(runtime, &solver->tenant);
    if (options)
        solver->options = *options;
    const yoke_status status = engine_leave(engine, set_up(solver, csr));
    if (status == YOKE_OK)
        *created = solver;
    else
        yoke_solver_destroy(solver);
    return status;
}

static yoke_status update(yoke_solver *solver, const yoke_csr *csr, bool keep_preconditioner)
{
    SCOPED_CSR host = {0};
    YOKE_TRY(matrix_reimport(solver->matrix, csr, &host));
    csr_free(&solver->host);
    solver->host = host;
    host = (struct csr){0};
    if (!keep_preconditioner) {
        solver->preconditioner_kind = YOKE_PRECONDITIONER_DEFAULT;
        solver->attempt = 0;
    }
    return study_matrix(solver);
}

yoke_status yoke_solver_update(yoke_solver *solver, const yoke_csr *csr, bool keep_preconditioner)
{
    struct engine *engine;
    YOKE_TRY(engine_enter(solver->runtime, &engine));
    return engine_leave(engine, update(solver, csr, keep_preconditioner));
}

void yoke_solver_destroy(yoke_solver *solver)
{
    if (!solver)
        return;
    const bool has_begun = solver->engine && yoke_runtime_begin(solver->runtime) == YOKE_OK;
    if (solver->engine)
        leave_runtime(solver);
    if (has_begun)
        yoke_runtime_end(solver->runtime);
    runtime_release(solver->runtime);
    free(solver);
}

static yoke_status reserve_here(yoke_solver *solver, int vectors, int scalars)
{
    for (int i = 0; i < vectors; i++) {
        yoke_vector **vector = &solver->vectors[i];
        if (*vector && (*vector)->host)
            continue;
        yoke_vector_destroy(*vector);
        YOKE_TRY(vector_create(solver->space, vector));
    }
    for (int i = 0; i < scalars; i++)
        if (!solver->scalars[i])
            YOKE_TRY(scalar_create(solver->engine, &solver->scalars[i]));
    return YOKE_OK;
}

yoke_status solver_reserve(yoke_solver *solver, int vectors, int scalars)
{
    YOKE_TRY(engine_drain(solver->engine));
    YOKE_TRY(reserve_here(solver, vectors, scalars));
    return comm_check(solver->engine->comm);
}

yoke_status yoke_solver_precondition(yoke_solver *solver, yoke_vector *r, yoke_vector *z, yoke_scalar *rz)
{
    if (!r || !z || r == z || r->space != solver->space || z->space != solver->space)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "r and z must be two vectors on the space of the solver's matrix");
    if (!solver->preconditioner)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the preconditioner cannot work on this matrix");
    YOKE_TRY(yoke_runtime_begin(solver->runtime));
    const yoke_status status = solver->preconditioner->apply(solver->preconditioner, r, z, rz);
    yoke_runtime_end(solver->runtime);
    return status;
}

const yoke_solve_report *yoke_solver_get_report(const yoke_solver *solver)
{
    return &solver->report;
}

yoke_matrix *yoke_solver_matrix(const yoke_solver *solver)
{
    return solver->matrix;
}
