/* Owns a run's matrices, vectors and host arrays, and runs its kernels. Rank 0 alone holds the mesh and gives
 * every row; Yoke deals them out, and brings vectors back in the mesh's order. */
#ifndef YOKE_APPS_FLOW_ALGEBRA_H
#define YOKE_APPS_FLOW_ALGEBRA_H

/* Before kernel.h: lets each kernel use the widest vectors that the processor has. */
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)
#undef YOKE_KERNEL_ATTRIBUTES
#define YOKE_KERNEL_ATTRIBUTES __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

#include <yoke/solver.h>

#include <stdlib.h>

/* A local array from malloc, freed at the end of its scope. */
#define SCOPED_MEMORY __attribute__((cleanup(free_scoped)))
static inline void free_scoped(void *pointer)
{
    free(*(void **)pointer);
}

/* For a large array that is about to be filled: small pages would take a fault each. */
void prefer_huge_pages(void *memory, size_t bytes);

/* A kernel that is fused behind a product counts as the product. */
enum work { WORK_SPMV, WORK_AXPY, WORK_DOT, WORK_KINDS };

struct algebra {
    yoke_runtime *runtime;
    bool profiles; /* waits for each kernel, to time it */
    double seconds[WORK_KINDS];
    struct holding *holdings;
};

/* All ranks call it, each with a count of its own. */
yoke_status on_all_cores(struct algebra *algebra, int64_t count, yoke_range_function *run, void *context);

/* All ranks call these, and fail together. What they make lasts until algebra_free. */
yoke_status new_array(struct algebra *algebra, int64_t count, size_t size, void *pointer);
#define NEW_ARRAY(algebra, pointer, count) new_array(algebra, count, sizeof *(pointer), (void *)&(pointer))
yoke_status new_vectors(struct algebra *algebra, yoke_space *space, int count, yoke_vector **vectors);
yoke_status new_scalars(struct algebra *algebra, int count, yoke_scalar **scalars);
yoke_status new_matrix(struct algebra *algebra, const yoke_csr *csr, yoke_matrix_options options,
                       yoke_matrix **matrix);
/* On options.column_space. */
yoke_status new_empty_matrix(struct algebra *algebra, int64_t rows, yoke_matrix_options options,
                             yoke_matrix **matrix);
yoke_status new_solver(struct algebra *algebra, const yoke_csr *csr, const yoke_solver_options *options,
                       yoke_solver **solver);
/* Takes over a block from malloc, or frees it on failure. */
yoke_status keep_memory(struct algebra *algebra, void *memory);
/* Frees an array early, and clears the pointer to it, which must be set. */
void algebra_release(struct algebra *algebra, void *pointer);
#define RELEASE(algebra, pointer) algebra_release(algebra, (void *)&(pointer))
void algebra_free(struct algebra *algebra);

yoke_status run_kernel(struct algebra *algebra, const yoke_kernel *kernel, const yoke_operands *operands);
#define RUN(algebra, kernel, ...) run_kernel(algebra, &(kernel), &(yoke_operands){__VA_ARGS__})
yoke_status precondition(struct algebra *algebra, yoke_solver *solver, yoke_vector *r, yoke_vector *z,
                         yoke_scalar *rz);
/* y = start + factor A x. `start` may be y, or NULL for zeros; A may be NULL for zeros too. */
yoke_status add_product(struct algebra *algebra, yoke_vector *y, yoke_vector *start, double factor,
                        yoke_matrix *a, yoke_vector *x);
/* z = a x + b y */
yoke_status combine(struct algebra *algebra, yoke_vector *z, double a, yoke_vector *x, double b,
                    yoke_vector *y);

#endif
