/* The sparse codelets. Each job holds host pointers, which cores use, and says which of the task's buffers
 * hold the same data, for devices. */
#ifndef YOKE_CODELETS_SPARSE_CODELETS_H
#define YOKE_CODELETS_SPARSE_CODELETS_H

#include "layout.h"

#include "codelets/failure.h"
#include "codelets/ranges.h"

#include <starpu.h>
#include <yoke/kernel.h>
#include <yoke/runtime.h>

#define MAX_BLOCKS 520
#define MAX_CHAINED_JOBS 8
#define NO_BUFFER (-1)

/* Clones for wider vectors, chosen when the library loads. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTOR_CLONES
#endif

/* What the sparse tasks of one runtime share. */
struct sparse_context {
    struct failure failure;
    double device_bytes_per_second; /* 0 until it is measured */
    struct device_cache *caches[STARPU_NMAXWORKERS];
};

/* The columns of one block of x that a block of a matrix uses. */
struct x_part {
    int block;
    int64_t block_first;
    struct range columns;
};

struct block_product {
    struct block_layout layout;
    const char *structure;
    const void *values;
    const double *x, *halo; /* no halo if the block needs none */
    int part_count;
    const struct x_part *parts;
    atomic_llong *runs; /* by kind of device */
};

struct row_job {
    struct sparse_context *context;
    const yoke_kernel *kernel;
    int64_t rows;
    int followers; /* jobs that lie behind this one, and take each strip after it; only on a core */
    double *vectors[YOKE_MAX_VECTORS];
    const double *scalars[YOKE_MAX_SCALARS];
    double constants[YOKE_MAX_CONSTANTS];
    double *results;              /* of each strip */
    struct block_product product; /* none if it has no structure */
    short buffers[MAIN_X_BUFFER]; /* by enum row_buffer. The parts of x are the task's first buffers */
};

/* Combines the strips' results. As a task it runs in host memory, on any worker's thread. After a
 * failure they are NaN, which every rank then sees. */
struct total_job {
    struct sparse_context *context;
    const yoke_kernel *kernel;
    int64_t strips;
    const double *results;
    double *totals;
};

/* On a device its buffers are the factors, the input and the output. */
struct factor_job {
    struct sparse_context *context;
    int domains;
    const char *factors;
    const double *in;
    double *out;
};

#define MAX_STEP_BUFFERS 48
#define MAX_BATCH_BUFFERS 512
#define MAX_BATCH_SCALARS 24

struct batch_step {
    const struct starpu_codelet
        *codelet; /* that would run the job as a task of its own; NULL: it only fetches */
    union {
        struct row_job rows;
        struct total_job total;
        struct factor_job factors;
    } job;
    int buffer_count;
    short places[MAX_STEP_BUFFERS]; /* of that task's buffers: i for vector i, ~i for scalar i */
};

/* The task's buffers are the scalars, which stay in host memory, and then the vectors. */
struct batch_job {
    struct sparse_context *context;
    int scalar_count, step_count;
    unsigned written; /* a bit for each scalar */
    struct batch_step steps[];
};

/* For devices only. cl_arg is the job. */
struct starpu_codelet *batch_codelet(int scalars);

/* cl_arg is the job. The CPU functions ignore their buffers, so a small job can be run by a plain call. */
extern struct starpu_codelet rows_codelet, total_codelet, factor_codelet;
/* cl_arg is the context. One sets its device_bytes_per_second; one frees what the worker has compiled. */
extern struct starpu_codelet time_memory_codelet, release_codelet;

/* products[i] = row `first + i` of the block times x, for one strip; `products` is aligned, and has room for
 * a whole one. */
void multiply_strip(const struct block_product *product, int64_t first, int rows, double *products);

#endif
