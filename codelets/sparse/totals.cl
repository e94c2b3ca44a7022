/* Reductions on a device. It follows kernel_language.h, layout.h and definitions of START and REDUCE. */

#define FAN 16

/* Thread 0 gets the reduction of all threads' values. */
DEVICE_FUNCTION double group_total(double value, SHARED_POINTER double *terms)
{
    terms[THREAD] = value;
    BARRIER();
    if (THREAD < FAN) {
        for (int i = FAN; i < GROUP_SIZE; i += FAN)
            value = REDUCE(value, terms[THREAD + i]);
        terms[THREAD] = value;
    }
    BARRIER();
    if (THREAD == 0)
        for (int i = 1; i < FAN; i++)
            value = REDUCE(value, terms[i]);
    return value;
}

/* Group k combines result k of a block's strips. */
KERNEL find_totals(GLOBAL char *results, GLOBAL char *totals, struct total_arguments a)
{
    SHARED double terms[GROUP_SIZE];
    GLOBAL const double *mine = (GLOBAL const double *)(results + a.offsets[0]) + GROUP;
    double total = START;
    for (long first = THREAD; first < a.strips; first += 8 * GROUP_SIZE) {
        double loaded[8];
        UNROLL
        for (int i = 0; i < 8; i++)
            loaded[i] =
                first + i * GROUP_SIZE < a.strips ? mine[(first + i * GROUP_SIZE) * a.results] : START;
        UNROLL
        for (int i = 0; i < 8; i++)
            total = REDUCE(total, loaded[i]);
    }
    total = group_total(total, terms);
    GLOBAL double *out = (GLOBAL double *)(totals + a.offsets[1]) + GROUP;
    if (THREAD == 0)
        *out = a.continues ? REDUCE(*out, total) : total;
}
