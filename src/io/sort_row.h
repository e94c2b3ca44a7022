/* Puts a sparse row's entries in the order of their columns. */
#ifndef YOKE_SRC_IO_SORT_ROW_H
#define YOKE_SRC_IO_SORT_ROW_H

#include <stdint.h>

/* Shell's sort: in place, and on a row that is short or already sorted as quick as any. */
static inline void sort_row(int32_t *columns, double *values, int64_t count)
{
    int64_t gap = 1;
    while (gap < count / 9)
        gap = 3 * gap + 1;
    for (; gap > 0; gap /= 3)
        for (int64_t i = gap; i < count; i++) {
            const int32_t column = columns[i];
            const double value = values[i];
            int64_t place = i;
            for (; place >= gap && columns[place - gap] > column; place -= gap) {
                columns[place] = columns[place - gap];
                values[place] = values[place - gap];
            }
            columns[place] = column;
            values[place] = value;
        }
}

#endif
