/* Sums and maxima of arrays of floats. */
#include "arithmetic.h"

#include <string.h>

static void copy(float *restrict target, const float *restrict source, int64_t count)
{
    memcpy(target, source, count * sizeof *target);
}

/* A loop of fixed length is vectorised at -O2. Memory bounds it, so wider instructions would gain little. */
static void add(float *restrict target, const float *restrict source, int64_t count)
{
    enum { BLOCK = 16 };
    for (; count >= BLOCK; count -= BLOCK, target += BLOCK, source += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            target[i] += source[i];
    for (int i = 0; i < count; i++)
        target[i] += source[i];
}

static void keep_larger(float *restrict target, const float *restrict source, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (source[i] > target[i])
            target[i] = source[i];
}

const struct arithmetic sum_arithmetic = {copy, add}, maximum_arithmetic = {copy, keep_larger};
