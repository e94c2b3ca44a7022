/* Reading and writing safetensors files, against files that the safetensors library wrote. */
#include "tests/io/fixtures.h"

#include <unistd.h>

static void assert_refused(const char *path, const char *cause)
{
    yoke_tensors *file;
    assert_fails(yoke_tensors_open(path, &file), YOKE_ERROR_INPUT, path, cause);
    assert_null(file);
}

static const yoke_tensor *find(const yoke_tensors *file, const char *name, const char *shape)
{
    const yoke_tensor *tensor = yoke_tensors_find(file, name);
    require(tensor, "no tensor %s", name);
    assert_string_equal(yoke_shape_format(yoke_tensor_shape(tensor)).text, shape);
    return tensor;
}

static void assert_part_is_ramp(const yoke_tensor *tensor, int first, int count)
{
    float values[24];
    assert_ok(yoke_tensor_read(tensor, first, count, values));
    for (int i = 0; i < count; i++)
        assert_near(values[i], ramp(first + i), 0);
}

static void every_float_type_is_read_whole_or_in_part(void **state)
{
    (void)state;
    yoke_tensors *file;
    assert_ok(yoke_tensors_open(fixture("types.safetensors"), &file));
    for (const char **name = (const char *[]){"f16", "bf16", "f32", "f64", NULL}; *name; name++) {
        assert_part_is_ramp(find(file, *name, "[2, 3, 4]"), 0, 24);
        assert_part_is_ramp(find(file, *name, "[2, 3, 4]"), 19, 5);
    }
    assert_part_is_ramp(find(file, "scalar", "[]"), 0, 1);
    assert_part_is_ramp(find(file, "empty", "[0, 3]"), 0, 0);
    yoke_tensors_close(file);
}

static void names_and_metadata_are_listed(void **state)
{
    (void)state;
    yoke_tensors *file;
    assert_ok(yoke_tensors_open(fixture("types.safetensors"), &file));
    const char *sorted[] = {"bf16", "empty", "f16", "f32", "f64", "scalar", "steps"};
    assert_int_equal(yoke_tensors_count(file), 7);
    for (int i = 0; i < 7; i++)
        assert_string_equal(yoke_tensor_name(yoke_tensors_at(file, i)), sorted[i]);
    assert_null(yoke_tensors_at(file, 7));
    assert_null(yoke_tensors_find(file, "f8"));
    assert_string_equal(yoke_tensors_metadata(file, "heads"), "3");
    assert_null(yoke_tensors_metadata(file, "tails"));
    yoke_tensors_close(file);

    assert_ok(yoke_tensors_open(fixture("nothing.safetensors"), &file));
    assert_int_equal(yoke_tensors_count(file), 0);
    assert_null(yoke_tensors_metadata(file, "heads"));
    yoke_tensors_close(file);
}

static void a_bad_read_names_the_file_and_the_tensor(void **state)
{
    (void)state;
    yoke_tensors *file;
    float values[24];
    run_command("cp '%s' model.safetensors && chmod u+w model.safetensors", fixture("types.safetensors"));
    assert_ok(yoke_tensors_open("model.safetensors", &file));
    assert_fails(yoke_tensor_read(find(file, "steps", "[1]"), 0, 1, values), YOKE_ERROR_INPUT,
                 "model.safetensors", "'steps' has type I64");
    const yoke_tensor *tensor = find(file, "f16", "[2, 3, 4]");
    assert_fails(yoke_tensor_read(tensor, 20, 5, values), YOKE_ERROR_INPUT, "'f16' has 24 elements");
    assert_int_equal(truncate("model.safetensors", 100), 0);
    assert_fails(yoke_tensor_read(tensor, 0, 24, values), YOKE_ERROR_INPUT, "model.safetensors", "truncated");
    yoke_tensors_close(file);
}

static void a_file_cut_anywhere_is_refused_as_truncated(void **state)
{
    (void)state;
    size_t size;
    char *bytes = read_file(fixture("pair.safetensors"), &size);
    for (size_t kept = 1; kept < size; kept++) {
        write_file("cut.safetensors", bytes, kept);
        assert_refused("cut.safetensors", "truncated");
    }
    write_file("long.safetensors", bytes, size + 1);
    assert_refused("long.safetensors", "too long");
    free(bytes);
}

#define TENSOR(name, shape, offsets) \
    "\"" name "\":{\"dtype\":\"F32\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void inconsistent_headers_and_absurd_sizes_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {TENSOR("w", "[3]", "[0,8]"), "'w' is F32 [3], which takes 12 bytes"},
        {TENSOR("w", "[2]", "[0,8]") "," TENSOR("b", "[1]", "[4,8]"), "'b' overlaps tensor 'w'"},
        {TENSOR("w", "[1]", "[4,8]"), "'w' follows a gap of 4 bytes"},
        {TENSOR("w", "[1]", "[0,4]") "," TENSOR("w", "[1]", "[4,8]"), "duplicate"},
        {TENSOR("w", "[2]", "[8,0]"), "impossible offsets"},
        {TENSOR("w", "[-2,-1]", "[0,8]"), "impossible shape"},
        {TENSOR("w", "[4294967296,4294967296]", "[0,0]"), "impossible shape"},
        {TENSOR("w", "[1000000000000000]", "[0,4000000000000000]"), "need 4000000000000000 bytes"},
        {TENSOR("w", "[2.0]", "[0,8]"), "whole numbers"},
        {TENSOR("w", "2", "[0,8]"), "not a list"},
        {TENSOR("w", "[2]", "[0,8,9]"), "two data_offsets"},
        {TENSOR("w", "[2]", "[0,8]") ",\"__metadata__\":{\"heads\":4}", "'heads' is not a string"},
        {"\"w\":", "header is damaged at byte"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct {
            uint64_t length;
            char rest[256];
        } made = {0};
        made.length = sprintf(made.rest, "{%s}", cases[i][0]);
        write_file("made.safetensors", &made, 8 + made.length + 8);
        assert_refused("made.safetensors", cases[i][1]);
    }
    write_file("made.safetensors", "\xff\xff\xff\x7f\0\0\0\0{}", 10);
    assert_refused("made.safetensors", "claims 2147483647 of its 10 bytes");
}

static void other_kinds_of_file_are_named(void **state)
{
    (void)state;
    assert_refused(fixture("checkpoint.pt"), "yoke-export");
    assert_refused(fixture("legacy.pt"), "yoke-export");
    assert_refused(fixture("archive.npz"), ".npz archive");
    assert_refused(fixture("vector.npy"), "order of the arguments");
    run_command("printf 'version https://git-lfs.invalid/spec/v1\\noid sha256:0\\n' >pointer.safetensors");
    assert_refused("pointer.safetensors", "git lfs pull");
}

static const yoke_tensor_entry pair[] = {{"a.bias", {1, {5}}}, {"a.weight", {3, {2, 3, 4}}}};

/* Fails at the tensor that `context` points to, if it points to one. */
static yoke_status fill_with_ramp(void *context, int64_t index, float *values)
{
    if (context == &pair[index])
        return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "no values");
    for (int64_t i = 0; i < yoke_shape_count(&pair[index].shape); i++)
        values[i] = (float)ramp(i);
    return YOKE_OK;
}

static void written_files_are_the_librarys_bytes_and_survive_a_failed_rewrite(void **state)
{
    (void)state;
    const char *path = "out.safetensors", *metadata[] = {"heads", "16", NULL};
    assert_ok(yoke_tensors_write(path, pair, 2, metadata, fill_with_ramp, NULL));
    assert_same_bytes(path, "pair.safetensors");

    assert_fails(yoke_tensors_write(path, pair, 2, NULL, fill_with_ramp, (void *)&pair[1]),
                 YOKE_ERROR_NUMERICAL, "no values");
    assert_fails(
        yoke_tensors_write(path, (yoke_tensor_entry[]){pair[0], pair[0]}, 2, NULL, fill_with_ramp, NULL),
        YOKE_ERROR_INPUT, path, "'a.bias' is already taken");
    assert_fails(
        yoke_tensors_write(path, &(yoke_tensor_entry){"w", {1, {1LL << 58}}}, 1, NULL, fill_with_ramp, NULL),
        YOKE_ERROR_INPUT, path, "the limit is 1 TB");
    assert_same_bytes(path, "pair.safetensors");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_float_type_is_read_whole_or_in_part),
        cmocka_unit_test(names_and_metadata_are_listed),
        cmocka_unit_test(a_bad_read_names_the_file_and_the_tensor),
        cmocka_unit_test(a_file_cut_anywhere_is_refused_as_truncated),
        cmocka_unit_test(inconsistent_headers_and_absurd_sizes_are_refused),
        cmocka_unit_test(other_kinds_of_file_are_named),
        cmocka_unit_test(written_files_are_the_librarys_bytes_and_survive_a_failed_rewrite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
