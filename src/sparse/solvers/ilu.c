/* Block ILU(0): incomplete factors of the diagonal block of each of the space's domains. */
#include "solver.h"

#include <stdlib.h>

#define MIN_PIVOT 1e-8
#define FIRST_SHIFT 1e-3
#define MAX_SHIFT 1e6

/* The domains that one task solves with, and the blocks that it needs for that. */
struct span {
    struct range domains, blocks;
    struct buffer factors;
};

struct ilu {
    struct preconditioner head;
    yoke_space *space;
    int span_count;
    struct span spans[MAX_BLOCKS];
};

/* One domain's factors, in the bytes that follow their header. */
struct factors {
    struct factor_domain *header;
    long bytes;
};

struct factorisation {
    const yoke_solver *solver;
    struct factors *domains;
};

#define PART(type, domain, offset) ((type *)((char *)(domain) + (offset)))

static long take_bytes(long *used, long count, long size)
{
    const long offset = *used;
    *used += divide_up(count * size, sizeof(double)) * (long)sizeof(double);
    return offset;
}

static struct triangle place_triangle(long *used, long rows, long entries, bool with_levels)
{
    struct triangle triangle = {.row_starts = take_bytes(used, rows + 1, sizeof(int))};
    triangle.columns = take_bytes(used, entries, sizeof(uint16_t));
    triangle.values = take_bytes(used, entries, sizeof(double));
    triangle.level_starts = take_bytes(used, with_levels ? rows + 2 : 0, sizeof(int));
    triangle.level_rows = take_bytes(used, with_levels ? rows : 0, sizeof(uint16_t));
    return triangle;
}

static yoke_status allocate_factors(const struct csr *a, struct range rows, struct factors *factors)
{
    int64_t lower = 0, upper = 0;
    for (int64_t row = rows.first; row < rows.first + rows.count; row++)
        for (int64_t k = a->starts[row]; k < a->starts[row + 1]; k++) {
            lower += a->columns[k] >= rows.first && a->columns[k] < row;
            upper += a->columns[k] > row && a->columns[k] < rows.first + rows.count;
        }
    if (larger(lower, upper) > INT32_MAX)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the matrix is too dense for incomplete factors");
    struct factor_domain header = {rows.first, rows.count, .inverse_diagonal = sizeof header};
    factors->bytes = sizeof header + rows.count * sizeof(double);
    header.lower = place_triangle(&factors->bytes, rows.count, lower, a->engine->accelerators);
    header.upper = place_triangle(&factors->bytes, rows.count, upper, a->engine->accelerators);
    YOKE_TRY(host_allocate(factors->bytes, (void **)&factors->header));
    *factors->header = header;
    return YOKE_OK;
}

/* Gives the factors a row's columns, and spreads its values over `dense`. U's go farthest first, so that in
 * both solves the newest unknown is needed last. */
static void load_row(const struct csr *a, struct factor_domain *domain, int row, double *dense)
{
    int *lower = PART(int, domain, domain->lower.row_starts),
        *upper = PART(int, domain, domain->upper.row_starts);
    const int64_t first = a->starts[domain->first_row + row], end = a->starts[domain->first_row + row + 1];
    lower[row + 1] = lower[row];
    upper[row + 1] = upper[row];
    for (int64_t k = first; k < end && a->columns[k] <= domain->first_row + row; k++) {
        const int64_t column = a->columns[k] - domain->first_row;
        if (column >= 0)
            dense[column] = a->values[k];
        if (column >= 0 && column < row)
            PART(uint16_t, domain, domain->lower.columns)[lower[row + 1]++] = column;
    }
    for (int64_t k = end - 1; k >= first && a->columns[k] > domain->first_row + row; k--) {
        const int64_t column = a->columns[k] - domain->first_row;
        if (column < domain->rows) {
            PART(uint16_t, domain, domain->upper.columns)[upper[row + 1]++] = column;
            dense[column] = a->values[k];
        }
    }
}

/* Fill outside the pattern lands in `dense` too, where nothing reads it. False if a pivot vanishes, or for CG
 * changes its sign. */
VECTOR_CLONES static bool eliminate(const struct csr *a, struct factor_domain *domain, double shift,
                                    bool keeps_sign, double *restrict dense)
{
    int *lower = PART(int, domain, domain->lower.row_starts),
        *upper = PART(int, domain, domain->upper.row_starts);
    const uint16_t *l_columns = PART(uint16_t, domain, domain->lower.columns);
    const uint16_t *u_columns = PART(uint16_t, domain, domain->upper.columns);
    double *l = PART(double, domain, domain->lower.values), *u = PART(double, domain, domain->upper.values);
    double *pivots = PART(double, domain, domain->inverse_diagonal);
    lower[0] = upper[0] = 0;
    memset(dense, 0, domain->rows * sizeof *dense);
    for (int row = 0; row < domain->rows; row++) {
        load_row(a, domain, row, dense);
        const double diagonal = dense[row] *= 1 + shift;
        for (int k = lower[row]; k < lower[row + 1]; k++) {
            const double factor = l[k] = dense[l_columns[k]] * pivots[l_columns[k]];
            for (int j = upper[l_columns[k]], end = upper[l_columns[k] + 1]; j < end; j++)
                dense[u_columns[j]] -= factor * u[j];
        }
        const double kept = dense[row] / diagonal;
        if (!((keeps_sign ? kept : fabs(kept)) > MIN_PIVOT) && shift < MAX_SHIFT)
            return false;
        pivots[row] = 1 / dense[row];
        for (int k = upper[row]; k < upper[row + 1]; k++)
            u[k] = dense[u_columns[k]];
    }
    for (int row = 0; row < domain->rows; row++)
        for (int k = upper[row]; k < upper[row + 1]; k++)
            u[k] *= pivots[row];
    return true;
}

/* A row's level is one more than that of any row it needs. */
static void find_levels(struct factor_domain *domain, struct triangle *triangle, bool backward, int *levels)
{
    const int *row_starts = PART(int, domain, triangle->row_starts);
    const uint16_t *columns = PART(uint16_t, domain, triangle->columns);
    int *starts = PART(int, domain, triangle->level_starts);
    memset(starts, 0, (domain->rows + 2) * sizeof *starts);
    for (int i = 0; i < domain->rows; i++) {
        const int row = backward ? domain->rows - 1 - i : i;
        levels[row] = 0;
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++)
            levels[row] = larger(levels[row], levels[columns[k]] + 1);
        starts[levels[row] + 2]++;
        triangle->levels = larger(triangle->levels, levels[row] + 1);
    }
    for (int level = 0; level < triangle->levels; level++)
        starts[level + 2] += starts[level + 1];
    for (int row = 0; row < domain->rows; row++)
        PART(uint16_t, domain, triangle->level_rows)[starts[levels[row] + 1]++] = row;
}

static yoke_status factorise_domain(void *context, int64_t index)
{
    const struct factorisation *work = context;
    const struct csr *a = &work->solver->host;
    const int64_t *starts = work->solver->space->domain_starts;
    const struct range rows = {starts[index], starts[index + 1] - starts[index]};
    SCOPED double *dense = NULL;
    SCOPED int *levels = NULL;
    YOKE_TRY(ALLOCATE(dense, rows.count));
    YOKE_TRY(ALLOCATE(levels, rows.count));
    YOKE_TRY(allocate_factors(a, rows, &work->domains[index]));
    struct factor_domain *domain = work->domains[index].header;
    /* A heavier diagonal always gives usable pivots in the end (Manteuffel, 1980). */
    double shift = 0;
    while (!eliminate(a, domain, shift, work->solver->traits.symmetric && work->solver->traits.diagonal_sign,
                      dense))
        shift = fmax(2 * shift, FIRST_SHIFT);
    if (a->engine->accelerators) {
        find_levels(domain, &domain->lower, false, levels);
        find_levels(domain, &domain->upper, true, levels);
    }
    return YOKE_OK;
}

static yoke_status join_domains(const yoke_space *space, const struct factors *domains, struct span *span)
{
    long bytes = span->domains.count * sizeof(long);
    for (int64_t i = 0; i < span->domains.count; i++)
        bytes += domains[span->domains.first + i].bytes;
    span->factors.count = bytes / (long)sizeof(double);
    YOKE_TRY(ALLOCATE(span->factors.host, span->factors.count));
    bytes = span->domains.count * sizeof(long);
    for (int64_t i = 0; i < span->domains.count; i++) {
        const struct factors *domain = &domains[span->domains.first + i];
        domain->header->first_row -= space->block_starts[span->blocks.first];
        memcpy(span->factors.host + i, &bytes, sizeof bytes);
        memcpy((char *)span->factors.host + bytes, domain->header, domain->bytes);
        bytes += domain->bytes;
    }
    return YOKE_OK;
}

static yoke_status make_spans(struct ilu *ilu, const struct factors *domains)
{
    const yoke_space *space = ilu->space;
    for (int64_t domain = 0, block = 0; block < space->block_count;) {
        struct span *span = &ilu->spans[ilu->span_count++];
        const int64_t end = larger(space->domain_starts[domain + 1], space->block_starts[block + 1]);
        *span = (struct span){.domains = {domain, 0}, .blocks = {block, 0}};
        for (; space->domain_starts[domain] < end; domain++)
            span->domains.count++;
        for (; space->block_starts[block] < end; block++)
            span->blocks.count++;
        YOKE_TRY(join_domains(space, domains, span));
    }
    return YOKE_OK;
}

static yoke_status apply_ilu(struct preconditioner *self, yoke_vector *r, yoke_vector *z, yoke_scalar *rz)
{
    struct ilu *ilu = (struct ilu *)self;
    for (struct span *span = ilu->spans; span < ilu->spans + ilu->span_count; span++) {
        const int first = span->blocks.first;
        struct factor_job job = {&ilu->space->engine->context, span->domains.count,
                                 (const char *)span->factors.host, r->blocks[first].host,
                                 z->blocks[first].host};
        struct uses uses;
        uses.count = 0;
        uses_add(&uses, &span->factors, STARPU_R);
        for (int b = first; b < first + span->blocks.count; b++) {
            uses_add(&uses, &r->blocks[b], STARPU_R);
            uses_add(&uses, &z->blocks[b], STARPU_W);
        }
        /* Recorded, not returned, so that this rank still sends its messages. */
        failure_record(&ilu->space->engine->context.failure,
                       space_run(ilu->space, span->blocks.count == 1 ? first : NO_BLOCK, "ilu",
                                 &factor_codelet, &job, sizeof job, &uses));
    }
    return rz ? yoke_vector_dot(r, z, rz) : YOKE_OK;
}

static void destroy(struct preconditioner *self)
{
    struct ilu *ilu = (struct ilu *)self;
    for (int i = 0; i < ilu->span_count; i++) {
        buffer_retire(ilu->space->engine, &ilu->spans[i].factors);
        host_release(ilu->spans[i].factors.host);
    }
    free(ilu);
}

yoke_status make_ilu(const yoke_solver *solver, struct preconditioner **made)
{
    YOKE_TRY(preconditioner_allocate(sizeof(struct ilu),
                                     (struct preconditioner){apply_ilu, .destroy = destroy}, made));
    struct ilu *ilu = (struct ilu *)*made;
    ilu->space = solver->space;
    const int64_t count = ilu->space->domain_count;
    SCOPED struct factors *domains = NULL;
    YOKE_TRY(ALLOCATE(domains, count));
    memset(domains, 0, count * sizeof *domains);
    yoke_status status = yoke_runtime_parallel(solver->engine->runtime, "factorise", count, factorise_domain,
                                               &(struct factorisation){solver, domains});
    if (status == YOKE_OK)
        status = make_spans(ilu, domains);
    for (int64_t i = 0; i < count; i++)
        host_release(domains[i].header);
    return status;
}
