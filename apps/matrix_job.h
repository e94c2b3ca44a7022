/* What `yoke solve` and `yoke spmv` share. Rank 0 reads, writes and prints; the others start with no rows. */
#ifndef YOKE_APPS_MATRIX_JOB_H
#define YOKE_APPS_MATRIX_JOB_H

#include "shared.h"

/* It points into itself, so do not copy it. */
struct matrix_job {
    struct run_settings settings;
    const char *matrix_path, *format;
    yoke_matrix_options matrix_options;
    struct command_option options[4];

    yoke_runtime *runtime;
    int rank, ranks;
    yoke_csr csr;
    double start_seconds, read_seconds; /* spent on starting the runtime, and on reading files */
};

void matrix_job_init(struct matrix_job *job);
/* Completes matrix_options, and starts the runtime on all the launcher's ranks. */
yoke_status matrix_job_start(struct matrix_job *job);
/* This rank's rows, to pass to the library. Free job->csr as soon as it has them. */
const yoke_csr *matrix_job_rows(struct matrix_job *job);
/* Reads a vector that must have one number for each of the matrix's `length` "rows" or "columns". */
yoke_status matrix_job_read_vector(const struct matrix_job *job, const char *path, int64_t length,
                                   const char *axis, yoke_array *vector);
/* Prints the matrix's size and where it ran; or, with --json, those and `report`, which it frees. */
yoke_status matrix_job_report(const struct matrix_job *job, const yoke_matrix_info *info, json_t *report);
/* Frees everything. Gives all ranks the same status, and leaves only rank 0 a message. */
yoke_status matrix_job_finish(struct matrix_job *job, yoke_status status);

/* A float64 array with one axis, whose values are not set. */
yoke_status create_vector(int64_t length, yoke_array *vector);

#endif
