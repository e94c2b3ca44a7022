/* Puts a sparse row's entries in the order of their columns. */
#ifndef YOKE_SRC_IO_SORT_ROW_H
#define YOKE_SRC_IO_SORT_ROW_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MAX_RANKED_ROW 512
#define RANKED_AT_ONCE 16
#define SHORT_ROW 8

typedef int32_t four_keys __attribute__((vector_size(16)));

/* Each entry's place is the number of smaller ones, and of earlier equals. */
static inline void sort_short_row(int32_t *columns, double *values, int count)
{
    int32_t keys[SHORT_ROW];
    double kept[SHORT_ROW];
    const int last = count - 1;
#define KEY(i) columns[(i) < last ? (i) : last]
    const four_keys own[2] = {{KEY(0), KEY(1), KEY(2), KEY(3)}, {KEY(4), KEY(5), KEY(6), KEY(7)}};
#undef KEY
    four_keys ranks[2] = {{0}, {0}};
    for (int j = 0; j < count; j++) {
        keys[j] = columns[j];
        kept[j] = values[j];
        ranks[0] -= own[0] - ((four_keys){0, 1, 2, 3} > j) > keys[j];
        ranks[1] -= own[1] - ((four_keys){4, 5, 6, 7} > j) > keys[j];
    }
    int32_t places[SHORT_ROW];
    memcpy(places, ranks, sizeof places);
    for (int j = 0; j < count; j++) {
        columns[places[j]] = keys[j];
        values[places[j]] = kept[j];
    }
}

/* Each entry's place is the number of smaller ones. That is quadratic, but has no branch to mispredict. */
static inline __attribute__((always_inline)) void sort_by_rank(int32_t *columns, double *values, int count)
{
    int32_t keys[MAX_RANKED_ROW + RANKED_AT_ONCE];
    double kept[MAX_RANKED_ROW];
    uint16_t ties[MAX_RANKED_ROW];
    memcpy(keys, columns, count * sizeof *keys);
    memset(keys + count, 0, RANKED_AT_ONCE * sizeof *keys);
    memcpy(kept, values, count * sizeof *kept);
    memset(ties, 0, count * sizeof *ties);
    for (int first = 0; first < count; first += RANKED_AT_ONCE) {
        four_keys own[4], counts[4] = {{0}};
        memcpy(own, keys + first, sizeof own);
        for (int j = 0; j < count; j++)
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++)
                counts[i] -= own[i] > keys[j];
        int32_t ranks[RANKED_AT_ONCE];
        memcpy(ranks, (four_keys[]){counts[0], counts[1], counts[2], counts[3]}, sizeof ranks);
        for (int i = first; i < first + RANKED_AT_ONCE && i < count; i++) {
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

static inline bool rises(const int32_t *columns, int64_t count)
{
    int all = 1;
    for (int64_t i = 1; i < count; i++)
        all &= columns[i] > columns[i - 1];
    return all;
}

/* Returns whether a column is repeated. */
static inline __attribute__((always_inline)) bool sort_row(int32_t *columns, double *values, int64_t count)
{
    if (rises(columns, count))
        return false;
    if (count <= SHORT_ROW)
        sort_short_row(columns, values, (int)count);
    else if (count <= MAX_RANKED_ROW)
        sort_by_rank(columns, values, (int)count);
    else
        shell_sort(columns, values, count);
    return !rises(columns, count);
}

#endif
