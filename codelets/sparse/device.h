/* The sparse jobs on OpenCL and CUDA. Launches only queue their work. */
#ifndef YOKE_CODELETS_SPARSE_DEVICE_H
#define YOKE_CODELETS_SPARSE_DEVICE_H

#include "codelets.h"

#include "codelets/accelerator.h"

#define ON_DEVICES(function)                                                               \
    .cuda_funcs = {YOKE_WITH_CUDA ? (function) : NULL}, .cuda_flags = {STARPU_CUDA_ASYNC}, \
    .opencl_funcs = {YOKE_WITH_OPENCL ? (function) : NULL}

struct device_vector {
    void *buffer;
    long byte, count;
};

/* What one worker keeps. */
struct device_cache {
    struct accelerator *device; /* without kernels */
    struct compiled *kernels;
    void *scalars; /* a batch's */
    void *other_x; /* the columns outside a product's main block of x are copied here */
    int64_t other_x_count;
};

yoke_status device_cache_open(struct sparse_context *context, struct device_cache **cache);
/* Of one of the running task's buffers. */
struct device_vector locate(void *interface);

yoke_status launch_rows(const struct row_job *job, const struct device_vector *buffers);
yoke_status launch_factors(const struct factor_job *job, const struct device_vector *buffers);
/* The buffers are each block's results, and then the totals. */
yoke_status launch_totals(const struct total_job *job, const struct device_vector *buffers, int blocks);

void run_rows_on_device(void *buffers[], void *argument);
void solve_factors_on_device(void *buffers[], void *argument);
void time_memory_on_device(void *buffers[], void *argument);
void release_device(void *buffers[], void *argument);

#endif
