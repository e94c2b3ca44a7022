/* Keeps a list of what a run has made, and times its kernels on request. */
#include "algebra.h"

#include "apps/shared.h"

#include <sys/mman.h>
#include <unistd.h>

#define HUGE_BYTES (4 << 20)
#define LOOP_RANGE 16384

YOKE_KERNEL(product, "w", 0, YOKE_SUM, v[0] = c[0] * ax;);
YOKE_KERNEL(product_onto, "u", 0, YOKE_SUM, v[0] += c[0] * ax;);
YOKE_KERNEL(product_plus, "wr", 0, YOKE_SUM, v[0] = v[1] + c[0] * ax;);
YOKE_KERNEL(combination, "wrr", 0, YOKE_SUM, v[0] = c[0] * v[1] + c[1] * v[2];);

/* One of its pointers is set. */
struct holding {
    void *memory;
    yoke_vector *vector;
    yoke_scalar *scalar;
    yoke_matrix *matrix;
    yoke_solver *solver;
    struct holding *next;
};

static yoke_status agree_on_memory(struct algebra *algebra, bool enough)
{
    return yoke_runtime_agree(algebra->runtime,
                              enough ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the flow"));
}

static void release(struct holding holding)
{
    free(holding.memory);
    yoke_vector_destroy(holding.vector);
    yoke_scalar_destroy(holding.scalar);
    yoke_matrix_destroy(holding.matrix);
    yoke_solver_destroy(holding.solver);
}

static yoke_status keep(struct algebra *algebra, struct holding holding)
{
    struct holding *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = holding;
        kept->next = algebra->holdings;
        algebra->holdings = kept;
    } else
        release(holding);
    return agree_on_memory(algebra, kept != NULL);
}

yoke_status keep_memory(struct algebra *algebra, void *memory)
{
    return keep(algebra, (struct holding){.memory = memory});
}

void prefer_huge_pages(void *memory, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    const size_t lead = (uintptr_t)memory % sysconf(_SC_PAGESIZE);
    if (memory && bytes >= HUGE_BYTES)
        madvise((char *)memory - lead, bytes + lead, MADV_HUGEPAGE);
#endif
}

yoke_status on_all_cores(struct algebra *algebra, int64_t count, yoke_range_function *run, void *context)
{
    return yoke_runtime_agree(
        algebra->runtime,
        yoke_runtime_parallel_ranges(algebra->runtime, "set_up", count, LOOP_RANGE, run, context));
}

yoke_status new_array(struct algebra *algebra, int64_t count, size_t size, void *pointer)
{
    void *memory = calloc(count + 1, size);
    memcpy(pointer, (void *)&memory, sizeof memory);
    prefer_huge_pages(memory, count * size);
    const bool enough = memory != NULL;
    YOKE_TRY(keep_memory(algebra, memory));
    return agree_on_memory(algebra, enough);
}

yoke_status new_vectors(struct algebra *algebra, yoke_space *space, int count, yoke_vector **vectors)
{
    for (int i = 0; i < count; i++) {
        YOKE_TRY(yoke_vector_create(space, &vectors[i]));
        YOKE_TRY(keep(algebra, (struct holding){.vector = vectors[i]}));
    }
    return YOKE_OK;
}

yoke_status new_scalars(struct algebra *algebra, int count, yoke_scalar **scalars)
{
    for (int i = 0; i < count; i++) {
        YOKE_TRY(yoke_scalar_create(algebra->runtime, &scalars[i]));
        YOKE_TRY(keep(algebra, (struct holding){.scalar = scalars[i]}));
    }
    return YOKE_OK;
}

yoke_status new_matrix(struct algebra *algebra, const yoke_csr *csr, yoke_matrix_options options,
                       yoke_matrix **matrix)
{
    YOKE_TRY(yoke_matrix_create(algebra->runtime, csr, &options, matrix));
    return keep(algebra, (struct holding){.matrix = *matrix});
}

yoke_status new_empty_matrix(struct algebra *algebra, int64_t rows, yoke_matrix_options options,
                             yoke_matrix **matrix)
{
    int32_t *starts;
    YOKE_TRY(NEW_ARRAY(algebra, starts, rows + 1));
    return new_matrix(algebra,
                      &(yoke_csr){rows, yoke_space_count(options.column_space), .row_starts = starts},
                      options, matrix);
}

yoke_status new_solver(struct algebra *algebra, const yoke_csr *csr, const yoke_solver_options *options,
                       yoke_solver **solver)
{
    YOKE_TRY(yoke_solver_create(algebra->runtime, csr, options, solver));
    return keep(algebra, (struct holding){.solver = *solver});
}

void algebra_release(struct algebra *algebra, void *pointer)
{
    void **held = pointer;
    for (struct holding *holding = algebra->holdings; holding; holding = holding->next)
        if (holding->memory == *held) {
            release(*holding);
            *holding = (struct holding){.next = holding->next};
            break;
        }
    *held = NULL;
}

void algebra_free(struct algebra *algebra)
{
    while (algebra->holdings) {
        struct holding *first = algebra->holdings;
        algebra->holdings = first->next;
        release(*first);
        free(first);
    }
}

static yoke_status count_time(struct algebra *algebra, enum work work, double start)
{
    YOKE_TRY(yoke_wait(algebra->runtime));
    algebra->seconds[work] += clock_seconds() - start;
    return YOKE_OK;
}

yoke_status run_kernel(struct algebra *algebra, const yoke_kernel *kernel, const yoke_operands *operands)
{
    if (!algebra->profiles)
        return yoke_apply(kernel, operands);
    const double start = clock_seconds();
    YOKE_TRY(yoke_apply(kernel, operands));
    return count_time(algebra, operands->matrix ? WORK_SPMV : kernel->results ? WORK_DOT : WORK_AXPY, start);
}

yoke_status precondition(struct algebra *algebra, yoke_solver *solver, yoke_vector *r, yoke_vector *z,
                         yoke_scalar *rz)
{
    const double start = clock_seconds();
    YOKE_TRY(yoke_solver_precondition(solver, r, z, rz));
    return algebra->profiles ? count_time(algebra, WORK_SPMV, start) : YOKE_OK;
}

yoke_status add_product(struct algebra *algebra, yoke_vector *y, yoke_vector *start, double factor,
                        yoke_matrix *a, yoke_vector *x)
{
    if (!a)
        return !start ? yoke_vector_fill(y, 0) : start == y ? YOKE_OK : yoke_vector_copy(start, y);
    const yoke_kernel *kernel = !start ? &product : start == y ? &product_onto : &product_plus;
    return RUN(algebra, *kernel, .vectors = {y, start}, .constants = {factor}, .matrix = a, .x = x);
}

yoke_status combine(struct algebra *algebra, yoke_vector *z, double a, yoke_vector *x, double b,
                    yoke_vector *y)
{
    return RUN(algebra, combination, .vectors = {z, x, y}, .constants = {a, b});
}
