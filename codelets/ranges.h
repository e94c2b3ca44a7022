/* Small arithmetic on counts and ranges of indices. */
#ifndef YOKE_CODELETS_RANGES_H
#define YOKE_CODELETS_RANGES_H

#include <stdint.h>

struct range {
    int64_t first, count;
};

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t count, int64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

/* Part `index` of 0 .. count - 1, cut as evenly as possible. */
static inline struct range even_part(int64_t count, int64_t index, int64_t parts)
{
    const int64_t first = count * index / parts;
    return (struct range){first, count * (index + 1) / parts - first};
}

/* The r with starts[r] <= index < starts[r + 1]. */
static inline int range_holding(const int64_t *starts, int count, int64_t index)
{
    int low = 0, high = count - 1;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (index < starts[middle + 1])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

#endif
