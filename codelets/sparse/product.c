/* The sparse product on a core. It is bound by memory, so x is read by plain loads: gathers are no faster. */
#include "codelets.h"

#define INLINE static inline __attribute__((always_inline))
#define AHEAD_BYTES 2048

typedef double four_doubles __attribute__((vector_size(32)));

INLINE double value_at(const void *values, int64_t k, bool single)
{
    return single ? ((const float *)values)[k] : ((const double *)values)[k];
}

INLINE double x_at(const struct block_product *product, int column)
{
    return column < product->layout.own_columns ? product->x[column]
                                                : product->halo[column - product->layout.own_columns];
}

/* Eight rows of a slice, from entry `first`. */
INLINE void multiply_eight(const struct block_product *product, const struct slice *slice, int first,
                           int height, bool single, bool wide, double *products)
{
    const int size = single ? sizeof(float) : sizeof(double),
              count = slice[1].first_value - slice->first_value;
    const char *values = (const char *)product->values + (int64_t)slice->first_value * size;
    const uint16_t *offsets =
        (const uint16_t *)(product->structure + product->layout.index_byte) + slice->first_index;
    const double *x = wide ? NULL : product->x + slice->base;
    four_doubles sums[2] = {0};
    for (int64_t k = first; k < count; k += height) {
        __builtin_prefetch(values + k * size + AHEAD_BYTES, 0, 3);
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            four_doubles a, b;
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++) {
                const int64_t entry = k + 4 * half + i;
                a[i] = value_at(values, entry, single);
                b[i] = wide ? x_at(product, ((const int *)offsets)[entry]) : x[offsets[entry]];
            }
            sums[half] += a * b;
        }
    }
    if (single) {
        sums[0] *= product->layout.value_scale;
        sums[1] *= product->layout.value_scale;
    }
    memcpy(products, sums, sizeof sums);
}

INLINE void multiply_slices(const struct block_product *product, int64_t first, int rows, bool single,
                            double *products)
{
    const int height = product->layout.height;
    const struct slice *slice = (const struct slice *)product->structure + first / height;
    for (int row = 0, lane = 0; row < rows; row += 8) {
        if (slice->base == WIDE_SLICE)
            multiply_eight(product, slice, lane, height, single, true, products + row);
        else
            multiply_eight(product, slice, lane, height, single, false, products + row);
        if ((lane += 8) == height) {
            lane = 0;
            slice++;
        }
    }
}

INLINE void multiply_csr(const struct block_product *product, int64_t first, int rows, bool single,
                         double *products)
{
    const int *starts = (const int *)product->structure + first;
    const int *columns = (const int *)(product->structure + product->layout.index_byte);
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            sum += value_at(product->values, k, single) * x_at(product, columns[k]);
        products[row] = single ? sum * product->layout.value_scale : sum;
    }
}

INLINE void multiply_rows(const struct block_product *product, int64_t first, int rows, bool single,
                          double *products)
{
    if (product->layout.height == 1)
        multiply_csr(product, first, rows, single, products);
    else
        multiply_slices(product, first, rows, single, products);
}

VECTOR_CLONES static void multiply(const struct block_product *given, int64_t first, int rows,
                                   double *products)
{
    const struct block_product product = *given;
    _Alignas(64) double sorted[STRIP_ROWS];
    double *out = product.layout.order_byte ? sorted : products;
    if (product.layout.value_scale != 0)
        multiply_rows(&product, first, rows, true, out);
    else
        multiply_rows(&product, first, rows, false, out);
    const uint8_t *places = (const uint8_t *)product.structure + product.layout.order_byte + first;
    for (int i = 0; out == sorted && i < rows; i++)
        products[places[i]] = sorted[i];
}

void multiply_strip(const struct block_product *product, int64_t first, int rows, double *products)
{
    multiply(product, first, rows, products);
}
