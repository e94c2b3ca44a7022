/* The forward solver against exact solutions, an explicit scheme, and the balance of energy. */
#include "apps/heat/foil.h"
#include "tests/support/support.h"

#define START 328.15
#define PULSE_SECONDS 0.02

static yoke_runtime *runtime;

/* mean + amplitude cos(m pi x / L) cos(n pi y / W), as a step or as the paper's pulse. */
struct wave {
    int m, n;
    double mean, amplitude;
    bool pulsed;
    struct foil_grid grid;
};

static double wave_shape(const struct wave *wave, int64_t pixel)
{
    const int64_t row = pixel / wave->grid.columns, column = pixel % wave->grid.columns;
    return cos(wave->m * M_PI * (column + 0.5) / wave->grid.columns) *
           cos(wave->n * M_PI * (row + 0.5) / wave->grid.rows);
}

static bool wave_outflow(void *context, double seconds, int64_t first, int64_t count, double *flux)
{
    const struct wave *wave = context;
    const double strength = wave->pulsed ? (1 - cos(2 * M_PI * seconds / PULSE_SECONDS)) / 2 : 1;
    for (int64_t i = 0; i < count; i++)
        flux[i] = strength * (wave->mean + wave->amplitude * wave_shape(wave, first + i));
    return wave->mean != 0 || wave->amplitude != 0;
}

static struct foil_grid grid(int rows, int columns, int substeps)
{
    return (struct foil_grid){1, rows, columns, 5, substeps, .initial_kelvin = START};
}

static struct foil *simulate(const struct conditions *conditions, struct wave *wave, int frames)
{
    struct foil *foil;
    assert_ok(foil_create(runtime, conditions, &wave->grid, &foil));
    for (int frame = 0; frame < frames; frame++)
        assert_ok(foil_advance(foil, wave_outflow, wave));
    return foil;
}

/* The bottom face's change at the very corner, half a pixel from the first pixel's centre. */
static double corner_change(struct conditions conditions, struct wave wave, int frames)
{
    static double bottom[100 * 100];
    struct foil *foil = simulate(&conditions, &wave, frames);
    assert_ok(foil_bottom(foil, bottom));
    foil_destroy(foil);
    return (bottom[0] - START) / wave_shape(&wave, 0);
}

static struct conditions unheated(void)
{
    struct conditions conditions = paper_conditions;
    conditions.terms[HEATING][0] = 0;
    return conditions;
}

/* The paper's Eqs. 18 and 19. */
static struct conditions with_polynomials(struct conditions conditions)
{
    conditions.terms[HEAT_CAPACITY][1] = 0.23;
    conditions.terms[HEAT_CAPACITY][2] = 0.24;
    conditions.terms[CONDUCTIVITY][1] = 0.0378;
    conditions.terms[CONDUCTIVITY][2] = -0.01;
    return conditions;
}

static void a_step_gives_the_two_analytic_values(void **state)
{
    (void)state;
    assert_near(corner_change(unheated(), (struct wave){0, 0, 0, 1e5, false, grid(100, 100, 8)}, 1) /
                    -1.096211,
                1, 1e-3);
    assert_near(corner_change(unheated(), (struct wave){2, 1, 0, 1e5, false, grid(100, 100, 8)}, 1) /
                    -0.738311,
                1, 1e-3);
}

/* The mean over the depth obeys C dT/dt = -q - C rate T. The modes in depth follow q within microseconds, and
 * their sum is the steady solution less that mean's part in it. */
static void the_default_step_follows_a_pulse_to_a_thousandth(void **state)
{
    (void)state;
    const double t = 0.008, depth = 25e-6, k = 62, capacity = 7850 * 462 * depth,
                 omega = 2 * M_PI / PULSE_SECONDS;
    const double kappa = sqrt(5) * M_PI / 1e-3, rate = k * depth * kappa * kappa / capacity,
                 decay = exp(-rate * t);
    const double mean = ((1 - decay) / rate - (rate * (cos(omega * t) - decay) + omega * sin(omega * t)) /
                                                  (rate * rate + omega * omega)) /
                        (2 * capacity);
    const double across =
        (1 - cos(omega * t)) / 2 * (1 / (k * kappa * sinh(kappa * depth)) - 1 / (rate * capacity));
    const double change = corner_change(unheated(), (struct wave){2, 1, 0, 1e5, true, grid(100, 100, 2)}, 8);
    assert_near(change / (-1e5 * (mean + across)), 1, 1e-3);
}

static void heating_alone_gives_the_parabola(void **state)
{
    (void)state;
    const double expected = 5000 * (0.01 / (7850 * 462 * 25e-6) + 25e-6 / (3 * 62));
    assert_near(corner_change(paper_conditions, (struct wave){.grid = grid(8, 8, 2)}, 10), expected, 1e-8);
}

static double observed_order(struct conditions conditions, bool pulsed, int frames)
{
    double changes[3];
    conditions.terms[PIXEL][0] = 125e-6;
    for (int i = 0; i < 3; i++)
        changes[i] =
            corner_change(conditions, (struct wave){2, 1, 0, 1e6, pulsed, grid(8, 8, 2 << i)}, frames);
    return log2((changes[0] - changes[1]) / (changes[1] - changes[2]));
}

/* In the last two cases the third-order term still shows at these steps. */
static void halving_the_step_quarters_the_error(void **state)
{
    (void)state;
    assert_near(observed_order(unheated(), false, 1), 2, 0.1);
    assert_true(observed_order(unheated(), true, 5) > 1.9);
    assert_true(observed_order(with_polynomials(unheated()), true, 5) > 1.9);
}

static double joules_per_kilogram(const struct conditions *conditions, double kelvin)
{
    const double *c = conditions->terms[HEAT_CAPACITY], t = kelvin - ZERO_CELSIUS;
    return t * (c[0] + t * (c[1] / 2 + t * c[2] / 3));
}

static void the_heat_stored_is_the_heat_that_crossed_the_faces(void **state)
{
    (void)state;
    for (int nonlinear = 0; nonlinear < 2; nonlinear++) {
        const struct conditions conditions =
            nonlinear ? with_polynomials(paper_conditions) : paper_conditions;
        struct wave wave = {3, 2, 1e5, 3e5, true, grid(13, 17, 2)};
        struct foil *foil = simulate(&conditions, &wave, 20);
        double stored = 0, kelvin[5];
        for (int pixel = 0; pixel < 13 * 17; pixel++) {
            foil_profile(foil, pixel, kelvin);
            for (int layer = 0; layer < 5; layer++)
                stored += 7850 * 5e-6 *
                          (joules_per_kilogram(&conditions, kelvin[layer]) -
                           joules_per_kilogram(&conditions, START));
        }
        foil_destroy(foil);
        assert_near(stored / (13 * 17) / ((5000 - 1e5 / 2) * PULSE_SECONDS), 1, 1e-5);
    }
}

enum { COLUMNS = 8, LAYERS = 5 };

static double conducted(const struct conditions *conditions, double from, double to, double distance)
{
    return condition_at(conditions, CONDUCTIVITY, (from + to) / 2) * (from - to) / (distance * distance);
}

static void step_explicitly(const struct conditions *c, const double *flux, double seconds,
                            double t[COLUMNS][LAYERS])
{
    const double dx = c->terms[PIXEL][0], dz = c->terms[THICKNESS][0] / LAYERS;
    double power[COLUMNS][LAYERS];
    for (int x = 0; x < COLUMNS; x++)
        for (int z = 0; z < LAYERS; z++)
            power[x][z] = (x > 0 ? conducted(c, t[x - 1][z], t[x][z], dx) : 0) +
                          (x + 1 < COLUMNS ? conducted(c, t[x + 1][z], t[x][z], dx) : 0) +
                          (z > 0 ? conducted(c, t[x][z - 1], t[x][z], dz) : c->terms[HEATING][0] / dz) +
                          (z + 1 < LAYERS ? conducted(c, t[x][z + 1], t[x][z], dz) : -flux[x] / dz);
    for (int x = 0; x < COLUMNS; x++)
        for (int z = 0; z < LAYERS; z++)
            t[x][z] +=
                seconds * power[x][z] / (c->terms[DENSITY][0] * condition_at(c, HEAT_CAPACITY, t[x][z]));
}

/* The foil warms by 14 K, over which its diffusivity falls to a third. */
static void varying_properties_agree_with_an_explicit_scheme(void **state)
{
    (void)state;
    enum { STEPS = 20000 };
    struct conditions conditions = with_polynomials(paper_conditions);
    conditions.terms[PIXEL][0] = 30e-6;
    conditions.terms[HEATING][0] = 2e6;
    struct wave wave = {1, 0, 2e5, 8e5, false, grid(1, COLUMNS, 16)};
    double flux[COLUMNS], expected[COLUMNS][LAYERS], kelvin[LAYERS];
    wave_outflow(&wave, 0, 0, COLUMNS, flux);
    for (int i = 0; i < COLUMNS * LAYERS; i++)
        expected[i / LAYERS][i % LAYERS] = START;
    for (int step = 0; step < STEPS; step++)
        step_explicitly(&conditions, flux, 2e-3 / STEPS, expected);
    struct foil *foil = simulate(&conditions, &wave, 2);
    for (int x = 0; x < COLUMNS; x++) {
        foil_profile(foil, x, kelvin);
        for (int z = 0; z < LAYERS; z++)
            assert_near(kelvin[z], expected[x][z], 2e-3);
    }
    foil_destroy(foil);
}

static int start(void **state)
{
    (void)state;
    return yoke_runtime_create(&(yoke_runtime_options){.devices = "cpu", .cores = 1}, &runtime);
}

static int stop(void **state)
{
    (void)state;
    return yoke_runtime_destroy(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_gives_the_two_analytic_values),
        cmocka_unit_test(the_default_step_follows_a_pulse_to_a_thousandth),
        cmocka_unit_test(heating_alone_gives_the_parabola),
        cmocka_unit_test(halving_the_step_quarters_the_error),
        cmocka_unit_test(the_heat_stored_is_the_heat_that_crossed_the_faces),
        cmocka_unit_test(varying_properties_agree_with_an_explicit_scheme),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
