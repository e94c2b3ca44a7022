/* Flow cases: their keys, their formulas, and how they fit a mesh. */
#include "apps/flow/case.h"
#include "tests/mesh/checks.h"

/* TORUS has eight lines, and CHANNEL six. */
#define BASICS "[fluid]\nviscosity = 0.01\n[time]\nend = 2\n"
#define TORUS "[mesh]\ncells = 4 4\n" BASICS "[mesh]\nperiodic = x y\n"
#define CHANNEL "[mesh]\nfile = data/periodic-2.2-text.msh\n" BASICS
#define WALLS "[boundary walls]\ntype = wall\n"

static struct flow_case flow_case;
static yoke_mesh *mesh;

static int forget(void **state)
{
    (void)state;
    flow_case_free(&flow_case);
    yoke_mesh_free(mesh);
    mesh = NULL;
    return 0;
}

static yoke_status load(const char *path, const char *text)
{
    forget(NULL);
    write_text(path, text);
    YOKE_TRY(flow_case_read(path, &flow_case));
    return flow_case_make_mesh(&flow_case, &mesh);
}

static void a_case_is_read_as_people_type_it(void **state)
{
    (void)state;
    run_command("mkdir -p folder && printf 'x;y\\n0,5;1,5\\n' >'folder/my #1.csv'");
    assert_ok(
        load("folder/a.ini",
             "\xef\xbb\xbf; a comment\r\n[Mesh] # another\r\n  File = \"../data/solid-2.2-text.msh\"\r\n"
             "  \r\n[ fluid ]\rViscosity: 1/400 ; Re = 400\n\tforce = (0\u00a01\u20131 \u22129.81)\n"
             "[temperature]\nprandtl=0.5\ngravity = [0, 0, -1]\nexpansion = 2e-3\nreference = 300\n"
             "[time]\nend = 2*pi\n[turbulence]\nmodel = WALE\n"
             "[boundary \"the lid\"]\ntype = Wall # it moves\nvelocity = 1 0\nheat flux = 3\nforces = yes\n"
             "[boundary all]\ntemperature = 310\ntype = wall\n[output]\nreference-length = 2\nslice = Y"));
    assert_near(flow_case.fluid.viscosity, 0.0025, 1e-18);
    assert_near(flow_case.fluid.force[2].constant, -9.81, 0);
    assert_near(flow_case.temperature.diffusivity, 0.005, 1e-18);
    assert_near(flow_case.temperature.gravity[2], -1, 0);
    assert_near(flow_case.initial.temperature.constant, 300, 0);
    assert_near(flow_case.time.end, 2 * M_PI, 1e-15);
    assert_int_equal(flow_case.turbulence.model, TURBULENCE_WALE);
    assert_int_equal(flow_case.output.slice_axis, 1);
    assert_string_equal(flow_case.output.directory, "folder/out");
    assert_near(flow_case.boundaries[0].temperature.constant, 310, 0);
    const struct boundary *lid = &flow_case.boundaries[1];
    assert_string_equal(lid->name, "the lid");
    assert_true(lid->forces && lid->heat_flux.given && !lid->temperature.given &&
                lid->velocity[0].constant == 1);

    assert_ok(load("folder/a.ini", TORUS "size = 1 2\n[output]\nprobes = 'my #1.csv' ; quoted\n"));
    assert_int_equal(flow_case.probe_count, 1);
    assert_near(flow_case.probe_positions[0][1], 1.5, 0);
}

static void formulas_know_the_position_and_time(void **state)
{
    (void)state;
    assert_ok(
        load("a.ini", TORUS
             "[initial]\nvelocity = sin(pi * x) * y**2, -x^2 + (t > 1 ? min(z, t) : 0)\npressure = 2*t\n"));
    const double at[3] = {0.25, 3, 5};
    assert_near(formula_value(&flow_case.initial.velocity[0], at, 0), 9 / sqrt(2), 1e-14);
    assert_near(formula_value(&flow_case.initial.velocity[1], at, 2), 2 - 0.0625, 1e-15);
    assert_near(formula_value(&flow_case.initial.velocity[2], at, 2), 0, 0);
    assert_true(flow_case.initial.velocity[0].varies_in_space &&
                !flow_case.initial.velocity[0].varies_in_time);
    assert_true(!flow_case.initial.pressure.varies_in_space && flow_case.initial.pressure.varies_in_time);
}

static void sides_are_periodic_by_the_file_or_a_partner_unless_they_have_a_condition(void **state)
{
    (void)state;
    assert_ok(load("a.ini", CHANNEL WALLS));
    assert_int_equal(mesh->periodic_faces, 2);
    assert_ok(load("a.ini", CHANNEL WALLS
                   "[boundary west]\ntype = inflow\nvelocity = y 0\n[boundary east]\ntype = outflow\n"));
    assert_int_equal(mesh->periodic_faces, 0);
    assert_ok(load("a.ini", "[mesh]\ncells = 3 2\nperiodic = y\n" BASICS
                            "[boundary right]\ntype = periodic\npartner = left\n"
                            "[boundary left]\ntype = periodic\npartner = right\n"));
    assert_int_equal(mesh->periodic_faces, 5);
    assert_int_equal(flow_case.boundaries[2].type, BOUNDARY_PERIODIC);
}

static void a_long_name_or_line_is_not_cut_short(void **state)
{
    (void)state;
    char text[8000];
    run_command("sed 's/\"walls\"/\"[%0100d]\"/' data/periodic-2.2-text.msh >long.msh", 7);
    snprintf(text, sizeof text,
             "[mesh]\nfile = long.msh\n" BASICS "; %0999d\n[boundary [%0100d]]\ntype = wall\n", 0, 7);
    assert_ok(load("a.ini", text));
    snprintf(text, sizeof text, TORUS "[initial]\npressure = %05000d\n", 1);
    assert_fails(load("a.ini", text), YOKE_ERROR_INPUT, "a.ini:10: the line is longer than");
}

static void mistakes_are_named_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {TORUS "[fluid]\nviscosty = 1\n",
         "a.ini:10: unknown key 'viscosty' in [fluid]; its keys are viscosity"},
        {TORUS "[fluids]\n", "a.ini:9: unknown section [fluids]"},
        {TORUS "[fluid]\nviscosity = 1\n", "a.ini:10: viscosity is on line 4 already"},
        {TORUS "[time\n", "a.ini:9: a section's line must end"},
        {TORUS "size 1 1\n", "a.ini:9: expected 'key = value'"},
        {"end = 1\n", "a.ini:1: 'end' comes before any section"},
        {"[mesh]\ncells = 2 2\n[time]\nend = 1\n", "[fluid] needs 'viscosity'"},
        {"[fluid]\nviscosity = 0,01\n",
         "a.ini:2: viscosity = 0,01: it takes one value, and a decimal needs a point"},
        {"[fluid]\nviscosity = -1\n", "a.ini:2: viscosity = -1: it cannot be negative"},
        {"[fluid]\nviscosity = nan\n", "a.ini:2: viscosity = nan: 'nan' is not a finite number"},
        {"[fluid]\nviscosity = 1 m2/s\n", "a.ini:2: viscosity = 1 m2/s: '1 m2/s' is neither a number"},
        {"[fluid]\nviscosity = x\n", "cannot depend on x"},
        {"[fluid]\nviscosity =\n", "a.ini:2: viscosity has no value"},
        {"[fluid]\nforce = 1\n", "it takes 2 to 3 values, not 1"},
        {"[fluid]\nforce = x=1 0\n", "has an '='"},
        {"[mesh]\ncells = 2.5 2\n", "whole numbers"},
        {"[mesh]\ncells = 1e5 1e5\n" BASICS, "a.ini:2: the box: has more than the limit"},
        {TORUS "file = a.msh\n", "a.ini:9: give 'file' or 'cells', not both"},
        {TORUS "[initial]\nvelocity = 0 0 1\n", "a.ini:10: the mesh is 2D"},
        {TORUS "[initial]\npressure = sqrt(0.2 - x)\n",
         "a.ini:10: pressure is not a number at (0.375, 0.125, 0)"},
        {TORUS "[temperature]\ndiffusivity = 1\ngravity = 0 -1\n", "[temperature] needs 'expansion'"},
        {TORUS "[boundary left]\ntype = wall\n", "a.ini:9: 'left' is periodic"},
        {TORUS "[output]\nprobes = far.csv\n", "far.csv:3: the probe at (2, 0, 0) is in no cell"},
        {CHANNEL, "the boundary 'walls', with a face at"},
        {CHANNEL, "has no condition: add [boundary walls]. The mesh's groups are walls, east, west"},
        {CHANNEL "[boundary wall]\ntype = wall\n",
         "a.ini:7: the mesh has no boundary 'wall'; its groups are walls, east, west"},
        {CHANNEL WALLS "[boundary east]\ntype = outflow\n", "the boundary 'west'"},
        {CHANNEL WALLS WALLS, "a.ini:9: [boundary walls] is on line 7 already"},
        {CHANNEL "[boundary walls]\n", "a.ini:7: [boundary walls] needs a 'type'"},
        {CHANNEL "[boundary walls]\ntype = wal\n", "a.ini:8: type = wal: it must be one of wall, inflow"},
        {CHANNEL "[boundary walls]\ntype = inflow\n", "needs a 'velocity'"},
        {CHANNEL "[boundary walls]\ntype = periodic\n",
         "a.ini:7: the mesh does not pair the face of 'walls'"},
        {CHANNEL WALLS "pressure = 0\n", "a.ini:9: a boundary of type wall takes no 'pressure'"},
        {CHANNEL WALLS "temperature = 1\n", "a.ini:9: 'temperature' needs a [temperature] section"},
        {CHANNEL WALLS "[boundary east]\ntype = periodic\npartner = walls\n",
         "a.ini:11: the partner 'walls' has another"},
    };
    write_text("far.csv", "x,y,z\n0,0,0\n2,0,0\n");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(load("a.ini", cases[i][0]), YOKE_ERROR_INPUT, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_is_read_as_people_type_it),
        cmocka_unit_test(formulas_know_the_position_and_time),
        cmocka_unit_test(sides_are_periodic_by_the_file_or_a_partner_unless_they_have_a_condition),
        cmocka_unit_test(a_long_name_or_line_is_not_cut_short),
        cmocka_unit_test(mistakes_are_named_with_their_line),
    };
    return cmocka_run_group_tests(tests, link_fixtures, forget);
}
