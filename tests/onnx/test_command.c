/* `yoke infer` with ONNX models, several ports and several ranks. */
#include "cases.h"

#include "tests/commands/commands.h"

#include <math.h>
#include <unistd.h>

#define INFER "yoke infer --devices cpu --cores 1 "
#define TWO INFER "data/two.onnx "
#define STATE "data/two.state.npy "
#define MATERIAL "data/two.material.npy "

static int link_data(void **state)
{
    (void)state;
    return symlink(fixture("."), "data");
}

static void check_file(const char *path, const char *expected_path, yoke_type type)
{
    yoke_array actual, expected;
    assert_ok(yoke_array_read(path, type, &actual));
    assert_ok(yoke_array_read(expected_path, type, &expected));
    assert_true(relative_error(&actual, &expected) <= TOLERANCE);
    yoke_array_free(&actual);
    yoke_array_free(&expected);
    unlink(path);
}

static void check_two_outputs(void)
{
    assert_int_equal(run_command("cmp regime.npy data/two.regime.npy").status, 0); /* as NumPy writes it */
    unlink("regime.npy");
    check_file("flux.npy", "data/two.flux.npy", YOKE_FLOAT32);
}

static void yoke_precision_takes_a_file_for_each_input_too(void **state)
{
    (void)state;
    need_onnx();
    const struct command_result result =
        run_command("yoke precision --devices cpu --cores 1 data/two.onnx material=" MATERIAL "state=" STATE);
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "full", "no lower precision");
}

static void files_go_to_ports_in_order_or_by_name(void **state)
{
    (void)state;
    need_onnx();
    const struct command_result result = run_command(TWO STATE MATERIAL "-o flux.npy -o regime.npy");
    assert_string_equal(result.err, "");
    assert_contains(result.out, "wrote flux.npy [37, 3] regime.npy [37]");
    check_two_outputs();
    const json_t *report =
        json_from(TWO "material=data/two.material-bytes.npy state=data/two.state-fortran.npy -o "
                      "regime=regime.npy -o flux=flux.npy --precision int8 --repeat 3 --json");
    check_two_outputs();
    assert_json(report, "samples", "{\"cpu\":37,\"cuda\":0,\"opencl\":0}");
    assert_json(report, "precision", "{\"cpu\":\"full\",\"cuda\":null,\"opencl\":null}");
    assert_json(report, "ranks", "1");
    json_from(TWO STATE MATERIAL "-o flux=flux.npy --json");
    check_file("flux.npy", "data/two.flux.npy", YOKE_FLOAT32);
}

static void doubles_stay_doubles(void **state)
{
    (void)state;
    need_onnx();
    json_from(INFER "data/double.onnx data/double.x.npy -o y.npy --json");
    yoke_array actual, expected;
    assert_ok(yoke_array_read("y.npy", YOKE_FLOAT64, &actual));
    assert_ok(yoke_array_read("data/double.y.npy", YOKE_FLOAT64, &expected));
    assert_true(relative_error(&actual, &expected) < 1e-14);
    yoke_array_free(&actual);
    yoke_array_free(&expected);
}

static void mistakes_are_named_and_nothing_is_written(void **state)
{
    (void)state;
    need_onnx();
    static const char *const cases[][2] = {
        {TWO STATE "-o a -o b", "2 inputs: 'state', 'material'"},
        {TWO STATE MATERIAL "-o a", "2 outputs: 'flux', 'regime'"},
        {TWO STATE MATERIAL "-o flux=a -o regim=b", "'regim=b' names no output"},
        {TWO STATE MATERIAL "-o a -o ./a", "two outputs would both be"},
        {TWO "state=" STATE "-o a -o b", "no file is named for 'material'"},
        {TWO STATE STATE "-o a -o b", "holds floats of type '<f4', not integers"},
        {TWO "data/mlp.x.npy " MATERIAL "-o a -o b",
         "[37, 16], but the model's input 'state' takes [samples, 12]"},
        {TWO STATE "short.npy -o a -o b", "short.npy has 2 samples"},
        {TWO STATE MATERIAL "-o a -o b --steps 2", "leave out --steps"},
        {TWO STATE MATERIAL "-o a -o b --precision half", "--precision takes full, low"},
    };
    assert_ok(yoke_array_write("short.npy", &(yoke_array){{1, {2}}, YOKE_INT32, (int32_t[]){1, 2}}));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_command_fails(cases[i][0], 2, cases[i][1]);
    assert_command_fails("YOKE_ONNXRUNTIME=./absent.so " TWO STATE MATERIAL "-o a -o b", 3, "absent.so");
    assert_int_equal(run_command("test -e a -o -e b").status, 1);
}

static void onnx_runtime_prints_nothing_and_stores_nothing(void **state)
{
    (void)state;
    need_onnx();
    /* It would log this failure, and its telemetry would keep an identifier in the user's folders. */
    const struct command_result result = run_command(
        "mkdir home; env -u CI -u ORT_DISABLE_TELEMETRY HOME=$PWD/home XDG_CACHE_HOME=$PWD/home " INFER
        "data/bad-pairs.onnx data/small.x.npy -o y.npy");
    assert_int_equal(result.status, 2);
    assert_int_equal(strncmp(result.err, "yoke: data/bad-pairs.onnx", 25), 0);
    assert_string_equal(run_command("ls -A home | grep -vx -e yoke -e .starpu").out, "");
}

static void ranks_write_one_file_and_one_report(void **state)
{
    (void)state;
    need_onnx();
    need_mpi();
    const json_t *report = json_from("mpirun -n 3 " TWO "data/two.state-fortran.npy " MATERIAL
                                     "-o flux.npy -o regime.npy --json");
    check_two_outputs();
    assert_json(report, "ranks", "3");
    assert_json(report, "workgroups", "0");
    assert_json(report, "samples", "{\"cpu\":37,\"cuda\":0,\"opencl\":0}");
    assert_true(number_in(report, "moved_samples") <= FIXTURE_SAMPLES);

    /* The last rank has no samples, and the one before it the NaN. */
    assert_ok(yoke_array_write("nan.npy", &(yoke_array){{2, {2, 4}}, YOKE_FLOAT32, (float[8]){[7] = NAN}}));
    report = json_from("mpirun -n 3 " INFER "data/squeezed.onnx nan.npy -o y.npy --json");
    assert_json(report, "nonfinite_samples", "1");

    int64_t materials[FIXTURE_SAMPLES] = {[FIXTURE_SAMPLES - 1] = 10};
    assert_ok(yoke_array_write("bad.npy", &(yoke_array){{1, {FIXTURE_SAMPLES}}, YOKE_INT64, materials}));
    const struct command_result result = run_command(TWO_RANKS TWO STATE "bad.npy -o flux.npy -o regime.npy");
    assert_int_equal(result.status, 2);
    const char *message = strstr(result.err, "yoke: ");
    require(message && !strstr(message + 1, "yoke: "), "not one message: %s", result.err);
    assert_int_equal(access("flux.npy", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yoke_precision_takes_a_file_for_each_input_too),
        cmocka_unit_test(files_go_to_ports_in_order_or_by_name),
        cmocka_unit_test(doubles_stay_doubles),
        cmocka_unit_test(mistakes_are_named_and_nothing_is_written),
        cmocka_unit_test(onnx_runtime_prints_nothing_and_stores_nothing),
        cmocka_unit_test(ranks_write_one_file_and_one_report),
    };
    return cmocka_run_group_tests(tests, link_data, NULL);
}
