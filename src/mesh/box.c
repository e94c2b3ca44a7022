/* Builds the graded box, which lets a first case do without a mesher. */
#include "src/mesh/draft.h"

#include <string.h>

/* A block's corner is named by its bits: 1 for the high side in x, 2 in y, 4 in z. */
struct cut {
    yoke_cell_shape shape;
    int count;
    int corners[6][MAX_CORNERS];
};

/* [3D][simplices]. All simplices share the diagonal from corner 0, so opposite sides are cut alike. */
static const struct cut cuts[2][2] = {
    {{YOKE_QUADRANGLE, 1, {{0, 1, 3, 2}}}, {YOKE_TRIANGLE, 2, {{0, 1, 3}, {0, 3, 2}}}},
    {{YOKE_HEXAHEDRON, 1, {{0, 1, 3, 2, 4, 5, 7, 6}}},
     {YOKE_TETRAHEDRON,
      6,
      {{0, 1, 3, 7}, {0, 3, 2, 7}, {0, 2, 6, 7}, {0, 6, 4, 7}, {0, 4, 5, 7}, {0, 5, 1, 7}}}}};

static const char *const side_names[] = {"left", "right", "bottom", "top", "back", "front"};

static yoke_status check_axis(const struct draft *draft, const yoke_box *box, int axis)
{
    const char name = "xyz"[axis];
    if (box->cells[axis] < 1)
        return BAD_MESH(draft, "needs at least 1 cell along %c, not %" PRId64, name, box->cells[axis]);
    if (!(box->size[axis] >= 0) || !isfinite(box->origin[axis] + box->size[axis]))
        return BAD_MESH(draft, "cannot start at %c = %g and be %g long", name, box->origin[axis],
                        box->size[axis]);
    if (box->grading[axis] != 0 && !(box->grading[axis] >= 1e-6 && box->grading[axis] <= 1e6))
        return BAD_MESH(draft, "the grading along %c is %g, outside 1e-6 to 1e6", name, box->grading[axis]);
    return YOKE_OK;
}

/* Widths grow by one factor from both ends to the middle. */
static void place_planes(const yoke_box *box, int axis, double (*point)[3], int64_t stride)
{
    const int64_t cells = box->cells[axis], steps = (cells - 1) / 2;
    const double grading = box->grading[axis] ? box->grading[axis] : 1;
    const double size = box->size[axis] ? box->size[axis] : 1;
    double sum = 0;
    for (int64_t i = 0; i < cells; i++) {
        point[i * stride][axis] = sum;
        sum += steps ? pow(grading, fmin(i, cells - 1 - i) / steps) : 1;
    }
    point[cells * stride][axis] = sum;
    for (int64_t i = 0; i <= cells; i++)
        point[i * stride][axis] = box->origin[axis] + size * (point[i * stride][axis] / sum);
}

static yoke_status add_points(yoke_mesh *mesh, const yoke_box *box, const int64_t stride[3])
{
    mesh->points = stride[2] * (box->cells[2] + 1);
    if (!RESIZE(mesh->point, mesh->points))
        return NO_MEMORY_FOR_MESH;
    mesh->point[0][2] = 0;
    for (int axis = 0; axis < 3 && box->cells[axis]; axis++)
        place_planes(box, axis, mesh->point, stride[axis]);
    for (int64_t k = 0, point = 0; k <= box->cells[2]; k++)
        for (int64_t j = 0; j <= box->cells[1]; j++)
            for (int64_t i = 0; i <= box->cells[0]; i++, point++) {
                mesh->point[point][0] = mesh->point[i][0];
                mesh->point[point][1] = mesh->point[j * stride[1]][1];
                mesh->point[point][2] = mesh->point[k * stride[2]][2];
            }
    return YOKE_OK;
}

/* For those sides of the newest cell, with the block's corners `bits`, that lie in the box's side `group`. */
static yoke_status add_patches(struct draft *draft, const int *bits, int group)
{
    const int64_t cell = draft->mesh->cells - 1;
    const struct shape *shape = &shapes[draft->mesh->cell_shape[cell]];
    for (int side = 0; side < shape->sides; side++) {
        bool inside = true;
        for (int i = 0; i < 4 && shape->side[side][i] >= 0; i++)
            inside &= (bits[shape->side[side][i]] >> group / 2 & 1) == group % 2;
        int32_t corners[4];
        side_corners(draft->mesh, cell, side, corners);
        if (inside)
            YOKE_TRY(draft_add_patch(draft, 4, corners, group));
    }
    return YOKE_OK;
}

static yoke_status add_block(struct draft *draft, const yoke_box *box, const struct cut *cut,
                             const int64_t stride[3], const int64_t at[3])
{
    for (int piece = 0; piece < cut->count; piece++) {
        const int *bits = cut->corners[piece];
        int32_t corners[MAX_CORNERS] = {0};
        for (int i = 0; i < shapes[cut->shape].corners; i++)
            for (int axis = 0; axis < 3; axis++)
                corners[i] += (at[axis] + (bits[i] >> axis & 1)) * stride[axis];
        YOKE_TRY(draft_add_cell(draft, cut->shape, corners, draft->mesh->cells + 1, 0));
        for (int group = 0; group < 2 * draft->mesh->dimensions; group++)
            if (at[group / 2] == (group % 2 ? box->cells[group / 2] - 1 : 0))
                YOKE_TRY(add_patches(draft, bits, group));
    }
    return YOKE_OK;
}

static yoke_status add_box(struct draft *draft, const yoke_box *box)
{
    const int dimensions = draft->mesh->dimensions = box->cells[2] ? 3 : 2;
    const struct cut *cut = &cuts[dimensions == 3][box->simplices];
    double cells = cut->count;
    for (int axis = 0; axis < dimensions; axis++) {
        YOKE_TRY(check_axis(draft, box, axis));
        cells = fmin(cells * box->cells[axis], YOKE_MESH_MAX_CELLS + 1);
    }
    if (dimensions == 2 && box->periodic[2])
        return BAD_MESH(draft, "is 2D, so it cannot be periodic along z");
    YOKE_TRY(draft_reserve(draft, cells, cells * shapes[cut->shape].corners));
    const int64_t stride[3] = {1, box->cells[0] + 1, (box->cells[0] + 1) * (box->cells[1] + 1)};
    YOKE_TRY(add_points(draft->mesh, box, stride));
    for (int64_t k = 0; k < box->cells[2] || k == 0; k++)
        for (int64_t j = 0; j < box->cells[1]; j++)
            for (int64_t i = 0; i < box->cells[0]; i++)
                YOKE_TRY(add_block(draft, box, cut, stride, (int64_t[]){i, j, k}));
    for (int group = 0; group < 2 * dimensions; group++)
        YOKE_TRY(draft_add_name(draft, dimensions - 1, group, side_names[group], strlen(side_names[group])));
    return YOKE_OK;
}

yoke_status yoke_mesh_create_box(const yoke_box *box, yoke_mesh **mesh)
{
    struct draft draft;
    yoke_status status = draft_open("the box", &draft);
    status = draft_finish(&draft, status == YOKE_OK ? add_box(&draft, box) : status, mesh);
    for (int axis = 0; axis < 3 && status == YOKE_OK; axis++)
        if (box->periodic[axis])
            status = yoke_mesh_join_groups(*mesh, 2 * axis, 2 * axis + 1);
    if (status != YOKE_OK) {
        yoke_mesh_free(*mesh);
        *mesh = NULL;
    }
    return status;
}
