/* GELU(x) = x P(X < x) for a standard normal X, exactly or as PyTorch's tanh form approximates it. */
#ifndef YOKE_CODELETS_TRANSFORMER_CPU_GELU_H
#define YOKE_CODELETS_TRANSFORMER_CPU_GELU_H

#include "codelets/vector.h"

#include <stdbool.h>

/* P(X > size), to within 1e-7: half of formula 7.1.26 of Abramowitz and Stegun for erfc(size / sqrt 2). */
INLINE vector normal_tail(vector size)
{
    const vector t = 1 / (1 + 0.23164189F * size);
    const vector series =
        t *
        (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    return 0.5F * series * exp_of_nonpositive(-0.5F * size * size);
}

/* (1 - tanh u) / 2, where u = sqrt(2 / pi) (size + 0.044715 size^3). */
INLINE vector tanh_tail(vector size)
{
    const vector odds = exp_of_nonpositive(-1.59576912F * size * (1 + 0.044715F * size * size));
    return odds / (1 + odds);
}

INLINE vector gelu(vector x, bool by_tanh)
{
    const vector size = magnitude(x);
    return keep(x > 0, x) - size * (by_tanh ? tanh_tail(size) : normal_tail(size));
}

#endif
