/* Times Yoke's C interface as a program would call it, and prints a JSON object. Each rank takes an equal run
 * of the samples or rows.
 *
 *   caller forecast MODEL IN.npy OUT.npy STEPS REPEAT
 *   caller solve A.mtx B.npy X.npy */
#include <yoke/yoke.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct job {
    yoke_runtime *runtime;
    int rank, ranks;
    int64_t first;
    yoke_array input, output;
    yoke_model *model;
    yoke_csr matrix;
    yoke_solver *solver;
};

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static yoke_status read_own_rows(struct job *job, const char *path, yoke_type type)
{
    yoke_shape shape;
    YOKE_TRY(yoke_array_read_shape(path, type, &shape));
    job->first = shape.size[0] * job->rank / job->ranks;
    const int64_t end = shape.size[0] * (job->rank + 1) / job->ranks;
    return yoke_array_read_rows(path, type, job->first, end - job->first, &job->input);
}

static yoke_status write_output(const struct job *job, const char *path)
{
    yoke_output *file = NULL;
    YOKE_TRY(yoke_runtime_agree(job->runtime, job->rank == 0 ? yoke_output_open(path, &file) : YOKE_OK));
    return yoke_array_commit_rows(job->runtime, &job->output, file);
}

static yoke_status forecast(struct job *job, char **words)
{
    const int64_t steps = strtol(words[3], NULL, 10), repeat = strtol(words[4], NULL, 10);
    YOKE_TRY(yoke_model_load(job->runtime, words[0], NULL, &job->model));
    YOKE_TRY(read_own_rows(job, words[1], YOKE_FLOAT32));
    const int64_t *size = job->input.shape.size;
    YOKE_TRY(yoke_array_create(&(yoke_shape){3, {size[0], steps, size[2]}}, YOKE_FLOAT32, &job->output));
    for (int64_t call = 0; call < repeat; call++) {
        const double start = now_seconds();
        YOKE_TRY(yoke_model_forecast(job->model, job->input.data, size[0], size[1], steps, job->output.data));
        if (job->rank == 0)
            printf("%s%g%s", call ? ", " : "{\"calls\": [", now_seconds() - start,
                   call + 1 < repeat ? "" : "]}\n");
    }
    return write_output(job, words[2]);
}

/* Makes the matrix's row starts count from this rank's first entry. */
static yoke_csr own_rows(struct job *job)
{
    const int64_t rows = job->input.shape.size[0];
    int32_t *starts = (int32_t *)job->matrix.row_starts + job->first;
    const int32_t skipped = starts[0];
    for (int64_t row = 0; row <= rows; row++)
        starts[row] -= skipped;
    return (yoke_csr){rows, .row_starts = starts,
                      .column_indices = (const int32_t *)job->matrix.column_indices + skipped,
                      .values = job->matrix.values + skipped};
}

static yoke_status solve(struct job *job, char **words)
{
    YOKE_TRY(yoke_csr_read(words[0], &job->matrix));
    YOKE_TRY(read_own_rows(job, words[1], YOKE_FLOAT64));
    YOKE_TRY(yoke_array_create(&job->input.shape, YOKE_FLOAT64, &job->output));
    const yoke_csr rows = own_rows(job);
    YOKE_TRY(yoke_runtime_agree(job->runtime, YOKE_OK)); /* so that the ranks start together */
    const double start = now_seconds();
    YOKE_TRY(yoke_solver_create(job->runtime, &rows, NULL, &job->solver));
    YOKE_TRY(yoke_solver_solve(job->solver, job->input.data, job->output.data));
    if (job->rank == 0)
        printf("{\"total_seconds\": %g, \"iterations\": %" PRId64 "}\n", now_seconds() - start,
               yoke_solver_get_report(job->solver)->iterations);
    return write_output(job, words[2]);
}

static yoke_status run(struct job *job, int argc, char **argv)
{
    const bool forecasts = argc == 7 && strcmp(argv[1], "forecast") == 0;
    if (!forecasts && (argc != 5 || strcmp(argv[1], "solve") != 0))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the first lines of bench/survey/caller.c show the usage");
    YOKE_TRY(yoke_runtime_create(&(yoke_runtime_options){"cpu", .join_launcher = true}, &job->runtime));
    job->rank = yoke_runtime_rank(job->runtime, &job->ranks);
    return forecasts ? forecast(job, argv + 2) : solve(job, argv + 2);
}

int main(int argc, char **argv)
{
    struct job job = {0};
    const yoke_status status = run(&job, argc, argv);
    if (status != YOKE_OK)
        fprintf(stderr, "caller: %s\n", yoke_error_message());
    yoke_solver_destroy(job.solver);
    yoke_model_destroy(job.model);
    yoke_csr_free(&job.matrix);
    yoke_array_free(&job.input);
    yoke_array_free(&job.output);
    yoke_runtime_destroy(job.runtime);
    return status;
}
