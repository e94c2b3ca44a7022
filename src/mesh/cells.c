/* Measures a draft's cells, turns those of a 2D mesh anticlockwise, and refuses any that is inverted. */
#include "src/mesh/draft.h"

#include <string.h>

/* Over the points that cells use: a file may hold others, such as the centres of arcs. */
static yoke_status find_bounds(struct draft *draft)
{
    yoke_mesh *mesh = draft->mesh;
    bool *used = calloc(mesh->points, sizeof *used);
    if (!used)
        return NO_MEMORY_FOR_MESH;
    for (int64_t i = 0; i < mesh->corner_start[mesh->cells]; i++)
        used[mesh->cell_corners[i]] = true;
    memcpy(mesh->low, mesh->point[mesh->cell_corners[0]], sizeof mesh->low);
    memcpy(mesh->high, mesh->low, sizeof mesh->high);
    for (int64_t point = 0; point < mesh->points; point++)
        for (int axis = 0; axis < 3 && used[point]; axis++) {
            const double value = mesh->point[point][axis];
            mesh->low[axis] = value < mesh->low[axis] ? value : mesh->low[axis];
            mesh->high[axis] = value > mesh->high[axis] ? value : mesh->high[axis];
        }
    free(used);
    return YOKE_OK;
}

static yoke_status flatten(struct draft *draft)
{
    yoke_mesh *mesh = draft->mesh;
    double extent[3];
    subtract(mesh->high, mesh->low, extent);
    if (extent[2] > 1e-7 * norm(extent))
        return BAD_MESH(
            draft,
            "has only surface elements, but z runs from %g to %g. A 2D mesh must lie in a plane of "
            "constant z; a 3D one needs `gmsh -3` and its volume in a physical group",
            mesh->low[2], mesh->high[2]);
    for (int64_t point = 0; point < mesh->points; point++)
        mesh->point[point][2] = 0;
    mesh->low[2] = mesh->high[2] = 0;
    return YOKE_OK;
}

static yoke_status refuse_cell(const struct draft *draft, int64_t cell, const char *fault)
{
    const yoke_mesh *mesh = draft->mesh;
    return BAD_MESH(draft, "element %" PRId64 ", a %s at %s, is %s", mesh->cell_tag[cell],
                    shapes[mesh->cell_shape[cell]].name, format_position(mesh->cell_centroid[cell]).text,
                    fault);
}

static void turn_over(yoke_mesh *mesh, int64_t cell)
{
    int32_t *second = mesh->cell_corners + mesh->corner_start[cell] + 1;
    int32_t *last = mesh->cell_corners + mesh->corner_start[cell + 1] - 1, kept = *second;
    *second = *last;
    *last = kept;
    mesh->cell_volume[cell] = -mesh->cell_volume[cell];
}

/* A surface may face either way, and some programs order each cell's corners at random. But a few cells that
 * go against all the rest are inverted. Any fold that this lets pass shows when the faces are paired. */
static yoke_status orient_surface(struct draft *draft, int64_t first, int64_t end)
{
    yoke_mesh *mesh = draft->mesh;
    int64_t count[2] = {0}, example[2] = {0};
    for (int64_t cell = end - 1; cell >= first; cell--) {
        const bool clockwise = mesh->cell_volume[cell] < 0;
        count[clockwise]++;
        example[clockwise] = cell;
        if (clockwise)
            turn_over(mesh, cell);
    }
    const bool fewer = count[1] <= count[0];
    if (count[fewer] == 1 || (count[fewer] > 0 && 10 * count[fewer] < end - first))
        return refuse_cell(draft, example[fewer], "inverted: its corners run against those of its surface");
    return YOKE_OK;
}

static yoke_status measure_range(void *context, int thread, struct range cells)
{
    (void)thread;
    const struct draft *draft = context;
    yoke_mesh *mesh = draft->mesh;
    for (int64_t cell = cells.first; cell < cells.first + cells.count; cell++) {
        if (!measure_cell(mesh, cell))
            return refuse_cell(draft, cell, "flat, twisted or partly inverted");
        if (mesh->dimensions == 3 && mesh->cell_volume[cell] < 0)
            return refuse_cell(draft, cell, "inverted: its volume is negative");
    }
    return YOKE_OK;
}

yoke_status measure_cells(struct draft *draft)
{
    yoke_mesh *mesh = draft->mesh;
    YOKE_TRY(find_bounds(draft));
    if (mesh->dimensions == 2)
        YOKE_TRY(flatten(draft));
    if (!RESIZE(mesh->cell_volume, mesh->cells) || !RESIZE(mesh->cell_centroid, mesh->cells))
        return NO_MEMORY_FOR_MESH;
    YOKE_TRY(run_on_threads(threads_for(mesh->cells, THREAD_CELLS), mesh->cells, measure_range, draft));
    for (int64_t first = 0, end = 1; mesh->dimensions == 2 && first < mesh->cells; end++)
        if (end == mesh->cells || draft->cell_entity[end] != draft->cell_entity[first]) {
            YOKE_TRY(orient_surface(draft, first, end));
            first = end;
        }
    return YOKE_OK;
}
