/* A flow run's files: their contents, and how a restart continues them. */
#include "apps/flow/output.h"
#include "tests/mesh/checks.h"

#include <png.h>
#include <unistd.h>

static struct flow_case flow_case;
static yoke_mesh *mesh;

static int forget(void **state)
{
    (void)state;
    flow_case_free(&flow_case);
    yoke_mesh_free(mesh);
    return 0;
}

static void load(const char *text)
{
    forget(NULL);
    write_text("a.ini", text);
    assert_ok(flow_case_read("a.ini", &flow_case));
    assert_ok(flow_case_make_mesh(&flow_case, &mesh));
}

static void assert_file(const char *path, const char *expected)
{
    char *text = read_file(path, NULL);
    assert_string_equal(text, expected);
    free(text);
}

/* Decodes it with the system's base64. It starts with its length, which this checks. */
static char *read_array(const char *name, size_t bytes)
{
    run_command("sed -n 's/.*Name=\"%s\"[^>]*>\\([^<]*\\)<.*/\\1/p' out/fields-000000.vtu | base64 -d >array",
                name);
    size_t size;
    char *array = read_file("array", &size);
    assert_int_equal(size, 8 + bytes);
    assert_memory_equal(array, &(uint64_t){bytes}, 8);
    return memmove(array, array + 8, bytes);
}

static void write_fields_once(const struct output_field *fields)
{
    struct output *output;
    assert_ok(output_open(&flow_case, mesh, 0, &output));
    assert_ok(output_close(output, output_write_fields(output, 1, fields)));
}

static void a_vtu_holds_the_exact_mesh_and_fields(void **state)
{
    (void)state;
    load("[mesh]\ncells = 47 41\ngrading = 3 2\nperiodic = x y\n[fluid]\nviscosity = 1\n[time]\nend = 1\n");
    const double *volume = mesh->cell_volume;
    write_fields_once((struct output_field[]){{"velocity", {volume, volume}}, {"pressure", {volume}}, {0}});
    const struct {
        const char *name;
        const void *values;
        size_t bytes;
    } arrays[] = {{"Points", mesh->point, 24 * mesh->points},
                  {"connectivity", mesh->cell_corners, 16 * mesh->cells},
                  {"pressure", volume, 8 * mesh->cells}};
    for (int i = 0; i < 3; i++) {
        char *array = read_array(arrays[i].name, arrays[i].bytes);
        assert_memory_equal(array, arrays[i].values, arrays[i].bytes);
        free(array);
    }
    char *types = read_array("types", mesh->cells), *offsets = read_array("offsets", 4 * mesh->cells);
    char *velocity = read_array("velocity", 24 * mesh->cells);
    for (int32_t cell = 0; cell < mesh->cells; cell++) {
        assert_int_equal(types[cell], 9);
        assert_memory_equal(offsets + 4 * cell, &(int32_t){4 * cell + 4}, 4);
        assert_memory_equal(velocity + 24 * cell, ((double[]){volume[cell], volume[cell], 0}), 24);
    }
    free(types);
    free(offsets);
    free(velocity);
}

/* In the plane y = 0.5 the field is x + z, so the picture is brightest at the top right. */
static void the_slice_shows_its_plane_the_right_way_up(void **state)
{
    (void)state;
    load("[mesh]\nfile = data/solid-2.2-text.msh\n[fluid]\nviscosity = 1\n[time]\nend = 1\n[output]\nslice = "
         "y\n"
         "[boundary all]\ntype = wall\n[boundary the lid]\ntype = wall\n");
    double values[44];
    for (int cell = 0; cell < 44; cell++)
        values[cell] = mesh->cell_centroid[cell][0] + mesh->cell_centroid[cell][2];
    write_fields_once((struct output_field[]){{"sum", {values}}, {0}});
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&image, "out/slice.png"));
    image.format = PNG_FORMAT_GRAY;
    uint8_t(*pixels)[image.width] = malloc(image.height * sizeof *pixels);
    assert_true(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    assert_true(pixels[420][50] < pixels[80][50] && pixels[420][50] < pixels[420][400]);
    assert_true(pixels[80][400] > pixels[80][50] && pixels[80][400] > pixels[420][400]);
    free(pixels);
}

#define HEATED                                                                                       \
    "[mesh]\nfile = odd.msh\n[fluid]\nviscosity = 1\n[time]\nend = 1\n[temperature]\ndiffusivity = " \
    "1\n[output]\n"                                                                                  \
    "probes = points.csv\nslice = none\nreference_velocity = 2\nreference_length = "                 \
    "0.25\nreference_temperature = 5\n"                                                              \
    "[boundary =a,\"b\"<]\ntype = wall\nforces = yes\n"

/* Steps of 0.1, which add up with rounding errors. `mark` tells the runs apart. */
static void run(int first, int last, double mark)
{
    struct output *output;
    assert_ok(output_open(&flow_case, mesh, first * 0.1, &output));
    for (int step = first; step <= last; step++) {
        assert_ok(output_add_probes(output, step * 0.1, &(struct probe_sample){{mark, 2, 3}, 4, 5}));
        assert_ok(output_add_forces(output, step * 0.1, (double[3][3]){{mark, 2, 3}}));
        assert_ok(output_add_nusselt(output, step * 0.1, (double[3]){40 * mark}));
        assert_ok(output_write_fields(output, step * 0.1,
                                      (struct output_field[]){{"a", {mesh->cell_volume}}, {0}}));
    }
    assert_ok(output_close(output, YOKE_OK));
}

static void a_restart_continues_each_file_from_its_time(void **state)
{
    (void)state;
    run_command("sed 's/\"walls\"/\"=a,\"b\"<\"/' data/periodic-2.2-text.msh >odd.msh");
    write_text("points.csv", "x,y,z\n1,0.5,0\n");
    load(HEATED "nusselt = yes\n");
    run(0, 6, 1);
    run_command("printf 0.7,1 >>out/nusselt.csv");
    run(7, 7, 3);
    assert_contains(run_command("cat out/nusselt.csv").out, "\n0.6,2\n0.7,6\n");
    run(3, 4, 7);
    assert_file("out/nusselt.csv", "time,\"nusselt:=a,\"\"b\"\"<\"\n0,2\n0.1,2\n0.2,2\n0.3,2\n0.4,14\n");
    assert_contains(run_command("cat out/probes.csv").out, "time,u:1,v:1,w:1,p:1,T:1\n0,1,2,3,4,5\n",
                    "0.4,7,2,3,4,5\n");
    assert_contains(run_command("cat out/forces.csv").out, "\n0.3,1,2,3,2,4,6\n0.4,7,2,3,14,4,6\n");
    assert_contains(
        run_command("cat out/fields.pvd").out,
        "\"0.3\" file=\"fields-000003.vtu\"/>\n<DataSet timestep=\"0.4\" file=\"fields-000004.vtu\"/>\n</");
    assert_int_equal(access("out/fields-000005.vtu", F_OK), -1);

    write_text("points.csv", "x,y,z\n1,0.5,0\n1,0.6,0\n");
    load(HEATED);
    struct output *output;
    assert_ok(output_open(&flow_case, mesh, 0.4, &output));
    assert_ok(output_close(output, YOKE_OK));
    assert_contains(run_command("cat out/probes-1.csv").out, "0.4,7,2,3,4,5\n");
    assert_file("out/probes.csv", "time,u:1,v:1,w:1,p:1,T:1,u:2,v:2,w:2,p:2,T:2\n");
}

static void the_probes_own_file_is_not_overwritten(void **state)
{
    (void)state;
    write_text("probes.csv", "x,y\n0,0\n");
    load("[mesh]\ncells = 2 2\nperiodic = x y\n[fluid]\nviscosity = 1\n[time]\nend = 1\n[output]\ndirectory "
         "= .\nprobes = probes.csv\n");
    struct output *output;
    assert_fails(output_open(&flow_case, mesh, 0, &output), YOKE_ERROR_INPUT, "is also an input");
    assert_file("probes.csv", "x,y\n0,0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vtu_holds_the_exact_mesh_and_fields),
        cmocka_unit_test(the_slice_shows_its_plane_the_right_way_up),
        cmocka_unit_test(a_restart_continues_each_file_from_its_time),
        cmocka_unit_test(the_probes_own_file_is_not_overwritten),
    };
    return cmocka_run_group_tests(tests, link_fixtures, forget);
}
