/* What happens to a sum between its register and memory. */
#ifndef YOKE_CODELETS_CONV_CPU_FINISH_H
#define YOKE_CODELETS_CONV_CPU_FINISH_H

#include "codelets/ranges.h"
#include "codelets/vector.h"

#define LINE_FLOATS 16 /* in a cache line */

/* Identity and leaky ReLU are fused here. Tanh and the sigmoid pass as the identity, and follow apart. */
struct finish {
    enum finish_kind {
        FINISH_STORE,
        FINISH_ADD,      /* to what is there */
        FINISH_ACTIVATE, /* add the bias, and rectify */
        FINISH_DERIVE    /* multiply by the rectifier's derivative */
    } kind;
    float slope;
    const float *bias; /* by column: the channels' biases over and over */
    int64_t to_values; /* floats from a gradient to the value that it belongs to */
};

INLINE int64_t whole_vectors(int64_t floats)
{
    return divide_up(floats, LANES) * LANES;
}

/* `value` where `sign` is positive, and otherwise slope * value. */
INLINE vector rectify(vector sign, vector value, vector slope)
{
#if LANES == 16
    return _mm512_mask_mul_ps(value, _mm512_cmp_ps_mask(sign, (vector){0}, _CMP_NGT_UQ), value, slope);
#elif LANES == 8
    return _mm256_blendv_ps(value * slope, value, (vector)(sign > 0));
#else
    return choose(sign > 0, value, value * slope);
#endif
}

/* The value to store at `to`. The caller makes `kind` a constant. */
INLINE vector finished(enum finish_kind kind, const struct finish *finish, vector sum, const float *to,
                       int64_t column)
{
    switch (kind) {
    case FINISH_ADD:
        return sum + load(to);
    case FINISH_ACTIVATE:
        sum += load(finish->bias + column);
        return rectify(sum, sum, broadcast(finish->slope));
    case FINISH_DERIVE:
        return rectify(load(to + finish->to_values), sum, broadcast(finish->slope));
    default:
        return sum;
    }
}

#endif
