/* The matrix product for so few columns that vectors are better laid along the terms. */
#include "product.h"

/* Lane i of the result is the sum of rows[i]: transpose() with the halves added after each round. */
INLINE vector sum_each(vector rows[LANES])
{
    UNROLLED
    for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLLED
        for (int i = 0; i < half; i++)
            rows[i] =
                SHUFFLE(rows[i], rows[i + half], LOW_HALVES) + SHUFFLE(rows[i], rows[i + half], HIGH_HALVES);
    }
    return rows[0];
}

/* One column of LANES rows. */
INLINE vector dot_rows(const struct conv_product *p, const float *a, const float *b)
{
    const int64_t row_step = p->a_row_step;
    vector sums[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        sums[i] = (vector){0};
    for (int64_t run = 0; run < p->runs; run++, a += p->a_run_step)
        for (int64_t k = 0; k < p->depth; k += LANES, b += LANES) {
            const vector weights = load(b);
            const float *row = a + k;
            UNROLLED
            for (int i = 0; i < LANES; i++) {
                sums[i] += weights * load(row);
                ADVANCE(row, row_step);
            }
        }
    return sum_each(sums);
}

void conv_dots(const struct conv_product *p)
{
    const int64_t columns = p->columns, column_step = p->runs * whole_vectors(p->depth);
    for (int64_t next = 0; next < p->rows; next += LANES) {
        const int64_t row = smaller(next, p->rows - LANES);
        float tile[LANES * MAX_DOT_COLUMNS];
        for (int64_t column = 0; column < columns; column++) {
            const vector sums = dot_rows(p, p->a + row * p->a_row_step, p->b + column * column_step);
            if (columns == 1)
                store(tile, sums);
            else
                for (int i = 0; i < LANES; i++)
                    tile[i * columns + column] = sums[i];
        }
        for (int64_t i = 0; i < LANES * columns; i += LANES) {
            float *to = p->c + row * columns + i;
            store(to, finished(p->finish.kind, &p->finish, load(tile + i), to, i));
        }
    }
}
