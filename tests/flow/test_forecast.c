/* yoke flow with a model: snapshots to train on, skipped steps, and the state that a forecast leaves. */
#include "cases.h"

#include "apps/flow/box_field.h"
#include "apps/shared.h"
#include "tests/commands/commands.h"

#define FLOW "yoke flow case.ini --cores 1 --devices cpu --json"
#define EXAMPLE "\"$YOKE_SOURCE_DIR\"/examples/flow/stirred"

/* The example, with other cells and another end. `keys` join its [output] section. */
static void write_example(int cells, double end, const char *keys)
{
    const struct command_result result = run_command(
        "cp " EXAMPLE ".safetensors . && sed 's/^cells = .*/cells = %d %d %d/; s/^end = .*/end = %g/; "
        "s|out/stirred|out|' " EXAMPLE ".ini > case.ini && printf 'slice = none\\n%s\\n' >> case.ini",
        cells, cells, cells, end, keys);
    require(result.status == 0, "%s", result.err);
}

static void write_case(const char *text)
{
    write_file("case.ini", text, strlen(text));
}

static void assert_prints(const char *command, const char *expected)
{
    assert_string_equal(run_command("%s", command).out, expected);
}

#define SHEAR                                                                                           \
    "[mesh]\ncells = 5 4 3\nperiodic = x y z\n[fluid]\nviscosity = 0\n[temperature]\ndiffusivity = 0\n" \
    "[initial]\nvelocity = y, z, 0\ntemperature = 300 + x\n"

static void snapshots_hold_the_box_in_order(void **state)
{
    (void)state;
    write_case(SHEAR "[time]\nend = 0.07\nstep = 0.01\n[output]\nsnapshot_steps = 2\n");
    json_from(FLOW);
    SCOPED_ARRAY array = {0};
    assert_ok(yoke_array_read("out/snapshots/step-000000000.npy", YOKE_FLOAT64, &array));
    assert_string_equal(yoke_shape_format(&array.shape).text, "[4, 3, 4, 5]");
    const double(*values)[3][4][5] = array.data;
    for (int z = 0; z < 3; z++)
        for (int y = 0; y < 4; y++)
            for (int x = 0; x < 5; x++) {
                assert_near(values[0][z][y][x], (y + 0.5) / 4, 1e-6);
                assert_near(values[1][z][y][x], (z + 0.5) / 3, 1e-6);
                assert_near(values[3][z][y][x], 300 + (x + 0.5) / 5, 1e-4);
            }

    /* A new run must not leave an older one's among its own, and a restart goes on with them. */
    write_case(SHEAR "[time]\nend = 0.04\nstep = 0.01\n[output]\nsnapshot_steps = 3\n");
    json_from("touch out/snapshots/step-1.npy && " FLOW);
    write_case(SHEAR "[time]\nend = 0.07\nstep = 0.01\n[output]\nsnapshot_steps = 3\n");
    json_from(FLOW " --restart");
    assert_prints("ls out/snapshots",
                  "step-000000000.npy\nstep-000000003.npy\nstep-000000006.npy\nstep-1.npy\n");
}

static double distance(const double *a, const double *b, int count)
{
    double sum = 0, size = 0;
    for (int i = 0; i < count; i++) {
        sum += (a[i] - b[i]) * (a[i] - b[i]);
        size += b[i] * b[i];
    }
    return sqrt(sum / size);
}

enum { CELLS = 10 * 10 * 10 };
struct moment {
    double fields[4 * CELLS], pressure[CELLS];
};

static void start_heated_cavity(void)
{
    start_case("[mesh]\ncells = 10 10 10\n[fluid]\nviscosity = 0.02\n[time]\nend = 2\nstep = 0.0125\n"
               "[temperature]\nprandtl = 1\ngravity = 0 -1 0\nexpansion = 1\nreference = 0.5\n" WALL(
                   "left", "temperature = 1") WALL("right", "temperature = 0") WALL("bottom", "")
                   WALL("back", "") WALL("front", "") WALL("top", "velocity = cos(3*t), 0, sin(3*t)"));
}

static void record(struct moment *moment)
{
    assert_ok(box_field_get(&simulation.flow, moment->fields));
    const double *pressure = values_of(simulation.flow.pressure);
    for (int cell = 0; cell < CELLS; cell++)
        moment->pressure[cell] = pressure[cell] - pressure[CELLS / 2];
}

/* The forecast is the plain run's own field. Two steps later, stale fluxes and pressure would give errors of
 * 3e-2, 2e-3 and 0.15. */
static void a_perfect_forecast_rejoins_the_plain_run(void **state)
{
    (void)state;
    static struct moment forecast, plain, coupled;
    struct flow *flow = &simulation.flow;
    start_heated_cavity();
    run_until(1);
    record(&forecast);
    run_until(1.025);
    record(&plain);

    start_heated_cavity();
    run_until(0.25);
    assert_ok(box_field_set(flow, forecast.fields));
    assert_ok(flow_jump(flow, 60, 1));
    run_until(1.025);
    record(&coupled);
    assert_near(flow->clock.steps, 82, 0);
    assert_near(distance(coupled.fields, plain.fields, 3 * CELLS), 0, 6e-3);
    assert_near(distance(coupled.fields + 3 * CELLS, plain.fields + 3 * CELLS, CELLS), 0, 1e-5);
    assert_near(distance(coupled.pressure, plain.pressure, CELLS), 0, 0.05);
}

static void the_model_beats_keeping_the_last_field(void **state)
{
    (void)state;
    /* 48 steps, five cycles of 24 solved, 24 skipped and 4 at rest, and it ends on the sixth forecast. */
    write_example(32, 356 * 0.04, "");
    const json_t *report = json_from(FLOW " --compare"), *comparison = json_object_get(report, "comparison");
    assert_json(report, "steps", "356");
    assert_near(number_in(report, "time"), 14.24, 0);
    assert_json(json_object_get(report, "forecasts"), "skipped_steps", "144");
    assert_near(number_in(report, "divergence"), 0, 1e-4);
    for (const char *const *key = (const char *[]){"mean", "largest", "end", NULL}; *key; key++) {
        const double error = number_in(json_object_get(comparison, "error"), *key);
        assert_true(error > 0 && error < 0.5 * number_in(json_object_get(comparison, "kept_error"), *key));
    }
    assert_true(number_in(comparison, "plain_seconds") > 0 && number_in(comparison, "coupled_seconds") > 0);
}

/* Forecasts begin at steps 72, 149, 201 and 253: one at step 124 would pass the output of step 140. */
static void forecasts_keep_to_the_times_of_output(void **state)
{
    (void)state;
    write_example(9, 280 * 0.04, "interval = 140 * 0.04");
    const json_t *report = json_from(FLOW " --compare");
    assert_json(json_object_get(report, "forecasts"), "count", "4");
    assert_prints("grep -o 'timestep=\"[^\"]*' out/fields.pvd | cut -c11- | xargs printf '%.6f '",
                  "0.000000 5.600000 11.200000 ");
}

/* The model sees 0 and returns nearly that. Without the offset it could give nothing near 300. */
static void the_temperature_is_forecast_in_its_own_scale(void **state)
{
    (void)state;
    write_example(8, 96 * 0.04,
                  "snapshot_steps = 96\\n[temperature]\\nprandtl = 1\\nreference = 300\\n"
                  "[forecast]\\ntemperature_offset = 300\\ntemperature_scale = 0.01");
    assert_json(json_object_get(json_from(FLOW), "forecasts"), "count", "1");
    SCOPED_ARRAY array = {0};
    assert_ok(yoke_array_read("out/snapshots/step-000000096.npy", YOKE_FLOAT64, &array));
    for (int i = 3 * 512; i < 4 * 512; i++)
        assert_near(((const double *)array.data)[i], 300, 2e-4);
}

static void run_in_two_parts(int first_steps, const char *second_command)
{
    write_example(9, first_steps * 0.04, "interval = 1.92");
    json_from("rm -rf out && " FLOW);
    write_example(9, 7.68, "interval = 1.92");
    json_from(second_command);
}

static void a_restart_gives_the_same_bits(void **state)
{
    (void)state;
    write_example(9, 7.68, "interval = 1.92");
    const double energy = number_in(json_from("rm -rf out && " FLOW " && mv out unbroken"), "kinetic_energy");
    /* Just after a forecast, and with two frames in the history. */
    for (int steps = 96; steps <= 144; steps += 48) {
        run_in_two_parts(steps, FLOW " --restart");
        assert_int_equal(run_command("diff -r out unbroken").status, 0);
    }
    assert_prints("ls out | grep -c history", "1\n");
    if (YOKE_WITH_MPI) {
        run_in_two_parts(144, "mpirun -n 3 " FLOW " --restart > report.json && cat report.json");
        assert_near(number_in(json_from("cat report.json"), "kinetic_energy"), energy, 1e-4 * energy);
    }
    write_example(9, 9.6, "");
    assert_command_fails("sed -i 's/^interval = 12/interval = 11/' case.ini && " FLOW " --restart", 2,
                         "interval was 12 when it was saved");
    const struct command_result result = run_command("rm out/history* && " FLOW " --restart");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "no history");
}

static void bad_cases_are_refused(void **state)
{
    (void)state;
    static const char *const edits[][2] = {
        {"/^step/d", "needs a fixed [time] step"},
        {"s/^step = .*/step = 0.03/", "'end' is 133.333333 steps"},
        {"s/^cells = .*/&\\nsimplices = yes/", "needs a box"},
        {"s/^cells = .*/cells = 8 8/", "3D box"},
        {"s/^cells = .*/cells = 8 3 8/", "3 cells along y"},
        {"/^model/d", "[forecast] needs 'model'"},
        {"/^interval/d", "[forecast] needs 'interval'"},
        {"s/^frames = .*/frames = 2.5/", "a whole number"},
        {"s/^frames = .*/cube = 5/", "[forecast]: a sample of the model's input"},
        {"s/^model = .*/model = absent.safetensors/", "absent.safetensors"},
        {"s/^slice = .*/interval = 0.4/", "an [output] interval of 0.96 or more"},
    };
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        write_example(8, 4, "");
        assert_command_fails(format_path("sed -i '%s' case.ini && " FLOW, edits[i][0]).text, 2, edits[i][1]);
    }
    assert_command_fails(FLOW " --compare --restart", 2, "without --restart");
    write_case(SHEAR "[time]\nend = 1\n");
    assert_command_fails(FLOW " --compare", 2, "[forecast] model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snapshots_hold_the_box_in_order),
        cmocka_unit_test_setup_teardown(a_perfect_forecast_rejoins_the_plain_run, start_runtime,
                                        stop_runtime),
        cmocka_unit_test(the_model_beats_keeping_the_last_field),
        cmocka_unit_test(forecasts_keep_to_the_times_of_output),
        cmocka_unit_test(the_temperature_is_forecast_in_its_own_scale),
        cmocka_unit_test(a_restart_gives_the_same_bits),
        cmocka_unit_test(bad_cases_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
