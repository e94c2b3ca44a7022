/* Finds which of a node's unknowns each row stands for, such as a component of a displacement. */
#include "solver.h"

#define MAX_DETECTED 6
#define MIN_AGREEMENT 0.9

/* The rows of a node have the same columns. */
static yoke_status count_agreements(const yoke_solver *solver, double agreements[MAX_DETECTED + 1])
{
    const struct csr *csr = &solver->host;
    const struct numbering *numbering = &solver->space->numbering;
    const struct range given = own_range(solver->engine->comm, numbering->caller_ranges);
    SCOPED uint64_t *patterns = NULL, *in_callers_order = NULL;
    YOKE_TRY(ALLOCATE(patterns, csr->rows));
    YOKE_TRY(ALLOCATE(in_callers_order, given.count));
    for (int64_t row = 0; row < csr->rows; row++) {
        patterns[row] = 0;
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++) {
            const uint64_t bits = csr_global_column(csr, csr->columns[k]) * 0x9e3779b97f4a7c15;
            patterns[row] += bits ^ bits >> 32;
        }
    }
    YOKE_TRY(gather_return(&numbering->gather, patterns, in_callers_order));
    for (int64_t i = 1; i < given.count; i++)
        for (int size = 2; in_callers_order[i] == in_callers_order[i - 1] && size <= MAX_DETECTED; size++)
            agreements[size] += (given.first + i) % size != 0;
    return comm_reduce(solver->engine->comm, agreements, MAX_DETECTED + 1, YOKE_SUM);
}

yoke_status find_unknowns_per_node(const yoke_solver *solver, int *size)
{
    const int64_t rows = solver->matrix->rows;
    *size = larger(1, solver->options.unknowns_per_node);
    /* Nodes with several unknowns have long rows, so most matrices need no look. */
    if (solver->options.unknowns_per_node > 0 || solver->matrix->nonzeros < 8 * rows)
        return YOKE_OK;
    double agreements[MAX_DETECTED + 1] = {0};
    YOKE_TRY(count_agreements(solver, agreements));
    for (int tried = 2; tried <= MAX_DETECTED; tried++)
        if (rows % tried == 0 && agreements[tried] >= MIN_AGREEMENT * (double)rows * (tried - 1) / tried)
            *size = tried;
    return YOKE_OK;
}
