/* Explicit steps for du/dt = A u + s, as polynomials in A that are stable over a rectangle of its spectrum.
 */
#ifndef YOKE_APPS_FLOW_POLYNOMIAL_H
#define YOKE_APPS_FLOW_POLYNOMIAL_H

#define MAX_STAGES 10

/* R(z) = 1 + z + z^2 / 2 + ..., so it is of second order. For -diffusion <= Re z <= 0 and |Im z| <= courant,
 * |R| <= 1, and also |1 - (R - 1) / z| <= 1, which keeps the pressure's error from growing. */
struct polynomial {
    int stages;
    double courant, diffusion;
    double coefficients[MAX_STAGES + 1];
};

/* By rising cost. The last reaches farthest both ways. */
extern const struct polynomial polynomials[];
extern const int polynomial_count;

/* The cheapest that is stable, or else the last. */
const struct polynomial *polynomial_for(double courant, double diffusion);

#endif
