/* Meshes and simulations for the flow's tests. */
#include "cases.h"

#include "apps/shared.h"

struct simulation simulation;
static yoke_runtime *runtime;

static void write_element(FILE *file, int *number, int type, int group, int count, const int32_t *corners)
{
    fprintf(file, "%d %d 2 %d %d", ++*number, type, group, group);
    for (int i = 0; i < count; i++)
        fprintf(file, " %d", corners[i] + 1);
    fputc('\n', file);
}

static void write_points(FILE *file, const yoke_mesh *mesh, const yoke_box *box, double radians)
{
    fprintf(file, "$Nodes\n%d\n", (int)mesh->points);
    for (int point = 0; point < mesh->points; point++) {
        double place[3];
        memcpy(place, mesh->point[point], sizeof place);
        bool inner = true;
        for (int axis = 0; axis < mesh->dimensions; axis++)
            inner &= place[axis] > mesh->low[axis] + 1e-9 && place[axis] < mesh->high[axis] - 1e-9;
        for (int axis = 0; inner && axis < mesh->dimensions; axis++)
            place[axis] += 0.4 * (drand48() - 0.5) * (mesh->high[axis] - mesh->low[axis]) /
                           (double)box->cells[axis] / fmax(1, box->grading[axis]);
        fprintf(file, "%d %.17g %.17g %.17g\n", point + 1, place[0] * cos(radians) - place[1] * sin(radians),
                place[0] * sin(radians) + place[1] * cos(radians), place[2]);
    }
    fputs("$EndNodes\n", file);
}

void write_irregular_mesh(const char *path, yoke_box box, double radians)
{
    const bool solid = box.simplices = box.cells[2] > 0;
    yoke_mesh *mesh;
    assert_ok(yoke_mesh_create_box(&box, &mesh));
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    srand48(1);
    fprintf(file, "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n%d\n", mesh->group_count);
    for (int group = 0; group < mesh->group_count; group++)
        fprintf(file, "%d %d \"%s\"\n", mesh->dimensions - 1, group + 1, mesh->groups[group].name);
    fputs("$EndPhysicalNames\n", file);
    write_points(file, mesh, &box, radians);
    fprintf(file, "$Elements\n%d\n", (int)(mesh->faces - mesh->inner_faces + (solid ? 1 : 2) * mesh->cells));
    int number = 0;
    for (int group = 0; group < mesh->group_count; group++)
        for (int i = 0; i < mesh->groups[group].faces; i++)
            write_element(file, &number, solid ? 2 : 1, group + 1, mesh->dimensions,
                          mesh->face_corners[mesh->groups[group].first_face + i]);
    for (int cell = 0; cell < mesh->cells; cell++) {
        const int32_t *c = mesh->cell_corners + mesh->corner_start[cell];
        const int first = drand48() < 0.5;
        if (solid)
            write_element(file, &number, 4, 99, 4, c);
        for (int half = 0; !solid && half < 2; half++)
            write_element(file, &number, 2, 99, 3,
                          (int32_t[]){c[first + 2 * half], c[(first + 2 * half + 1) % 4],
                                      c[(first + 2 * half + 2) % 4]});
    }
    fputs("$EndElements\n", file);
    assert_int_equal(fclose(file), 0);
    yoke_mesh_free(mesh);
}

static void clear_simulation(void)
{
    algebra_free(&simulation.flow.algebra);
    yoke_mesh_free(simulation.mesh);
    flow_case_free(&simulation.settings);
    simulation = (struct simulation){.flow.algebra.runtime = runtime};
}

int start_runtime(void **state)
{
    (void)state;
    assert_ok(yoke_runtime_create(&(yoke_runtime_options){.devices = "cpu", .cores = 1}, &runtime));
    return yoke_runtime_begin(runtime);
}

int stop_runtime(void **state)
{
    (void)state;
    clear_simulation();
    yoke_runtime_end(runtime);
    return yoke_runtime_destroy(runtime);
}

void start_case(const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    write_file("case.ini", text, size);
    clear_simulation();
    assert_ok(flow_case_read("case.ini", &simulation.settings));
    assert_ok(flow_case_make_mesh(&simulation.settings, &simulation.mesh));
    assert_ok(flow_create(&simulation.flow, &simulation.settings, simulation.mesh, NAN));
    assert_ok(flow_start(&simulation.flow));
    assert_ok(report_create(&simulation.flow, &simulation.report));
}

void run_until(double time)
{
    while (simulation.flow.clock.time < time)
        assert_ok(flow_step(&simulation.flow, time));
    assert_ok(report_sample(&simulation.report));
}

double *values_of(yoke_vector *vector)
{
    static double *arrays[4];
    static int next;
    double **array = &arrays[next++ % 4];
    free(*array);
    *array = malloc(yoke_space_count(yoke_vector_space(vector)) * sizeof **array);
    require(*array, "no memory");
    assert_ok(yoke_vector_get(vector, *array));
    return *array;
}

int read_table(const char *name, int skipped, int columns, double *values)
{
    char *text = read_file(format_path("%s/tests/flow/data/%s", getenv("YOKE_SOURCE_DIR"), name).text, NULL);
    int rows = -1; /* the first is the heading */
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        if (*line == '#' || rows++ < 0)
            continue;
        for (int column = -skipped; column < columns; column++) {
            const char *word = strsep(&line, "\t");
            require(word, "%s has a short row", name);
            if (column >= 0)
                *values++ = strtod(word, NULL);
        }
    }
    free(text);
    return rows;
}
