/* Spaces, their blocks, the placement of work on those, and the vectors and scalars that tasks use. */
#ifndef YOKE_SRC_SPARSE_SPACE_H
#define YOKE_SRC_SPARSE_SPACE_H

#include "numbering.h"

#include <yoke/split.h>

/* Which device holds which blocks, for all the spaces that work together. */
struct balance {
    int references;
    bool fix_alpha;
    double alpha;
    bool is_batched;   /* one accelerator holds everything */
    yoke_split *split; /* NULL if there are only cores */
    int64_t items, chunk_count;
    const yoke_chunk *chunks;
};

struct yoke_space {
    struct engine *engine;
    int references;
    struct balance *balance;
    struct numbering numbering; /* empty for a level of multigrid */
    int64_t count;
    bool is_small; /* then the caller does its work by plain calls */
    int block_count;
    int64_t block_starts[MAX_BLOCKS + 1];
    /* Unlike blocks, domains do not depend on the workers. Each is a run of blocks, or a part of one. */
    int64_t domain_count, *domain_starts;
    yoke_vector *strip_results[YOKE_MAX_RESULTS]; /* by the number of results; they hold no reference */
};

struct yoke_vector {
    yoke_space *space;
    double *host;
    struct buffer *blocks;
    bool is_borrowed; /* from a matrix */
};

struct yoke_scalar {
    struct engine *engine;
    struct buffer buffer;
    double values[YOKE_MAX_RESULTS];
};

struct space_shape {
    int64_t count, inner_count; /* the rest form the interface block */
    int64_t entries;            /* of a matrix with these rows */
    const int64_t *row_starts;  /* of that matrix; NULL if its rows are alike */
    const int32_t *order;       /* its row for each of the space's; NULL: the same */
};

/* With no blocks yet. Shares `sibling`'s balance, or else gets a new one, with the options' alpha. */
yoke_status space_create(struct engine *engine, yoke_space *sibling, const yoke_matrix_options *options,
                         yoke_space **space);
yoke_status space_cut(yoke_space *space, struct space_shape shape);
yoke_space *space_hold(yoke_space *space);
void space_drop(yoke_space *space);
bool space_uses_devices(const yoke_space *space);
int space_block_of(const yoke_space *space, int64_t index);

/* Starts a round of the search for the ratio; with `learn`, the one that ends counts. Drain first. */
yoke_status balance_turn(struct balance *balance, bool learn);
/* Runs a job on the device that holds the block; with NO_BLOCK, on a core if there is one. */
#define NO_BLOCK (-1)
yoke_status space_run(yoke_space *space, int block, const char *name, struct starpu_codelet *codelet,
                      void *job, size_t job_bytes, const struct uses *uses);

/* Unlike the public calls, these do not wait or make the ranks agree. */
yoke_status vector_create(yoke_space *space, yoke_vector **vector);
yoke_status scalar_create(struct engine *engine, yoke_scalar **scalar);
/* In the caller's order. */
yoke_status vector_import(yoke_vector *vector, const double *values);
yoke_status vector_export(yoke_vector *vector, double *values);
/* Blocks of the given starts, which need not be the space's. */
yoke_status vector_allocate(yoke_space *space, const int64_t *starts, yoke_vector **vector);
void vector_free(yoke_vector *vector);
/* Works until the scalar is ready. */
void scalar_read(yoke_scalar *scalar, double *values, int count);

#endif
