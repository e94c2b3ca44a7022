/* A matrix as its kernels read it: a structure and values for each block of its rows, and its halo. */
#ifndef YOKE_SRC_SPARSE_MATRIX_H
#define YOKE_SRC_SPARSE_MATRIX_H

#include "space.h"
#include "transfers.h"

struct matrix_block {
    struct block_layout layout;
    struct buffer structure;
    int64_t entries; /* with padding */
    int part_count;
    struct x_part *parts;
    bool needs_halo;
};

struct yoke_matrix {
    yoke_space *row_space, *column_space;
    yoke_matrix_options options;
    int64_t rows, columns, nonzeros; /* over all ranks */
    struct matrix_block *blocks;
    yoke_vector *values; /* in blocks of their own sizes; two to an element if they are floats */
    yoke_space *entry_space;
    bool is_changed; /* by its user, since it was imported */
    struct halo halo;
    atomic_llong runs[YOKE_DEVICE_KINDS];
};

/* From a caller's arrays. Also leaves the matrix, as Yoke numbers it, in `host`, which starts empty. */
yoke_status matrix_import(struct engine *engine, const yoke_csr *given, const yoke_matrix_options *options,
                          struct csr *host, yoke_matrix **matrix);
yoke_status matrix_reimport(yoke_matrix *matrix, const yoke_csr *given, struct csr *host);
/* From a matrix in the spaces' numbering, whose ghosts it tidies. Destroy it even after a failure. */
yoke_status matrix_create(struct csr *csr, yoke_space *rows, yoke_space *columns,
                          const yoke_matrix_options *options, bool single, yoke_matrix **matrix);
/* Of a matrix of doubles that was made from `csr`, and is not changed. */
yoke_status matrix_copy_as_floats(const yoke_matrix *matrix, const struct csr *csr, yoke_matrix **copy);

/* These fill matrix->blocks and matrix->values. */
yoke_status matrix_lay_out(yoke_matrix *matrix, const struct csr *csr, bool single);
yoke_status matrix_lay_out_like(yoke_matrix *floats, const yoke_matrix *doubles);

/* yoke_apply without its checks, between yoke_runtime_begin and _end. */
yoke_status apply(const yoke_kernel *kernel, const yoke_operands *operands);
#define APPLY(kernel, ...) apply(&(kernel), &(yoke_operands){__VA_ARGS__})

#endif
