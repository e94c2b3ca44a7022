/* Sparse matrices and vectors on all of a runtime's devices and ranks, for writing your own solver.
 *
 * Between yoke_runtime_begin and _end, operations only submit tasks, and run in the order that their data
 * imposes; outside, each waits for its result. Calls that create, fill or read something always wait.
 * With MPI, all ranks make the same calls in the same order. A rank's messages move only
 * inside Yoke's calls, and a rank with few rows does wait for them: so between begin and end, call yoke_wait
 * before any blocking MPI call of your own. Destroy objects before their runtime. */
#ifndef YOKE_SPARSE_H
#define YOKE_SPARSE_H

#include <yoke/kernel.h>
#include <yoke/runtime.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most rows, or columns, that one rank can hold. */
#define YOKE_MAX_LOCAL_ROWS 2000000000

/* This rank's rows of a matrix; the ranks' rows follow one another. Entries may be unsorted, and repeated
 * ones add up. Yoke copies the arrays. */
typedef struct yoke_csr {
    int64_t rows;
    int64_t columns;            /* of the whole matrix; 0: as many as it has rows */
    const void *row_starts;     /* rows + 1 indices */
    const void *column_indices; /* global */
    const double *values;
    bool wide_indices; /* both arrays hold int64_t rather than int32_t */
    bool one_based;    /* both count from 1 */
} yoke_csr;

/* What a vector is indexed by, such as the cells of a mesh. Yoke reorders a space and cuts it into blocks;
 * arrays that you pass or get back are always in your own order. */
typedef struct yoke_space yoke_space;
typedef struct yoke_matrix yoke_matrix;
typedef struct yoke_vector yoke_vector;
/* Up to YOKE_MAX_RESULTS numbers that tasks write and read, such as dot products. */
typedef struct yoke_scalar yoke_scalar;
struct _starpu_data_state; /* starpu_data_handle_t points to one */

typedef enum yoke_format {
    YOKE_FORMAT_DEFAULT, /* sliced ELLPACK, or CSR for blocks that it would pad too much */
    YOKE_FORMAT_CSR,
    YOKE_FORMAT_SELL
} yoke_format;

typedef struct yoke_matrix_options {
    /* NULL: a new space, ordered for this matrix; a square matrix then has one for both. Spaces that work
     * together share one CPU/device ratio: a new one takes that of the other, if that is given. */
    yoke_space *row_space, *column_space;
    yoke_format format;
    bool partition; /* move a square matrix's rows between ranks for fewer messages; rank 0 gathers the graph
                     */
    /* With a column space only: each row of the new row space goes to the rank of its first column, and near
     * it, as a mesh's faces should follow its cells. */
    bool follow_columns;
    bool keep_order; /* do not reorder within a rank */
    bool no_overlap; /* wait for the halo before starting a product; for measuring the overlap's gain */
    bool fix_alpha;  /* give the CPUs `alpha` of the blocks, rather than search for their share */
    double alpha;
} yoke_matrix_options;

typedef struct yoke_matrix_info {
    int64_t rows, columns, nonzeros;       /* over all ranks */
    int64_t stored_bytes;                  /* on this rank, with indices and padding */
    int blocks;                            /* on this rank */
    double alpha;                          /* the CPUs' share of the blocks; NaN if a stock policy decides */
    int64_t block_runs[YOKE_DEVICE_KINDS]; /* operations on a block that each kind has done on this rank */
} yoke_matrix_info;

/* `options` may be NULL. */
YOKE_API yoke_status yoke_matrix_create(yoke_runtime *runtime, const yoke_csr *csr,
                                        const yoke_matrix_options *options, yoke_matrix **matrix);
/* Takes new entries, in any pattern, and keeps the spaces. After a failure the matrix is as it was. */
YOKE_API yoke_status yoke_matrix_update(yoke_matrix *matrix, const yoke_csr *csr);
YOKE_API void yoke_matrix_destroy(yoke_matrix *matrix);
YOKE_API yoke_matrix_info yoke_matrix_get_info(const yoke_matrix *matrix);
/* A space lasts as long as any matrix or vector on it. */
YOKE_API yoke_space *yoke_matrix_row_space(const yoke_matrix *matrix);
YOKE_API yoke_space *yoke_matrix_column_space(const yoke_matrix *matrix);
/* The matrix's own values as a vector, indexed as csr->values is, so that a product or a kernel can write
 * them on the device. The matrix takes the entries of `csr`, none of them repeated, and is stored as CSR
 * from then on. The vector stays the matrix's. If YOKE_FORMAT_SELL was asked for, that is kept, which is
 * faster; the vector then has hidden padding, whose rows in a product are empty, and which kernels must leave
 * at zero. */
YOKE_API yoke_status yoke_matrix_values(yoke_matrix *matrix, const yoke_csr *csr, yoke_vector **values);

/* The length of this rank's arrays. A new column space is shared out evenly, unless it is the row space. */
YOKE_API int64_t yoke_space_count(const yoke_space *space);
/* Call it once an iteration. It waits for the iteration's tasks, and lets the search move blocks. */
YOKE_API yoke_status yoke_space_rebalance(yoke_space *space);

/* A vector starts as zeros. */
YOKE_API yoke_status yoke_vector_create(yoke_space *space, yoke_vector **vector);
YOKE_API void yoke_vector_destroy(yoke_vector *vector);
YOKE_API yoke_space *yoke_vector_space(const yoke_vector *vector);
YOKE_API yoke_status yoke_vector_set(yoke_vector *vector, const double *values);
YOKE_API yoke_status yoke_vector_get(yoke_vector *vector, double *values);

typedef struct yoke_block {
    struct _starpu_data_state *handle; /* a StarPU vector of `count` doubles, for your own tasks */
    int64_t count;
    const int64_t *indices; /* each element's global index in your order, from 0 */
} yoke_block;

YOKE_API int yoke_space_block_count(const yoke_space *space);
YOKE_API yoke_block yoke_vector_block(yoke_vector *vector, int block);

YOKE_API yoke_status yoke_scalar_create(yoke_runtime *runtime, yoke_scalar **scalar);
YOKE_API void yoke_scalar_destroy(yoke_scalar *scalar);
/* The first `count` numbers. */
YOKE_API yoke_status yoke_scalar_set(yoke_scalar *scalar, const double *values, int count);
YOKE_API yoke_status yoke_scalar_get(yoke_scalar *scalar, double *values, int count);
/* A StarPU vector of YOKE_MAX_RESULTS doubles. */
YOKE_API struct _starpu_data_state *yoke_scalar_handle(yoke_scalar *scalar);

/* The operands of a kernel (kernel.h). Its vectors lie in one space: the matrix's rows, if there is one. */
typedef struct yoke_operands {
    yoke_vector *vectors[YOKE_MAX_VECTORS]; /* v[j] */
    yoke_scalar *scalars[YOKE_MAX_SCALARS]; /* s[j][k] */
    double constants[YOKE_MAX_CONSTANTS];   /* c[k] */
    yoke_scalar *result;                    /* gets out[k], reduced over all rows and ranks */
    yoke_matrix *matrix;                    /* if set, `ax` is the row of matrix times x */
    yoke_vector *x;                         /* which the kernel must not write */
} yoke_operands;

YOKE_API yoke_status yoke_apply(const yoke_kernel *kernel, const yoke_operands *operands);

/* y = A x */
YOKE_API yoke_status yoke_matrix_multiply(yoke_matrix *a, yoke_vector *x, yoke_vector *y);
/* y = A x and dot = w . y, in one pass */
YOKE_API yoke_status yoke_matrix_multiply_dot(yoke_matrix *a, yoke_vector *x, yoke_vector *y, yoke_vector *w,
                                              yoke_scalar *dot);
/* r = b - A x and squared_norm = r . r, in one pass */
YOKE_API yoke_status yoke_matrix_residual(yoke_matrix *a, yoke_vector *x, yoke_vector *b, yoke_vector *r,
                                          yoke_scalar *squared_norm);
YOKE_API yoke_status yoke_vector_fill(yoke_vector *x, double value);
YOKE_API yoke_status yoke_vector_copy(yoke_vector *from, yoke_vector *to);
/* y = a x + b y */
YOKE_API yoke_status yoke_vector_axpby(double a, yoke_vector *x, double b, yoke_vector *y);
/* z = x y, element by element */
YOKE_API yoke_status yoke_vector_multiply(yoke_vector *x, yoke_vector *y, yoke_vector *z);
YOKE_API yoke_status yoke_vector_dot(yoke_vector *x, yoke_vector *y, yoke_scalar *dot);
YOKE_API yoke_status yoke_vector_min(yoke_vector *x, yoke_scalar *min);
YOKE_API yoke_status yoke_vector_max(yoke_vector *x, yoke_scalar *max);

/* A halo update is a product with this matrix: row i copies the element of `space` whose global index, from
 * 0, is indices[i], from whichever rank holds it. Products fetch their own halos without it. */
YOKE_API yoke_status yoke_halo_create(yoke_space *space, const int64_t *indices, int64_t count,
                                      yoke_matrix **halo);

#ifdef __cplusplus
}
#endif

#endif
