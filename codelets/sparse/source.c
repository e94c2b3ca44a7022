/* The text of the sparse device kernels. */
#include "source.h"

#include <stdio.h>

#define DOUBLES "#ifdef __OPENCL_VERSION__\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"

static const char headers[] = {
#include "codelets/sparse/headers.inc"
    0};
static const char rows_kernel[] = {
#include "codelets/sparse/rows.inc"
    0};
static const char factors_kernel[] = {
#include "codelets/sparse/factors.inc"
    0};

static int bits_unless(const char *access, char letter)
{
    int bits = 0;
    for (int j = 0; access[j]; j++)
        bits |= (access[j] != letter) << j;
    return bits;
}

char *variant_source(struct variant variant)
{
    static const char *const reductions[][2] = {
        [YOKE_SUM] = {"0", "a + b"},
        [YOKE_MIN] = {"INFINITY", "b != b || b < a ? b : a"},
        [YOKE_MAX] = {"-INFINITY", "b != b || b > a ? b : a"},
    };
    const yoke_kernel *kernel = variant.kernel;
    char *source;
    if (!kernel)
        return asprintf(&source, DOUBLES "%s%s", headers, factors_kernel) < 0 ? NULL : source;
    const int length = asprintf(
        &source,
        DOUBLES "%s\nDEVICE_FUNCTION void row_body(double *v, double ax, double s[4][8], const double *c, "
                "double *out)\n{\n%s\n}\n#define READS %d\n#define WRITES %d\n#define SCALARS %d\n"
                "#define RESULTS %d\n#define START %s\n#define REDUCE(a, b) (%s)\n#define PRODUCT %d\n"
                "#define VALUE %s\n%s",
        headers, kernel->body, bits_unless(kernel->access, 'w'), bits_unless(kernel->access, 'r'),
        variant.scalars, kernel->results, reductions[kernel->reduction][0], reductions[kernel->reduction][1],
        variant.product, variant.single ? "float" : "double", rows_kernel);
    return length < 0 ? NULL : source;
}
