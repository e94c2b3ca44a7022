/* Winograd's minimal filtering along one axis, at the six points 0, a, -a, b, -b and infinity.
 *
 * For 6 values d, r weights g and m = 7 - r results y[i] = sum of g[k] d[i + k],
 *
 *     y = collect(m, point_scale * evaluate(r, g) * spread(d)),
 *
 * which takes 6 products in place of m r. `collect` is the transpose of `evaluate`, and `unspread` of
 * `spread`, so the gradients come from the same four maps. */
#ifndef YOKE_CODELETS_CONV_CPU_TOOM_H
#define YOKE_CODELETS_CONV_CPU_TOOM_H

#include "codelets/vector.h"

#define POINTS 6

/* Nearly reciprocal, which keeps the rounding errors several times below those of 1 and 2. The powers that
 * are used are exact in a float. */
#define POINT_A 0.6875F
#define POINT_B 1.4375F
#define SQUARE_A (POINT_A * POINT_A)
#define SQUARE_B (POINT_B * POINT_B)

/* One over the product of a point's distances from the other finite ones. */
INLINE double point_scale(int point)
{
    const double a = SQUARE_A, b = SQUARE_B;
    return 1 / (point == 0 ? a * b : point <= 2 ? 2 * a * (a - b) : point <= 4 ? 2 * b * (b - a) : 1);
}

INLINE void spread(const vector d[POINTS], vector v[POINTS])
{
    const vector even_a = d[4] - SQUARE_B * d[2], odd_a = d[3] - SQUARE_B * d[1];
    const vector even_b = d[4] - SQUARE_A * d[2], odd_b = d[3] - SQUARE_A * d[1];
    v[0] = d[4] - (SQUARE_A + SQUARE_B) * d[2] + SQUARE_A * SQUARE_B * d[0];
    v[1] = even_a + POINT_A * odd_a;
    v[2] = even_a - POINT_A * odd_a;
    v[3] = even_b + POINT_B * odd_b;
    v[4] = even_b - POINT_B * odd_b;
    v[5] = d[5] - (SQUARE_A + SQUARE_B) * d[3] + SQUARE_A * SQUARE_B * d[1];
}

INLINE void unspread(const vector v[POINTS], vector d[POINTS])
{
    const vector even_a = v[1] + v[2], odd_a = v[1] - v[2], even_b = v[3] + v[4], odd_b = v[3] - v[4];
    d[0] = SQUARE_A * SQUARE_B * v[0];
    d[1] = SQUARE_A * SQUARE_B * v[5] - SQUARE_B * POINT_A * odd_a - SQUARE_A * POINT_B * odd_b;
    d[2] = -(SQUARE_A + SQUARE_B) * v[0] - SQUARE_B * even_a - SQUARE_A * even_b;
    d[3] = -(SQUARE_A + SQUARE_B) * v[5] + POINT_A * odd_a + POINT_B * odd_b;
    d[4] = v[0] + even_a + even_b;
    d[5] = v[5];
}

/* The polynomial with `count` coefficients, from 2 to 5, at each point. */
INLINE void evaluate(int count, const vector g[], vector v[POINTS])
{
    vector even_a = g[0], even_b = g[0], odd_a = g[1], odd_b = g[1];
    if (count > 2) {
        even_a += SQUARE_A * g[2];
        even_b += SQUARE_B * g[2];
    }
    if (count > 3) {
        odd_a += SQUARE_A * g[3];
        odd_b += SQUARE_B * g[3];
    }
    if (count > 4) {
        even_a += SQUARE_A * SQUARE_A * g[4];
        even_b += SQUARE_B * SQUARE_B * g[4];
    }
    v[0] = g[0];
    v[1] = even_a + POINT_A * odd_a;
    v[2] = even_a - POINT_A * odd_a;
    v[3] = even_b + POINT_B * odd_b;
    v[4] = even_b - POINT_B * odd_b;
    v[5] = g[count - 1];
}

INLINE void collect(int count, const vector v[POINTS], vector y[])
{
    const vector of_a[2] = {v[1] + v[2], v[1] - v[2]}, of_b[2] = {v[3] + v[4], v[3] - v[4]};
    float power_a = 1, power_b = 1;
    y[0] = v[0] + of_a[0] + of_b[0];
    UNROLLED
    for (int i = 1; i < count; i++) {
        power_a *= POINT_A;
        power_b *= POINT_B;
        y[i] = (i + 1 < count ? power_a * of_a[i % 2] : v[5] + power_a * of_a[i % 2]) + power_b * of_b[i % 2];
    }
}

#endif
