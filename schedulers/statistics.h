/* Order statistics of a few timings. */
#ifndef YOKE_SCHEDULERS_STATISTICS_H
#define YOKE_SCHEDULERS_STATISTICS_H

#include <stddef.h>

void sort_ascending(double *values, size_t count);

/* Of an even count, the lower of the middle two: a timing is often too long and never too short. Sorts. */
double lower_median(double *values, size_t count);

#endif
