/* The published benchmarks, on coarser meshes than those of bench/validate_flow.py. */
#include "cases.h"

#include "apps/shared.h"

#define GHIA_ROWS 17

static void check_cavity(const char *mesh)
{
    double table[GHIA_ROWS][6]; /* y, u at Re 100 and 1000, then x and v likewise */
    assert_int_equal(read_table("ghia-1982.tsv", 0, 6, *table), GHIA_ROWS);
    FILE *file = fopen("probes.csv", "w");
    require(file, "cannot write the probes");
    fputs("x,y\n", file);
    for (int row = 0; row < GHIA_ROWS; row++)
        fprintf(file, "0.5,%g\n%g,0.5\n", table[row][0], table[row][3]);
    assert_int_equal(fclose(file), 0);
    for (int fast = 0; fast < 2; fast++) {
        start_case("[mesh]\n%s\n[fluid]\nviscosity = %g\n[time]\nend = 40\n" CAVITY
                   "[output]\nprobes = probes.csv\n",
                   mesh, fast ? 0.001 : 0.01);
        run_until(fast ? 40 : 10);
        for (int row = 0; row < GHIA_ROWS; row++)
            for (int axis = 0; axis < 2; axis++)
                assert_near(simulation.report.probes[2 * row + axis].velocity[axis],
                            table[row][3 * axis + 1 + fast], fast ? 0.03 : 0.02);
    }
}

static void ghias_cavity_on_quadrangles(void **state)
{
    (void)state;
    check_cavity("cells = 48 48\ngrading = 3 3");
}

static void ghias_cavity_on_irregular_triangles(void **state)
{
    (void)state;
    write_irregular_mesh("square.msh", (yoke_box){{56, 56}, .grading = {3, 3}}, 0);
    check_cavity("file = square.msh");
}

static void de_vahl_davis_heated_cavity(void **state)
{
    (void)state;
    double table[4][2];
    assert_int_equal(read_table("de-vahl-davis-1983.tsv", 0, 2, *table), 4);
    for (int row = 0; row < 4; row++) {
        start_case("[mesh]\ncells = %s\n[fluid]\nviscosity = sqrt(0.71/%g)\n[time]\nend = 100\n"
                   "[temperature]\nprandtl = 0.71\ngravity = 0 -10\nexpansion = 0.01\nreference = 300\n" WALL(
                       "left", "temperature = 305\nnusselt = yes")
                       WALL("right", "temperature = 295\nnusselt = yes") WALL("bottom", "") WALL("top", ""),
                   row < 3 ? "32 32\ngrading = 5 4" : "56 48\ngrading = 8 4", table[row][0]);
        run_until((double[]){12, 25, 50, 90}[row]);
        assert_near(simulation.report.gradients[0] / 10, table[row][1], 0.01 * table[row][1]);
        assert_near(simulation.report.gradients[1] / 10, -table[row][1], 0.01 * table[row][1]);
        /* Warm air rises. */
        assert_true(values_of(simulation.flow.momentum.field[1])[simulation.mesh->cells / 2 + 2] > 0);
    }
}

/* The fine-grid figures of Schaefer and Turek's table, by their rows. */
enum { STEADY_DRAG = 0, PRESSURE_DIFFERENCE = 2, LARGEST_DRAG = 4, STROUHAL = 6, CYLINDER_ROWS = 8 };

/* Returns the cylinder's force. */
static const double *start_cylinder(double peak, double references[CYLINDER_ROWS])
{
    assert_int_equal(read_table("schaefer-turek-1996.tsv", 4, 1, references), CYLINDER_ROWS);
    static const char probes[] = "x,y\n0.15,0.2\n0.25,0.2\n";
    write_file("probes.csv", probes, sizeof probes - 1);
    assert_int_equal(run_command("cp \"$YOKE_SOURCE_DIR/examples/flow/cylinder.msh\" .").status, 0);
    start_case("[mesh]\nfile = cylinder.msh\n[fluid]\nviscosity = 0.001\n[time]\nend = 8\n"
               "[boundary inlet]\ntype = inflow\nvelocity = 4*%g*y*(0.41-y)/0.41^2, 0\n[boundary "
               "outlet]\ntype = outflow\n" WALL("walls", "")
                   WALL("cylinder", "forces = yes") "[output]\nprobes = probes.csv\n",
               peak);
    int group = 0;
    while (!simulation.settings.boundaries[group].forces)
        group++;
    return simulation.report.forces[group];
}

static void the_cylinders_steady_drag(void **state)
{
    (void)state;
    double table[CYLINDER_ROWS];
    const double *force = start_cylinder(0.3, table);
    run_until(4);
    assert_near(2 * force[0] / (0.2 * 0.2 * 0.1) / table[STEADY_DRAG], 1, 0.01);
    assert_near((simulation.report.probes[0].pressure - simulation.report.probes[1].pressure) /
                    table[PRESSURE_DIFFERENCE],
                1, 0.02);
}

static void the_cylinder_sheds_vortices_at_the_right_rate(void **state)
{
    (void)state;
    double table[CYLINDER_ROWS], rises[2], drag = 0;
    const double *force = start_cylinder(1.5, table);
    const struct clock *clock = &simulation.flow.clock;
    run_until(5);
    for (int count = 0; count < 2;) {
        const double lift = force[1];
        require(clock->time < 6, "the lift does not swing");
        assert_ok(flow_step(&simulation.flow, 8));
        assert_ok(report_sample(&simulation.report));
        drag = fmax(drag, 2 * force[0] / 0.1);
        if (lift < 0 && force[1] >= 0)
            rises[count++] = clock->time - clock->step * force[1] / (force[1] - lift);
    }
    print_message("drag %.4f, Strouhal number %.4f\n", drag, 0.1 / (rises[1] - rises[0]));
    assert_near(drag / table[LARGEST_DRAG], 1, 0.01);
    assert_near(0.1 / (rises[1] - rises[0]) / table[STROUHAL], 1, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ghias_cavity_on_quadrangles),
        cmocka_unit_test(ghias_cavity_on_irregular_triangles),
        cmocka_unit_test(de_vahl_davis_heated_cavity),
        cmocka_unit_test(the_cylinders_steady_drag),
        cmocka_unit_test(the_cylinder_sheds_vortices_at_the_right_rate),
    };
    return cmocka_run_group_tests(tests, start_runtime, stop_runtime);
}
