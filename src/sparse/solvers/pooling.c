/* Moves a small coarse level onto fewer ranks, whose later groups then cross the old borders. */
#include "amg.h"

/* Fewer rows than this on a rank cost more in messages than in work. */
#define MIN_RANK_ROWS 1000

/* Runs of so many ranks hand their rows to the first among them. */
static int64_t run_length(const struct comm *comm, int64_t rows)
{
    int64_t run = 1;
    while (run < comm->size && rows / divide_up(comm->size, run) < MIN_RANK_ROWS)
        run *= 2;
    return run;
}

static yoke_status renumber_in_place(struct csr *csr, const struct numbering *rows,
                                     const struct numbering *columns)
{
    SCOPED_CSR old = *csr;
    *csr = (struct csr){0};
    return csr_renumber(&old, rows, columns, csr);
}

static yoke_status move_kinds(const struct numbering *pooled, int64_t rows, double **kinds)
{
    SCOPED double *old = *kinds;
    YOKE_TRY(ALLOCATE(*kinds, rows));
    return gather_fetch(&pooled->gather, old, *kinds);
}

yoke_status pool_ranks(struct csr *coarse, struct csr *prolong, struct csr *restriction, double **kinds)
{
    struct engine *engine = coarse->engine;
    const int rank = engine->comm->rank, size = engine->comm->size;
    const int64_t *ranges = coarse->row_ranges, run = run_length(engine->comm, ranges[size]);
    if (run == 1)
        return YOKE_OK;
    const int64_t rows = rank % run == 0 ? ranges[smaller(size, rank + run)] - ranges[rank] : 0;
    SCOPED_NUMBERING pooled = {0}, fine = {0};
    YOKE_TRY(numbering_create(engine, ranges, NULL, rows, &pooled));
    YOKE_TRY(numbering_create(engine, prolong->row_ranges, NULL, prolong->rows, &fine));
    YOKE_TRY(renumber_in_place(coarse, &pooled, &pooled));
    YOKE_TRY(renumber_in_place(prolong, &fine, &pooled));
    YOKE_TRY(renumber_in_place(restriction, &pooled, &fine));
    return *kinds ? move_kinds(&pooled, rows, kinds) : YOKE_OK;
}
