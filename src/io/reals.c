/* Reading stored floating-point numbers of any width and byte order as floats or doubles. */
#include "src/io/reals.h"

#include <stdlib.h>
#include <string.h>

/* A block stays in the cache between being read and converted. Whole groups vectorise at -O2. */
enum { BLOCK = 32768, GROUP = 16 };

struct block {
    union {
        uint16_t halves[BLOCK];
        uint32_t words[BLOCK];
        uint64_t long_words[BLOCK];
        double doubles[BLOCK];
    } stored;
    float widened[BLOCK];
};

union single {
    uint32_t bits;
    float value;
};

/* Without branches, and without subnormal operands, which a host may have set to be flushed to zero. */
static inline float float_from_half(uint32_t half)
{
    const uint32_t exponent = half & 0x7c00, rebias = (127 - 15) << 23;
    const uint32_t is_special = -(exponent == 0x7c00), is_subnormal = -(exponent == 0);
    const uint32_t normal = ((half & 0x7fff) << 13) + rebias + (is_special & rebias);
    const union single subnormal = {.value = (float)(int32_t)(half & 0x3ff) * 0x1p-24f};
    const uint32_t magnitude = (subnormal.bits & is_subnormal) | (normal & ~is_subnormal);
    return (union single){.bits = magnitude | (half & 0x8000) << 16}.value;
}

static inline float float_from_bfloat(uint32_t half)
{
    return (union single){.bits = half << 16}.value;
}

static void widen_halves(const uint16_t *restrict halves, bool bfloat, int count, float *restrict values)
{
    const int grouped = count / GROUP * GROUP;
    if (bfloat)
        for (int i = 0; i < grouped; i++)
            values[i] = float_from_bfloat(halves[i]);
    else
        for (int i = 0; i < grouped; i++)
            values[i] = float_from_half(halves[i]);
    for (int i = grouped; i < count; i++)
        values[i] = bfloat ? float_from_bfloat(halves[i]) : float_from_half(halves[i]);
}

static void swap_bytes(struct block *block, int bytes, int count)
{
    for (int i = 0; i < count; i++)
        if (bytes == 2)
            block->stored.halves[i] = __builtin_bswap16(block->stored.halves[i]);
        else if (bytes == 4)
            block->stored.words[i] = __builtin_bswap32(block->stored.words[i]);
        else
            block->stored.long_words[i] = __builtin_bswap64(block->stored.long_words[i]);
}

static void convert_block(struct block *block, struct encoding encoding, int count, yoke_type type,
                          void *values)
{
    if (encoding.big_endian)
        swap_bytes(block, encoding.bytes, count);
    if (encoding.bytes == yoke_type_bytes(type)) {
        memcpy(values, &block->stored, (size_t)count * encoding.bytes);
    } else if (encoding.bytes == 8) {
        for (int i = 0; i < count; i++)
            ((float *)values)[i] = (float)block->stored.doubles[i];
    } else if (type == YOKE_FLOAT32) {
        widen_halves(block->stored.halves, encoding.bfloat, count, values);
    } else {
        if (encoding.bytes == 2)
            widen_halves(block->stored.halves, encoding.bfloat, count, block->widened);
        else
            memcpy(block->widened, &block->stored, count * sizeof(float));
        for (int i = 0; i < count; i++)
            ((double *)values)[i] = block->widened[i];
    }
}

yoke_status reals_read(const struct input *input, int64_t offset, struct encoding encoding, int64_t count,
                       yoke_type type, void *values)
{
    if (encoding.bytes == yoke_type_bytes(type) && !encoding.big_endian)
        return input_read(input, offset, count * encoding.bytes, values);

    struct block *block = malloc(sizeof *block);
    if (!block)
        return out_of_memory(input->path);
    yoke_status status = YOKE_OK;
    for (int64_t first = 0; first < count && status == YOKE_OK; first += BLOCK) {
        const int size = count - first < BLOCK ? (int)(count - first) : BLOCK;
        status = input_read(input, offset + first * encoding.bytes, size * encoding.bytes, &block->stored);
        if (status == YOKE_OK)
            convert_block(block, encoding, size, type, (char *)values + first * yoke_type_bytes(type));
    }
    free(block);
    return status;
}
