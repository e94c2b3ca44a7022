/* The shapes of cells, and the geometry of their sides. */
#ifndef YOKE_MESH_SHAPES_H
#define YOKE_MESH_SHAPES_H

#include <yoke/mesh.h>

#include <math.h>

enum { MAX_CORNERS = 8, MAX_SIDES = 6 };

/* A side's corners run anticlockwise, seen from outside; -1 after the last. */
struct shape {
    const char *name;
    int dimensions, corners, sides;
    int8_t side[MAX_SIDES][4];
};
extern const struct shape shapes[YOKE_CELL_SHAPES];

struct side {
    double area[3], centroid[3];
};

static inline double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double norm(const double a[3])
{
    return sqrt(dot(a, a));
}

static inline void set(double vector[3], double x, double y, double z)
{
    vector[0] = x;
    vector[1] = y;
    vector[2] = z;
}

static inline void subtract(const double a[3], const double b[3], double difference[3])
{
    set(difference, a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

/* How far `position` lies beyond the side's plane, times its area. */
static inline double beyond(const struct side *side, const double position[3])
{
    double offset[3];
    subtract(position, side->centroid, offset);
    return dot(offset, side->area);
}

static inline void side_corners(const yoke_mesh *mesh, int64_t cell, int side, int32_t corners[4])
{
    const int8_t *local = shapes[mesh->cell_shape[cell]].side[side];
    const int32_t *points = mesh->cell_corners + mesh->corner_start[cell];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        corners[i] = local[i] < 0 ? -1 : points[local[i]];
}

/* area = (b - a) x (d - c) / 2 */
static inline void half_cross(const double *a, const double *b, const double *c, const double *d,
                              double area[3])
{
    double u[3], v[3];
    subtract(b, a, u);
    subtract(d, c, v);
    area[0] = (u[1] * v[2] - u[2] * v[1]) / 2;
    area[1] = (u[2] * v[0] - u[0] * v[2]) / 2;
    area[2] = (u[0] * v[1] - u[1] * v[0]) / 2;
}

struct side measure_quadrangle(const double *a, const double *b, const double *c, const double *d);

static inline void measure_side(const yoke_mesh *mesh, const int32_t corners[4], double area[3],
                                double centroid[3])
{
    const double *a = mesh->point[corners[0]], *b = mesh->point[corners[1]], third = 1.0 / 3;
    if (corners[2] < 0) {
        set(area, b[1] - a[1], a[0] - b[0], 0);
        set(centroid, (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, 0);
    } else if (corners[3] < 0) {
        const double *c = mesh->point[corners[2]];
        half_cross(a, b, a, c, area);
        set(centroid, (a[0] + b[0] + c[0]) * third, (a[1] + b[1] + c[1]) * third,
            (a[2] + b[2] + c[2]) * third);
    } else {
        const struct side side = measure_quadrangle(a, b, mesh->point[corners[2]], mesh->point[corners[3]]);
        set(area, side.area[0], side.area[1], side.area[2]);
        set(centroid, side.centroid[0], side.centroid[1], side.centroid[2]);
    }
}

/* Returns their number. */
int measure_sides(const yoke_mesh *mesh, int64_t cell, struct side sides[MAX_SIDES]);
/* Sets the volume, which is negative if the corners run the wrong way, and the centroid. False if the cell is
 * flat or twisted: then its centroid does not see every side from the same hand. */
bool measure_cell(yoke_mesh *mesh, int64_t cell);

/* "(0.5, 1, 0)", for messages. */
struct position_text {
    char text[64];
};
struct position_text format_position(const double position[3]);

#endif
