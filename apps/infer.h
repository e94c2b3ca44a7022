/* What the parts of `yoke infer` share. */
#ifndef YOKE_APPS_INFER_H
#define YOKE_APPS_INFER_H

#include "infer_files.h"
#include "shared.h"

struct infer_job {
    struct run_settings settings;
    const char *model_path;
    const char *const *input_words;
    const char *output_words[YOKE_MAX_PORTS + 1];
    int64_t steps, heads, repeat; /* 0 steps: not given */
    yoke_precision precision;

    yoke_runtime *runtime;
    int rank, ranks;
    yoke_model *model;
    yoke_meter *meter;
    const char *output_paths[YOKE_MAX_PORTS];
    struct model_arrays arrays;
    double *call_seconds, load_seconds;
    yoke_energy energy; /* of one call */
};

/* The rest of a line about the latest call. */
void print_infer_call(FILE *stream, const struct infer_job *job, double seconds);
/* All ranks call it, and rank 0 prints. */
yoke_status report_infer_job(struct infer_job *job);

#endif
