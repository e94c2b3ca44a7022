/* Puts a sparse row's entries in the order of their columns. */
#ifndef YOKE_SRC_IO_SORT_ROW_H
#define YOKE_SRC_IO_SORT_ROW_H

#include <stdint.h>
#include <string.h>

#define MAX_RANKED_ROW 512

/* Each entry's place is the number of smaller ones. That is quadratic, but has no branch to mispredict. */
static inline void sort_by_rank(int32_t *columns, double *values, int count)
{
    typedef int32_t four __attribute__((vector_size(16)));
    int32_t keys[MAX_RANKED_ROW];
    double kept[MAX_RANKED_ROW];
    uint16_t ties[MAX_RANKED_ROW];
    for (int first = 0; first < count; first += 4)
        for (int i = first; i < first + 4; i++) {
            keys[i] = columns[i < count ? i : 0];
            kept[i] = values[i < count ? i : 0];
            ties[i] = 0;
        }
    for (int first = 0; first < count; first += 4) {
        four own, ranks = {0};
        memcpy(&own, keys + first, sizeof own);
#pragma GCC unroll 4
        for (int j = 0; j < count; j++)
            ranks -= own > keys[j];
        for (int i = first; i < first + 4 && i < count; i++) {
            const int place = ranks[i - first] + ties[ranks[i - first]]++;
            columns[place] = keys[i];
            values[place] = kept[i];
        }
    }
}

static inline void shell_sort(int32_t *columns, double *values, int64_t count)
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

static inline void sort_row(int32_t *columns, double *values, int64_t count)
{
    int64_t descents = 0;
    for (int64_t i = 1; i < count; i++)
        descents += columns[i] < columns[i - 1];
    if (descents > 0 && count <= MAX_RANKED_ROW)
        sort_by_rank(columns, values, (int)count);
    else if (descents > 0)
        shell_sort(columns, values, count);
}

#endif
