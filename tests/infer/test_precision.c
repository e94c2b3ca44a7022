/* Each lower precision stays near PyTorch's float64 answer, and `yoke precision` says how near. */
#include "cases.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

struct setting {
    yoke_device device;
    yoke_precision precision;
    double bound; /* on the relative error of a call */
};

static float output[1000 * 4 * 5];

static yoke_precision load(const char *path, yoke_device device, yoke_precision precision)
{
    yoke_model_destroy(model);
    model = NULL;
    model = load_model(runtime, path, &(yoke_model_options){.precision = precision});
    return yoke_model_get_report(model)->precision[device];
}

static bool cpu_offers(yoke_precision precision)
{
    const char *flag = precision == YOKE_PRECISION_INT8 ? "avx512_vnni" : "avx512_bf16";
    return run_command("grep -qw %s /proc/cpuinfo", flag).status == 0;
}

static const struct setting *start(void **state, int cores)
{
    const struct setting *setting = *state;
    if (setting->device == YOKE_CPU && !cpu_offers(setting->precision))
        skip_because("this processor lacks the instructions of one precision");
    runtime = start_runtime(yoke_device_name(setting->device), NULL, cores);
    if (setting->device == YOKE_CUDA &&
        load(find_case("odd")->model_path, YOKE_CUDA, YOKE_PRECISION_LOW) == YOKE_PRECISION_FULL)
        skip_because("this GPU has no lower precision");
    return setting;
}

/* The root mean square of the samples' errors. */
static double forecast_error(const struct test_case *test, int64_t samples)
{
    assert_ok(yoke_model_forecast(model, test->input.data, samples, test->frames, test->steps, output));
    double squares = 0;
    for (int64_t sample = 0; sample < samples; sample++)
        squares += pow(sample_error(test, output, sample), 2);
    return sqrt(squares / samples);
}

static void check_case(const struct setting *setting, const char *name)
{
    const struct test_case *test = find_case(name);
    assert_int_equal(load(test->model_path, setting->device, setting->precision), setting->precision);
    const double all = forecast_error(test, test->samples), one = forecast_error(test, 1);
    require(all < setting->bound && one < setting->bound, "%s is off by %g, and one sample by %g", name, all,
            one);
    /* For the smallest products cuBLAS may decline TF32. */
    require(all > TOLERANCE || setting->precision == YOKE_PRECISION_TF32, "%s ran in full precision", name);
}

/* A team's parts start in the middle of a word, as the heads are 66 wide. */
static void all_shapes_keep_the_bound(void **state)
{
    static const char *const names[] = {"odd",    "many_steps", "many_frames",   "wide", "wide_many_steps",
                                        "sparse", "pre_norm",   "encoder_causal"};
    for (int cores = 1; cores <= 5; cores += 4) {
        const struct setting *setting = start(state, cores);
        for (size_t i = 0; i < sizeof names / sizeof *names; i++)
            check_case(setting, names[i]);
        stop(state);
    }
}

static void the_full_size_model_keeps_the_bound_in_every_sample(void **state)
{
    const struct setting *setting = start(state, 0);
    check_case(setting, "full");
    const struct test_case *test = find_case("full");
    assert_true(forecast_error(test, test->samples) > TOLERANCE);
    for (int64_t sample = 0; sample < test->samples; sample++)
        assert_true(sample_error(test, output, sample) < setting->bound);
}

/* Without a scale for each input, 8 bits would lose most hidden units. */
static void weights_of_very_different_sizes_keep_the_bound(void **state)
{
    const struct setting *setting = start(state, 0);
    const struct test_case *test = find_case("wide");
    copy_model(test->model_path, "unbalanced.safetensors", (const char *[]){"heads", "5", NULL},
               unbalance_hidden_units);
    load("unbalanced.safetensors", setting->device, setting->precision);
    assert_true(forecast_error(test, test->samples) < setting->bound);
}

static void a_nan_stays_in_its_sample(void **state)
{
    const struct setting *setting = start(state, 1);
    load(find_case("sparse")->model_path, setting->device, setting->precision);
    check_nans_stay_in_their_samples(model);
}

static void a_cpu_reports_what_it_really_uses(void **state)
{
    (void)state;
    const struct test_case *test = find_case("odd");
    runtime = start_runtime("cpu", NULL, 1);
    const yoke_precision second =
        cpu_offers(YOKE_PRECISION_BFLOAT16) ? YOKE_PRECISION_BFLOAT16 : YOKE_PRECISION_FULL;
    assert_int_equal(load(test->model_path, YOKE_CPU, YOKE_PRECISION_LOW),
                     cpu_offers(YOKE_PRECISION_INT8) ? YOKE_PRECISION_INT8 : second);
    assert_int_equal(load(test->model_path, YOKE_CPU, YOKE_PRECISION_TF32), YOKE_PRECISION_FULL);
    check_forecast(model, test, 7);
    setenv("YOKE_CPU_KERNELS", "portable", 1);
    assert_int_equal(load(test->model_path, YOKE_CPU, YOKE_PRECISION_LOW), YOKE_PRECISION_FULL);
    check_forecast(model, test, 7);
}

static void opencl_computes_in_full_precision(void **state)
{
    (void)state;
    runtime = start_runtime("opencl", NULL, 0);
    assert_int_equal(load(find_case("odd")->model_path, YOKE_OPENCL, YOKE_PRECISION_LOW),
                     YOKE_PRECISION_FULL);
    check_forecast(model, find_case("odd"), 7);
}

static double number(const json_t *row, const char *key)
{
    require(json_is_number(json_object_get(row, key)), "no number for %s", key);
    return json_number_value(json_object_get(row, key));
}

static void check_row(const json_t *row, const struct test_case *test)
{
    const float *expected = test->expected.data;
    double squares = 0, sizes = 0, worst_absolute = 0, worst = 0;
    forecast_error(test, test->samples);
    for (int64_t i = 0; i < yoke_shape_count(&test->expected.shape); i++) {
        squares += pow(output[i] - expected[i], 2);
        sizes += pow(expected[i], 2);
        worst_absolute = fmax(worst_absolute, fabsf(output[i] - expected[i]));
    }
    for (int64_t sample = 0; sample < test->samples; sample++)
        worst = fmax(worst, sample_error(test, output, sample));
    assert_near(number(row, "relative_error"), sqrt(squares / sizes), TOLERANCE);
    assert_near(number(row, "worst_relative_error"), worst, TOLERANCE);
    assert_near(sample_error(test, output, (int64_t)number(row, "worst_sample")), worst, TOLERANCE);
    assert_near(number(row, "worst_absolute_error"), worst_absolute, TOLERANCE);
    assert_true(number(row, "seconds") > 0);
}

static void the_command_finds_the_errors_that_pytorch_shows(void **state)
{
    const struct setting *setting = start(state, 1);
    const struct test_case *test = find_case("wide");
    assert_ok(yoke_array_write("in.npy", &test->input));
    const struct command_result result =
        run_command("yoke precision %s in.npy --steps 3 --cores 1 --json --devices %s", test->model_path,
                    yoke_device_name(setting->device));
    require(result.status == 0, "%s", result.err);
    json_auto_t *report = json_loads(result.out, 0, NULL);
    const json_t *rows = json_object_get(report, "results"), *row = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(rows, i), "precision")),
                   yoke_precision_name(setting->precision)) == 0)
            row = json_array_get(rows, i);
    require(row, "no row for the precision in %s", result.out);
    load(test->model_path, setting->device, setting->precision);
    check_row(row, test);
}

static void the_command_leaves_out_samples_that_are_not_finite(void **state)
{
    (void)state;
    float values[2][5] = {{NAN}};
    const char *path = find_case("odd")->model_path;
    assert_ok(yoke_array_write("some.npy", &(yoke_array){{3, {2, 1, 5}}, YOKE_FLOAT32, values}));
    struct command_result result = run_command("yoke precision %s some.npy --devices cpu --cores 1", path);
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "leaving out 1 of");
    assert_contains(result.out, "relative error", "cpu     full");
    assert_true(!strstr(result.out, "nan") && !strstr(result.out, "inf"));
    for (int samples = 0; samples < 2; samples++) {
        assert_ok(yoke_array_write("none.npy", &(yoke_array){{3, {samples, 1, 5}}, YOKE_FLOAT32, values}));
        result = run_command("yoke precision %s none.npy --devices cpu --cores 1", path);
        assert_int_equal(result.status, 2);
        assert_contains(result.err, "none.npy", "no sample");
    }
}

#define AT(test, name, ...) \
    ((struct CMUnitTest){#test ": " name, test, NULL, stop, &(struct setting){__VA_ARGS__}})
#define AT_EACH_PRECISION(test)                                        \
    AT(test, "cpu bfloat16", YOKE_CPU, YOKE_PRECISION_BFLOAT16, 1e-2), \
        AT(test, "cpu int8", YOKE_CPU, YOKE_PRECISION_INT8, 2e-2),     \
        AT(test, "cuda tf32", YOKE_CUDA, YOKE_PRECISION_TF32, 2e-3),   \
        AT(test, "cuda bfloat16", YOKE_CUDA, YOKE_PRECISION_BFLOAT16, 1e-2)

int main(void)
{
    const struct CMUnitTest tests[] = {
        AT_EACH_PRECISION(all_shapes_keep_the_bound),
        AT_EACH_PRECISION(the_full_size_model_keeps_the_bound_in_every_sample),
        AT_EACH_PRECISION(weights_of_very_different_sizes_keep_the_bound),
        AT_EACH_PRECISION(a_nan_stays_in_its_sample),
        AT_EACH_PRECISION(the_command_finds_the_errors_that_pytorch_shows),
        cmocka_unit_test_teardown(a_cpu_reports_what_it_really_uses, stop),
        cmocka_unit_test_teardown(opencl_computes_in_full_precision, stop),
        cmocka_unit_test(the_command_leaves_out_samples_that_are_not_finite),
    };
    setenv("YOKE_SCHED_STATE", "off", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
