/* The matrix product to which every convolution comes down. */
#ifndef YOKE_CODELETS_CONV_CPU_PRODUCT_H
#define YOKE_CODELETS_CONV_CPU_PRODUCT_H

#include "finish.h"

#define MAX_PANEL_VECTORS (VECTOR_REGISTERS / 8)

#define MAX_DOT_COLUMNS (LANES / 2)
#define UPCOMING_RANGES 2

/* Adds to a pointer in its register. Otherwise the compiler keeps dozens of addresses on the stack. */
#define ADVANCE(pointer, step)                \
    do {                                      \
        (pointer) += (step);                  \
        __asm__ volatile("" : "+r"(pointer)); \
    } while (0)

/* Memory that is needed soon, and is fetched a little at a time while a product keeps the processor busy. */
struct upcoming {
    const float *first;
    int64_t floats;
};

/* c[i][j] = the sum over `runs` runs of `depth` terms a[i][run][k] * b[run][k][j]. Steps are in floats.
 * Columns are cut into panels of panel_width(); b and c are read in whole vectors. */
struct conv_product {
    int64_t rows, columns, runs, depth;
    const float *a, *b;
    float *c;
    int64_t a_row_step, a_run_step, a_step;
    int64_t b_panel_step, b_run_step, b_step;
    int64_t c_panel_step, c_row_step;
    struct finish finish;
    struct upcoming upcoming[UPCOMING_RANGES]; /* weights, and then frames */
};

INLINE int64_t panel_width(int64_t columns)
{
    const int64_t vectors = divide_up(columns, LANES);
    if (vectors <= MAX_PANEL_VECTORS)
        return LANES * vectors;
    return LANES * divide_up(vectors, divide_up(vectors, MAX_PANEL_VECTORS));
}

/* A packed matrix is [panel][term][column of the panel]. */
INLINE int64_t packed_matrix_floats(int64_t terms, int64_t columns)
{
    const int64_t width = panel_width(columns);
    return terms * divide_up(columns, width) * width;
}

/* Relative time for each term of a row. Every multiply-add of a lone vector needs a load of its own. */
INLINE double product_cost(int64_t columns)
{
    return columns <= LANES ? 1.2 : (double)divide_up(columns, LANES);
}

#define conv_multiply VARIANT_NAME(conv_multiply)
#define conv_dots VARIANT_NAME(conv_dots)
#define conv_correlate VARIANT_NAME(conv_correlate)

/* For a_step = 1. It does not take FINISH_ADD. */
void conv_multiply(const struct conv_product *product);
/* For a_row_step = 1. It takes FINISH_STORE and FINISH_ADD. */
void conv_correlate(const struct conv_product *product);
/* For a_step = 1, at least LANES rows, at most MAX_DOT_COLUMNS columns and no gaps in c. Here b is
 * [column][run][k], with zeros up to whole vectors in each run, and the bias must cover LANES rows. */
void conv_dots(const struct conv_product *product);

#endif
