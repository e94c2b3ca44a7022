/* SSIM against scikit-image, and the errors, the formula and the noise estimate against cases worked by hand.
 */
#include "apps/heat/frame.h"
#include "apps/heat/metrics.h"
#include "apps/heat/random.h"
#include "tests/heat/heat.h"

enum { SIDE = 32, PIXELS = SIDE * SIDE };

static void ssim_is_scikit_images(void **state)
{
    (void)state;
    SCOPED_ARRAY frames = load(fixture("ssim-frames.npy"));
    SCOPED_ARRAY expected = {0};
    assert_ok(yoke_array_read(fixture("ssim.npy"), YOKE_FLOAT64, &expected));
    assert_shape(&frames, "[4, 2, 15, 18]");
    for (int pair = 0; pair < 4; pair++) {
        const float *first = (float *)frames.data + pair * 2 * 15 * 18;
        assert_near(ssim(first, first + 15 * 18, 15, 18, 3e5), ((double *)expected.data)[pair], 1e-12);
    }
}

static void errors_are_pooled_and_powers_do_not_cancel_between_frames(void **state)
{
    (void)state;
    static float truth[2][PIXELS], predicted[2][PIXELS];
    const yoke_array a = {{3, {2, SIDE, SIDE}}, YOKE_FLOAT32, truth}, b = {a.shape, YOKE_FLOAT32, predicted};
    assert_true(isnan(score_flux(&a, &b).relative_error) && isnan(score_flux(&a, &b).ssim));
    truth[0][5] = 30, truth[1][9] = 40;
    predicted[0][5] = 33, predicted[1][9] = 36;
    assert_near(score_flux(&a, &b).relative_error, 0.1, 1e-12);
    assert_near(score_flux(&a, &b).power_error, 7.0 / 70, 1e-12);
    assert_near(score_flux(&a, &a).ssim, 1, 1e-12);
}

/* T = cos(pi x / L) + t / 1 ms, in a foil whose cosine is an eigenvector of the discrete Laplacian. */
static void the_formula_balances_heating_storage_and_conduction(void **state)
{
    (void)state;
    static float frames[TRIPLE][PIXELS], flux[PIXELS];
    const double eigenvalue = (2 - 2 * cos(M_PI / SIDE)) / 1e-10;
    for (int i = 0; i < PIXELS; i++) {
        const double wave = cos(M_PI * (i % SIDE + 0.5) / SIDE);
        for (int t = 0; t < TRIPLE; t++)
            frames[t][i] = wave + t;
        flux[i] = 5000 - 7850 * 462 * 25e-6 / 1e-3 - 62 * 25e-6 * eigenvalue * wave;
    }
    const struct samples samples = {{{4, {1, TRIPLE, SIDE, SIDE}}, YOKE_FLOAT32, frames},
                                    {{3, {1, SIDE, SIDE}}, YOKE_FLOAT32, flux}};
    struct scores scores;
    assert_ok(score_with_baselines(&paper_conditions, &samples, &samples, &samples.flux, &scores));
    assert_near(scores.formula.relative_error, 0, 1e-4);
    assert_int_equal(scores.formula_blur_passes, 0);
    assert_near(scores.zero.relative_error, 1, 1e-12);
    assert_near(scores.zero.power_error, 1, 1e-12);
}

static void noise_is_found_under_a_smooth_field(void **state)
{
    (void)state;
    static float frames[8][PIXELS];
    struct random random = {1};
    for (int t = 0; t < 8; t++)
        for (int i = 0; i < PIXELS; i++)
            frames[t][i] = 330 + 5 * sin(0.2 * (i % SIDE) + 0.01 * i) + 0.025 * random_normal(&random);
    frames[3][100] = NAN;
    assert_near(estimate_noise(&(struct triples){frames[0], 6, 1, SIDE, SIDE}), 0.025, 0.0025);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ssim_is_scikit_images),
        cmocka_unit_test(errors_are_pooled_and_powers_do_not_cancel_between_frames),
        cmocka_unit_test(the_formula_balances_heating_storage_and_conduction),
        cmocka_unit_test(noise_is_found_under_a_smooth_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
