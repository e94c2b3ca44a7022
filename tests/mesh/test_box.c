/* The built-in box, joined sides, point location and quality. */
#include "tests/mesh/checks.h"

static yoke_mesh *make_box(yoke_box box)
{
    yoke_mesh *mesh;
    assert_ok(yoke_mesh_create_box(&box, &mesh));
    check_mesh(mesh);
    return mesh;
}

static void each_kind_of_box_has_its_volume_and_sides(void **state)
{
    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        const bool solid = kind & 1, simplices = kind & 2;
        yoke_mesh *mesh = make_box(
            (yoke_box){{5, 4, solid ? 3 : 0}, {-1, 2, 3}, {2, 3, 4}, {3, 0.5, 2}, .simplices = simplices});
        assert_int_equal(mesh->cells, solid ? (simplices ? 360 : 60) : (simplices ? 40 : 20));
        assert_near(yoke_mesh_assess(mesh).volume, solid ? 24 : 6, 1e-13);
        assert_int_equal(mesh->group_count, solid ? 6 : 4);
        assert_string_equal(mesh->groups[3].name, "top");
        const double planes[] = {-1, 1, 2, 5, 3, 7};
        for (int group = 0; group < mesh->group_count; group++)
            for (int64_t i = 0; i < mesh->groups[group].faces; i++)
                assert_near(mesh->face_centroid[mesh->groups[group].first_face + i][group / 2], planes[group],
                            1e-14);
        yoke_mesh_free(mesh);
    }
}

static void grading_is_the_middle_width_over_the_ends(void **state)
{
    (void)state;
    yoke_mesh *mesh = make_box((yoke_box){{5, 1}, .size = {10, 1}, .grading = {4}});
    for (int cell = 0; cell < 5; cell++)
        assert_near(mesh->cell_volume[cell], ((double[]){1, 2, 4, 2, 1})[cell], 1e-14);
    const yoke_mesh_quality quality = yoke_mesh_assess(mesh);
    assert_near(quality.aspect_ratio.worst, 4, 1e-13);
    assert_int_equal(quality.aspect_ratio.worst_cell, 2);
    assert_near(quality.non_orthogonality.worst + quality.skewness.worst, 0, 1e-13);
    yoke_mesh_free(mesh);
}

/* Between the triangles of two squares side by side, the span is (2, 1) / 3 and the normal (1, 0). */
static void non_orthogonality_is_the_angle_of_the_span(void **state)
{
    (void)state;
    yoke_mesh *mesh = make_box((yoke_box){{2, 1}, .size = {2, 1}, .simplices = true});
    assert_near(yoke_mesh_assess(mesh).non_orthogonality.worst, atan(0.5) * 180 / M_PI, 1e-11);
    yoke_mesh_free(mesh);
}

static void a_periodic_box_has_no_boundary_however_thin(void **state)
{
    (void)state;
    for (int simplices = 0; simplices < 2; simplices++) {
        yoke_mesh *mesh = make_box(
            (yoke_box){{4, 2, 1}, .size = {4, 2, 1}, .periodic = {true, true, true}, .simplices = simplices});
        assert_int_equal(mesh->faces, mesh->inner_faces);
        assert_int_equal(mesh->periodic_faces, (2 + 4 + 8) << simplices);
        assert_int_equal(mesh->groups[1].joined_faces, 2 << simplices);
        for (int64_t face = 0; face < mesh->faces && !simplices; face++) {
            double span[3];
            yoke_mesh_face_span(mesh, face, span);
            for (int axis = 0; axis < 3; axis++)
                assert_near(span[axis], mesh->face_area[face][axis], 1e-14);
        }
        yoke_mesh_free(mesh);
    }
}

static void sides_that_do_not_match_stay_as_they_were(void **state)
{
    (void)state;
    yoke_mesh *mesh = make_box((yoke_box){.cells = {3, 3, 2}});
    assert_fails(yoke_mesh_join_groups(mesh, 0, 2), YOKE_ERROR_INPUT, "the face of 'left' at (0, ",
                 "no twin in 'bottom'");
    assert_fails(yoke_mesh_join_groups(mesh, 0, 4), YOKE_ERROR_INPUT, "'left' has 6 faces and 'back' 9");
    assert_fails(yoke_mesh_join_groups(mesh, 0, 6), YOKE_ERROR_INPUT, "0 to 5");
    assert_int_equal(mesh->periodic_faces, 0);
    assert_ok(yoke_mesh_join_groups(mesh, 3, 2));
    check_mesh(mesh);
    assert_int_equal(mesh->periodic_faces, 6);
    yoke_mesh_free(mesh);
}

static void positions_are_found_also_on_the_boundary(void **state)
{
    (void)state;
    yoke_mesh *mesh = make_box((yoke_box){.cells = {10, 10}});
    const double positions[][3] = {{0.349, 0.751, 9}, {0, 0, 0},     {1, 1, 0},     {0.55, 1.001, 0},
                                   {0.5, 1.1, 0},     {NAN, 0.5, 0}, {-1e300, 0, 0}};
    int64_t cells[7];
    assert_ok(yoke_mesh_locate(mesh, 7, positions, cells));
    assert_memory_equal(cells, ((int64_t[]){73, 0, 99, 95, -1, -1, -1}), sizeof cells);
    yoke_mesh_free(mesh);
}

static void an_impossible_box_is_refused_at_once(void **state)
{
    (void)state;
    yoke_mesh *mesh;
    assert_fails(yoke_mesh_create_box(&(yoke_box){.cells = {4, 0}}, &mesh), YOKE_ERROR_INPUT, "along y");
    assert_fails(yoke_mesh_create_box(&(yoke_box){{4, 4}, .size = {-1}}, &mesh), YOKE_ERROR_INPUT, "-1 long");
    assert_fails(yoke_mesh_create_box(&(yoke_box){.cells = {INT64_MAX, 9, 9}}, &mesh), YOKE_ERROR_INPUT,
                 "limit");
    assert_fails(yoke_mesh_create_box(&(yoke_box){{4, 4}, .periodic[2] = true}, &mesh), YOKE_ERROR_INPUT,
                 "2D");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_box_has_its_volume_and_sides),
        cmocka_unit_test(grading_is_the_middle_width_over_the_ends),
        cmocka_unit_test(non_orthogonality_is_the_angle_of_the_span),
        cmocka_unit_test(a_periodic_box_has_no_boundary_however_thin),
        cmocka_unit_test(sides_that_do_not_match_stay_as_they_were),
        cmocka_unit_test(positions_are_found_also_on_the_boundary),
        cmocka_unit_test(an_impossible_box_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
