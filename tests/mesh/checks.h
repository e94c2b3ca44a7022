/* What holds for every sound mesh, by Gauss's theorem, and how the tests of meshes get at their files. */
#ifndef YOKE_TESTS_MESH_CHECKS_H
#define YOKE_TESTS_MESH_CHECKS_H

#include "tests/support/support.h"

#include <yoke/mesh.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static inline int link_fixtures(void **state)
{
    (void)state;
    return run_command("ln -sfn \"$YOKE_SOURCE_DIR/tests/mesh/data\" data").status;
}

/* Over a cell's faces, the areas sum to 0, and area . (face centroid - cell centroid) to n times the volume.
 */
static inline void check_cell(const yoke_mesh *mesh, int64_t cell)
{
    double net[3] = {0}, moment = 0, size = 0;
    for (int64_t i = mesh->face_start[cell]; i < mesh->face_start[cell + 1]; i++) {
        const int32_t face = mesh->cell_faces[i];
        const bool owns = mesh->face_owner[face] == cell;
        assert_true(owns || mesh->face_neighbour[face] == cell);
        double span[3];
        yoke_mesh_face_span(mesh, face, span);
        for (int axis = 0; axis < 3; axis++) {
            const double area = mesh->face_area[face][axis];
            const double from_owner =
                mesh->face_centroid[face][axis] - mesh->cell_centroid[mesh->face_owner[face]][axis];
            const bool both = mesh->face_owner[face] == mesh->face_neighbour[face];
            net[axis] += both ? 0 : owns ? area : -area;
            moment += area * (both ? span[axis] / 2 : owns ? from_owner : span[axis] - from_owner);
            size += fabs(area);
        }
    }
    for (int axis = 0; axis < 3; axis++)
        assert_near(net[axis] / size, 0, 1e-9);
    assert_near(moment / mesh->dimensions / mesh->cell_volume[cell], 1, 1e-9);
}

static inline void check_mesh(const yoke_mesh *mesh)
{
    int64_t *found = calloc(mesh->cells, sizeof *found), next = mesh->inner_faces;
    assert_ok(yoke_mesh_locate(mesh, mesh->cells, mesh->cell_centroid, found));
    for (int64_t cell = 0; cell < mesh->cells; cell++) {
        check_cell(mesh, cell);
        assert_int_equal(found[cell], cell);
    }
    free(found);
    for (int64_t face = 0; face < mesh->faces; face++)
        assert_int_equal(mesh->face_neighbour[face] >= 0, face < mesh->inner_faces);
    for (int group = 0; group < mesh->group_count; next += mesh->groups[group++].faces)
        assert_int_equal(mesh->groups[group].first_face, next);
    assert_int_equal(next, mesh->faces);
    assert_int_equal(mesh->face_start[mesh->cells], mesh->faces + mesh->inner_faces);
}

static inline yoke_mesh *read_mesh(const char *path)
{
    yoke_mesh *mesh;
    assert_ok(yoke_mesh_read(path, &mesh));
    check_mesh(mesh);
    return mesh;
}

#endif
