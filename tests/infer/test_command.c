/* `yoke infer`, `yoke model` and `yoke info`, run as users run them. */
#include "cases.h"

#include <jansson.h>
#include <unistd.h>

static json_t *report;

static void run_json(const char *command)
{
    const struct command_result result = run_command("%s --json", command);
    require(result.status == 0, "exit status %d: %s", result.status, result.err);
    json_decref(report);
    report = json_loads(result.out, 0, NULL);
    require(report, "not one JSON object: %s", result.out);
}

static const char *text(const char *key)
{
    const char *value = json_string_value(json_object_get(report, key));
    require(value, "no text under '%s'", key);
    return value;
}

static int64_t samples_on(const char *device)
{
    const json_t *count = json_object_get(json_object_get(report, "samples"), device);
    assert_true(json_is_integer(count));
    return json_integer_value(count);
}

static void write_samples(int64_t samples)
{
    yoke_array input = find_case("odd")->input;
    input.shape.size[0] = samples;
    assert_ok(yoke_array_write("in.npy", &input));
}

static void check_written(int64_t samples)
{
    yoke_array output;
    assert_ok(yoke_array_read("out.npy", YOKE_FLOAT32, &output));
    assert_string_equal(yoke_shape_format(&output.shape).text,
                        yoke_shape_format(&(yoke_shape){3, {samples, 4, 5}}).text);
    check_output(find_case("odd"), output.data, samples);
    yoke_array_free(&output);
}

static void a_seeded_model_forecasts_under_the_named_policy(void **state)
{
    (void)state;
    run_json("yoke model -o m.safetensors --features 5 --width 72 --heads 3 --hidden 100 --layers 2 "
             "--decoder-layers 3 --positions 64");
    write_samples(7);
    run_json(
        "STARPU_SCHED=dmda yoke infer m.safetensors in.npy -o out.npy --steps 4 --repeat 3 --devices CPU");
    assert_string_equal(text("scheduler"), "dmda");
    assert_true(json_real_value(json_object_get(report, "seconds")) > 0);
    assert_near(json_real_value(json_object_get(report, "alpha")), 1, 0);
    assert_int_equal(samples_on("cpu"), 7);
    assert_int_equal(samples_on("cuda") + samples_on("opencl"), 0);
    check_written(7);
}

static void both_devices_get_work_under_hybrid_alpha(void **state)
{
    (void)state;
    if (!YOKE_WITH_OPENCL)
        skip_because("this build has no OpenCL");
    write_samples(1000);
    run_json("STARPU_SCHED=hybrid-alpha yoke infer odd.safetensors in.npy -o out.npy --steps 4 --devices "
             "cpu,opencl");
    assert_string_equal(text("scheduler"), "hybrid-alpha");
    assert_in_range(samples_on("cpu"), 1, 999);
    assert_int_equal(samples_on("opencl"), 1000 - samples_on("cpu"));
    check_written(1000);
}

static void no_samples_give_an_empty_array(void **state)
{
    (void)state;
    write_samples(0);
    run_json("yoke infer odd.safetensors in.npy -o out.npy --steps 4");
    check_written(0);
}

static void the_examples_run(void **state)
{
    (void)state;
    const struct command_result result = run_command(
        "yoke model -o m --width 32 --layers 1 && $YOKE_BUILD_DIR/examples/forecast m && "
        "$YOKE_BUILD_DIR/examples/velocity_field field.npy 2 && yoke infer m field.npy -o out.npy");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "step 2: the CPUs took", "wrote out.npy [24, 2, 512]");
}

static void another_seed_gives_other_weights(void **state)
{
    (void)state;
    const struct command_result result = run_command(
        "for seed in 1 2; do yoke model -o $seed --width 16 --layers 1 --seed $seed; done; cmp 1 2");
    assert_contains(result.out, "1 2 differ");
}

static void info_names_the_workers_and_the_plugin(void **state)
{
    (void)state;
    run_json("yoke info --devices cpu --cores 3");
    assert_string_equal(text("scheduler"), "hybrid-alpha");
    assert_int_equal(json_array_size(json_object_get(report, "workers")), 3);
    assert_contains(text("sched_lib"), "libyoke-sched.so");
    assert_int_equal(access(text("sched_lib"), R_OK), 0);
}

static void an_unknown_policy_or_an_absent_device_is_an_error(void **state)
{
    (void)state;
    struct command_result result = run_command("STARPU_SCHED=hybrid-alfa yoke info");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "unknown scheduler 'hybrid-alfa'", "hybrid-alpha", "dmda");
    result = run_command("CUDA_VISIBLE_DEVICES=-1 yoke info --devices cpu,cuda");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "cuda");
    result = run_command("touch file; XDG_CACHE_HOME=$PWD/file yoke info");
    assert_int_equal(result.status, 3);
    assert_contains(result.err, "XDG_CACHE_HOME", "Not a directory");
}

static void every_command_has_help_with_an_example(void **state)
{
    (void)state;
    const struct command_result result =
        run_command("set -e; names=$(yoke --help | awk '/^  [a-z]/ {print $1}'); echo $names; "
                    "for name in $names; do yoke $name --help | grep -q \"^example: .*yoke $name\"; done");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "infer", "info", "model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seeded_model_forecasts_under_the_named_policy),
        cmocka_unit_test(both_devices_get_work_under_hybrid_alpha),
        cmocka_unit_test(no_samples_give_an_empty_array),
        cmocka_unit_test(the_examples_run),
        cmocka_unit_test(another_seed_gives_other_weights),
        cmocka_unit_test(info_names_the_workers_and_the_plugin),
        cmocka_unit_test(an_unknown_policy_or_an_absent_device_is_an_error),
        cmocka_unit_test(every_command_has_help_with_an_example),
    };
    setenv("YOKE_SCHED_STATE", "off", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
