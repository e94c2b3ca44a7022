/* A matrix in host memory with its rows spread over the ranks: the form that every set-up works on.
 * Functions that make one leave it fit for csr_free, even if they fail. */
#ifndef YOKE_SRC_SPARSE_CSR_H
#define YOKE_SRC_SPARSE_CSR_H

#include "gather.h"

#define SCOPED_CSR __attribute__((cleanup(csr_free))) struct csr

/* So many can be read from the start of any row, unless the arrays are borrowed. */
#define SPARE_ENTRIES 8

/* Columns below `own_columns` count from this rank's first; column own_columns + g is ghosts[g]. */
struct csr {
    struct engine *engine;
    int64_t *row_ranges, *column_ranges;
    int64_t rows, own_columns, ghost_count;
    int64_t *starts;
    int32_t *columns;
    double *values;
    int64_t *ghosts;
    bool borrows_columns, borrows_values;
};

/* With no entries yet. */
yoke_status csr_init(struct csr *csr, struct engine *engine, const int64_t *row_ranges,
                     const int64_t *column_ranges);
/* With the rows of one matrix, and the columns and ghosts of another. */
yoke_status csr_init_like(struct csr *csr, const struct csr *rows, const struct csr *columns);
yoke_status csr_allocate_entries(struct csr *csr, int64_t count);
void csr_free(struct csr *csr);

static inline int64_t csr_entries(const struct csr *csr)
{
    return csr->starts[csr->rows];
}

struct row {
    const int32_t *columns;
    const double *values;
    int64_t count;
};

static inline struct row csr_row(const struct csr *csr, int64_t row)
{
    const int64_t *start = csr->starts + row;
    return (struct row){csr->columns + *start, csr->values + *start, start[1] - *start};
}

/* Runs over ranges of the rows on all cores. The ranges depend on the matrix alone. */
yoke_status csr_on_cores(const struct csr *csr, const char *name, yoke_range_function *run, void *context);
int64_t csr_range_rows(const struct csr *csr);

static inline int64_t csr_global_column(const struct csr *csr, int32_t column)
{
    return column < csr->own_columns ? csr->column_ranges[csr->engine->comm->rank] + column
                                     : csr->ghosts[column - csr->own_columns];
}

/* Turns global columns into local ones, and adds the ghosts that are new. Those below 0 become -1. */
yoke_status csr_localise(struct csr *csr, const int64_t *global, int64_t count, int32_t *local);
/* Drops the ghosts that no entry uses, and sorts the rest. */
yoke_status csr_tidy_ghosts(struct csr *csr);
/* Given 8 bytes for each own column in `values`, appends those of each ghost. */
yoke_status csr_fetch_ghosts(const struct csr *csr, void *values);
/* Allocates the diagonal of a square matrix, for its own columns and its ghosts. */
yoke_status csr_diagonal(const struct csr *csr, double **diagonal);

/* Row i has a 1 in the global column indices[i]. */
yoke_status csr_selection(struct csr *csr, struct engine *engine, const int64_t *row_ranges,
                          const int64_t *column_ranges, const int64_t *indices);
/* R A P, with distinct entries in no order. */
yoke_status csr_multiply(const struct csr *r, const struct csr *a, const struct csr *p, struct csr *product);
/* Each row lists this rank's columns first, in order. */
yoke_status csr_transpose(const struct csr *a, struct csr *transpose);

#endif
