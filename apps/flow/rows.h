/* Builds a sparse operator row by row, from terms in unknowns and terms in boundary values. */
#ifndef YOKE_APPS_FLOW_ROWS_H
#define YOKE_APPS_FLOW_ROWS_H

#include "algebra.h"

struct known_term {
    int32_t row, face;
    double weight;
};

/* Running out of memory only sets `failed`. */
struct rows {
    int32_t count, entries, known_count;
    int32_t *starts, *columns;
    double *values;
    struct known_term *known;
    int64_t row_room, entry_room, known_room;
    bool failed;
};
#define SCOPED_ROWS __attribute__((cleanup(rows_free))) struct rows

/* How far back a row is searched for its column. Yoke adds up the repeats of longer rows. */
#define MERGED_ENTRIES 64

bool rows_reserve(struct rows *rows, int64_t room);

static inline void rows_add(struct rows *rows, int64_t column, double weight)
{
    const int32_t first = rows->starts[rows->count];
    for (int32_t k = rows->entries - 1; k >= first && k >= rows->entries - MERGED_ENTRIES; k--)
        if (rows->columns[k] == column) {
            rows->values[k] += weight;
            return;
        }
    if (rows->entries == rows->entry_room && !rows_reserve(rows, 2 * rows->entry_room + rows->row_room))
        return;
    rows->columns[rows->entries] = (int32_t)column;
    rows->values[rows->entries++] = weight;
}

/* A term in the value that a boundary face is given. */
void rows_add_known(struct rows *rows, int64_t face, double weight);

/* Adds a row's terms, and returns their natural size: those that are mere rounding beside it are dropped.
 * Several cores call it at once, each with `rows` of its own, whose current row starts at starts[count]. */
typedef double row_maker(const void *context, int64_t row, struct rows *rows);
#define KEEP_ZEROS (-1.0)

yoke_status rows_make(struct algebra *algebra, int64_t count, row_maker *maker, const void *context,
                      struct rows *rows);
yoke_csr rows_csr(const struct rows *rows, int64_t columns);
void rows_free(struct rows *rows);

/* x -> matrix x + the known terms */
struct affine {
    yoke_matrix *matrix; /* NULL if it is zero */
    int64_t known_count;
    const struct known_term *known;
};

/* Makes a map of the rows' known terms alone. */
yoke_status rows_take_known(struct algebra *algebra, struct rows *rows, struct affine *affine);
yoke_status affine_make(struct algebra *algebra, yoke_space *row_space, yoke_space *column_space,
                        row_maker *maker, const void *context, struct affine *affine);
/* For a map without known terms. */
yoke_status matrix_make(struct algebra *algebra, yoke_space *row_space, yoke_space *column_space,
                        row_maker *maker, const void *context, yoke_matrix **matrix);
/* sums[row] += factor times the row's known terms, with values[face]. */
void affine_add_known(const struct affine *affine, const double *values, double factor, double *sums);

#endif
