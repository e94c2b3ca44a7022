/* Orders a rank's rows: inner before interface, and each kind by Cuthill and McKee's breadth-first search.
 * The third level, by length, is applied within each strip when the matrix is laid out. */
#include "numbering.h"

#include <stdlib.h>

/* So few rows are in cache in any order. */
#define MIN_REORDERED_ROWS 4096
#define MIN_ROWS_TO_OVERLAP 16384
#define SAMPLED_ROWS 4096
#define AHEAD 24

/* A breadth-first order of a mesh in three dimensions has a bandwidth of about n^(2/3). */
static bool is_well_ordered(const struct csr *csr)
{
    const int64_t band = (int64_t)(2 * pow((double)csr->rows, 2.0 / 3));
    int64_t outside = 0, entries = 0;
    for (int64_t row = 0; row < csr->rows; row += csr->rows / SAMPLED_ROWS | 1)
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++, entries++)
            outside += csr->columns[k] < csr->own_columns && llabs(csr->columns[k] - row) > band;
    return csr->rows < MIN_REORDERED_ROWS || outside <= entries / 50;
}

/* Appends what can be reached from `root`, and returns the new length of the order. */
static int64_t search(const struct csr *csr, int32_t root, bool *seen, int32_t *order, int64_t count)
{
    seen[root] = true;
    order[count++] = root;
    for (int64_t next = count - 1; next < count; next++) {
        if (next + 2 * AHEAD < count) {
            __builtin_prefetch(&csr->starts[order[next + 2 * AHEAD]]);
            const int64_t *start = &csr->starts[order[next + AHEAD]];
            __builtin_prefetch(&csr->columns[start[0]]);
            __builtin_prefetch(&csr->columns[start[1]]);
        }
        for (int64_t k = csr->starts[order[next]], end = csr->starts[order[next] + 1]; k < end; k++) {
            const int32_t column = csr->columns[k];
            order[count] = column;
            count += !seen[column];
            seen[column] = true;
        }
    }
    return count;
}

/* Of those with neighbours. On a mesh it lies on the boundary, and mostly in a corner. */
static int32_t shortest_row(const struct csr *csr)
{
    int32_t best = 0;
    uint64_t least = UINT64_MAX;
    for (int32_t row = 0; row < csr->rows; row++) {
        const uint64_t excess = csr->starts[row + 1] - csr->starts[row] - 2;
        if (excess < least && excess <= INT32_MAX)
            least = excess, best = row;
    }
    return best;
}

/* A search ends far out, which is the best place to start another. */
static yoke_status order_breadth_first(const struct csr *csr, bool from_an_end, int32_t *order)
{
    SCOPED bool *seen = NULL;
    YOKE_TRY(ALLOCATE(seen, csr->rows + csr->ghost_count));
    memset(seen, false, csr->rows);
    memset(seen + csr->rows, true, csr->ghost_count);
    int64_t count = from_an_end ? 0 : search(csr, shortest_row(csr), seen, order, 0);
    for (int32_t root = 0; count < csr->rows; root++) {
        if (!seen[root] && from_an_end) {
            const int64_t end = search(csr, root, seen, order, count);
            for (int64_t i = count; i < end; i++)
                seen[order[i]] = false;
            count = search(csr, order[end - 1], seen, order, count);
        }
        /* An unsymmetric pattern may have no way back. */
        if (!seen[root])
            count = search(csr, root, seen, order, count);
    }
    return YOKE_OK;
}

static bool needs_halo(const struct csr *csr, int64_t row)
{
    for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++)
        if (csr->columns[k] >= csr->own_columns)
            return true;
    return false;
}

yoke_status move_interface_last(const struct csr *csr, int32_t *order, int64_t *inner_rows)
{
    if (csr->ghost_count == 0 || csr->rows < MIN_ROWS_TO_OVERLAP)
        return YOKE_OK;
    int64_t inner = 0, outer = 0;
    for (int64_t row = 0; row < csr->rows; row++)
        outer += needs_halo(csr, row);
    if (outer > csr->rows / 4)
        return YOKE_OK;
    SCOPED int32_t *interface = NULL;
    YOKE_TRY(ALLOCATE(interface, outer));
    for (int64_t i = 0; i < csr->rows; i++)
        if (needs_halo(csr, order[i]))
            interface[i - inner] = order[i];
        else
            order[inner++] = order[i];
    memcpy(order + inner, interface, outer * sizeof *order);
    *inner_rows = inner;
    return YOKE_OK;
}

yoke_status order_rows(const struct csr *csr, bool from_an_end, int32_t **order)
{
    YOKE_TRY(ALLOCATE(*order, csr->rows));
    if (!is_well_ordered(csr))
        return order_breadth_first(csr, from_an_end, *order);
    for (int32_t row = 0; row < csr->rows; row++)
        (*order)[row] = row;
    return YOKE_OK;
}
