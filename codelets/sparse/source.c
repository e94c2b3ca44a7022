/* The text of the sparse device kernels. */
#include "source.h"

#include <stdio.h>
#include <stdlib.h>

#define DOUBLES "#ifdef __OPENCL_VERSION__\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"

static const char headers[] = {
#include "codelets/sparse/headers.inc"
    0};
static const char rows_kernel[] = {
#include "codelets/sparse/rows.inc"
    0};
static const char totals_kernel[] = {
#include "codelets/sparse/totals.inc"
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

static void write_rows(FILE *text, struct variant variant)
{
    const yoke_kernel *kernel = variant.kernel;
    fprintf(
        text,
        "DEVICE_FUNCTION void row_body(double *v, double ax, double s[4][8], const double *c, double *out)"
        "\n{\n%s\n}\n#define READS %d\n#define WRITES %d\n#define SCALARS %d\n#define RESULTS %d\n"
        "#define PRODUCT %d\n#define X_IN_PARTS %d\n#define VALUE %s\n%s",
        kernel->body, bits_unless(kernel->access, 'w'), bits_unless(kernel->access, 'r'), variant.scalars,
        kernel->results, variant.product != NO_PRODUCT, variant.product == X_IN_PARTS,
        variant.single ? "float" : "double", rows_kernel);
}

char *variant_source(struct variant variant)
{
    static const char *const reductions[][2] = {
        [YOKE_SUM] = {"0", "a + b"},
        [YOKE_MIN] = {"INFINITY", "b != b || b < a ? b : a"},
        [YOKE_MAX] = {"-INFINITY", "b != b || b > a ? b : a"},
    };
    char *source = NULL;
    size_t bytes;
    FILE *text = open_memstream(&source, &bytes);
    if (!text)
        return NULL;
    fprintf(text, DOUBLES "#define GROUP_SIZE %d\n#define START %s\n#define REDUCE(a, b) (%s)\n%s%s",
            SPARSE_GROUP_SIZE, reductions[variant.reduction][0], reductions[variant.reduction][1], headers,
            variant.program == FACTORS_PROGRAM ? factors_kernel : totals_kernel);
    if (variant.program == ROWS_PROGRAM)
        write_rows(text, variant);
    if (fclose(text) == 0)
        return source;
    free(source);
    return NULL;
}
