/* Finds the cells around positions: it sorts the positions into bins, and passes each cell over them once. */
#include "src/mesh/draft.h"

#include <string.h>

/* A point of a curved wall may lie just outside its flat face: by this part of the way from the centroid. */
#define MARGIN 0.05

struct search {
    const yoke_mesh *mesh;
    const double (*positions)[3];
    int64_t *cells;
    double *outside; /* how far each is outside its best cell so far */
    double low[3], high[3], bins_per_length[3];
    int64_t bins[3], *first, *next; /* a list for each bin, ended by -1 */
};

static int64_t bin_along(const struct search *search, int axis, double position)
{
    const double bin = (position - search->low[axis]) * search->bins_per_length[axis];
    return bin > 0 ? (bin < search->bins[axis] ? (int64_t)bin : search->bins[axis] - 1) : 0;
}

static yoke_status fill_bins(struct search *search, int64_t count)
{
    const yoke_mesh *mesh = search->mesh;
    int spread_axes = 0;
    for (int axis = 0; axis < mesh->dimensions; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t i = 0; i < count; i++) {
            low = fmin(low, search->positions[i][axis]);
            high = fmax(high, search->positions[i][axis]);
        }
        search->low[axis] = fmin(fmax(low, mesh->low[axis]), mesh->high[axis]);
        search->high[axis] = fmin(fmax(high, mesh->low[axis]), mesh->high[axis]);
        spread_axes += search->high[axis] > search->low[axis];
    }
    for (int axis = 0; axis < 3; axis++) {
        const double length = search->high[axis] - search->low[axis];
        search->bins[axis] = length > 0 ? (int64_t)ceil(pow(count, 1.0 / spread_axes)) : 1;
        search->bins_per_length[axis] = length > 0 ? search->bins[axis] / length : 0;
    }
    const int64_t bins = search->bins[0] * search->bins[1] * search->bins[2];
    if (!RESIZE(search->first, bins) || !RESIZE(search->next, count) || !RESIZE(search->outside, count))
        return NO_MEMORY_FOR_MESH;
    memset(search->first, -1, bins * sizeof *search->first);
    for (int64_t i = 0; i < count; i++) {
        int64_t bin = 0;
        for (int axis = 2; axis >= 0; axis--)
            bin = bin * search->bins[axis] + bin_along(search, axis, search->positions[i][axis]);
        search->next[i] = search->first[bin];
        search->first[bin] = i;
        search->cells[i] = -1;
        search->outside[i] = MARGIN;
    }
    return YOKE_OK;
}

/* The bins that the cell touches; false if none. */
static bool find_bins(const struct search *search, int64_t cell, int64_t from[3], int64_t to[3])
{
    const yoke_mesh *mesh = search->mesh;
    for (int axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t i = mesh->corner_start[cell]; i < mesh->corner_start[cell + 1]; i++) {
            const double value = mesh->point[mesh->cell_corners[i]][axis];
            low = value < low ? value : low;
            high = value > high ? value : high;
        }
        const double margin = MARGIN * (high - low);
        if (high + margin < search->low[axis] || low - margin > search->high[axis])
            return false;
        from[axis] = bin_along(search, axis, low - margin);
        to[axis] = bin_along(search, axis, high + margin);
    }
    return true;
}

static void try_position(const struct search *search, int64_t cell, const struct side *sides, int count,
                         int64_t i)
{
    const double *given = search->positions[i];
    const double position[3] = {given[0], given[1], search->mesh->dimensions == 3 ? given[2] : 0};
    double outside = -INFINITY;
    for (const struct side *side = sides; side < sides + count; side++) {
        const double part = -beyond(side, position) / beyond(side, search->mesh->cell_centroid[cell]);
        if (!(part < search->outside[i]))
            return;
        outside = part > outside ? part : outside;
    }
    search->outside[i] = outside;
    search->cells[i] = cell;
}

static void try_cell(const struct search *search, int64_t cell)
{
    int64_t from[3], to[3];
    if (!find_bins(search, cell, from, to))
        return;
    struct side sides[MAX_SIDES];
    int count = 0;
    for (int64_t z = from[2]; z <= to[2]; z++)
        for (int64_t y = from[1]; y <= to[1]; y++)
            for (int64_t x = from[0]; x <= to[0]; x++)
                for (int64_t i = search->first[(z * search->bins[1] + y) * search->bins[0] + x]; i >= 0;
                     i = search->next[i]) {
                    count = count ? count : measure_sides(search->mesh, cell, sides);
                    try_position(search, cell, sides, count, i);
                }
}

yoke_status yoke_mesh_locate(const yoke_mesh *mesh, int64_t count, const double (*positions)[3],
                             int64_t *cells)
{
    if (count <= 0)
        return YOKE_OK;
    struct search search = {mesh, positions, .cells = cells};
    const yoke_status status = fill_bins(&search, count);
    for (int64_t cell = 0; cell < mesh->cells && status == YOKE_OK; cell++)
        try_cell(&search, cell);
    free(search.first);
    free(search.next);
    free(search.outside);
    return status;
}
