/* A value in a flow case: a number, or a formula in x, y, z and t. */
#ifndef YOKE_APPS_FLOW_CASE_FORMULA_H
#define YOKE_APPS_FLOW_CASE_FORMULA_H

#include <yoke/status.h>

#include <stdbool.h>

enum { FORMULAS_MAX = 3 }; /* in one value */

/* Zeroed, it is the number 0. */
struct formula {
    bool given, varies_in_space, varies_in_time;
    double constant;
    int line; /* in the case, for messages */
    struct formula_program *program;
};

/* Reads `least` to `most` formulas, parted by commas or, if none has a space in it, by spaces. Free
 * them whether or not this succeeds. */
yoke_status formulas_parse(const char *text, int least, int most, struct formula *formulas);
/* It may be NaN or infinite. One thread at a time may use a formula. */
double formula_value(const struct formula *formula, const double position[3], double time);
void formula_free(struct formula *formula);

#endif
