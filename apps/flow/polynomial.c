/* The table of polynomials, which scripts/flow_polynomials.py prints. */
#include "polynomial.h"

const struct polynomial polynomials[] = {
    {3, 1.5, 1.9, {1, 1, 0.5, 0.1568890503879}},
    {4, 1.5, 4.1, {1, 1, 0.5, 0.151680289836082, 0.017931461020425}},
    {4, 2, 2.7, {1, 1, 0.5, 0.155003483093478, 0.0273496170214615}},
    {5, 1.5, 8.9, {1, 1, 0.5, 0.153455002134732, 0.0210907965005769, 0.0010124495240742}},
    {5, 2, 6.4, {1, 1, 0.5, 0.156322093880192, 0.0255049350141873, 0.00162570924584075}},
    {6,
     2,
     12.4,
     {1, 1, 0.5, 0.157581067891998, 0.0256265841456941, 0.00193210012581785, 5.4049895108644e-05}},
    {8,
     2,
     26.4,
     {1, 1, 0.5, 0.15978537199842, 0.0268541737824368, 0.00238264389913458, 0.000113381056256013,
      2.74252808911424e-06, 2.65082256644068e-08}},
    {10,
     2,
     44,
     {1, 1, 0.5, 0.159855240300648, 0.0274719325773974, 0.00262216065848175, 0.000147006862603984,
      4.96504551673266e-06, 9.94008808207367e-08, 1.08671202365519e-09, 4.99966887817822e-12}},
};
const int polynomial_count = sizeof polynomials / sizeof *polynomials;

const struct polynomial *polynomial_for(double courant, double diffusion)
{
    const struct polynomial *found = polynomials;
    while (found < polynomials + polynomial_count - 1 &&
           (courant > found->courant || diffusion > found->diffusion))
        found++;
    return found;
}
