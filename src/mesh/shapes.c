/* The shapes of cells, and the geometry of their sides. */
#include "src/mesh/shapes.h"

#include <stdio.h>

const struct shape shapes[YOKE_CELL_SHAPES] = {
    [YOKE_TRIANGLE] = {"triangle", 2, 3, 3, {{0, 1, -1, -1}, {1, 2, -1, -1}, {2, 0, -1, -1}}},
    [YOKE_QUADRANGLE] =
        {"quadrangle", 2, 4, 4, {{0, 1, -1, -1}, {1, 2, -1, -1}, {2, 3, -1, -1}, {3, 0, -1, -1}}},
    [YOKE_TETRAHEDRON] =
        {"tetrahedron", 3, 4, 4, {{0, 2, 1, -1}, {0, 1, 3, -1}, {0, 3, 2, -1}, {1, 2, 3, -1}}},
    [YOKE_HEXAHEDRON] =
        {"hexahedron",
         3,
         8,
         6,
         {{0, 4, 7, 3}, {1, 2, 6, 5}, {0, 1, 5, 4}, {3, 7, 6, 2}, {0, 3, 2, 1}, {4, 5, 6, 7}}},
    [YOKE_PRISM] =
        {"prism", 3, 6, 5, {{0, 2, 1, -1}, {3, 4, 5, -1}, {0, 1, 4, 3}, {1, 2, 5, 4}, {2, 0, 3, 5}}},
    [YOKE_PYRAMID] =
        {"pyramid", 3, 5, 5, {{0, 3, 2, 1}, {0, 1, 4, -1}, {1, 2, 4, -1}, {2, 3, 4, -1}, {3, 0, 4, -1}}},
};

const char *yoke_cell_shape_name(yoke_cell_shape shape)
{
    return (unsigned)shape < YOKE_CELL_SHAPES ? shapes[shape].name : NULL;
}

/* It may be warped. The centroid is the mean of those from its two cuts into triangles, so it is the same
 * whichever corner comes first. */
struct side measure_quadrangle(const double *a, const double *b, const double *c, const double *d)
{
    struct side side;
    double without_d[3], without_c[3];
    half_cross(a, c, b, d, side.area);
    half_cross(a, b, a, c, without_d);
    half_cross(a, b, a, d, without_c);
    const double squared = dot(side.area, side.area), scale = squared > 0 ? 1 / squared : 0;
    const double abc = dot(without_d, side.area) * scale, abd = dot(without_c, side.area) * scale;
    for (int i = 0; i < 3; i++)
        side.centroid[i] =
            a[i] +
            ((1 + abc) * (b[i] - a[i]) + (2 - abd) * (c[i] - a[i]) + (2 - abc) * (d[i] - a[i])) * (1.0 / 6);
    return side;
}

int measure_sides(const yoke_mesh *mesh, int64_t cell, struct side sides[MAX_SIDES])
{
    const int count = shapes[mesh->cell_shape[cell]].sides;
    for (int side = 0; side < count; side++) {
        int32_t corners[4];
        side_corners(mesh, cell, side, corners);
        measure_side(mesh, corners, sides[side].area, sides[side].centroid);
    }
    return count;
}

/* A volume this small a part of the cube on the cell's size is a rounding error. */
static bool has_volume(const yoke_mesh *mesh, int64_t cell)
{
    double size = 0, offset[3];
    subtract(mesh->point[mesh->cell_corners[mesh->corner_start[cell]]], mesh->cell_centroid[cell], offset);
    for (int axis = 0; axis < 3; axis++)
        size += fabs(offset[axis]);
    const double volume = fabs(mesh->cell_volume[cell]);
    return isfinite(volume) && volume > 1e-14 * size * size * (mesh->dimensions == 3 ? size : 1);
}

static bool measure_tetrahedron(yoke_mesh *mesh, int64_t cell)
{
    const int32_t *corners = mesh->cell_corners + mesh->corner_start[cell];
    const double *a = mesh->point[corners[0]], *b = mesh->point[corners[1]], *c = mesh->point[corners[2]],
                 *d = mesh->point[corners[3]];
    double base[3], height[3];
    half_cross(a, b, a, c, base);
    subtract(d, a, height);
    mesh->cell_volume[cell] = dot(base, height) / 3;
    for (int axis = 0; axis < 3; axis++)
        mesh->cell_centroid[cell][axis] = (a[axis] + b[axis] + c[axis] + d[axis]) / 4;
    return has_volume(mesh, cell);
}

/* As cones from the mean of the corners to each side. A cone's centroid is n / (n + 1) of the way. */
bool measure_cell(yoke_mesh *mesh, int64_t cell)
{
    if (mesh->cell_shape[cell] == YOKE_TETRAHEDRON)
        return measure_tetrahedron(mesh, cell);
    const int n = mesh->dimensions, corners = shapes[mesh->cell_shape[cell]].corners;
    double apex[3] = {0}, moment[3] = {0}, sum = 0, *centroid = mesh->cell_centroid[cell];
    for (int i = 0; i < corners; i++)
        for (int axis = 0; axis < 3; axis++)
            apex[axis] += mesh->point[mesh->cell_corners[mesh->corner_start[cell] + i]][axis];
    for (int axis = 0; axis < 3; axis++)
        apex[axis] /= corners;
    struct side sides[MAX_SIDES];
    const int count = measure_sides(mesh, cell, sides);
    for (const struct side *side = sides; side < sides + count; side++) {
        const double cone = -beyond(side, apex);
        sum += cone;
        for (int axis = 0; axis < 3; axis++)
            moment[axis] += cone * (side->centroid[axis] - apex[axis]);
    }
    mesh->cell_volume[cell] = sum / n;
    bool sound = sum != 0;
    for (int axis = 0; axis < 3; axis++)
        centroid[axis] = apex[axis] + (sound ? moment[axis] * (n / ((n + 1) * sum)) : 0);
    for (const struct side *side = sides; side < sides + count; side++)
        sound &= beyond(side, centroid) * copysign(1, sum) < 0;
    for (int axis = 0; axis < 3 && !sound; axis++)
        centroid[axis] = apex[axis];
    return sound && has_volume(mesh, cell);
}

struct position_text format_position(const double position[3])
{
    struct position_text result;
    snprintf(result.text, sizeof result.text, "(%.6g, %.6g, %.6g)", position[0], position[1], position[2]);
    return result;
}
