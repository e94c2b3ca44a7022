/* `yoke spmv`: multiplies a Matrix Market file by a vector, and times the product. */
#include "matrix_job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct job {
    struct matrix_job base;
    const char *input_path, *output_path;
    int64_t repeat, timing_count;

    yoke_array input, output, timings;
    yoke_matrix *matrix, *column_owner;
    yoke_vector *x, *y;
    double setup_seconds;
};

static yoke_status parse(const struct command *command, int argc, char **argv, struct job *job)
{
    const struct command_option options[] = {
        {"output", 'o', "Y", "where to write the product: .npy, .mtx or text", .text = &job->output_path},
        {"repeat", 0, "N", "multiply N times, and report the median time", .integer = &job->repeat, .min = 1,
         .max = 1e7},
        {0}};
    const char *operands[2];
    YOKE_TRY(parse_arguments(
        command, argc, argv,
        (const struct command_option *[]){options, job->base.options, job->base.settings.options, NULL},
        operands, 2));
    job->base.matrix_path = operands[0];
    job->input_path = operands[1];
    return job->output_path ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "name the output file with -o Y");
}

static yoke_status read_inputs(struct job *job)
{
    struct matrix_job *base = &job->base;
    YOKE_TRY(check_output(job->output_path, (const char *[]){base->matrix_path, job->input_path, NULL}));
    const double start = clock_seconds();
    YOKE_TRY(yoke_csr_read(base->matrix_path, &base->csr));
    YOKE_TRY(matrix_job_read_vector(base, job->input_path, base->csr.columns, "columns", &job->input));
    base->read_seconds = clock_seconds() - start;
    return YOKE_OK;
}

/* A rectangular matrix's x would be shared out between the ranks, but rank 0 has all of it. So its space is
 * made as that of an empty matrix's rows. */
static yoke_status keep_columns_on_rank_0(struct job *job)
{
    struct matrix_job *base = &job->base;
    const int64_t rows = base->rank == 0 ? base->csr.columns : 0;
    int32_t *starts = calloc(rows + 1, sizeof *starts);
    base->matrix_options.partition = false;
    yoke_status status =
        yoke_runtime_agree(base->runtime, starts ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory"));
    if (status == YOKE_OK)
        status = yoke_matrix_create(base->runtime, &(yoke_csr){rows, .row_starts = starts},
                                    &base->matrix_options, &job->column_owner);
    free(starts);
    if (status == YOKE_OK)
        base->matrix_options.column_space = yoke_matrix_row_space(job->column_owner);
    return status;
}

static yoke_status allocate_results(struct job *job)
{
    YOKE_TRY(create_vector(job->base.csr.rows, &job->output));
    return create_vector(job->repeat, &job->timings);
}

static yoke_status set_up(struct job *job)
{
    struct matrix_job *base = &job->base;
    const double start = clock_seconds();
    YOKE_TRY(yoke_runtime_agree(base->runtime, allocate_results(job)));
    double shape[2] = {(double)base->csr.rows, (double)base->csr.columns};
    YOKE_TRY(yoke_runtime_broadcast(base->runtime, shape, 2));
    base->csr.columns = (int64_t)shape[1];
    if (base->ranks > 1 && shape[0] != shape[1])
        YOKE_TRY(keep_columns_on_rank_0(job));
    YOKE_TRY(yoke_matrix_create(base->runtime, matrix_job_rows(base), &base->matrix_options, &job->matrix));
    yoke_csr_free(&base->csr);
    YOKE_TRY(yoke_vector_create(yoke_matrix_column_space(job->matrix), &job->x));
    YOKE_TRY(yoke_vector_create(yoke_matrix_row_space(job->matrix), &job->y));
    YOKE_TRY(yoke_vector_set(job->x, job->input.data));
    yoke_array_free(&job->input);
    job->setup_seconds = clock_seconds() - start;
    return YOKE_OK;
}

/* A GPU takes less time over a product than the news of its end takes, so it is timed over several. */
static int64_t burst_of(const struct job *job)
{
    const bool on_device = job->base.ranks == 1 && yoke_matrix_get_info(job->matrix).alpha == 0;
    return on_device ? (int64_t)fmin(job->repeat / 8.0 + 1, 100) : 1;
}

static yoke_status time_products(struct job *job)
{
    double *seconds = job->timings.data;
    for (int64_t done = 0; done < job->repeat;) {
        const int64_t before = done, end = done + burst_of(job);
        const double start = clock_seconds();
        for (; done < end && done < job->repeat; done++)
            YOKE_TRY(yoke_matrix_multiply(job->matrix, job->x, job->y));
        YOKE_TRY(yoke_space_rebalance(yoke_matrix_row_space(job->matrix)));
        seconds[job->timing_count++] = (clock_seconds() - start) / (double)(done - before);
        if (job->base.rank == 0 && 100 * done / job->repeat > 100 * before / job->repeat)
            show_progress("multiplying", done, job->repeat);
    }
    return YOKE_OK;
}

static yoke_status write_results(struct job *job, const yoke_matrix_info *info)
{
    for (int64_t row = 0; row < info->rows; row++)
        if (!isfinite(((const double *)job->output.data)[row]))
            return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "row %" PRId64 " of the product overflows; scale %s or %s",
                             row + 1, job->base.matrix_path, job->input_path);
    YOKE_TRY(yoke_array_write_vector(job->output_path, &job->output));
    const double seconds = median(job->timings.data, job->timing_count);
    YOKE_TRY(matrix_job_report(
        &job->base, info, json_pack("{sf sf}", "seconds", seconds, "setup_seconds", job->setup_seconds)));
    if (!job->base.settings.json)
        printf("time      set-up %.3g s, %sproduct %.3g ms (%.3g GFLOP/s)\nwrote     %s\n",
               job->setup_seconds, job->repeat > 1 ? "median " : "", 1e3 * seconds,
               2e-9 * info->nonzeros / seconds, job->output_path);
    return YOKE_OK;
}

static yoke_status run_job(struct job *job)
{
    struct matrix_job *base = &job->base;
    YOKE_TRY(matrix_job_start(base));
    YOKE_TRY(yoke_runtime_agree(base->runtime, base->rank == 0 ? read_inputs(job) : YOKE_OK));
    YOKE_TRY(set_up(job));
    YOKE_TRY(yoke_runtime_begin(base->runtime));
    const yoke_status status = time_products(job);
    yoke_runtime_end(base->runtime);
    YOKE_TRY(status);
    const yoke_matrix_info info = yoke_matrix_get_info(job->matrix);
    YOKE_TRY(yoke_vector_get(job->y, job->output.data));
    return base->rank == 0 ? write_results(job, &info) : YOKE_OK;
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {.repeat = 1};
    matrix_job_init(&job.base);
    yoke_status status = parse(command, argc, argv, &job);
    if (status == YOKE_OK)
        status = run_job(&job);
    yoke_vector_destroy(job.x);
    yoke_vector_destroy(job.y);
    yoke_matrix_destroy(job.matrix);
    yoke_matrix_destroy(job.column_owner);
    yoke_array_free(&job.input);
    yoke_array_free(&job.output);
    yoke_array_free(&job.timings);
    return matrix_job_finish(&job.base, status);
}

const struct command spmv_command = {
    .name = "spmv",
    .operands = "A.mtx X -o Y",
    .summary = "Multiply a sparse matrix by a vector, and time the product.",
    .example = "yoke spmv A.mtx x.npy -o y.npy --repeat 100",
    .run = run,
};
