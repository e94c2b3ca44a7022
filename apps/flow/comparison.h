/* Judges a model by two more runs of the case, which keep pace with the coupled one: a plain run that solves
 * every step, and one that skips the same steps by keeping its last field. */
#ifndef YOKE_APPS_FLOW_COMPARISON_H
#define YOKE_APPS_FLOW_COMPARISON_H

#include "forecast.h"

/* The velocity's distance from the plain run's, over the size of that, in the 2-norm over the volume. */
struct errors {
    double last, sum, largest; /* the last two are over the moments just after a forecast */
};

struct comparison {
    const struct flow *coupled; /* NULL if nothing is compared */
    struct flow plain, kept;
    double *plain_values, *other_values;
    double plain_seconds; /* in its steps */
    struct errors model_errors, kept_errors;
};

/* All ranks make these calls, from the start of the flow on. Close it even after a failure. */
yoke_status comparison_open(const struct flow *coupled, double alpha, struct comparison *comparison);
void comparison_close(struct comparison *comparison);
/* After each step of the coupled run, with the `stop` that it had and the steps that it skipped. */
yoke_status comparison_follow(struct comparison *comparison, double stop, double skipped_steps);

/* On rank 0. `seconds` is the coupled run's time in steps and forecasts. */
void comparison_print(const struct comparison *comparison, const struct forecast *forecast, double seconds);
json_t *comparison_json(const struct comparison *comparison, const struct forecast *forecast, double seconds);

#endif
