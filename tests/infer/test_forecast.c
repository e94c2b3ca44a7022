/* Forecasts agree with PyTorch on every set of devices, under every policy. */
#include "cases.h"

#include <math.h>
#include <string.h>

struct setting {
    const char *devices, *scheduler;
};

static const struct test_case *load_case(const char *name, const yoke_model_options *options)
{
    const struct test_case *test = find_case(name);
    yoke_model_destroy(model);
    model = NULL;
    model = load_model(runtime, test->model_path, options);
    return test;
}

static void start(void **state)
{
    const struct setting *setting = *state;
    runtime = start_runtime(setting->devices, setting->scheduler, 0);
}

static const char *const small_cases[] = {"odd",  "one_frame", "many_steps", "many_frames", "wide_many_steps",
                                          "wide", "sparse",    "long",       NULL};
static const char *const variants[] = {"pre_norm",          "pre_norm_bare",  "post_norm_bare", "encoder",
                                       "encoder_one_frame", "encoder_causal", "exported",       NULL};

static void check_cases(const char *const *names)
{
    for (; *names; names++) {
        const struct test_case *test = load_case(*names, NULL);
        check_forecast(model, test, test->samples);
        check_forecast(model, test, 1);
    }
}

static void any_number_of_samples_matches_pytorch(void **state)
{
    start(state);
    const struct setting *setting = *state;
    const struct test_case *test = load_case("odd", NULL);
    const yoke_model_report *first = check_forecast(model, test, 1000);
    for (int device = 0; device < YOKE_DEVICE_KINDS; device++)
        if (!strstr(setting->devices, yoke_device_name(device)))
            assert_int_equal(first->samples[device], 0);
        else if (strcmp(setting->scheduler, "hybrid-alpha") == 0) /* it tries each device at once */
            assert_true(first->samples[device] > 0);
    static const int64_t counts[] = {0, 1, 7, 1000};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        check_forecast(model, test, counts[i]);
}

static void a_fixed_alpha_gives_both_devices_their_share_and_the_same_bits(void **state)
{
    start(state);
    const struct test_case *test = load_case("odd", &(yoke_model_options){.fix_alpha = true, .alpha = 0.7});
    const yoke_model_report *report = check_forecast(model, test, 1000);
    assert_int_equal(report->samples[YOKE_CPU], 700);
    assert_near(report->alpha, 0.7, 1e-12);
    static float outputs[2][1000 * 4 * 5];
    for (int call = 0; call < 2; call++)
        assert_ok(
            yoke_model_forecast(model, test->input.data, 1000, test->frames, test->steps, outputs[call]));
    assert_memory_equal(outputs[0], outputs[1], sizeof outputs[0]);
}

static void other_shapes_match_pytorch(void **state)
{
    start(state);
    check_cases(small_cases);
}

static void pre_norm_gelu_and_encoder_only_models_match_pytorch(void **state)
{
    start(state);
    check_cases(variants);
}

static void the_full_size_model_matches_pytorch(void **state)
{
    skip_if_sanitised();
    start(state);
    const struct test_case *test = load_case("full", NULL);
    check_forecast(model, test, 7);
    check_forecast(model, test, 1);
}

static void a_nan_stays_in_its_sample_and_its_call(void **state)
{
    start(state);
    const struct test_case *test = load_case("sparse", NULL);
    check_nans_stay_in_their_samples(model);
    check_forecast(model, test, 39);
}

static void each_cpu_kernel_matches_pytorch(void **state)
{
    const struct setting *kernels = *state;
    runtime = start_runtime("cpu", NULL, 0);
    setenv("YOKE_CPU_KERNELS", kernels->devices, 1);
    if (yoke_model_load(runtime, find_case("odd")->model_path, NULL, &model) != YOKE_OK) {
        assert_contains(yoke_error_message(), "this processor runs only", "portable");
        skip_because("this processor lacks the instructions of one CPU kernel");
    }
    assert_string_equal(yoke_model_get_report(model)->cpu_kernels, kernels->devices);
    check_cases(small_cases);
    check_cases(variants);
}

/* Winograd's inner product would lose every digit here, but for the scaling of rows and columns. */
static void weights_of_very_different_sizes_lose_no_accuracy(void **state)
{
    start(state);
    const struct test_case *test = find_case("wide");
    copy_model(test->model_path, "unbalanced.safetensors", NULL, unbalance_hidden_units);
    model = load_model(runtime, "unbalanced.safetensors", &(yoke_model_options){.heads = 5});
    check_forecast(model, test, test->samples);
}

static void teams_of_any_size_match_pytorch(void **state)
{
    const struct setting *setting = *state;
    for (int cores = 1; cores <= 7; cores += 2) {
        runtime = start_runtime(setting->devices, setting->scheduler, cores);
        const struct test_case *test = load_case("wide", NULL);
        check_forecast(model, test, 1);
        check_forecast(model, test, 5);
        test = find_case("wide_many_steps");
        check_forecast(model, test, test->samples);
        if (strcmp(setting->scheduler, "hybrid-alpha") == 0)
            check_cases(variants);
        stop(state);
    }
}

static void half_precision_checkpoints_match_pytorch(void **state)
{
    start(state);
    const struct test_case *test = load_case("float16", &(yoke_model_options){.heads = 2});
    check_forecast(model, test, test->samples);
    test = load_case("bfloat16", &(yoke_model_options){.heads = 2});
    check_forecast(model, test, test->samples);
}

#define ON(test, devices, scheduler)                                         \
    ((struct CMUnitTest){#test ": " devices " " scheduler, test, NULL, stop, \
                         &(struct setting){devices, scheduler}})
#define UNDER_EACH_POLICY(test, devices) \
    ON(test, devices, "hybrid-alpha"), ON(test, devices, "lws"), ON(test, devices, "dmda")
#define ON_EACH_DEVICE(test) \
    ON(test, "cpu", "hybrid-alpha"), ON(test, "opencl", "hybrid-alpha"), ON(test, "cuda", "hybrid-alpha")

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNDER_EACH_POLICY(any_number_of_samples_matches_pytorch, "cpu"),
        UNDER_EACH_POLICY(any_number_of_samples_matches_pytorch, "opencl"),
        UNDER_EACH_POLICY(any_number_of_samples_matches_pytorch, "cpu,opencl"),
        UNDER_EACH_POLICY(any_number_of_samples_matches_pytorch, "cpu,cuda"),
        UNDER_EACH_POLICY(a_fixed_alpha_gives_both_devices_their_share_and_the_same_bits, "cpu,opencl"),
        ON(a_fixed_alpha_gives_both_devices_their_share_and_the_same_bits, "cpu,cuda", "hybrid-alpha"),
        ON_EACH_DEVICE(other_shapes_match_pytorch),
        ON_EACH_DEVICE(pre_norm_gelu_and_encoder_only_models_match_pytorch),
        ON_EACH_DEVICE(the_full_size_model_matches_pytorch),
        ON_EACH_DEVICE(a_nan_stays_in_its_sample_and_its_call),
        ON(each_cpu_kernel_matches_pytorch, "portable", ""),
        ON(each_cpu_kernel_matches_pytorch, "avx2", ""),
        ON(each_cpu_kernel_matches_pytorch, "avx512", ""),
        ON(each_cpu_kernel_matches_pytorch, "avx512-winograd", ""),
        ON(weights_of_very_different_sizes_lose_no_accuracy, "cpu", "hybrid-alpha"),
        UNDER_EACH_POLICY(teams_of_any_size_match_pytorch, "cpu"),
        ON(half_precision_checkpoints_match_pytorch, "cpu", "hybrid-alpha"),
    };
    /* What one case learned about a slow device must not keep work from it in the next. */
    setenv("YOKE_SCHED_STATE", "off", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
