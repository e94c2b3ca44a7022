/* The scheme keeps its symmetries on irregular meshes, and converges to exact solutions. */
#include "cases.h"

#include <complex.h>

#define CUBE "size = 2*pi 2*pi 2*pi\nperiodic = x y z\n"
#define VORTEX_3D "[initial]\nvelocity = sin(x)*cos(y)*cos(z), -cos(x)*sin(y)*cos(z), 0\n"
#define TETRAHEDRA "[mesh]\nfile = cube.msh\n" ALL_PERIODIC

static struct flow *const flow = &simulation.flow;

typedef void solution(const double place[3], double time, double *values);

/* The root mean square, over the volume. */
static double error_of(const struct transport *transport, solution *exact)
{
    const yoke_mesh *mesh = simulation.mesh;
    double squares = 0, volume = 0;
    for (int i = 0; i < transport->components; i++) {
        const double *values = values_of(transport->field[i]);
        for (int64_t cell = 0; cell < mesh->cells; cell++) {
            double expected[3] = {0};
            exact(mesh->cell_centroid[cell], flow->clock.time, expected);
            const double base = transport == &flow->heat ? flow->base_temperature : 0;
            squares += mesh->cell_volume[cell] * pow(values[cell] + base - expected[i], 2);
            volume += i == 0 ? mesh->cell_volume[cell] : 0;
        }
    }
    return sqrt(squares / volume);
}

static void assert_order(const double errors[2], double least, double largest_error)
{
    const double order = log2(errors[0] / errors[1]);
    print_message("errors %.3g and %.3g: order %.2f\n", errors[0], errors[1], order);
    require(order > least && errors[1] < largest_error, "wanted an order of %g and an error below %g", least,
            largest_error);
}

static void write_cube(int cells)
{
    write_irregular_mesh("cube.msh",
                         (yoke_box){{cells, cells, cells}, .size = {2 * M_PI, 2 * M_PI, 2 * M_PI}}, 0);
}

static void each_polynomial_is_stable_on_its_rectangle(void **state)
{
    (void)state;
    for (const struct polynomial *p = polynomials; p < polynomials + polynomial_count; p++) {
        assert_true(p->coefficients[0] == 1 && p->coefficients[1] == 1 && p->coefficients[2] == 0.5);
        assert_ptr_equal(polynomial_for(p->courant, p->diffusion), p);
        for (int i = 0; i <= 400; i++)
            for (int j = 0; j <= 100; j++) {
                const double complex z = -p->diffusion * i / 400 + I * p->courant * j / 100;
                double complex quotient = 0;
                for (int k = p->stages; k > 0; k--)
                    quotient = quotient * z + p->coefficients[k];
                assert_true(cabs(1 + z * quotient) <= 1 + 1e-12 && cabs(1 - quotient) <= 1 + 1e-12);
            }
    }
}

static double *randomise(yoke_vector *vector)
{
    double *values = values_of(vector);
    for (int64_t i = 0; i < yoke_space_count(yoke_vector_space(vector)); i++)
        values[i] = drand48() - 0.5;
    assert_ok(yoke_vector_set(vector, values));
    return values;
}

/* x . V A y */
static double bilinear(yoke_vector *x, yoke_matrix *a, yoke_vector *y)
{
    assert_ok(yoke_matrix_multiply(a, y, flow->cell_work));
    const double *left = values_of(x), *right = values_of(flow->cell_work);
    double sum = 0;
    for (int64_t cell = 0; cell < simulation.mesh->cells; cell++)
        sum += left[cell] * simulation.mesh->cell_volume[cell] * right[cell];
    return sum;
}

static void mass_is_conserved_and_convection_is_skew_symmetric(void **state)
{
    (void)state;
    write_cube(6);
    start_case(TETRAHEDRA VORTEX_3D "[fluid]\nviscosity = 0\n[time]\nend = 9\n[solver]\ntolerance = 1e-11\n");
    run_until(1);
    const yoke_mesh *mesh = simulation.mesh;
    const double *flux = values_of(flow->flux);
    for (int64_t cell = 0; cell < mesh->cells; cell++) {
        double net = 0;
        FOR_FACES(mesh, cell, face)
        {
            net += outward(mesh, face, cell) * flux[face];
        }
        assert_near(net, 0, 1e-10);
    }
    yoke_vector *x = flow->push[0], *y = flow->push[1];
    randomise(x), randomise(y);
    yoke_matrix *convection = flow->momentum.matrix;
    const double forth = bilinear(x, convection, y);
    assert_true(fabs(forth) > 1e-2);
    assert_near(bilinear(y, convection, x), -forth, 1e-12);
    assert_ok(yoke_vector_fill(x, 1));
    assert_near(bilinear(x, convection, y), 0, 1e-9); /* so it conserves what it carries */
}

static void the_gradient_is_minus_the_transposed_divergence(void **state)
{
    (void)state;
    write_irregular_mesh("box.msh", (yoke_box){.cells = {4, 4, 4}}, 0.3);
    start_case("[mesh]\nfile = box.msh\n[fluid]\nviscosity = 1\n[time]\nend = 1\n" WALL("left", "")
                   WALL("top", "") WALL("bottom", "") WALL(
                       "back", "") "[boundary front]\ntype = symmetry\n[boundary right]\ntype = outflow\n");
    const yoke_mesh *mesh = simulation.mesh;
    for (int axis = 0; axis < 3; axis++) {
        yoke_vector *u = flow->push[0];
        randomise(u), randomise(flow->pressure);
        assert_ok(yoke_matrix_multiply(flow->coupling.interpolation[axis].matrix, u, flow->flux));
        const double *flux = values_of(flow->flux), *p = values_of(flow->pressure);
        double work = 0;
        for (int64_t face = 0; face < mesh->faces; face++)
            work += flux[face] * ((face < mesh->inner_faces ? p[mesh->face_neighbour[face]] : 0) -
                                  p[mesh->face_owner[face]]);
        assert_near(bilinear(u, flow->coupling.gradient[axis].matrix, flow->pressure), work, 1e-9);
    }
}

/* By the power method: convection is normal, so its norm is its largest eigenvalue. */
static void the_courant_number_bounds_convections_eigenvalues(void **state)
{
    (void)state;
    write_cube(6);
    write_irregular_mesh("square.msh", (yoke_box){{12, 12}, .size = {2 * M_PI, 2 * M_PI}}, 0);
    write_irregular_mesh("flat.msh", (yoke_box){{6, 6, 6}, .size = {1, 0.1, 1}}, 0);
    const char *cases[] = {"[mesh]\nfile = flat.msh\n" ALL_PERIODIC "[initial]\nvelocity = 1 0 0.4\n",
                           TETRAHEDRA VORTEX_3D, TETRAHEDRA "[initial]\nvelocity = 1 0.3 -0.5\n",
                           "[mesh]\nfile = square.msh\n" JOIN("left", "right")
                               JOIN("bottom", "top") "[initial]\nvelocity = 1 0.2\n"};
    for (int i = 0; i < 4; i++) {
        start_case("%s[fluid]\nviscosity = 0\n[time]\nend = 1\n", cases[i]);
        yoke_vector *x = flow->push[0], *y = flow->push[1];
        randomise(x);
        double radius = 0;
        for (int step = 0; step < 200; step++) {
            assert_ok(yoke_matrix_multiply(flow->momentum.matrix, x, y));
            radius = sqrt(bilinear(y, flow->momentum.matrix, x));
            assert_ok(yoke_vector_axpby(1 / radius, y, 0, x));
        }
        print_message("the eigenvalues reach %.2f of the bound\n", radius / flow->rates.convection);
        assert_true(radius < flow->rates.convection);
    }
}

/* Until `smooth`, the mesh resolves the flow, and little may be lost either. */
static void check_energy(double end, double start, double smooth)
{
    struct totals first, now;
    assert_ok(report_totals(&simulation.report, &first));
    assert_near(first.kinetic_energy, start, 0.025 * start);
    while (flow->clock.time < end) {
        assert_ok(flow_step(flow, end));
        assert_ok(report_totals(&simulation.report, &now));
        const double ratio = now.kinetic_energy / first.kinetic_energy;
        require(ratio < 1.001 && (flow->clock.time > smooth || ratio > 0.97),
                "%d cells have %g of their energy at t = %g", (int)simulation.mesh->cells, ratio,
                flow->clock.time);
    }
}

static void inviscid_energy_never_grows(void **state)
{
    (void)state;
    write_cube(8);
    const char *meshes[] = {"[mesh]\ncells = 12 12 12\n" CUBE,
                            "[mesh]\ncells = 18 18 18\ngrading = 3 3 3\n" CUBE, TETRAHEDRA};
    for (int i = 0; i < 3; i++) {
        start_case("%s" VORTEX_3D "[fluid]\nviscosity = 0\n[time]\nend = 30\n", meshes[i]);
        check_energy(30, 0.125, 1);
    }
}

static void inviscid_energy_never_grows_on_flat_tetrahedra_between_walls(void **state)
{
    (void)state;
    write_irregular_mesh("flat.msh", (yoke_box){{6, 6, 6}, .size = {1, 0.15, 1}}, 0);
    start_case("[mesh]\nfile = flat.msh\n[fluid]\nviscosity = 0\n[time]\nend = 10\n"
               "[initial]\nvelocity = sin(pi*x)*cos(pi*z), 0, -cos(pi*x)*sin(pi*z)\n" WALL("left", "")
                   WALL("right", "") WALL("bottom", "") WALL("top", "") WALL("back", "") WALL("front", ""));
    check_energy(10, 0.25, 0.1);
}

static void drifting_vortex(const double place[3], double time, double *velocity)
{
    const double x = place[0] - 0.5 * time, y = place[1] - 0.25 * time, decay = exp(-0.1 * time);
    velocity[0] = 0.5 + decay * sin(x) * cos(y);
    velocity[1] = 0.25 - decay * cos(x) * sin(y);
    velocity[2] = 0.3;
}

#define DRIFTING_VORTEX                                                                       \
    "[initial]\nvelocity = 0.5+sin(x)*cos(y), 0.25-cos(x)*sin(y), 0.3\n[fluid]\nviscosity = " \
    "0.05\n[time]\nend = 1\n"

static void taylor_green_is_of_second_order_on_hexahedra(void **state)
{
    (void)state;
    double errors[2];
    for (int i = 0; i < 2; i++) {
        /* The step shrinks with the cells, at a Courant number near the default. */
        start_case("[mesh]\ncells = %d %d 4\n" CUBE DRIFTING_VORTEX "step = 1/%d\n", 32 << i, 32 << i,
                   6 << i);
        run_until(1);
        errors[i] = error_of(&flow->momentum, drifting_vortex);
    }
    assert_order(errors, 1.9, 2e-3);
}

static void taylor_green_converges_on_irregular_tetrahedra(void **state)
{
    (void)state;
    double errors[2];
    for (int i = 0; i < 2; i++) {
        write_cube(8 << i);
        start_case(TETRAHEDRA DRIFTING_VORTEX);
        run_until(1);
        errors[i] = error_of(&flow->momentum, drifting_vortex);
    }
    assert_order(errors, 1.3, 3e-2);
}

static void halving_the_step_quarters_its_error(void **state)
{
    (void)state;
    const double *speeds[3];
    for (int i = 0; i < 3; i++) {
        start_case("[mesh]\ncells = 64 64\nsize = 2*pi 2*pi\nperiodic = x y\n[fluid]\nviscosity = 0.01\n"
                   "[initial]\nvelocity = 1+sin(y), 0.5*sin(x)+0.2*cos(2*x)\n[time]\nend = 1\nstep = 1/%d\n"
                   "[solver]\ntolerance = 1e-10\n",
                   10 << i);
        run_until(1);
        speeds[i] = values_of(flow->momentum.field[1]);
    }
    double changes[2] = {0};
    for (int i = 0; i < 2; i++)
        for (int64_t cell = 0; cell < simulation.mesh->cells; cell++)
            changes[i] = fmax(changes[i], fabs(speeds[i][cell] - speeds[i + 1][cell]));
    assert_order(changes, 1.8, 1e-3);
}

#define TURN 0.5

static void turned_half_channel(const double place[3], double time, double *velocity)
{
    (void)time;
    const double height = place[1] * cos(TURN) - place[0] * sin(TURN);
    velocity[0] = height * (2 - height) * cos(TURN);
    velocity[1] = height * (2 - height) * sin(TURN);
}

static void poiseuille_flow_converges_beside_an_oblique_plane_of_symmetry(void **state)
{
    (void)state;
    double errors[2];
    for (int i = 0; i < 2; i++) {
        write_irregular_mesh("channel.msh", (yoke_box){{16 << i, 8 << i}, .size = {2, 1}}, TURN);
        start_case(
            "[mesh]\nfile = channel.msh\n[fluid]\nviscosity = 0.1\n[time]\nend = 8\n"
            "[boundary left]\ntype = inflow\n"
            "velocity = (1-(y*cos(0.5)-x*sin(0.5)-1)^2)*cos(0.5), (1-(y*cos(0.5)-x*sin(0.5)-1)^2)*sin(0.5)\n"
            "[boundary right]\ntype = outflow\npressure = 3\n[boundary top]\ntype = symmetry\n" WALL(
                "bottom", "forces = yes"));
        run_until(8);
        errors[i] = error_of(&flow->momentum, turned_half_channel);
    }
    assert_order(errors, 1.5, 2e-3);
    /* The shear is 0.2 on a length of 2, and the pressure falls from 3.4 to 3. */
    const double *force = simulation.report.forces[2];
    assert_near(force[0] * cos(TURN) + force[1] * sin(TURN), 0.4, 0.004);
    assert_near(force[0] * sin(TURN) - force[1] * cos(TURN), 6.4, 0.01);
}

static void driven_channel(const double place[3], double time, double *velocity)
{
    (void)time;
    velocity[0] = place[1] * (1 - place[1]) + place[1];
}

static void a_force_drives_a_channel_with_a_sliding_wall(void **state)
{
    (void)state;
    start_case("[mesh]\ncells = 2 32\n[time]\nend = 2\n[fluid]\nviscosity = 1\nforce = 2 0\n" JOIN(
        "left", "right") WALL("bottom", "") WALL("top", "velocity = 1 0"));
    run_until(2);
    assert_near(error_of(&flow->momentum, driven_channel), 0, 3e-4); /* the walls' error is h^2 / 4 */
}

static void stokes_layer(const double place[3], double time, double *velocity)
{
    velocity[0] = exp(-place[1]) * cos(time - place[1]);
}

static void an_oscillating_wall_makes_stokes_layer(void **state)
{
    (void)state;
    double errors[2];
    for (int i = 0; i < 2; i++) {
        start_case("[mesh]\ncells = 1 %d\nsize = 1 12\nperiodic = x\n[fluid]\nviscosity = 0.5\n[time]\nend = "
                   "5\nstep = 0.04/%d\n"
                   "[initial]\nvelocity = exp(-y)*cos(y), 0\n" WALL("bottom", "velocity = cos(t), 0")
                       WALL("top", ""),
                   50 << i, 1 << i);
        run_until(5);
        errors[i] = error_of(&flow->momentum, stokes_layer);
    }
    assert_order(errors, 1.8, 1e-3);
}

static void conduction(const double place[3], double time, double *temperature)
{
    (void)time;
    *temperature = 300 + 4 * place[1];
}

static void a_heat_flux_gives_a_straight_profile_on_tetrahedra(void **state)
{
    (void)state;
    write_irregular_mesh("box.msh", (yoke_box){.cells = {4, 4, 4}}, 0);
    start_case("[mesh]\nfile = box.msh\n[fluid]\nviscosity = 0.5\n[temperature]\ndiffusivity = "
               "0.5\n[time]\nend = 15\n"
               "[initial]\ntemperature = 290\n" WALL("left", "") WALL("right", "") WALL("back", "")
                   WALL("front", "") WALL("bottom", "temperature = 300\nnusselt = yes")
                       WALL("top", "heat_flux = 2\nnusselt = yes"));
    run_until(15);
    assert_near(error_of(&flow->heat, conduction), 0, 1e-6);
    assert_near(simulation.report.gradients[2], -4, 1e-6);
    assert_near(simulation.report.gradients[3], 4, 1e-12);
}

#define INSULATED_BOX \
    WALL("left", "") WALL("right", "") WALL("bottom", "") WALL("top", "") WALL("back", "") WALL("front", "")

static void diffusion_never_amplifies_on_very_flat_tetrahedra(void **state)
{
    (void)state;
    write_irregular_mesh("flat.msh", (yoke_box){{6, 6, 6}, .size = {1, 0.02, 1}}, 0);
    start_case("[mesh]\nfile = flat.msh\n[fluid]\nviscosity = 0\n[temperature]\ndiffusivity = 1\n[time]\nend "
               "= 1\n" INSULATED_BOX);
    assert_true(flow->temperature_fit.limited_cells > 0);
    yoke_vector *temperature = flow->heat.field[0];
    randomise(temperature);
    for (int step = 0; step < 300; step++) {
        assert_ok(flow_step(flow, 1));
        assert_true(bilinear(temperature, flow->heat.matrix, temperature) < 0);
    }
}

static void rest(const double place[3], double time, double *velocity)
{
    (void)place, (void)time;
    velocity[0] = 0;
}

static void a_warm_fluid_stays_at_rest_under_gravity(void **state)
{
    (void)state;
    write_irregular_mesh("box.msh", (yoke_box){.cells = {8, 8}}, 0.3);
    start_case(
        "[mesh]\nfile = box.msh\n[fluid]\nviscosity = 0.01\nforce = 1 -9\n[time]\nend = 10\n"
        "[temperature]\nprandtl = 1\ngravity = 0 -10\nexpansion = 0.1\n[initial]\ntemperature = 5\n" WALL(
            "left", "") WALL("right", "") WALL("bottom", "") WALL("top", ""));
    run_until(10);
    assert_near(error_of(&flow->momentum, rest), 0, 1e-5);
}

/* Nicoud and Ducros's equation 13, by plain loops. */
static double wale_rate(const double g[3][3])
{
    double square[3][3] = {{0}}, strain = 0, deviator = 0;
    for (int i = 0; i < 27; i++)
        square[i / 9][i / 3 % 3] += g[i / 9][i % 3] * g[i % 3][i / 3 % 3];
    const double trace = square[0][0] + square[1][1] + square[2][2];
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            strain += pow((g[i][j] + g[j][i]) / 2, 2);
            deviator += pow((square[i][j] + square[j][i]) / 2 - (i == j) * trace / 3, 2);
        }
    return pow(deviator, 1.5) / (pow(strain, 2.5) + pow(deviator, 1.25));
}

#define LINEAR_INFLOW(name) \
    "[boundary " name "]\ntype = inflow\nvelocity = x+2*y-z, 3*x-3*y+0.5*z, -2*x+4*y+2*z\n"

static void wale_follows_its_formula_and_takes_energy_away(void **state)
{
    (void)state;
    write_irregular_mesh("box.msh", (yoke_box){.cells = {3, 3, 3}}, 0);
    start_case("[mesh]\nfile = box.msh\n[fluid]\nviscosity = 0\n[time]\nend = 1\n[turbulence]\nmodel = wale\n"
               "[initial]\nvelocity = x+2*y-z, 3*x-3*y+0.5*z, -2*x+4*y+2*z\n" LINEAR_INFLOW("left")
                   LINEAR_INFLOW("right") LINEAR_INFLOW("bottom") LINEAR_INFLOW("top") LINEAR_INFLOW("back")
                       LINEAR_INFLOW("front"));
    const double expected = wale_rate((const double[3][3]){{1, 2, -1}, {3, -3, 0.5}, {-2, 4, 2}});
    const double *rates = values_of(flow->eddy.rate);
    for (int64_t cell = 0; cell < simulation.mesh->cells; cell++)
        assert_near(rates[cell], expected, 1e-6);

    /* Where the eddy viscosity is uniform, the model is plain diffusion. */
    start_case("[mesh]\ncells = 16 16 16\n" CUBE "[fluid]\nviscosity = 0\n[time]\nend = 1\n"
               "[turbulence]\nmodel = wale\nconstant = 0.5\n[initial]\nvelocity = sin(y), 0, 0\n");
    assert_near(values_of(flow->eddy.rate)[99], 0, 1e-12); /* pure shear, as at a wall */
    assert_ok(yoke_vector_fill(flow->eddy.rate, 3));
    assert_ok(transport_assemble(&flow->momentum, flow->flux, flow->eddy.rate));
    const double width = 2 * M_PI / 16, viscosity = 3 * pow(0.5 * width, 2);
    yoke_vector *u = flow->momentum.field[0];
    assert_near(bilinear(u, flow->momentum.matrix, u),
                -viscosity * pow(2 * sin(width / 2) / width, 2) * pow(2 * M_PI, 3) / 2, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_polynomial_is_stable_on_its_rectangle),
        cmocka_unit_test(mass_is_conserved_and_convection_is_skew_symmetric),
        cmocka_unit_test(the_gradient_is_minus_the_transposed_divergence),
        cmocka_unit_test(the_courant_number_bounds_convections_eigenvalues),
        cmocka_unit_test(inviscid_energy_never_grows),
        cmocka_unit_test(inviscid_energy_never_grows_on_flat_tetrahedra_between_walls),
        cmocka_unit_test(taylor_green_is_of_second_order_on_hexahedra),
        cmocka_unit_test(taylor_green_converges_on_irregular_tetrahedra),
        cmocka_unit_test(halving_the_step_quarters_its_error),
        cmocka_unit_test(poiseuille_flow_converges_beside_an_oblique_plane_of_symmetry),
        cmocka_unit_test(a_force_drives_a_channel_with_a_sliding_wall),
        cmocka_unit_test(an_oscillating_wall_makes_stokes_layer),
        cmocka_unit_test(a_heat_flux_gives_a_straight_profile_on_tetrahedra),
        cmocka_unit_test(diffusion_never_amplifies_on_very_flat_tetrahedra),
        cmocka_unit_test(a_warm_fluid_stays_at_rest_under_gravity),
        cmocka_unit_test(wale_follows_its_formula_and_takes_energy_away),
    };
    return cmocka_run_group_tests(tests, start_runtime, stop_runtime);
}
