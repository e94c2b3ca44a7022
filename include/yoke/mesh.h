/* Unstructured meshes, from Gmsh or a built-in box, as finite volumes see them. docs/meshes.md has more. */
#ifndef YOKE_MESH_H
#define YOKE_MESH_H

#include <yoke/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of cells, and of points. So every cell, face and point has a 32-bit number. */
#define YOKE_MESH_MAX_CELLS 250000000

/* Corners are in Gmsh's order. Those of a 2D cell run anticlockwise. */
typedef enum yoke_cell_shape {
    YOKE_TRIANGLE,
    YOKE_QUADRANGLE,
    YOKE_TETRAHEDRON,
    YOKE_HEXAHEDRON,
    YOKE_PRISM,
    YOKE_PYRAMID,
    YOKE_CELL_SHAPES
} yoke_cell_shape;

/* A physical group of boundary faces: those from `first_face` to `first_face + faces - 1`. */
typedef struct yoke_mesh_group {
    char *name; /* UTF-8. A group without one is called by its number, and faces in no group "unnamed" */
    int64_t first_face, faces;
    int64_t joined_faces; /* that were in it, and are now periodic */
} yoke_mesh_group;

/* Read it, but change it only through the calls below. A 2D mesh lies in the plane z = 0 and is one unit
 * deep: its faces are the cells' edges. */
typedef struct yoke_mesh {
    int dimensions;
    int64_t points, cells, faces;
    double (*point)[3];
    double low[3], high[3]; /* the bounding box */

    uint8_t *cell_shape;
    double *cell_volume, (*cell_centroid)[3];
    int64_t *corner_start, *face_start; /* [cells + 1], into the next two */
    int32_t *cell_corners, *cell_faces;
    int64_t *cell_tag; /* the element's number in the file, for messages */

    /* Faces 0 .. inner_faces - 1 lie between two cells, and the last `periodic_faces` of those join opposite
     * sides. The rest are the boundary, group by group. Where a periodic direction is one cell deep, that
     * cell is both owner and neighbour. */
    int64_t inner_faces, periodic_faces;
    int32_t *face_owner, *face_neighbour; /* the neighbour is -1 on the boundary */
    double (*face_area)[3];               /* the normal out of the owner, times the area */
    double (*face_centroid)[3];           /* on the owner's side */
    int32_t (*face_corners)[4];           /* of the owner; -1 after the last */
    double (*periodic_shift)[3];          /* [periodic_faces]: moves the neighbour next to the owner */

    int group_count;
    yoke_mesh_group *groups;

    struct yoke_mesh_links *links; /* the file's periodic pairs; private */
} yoke_mesh;

/* From the owner's centroid to the neighbour's, also across a periodic face; on the boundary, to the face. */
static inline void yoke_mesh_face_span(const yoke_mesh *mesh, int64_t face, double span[3])
{
    const int64_t periodic = face - (mesh->inner_faces - mesh->periodic_faces);
    const bool inner = face < mesh->inner_faces;
    const double *end = inner ? mesh->cell_centroid[mesh->face_neighbour[face]] : mesh->face_centroid[face];
    for (int axis = 0; axis < 3; axis++)
        span[axis] = end[axis] - mesh->cell_centroid[mesh->face_owner[face]][axis] +
                     (inner && periodic >= 0 ? mesh->periodic_shift[periodic][axis] : 0);
}

/* Its groups are left, right (x), bottom, top (y), and in 3D back, front (z), in this order. */
typedef struct yoke_box {
    int64_t cells[3]; /* cells[2] = 0 gives a 2D mesh */
    double origin[3];
    double size[3];    /* 0: 1 */
    double grading[3]; /* the middle cells' width over that of the cells at both ends; 0: 1 */
    bool periodic[3];
    bool simplices; /* cuts each cell into two triangles or six tetrahedra */
} yoke_box;

/* Reads Gmsh's formats 2.2 and 4.1. Periodic sides stay boundaries until they are joined. */
YOKE_API yoke_status yoke_mesh_read(const char *path, yoke_mesh **mesh);
YOKE_API yoke_status yoke_mesh_create_box(const yoke_box *box, yoke_mesh **mesh);
/* NULL is allowed. */
YOKE_API void yoke_mesh_free(yoke_mesh *mesh);

/* Joins two groups that a translation maps onto each other. Joining numbers the faces anew; groups keep their
 * numbers, even when empty. A failure changes nothing. */
YOKE_API yoke_status yoke_mesh_join_groups(yoke_mesh *mesh, int group, int partner);
/* Joins the faces that the file's $Periodic pairs, where both their groups are `chosen`; NULL: all are. */
YOKE_API yoke_status yoke_mesh_join_periodic(yoke_mesh *mesh, const bool *chosen);

/* Finds the cell around each position; -1 if it is outside the mesh. In 2D, z is ignored. */
YOKE_API yoke_status yoke_mesh_locate(const yoke_mesh *mesh, int64_t count, const double (*positions)[3],
                                      int64_t *cells);

typedef struct yoke_mesh_measure {
    double mean, worst;
    int64_t worst_cell;
} yoke_mesh_measure;

typedef struct yoke_mesh_quality {
    double volume, smallest_volume, largest_volume;
    yoke_mesh_measure non_orthogonality; /* degrees between an inner face's normal and its span */
    yoke_mesh_measure skewness;          /* from where the span meets the face to its centroid, in spans */
    yoke_mesh_measure aspect_ratio;      /* from a cell's centroid to its farthest face, over its nearest */
} yoke_mesh_quality;

YOKE_API yoke_mesh_quality yoke_mesh_assess(const yoke_mesh *mesh);
/* "triangle"; NULL past the last. */
YOKE_API const char *yoke_cell_shape_name(yoke_cell_shape shape);

#ifdef __cplusplus
}
#endif

#endif
