/* Order statistics of a few timings. */
#include "schedulers/statistics.h"

void sort_ascending(double *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const double value = values[i];
        size_t place = i;
        for (; place > 0 && values[place - 1] > value; place--)
            values[place] = values[place - 1];
        values[place] = value;
    }
}

double lower_median(double *values, size_t count)
{
    sort_ascending(values, count);
    return values[(count - 1) / 2];
}
