/* `yoke infer` names what is wrong with a model, an input or an output, and leaves the last output alone. */
#include "cases.h"

#include <math.h>
#include <string.h>

#define EARLIER "an earlier result"
#define refused(status, arguments, ...) assert_contains(refusal(status, arguments), __VA_ARGS__)

static const char *const three_heads[] = {"heads", "3", NULL};

static const char *refusal(int status, const char *arguments)
{
    write_file("out.npy", EARLIER, sizeof EARLIER);
    const struct command_result result = run_command("yoke infer -o out.npy %s", arguments);
    require(result.status == status, "exit status %d: %s", result.status, result.err);
    assert_string_equal(result.out, "");
    char *kept = read_file("out.npy", NULL);
    assert_string_equal(kept, EARLIER);
    free(kept);
    return result.err;
}

static int write_input(void **state)
{
    (void)state;
    return yoke_array_write("in.npy", &find_case("odd")->input);
}

static struct change {
    const char *name, *new_name;
    yoke_shape new_shape;
    float new_value;
} change;

static void apply_change(yoke_tensor_entry *entry, float *values)
{
    if (strncmp(entry->name, change.name, strlen(change.name)) != 0)
        return;
    if (change.new_shape.rank)
        entry->shape = change.new_shape;
    else if (change.new_value != 0)
        values[yoke_shape_count(&entry->shape) - 1] = change.new_value;
    else
        entry->name = change.new_name;
}

static const char *changed_model(struct change wanted)
{
    change = wanted;
    copy_model("odd.safetensors", "bad.safetensors", three_heads, apply_change);
    return "bad.safetensors in.npy";
}

static void a_missing_tensor_or_layer_is_named(void **state)
{
    (void)state;
    refused(2, changed_model((struct change){.name = "decoder.layers.2.norm3.bias"}), "bad.safetensors",
            "'decoder.layers.2.norm3.bias' is missing");
    refused(2, changed_model((struct change){.name = "decoder.layers.1."}), "'decoder.layers.1.",
            "is missing");
    refused(2, changed_model((struct change){.name = "enc_inp"}), "'enc_inp.weight' is missing");
}

static void a_wrong_shape_is_named(void **state)
{
    (void)state;
    refused(2, changed_model((struct change){"encoder.layers.1.linear2.weight", .new_shape = {2, {100, 72}}}),
            "bad.safetensors", "encoder.layers.1.linear2.weight", "[100, 72]", "[72, 100]");
    refused(2, changed_model((struct change){"enc_inp.weight", .new_shape = {1, {360}}}), "[360]",
            "2 dimensions");
    refused(2, changed_model((struct change){"enc_inp.weight", .new_shape = {2, {0, 5}}}), "the width is 0");
}

static void a_table_of_positions_may_be_batch_first(void **state)
{
    (void)state;
    const char *files =
        changed_model((struct change){"positional_enc_layer.pe", .new_shape = {3, {1, 64, 72}}});
    assert_int_equal(run_command("yoke infer %s -o good.npy --steps 4", files).status, 0);
    yoke_array output;
    assert_ok(yoke_array_read("good.npy", YOKE_FLOAT32, &output));
    check_output(find_case("odd"), output.data, 1000);
    yoke_array_free(&output);
}

static void a_tensor_that_would_be_ignored_is_refused(void **state)
{
    (void)state;
    /* The last layer's tensors are dropped, but for one that gets a stranger's name. */
    changed_model((struct change){"decoder.layers.2.norm3.bias", .new_name = "output_scale"});
    change = (struct change){.name = "decoder.layers.2."};
    copy_model("bad.safetensors", "extra.safetensors", three_heads, apply_change);
    refused(2, "extra.safetensors in.npy", "extra.safetensors", "'output_scale' is no part");
}

static void weights_that_are_not_finite_are_refused(void **state)
{
    (void)state;
    refused(2, changed_model((struct change){"encoder.layers.0.linear1.weight", .new_value = NAN}),
            "bad.safetensors", "encoder.layers.0.linear1.weight", "NaN or infinity");
}

static void a_truncated_or_integer_model_is_refused(void **state)
{
    (void)state;
    size_t size;
    char *bytes = read_file("odd.safetensors", &size);
    write_file("cut.safetensors", bytes, size - 1);
    refused(2, "cut.safetensors in.npy", "cut.safetensors", "truncated");
    *strstr(bytes + 8, "F32") = 'I';
    write_file("integer.safetensors", bytes, size);
    refused(2, "integer.safetensors in.npy", "integer.safetensors", "I32");
    free(bytes);
    refused(2, "absent.safetensors in.npy", "absent.safetensors", "No such file");
}

static void the_number_of_heads_is_never_guessed(void **state)
{
    (void)state;
    copy_model("odd.safetensors", "bare.safetensors", NULL, NULL);
    refused(2, "bare.safetensors in.npy", "bare.safetensors", "--heads");
    refused(2, "bare.safetensors in.npy --heads 5", "5 heads do not divide the width, 72");
    refused(2, "odd.safetensors in.npy --heads 4", "says 3 heads, not 4");
    copy_model("odd.safetensors", "word.safetensors", (const char *[]){"nhead", "three", NULL}, NULL);
    refused(2, "word.safetensors in.npy", "'three'");
}

static const char *with_metadata(const char *key, const char *value)
{
    copy_model("odd.safetensors", "bad.safetensors", (const char *[]){"heads", "3", key, value, NULL}, NULL);
    return "bad.safetensors in.npy";
}

static void metadata_that_cannot_be_followed_is_refused(void **state)
{
    (void)state;
    refused(2, with_metadata("activation", "silu"), "bad.safetensors", "'silu'", "gelu-tanh");
    refused(2, with_metadata("norm_first", "pre"), "norm_first", "true or false");
    refused(2, with_metadata("layer_norm_eps", "0,001"), "layer_norm_eps", "'0,001'");
    refused(2, with_metadata("last_norm_eps", "-1"), "epsilon is -1");
    refused(2, with_metadata("yoke_transformer", "2"), "a later Yoke");
}

static void a_model_that_lost_a_part_does_not_pass_for_a_simpler_one(void **state)
{
    (void)state;
    refused(2, changed_model((struct change){.name = "dec"}), "no decoder", "--mask");
    refused(2, changed_model((struct change){.name = "decoder."}), "'decoder.layers.0.", "is missing");
    refused(2, changed_model((struct change){.name = "encoder.norm.bias"}), "'encoder.norm.bias' is missing");
}

static void an_input_of_the_wrong_shape_is_refused(void **state)
{
    (void)state;
    static const yoke_shape shapes[] = {{3, {2, 7, 6}}, {2, {7, 5}}, {3, {2, 65, 5}}, {3, {2, 0, 5}}};
    static float zeros[2 * 65 * 5];
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        assert_ok(yoke_array_write("wrong.npy", &(yoke_array){shapes[i], YOKE_FLOAT32, zeros}));
        refused(2, "odd.safetensors wrong.npy", "wrong.npy", yoke_shape_format(&shapes[i]).text,
                "[samples, frames, 5]", "1 to 64");
    }
    refused(2, "in.npy odd.safetensors", "in.npy", "order of the arguments");
}

static void an_output_that_cannot_be_written_is_refused(void **state)
{
    (void)state;
    const struct command_result result = run_command("yoke infer odd.safetensors in.npy -o absent/out.npy");
    assert_in_range(result.status, 2, 3);
    assert_contains(result.err, "absent/out.npy", "folder does not exist");
    refused(2, "odd.safetensors in.npy -o ./in.npy", "is also an input");
}

static void bad_options_are_named(void **state)
{
    (void)state;
    refused(2, "odd.safetensors in.npy --steps 0", "--steps", "from 1 to");
    refused(2, "odd.safetensors in.npy --steps 2.5", "--steps", "whole number");
    refused(2, "odd.safetensors in.npy --alpha 0,5", "--alpha", "'0,5'");
    refused(2, "odd.safetensors in.npy --alpha 0.5 --devices cpu", "alpha 0.5", "accelerator");
    refused(2, "odd.safetensors in.npy --devices gpu", "unknown device 'gpu'");
    refused(2, "odd.safetensors in.npy --fast", "unknown option --fast");
    refused(2, "odd.safetensors", "an argument is missing");
}

static void the_library_checks_its_arguments(void **state)
{
    (void)state;
    yoke_runtime *runtime = start_runtime("cpu", NULL, 0);
    yoke_model *model = load_model(runtime, "odd.safetensors", NULL);
    static float in[100], out[100];
    assert_fails(yoke_model_forecast(model, in, -1, 7, 2, out), YOKE_ERROR_INPUT, "samples is -1");
    assert_fails(yoke_model_forecast(model, in, 1, 65, 2, out), YOKE_ERROR_INPUT, "65 frames", "1 to 64");
    assert_fails(yoke_model_forecast(model, in, 1, 7, 0, out), YOKE_ERROR_INPUT, "0 steps");
    assert_fails(yoke_model_forecast(model, NULL, 1, 7, 2, out), YOKE_ERROR_INPUT, "input array is NULL");
    assert_fails(yoke_model_forecast(model, in, 1, 7, 2, in + 34), YOKE_ERROR_INPUT, "overlap");
    assert_ok(yoke_model_forecast(model, in, 1, 7, 2, in + 35));
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_tensor_or_layer_is_named),
        cmocka_unit_test(a_wrong_shape_is_named),
        cmocka_unit_test(a_table_of_positions_may_be_batch_first),
        cmocka_unit_test(a_tensor_that_would_be_ignored_is_refused),
        cmocka_unit_test(weights_that_are_not_finite_are_refused),
        cmocka_unit_test(a_truncated_or_integer_model_is_refused),
        cmocka_unit_test(the_number_of_heads_is_never_guessed),
        cmocka_unit_test(metadata_that_cannot_be_followed_is_refused),
        cmocka_unit_test(a_model_that_lost_a_part_does_not_pass_for_a_simpler_one),
        cmocka_unit_test(an_input_of_the_wrong_shape_is_refused),
        cmocka_unit_test(an_output_that_cannot_be_written_is_refused),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(the_library_checks_its_arguments),
    };
    return cmocka_run_group_tests(tests, write_input, NULL);
}
