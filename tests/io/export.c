/* yoke-export, on checkpoints that PyTorch saves during the test. YOKE_TEST_PYTHON names a Python that has
 * it. */
#include "tests/io/fixtures.h"

#define PYTHON "\"${YOKE_TEST_PYTHON:-python3}\" "
#define EXPORT PYTHON "\"$YOKE_BUILD_DIR/apps/yoke-export\" "

static bool has_pytorch;

static int save_checkpoints(void **state)
{
    (void)state;
    has_pytorch = run_command(PYTHON "-c 'import numpy, safetensors.torch'").status == 0;
    return has_pytorch ? run_command(PYTHON "\"$YOKE_SOURCE_DIR/tests/io/make_checkpoints.py\"").status : 0;
}

static void need_pytorch(void)
{
    if (!has_pytorch)
        skip_because("no PyTorch; set YOKE_TEST_PYTHON to a Python with torch, safetensors and numpy");
}

static void assert_exports(const char *arguments, const char *const *names, const char *heads)
{
    const struct command_result result = run_command("rm -f out.st; " EXPORT "%s -o out.st", arguments);
    require(result.status == 0, "%s", result.err);
    yoke_tensors *file;
    assert_ok(yoke_tensors_open("out.st", &file));
    const char *stored = yoke_tensors_metadata(file, "heads");
    assert_string_equal(stored ? stored : "none", heads);
    for (; *names; names++) {
        const yoke_tensor *tensor = yoke_tensors_find(file, *names);
        require(tensor, "%s gave no tensor %s", arguments, *names);
        float values[24];
        assert_ok(yoke_tensor_read(tensor, 0, 24, values));
        for (int i = 0; i < 24; i++)
            assert_near(values[i], ramp(i), 0);
    }
    yoke_tensors_close(file);
}

static void assert_refuses(const char *command, int status, const char *file, const char *cause)
{
    run_command("rm -rf kept && mkdir kept && printf old >kept/out.st");
    const struct command_result result = run_command("%s", command);
    assert_contains(result.err, file, cause);
    assert_null(strstr(result.err, "Traceback"));
    assert_int_equal(result.status, status);
    assert_string_equal(run_command("ls -A kept; cat kept/out.st").out, "out.st\nold");
}

static void state_dictionaries_are_exported_however_they_were_saved(void **state)
{
    (void)state;
    need_pytorch();
    const char *names[] = {"weight", "tied", "turned", "half", NULL};
    assert_exports("bare.pt --heads 3", names, "3");
    assert_int_equal(run_command("grep -q BF16 out.st").status, 0);
    assert_exports("legacy.pt --trust", names, "none");
    assert_exports("nested.pt", names, "none");
    assert_exports("compiled.pt", names, "none");
    assert_exports("unusual.pt --key ema", names, "none");
    assert_exports("script.pt", (const char *[]){"0.weight", NULL}, "none");
}

static void checkpoints_that_hold_code_need_trust(void **state)
{
    (void)state;
    need_pytorch();
    const char *names[] = {"weight", NULL};
    assert_refuses(EXPORT "objects.pt -o kept/out.st", 2, "objects.pt", "--trust");
    assert_exports("objects.pt --trust", names, "none");
    assert_exports("module.pt --trust", names, "none");
}

static void assert_describes(const char *arguments, const char *const *metadata)
{
    assert_exports(arguments, (const char *[]){NULL}, "3");
    yoke_tensors *file;
    assert_ok(yoke_tensors_open("out.st", &file));
    for (; *metadata; metadata += 2)
        assert_string_equal(yoke_tensors_metadata(file, metadata[0]), metadata[1]);
    yoke_tensors_close(file);
}

static void how_layers_were_built_comes_from_the_module_or_the_user_and_is_never_guessed(void **state)
{
    (void)state;
    need_pytorch();
    assert_describes("encoder.pt --trust --mask causal",
                     (const char *[]){"norm_first", "true", "activation", "gelu-tanh", "layer_norm_eps",
                                      "1e-06", "last_norm_eps", "1e-05", "causal", "true", NULL});
    assert_describes("encoder_state.pt --heads 3 --activation gelu --defaults --mask none",
                     (const char *[]){"norm_first", "false", "activation", "gelu", "layer_norm_eps", "1e-05",
                                      "causal", "false", NULL});
    assert_refuses(EXPORT "encoder_state.pt -o kept/out.st --norm pre", 2, "encoder_state.pt",
                   "give --activation, --epsilon, or --defaults");
    assert_refuses(EXPORT "encoder.pt -o kept/out.st --trust", 2, "encoder.pt", "--mask");
    assert_refuses(EXPORT "encoder.pt -o kept/out.st --trust --norm post", 2, "encoder.pt", "norm is pre");
    assert_refuses(EXPORT "silu.pt -o kept/out.st --trust", 2, "silu.pt", "SiLU");
}

static void failures_name_the_cause_and_keep_the_earlier_output(void **state)
{
    (void)state;
    need_pytorch();
    assert_refuses("head -c 900 bare.pt >cut.pt; " EXPORT "cut.pt -o kept/out.st", 2, "cut.pt", "truncated");
    assert_refuses(EXPORT "absent.pt -o kept/out.st", 2, "absent.pt", "No such file");
    assert_refuses(EXPORT "list.pt -o kept/out.st", 2, "list.pt", "no named tensors");
    assert_refuses(EXPORT "unusual.pt -o kept/out.st", 2, "unusual.pt", "in ema; say so with --key");
    assert_refuses(EXPORT "bare.pt -o kept/out.st --heads 4", 2, "bare.pt", "do not divide the width, 6");
    assert_refuses(EXPORT "bare.pt -o absent/out.st", 3, "absent/out.st", "No such file");
    assert_refuses("ulimit -f 1; " EXPORT "bare.pt -o kept/out.st", 3, "kept/out.st", "too large");
}

static void a_python_without_pytorch_is_told_what_to_install(void **state)
{
    (void)state;
    if (run_command(PYTHON "-c ''").status != 0)
        skip_because("no Python");
    /* -S hides the installed packages. */
    assert_refuses(PYTHON "-S \"$YOKE_BUILD_DIR/apps/yoke-export\" a.pt -o kept/out.st", 3, "has no",
                   "pip install");
    assert_refuses(EXPORT "a.pt -o kept/out.st --heads 0", 2, "--heads", "1 or more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_dictionaries_are_exported_however_they_were_saved),
        cmocka_unit_test(checkpoints_that_hold_code_need_trust),
        cmocka_unit_test(how_layers_were_built_comes_from_the_module_or_the_user_and_is_never_guessed),
        cmocka_unit_test(failures_name_the_cause_and_keep_the_earlier_output),
        cmocka_unit_test(a_python_without_pytorch_is_told_what_to_install),
    };
    return cmocka_run_group_tests(tests, save_checkpoints, NULL);
}
