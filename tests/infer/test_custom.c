/* A model of the program's own functions, on one rank: arrays, calls that do not block, and failures. */
#include "affine.h"

#include <starpu.h>

#include <fenv.h>
#include <math.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

static void any_number_of_samples_in_either_type_gets_its_answers(void **state)
{
    (void)state;
    const char *const policies[] = {"hybrid-alpha", "hybrid-tabu", "dmda"};
    for (int policy = 0; policy < 3; policy++) {
        struct affine affine = {0};
        yoke_runtime *runtime = start_runtime(YOKE_WITH_OPENCL ? "cpu,opencl" : "cpu", policies[policy], 2);
        yoke_model *model = affine_create(runtime, &affine, NULL);
        const int64_t counts[] = {1, 0, 1000, 1, 7, 400000, 2};
        int64_t total = 0;
        for (int call = 0; call < 14; call++) {
            affine_run(model, call, counts[call % 7], call % 2);
            total += counts[call % 7];
        }
        assert_int_equal(affine.samples, total);
        yoke_model_destroy(model);
        assert_int_equal(affine.opened, 2 + YOKE_WITH_OPENCL);
        assert_int_equal(affine.closed, affine.opened);
        assert_int_equal(affine.destroyed, 1);
        yoke_runtime_destroy(runtime);
    }
}

static void a_fixed_alpha_holds_for_calls_of_any_size_on_opencl(void **state)
{
    (void)state;
    struct affine affine = {0};
    yoke_runtime *runtime = start_runtime("cpu,opencl", NULL, 1);
    yoke_model *model =
        affine_create(runtime, &affine, &(yoke_model_options){.fix_alpha = true, .alpha = 0.25});
    for (int64_t samples = 4; samples < 5000; samples *= 4) {
        const yoke_model_report *report = affine_run(model, 0, samples, false);
        assert_int_equal(report->samples[YOKE_CPU], samples / 4);
        assert_int_equal(report->samples[YOKE_OPENCL], 3 * samples / 4);
    }
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void a_started_call_goes_on_while_the_host_has_its_thread_back(void **state)
{
    (void)state;
    struct affine affine = {0}, other = {0};
    yoke_runtime *runtime = start_runtime("cpu", NULL, 2);
    yoke_model *model = affine_create(runtime, &affine, NULL), *second = affine_create(runtime, &other, NULL);
    struct affine_call call = affine_prepare(5, 1000, true);
    cpu_set_t before, during;
    sched_getaffinity(0, sizeof before, &before);
    feenableexcept(FE_DIVBYZERO);
    const int traps = fegetexcept();
    assert_ok(yoke_model_start(model, call.inputs, call.outputs));
    assert_int_equal(fegetexcept(), traps);
    fedisableexcept(FE_DIVBYZERO);
    sched_getaffinity(0, sizeof during, &during);
    assert_true(CPU_EQUAL(&before, &during));
    for (int wait = 0; wait < 20000 && affine.samples == 0; wait++)
        usleep(1000);
    assert_true(affine.samples > 0);

    assert_fails(yoke_model_run(model, call.inputs, call.outputs), YOKE_ERROR_INPUT, "one call at a time");
    affine_run(second, 0, 300, false);
    for (bool done = false; !done;)
        assert_ok(yoke_model_test(model, &done));
    assert_ok(yoke_model_wait(model));
    affine_check(&call);
    assert_fails(yoke_model_wait(model), YOKE_ERROR_INPUT, "no call under way");

    usleep(50000);
    const clock_t start = clock();
    usleep(300000);
    assert_true(clock() - start < 0.01 * 0.3 * CLOCKS_PER_SEC);
    yoke_model_destroy(second);
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void a_trapping_host_survives_a_double_that_no_float_holds(void **state)
{
    (void)state;
    struct affine affine = {0};
    yoke_runtime *runtime = start_runtime("cpu", NULL, 2);
    for (int64_t samples = 1; samples <= 100000; samples *= 100000) {
        struct affine_call call = affine_prepare(0, samples, true);
        ((double *)call.inputs[0].data)[0] = 1e300;
        feclearexcept(FE_ALL_EXCEPT);
        fesetround(FE_UPWARD);
        feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
        const int traps = fegetexcept();
        yoke_model *model = affine_create(runtime, &affine, NULL);
        const yoke_status status = yoke_model_run(model, call.inputs, call.outputs);
        yoke_model_destroy(model);
        const int flags = fetestexcept(FE_ALL_EXCEPT), rounding = fegetround(), traps_after = fegetexcept();
        fesetenv(FE_DFL_ENV);
        assert_ok(status);
        assert_true(flags == 0 && rounding == FE_UPWARD && traps_after == traps);
        assert_true(isinf(((double *)call.outputs[1].data)[0]));

        model = affine_create(runtime, &affine, NULL); /* a host that traps nothing sees no flag either */
        feclearexcept(FE_ALL_EXCEPT);
        assert_ok(yoke_model_run(model, call.inputs, call.outputs));
        assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
        yoke_model_destroy(model);
        affine_free(&call);
    }
    yoke_runtime_destroy(runtime);
}

/* Its workers inherit the traps, as in a Fortran program built with -ffpe-trap. */
static void a_trapping_host_may_have_started_starpu_itself(void **state)
{
    (void)state;
    const struct test_case *wide = find_case("wide");
    struct affine affine = {0};
    struct affine_call call = affine_prepare(0, 100000, true);
    ((double *)call.inputs[0].data)[0] = 1e300;
    ((double *)call.inputs[0].data)[1] = 3e38;
    const int64_t features = wide->input.shape.size[2];
    float *huge = calloc((wide->frames + 1) * features, sizeof *huge);
    huge[0] = huge[1] = 3e38F;
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.ncpus = 2;
    conf.sched_policy_name = "lws";
    conf.ncuda = conf.nopencl = 0;
    feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
    const int traps = fegetexcept();
    assert_int_equal(starpu_init(&conf), 0);
    yoke_runtime *runtime = start_runtime("cpu", "lws", 0);
    yoke_model *model = affine_create(runtime, &affine, NULL);
    assert_ok(yoke_model_start(model, call.inputs, call.outputs));
    assert_ok(yoke_model_wait(model));
    yoke_model_destroy(model);
    model = load_model(runtime, wide->model_path, NULL);
    assert_ok(yoke_model_forecast(model, huge, 1, wide->frames, 1, huge + wide->frames * features));
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
    starpu_shutdown();
    assert_int_equal(fegetexcept(), traps);
    fesetenv(FE_DFL_ENV);
    assert_true(isinf(((double *)call.outputs[1].data)[1]));
    affine_free(&call);
    free(huge);
}

static void wrong_arrays_and_a_failing_function_are_named(void **state)
{
    (void)state;
    struct affine affine = {0};
    yoke_runtime *runtime = start_runtime("cpu", NULL, 2);
    yoke_model *model = affine_create(runtime, &affine, NULL);
    struct affine_call good = affine_prepare(0, 50, true), bad = good;
    bad.inputs[0].shape.size[1] = 4;
    assert_fails(yoke_model_run(model, bad.inputs, bad.outputs), YOKE_ERROR_INPUT, "'x'", "[50, 4]",
                 "[samples, 3]");
    bad = good;
    bad.outputs[0].shape.size[0] = 49;
    assert_fails(yoke_model_run(model, bad.inputs, bad.outputs), YOKE_ERROR_INPUT, "'sum' has 49 samples");
    bad = good;
    bad.inputs[1].type = YOKE_FLOAT64;
    assert_fails(yoke_model_run(model, bad.inputs, bad.outputs), YOKE_ERROR_INPUT, "'k' must hold integers");
    bad = good;
    bad.outputs[1].data = bad.inputs[0].data;
    assert_fails(yoke_model_run(model, bad.inputs, bad.outputs), YOKE_ERROR_INPUT,
                 "x and twice arrays overlap");
    assert_fails(yoke_model_forecast(model, NULL, 0, 1, 1, NULL), YOKE_ERROR_INPUT, "use yoke_model_run");

    int64_t *k = good.inputs[1].data;
    k[20] = INT64_C(1) << 31;
    assert_fails(yoke_model_run(model, good.inputs, good.outputs), YOKE_ERROR_INPUT, "'k' does not fit");
    k[20] = POISON;
    assert_fails(yoke_model_run(model, good.inputs, good.outputs), YOKE_ERROR_NUMERICAL, "poisoned");
    affine_free(&good);
    affine_run(model, 0, 50, true);
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void a_definition_that_is_refused_is_still_destroyed_once(void **state)
{
    (void)state;
    struct affine affine = {0};
    yoke_runtime *runtime = start_runtime("cpu", NULL, 1);
    yoke_model *model;
    yoke_model_definition definition = affine_define(&affine);
    assert_fails(
        yoke_model_create(runtime, &definition, &(yoke_model_options){.fix_alpha = true, .alpha = 2}, &model),
        YOKE_ERROR_INPUT, "from 0 to 1");
    definition.run[YOKE_CPU] = NULL;
    assert_fails(yoke_model_create(runtime, &definition, NULL, &model), YOKE_ERROR_INPUT, "no worker");
    definition.signature.output_count = 1;
    definition.signature.outputs = &(yoke_port){"y", YOKE_FLOAT32, {1, {YOKE_ANY_SIZE}}};
    assert_fails(yoke_model_create(runtime, &definition, NULL, &model), YOKE_ERROR_INPUT, "'y'", "lay_out");
    definition.signature.input_count = YOKE_MAX_PORTS + 1;
    assert_fails(yoke_model_create(runtime, &definition, NULL, &model), YOKE_ERROR_INPUT, "33 inputs");
    assert_true(affine.destroyed == 4 && affine.opened == 0);
    yoke_runtime_destroy(runtime);
}

static yoke_status pass_each_on(void *context, const yoke_batch *batch)
{
    (void)context;
    for (int port = 0; port < YOKE_MAX_PORTS; port++)
        for (int64_t i = 0; i < batch->samples; i++)
            ((float *)batch->outputs[port].data)[i] = ((float *)batch->inputs[port].data)[i] + (float)port;
    return YOKE_OK;
}

static void the_most_ports_are_more_than_a_task_holds(void **state)
{
    (void)state;
    enum { SAMPLES = 10 };
    yoke_port ports[YOKE_MAX_PORTS] = {0};
    yoke_array inputs[YOKE_MAX_PORTS], outputs[YOKE_MAX_PORTS];
    float in[SAMPLES] = {[SAMPLES - 1] = 100}, out[YOKE_MAX_PORTS][SAMPLES];
    for (int port = 0; port < YOKE_MAX_PORTS; port++) {
        inputs[port] = (yoke_array){{1, {SAMPLES}}, YOKE_FLOAT32, in};
        outputs[port] = (yoke_array){{1, {SAMPLES}}, YOKE_FLOAT32, out[port]};
    }
    const yoke_model_definition definition = {.signature = {YOKE_MAX_PORTS, YOKE_MAX_PORTS, ports, ports},
                                              .run[YOKE_CPU] = pass_each_on};
    yoke_runtime *runtime = start_runtime("cpu", NULL, 2);
    yoke_model *model;
    assert_ok(yoke_model_create(runtime, &definition, NULL, &model));
    assert_ok(yoke_model_run(model, inputs, outputs));
    for (int port = 0; port < YOKE_MAX_PORTS; port++)
        assert_true(out[port][0] == port && out[port][SAMPLES - 1] == 100 + port);
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void the_example_gives_exp_of_minus_ten(void **state)
{
    (void)state;
    assert_contains(run_command("\"$YOKE_BUILD_DIR/examples/own_model\"").out, "4.5400e-05");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_samples_in_either_type_gets_its_answers),
        cmocka_unit_test(a_fixed_alpha_holds_for_calls_of_any_size_on_opencl),
        cmocka_unit_test(a_started_call_goes_on_while_the_host_has_its_thread_back),
        cmocka_unit_test(a_trapping_host_survives_a_double_that_no_float_holds),
        cmocka_unit_test(a_trapping_host_may_have_started_starpu_itself),
        cmocka_unit_test(wrong_arrays_and_a_failing_function_are_named),
        cmocka_unit_test(a_definition_that_is_refused_is_still_destroyed_once),
        cmocka_unit_test(the_most_ports_are_more_than_a_task_holds),
        cmocka_unit_test(the_example_gives_exp_of_minus_ten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
