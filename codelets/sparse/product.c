/* The sparse product on a core. x is read by plain loads, in pairs: gather instructions are slower. */
#include "codelets.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 4")
#define AHEAD_BYTES 2048

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "four column offsets are read as one word");

typedef double pair __attribute__((vector_size(16)));
typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));
typedef float float_quad __attribute__((vector_size(16), aligned(4), may_alias));

INLINE double value_at(const void *values, int64_t k, bool single)
{
    return single ? ((const float *)values)[k] : ((const double *)values)[k];
}

INLINE pair pair_at(const void *values, int64_t k, bool single)
{
#ifdef __SSE2__ /* GCC would convert the two one by one */
    if (single)
        return _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)((const float *)values + k))));
#endif
    return (pair){value_at(values, k, single), value_at(values, k + 1, single)};
}

INLINE double x_at(const struct block_product *product, int64_t column, bool has_halo)
{
    return !has_halo || column < product->layout.own_columns
               ? product->x[column]
               : product->halo[column - product->layout.own_columns];
}

/* Adds eight entries, one for each of eight rows. */
INLINE void add_narrow(pair sums[4], const char *values, const uint16_t *offsets, const double *x,
                       bool single)
{
    __builtin_prefetch(values + AHEAD_BYTES);
    __builtin_prefetch((const char *)offsets + AHEAD_BYTES / 2);
    UNROLLED
    for (int half = 0; half < 2; half++) {
        uint64_t four;
        memcpy(&four, offsets + 4 * half, sizeof four);
        const uint32_t low = four, high = four >> 32;
        sums[2 * half] += pair_at(values, 4 * half, single) * (pair){x[low & 0xffff], x[low >> 16]};
        sums[2 * half + 1] += pair_at(values, 4 * half + 2, single) * (pair){x[high & 0xffff], x[high >> 16]};
    }
}

/* Eight rows of a banded slice read runs of x. */
INLINE void multiply_bands(const char *values, const char *end, const void *offsets, bool wide,
                           const double *x, int64_t height, bool single, double scale,
                           double *restrict products)
{
    quad sums[2] = {{0}, {0}};
    for (int64_t k = 0; values < end;
         values += height * (single ? sizeof(float) : sizeof(double)), k += height) {
        const quad *run =
            (const quad *)(x + (wide ? ((const int *)offsets)[k] : ((const uint16_t *)offsets)[k]));
        __builtin_prefetch(values + AHEAD_BYTES);
        UNROLLED
        for (int i = 0; i < 2; i++)
            sums[i] += (single ? __builtin_convertvector(((const float_quad *)values)[i], quad)
                               : ((const quad *)values)[i]) *
                       run[i];
    }
    UNROLLED
    for (int i = 0; i < 2; i++)
        ((quad *)products)[i] = sums[i] * (single ? scale : 1);
}

INLINE void add_wide(pair sums[4], const char *values, const int *offsets, int64_t base,
                     const struct block_product *product, bool single, bool has_halo)
{
    __builtin_prefetch(values + AHEAD_BYTES);
    __builtin_prefetch((const char *)offsets + AHEAD_BYTES);
    UNROLLED
    for (int i = 0; i < 4; i++)
        sums[i] +=
            pair_at(values, 2 * i, single) * (pair){x_at(product, base + offsets[2 * i], has_halo),
                                                    x_at(product, base + offsets[2 * i + 1], has_halo)};
}

INLINE void multiply_slices(const struct block_product *product, int64_t first, int rows, int64_t height,
                            bool single, double *restrict products)
{
    const int64_t size = single ? sizeof(float) : sizeof(double);
    const double scale = product->layout.value_scale;
    const struct slice *slice = (const struct slice *)product->structure + first / height;
    const uint16_t *indices = (const uint16_t *)(product->structure + product->layout.index_byte);
    for (const double *last = products + rows; products < last; slice++)
        for (int64_t lane = 0; lane < height; lane += 8, products += 8) {
            const char *values = (const char *)product->values + (slice->first_value + lane) * size;
            const char *end = values + (slice->entries & ~SLICE_FLAGS) * size;
            const uint16_t *narrow = indices + slice->first_index + lane;
            const int *wide = (const int *)(indices + slice->first_index) + lane;
            const double *x = product->x + slice->base;
            __asm__("" : "+r"(x)); /* or GCC adds the base to every offset */
            const int flags = slice->entries & SLICE_FLAGS;
            pair sums[4] = {{0}, {0}, {0}, {0}};
            if (flags == 0) {
                for (; values < end; values += height * size, narrow += height)
                    add_narrow(sums, values, narrow, x, single);
            } else if (flags == BANDED_SLICE) {
                multiply_bands(values, end, narrow, false, x, height, single, scale, products);
                continue;
            } else if (flags & BANDED_SLICE) {
                multiply_bands(values, end, wide, true, x, height, single, scale, products);
                continue;
            } else if (product->halo) {
                for (; values < end; values += height * size, wide += height)
                    add_wide(sums, values, wide, slice->base, product, single, true);
            } else {
                for (; values < end; values += height * size, wide += height)
                    add_wide(sums, values, wide, slice->base, product, single, false);
            }
            UNROLLED
            for (int i = 0; i < 4; i++)
                ((pair *)products)[i] = single ? sums[i] * scale : sums[i];
        }
}

INLINE void multiply_csr(const struct block_product *product, int64_t first, int rows, bool single,
                         bool has_halo, double *restrict products)
{
    const int *starts = (const int *)product->structure + first;
    const int *columns = (const int *)(product->structure + product->layout.index_byte);
    for (int64_t row = 0, k = starts[0]; row < rows; row++) {
        double sum = 0;
        for (const int64_t end = starts[row + 1]; k < end; k++)
            sum += value_at(product->values, k, single) * x_at(product, columns[k], has_halo);
        products[row] = single ? sum * product->layout.value_scale : sum;
    }
}

INLINE void multiply_rows(const struct block_product *product, int64_t first, int rows, bool single,
                          double *restrict products)
{
    if (product->layout.height == CORE_HEIGHT)
        multiply_slices(product, first, rows, CORE_HEIGHT, single, products);
    else if (product->layout.height == ACCELERATOR_HEIGHT)
        multiply_slices(product, first, rows, ACCELERATOR_HEIGHT, single, products);
    else if (product->halo)
        multiply_csr(product, first, rows, single, true, products);
    else
        multiply_csr(product, first, rows, single, false, products);
}

VECTOR_CLONES static void multiply(const struct block_product *product, int64_t first, int rows,
                                   double *restrict products)
{
    if (product->layout.value_scale != 0)
        multiply_rows(product, first, rows, true, products);
    else
        multiply_rows(product, first, rows, false, products);
}

void multiply_strip(const struct block_product *product, int64_t first, int rows, double *products)
{
    if (!product->layout.order_byte) {
        multiply(product, first, rows, products);
        return;
    }
    _Alignas(64) double sorted[STRIP_ROWS];
    multiply(product, first, rows, sorted);
    const uint8_t *places = (const uint8_t *)product->structure + product->layout.order_byte + first;
    UNROLLED
    for (int i = 0; i < rows; i++)
        products[places[i]] = sorted[i];
}
