/* The product of three host matrices, across ranks. R A is made and used a part at a time. */
#include "builder.h"
#include "shipment.h"

#define SCOPED_FACTOR __attribute__((cleanup(factor_free))) struct factor
#define QUEUED_TERMS 192
#define AHEAD 16

typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));

/* A matrix, with the rows that the ghosts of the factor on its left stand for. */
struct factor {
    const struct csr *own;
    struct shipment fetched;
    int32_t *fetched_row; /* by ghost */
};

static void factor_free(struct factor *factor)
{
    shipment_free(&factor->fetched);
    host_release(factor->fetched_row);
}

/* `product` gets the columns. */
static yoke_status fetch_factor(const struct csr *left, const struct csr *own, struct csr *product,
                                struct factor *factor)
{
    SCOPED_GATHER gather = {0};
    factor->own = own;
    YOKE_TRY(csr_init_like(product, left, own));
    YOKE_TRY(gather_create(own->engine, own->row_ranges, left->ghosts, left->ghost_count, &gather));
    YOKE_TRY(ship_rows(
        (struct dispatch){own, gather.sources, 0, gather.send_starts, .in_starts = gather.receive_starts},
        product, &factor->fetched));
    YOKE_TRY(ALLOCATE(factor->fetched_row, left->ghost_count));
    for (int64_t i = 0; i < gather.receive_count; i++)
        factor->fetched_row[gather.targets[i]] = i;
    return YOKE_OK;
}

VECTOR_CLONES static yoke_status add_terms(struct builder *builder, const int32_t *columns,
                                           const double *values, int64_t count)
{
    YOKE_TRY(builder_reserve(builder, count));
    builder_add_all(builder, columns, values, count);
    return YOKE_OK;
}

/* The rows come in no order that the hardware could foresee. */
static inline __attribute__((always_inline)) void fetch_ahead(const struct csr *own, const int32_t *columns)
{
    __builtin_prefetch(own->starts + smaller(columns[2 * AHEAD], own->rows));
    const int64_t *start = own->starts + smaller(columns[AHEAD], own->rows - 1);
    int64_t k = start[0];
    __builtin_prefetch(own->columns + k);
    __builtin_prefetch(own->values + k);
    do {
        k += SPARE_ENTRIES;
        __builtin_prefetch(own->columns + k - 1);
        __builtin_prefetch(own->values + k - 1);
    } while (k < start[1]);
}

/* Some rows of a matrix: row i has the entries from starts[i] to starts[i + 1] - 1. */
struct rows {
    int64_t count;
    const int64_t *starts;
    const int32_t *columns;
    const double *values;
};

/* A loop over each short row would end in a mispredicted branch, so their terms queue up for a long one. */
VECTOR_CLONES static yoke_status multiply_rows(struct rows left, const struct factor *factor,
                                               struct builder *builder, int64_t *ends)
{
    const struct csr own = *factor->own;
    int32_t columns[QUEUED_TERMS + SPARE_ENTRIES];
    double values[QUEUED_TERMS + SPARE_ENTRIES];
    const int64_t last_fetching = own.rows > 0 ? left.starts[left.count] - 2 * AHEAD : 0;
    for (int64_t i = 0; i < left.count; i++) {
        int64_t queued = 0;
        for (int64_t k = left.starts[i], end = left.starts[i + 1]; k < end; k++) {
            if (k < last_fetching)
                fetch_ahead(&own, left.columns + k);
            const int32_t index = left.columns[k];
            const struct row row = index < own.rows
                                       ? csr_row(&own, index)
                                       : shipped_row(&factor->fetched, factor->fetched_row[index - own.rows]);
            const double scale = left.values[k];
            int64_t j = 0;
            do {
                memcpy(columns + queued, row.columns + j, SPARE_ENTRIES * sizeof *columns);
                for (int q = 0; q < SPARE_ENTRIES / 4; q++)
                    ((quad *)(values + queued))[q] = scale * ((const quad *)(row.values + j))[q];
                queued += smaller(SPARE_ENTRIES, row.count - j);
                if (queued >= QUEUED_TERMS) {
                    YOKE_TRY(add_terms(builder, columns, values, queued));
                    queued = 0;
                }
            } while ((j += SPARE_ENTRIES) < row.count);
        }
        YOKE_TRY(add_terms(builder, columns, values, queued));
        builder_collect(builder, 1);
        ends[i] = builder->row_start = builder->count;
    }
    return YOKE_OK;
}

struct factors {
    const struct csr *r;
    const struct factor *a, *p;
};

static yoke_status multiply_part(const void *context, struct part *part)
{
    const struct factors *factors = context;
    const struct csr *r = factors->r;
    int64_t starts[MAX_PART_ROWS + 1] = {0};
    YOKE_TRY(
        multiply_rows((struct rows){part->rows.count, r->starts + part->rows.first, r->columns, r->values},
                      factors->a, &part->spare, starts + 1));
    return multiply_rows((struct rows){part->rows.count, starts, part->spare.columns, part->spare.values},
                         factors->p, &part->builder, part->ends);
}

yoke_status csr_multiply(const struct csr *r, const struct csr *a, const struct csr *p, struct csr *product)
{
    SCOPED_CSR ra = {0}; /* only its columns */
    SCOPED_FACTOR middle = {0}, last = {0};
    YOKE_TRY(fetch_factor(r, a, &ra, &middle));
    YOKE_TRY(fetch_factor(&ra, p, product, &last));
    return csr_build(product, "multiply_matrices", csr_entries(a) + csr_entries(r), multiply_part,
                     &(struct factors){r, &middle, &last});
}
