/* `yoke solve`: solves A x = b for a Matrix Market file. */
#include "convergence.h"
#include "matrix_job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct job {
    struct matrix_job base;
    const char *rhs_path, *guess_path, *output_path, *plot_path;
    yoke_solver_options options;

    const char *rhs_source;
    yoke_array b, x;
    yoke_solver *solver;
    struct convergence convergence;
    double setup_seconds, solve_seconds;
};

static const char *method_name(int method)
{
    return yoke_method_name(method);
}

static const char *preconditioner_name(int preconditioner)
{
    return yoke_preconditioner_name(preconditioner);
}

static yoke_status parse(const struct command *command, int argc, char **argv, struct job *job)
{
    const char *method_text = NULL, *preconditioner_text = NULL;
    int64_t restart = 0;
    const struct command_option options[] = {
        {"rhs", 0, "B", "the right-hand side: .npy, .mtx or text (default: A times ones)",
         .text = &job->rhs_path},
        {"output", 'o', "X", "where to write the solution: .npy, .mtx or text", .text = &job->output_path},
        {"method", 0, "NAME", "cg, bicgstab or gmres (default: chosen from the matrix)",
         .text = &method_text},
        {"precond", 0, "NAME", "none, jacobi, fsai, ilu or amg (default: chosen from the matrix)",
         .text = &preconditioner_text},
        {"rtol", 0, "R", "stop at |b - A x| <= R |b| (default: 1e-8)", .real = &job->options.rtol},
        {"max-iterations", 0, "N", "give up after N iterations (default: 100000)",
         .integer = &job->options.max_iterations, .min = 1, .max = 1e15},
        {"restart", 0, "N", "GMRES restarts after N iterations (default: 30)", .integer = &restart, .min = 1,
         .max = 10000},
        {"guess", 0, "X", "start from this vector (default: zero)", .text = &job->guess_path},
        {"remove-mean", .help = "if A maps constants to zero, subtract b's mean",
         .flag = &job->options.remove_rhs_mean},
        {"plot", 0, "FILE.svg", "draw the residual against the iteration", .text = &job->plot_path},
        {0}};
    YOKE_TRY(parse_arguments(
        command, argc, argv,
        (const struct command_option *[]){options, job->base.options, job->base.settings.options, NULL},
        &job->base.matrix_path, 1));
    if (job->options.rtol <= 0 || job->options.rtol >= 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "--rtol takes a number above 0 and below 1, not %g",
                         job->options.rtol);
    int method, preconditioner;
    YOKE_TRY(parse_choice("method", method_text, method_name, &method));
    YOKE_TRY(parse_choice("precond", preconditioner_text, preconditioner_name, &preconditioner));
    job->options.method = method;
    job->options.preconditioner = preconditioner;
    job->options.restart = (int)restart;
    job->options.warm_start = job->guess_path;
    return YOKE_OK;
}

/* The solution may replace the guess. */
static yoke_status check_outputs(const struct job *job)
{
    const char *inputs[] = {job->base.matrix_path, job->rhs_path, NULL};
    if (job->output_path)
        YOKE_TRY(check_output(job->output_path, inputs));
    if (!job->plot_path)
        return YOKE_OK;
    if (job->output_path && strcmp(job->plot_path, job->output_path) == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "--plot and -o both name %s", job->plot_path);
    YOKE_TRY(check_output(job->plot_path, inputs));
    return check_output(job->plot_path, (const char *[]){job->guess_path, NULL});
}

static yoke_status read_inputs(struct job *job)
{
    struct matrix_job *base = &job->base;
    YOKE_TRY(check_outputs(job));
    const double start = clock_seconds();
    YOKE_TRY(yoke_csr_read(base->matrix_path, &base->csr));
    if (base->csr.rows != base->csr.columns)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s is %" PRId64 " by %" PRId64 ", and only a square system can be solved",
                         base->matrix_path, base->csr.rows, base->csr.columns);
    if (job->rhs_path)
        YOKE_TRY(matrix_job_read_vector(base, job->rhs_path, base->csr.rows, "rows", &job->b));
    if (job->guess_path)
        YOKE_TRY(matrix_job_read_vector(base, job->guess_path, base->csr.rows, "rows", &job->x));
    base->read_seconds = clock_seconds() - start;
    return YOKE_OK;
}

/* b = A x, where NULL means ones. False if every row cancels, so that b is only rounding noise. */
static bool multiply(const yoke_csr *a, const double *x, double *b)
{
    const int32_t *starts = a->row_starts, *columns = a->column_indices;
    bool significant = false;
    for (int64_t row = 0; row < a->rows; row++) {
        double sum = 0, size = 0;
        for (int32_t k = starts[row]; k < starts[row + 1]; k++) {
            const double term = x ? a->values[k] * x[columns[k]] : a->values[k];
            sum += term;
            size += fabs(term);
        }
        b[row] = sum;
        significant |= fabs(sum) > 1e-12 * size || !isfinite(size);
    }
    return significant;
}

static yoke_status make_rhs(struct job *job)
{
    const yoke_csr *a = &job->base.csr;
    YOKE_TRY(create_vector(a->rows, &job->b));
    job->rhs_source = "A*1";
    if (a->rows == 0 || multiply(a, NULL, job->b.data))
        return YOKE_OK;
    fputs("yoke: the rows sum to zero, so b is A times sin(1), sin(2), ... rather than A times ones\n",
          stderr);
    job->rhs_source = "A*sin(i)";
    yoke_array wave;
    YOKE_TRY(create_vector(a->rows, &wave));
    for (int64_t row = 0; row < a->rows; row++)
        ((double *)wave.data)[row] = sin((double)row + 1);
    multiply(a, wave.data, job->b.data);
    yoke_array_free(&wave);
    return YOKE_OK;
}

static yoke_status complete_vectors(struct job *job)
{
    if (!job->b.data)
        YOKE_TRY(make_rhs(job));
    return job->x.data ? YOKE_OK : create_vector(job->base.csr.rows, &job->x);
}

static yoke_status set_up(struct job *job)
{
    struct matrix_job *base = &job->base;
    const double start = clock_seconds();
    YOKE_TRY(yoke_runtime_agree(base->runtime, complete_vectors(job)));
    job->convergence = (struct convergence){job->options.rtol, .keep_points = job->plot_path};
    job->options.matrix = base->matrix_options;
    job->options.monitor = base->rank == 0 ? convergence_monitor : NULL;
    job->options.monitor_context = &job->convergence;
    YOKE_TRY(yoke_solver_create(base->runtime, matrix_job_rows(base), &job->options, &job->solver));
    yoke_csr_free(&base->csr);
    job->setup_seconds = clock_seconds() - start;
    return YOKE_OK;
}

static void print_outcome(const struct job *job, const yoke_solve_report *report)
{
    printf("method    %s with %s", yoke_method_name(report->method),
           yoke_preconditioner_name(report->preconditioner));
    if (report->preconditioner == YOKE_AMG)
        printf(": %d level%s, operator complexity %.2f", report->levels, report->levels == 1 ? "" : "s",
               report->operator_complexity);
    printf("\ntime      set-up %.3g s, solve %.3g s\n", job->setup_seconds, job->solve_seconds);
    printf("result    %s at iteration %" PRId64 ", with |b - A x| / |b| = %.2e\n",
           yoke_reason_name(report->reason), report->iterations, report->relative_residual);
    if (job->output_path && report->reason == YOKE_CONVERGED)
        printf("wrote     %s\n", job->output_path);
}

static yoke_status write_results(const struct job *job, const yoke_matrix_info *info)
{
    const yoke_solve_report *report = yoke_solver_get_report(job->solver);
    if (job->output_path && report->reason == YOKE_CONVERGED)
        YOKE_TRY(yoke_array_write_vector(job->output_path, &job->x));
    if (job->plot_path)
        YOKE_TRY(convergence_plot(&job->convergence, job->base.matrix_path, report, job->plot_path));
    YOKE_TRY(matrix_job_report(
        &job->base, info,
        json_pack("{sI so ss sf sf ss ss si so sb ss}", "iterations", (json_int_t)report->iterations,
                  "relative_residual", json_finite(report->relative_residual), "reason",
                  yoke_reason_name(report->reason), "setup_seconds", job->setup_seconds, "solve_seconds",
                  job->solve_seconds, "method", yoke_method_name(report->method), "preconditioner",
                  yoke_preconditioner_name(report->preconditioner), "levels", report->levels,
                  "operator_complexity", json_finite(report->operator_complexity), "constant_null_space",
                  report->constant_null_space, "rhs", job->rhs_source)));
    if (!job->base.settings.json)
        print_outcome(job, report);
    return YOKE_OK;
}

static yoke_status solve(struct job *job)
{
    const double start = clock_seconds();
    const yoke_status status = yoke_solver_solve(job->solver, job->b.data, job->x.data);
    job->solve_seconds = clock_seconds() - start;
    if (job->base.rank == 0)
        show_progress("", 1, 1);
    if (status != YOKE_OK && status != YOKE_ERROR_NUMERICAL)
        return status;
    const struct saved_message cause = save_message();
    const yoke_matrix_info info = yoke_matrix_get_info(yoke_solver_matrix(job->solver));
    if (job->base.rank == 0)
        YOKE_TRY(write_results(job, &info));
    return status == YOKE_OK ? YOKE_OK : YOKE_FAIL(status, "%s: %s", job->base.matrix_path, cause.text);
}

static yoke_status run_job(struct job *job)
{
    YOKE_TRY(matrix_job_start(&job->base));
    YOKE_TRY(yoke_runtime_agree(job->base.runtime, job->base.rank == 0 ? read_inputs(job) : YOKE_OK));
    YOKE_TRY(set_up(job));
    return solve(job);
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {.options.rtol = 1e-8, .rhs_source = "file"};
    matrix_job_init(&job.base);
    yoke_status status = parse(command, argc, argv, &job);
    if (status == YOKE_OK)
        status = run_job(&job);
    yoke_solver_destroy(job.solver);
    yoke_array_free(&job.b);
    yoke_array_free(&job.x);
    free(job.convergence.points);
    return matrix_job_finish(&job.base, status);
}

const struct command solve_command = {
    .name = "solve",
    .operands = "A.mtx",
    .summary = "Solve the sparse system A x = b.",
    .example = "yoke solve A.mtx --rhs b.npy -o x.npy --plot convergence.svg",
    .run = run,
};
