/* Solves the fusion programme with GLPK.
 *
 * GLPK prints and aborts unless hooks stop it, and after an error all of its objects must be freed. Hooks and
 * objects belong to a thread, so the solver gets a thread of its own and the host's use of GLPK is safe. */
#include "schedulers/fusion_programme.h"

#include <glpk.h>
#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>

/* Branch and bound takes seconds from about 20 layers, and soon after that it would never end. */
enum { MAX_LAYERS = 256, MAX_MILLISECONDS = 20000 };

struct solver {
    struct fusion_programme programme;
    jmp_buf on_error;
    bool *send;
    const char *failure; /* NULL once there is a plan */
};

static int column(enum fusion_variable variable, int64_t layer)
{
    return (int)(layer - 1) * FUSION_VARIABLES + (int)variable + 1;
}

static void add_row(void *context, const struct fusion_row *row)
{
    glp_prob *glpk = context;
    int columns[MAX_LAYERS + 1]; /* GLPK counts from 1 */
    double factors[MAX_LAYERS + 1];
    for (int64_t i = 0; i < row->count; i++) {
        columns[i + 1] = column(row->terms[i].variable, row->terms[i].layer);
        factors[i + 1] = row->terms[i].factor;
    }
    const int index = glp_add_rows(glpk, 1);
    glp_set_mat_row(glpk, index, (int)row->count, columns, factors);
    glp_set_row_bnds(glpk, index, GLP_LO, row->bound, 0);
}

static glp_prob *load(const struct fusion_programme *programme)
{
    const int64_t layers = programme->problem->count;
    glp_prob *glpk = glp_create_prob();
    glp_add_cols(glpk, (int)layers * FUSION_VARIABLES);
    for (int index = 1; index <= glp_get_num_cols(glpk); index++)
        glp_set_col_bnds(glpk, index, GLP_LO, 0, 0);
    for (int64_t layer = 1; layer <= layers; layer++)
        glp_set_col_kind(glpk, column(FUSION_SEND, layer), GLP_BV);
    glp_set_obj_coef(glpk, column(FUSION_END, layers), 1);
    fusion_programme_rows(programme, add_row, glpk);
    return glpk;
}

static const char *solve(const struct fusion_programme *programme, bool *send)
{
    glp_prob *glpk = load(programme);
    glp_smcp relaxation;
    glp_init_smcp(&relaxation);
    relaxation.tm_lim = MAX_MILLISECONDS;
    glp_iocp search;
    glp_init_iocp(&search);
    search.tm_lim = MAX_MILLISECONDS;
    /* With the default of 1e-5, a layer could count as sent and still leave part of its bytes unpaid for. */
    search.tol_int = 1e-10;
    search.tol_obj = 1e-10;

    int code = glp_simplex(glpk, &relaxation);
    if (code == 0)
        code = glp_intopt(glpk, &search);
    if (code == GLP_ETMLIM)
        return "it reached its time limit";
    if (code != 0 || glp_mip_status(glpk) != GLP_OPT)
        return "it met numerical trouble";
    for (int64_t layer = 1; layer <= programme->problem->count; layer++)
        send[layer - 1] = glp_mip_col_val(glpk, column(FUSION_SEND, layer)) > 0.5;
    return NULL;
}

static int swallow_text(void *context, const char *text)
{
    (void)context;
    (void)text;
    return 1;
}

static void leave_solver(void *context)
{
    longjmp(((struct solver *)context)->on_error, 1);
}

static void *run_solver(void *context)
{
    struct solver *solver = context;
    /* This also fails if GLPK was built without threads and the host is using it. */
    if (glp_init_env() != 0)
        return NULL;
    glp_term_hook(swallow_text, NULL);
    glp_error_hook(leave_solver, solver);
    if (setjmp(solver->on_error) == 0)
        solver->failure = solve(&solver->programme, solver->send);
    else
        solver->failure = "it ran out of memory or met an internal error";
    glp_free_env();
    return NULL;
}

yoke_status fusion_plan_by_glpk(const yoke_fusion_problem *problem, bool *send)
{
    if (problem->count > MAX_LAYERS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%" PRId64 " layers are too many for GLPK; use the recurrence",
                         problem->count);
    struct solver solver = {.send = send, .failure = "it could not start"};
    yoke_status status = fusion_programme_create(problem, &solver.programme);
    pthread_t thread;
    if (status == YOKE_OK && pthread_create(&thread, NULL, run_solver, &solver) == 0)
        pthread_join(thread, NULL);
    if (status == YOKE_OK && solver.failure)
        status = YOKE_FAIL(YOKE_ERROR_NUMERICAL,
                           "GLPK found no best plan for %" PRId64 " layers: %s; use the "
                           "recurrence",
                           problem->count, solver.failure);
    fusion_programme_free(&solver.programme);
    return status;
}
