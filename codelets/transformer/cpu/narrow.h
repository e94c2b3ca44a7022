/* The number formats of the lower precisions. A 32-bit word holds two bfloat16 or four 8-bit integers, and
 * one instruction adds the products of two words' contents to a sum. Products work on words, so they treat
 * these formats as they treat floats. */
#ifndef YOKE_CODELETS_TRANSFORMER_CPU_NARROW_H
#define YOKE_CODELETS_TRANSFORMER_CPU_NARROW_H

#include "codelets/vector.h"

#include <yoke/model.h>

/* The instructions are written out, so that no other code comes to depend on them. */
#if LANES == 16 && __has_include(<avx512bf16intrin.h>)
#define NARROW 1
#define PROCESSOR_HAS(feature) __builtin_cpu_supports(feature)
#define ADD_PRODUCTS(name, sums, a, b) __asm__(name " %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b))
#else
#define NARROW 0
#define PROCESSOR_HAS(feature) false
#define ADD_PRODUCTS(name, sums, a, b) ((void)(name), (void)(a), (void)(b), __builtin_unreachable())
#endif

/* Calls an inline function with the precision as a constant, so that each gets code of its own. */
#define FOR_PRECISION(precision, function, ...)                                                          \
    (NARROW && (precision) == YOKE_PRECISION_INT8       ? function(YOKE_PRECISION_INT8, __VA_ARGS__)     \
     : NARROW && (precision) == YOKE_PRECISION_BFLOAT16 ? function(YOKE_PRECISION_BFLOAT16, __VA_ARGS__) \
                                                        : function(YOKE_PRECISION_FULL, __VA_ARGS__))

typedef uint32_t vector_unsigned __attribute__((vector_size(4 * LANES)));
typedef uint16_t vector_halves __attribute__((vector_size(2 * LANES)));
typedef uint8_t vector_bytes __attribute__((vector_size(LANES)));

INLINE yoke_precision precision_offered(yoke_precision wanted)
{
    const bool any = wanted == YOKE_PRECISION_LOW;
    if ((any || wanted == YOKE_PRECISION_INT8) && PROCESSOR_HAS("avx512vnni"))
        return YOKE_PRECISION_INT8;
    if ((any || wanted == YOKE_PRECISION_BFLOAT16) && PROCESSOR_HAS("avx512bf16"))
        return YOKE_PRECISION_BFLOAT16;
    return YOKE_PRECISION_FULL;
}

INLINE int inputs_in_word(yoke_precision precision)
{
    if (!NARROW || precision == YOKE_PRECISION_FULL)
        return 1;
    return precision == YOKE_PRECISION_INT8 ? 4 : 2;
}

/* To nearest, and at a tie to even. */
INLINE void store_bfloat16(void *to, vector value)
{
    const vector_unsigned bits = (vector_unsigned)value, rounded = bits + 0x7fff + (bits >> 16 & 1);
    const vector kept = choose(magnitude(value) >= 0, (vector)rounded, broadcast(__builtin_nanf("")));
    const vector_halves halves = __builtin_convertvector((vector_unsigned)kept >> 16, vector_halves);
    memcpy(to, &halves, sizeof halves);
}

/* Adding this rounds a small float to an integer, and leaves that in the low bits. */
#define ROUNDER 12582912.0F

INLINE void store_low_bytes(void *to, vector value)
{
    const vector_bytes bytes = __builtin_convertvector((vector_unsigned)value, vector_bytes);
    memcpy(to, &bytes, sizeof bytes);
}

/* sums + inputs . weights, in each lane. In 8 bits, inputs are unsigned and the sums are integers. */
INLINE vector add_products(yoke_precision precision, vector sums, const float *input_word, vector weights)
{
    if (precision == YOKE_PRECISION_FULL)
        return sums + broadcast(*input_word) * weights;
    int32_t word;
    memcpy(&word, input_word, sizeof word);
    const vector_bits inputs = word + (vector_bits){0};
    if (precision == YOKE_PRECISION_INT8)
        ADD_PRODUCTS("vpdpbusd", sums, inputs, weights);
    else
        ADD_PRODUCTS("vdpbf16ps", sums, inputs, weights);
    return sums;
}

INLINE vector sums_as_floats(yoke_precision precision, vector sums)
{
    return precision == YOKE_PRECISION_INT8 ? __builtin_convertvector((vector_bits)sums, vector) : sums;
}

#endif
