/* What an all-reduce does to its values. A simulation brings its own, which touches no memory. */
#ifndef YOKE_SRC_EXCHANGE_ARITHMETIC_H
#define YOKE_SRC_EXCHANGE_ARITHMETIC_H

#include <stdint.h>

typedef void float_operation(float *restrict target, const float *restrict source, int64_t count);

struct arithmetic {
    float_operation *copy, *combine;
};

extern const struct arithmetic sum_arithmetic, maximum_arithmetic;

#endif
