/* Calls over 1 to 4 ranks: every rank gets the answers to its own samples, wherever they were computed. */
#include "affine.h"

#include "tests/support/ranks.h"

#include <malloc.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static bool is_last(void)
{
    return test_rank() == test_ranks() - 1;
}

static yoke_runtime *join(const char *devices, int cores)
{
    yoke_runtime *runtime;
    assert_ok(yoke_runtime_create(&(yoke_runtime_options){devices, .cores = cores, .join_launcher = true},
                                  &runtime));
    return runtime;
}

/* Only the last rank has the accelerator. */
static yoke_runtime *join_with(const char *accelerator, int cores)
{
    char devices[32];
    snprintf(devices, sizeof devices, "cpu,%s", accelerator);
    yoke_runtime *runtime;
    const yoke_runtime_options options = {is_last() ? devices : "cpu", .cores = cores, .join_launcher = true};
    if (yoke_runtime_create(&options, &runtime) == YOKE_ERROR_INPUT &&
        strstr(yoke_error_message(), accelerator))
        skip_because(strcmp(accelerator, "cuda") == 0 ? "there is no CUDA device"
                                                      : "this build has no OpenCL");
    require(runtime, "%s", yoke_error_message());
    return runtime;
}

/* One at a time, as the first writes the model. */
static const struct test_case *shared_case(const char *name)
{
    const struct test_case *test = NULL;
    for (int rank = 0; rank < test_ranks(); rank++) {
        if (rank == test_rank())
            test = find_case(name);
        ranks_meet();
    }
    return test;
}

/* Each rank forecasts its own run of the case's samples. `weights` says how they are shared out. */
static const yoke_model_report *forecast_share(yoke_model *model, const struct test_case *test,
                                               int64_t samples, const int weights[4])
{
    int before = 0, all = 0;
    for (int rank = 0; rank < test_ranks(); rank++) {
        before += rank < test_rank() ? weights[rank] : 0;
        all += weights[rank];
    }
    const int64_t first = all ? samples * before / all : 0;
    const int64_t count = all ? samples * (before + weights[test_rank()]) / all - first : 0;
    const int64_t features = test->input.shape.size[2];
    struct test_case part = *test;
    part.input.data = (float *)test->input.data + first * test->frames * features;
    part.expected.data =
        (char *)test->expected.data + first * test->steps * features * yoke_type_bytes(test->expected.type);
    float *output = calloc(count * test->steps * features + 1, sizeof *output);
    assert_ok(yoke_model_forecast(model, part.input.data, count, test->frames, test->steps, output));
    check_output(&part, output, count);
    free(output);
    const yoke_model_report *report = yoke_model_get_report(model);
    assert_int_equal(report->samples[YOKE_CPU] + report->samples[YOKE_CUDA] + report->samples[YOKE_OPENCL],
                     all ? samples : 0);
    return report;
}

static const int loads[][4] = {{1, 1, 1, 1}, {1, 0, 0, 0}, {0, 5, 0, 1},
                               {7, 1, 2, 0}, {0, 0, 0, 0}, {1, 1, 0, 30}};

static void forecast_every_load(yoke_runtime *runtime, const char *name, const yoke_model_options *options)
{
    const struct test_case *test = shared_case(name);
    yoke_model *model = load_model(runtime, test->model_path, options);
    for (size_t load = 0; load < sizeof loads / sizeof *loads; load++) {
        forecast_share(model, test, test->samples, loads[load]);
        forecast_share(model, test, 1 + load % 3, loads[load]);
    }
    yoke_model_destroy(model);
}

static void uneven_and_empty_ranks_get_pytorchs_answers_beside(const char *accelerator)
{
    yoke_runtime *runtime = join_with(accelerator, 1);
    forecast_every_load(runtime, "odd", NULL);
    forecast_every_load(runtime, "odd", &(yoke_model_options){.fix_alpha = true, .alpha = 0.3});
    yoke_runtime_destroy(runtime);
}

static void uneven_and_empty_ranks_get_pytorchs_answers_beside_opencl(void **state)
{
    (void)state;
    uneven_and_empty_ranks_get_pytorchs_answers_beside("opencl");
}

static void uneven_and_empty_ranks_get_pytorchs_answers_beside_cuda(void **state)
{
    (void)state;
    uneven_and_empty_ranks_get_pytorchs_answers_beside("cuda");
}

static void teams_of_cores_compute_other_ranks_samples(void **state)
{
    (void)state;
    yoke_runtime *runtime = join("cpu", is_last() ? 2 : 1);
    forecast_every_load(runtime, "wide", NULL);
    yoke_runtime_destroy(runtime);
}

/* The paper's own algorithm would give the CPUs nothing here, as the clients have no samples. */
static void a_fixed_alpha_is_exact_and_the_server_gets_one_batch(void **state)
{
    (void)state;
    struct affine affine = {0};
    yoke_runtime *runtime = join_with("opencl", 1);
    yoke_model *model =
        affine_create(runtime, &affine, &(yoke_model_options){.fix_alpha = true, .alpha = 0.25});
    const int clients = test_ranks() - 1;
    for (int holder = 0; holder < test_ranks(); holder++) {
        affine.samples = 0;
        affine.device_chunks = 0;
        const yoke_model_report *report = affine_run(model, 0, test_rank() == holder ? 1200 : 0, holder % 2);
        assert_true(report->samples[YOKE_CPU] == 300 && report->alpha == 0.25 && report->workgroups == 1);
        assert_int_equal(affine.samples, !clients ? 1200 : is_last() ? 900 : 300 / clients);
        assert_int_equal(affine.device_chunks, is_last());
        assert_int_equal(report->moved_samples, !clients            ? 0
                                                : holder == clients ? 300
                                                                    : 1200 - 300 / clients);
    }
    affine_run(model, 1000 * test_rank(), 300000 + test_rank(), false); /* several parcels from each */
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void ranks_that_see_one_device_make_one_workgroup(void **state)
{
    (void)state;
    if (!YOKE_WITH_OPENCL)
        skip_because("this build has no OpenCL");
    struct affine affine = {0};
    yoke_runtime *runtime = join("cpu,opencl", 1);
    yoke_model *model = affine_create(runtime, &affine, &(yoke_model_options){.fix_alpha = true});
    assert_int_equal(affine_run(model, 100 * test_rank(), 10, false)->workgroups, 1);
    assert_int_equal(affine.samples, test_rank() == 0 ? 10 * test_ranks() : 0);
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void idle_ranks_share_the_work_and_a_slow_one_gets_less(void **state)
{
    (void)state;
    /* The model sleeps, so that other processes' load changes little. */
    struct affine affine = {.core_seconds = is_last() ? 4e-3 : 2e-4};
    yoke_runtime *runtime = join("cpu", 1);
    yoke_model *model = affine_create(runtime, &affine, NULL);
    const int64_t samples = 24 * test_ranks();
    affine_run(model, 0, is_last() ? samples : 0, false);
    assert_int_equal(affine.samples, 24);
    bool has_shrunk = test_ranks() == 1;
    for (int call = 0; call < 8; call++) {
        affine.samples = 0;
        affine_run(model, 0, is_last() ? samples : 0, false);
        has_shrunk |= is_last() ? affine.samples < 12 : affine.samples > 24;
    }
    assert_true(has_shrunk);
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void started_calls_cross_ranks_and_outlast_other_calls(void **state)
{
    (void)state;
    struct affine first = {0}, second = {0};
    yoke_runtime *runtime = join_with("opencl", 1);
    const yoke_model_options half = {.fix_alpha = true, .alpha = 0.5};
    yoke_model *models[] = {affine_create(runtime, &first, &half), affine_create(runtime, &second, &half)};
    struct affine_call call = affine_prepare(test_rank(), test_rank() == 0 ? 200000 : 10, true);
    assert_ok(yoke_model_start(models[0], call.inputs, call.outputs));
    ranks_meet();
    affine_run(models[1], 0, 100 * test_rank() + 2, false);
    for (bool done = test_rank() % 2; !done;)
        assert_ok(yoke_model_test(models[0], &done));
    assert_ok(yoke_model_wait(models[0]));
    affine_check(&call);
    yoke_model_destroy(models[1]);
    yoke_model_destroy(models[0]);
    yoke_runtime_destroy(runtime);
}

static void a_failure_on_one_rank_is_returned_on_all(void **state)
{
    (void)state;
    struct affine affine = {0};
    yoke_runtime *runtime = join("cpu", 1);
    yoke_model *model = affine_create(runtime, &affine, &(yoke_model_options){.fix_alpha = true, .alpha = 1});
    struct affine_call call = affine_prepare(0, test_rank() == 0 ? 100 : 0, false), bad = call;
    bad.inputs[0].shape.size[1] += is_last();
    assert_fails(yoke_model_run(model, bad.inputs, bad.outputs), YOKE_ERROR_INPUT, "[samples, 3]");
    assert_fails(yoke_model_start(model, bad.inputs, bad.outputs), YOKE_ERROR_INPUT, "[samples, 3]");
    if (test_rank() == 0)
        ((int32_t *)call.inputs[1].data)[99] = POISON; /* which the last rank computes */
    assert_fails(yoke_model_run(model, call.inputs, call.outputs), YOKE_ERROR_NUMERICAL, "poisoned");
    assert_ok(yoke_model_start(model, call.inputs, call.outputs));
    assert_fails(yoke_model_wait(model), YOKE_ERROR_NUMERICAL, "poisoned");
    affine_free(&call);
    affine_run(model, 0, 10 * test_rank(), false);
    yoke_model_destroy(model);

    const char *path = shared_case("odd")->model_path;
    assert_fails(yoke_model_load(runtime, is_last() ? "absent" : path, NULL, &model), YOKE_ERROR_INPUT,
                 "absent");
    yoke_runtime_destroy(runtime);
}

static void a_model_may_outlive_its_runtime_even_with_a_call_under_way(void **state)
{
    (void)state;
    struct affine affine = {0};
    yoke_runtime *runtime = join("cpu", 1);
    yoke_model *model = affine_create(runtime, &affine, NULL);
    yoke_model *transformer = load_model(runtime, shared_case("odd")->model_path, NULL);
    struct affine_call call = affine_prepare(0, is_last() ? 100000 : 0, true);
    assert_ok(yoke_model_start(model, call.inputs, call.outputs));
    assert_ok(yoke_runtime_destroy(runtime));
    assert_true(affine.closed == 1 && affine.destroyed == 1);
    assert_fails(yoke_model_run(model, call.inputs, call.outputs), YOKE_ERROR_INPUT, "affine", "runtime");
    assert_fails(yoke_model_wait(model), YOKE_ERROR_INPUT, "runtime");
    assert_fails(yoke_model_run(NULL, call.inputs, call.outputs), YOKE_ERROR_INPUT, "NULL");
    affine_check(&call);
    yoke_model_destroy(model);
    yoke_model_destroy(transformer);
    assert_int_equal(affine.destroyed, 1);
}

static void ranks_that_make_different_calls_are_told(void **state)
{
    (void)state;
    if (test_ranks() == 1)
        skip_because("one rank cannot differ");
    struct affine first = {0}, second = {0};
    yoke_runtime *runtime = join("cpu", 1);
    yoke_model *models[] = {affine_create(runtime, &first, NULL), affine_create(runtime, &second, NULL)};
    struct affine_call call = affine_prepare(0, is_last() ? 0 : 1000, false);
    assert_fails(yoke_model_run(models[is_last()], call.inputs, call.outputs), YOKE_ERROR_INPUT,
                 "out of step");
    /* A rank without samples wrongly leaves the call out. */
    assert_fails(is_last() ? yoke_runtime_sum(runtime, &(double){1}, 1)
                           : yoke_model_run(models[0], call.inputs, call.outputs),
                 YOKE_ERROR_INPUT, "out of step");
    assert_ok(yoke_model_run(models[0], call.inputs, call.outputs));
    affine_check(&call);
    yoke_model_destroy(models[0]);
    yoke_model_destroy(models[1]);
    yoke_runtime_destroy(runtime);
}

static void ranks_that_differ_in_model_or_shape_are_refused_unless_local(void **state)
{
    (void)state;
    if (test_ranks() == 1)
        skip_because("one rank cannot differ");
    const struct test_case *odd = shared_case("odd");
    if (test_rank() == 0)
        assert_ok(yoke_model_write_seeded("other.safetensors", odd->sizes, 99));
    yoke_runtime *runtime = join("cpu", 1);
    yoke_model *model = load_model(runtime, odd->model_path, NULL);
    assert_fails(yoke_model_forecast(model, NULL, 0, 2 + is_last(), 1, NULL), YOKE_ERROR_INPUT,
                 "another shape");
    yoke_model_destroy(model);
    const char *path = test_rank() == 0 ? "other.safetensors" : odd->model_path;
    assert_fails(yoke_model_load(runtime, path, NULL, &model), YOKE_ERROR_INPUT, "different models");
    assert_fails(yoke_model_load(runtime, path, &(yoke_model_options){.local = is_last()}, &model),
                 YOKE_ERROR_INPUT, "`local`");
    model = load_model(runtime, path, &(yoke_model_options){.local = true});
    for (int call = 0; call < test_rank(); call++)
        check_forecast(model, odd, 20);
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void tune_last_bias(yoke_tensor_entry *entry, float *values)
{
    if (strcmp(entry->name, "linear_map.bias") == 0)
        values[0] += is_last();
}

static void ranks_whose_models_differ_in_one_small_tensor_are_refused(void **state)
{
    (void)state;
    if (test_ranks() != 2)
        skip_because("two ranks show it");
    char path[32];
    snprintf(path, sizeof path, "tuned-%d.safetensors", test_rank());
    copy_model(shared_case("wide")->model_path, path, (const char *[]){"heads", "5", NULL}, tune_last_bias);
    yoke_runtime *runtime = join("cpu", 1);
    yoke_model *model;
    assert_fails(yoke_model_load(runtime, path, NULL, &model), YOKE_ERROR_INPUT, "different models");
    yoke_runtime_destroy(runtime);
}

static void a_node_holds_the_weights_once(void **state)
{
    (void)state;
    if (test_ranks() == 1)
        skip_because("one rank has nothing to share");
    const struct test_case *test = shared_case("wide");
    yoke_runtime *runtime = join("cpu", 1);
    const double before = memory_bytes("Pss_Shmem:");
    yoke_model *model = load_model(runtime, test->model_path, NULL);
    forecast_share(model, test, test_ranks(), loads[0]);
    size_t file_bytes;
    free(read_file(test->model_path, &file_bytes));
    ranks_meet();
    const double share = (memory_bytes("Pss_Shmem:") - before) / (double)file_bytes * test_ranks();
    require(share > 0.7 && share < 1.4, "the ranks hold %.2f copies", share);
    ranks_meet();
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void memory_stays_flat_over_ten_thousand_calls(void **state)
{
    (void)state;
    skip_if_sanitised();
    if (test_ranks() > 2)
        skip_because("more ranks than two may have to share cores, which makes so many calls slow");
    const struct test_case *test = shared_case("odd");
    yoke_runtime *runtime = join("cpu", test_ranks() == 1 ? 2 : 1);
    yoke_model *model =
        load_model(runtime, test->model_path, &(yoke_model_options){.fix_alpha = true, .alpha = 1});
    double allocated = 0;
    for (int call = -500; call < 10000; call++) {
        if (call == 0)
            allocated = (double)mallinfo2().uordblks;
        forecast_share(model, test, 2 + (call & 7), loads[1]);
    }
    const double growth = (double)mallinfo2().uordblks - allocated;
    require(growth < 100e3, "%.0f bytes more are allocated",
            growth); /* one lost block a call would be 320 kB */
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uneven_and_empty_ranks_get_pytorchs_answers_beside_opencl),
        cmocka_unit_test(uneven_and_empty_ranks_get_pytorchs_answers_beside_cuda),
        cmocka_unit_test(teams_of_cores_compute_other_ranks_samples),
        cmocka_unit_test(a_fixed_alpha_is_exact_and_the_server_gets_one_batch),
        cmocka_unit_test(ranks_that_see_one_device_make_one_workgroup),
        cmocka_unit_test(idle_ranks_share_the_work_and_a_slow_one_gets_less),
        cmocka_unit_test(started_calls_cross_ranks_and_outlast_other_calls),
        cmocka_unit_test(a_failure_on_one_rank_is_returned_on_all),
        cmocka_unit_test(a_model_may_outlive_its_runtime_even_with_a_call_under_way),
        cmocka_unit_test(ranks_that_make_different_calls_are_told),
        cmocka_unit_test(ranks_that_differ_in_model_or_shape_are_refused_unless_local),
        cmocka_unit_test(ranks_whose_models_differ_in_one_small_tensor_are_refused),
        cmocka_unit_test(a_node_holds_the_weights_once),
        cmocka_unit_test(memory_stays_flat_over_ten_thousand_calls),
    };
    return run_on_ranks(tests, NULL, NULL, 1, 2, 3, 4);
}
