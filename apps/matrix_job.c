/* What `yoke solve` and `yoke spmv` share: options, ranks, vectors' lengths and part of the report. */
#include "matrix_job.h"

#include <inttypes.h>
#include <math.h>

void matrix_job_init(struct matrix_job *job)
{
    *job = (struct matrix_job){
        .rank = yoke_launcher_rank(NULL),
        .options = {
            {"format", 0, "csr|sell", "how to store the matrix (default: chosen for each block)",
             .text = &job->format},
            {"no-overlap", .help = "wait for other ranks' values before starting a product",
             .flag = &job->matrix_options.no_overlap},
            {"keep-order", .help = "do not reorder the rows within a rank",
             .flag = &job->matrix_options.keep_order},
        }};
    run_settings_init(&job->settings);
    job->settings.scheduler = "hybrid-tabu";
    job->settings.join_launcher = true;
}

static const char *format_name(int format)
{
    return format == YOKE_FORMAT_CSR ? "csr" : format == YOKE_FORMAT_SELL ? "sell" : NULL;
}

yoke_status matrix_job_start(struct matrix_job *job)
{
    int format;
    YOKE_TRY(parse_choice("format", job->format, format_name, &format));
    const double start = clock_seconds();
    YOKE_TRY(run_settings_start(&job->settings, &job->runtime));
    job->start_seconds = clock_seconds() - start;
    job->rank = yoke_runtime_rank(job->runtime, &job->ranks);
    job->matrix_options.format = format;
    job->matrix_options.fix_alpha = !isnan(job->settings.alpha);
    job->matrix_options.alpha = job->matrix_options.fix_alpha ? job->settings.alpha : 0;
    job->matrix_options.partition = job->ranks > 1;
    return YOKE_OK;
}

const yoke_csr *matrix_job_rows(struct matrix_job *job)
{
    static const int32_t no_entries = 0;
    static yoke_csr no_rows = {.row_starts = &no_entries};
    no_rows.columns = job->csr.columns;
    return job->rank == 0 ? &job->csr : &no_rows;
}

yoke_status matrix_job_read_vector(const struct matrix_job *job, const char *path, int64_t length,
                                   const char *axis, yoke_array *vector)
{
    YOKE_TRY(yoke_array_read_vector(path, vector));
    if (vector->shape.size[0] != length)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has %" PRId64 " numbers, but %s has %" PRId64 " %s", path,
                         vector->shape.size[0], job->matrix_path, length, axis);
    return YOKE_OK;
}

static void print_matrix(const struct matrix_job *job, const yoke_matrix_info *info)
{
    printf("matrix    %" PRId64 " by %" PRId64 " with %" PRId64 " nonzeros, read in %.3g s\n", info->rows,
           info->columns, info->nonzeros, job->read_seconds);
    printf("ran       under %s on %d rank%s; %s%d block%s", yoke_runtime_scheduler(job->runtime), job->ranks,
           job->ranks > 1 ? "s" : "", job->ranks > 1 ? "rank 0 has " : "", info->blocks,
           info->blocks == 1 ? "" : "s");
    if (!isnan(info->alpha))
        printf(", alpha %.3f", info->alpha);
    fputs(", block runs", stdout);
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        if (uses_device(job->runtime, device))
            printf(" %s %" PRId64, yoke_device_name(device), info->block_runs[device]);
    putchar('\n');
}

yoke_status matrix_job_report(const struct matrix_job *job, const yoke_matrix_info *info, json_t *report)
{
    if (!job->settings.json) {
        json_decref(report);
        print_matrix(job, info);
        return YOKE_OK;
    }
    json_auto_t *common = json_pack("{sI sI sI sf sf si so si so}", "rows", (json_int_t)info->rows, "columns",
                                    (json_int_t)info->columns, "nonzeros", (json_int_t)info->nonzeros,
                                    "read_seconds", job->read_seconds, "start_seconds", job->start_seconds,
                                    "ranks", job->ranks, "alpha", json_finite(info->alpha), "blocks",
                                    info->blocks, "block_runs", json_per_device(info->block_runs));
    json_object_update(report, common);
    return print_json(report, job->runtime);
}

yoke_status matrix_job_finish(struct matrix_job *job, yoke_status status)
{
    yoke_csr_free(&job->csr);
    if (status != YOKE_OK && !job->runtime && job->rank != 0) /* the ranks never met, and rank 0 says why */
        yoke_error_set("%s", "");
    return run_settings_stop_ranks(job->runtime, status);
}

yoke_status create_vector(int64_t length, yoke_array *vector)
{
    return yoke_array_create(&(yoke_shape){1, {length}}, YOKE_FLOAT64, vector);
}
