/* A model of callbacks whose answers are known: sum = x[0] + x[1] + x[2] + k, and twice = 2 x. */
#ifndef YOKE_TESTS_INFER_AFFINE_H
#define YOKE_TESTS_INFER_AFFINE_H

#include "cases.h"

#include <stdatomic.h>

#define AFFINE_WIDTH 3
#define POISON (-1) /* a `k` that makes the model fail */

struct affine {
    double core_seconds; /* that a sample takes on a core */
    bool on_cores_only;
    atomic_int opened, closed, destroyed, device_chunks;
    atomic_long samples;
    void *kernels[16]; /* by worker */
};

/* The inputs are x[3] of float and k of int32; the outputs are sum of double and twice[3] of float. */
yoke_model_definition affine_define(struct affine *affine);
yoke_model *affine_create(yoke_runtime *runtime, struct affine *affine, const yoke_model_options *options);

struct affine_call {
    yoke_array inputs[2], outputs[2];
};

/* Inputs that follow from `first`, in the ports' types or in the others, and outputs of NaN. */
struct affine_call affine_prepare(int64_t first, int64_t samples, bool other_types);
/* Checks the outputs and frees the arrays. */
void affine_check(struct affine_call *call);
void affine_free(struct affine_call *call);
const yoke_model_report *affine_run(yoke_model *model, int64_t first, int64_t samples, bool other_types);

/* A line of /proc/self/smaps_rollup, such as "Pss:". */
double memory_bytes(const char *label);

#endif
