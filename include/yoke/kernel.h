/* Element-wise kernels, written once for the CPU, OpenCL and CUDA, and run with yoke_apply (sparse.h).
 *
 *     YOKE_KERNEL(relax, "ur", 1, YOKE_SUM, v[0] += c[0] * v[1]; out[0] = v[0] * v[0];);
 *
 * The string has a letter for each vector: r reads it, w writes it, u updates it. Then come the number of
 * results, how they are reduced, and the body: C99 on doubles, with <math.h>'s functions. It sees one row:
 *     v[j]     its element of vector j         s[j][k]  number k of scalar j
 *     c[k]     constant k                      ax       its element of the product, if there is one
 *     out[k]   to be set to its term of result k
 * The body is compiled with your program for the CPU, and from its text for each device on first use. */
#ifndef YOKE_KERNEL_H
#define YOKE_KERNEL_H

#include <math.h>
#include <string.h>

#define YOKE_MAX_VECTORS 8
#define YOKE_MAX_SCALARS 4
#define YOKE_MAX_CONSTANTS 8
#define YOKE_MAX_RESULTS 8

typedef enum yoke_reduction { YOKE_SUM, YOKE_MIN, YOKE_MAX } yoke_reduction;

#define YOKE_KERNEL(name, access, results, reduction, ...) \
    YOKE_EXPANDED_KERNEL(name, access, results, reduction, __VA_ARGS__)

/* ---- What follows only serves YOKE_KERNEL. ---- */

typedef struct yoke_strip {
    int rows;
    double *vectors[YOKE_MAX_VECTORS];
    const double *products;
    double scalars[YOKE_MAX_SCALARS][YOKE_MAX_RESULTS], constants[YOKE_MAX_CONSTANTS];
    double *results;
} yoke_strip;

typedef struct yoke_kernel {
    const char *name, *access;
    int results;
    yoke_reduction reduction;
    const char *body;
    void (*run)(const yoke_strip *strip);
} yoke_kernel;

#ifndef YOKE_KERNEL_ATTRIBUTES
#define YOKE_KERNEL_ATTRIBUTES
#endif
#define YOKE_INLINE static inline __attribute__((always_inline))
#define YOKE_UNROLLED _Pragma("GCC unroll 8")
#ifdef __clang__
#define YOKE_INDEPENDENT
#else
#define YOKE_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 2")
#endif
/* Terms go to this many sums in turn: the order is fixed, and the compiler can still use vectors. */
#define YOKE_LANES 8

YOKE_INLINE double yoke_reduction_start(yoke_reduction reduction)
{
    return reduction == YOKE_SUM ? 0 : reduction == YOKE_MIN ? INFINITY : -INFINITY;
}

/* NaN wins, as it does in a sum. */
YOKE_INLINE double yoke_reduce(yoke_reduction reduction, double total, double term)
{
    if (reduction == YOKE_SUM)
        return total + term;
    return isnan(term) || (reduction == YOKE_MIN ? term < total : term > total) ? term : total;
}

#define YOKE_RUN_ROW(name, access, results, reduction, row, lane)                  \
    {                                                                              \
        double v[YOKE_MAX_VECTORS] = {0}, out[YOKE_MAX_RESULTS] = {0};             \
        YOKE_UNROLLED                                                              \
        for (int j = 0; j < (int)sizeof(access) - 1; j++)                          \
            v[j] = (access)[j] == 'w' ? 0 : own.vectors[j][row];                   \
        yoke_row_of_##name(v, own.products[row], own.scalars, own.constants, out); \
        YOKE_UNROLLED                                                              \
        for (int j = 0; j < (int)sizeof(access) - 1; j++)                          \
            if ((access)[j] != 'r')                                                \
                own.vectors[j][row] = v[j];                                        \
        YOKE_UNROLLED                                                              \
        for (int k = 0; k < (results); k++)                                        \
            totals[k][lane] = yoke_reduce(reduction, totals[k][lane], out[k]);     \
    }

#define YOKE_EXPANDED_KERNEL(name, access, result_count, reduction, ...)                                     \
    YOKE_INLINE void yoke_row_of_##name(double *v, double ax, double(*s)[YOKE_MAX_RESULTS], const double *c, \
                                        double *out)                                                         \
    {                                                                                                        \
        (void)v, (void)ax, (void)s, (void)c, (void)out;                                                      \
        __VA_ARGS__                                                                                          \
    }                                                                                                        \
    YOKE_KERNEL_ATTRIBUTES static void yoke_strip_of_##name(const yoke_strip *strip)                         \
    {                                                                                                        \
        yoke_strip own = *strip; /* so that the compiler knows that no store changes it */                   \
        double totals[(result_count) + 1][YOKE_LANES];                                                       \
        for (int k = 0; k < (result_count); k++)                                                             \
            for (int lane = 0; lane < YOKE_LANES; lane++)                                                    \
                totals[k][lane] = yoke_reduction_start(reduction);                                           \
        long first = 0;                                                                                      \
        for (; first + YOKE_LANES <= own.rows; first += YOKE_LANES) {                                        \
            YOKE_INDEPENDENT                                                                                 \
            for (long lane = 0; lane < YOKE_LANES; lane++)                                                   \
                YOKE_RUN_ROW(name, access, result_count, reduction, first + lane, lane)                      \
        }                                                                                                    \
        for (; first < own.rows; first++)                                                                    \
            YOKE_RUN_ROW(name, access, result_count, reduction, first, 0)                                    \
        for (int k = 0; k < (result_count); k++) {                                                           \
            for (int lane = 1; lane < YOKE_LANES; lane++)                                                    \
                totals[k][0] = yoke_reduce(reduction, totals[k][0], totals[k][lane]);                        \
            own.results[k] = totals[k][0];                                                                   \
        }                                                                                                    \
    }                                                                                                        \
    static const yoke_kernel name = {#name,     access,       result_count,                                  \
                                     reduction, #__VA_ARGS__, yoke_strip_of_##name}

#endif
