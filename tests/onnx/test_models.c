/* ONNX models give ONNX Runtime's own answers through the library, and leave the host alone. */
#include "cases.h"

#include <fenv.h>
#include <malloc.h>
#include <string.h>

static yoke_runtime *runtime;

/* NAME-VARIANT.onnx has the data of NAME. */
static const char *const models[] = {"mlp",     "cnn",          "cnn-legacy",     "cnn-batch1", "cnn-batch5",
                                     "two",     "small-batch1", "small-batch200", "double",     "squeezed",
                                     "clipped", "frames",       "peaked"};

static void start(const char *devices)
{
    assert_ok(yoke_runtime_destroy(runtime));
    runtime = NULL;
    need_onnx();
    const yoke_status status = yoke_runtime_create(&(yoke_runtime_options){devices, .cores = 2}, &runtime);
    if (status != YOKE_OK && strstr(devices, "cuda"))
        skip_because("no CUDA device");
    assert_ok(status);
}

static void check_models(const yoke_model_options *options, int64_t most_samples)
{
    const int64_t counts[] = {1, 2, FIXTURE_SAMPLES, 0, most_samples, 3};
    for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
        char data[32];
        snprintf(data, sizeof data, "%.*s", (int)strcspn(models[i], "-"), models[i]);
        yoke_model *model = load_fixture(runtime, models[i], options);
        for (int call = 0; call < 6; call++)
            check_call(model, data, call, counts[call], false);
        check_call(model, data, 5, 1001, true);
        yoke_model_destroy(model);
    }
}

static bool is_mapped(const char *library)
{
    return run_command("grep -q %s /proc/%d/maps", library, (int)process_figure("status", "Pid:")).status ==
           0;
}

/* This comes first, before any model has loaded the library. */
static void the_library_is_loaded_on_demand_and_starts_nothing(void **state)
{
    (void)state;
    start("cpu");
    assert_false(is_mapped("libonnxruntime"));
    const double threads = process_figure("status", "Threads:");
    yoke_model *model = load_fixture(runtime, "cnn", NULL);
    check_call(model, "cnn", 0, 2000, false);
    assert_true(is_mapped("libonnxruntime"));
    assert_near(process_figure("status", "Threads:"), threads,
                0); /* neither a pool nor telemetry's uploader */
    assert_null(getenv("ORT_DISABLE_TELEMETRY"));
    yoke_model_destroy(model);
}

static void every_export_gives_onnx_runtimes_answer(void **state)
{
    (void)state;
    start("cpu");
    check_models(NULL, 5003);
}

static void the_signature_names_the_ports(void **state)
{
    (void)state;
    start("cpu");
    yoke_model *model = load_fixture(runtime, "two", &(yoke_model_options){.precision = YOKE_PRECISION_LOW});
    const yoke_signature *signature = yoke_model_get_signature(model);
    assert_int_equal(signature->input_count, 2);
    assert_int_equal(signature->output_count, 2);
    assert_string_equal(signature->inputs[1].name, "material");
    assert_int_equal(signature->inputs[1].type, YOKE_INT64);
    assert_int_equal(signature->inputs[1].sample.rank, 0);
    assert_string_equal(yoke_shape_format(&signature->outputs[0].sample).text, "[3]");
    assert_null(yoke_model_get_sizes(model));
    assert_contains(yoke_model_get_report(model)->cpu_kernels, "onnxruntime 1.");
    assert_int_equal(yoke_model_get_report(model)->precision[YOKE_CPU], YOKE_PRECISION_FULL);
    yoke_model_destroy(model);
}

static void free_sizes_may_change_from_call_to_call(void **state)
{
    (void)state;
    start("cpu");
    yoke_model *model = load_fixture(runtime, "frames", NULL);
    for (int call = 0; call < 4; call++)
        check_call(model, call % 2 ? "frames_wide" : "frames", call, 9, false);
    yoke_shape output;
    assert_ok(yoke_model_output_shapes(model, &(yoke_array){.shape = {4, {7, 2, 30, 11}}}, 0, &output));
    assert_string_equal(yoke_shape_format(&output).text, "[7, 3, 28, 9]");
    assert_fails(yoke_model_output_shapes(model, &(yoke_array){.shape = {4, {7, 2, 1, 1}}}, 0, &output),
                 YOKE_ERROR_INPUT, "frames.onnx", "Conv");
    check_call(model, "frames", 0, 9, false);
    yoke_model_destroy(model);
}

static void a_model_that_mixes_its_samples_is_refused(void **state)
{
    (void)state;
    start("cpu");
    static const char *const causes[][2] = {
        {"centred", "rest of its batch"},   {"recurrent", "rest of its batch"},
        {"numbered", "rest of its batch"},  {"random", "is random"},
        {"total", "rest of its batch"},     {"halves", "its first axis must count them"},
        {"pairs", "the rest of its batch"}, {"half", "'x' is not float32"}};
    yoke_model *model;
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        assert_fails(yoke_model_load(runtime, fixture("bad-%s.onnx", causes[i][0]), NULL, &model),
                     YOKE_ERROR_INPUT, causes[i][0], causes[i][1]);
    model = load_fixture(runtime, "bad-centred-frames", NULL);
    float in[8] = {0}, out[8];
    for (int again = 0; again < 2; again++)
        assert_fails(yoke_model_run(model, &(yoke_array){{2, {2, 4}}, YOKE_FLOAT32, in},
                                    &(yoke_array){{2, {2, 4}}, YOKE_FLOAT32, out}),
                     YOKE_ERROR_INPUT, "rest of its batch");
    yoke_model_destroy(model);
}

static void a_damaged_file_is_refused(void **state)
{
    (void)state;
    start("cpu");
    yoke_model *model;
    size_t size;
    char *bytes = read_file(fixture("cnn-batch5.onnx"), &size);
    write_file("alone.onnx", bytes, size);
    assert_fails(yoke_model_load(runtime, "alone.onnx", NULL, &model), YOKE_ERROR_INPUT, "alone.onnx",
                 "cnn-batch5.onnx.data");
    write_file("cut.onnx", bytes, size / 2);
    assert_fails(yoke_model_load(runtime, "cut.onnx", NULL, &model), YOKE_ERROR_INPUT, "cut.onnx",
                 "truncated");
    ((char *)memmem(bytes, size, "\x22\x04Relu", 6))[5] = 'y';
    write_file("odd.onnx", bytes, size);
    assert_fails(yoke_model_load(runtime, "odd.onnx", NULL, &model), YOKE_ERROR_INPUT, "odd.onnx", "Rely");
    free(bytes);
    write_file("zip.onnx", "PK\3\4....", 8);
    assert_fails(yoke_model_load(runtime, "zip.onnx", NULL, &model), YOKE_ERROR_INPUT, "not an ONNX model",
                 "PyTorch checkpoint");
}

static void a_bad_index_fails_one_call(void **state)
{
    (void)state;
    start("cpu");
    yoke_model *model = load_fixture(runtime, "two", NULL);
    struct call call = make_call(model, "two", 0, 3000, false);
    ((int64_t *)call.inputs[1].data)[2500] = 10;
    assert_fails(yoke_model_run(model, call.inputs, call.outputs), YOKE_ERROR_INPUT, "two.onnx", "out of");
    free_call(&call);
    check_call(model, "two", 0, 3000, false);
    yoke_model_destroy(model);
}

static double heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void memory_is_bounded_and_stays_flat(void **state)
{
    (void)state;
    skip_if_sanitised();
    start("cpu");
    yoke_model *model = load_fixture(runtime, "cnn", NULL);
    const double loaded = heap_bytes();
    check_call(model, "cnn", 0, 30000, false); /* all at once, their activations would take over 120 MB */
    const double warm = heap_bytes();
    assert_true(warm - loaded < 16e6);
    struct call call = make_call(model, "cnn", 0, 40, false);
    for (int i = 0; i < 10000; i++) {
        call.inputs->shape.size[0] = call.outputs->shape.size[0] = i % 10 ? i % 3 : i % 41;
        assert_ok(yoke_model_run(model, call.inputs, call.outputs));
    }
    free_call(&call);
    assert_true(heap_bytes() - warm < 200e3);
    yoke_model_destroy(model);
}

static void a_host_that_traps_exceptions_keeps_its_settings(void **state)
{
    (void)state;
    start("cpu");
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    if (feenableexcept(traps) < 0)
        skip_because("this processor cannot trap");
    yoke_model *model = load_fixture(runtime, "small-batch1", NULL);
    float in[4] = {3e38f, 3e38f, 3e38f, -3e38f}, out[2];
    assert_ok(yoke_model_run(model, &(yoke_array){{2, {1, 4}}, YOKE_FLOAT32, in},
                             &(yoke_array){{2, {1, 2}}, YOKE_FLOAT32, out}));
    yoke_model_destroy(model);
    assert_int_equal(fedisableexcept(traps), traps);
}

static void opencl_leaves_the_model_to_the_cores(void **state)
{
    (void)state;
    if (!YOKE_WITH_OPENCL)
        skip_because("this build has no OpenCL");
    start("cpu,opencl");
    yoke_model *model = load_fixture(runtime, "mlp", NULL);
    check_call(model, "mlp", 0, 500, false);
    assert_int_equal(yoke_model_get_report(model)->samples[YOKE_CPU], 500);
    yoke_model_destroy(model);
    start("opencl");
    assert_fails(yoke_model_load(runtime, fixture("mlp.onnx"), NULL, &model), YOKE_ERROR_INPUT,
                 "cpu and cuda only");
}

static bool has_provider(void)
{
    start("cuda");
    yoke_model *model;
    const bool loaded = yoke_model_load(runtime, fixture("mlp.onnx"), NULL, &model) == YOKE_OK;
    if (!loaded)
        assert_contains(yoke_error_message(), "no CUDA provider", "YOKE_ONNXRUNTIME");
    yoke_model_destroy(model);
    return loaded;
}

static void cuda_takes_its_share_if_it_has_a_provider(void **state)
{
    (void)state;
    const bool provider = has_provider();
    start("cpu,cuda");
    yoke_model *model =
        load_fixture(runtime, "two", &(yoke_model_options){.fix_alpha = provider, .alpha = 0.25});
    check_call(model, "two", 0, 40000, false);
    assert_int_equal(yoke_model_get_report(model)->samples[YOKE_CUDA], provider ? 30000 : 0);
    yoke_model_destroy(model);
}

static void cuda_gives_the_same_answers_unless_asked_for_tf32(void **state)
{
    (void)state;
    if (!has_provider())
        skip_because("this ONNX Runtime has no CUDA provider");
    check_models(NULL, 5003);
    yoke_model *model = load_fixture(runtime, "mlp", &(yoke_model_options){.precision = YOKE_PRECISION_TF32});
    struct call call = make_call(model, "mlp", 0, 4096, false);
    assert_ok(yoke_model_run(model, call.inputs, call.outputs));
    assert_int_equal(yoke_model_get_report(model)->precision[YOKE_CUDA], YOKE_PRECISION_TF32);
    assert_true(relative_error(call.outputs, call.expected) < 5e-3);
    print_message("TF32's error: %.2g\n", relative_error(call.outputs, call.expected));
    free_call(&call);
    yoke_model_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_is_loaded_on_demand_and_starts_nothing),
        cmocka_unit_test(every_export_gives_onnx_runtimes_answer),
        cmocka_unit_test(the_signature_names_the_ports),
        cmocka_unit_test(free_sizes_may_change_from_call_to_call),
        cmocka_unit_test(a_model_that_mixes_its_samples_is_refused),
        cmocka_unit_test(a_damaged_file_is_refused),
        cmocka_unit_test(a_bad_index_fails_one_call),
        cmocka_unit_test(memory_is_bounded_and_stays_flat),
        cmocka_unit_test(a_host_that_traps_exceptions_keeps_its_settings),
        cmocka_unit_test(opencl_leaves_the_model_to_the_cores),
        cmocka_unit_test(cuda_takes_its_share_if_it_has_a_provider),
        cmocka_unit_test(cuda_gives_the_same_answers_unless_asked_for_tf32),
    };
    unsetenv("ORT_DISABLE_TELEMETRY");
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return yoke_runtime_destroy(runtime) != YOKE_OK || failed;
}
