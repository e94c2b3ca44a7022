/* Inverts multigrid's last level, so that solving with it is one more product, on any device. */
#include "amg.h"

/* A pivot that has all but cancelled marks the null space, as with pure Neumann conditions. */
#define MIN_PIVOT 1e-11

/* Gauss-Jordan in place. A row without a pivot is fixed at zero, which keeps the result symmetric. */
static void invert(double *m, const double *scales, int64_t n)
{
    for (int64_t p = 0; p < n; p++) {
        double *pivot_row = m + p * n;
        const double inverse = fabs(pivot_row[p]) > MIN_PIVOT * scales[p] ? 1 / pivot_row[p] : 0;
        pivot_row[p] = 1;
        for (int64_t j = 0; j < n; j++)
            pivot_row[j] *= inverse;
        for (int64_t i = 0; i < n; i++) {
            if (i == p)
                continue;
            const double factor = m[i * n + p];
            m[i * n + p] = 0;
            for (int64_t j = 0; j < n; j++)
                m[i * n + j] -= factor * pivot_row[j];
        }
    }
}

yoke_status invert_densely(const struct csr *a, const double *scales, struct csr *inverse)
{
    const int64_t n = a->rows;
    YOKE_TRY(csr_init(inverse, a->engine, a->row_ranges, a->column_ranges));
    YOKE_TRY(csr_allocate_entries(inverse, n * n));
    memset(inverse->values, 0, n * n * sizeof(double));
    for (int64_t row = 0; row < n; row++) {
        inverse->starts[row + 1] = (row + 1) * n;
        for (int64_t column = 0; column < n; column++)
            inverse->columns[row * n + column] = column;
        for (int64_t k = a->starts[row]; k < a->starts[row + 1]; k++)
            inverse->values[row * n + a->columns[k]] = a->values[k];
    }
    invert(inverse->values, scales, n);
    return YOKE_OK;
}
