/* Orders a rank's rows: inner before interface, and each kind by Cuthill and McKee's breadth-first search.
 * The third level, by length, is applied within each strip when the matrix is laid out. */
#include "numbering.h"

#include <stdlib.h>

/* So few rows are in cache in any order. */
#define MIN_REORDERED_ROWS 4096
#define MIN_ROWS_TO_OVERLAP 16384
#define AHEAD 8

/* A breadth-first order of a mesh in three dimensions has a bandwidth of about n^(2/3). */
static bool is_well_ordered(const struct csr *csr)
{
    const int64_t band = (int64_t)(2 * pow((double)csr->rows, 2.0 / 3));
    int64_t outside = 0;
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t k = csr->starts[row]; k < csr->starts[row + 1]; k++)
            outside += csr->columns[k] < csr->own_columns && llabs(csr->columns[k] - row) > band;
    return csr->rows < MIN_REORDERED_ROWS || outside < csr_entries(csr) / 50;
}

/* Appends what can be reached from `root`, and returns the new length of the order. */
static int64_t search(const struct csr *csr, int32_t root, bool *seen, int32_t *order, int64_t count)
{
    seen[root] = true;
    order[count++] = root;
    for (int64_t next = count - 1; next < count; next++) {
        if (next + 2 * AHEAD < count) {
            __builtin_prefetch(&csr->starts[order[next + 2 * AHEAD]]);
            __builtin_prefetch(&csr->columns[csr->starts[order[next + AHEAD]]]);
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

/* Each component is searched twice: the first search ends far out, which is a good place to start. */
static yoke_status order_breadth_first(const struct csr *csr, int32_t *order)
{
    SCOPED bool *seen = NULL;
    YOKE_TRY(ALLOCATE(seen, csr->rows + csr->ghost_count));
    memset(seen, false, csr->rows);
    memset(seen + csr->rows, true, csr->ghost_count);
    int64_t count = 0;
    for (int32_t root = 0; root < csr->rows; root++) {
        if (seen[root])
            continue;
        const int64_t end = search(csr, root, seen, order, count);
        for (int64_t i = count; i < end; i++)
            seen[order[i]] = false;
        count = search(csr, order[end - 1], seen, order, count);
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

static yoke_status move_interface_last(const struct csr *csr, int32_t *order, int64_t *inner_rows)
{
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

yoke_status order_rows(const struct csr *csr, int32_t **order, int64_t *inner_rows)
{
    YOKE_TRY(ALLOCATE(*order, csr->rows));
    if (is_well_ordered(csr))
        for (int32_t row = 0; row < csr->rows; row++)
            (*order)[row] = row;
    else
        YOKE_TRY(order_breadth_first(csr, *order));
    *inner_rows = csr->rows;
    const bool overlaps = csr->ghost_count > 0 && csr->rows >= MIN_ROWS_TO_OVERLAP;
    return overlaps ? move_interface_last(csr, *order, inner_rows) : YOKE_OK;
}
