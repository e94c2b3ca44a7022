/* A solver of one's own, the power method, from Yoke's asynchronous kernels, an element-wise kernel that runs
 * on every device, and a StarPU task. It finds the largest eigenvalue of a matrix: own_solver A.mtx */
#include <yoke/yoke.h>

#include <starpu.h>

/* x = y / |y|, where s[0][0] = y . y */
YOKE_KERNEL(normalise, "wr", 0, YOKE_SUM, v[0] = v[1] / sqrt(s[0][0]););
/* y = A x, with y . y and x . y in the same pass */
YOKE_KERNEL(product, "wr", 2, YOKE_SUM, v[0] = ax; out[0] = ax * ax; out[1] = v[1] * ax;);

static void print_estimate(void *buffers[], void *argument)
{
    (void)argument;
    printf("eigenvalue %.6f\n", ((const double *)STARPU_VECTOR_GET_PTR(buffers[0]))[1]);
}

static struct starpu_codelet printing = {.cpu_funcs = {print_estimate}, .nbuffers = 1, .modes = {STARPU_R}};

struct power {
    yoke_runtime *runtime;
    yoke_matrix *a;
    yoke_vector *x, *y;
    yoke_scalar *dots;
};

static yoke_status iterate(struct power *p)
{
    YOKE_TRY(yoke_vector_fill(p->x, 1));
    for (int step = 1; step <= 200; step++) {
        YOKE_TRY(yoke_apply(
            &product,
            &(yoke_operands){.vectors = {p->y, p->x}, .result = p->dots, .matrix = p->a, .x = p->x}));
        YOKE_TRY(yoke_apply(&normalise, &(yoke_operands){.vectors = {p->x, p->y}, .scalars = {p->dots}}));
        if (step % 50 == 0 && starpu_task_insert(&printing, STARPU_R, yoke_scalar_handle(p->dots), 0) != 0)
            return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no worker can print");
        YOKE_TRY(yoke_space_rebalance(yoke_matrix_row_space(p->a)));
    }
    return YOKE_OK;
}

static yoke_status run(struct power *p, const char *path)
{
    YOKE_TRY(yoke_runtime_create(&(yoke_runtime_options){.scheduler = "hybrid-tabu"}, &p->runtime));
    yoke_csr csr;
    YOKE_TRY(yoke_csr_read(path, &csr));
    yoke_status status = yoke_matrix_create(p->runtime, &csr, NULL, &p->a);
    yoke_csr_free(&csr);
    YOKE_TRY(status);
    YOKE_TRY(yoke_vector_create(yoke_matrix_row_space(p->a), &p->x));
    YOKE_TRY(yoke_vector_create(yoke_matrix_row_space(p->a), &p->y));
    YOKE_TRY(yoke_scalar_create(p->runtime, &p->dots));

    YOKE_TRY(yoke_runtime_begin(p->runtime));
    status = iterate(p);
    yoke_runtime_end(p->runtime);
    return status;
}

int main(int argc, char **argv)
{
    struct power p = {0};
    const yoke_status status = run(&p, argc > 1 ? argv[1] : "A.mtx");
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_scalar_destroy(p.dots);
    yoke_vector_destroy(p.x);
    yoke_vector_destroy(p.y);
    yoke_matrix_destroy(p.a);
    yoke_runtime_destroy(p.runtime);
    return status;
}
