/* The ready-made operations of sparse.h. */
#include "engine.h"

#define RUN(kernel, ...) yoke_apply(&(kernel), &(yoke_operands){__VA_ARGS__})

YOKE_KERNEL(spmv, "w", 0, YOKE_SUM, v[0] = ax;);
YOKE_KERNEL(spmv_dot, "wr", 1, YOKE_SUM, v[0] = ax; out[0] = ax * v[1];);
YOKE_KERNEL(spmv_square, "w", 1, YOKE_SUM, v[0] = ax; out[0] = ax * ax;);
YOKE_KERNEL(residual, "wr", 1, YOKE_SUM, v[0] = v[1] - ax; out[0] = v[0] * v[0];);
YOKE_KERNEL(fill, "w", 0, YOKE_SUM, v[0] = c[0];);
YOKE_KERNEL(scale, "rw", 0, YOKE_SUM, v[1] = c[0] * v[0];);
YOKE_KERNEL(axpby, "ru", 0, YOKE_SUM, v[1] = c[0] * v[0] + c[1] * v[1];);
YOKE_KERNEL(multiply, "rrw", 0, YOKE_SUM, v[2] = v[0] * v[1];);
YOKE_KERNEL(dot, "rr", 1, YOKE_SUM, out[0] = v[0] * v[1];);
YOKE_KERNEL(minimum, "r", 1, YOKE_MIN, out[0] = v[0];);
YOKE_KERNEL(maximum, "r", 1, YOKE_MAX, out[0] = v[0];);

yoke_status yoke_matrix_multiply(yoke_matrix *a, yoke_vector *x, yoke_vector *y)
{
    return RUN(spmv, .vectors = {y}, .matrix = a, .x = x);
}

yoke_status yoke_matrix_multiply_dot(yoke_matrix *a, yoke_vector *x, yoke_vector *y, yoke_vector *w,
                                     yoke_scalar *result)
{
    const yoke_operands operands = {.vectors = {y, w}, .result = result, .matrix = a, .x = x};
    return yoke_apply(w == y ? &spmv_square : &spmv_dot, &operands);
}

yoke_status yoke_matrix_residual(yoke_matrix *a, yoke_vector *x, yoke_vector *b, yoke_vector *r,
                                 yoke_scalar *squared_norm)
{
    return RUN(residual, .vectors = {r, b}, .result = squared_norm, .matrix = a, .x = x);
}

yoke_status yoke_vector_fill(yoke_vector *x, double value)
{
    return RUN(fill, .vectors = {x}, .constants = {value});
}

yoke_status yoke_vector_copy(yoke_vector *from, yoke_vector *to)
{
    return yoke_vector_axpby(1, from, 0, to);
}

/* As in BLAS, a zero b means that y is not read. */
yoke_status yoke_vector_axpby(double a, yoke_vector *x, double b, yoke_vector *y)
{
    return yoke_apply(b == 0 ? &scale : &axpby, &(yoke_operands){.vectors = {x, y}, .constants = {a, b}});
}

yoke_status yoke_vector_multiply(yoke_vector *x, yoke_vector *y, yoke_vector *z)
{
    return RUN(multiply, .vectors = {x, y, z});
}

yoke_status yoke_vector_dot(yoke_vector *x, yoke_vector *y, yoke_scalar *result)
{
    return RUN(dot, .vectors = {x, y}, .result = result);
}

yoke_status yoke_vector_min(yoke_vector *x, yoke_scalar *min)
{
    return RUN(minimum, .vectors = {x}, .result = min);
}

yoke_status yoke_vector_max(yoke_vector *x, yoke_scalar *max)
{
    return RUN(maximum, .vectors = {x}, .result = max);
}
