/* Gmsh's files in each format, public meshes, faulty files, and `yoke mesh`. */
#include "tests/commands/commands.h"
#include "tests/mesh/checks.h"

#define HEAD "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n"
/* The unit square's corners and its middle; the nodes are on lines 6 to 10. */
#define SQUARE(middle) HEAD "$Nodes\n5\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n5 " middle "\n$EndNodes\n"
/* The last element is on line 17. */
#define FAN(last) "$Elements\n4\n11 2 0 1 2 5\n12 2 0 2 3 5\n13 2 0 3 4 5\n" last "\n$EndElements\n"

static const char *const formats[] = {"2.2-text",   "2.2-binary", "4.1-text",
                                      "4.1-binary", "order-2",    "partitioned"};

static const char *fixture(const char *name, int format)
{
    static char path[64];
    snprintf(path, sizeof path, "data/%s-%s.msh", name, formats[format]);
    return path;
}

static void a_mixed_solid_is_the_same_in_every_format(void **state)
{
    (void)state;
    for (int format = 0; format < 6; format++) {
        yoke_mesh *mesh = read_mesh(fixture("solid", format));
        int shapes[YOKE_CELL_SHAPES] = {0};
        double moment[3] = {0};
        for (int64_t cell = 0; cell < mesh->cells; cell++) {
            shapes[mesh->cell_shape[cell]]++;
            for (int axis = 0; axis < 3; axis++)
                moment[axis] += mesh->cell_volume[cell] * mesh->cell_centroid[cell][axis];
        }
        assert_memory_equal(shapes, ((int[]){0, 0, 38, 1, 4, 1}), sizeof shapes);
        assert_near(yoke_mesh_assess(mesh).volume, 4, 1e-13);
        for (int axis = 0; axis < 3; axis++)
            assert_near(moment[axis], axis == 1 ? 2 : 4, 1e-13);
        /* The lid is in "all" too, and "between" is no boundary. */
        assert_int_equal(mesh->group_count, 2);
        assert_string_equal(mesh->groups[1].name, "the lid");
        assert_int_equal(mesh->groups[1].faces, 4);
        for (int64_t face = mesh->inner_faces; face < mesh->faces; face++)
            assert_int_equal(mesh->face_centroid[face][2] > 1.999, face >= mesh->groups[1].first_face);
        yoke_mesh_free(mesh);
    }
}

static void periodic_pairs_are_joined_in_every_format(void **state)
{
    (void)state;
    for (int format = 0; format < 4; format++) {
        yoke_mesh *mesh = read_mesh(fixture("periodic", format));
        assert_ok(yoke_mesh_join_periodic(mesh, (bool[]){true, true, false}));
        assert_int_equal(mesh->periodic_faces, 0);
        assert_ok(yoke_mesh_join_periodic(mesh, NULL));
        check_mesh(mesh);
        assert_int_equal(mesh->periodic_faces, 2);
        assert_int_equal(mesh->groups[0].faces, 8);
        assert_near(mesh->periodic_shift[1][0], 2, 1e-12);
        yoke_mesh_free(mesh);
    }
}

static long listed_count(const char *elements, const char *const *names)
{
    long count = 0;
    for (; *names; names++)
        count += strstr(elements, *names) ? strtol(strstr(elements, *names) + strlen(*names), NULL, 10) : 0;
    return count;
}

static void check_public_mesh(const char *file, long nodes, const char *elements, const char *groups,
                              bool periodic)
{
    static const char *const names[YOKE_CELL_SHAPES][3] = {
        {"tri=", "tri6="}, {"quad=", "quad9="}, {"tet="}, {"hex="}, {"prism="}, {"pyramid="}};
    yoke_mesh *mesh = read_mesh(file);
    assert_int_equal(mesh->points, nodes);
    long shapes[YOKE_CELL_SHAPES] = {0}, named_faces = 0;
    for (int64_t cell = 0; cell < mesh->cells; cell++)
        shapes[mesh->cell_shape[cell]]++;
    for (int shape = mesh->dimensions == 3 ? YOKE_TETRAHEDRON : 0; shape < YOKE_CELL_SHAPES; shape++)
        assert_int_equal(shapes[shape], listed_count(elements, names[shape]));
    for (const yoke_mesh_group *group = mesh->groups; group < mesh->groups + mesh->group_count; group++)
        if (strcmp(group->name, "unnamed") != 0) {
            assert_contains(groups, group->name);
            named_faces += group->faces;
        }
    assert_int_equal(named_faces, listed_count(elements, mesh->dimensions == 3
                                                             ? (const char *[]){"tri=", "quad=", NULL}
                                                             : (const char *[]){"line=", "line3=", NULL}));
    assert_ok(yoke_mesh_join_periodic(mesh, NULL));
    assert_int_equal(mesh->periodic_faces > 0, periodic);
    check_mesh(mesh);
    yoke_mesh_free(mesh);
}

static void the_public_meshes_have_their_listed_counts(void **state)
{
    (void)state;
    if (run_command("ln -sfn \"${YOKE_DATA:-$YOKE_SOURCE_DIR/../shared/data}\" public && test -f "
                    "public/expected-meshes.tsv")
            .status != 0)
        skip_because("the public meshes are absent; set YOKE_DATA to their folder");
    char *table = read_file("public/expected-meshes.tsv", NULL);
    int count = 0;
    for (const char *line = strchr(table, '\n'); line && line[1]; line = strchr(line + 1, '\n'), count++) {
        char file[256] = "public/", nodes[16], elements[256], groups[256], extra[64];
        assert_int_equal(sscanf(line, "%200s %*s %*s %*s %15s %255[^\t] %255[^\t] %63s", file + strlen(file),
                                nodes, elements, groups, extra),
                         5);
        check_public_mesh(file, strtol(nodes, NULL, 10), elements, groups, strcmp(extra, "Periodic") == 0);
    }
    assert_true(count >= 8);
    free(table);
}

static void nodes_may_have_any_numbers_and_surfaces_face_either_way(void **state)
{
    (void)state;
    const char *const texts[] = {
        "\xef\xbb\xbf" HEAD
        "$Nodes\r\n3\r\n 900000000000 0 0 7\r\n\r\n5\t2e0 0 7\r\n70 0 +1. 7\r\n$EndNodes\r\n"
        "$Elements\r\n1\r\n1 2 0 900000000000 70 5 \r\n$EndElements",
        HEAD "$Nodes\n3\n4 0 0 0\n2 2 0 0\n1 0 1 0\n$EndNodes\n$Elements\n1\n1 2 0 4 2 1\n$EndElements\n"};
    for (int i = 0; i < 2; i++) {
        write_text("a.msh", texts[i]);
        yoke_mesh *mesh = read_mesh("a.msh");
        assert_near(mesh->cell_volume[0], 1, 1e-15);
        assert_near(mesh->cell_centroid[0][0], 2.0 / 3, 1e-15);
        assert_string_equal(mesh->groups[0].name, "unnamed");
        yoke_mesh_free(mesh);
    }
}

static void a_big_endian_file_is_read(void **state)
{
    (void)state;
#define INT(byte) "\0\0\0" byte
#define ZERO "\0\0\0\0\0\0\0\0"
#define TWO "\x40\0\0\0\0\0\0\0"
    // clang-format off
    static const char text[] = "$MeshFormat\n2.2 1 8\n" INT("\1") "\n$EndMeshFormat\n$Nodes\n3\n"
        INT("\1") ZERO ZERO ZERO INT("\2") TWO ZERO ZERO INT("\3") ZERO TWO ZERO "\n$EndNodes\n$Elements\n1\n"
        INT("\2") INT("\1") INT("\0") INT("\7") INT("\1") INT("\2") INT("\3") "\n$EndElements\n";
    // clang-format on
    write_file("a.msh", text, sizeof text - 1);
    yoke_mesh *mesh = read_mesh("a.msh");
    assert_near(mesh->cell_volume[0], 2, 1e-15);
    assert_int_equal(mesh->cell_tag[0], 7);
    yoke_mesh_free(mesh);
}

static void faults_are_named_with_their_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {SQUARE(".5 .5 0") FAN("14 2 0 1 4 5"), "element 14, a triangle at (0.166667, 0.5, 0), is inverted"},
        {SQUARE("1.5 .5 0") FAN("14 2 0 4 1 5"), "element 12, a triangle at (1.16667, 0.5, 0), is inverted"},
        {SQUARE("1 .5 0") FAN("14 2 0 4 1 5"), "element 12, a triangle at (1, 0.5, 0), is flat"},
        {SQUARE(".5 .5 0") FAN("14 2 0 1 2 5"), "elements 11 and 14 overlap"},
        {SQUARE(".5 .5 0") "$Elements\n1\n9 3 0 1 2 4 3\n$EndElements\n",
         "element 9, a quadrangle at (0.5, 0.5, 0), is flat, twisted"},
        {SQUARE("0 0 1") "$Elements\n1\n9 4 0 1 4 2 5\n$EndElements\n",
         "element 9, a tetrahedron at (0.25, 0.25, 0.25), is inverted"},
        {SQUARE("0 0 -1") "$Elements\n1\n9 7 0 1 2 3 4 5\n$EndElements\n", "is inverted"},
        {SQUARE(".5 .5 1") FAN("14 2 0 4 1 5"), "only surface elements, but z runs from 0 to 1"},
        {SQUARE(".5 nan 0"), "a.msh:10: expected a coordinate in $Nodes, not 'nan'"},
        {SQUARE(".5 1e999 0"), "a.msh:10: node 5 has the coordinate inf"},
        {SQUARE("0,5 0,5 0"), "a.msh:10: expected a coordinate in $Nodes, not '0,5'"},
        {SQUARE(".5 .5"), "a.msh:10: the line lacks a coordinate"},
        {SQUARE(".5 .5 0 0"), "a.msh:10: expected the end of the line"},
        {SQUARE(".5 .5 0") FAN("14 2 0 4 1 6"), "a.msh:17: node 6 is not in $Nodes"},
        {SQUARE(".5 .5 0") FAN("14 34 0 4 1 5"), "a.msh:17: element type 34"},
        {SQUARE(".5 .5 0") FAN("14 2 0 4 1 5\n15 15 0 1"), "a.msh:18: expected $EndElements"},
        {SQUARE(".5 .5 0") "$Elements\n1\n1 1 0 1 2\n$EndElements\n", "has no cells"},
        {HEAD "$Nodes\n2\n1 0 0 0\n1 1 0 0\n$EndNodes\n", "node 1 is in $Nodes twice"},
        {HEAD "$Nodes\n99999999999\n1 0 0 0\n$EndNodes\n", "a.msh:5: the rest of the file is too short"},
        {HEAD "$PhysicalNames\n1\n1 1 \"\xe9\"\n$EndPhysicalNames\n", "a.msh:6: a group's name must be"},
        {"$MeshFormat\n4 0 8\n$EndMeshFormat\n", "a.msh:2: format 4 is not read"},
        {"Point(1) = {0, 0, 0};\n", "a.msh: is not a Gmsh mesh"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        yoke_mesh *mesh;
        write_text("a.msh", cases[i][0]);
        assert_fails(yoke_mesh_read("a.msh", &mesh), YOKE_ERROR_INPUT, cases[i][1]);
        assert_null(mesh);
    }
}

enum { SIDE = 145 }; /* enough cells for two threads */

/* Unit squares, and then `extra`, which is one more element or none. */
static void write_squares(const char *extra)
{
    FILE *file = fopen("large.msh", "w");
    require(file, "cannot write");
    fprintf(file, HEAD "$Nodes\n%d\n", (SIDE + 1) * (SIDE + 1));
    for (int i = 0; i < (SIDE + 1) * (SIDE + 1); i++)
        fprintf(file, "%d %d %d 0\n", i + 1, i % (SIDE + 1), i / (SIDE + 1));
    fprintf(file, "$EndNodes\n$Elements\n%d\n", SIDE * SIDE + (*extra != 0));
    for (int i = 0; i < SIDE * SIDE; i++) {
        const int low = 1 + i + i / SIDE, high = low + SIDE + 1;
        fprintf(file, "%d 3 0 %d %d %d %d\n", i + 1, low, low + 1, high + 1, high);
    }
    fprintf(file, "%s$EndElements\n", extra);
    assert_int_equal(fclose(file), 0);
}

static void a_large_mesh_is_sound_and_a_fault_at_its_end_is_named(void **state)
{
    (void)state;
    write_squares("");
    yoke_mesh *mesh = read_mesh("large.msh");
    assert_int_equal(mesh->inner_faces, 2 * SIDE * (SIDE - 1));
    assert_int_equal(mesh->faces, 2 * SIDE * (SIDE + 1));
    yoke_mesh_free(mesh);
    write_squares("99999 2 0 21314 21315 21316\n");
    assert_fails(yoke_mesh_read("large.msh", &mesh), YOKE_ERROR_INPUT,
                 "element 99999, a triangle at (144, 145, 0), is flat");
    write_squares("99999 2 0 21170 21316 21315\n");
    assert_fails(yoke_mesh_read("large.msh", &mesh), YOKE_ERROR_INPUT, "elements 21025 and 99999 overlap");
}

/* Some file systems flush a file that is overwritten. */
static void write_anew(const char *bytes, size_t size)
{
    remove("a.msh");
    write_file("a.msh", bytes, size);
}

static void a_file_cut_or_damaged_anywhere_is_refused_or_sound(void **state)
{
    (void)state;
    for (int format = 0; format < 4; format++) {
        size_t size;
        char *bytes = read_file(fixture("periodic", format), &size);
        const char *periodic = memmem(bytes, size, "\n$Periodic", strlen("\n$Periodic"));
        yoke_mesh *mesh;
        for (size_t cut = strlen("$MeshFormat"); cut < size - 1; cut += 3) {
            write_anew(bytes, cut);
            if (bytes + cut != periodic && bytes + cut != periodic + 1)
                assert_fails(yoke_mesh_read("a.msh", &mesh), YOKE_ERROR_INPUT, "a.msh", "truncated");
            bytes[cut] ^= 1 << cut % 8;
            write_anew(bytes, size);
            bytes[cut] ^= 1 << cut % 8;
            const yoke_status status = yoke_mesh_read("a.msh", &mesh);
            assert_true(status == YOKE_OK || status == YOKE_ERROR_INPUT);
            if (status == YOKE_OK)
                assert_true(yoke_mesh_assess(mesh).smallest_volume > 0);
            yoke_mesh_free(mesh);
        }
        free(bytes);
    }
}

static void the_command_reports_a_mesh(void **state)
{
    (void)state;
    const json_t *report = json_from("yoke mesh data/periodic-4.1-binary.msh --json");
    assert_json(report, "cells", "22");
    assert_near(number_in(report, "volume"), 2, 1e-13);
    assert_json(json_object_get(report, "boundaries"), "east",
                "{\"faces\":2,\"area\":1.0,\"periodic_faces\":2}");
    assert_contains(run_command("yoke mesh data/solid-2.2-text.msh").out, "44 cells", "the lid", "skewness");
    assert_command_fails("yoke mesh absent.msh", 2, "absent.msh: cannot read it");
    report = json_from("yoke mesh \"$YOKE_SOURCE_DIR/examples/flow/cylinder.msh\" --json");
    assert_near(number_in(report, "volume"), 2.2 * 0.41 - M_PI * 0.05 * 0.05, 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mixed_solid_is_the_same_in_every_format),
        cmocka_unit_test(periodic_pairs_are_joined_in_every_format),
        cmocka_unit_test(the_public_meshes_have_their_listed_counts),
        cmocka_unit_test(nodes_may_have_any_numbers_and_surfaces_face_either_way),
        cmocka_unit_test(a_big_endian_file_is_read),
        cmocka_unit_test(faults_are_named_with_their_place),
        cmocka_unit_test(a_large_mesh_is_sound_and_a_fault_at_its_end_is_named),
        cmocka_unit_test(a_file_cut_or_damaged_anywhere_is_refused_or_sound),
        cmocka_unit_test(the_command_reports_a_mesh),
    };
    return cmocka_run_group_tests(tests, link_fixtures, NULL);
}
