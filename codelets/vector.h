/* Vectors of floats at the widest size that the compiler was told to use. A CPU kernel is written once with
 * them, and built for each instruction set. */
#ifndef YOKE_CODELETS_VECTOR_H
#define YOKE_CODELETS_VECTOR_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 16
#define VECTOR_REGISTERS 32
#elif defined(__AVX2__)
#include <immintrin.h>
#define LANES 8
#define VECTOR_REGISTERS 16
#elif defined(__aarch64__)
#define LANES 4
#define VECTOR_REGISTERS 32
#else
#define LANES 4
#define VECTOR_REGISTERS 16
#endif

/* Each build of a source gives its external names its own suffix. */
#ifndef VARIANT
#define VARIANT portable
#endif
#define JOIN_NAME(name, variant) name##_##variant
#define EXPAND_NAME(name, variant) JOIN_NAME(name, variant)
#define VARIANT_NAME(name) EXPAND_NAME(name, VARIANT)

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")

typedef float vector __attribute__((vector_size(4 * LANES)));
typedef int32_t vector_bits __attribute__((vector_size(4 * LANES)));

INLINE vector broadcast(float value)
{
    return value - (vector){0};
}

INLINE vector load(const float *from)
{
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(float *to, vector value)
{
    memcpy(to, &value, sizeof value);
}

/* All ones in the first `count` lanes. */
INLINE vector_bits first_lanes(int64_t count)
{
    vector_bits index;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        index[i] = i;
    return index < (int32_t)(count < LANES ? count : LANES);
}

/* These two touch only the first `count` floats, if there are fewer than LANES. Other lanes load as zero. */
INLINE vector load_up_to(const float *from, int64_t count)
{
    if (__builtin_expect(count >= LANES, 1))
        return load(from);
#if LANES == 16
    return _mm512_maskz_loadu_ps((1U << count) - 1, from);
#elif LANES == 8
    return _mm256_maskload_ps(from, (__m256i)first_lanes(count));
#else
    vector value = {0};
    for (int i = 0; i < count; i++)
        value[i] = from[i];
    return value;
#endif
}

INLINE void store_up_to(float *to, vector value, int64_t count)
{
    if (__builtin_expect(count >= LANES, 1)) {
        store(to, value);
        return;
    }
#if LANES == 16
    _mm512_mask_storeu_ps(to, (1U << count) - 1, value);
#elif LANES == 8
    _mm256_maskstore_ps(to, (__m256i)first_lanes(count), value);
#else
    for (int i = 0; i < count; i++)
        to[i] = value[i];
#endif
}

INLINE vector keep(vector_bits mask, vector value)
{
    return (vector)(mask & (vector_bits)value);
}

INLINE vector choose(vector_bits mask, vector if_set, vector otherwise)
{
    return (vector)((mask & (vector_bits)if_set) | (~mask & (vector_bits)otherwise));
}

INLINE vector magnitude(vector value)
{
    return (vector)((vector_bits)value & INT32_MAX);
}

/* Of two values, one of them NaN, these take the second. */
INLINE vector least(vector a, vector b)
{
#if LANES == 16
    return _mm512_min_ps(a, b);
#else
    return choose(a < b, a, b);
#endif
}

INLINE vector greatest(vector a, vector b)
{
#if LANES == 16
    return _mm512_max_ps(a, b);
#else
    return choose(a > b, a, b);
#endif
}

INLINE float greatest_lane(vector value)
{
#if LANES == 16
    return _mm512_reduce_max_ps(value);
#else
    float most = value[0];
    for (int i = 1; i < LANES; i++)
        most = value[i] > most ? value[i] : most;
    return most;
#endif
}

INLINE float sum_lanes(vector value)
{
#if LANES == 16
    return _mm512_reduce_add_ps(value);
#else
#if LANES == 8
    const __m128 four = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
#else
    const vector four = value;
#endif
    return (four[0] + four[2]) + (four[1] + four[3]);
#endif
}

/* Swaps the rows and columns of a square block: log2(LANES) rounds of interleaving rows half a block apart.
 */
INLINE void transpose(vector rows[LANES])
{
#if LANES == 16
#define LOW_HALVES 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_HALVES 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif LANES == 8
#define LOW_HALVES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES 4, 12, 5, 13, 6, 14, 7, 15
#else
#define LOW_HALVES 0, 4, 1, 5
#define HIGH_HALVES 2, 6, 3, 7
#endif
#ifdef __clang__
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (vector_bits){lanes})
#endif
    UNROLLED
    for (int round = 1; round < LANES; round *= 2) {
        vector mixed[LANES];
        UNROLLED
        for (int i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], LOW_HALVES);
            mixed[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], HIGH_HALVES);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
}

/* e^x for x <= 0, to about one unit in the last place; NaN stays NaN. Below e^-60 it is 0, which keeps slow
 * subnormal numbers out of later products. */
INLINE vector exp_of_nonpositive(vector x)
{
    /* x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. */
    const float rounder = 12582912.0F, ln2_high = 0.693359375F, ln2_low = -2.12194440e-4F;
    const vector shifted = x * 1.44269504F + rounder, n = shifted - rounder;
    const vector r = x - n * ln2_high - n * ln2_low;
    vector series = broadcast(1);
    UNROLLED
    for (int term = 7; term > 0; term--)
        series = 1 + series * (r * (1.0F / term));
    const vector two_to_n = (vector)((((vector_bits)shifted + 127) & 255) << 23);
    return keep(~(x < -60.0F), series * two_to_n);
}

#endif
