/* Reading and writing .npy files, against files that NumPy wrote. */
#include "tests/io/fixtures.h"

#include <math.h>
#include <sys/stat.h>

static double element(const yoke_array *array, int64_t index)
{
    return array->type == YOKE_FLOAT64 ? ((double *)array->data)[index] : ((float *)array->data)[index];
}

static void assert_reads_as_ramp(const char *path, const char *shape)
{
    for (yoke_type type = YOKE_FLOAT32; type <= YOKE_FLOAT64; type++) {
        yoke_array array;
        assert_ok(yoke_array_read(path, type, &array));
        assert_string_equal(yoke_shape_format(&array.shape).text, shape);
        for (int64_t i = 0; i < yoke_shape_count(&array.shape); i++)
            assert_near(element(&array, i), ramp(i), 0);
        yoke_array_free(&array);
    }
}

static void assert_refused(const char *path, const char *cause)
{
    yoke_array array;
    assert_fails(yoke_array_read(path, YOKE_FLOAT32, &array), YOKE_ERROR_INPUT, path, cause);
    assert_null(array.data);
}

/* Writes made.npy, in version 1.0 and with no padding. */
static const char *make_npy(const char *dictionary, const void *data, size_t bytes)
{
    FILE *file = fopen("made.npy", "wb");
    require(file, "cannot create made.npy");
    fprintf(file, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(dictionary), 0, dictionary);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
    return "made.npy";
}

static void every_width_byte_order_and_layout_gives_the_same_values(void **state)
{
    (void)state;
    for (int form = 0; form < 12; form++) {
        char name[32];
        sprintf(name, "f%d-%s-%c.npy", 2 << form / 4, form & 2 ? "big" : "little", form & 1 ? 'F' : 'C');
        assert_reads_as_ramp(fixture(name), "[2, 3, 4]");
    }
}

static void every_header_version_and_rank_is_read(void **state)
{
    (void)state;
    assert_reads_as_ramp(fixture("version-2.npy"), "[2, 3, 4]");
    assert_reads_as_ramp(fixture("version-3.npy"), "[2, 3, 4]");
    assert_reads_as_ramp(fixture("scalar.npy"), "[]");
    assert_reads_as_ramp(fixture("vector.npy"), "[5]");
    assert_reads_as_ramp(fixture("empty.npy"), "[0, 5, 512]");
}

static void headers_from_other_writers_are_read(void **state)
{
    (void)state;
    const float data[] = {-1.75f, -1.5f};
    assert_reads_as_ramp(make_npy("{\"shape\":(2L,1L),\"fortran_order\":False,\"descr\":\"=f4\"}", data, 8),
                         "[2, 1]");
    assert_reads_as_ramp(make_npy("{'descr': '<f4', 'fortran_order': True, 'shape': (3, 0)}\n", data, 0),
                         "[3, 0]");
}

static void fortran_order_holds_across_blocks(void **state)
{
    (void)state;
    static double stored[53][47][41];
    for (int i = 0; i < 41 * 47 * 53; i++)
        stored[i % 53][i / 53 % 47][i / 53 / 47] = ramp(i);
    make_npy("{'descr': '<f8', 'fortran_order': True, 'shape': (41, 47, 53)}", stored, sizeof stored);
    assert_reads_as_ramp("made.npy", "[41, 47, 53]");
}

/* By the definition of IEEE 754 binary16. */
static double half_value(int bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double finite = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return copysign(exponent < 31 ? finite : fraction ? NAN : INFINITY, bits >> 15 ? -1 : 1);
}

static void every_float16_is_widened_exactly(void **state)
{
    (void)state;
    static uint16_t halves[65536];
    for (int bits = 0; bits < 65536; bits++)
        halves[bits] = bits;
    make_npy("{'descr': '<f2', 'fortran_order': False, 'shape': (65536,)}", halves, sizeof halves);
    yoke_array array;
    assert_ok(yoke_array_read("made.npy", YOKE_FLOAT32, &array));
    for (int bits = 0; bits < 65536; bits++) {
        const double value = element(&array, bits), expected = half_value(bits);
        assert_true(isnan(expected) ? isnan(value)
                                    : value == expected && !signbit(value) == !signbit(expected));
    }
    yoke_array_free(&array);
}

static void written_files_are_the_bytes_that_numpy_writes(void **state)
{
    (void)state;
    const char *names[] = {"f8-little-C.npy", "f4-little-C.npy", "scalar.npy", "vector.npy", "empty.npy"};
    for (int i = 0; i < 5; i++) {
        yoke_array array;
        assert_ok(yoke_array_read(fixture(names[i]), i == 0 ? YOKE_FLOAT64 : YOKE_FLOAT32, &array));
        assert_ok(yoke_array_write("out.npy", &array));
        assert_same_bytes("out.npy", names[i]);
        yoke_array_free(&array);
    }
    assert_fails(yoke_array_write("out.npy", &(yoke_array){.shape = {1, {3}}}), YOKE_ERROR_INPUT, "out.npy",
                 "no data");
    assert_same_bytes("out.npy", "empty.npy");
}

static void other_types_are_refused_with_a_remedy(void **state)
{
    (void)state;
    assert_refused(fixture("integers.npy"), "integers of type '<i2'");
    assert_contains(yoke_error_message(), "astype('float32')");
    assert_refused(fixture("booleans.npy"), "booleans");
    assert_refused(fixture("complex.npy"), "complex numbers");
    assert_refused(fixture("text.npy"), "text of type");
    assert_refused(fixture("objects.npy"), "Python objects");
    assert_refused(fixture("structured.npy"), "structured array");
    assert_refused(fixture("nine-axes.npy"), "more than 8 axes");
}

static void other_kinds_of_file_are_named(void **state)
{
    (void)state;
    assert_refused(fixture("archive.npz"), ".npz archive");
    assert_refused(fixture("checkpoint.pt"), "PyTorch checkpoint");
    assert_refused(fixture("pair.safetensors"), "order of the arguments");
    run_command("gzip <'%s' >packed.npy; echo 1,2,3 >table.npy; : >blank.npy", fixture("vector.npy"));
    assert_refused("packed.npy", "gunzip");
    assert_refused("table.npy", "not a NumPy .npy file");
    assert_refused("blank.npy", "is empty");
    assert_refused("absent.npy", "No such file");
    assert_int_equal(mkdir("folder.npy", 0777) | mkfifo("pipe.npy", 0666), 0);
    assert_refused("folder.npy", "is a folder");
    assert_refused("pipe.npy", "is a pipe");
}

static void a_file_cut_anywhere_is_refused_as_truncated(void **state)
{
    (void)state;
    size_t size;
    char *bytes = read_file(fixture("f4-little-C.npy"), &size);
    for (size_t kept = 1; kept < size; kept++) {
        write_file("cut.npy", bytes, kept);
        assert_refused("cut.npy", "truncated");
    }
    write_file("long.npy", bytes, size + 1);
    assert_refused("long.npy", "needs 96 bytes of data, and it has 97");
    free(bytes);
}

static void damaged_headers_and_absurd_sizes_are_refused_before_allocating(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"'shape': (1000000, 1000000, 1000)}", "needs 4000000000000000 bytes"},
        {"'shape': (4294967296, 4294967296)}", "too large"},
        {"'shape': (0, 99999999999999999999999)}", "too large"},
        {"'shape': (-1,)}", "damaged at character 52"},
        {"'shape': (1 1)}", "damaged"},
        {"'shape': (1,), 'colour': 3}", "damaged"},
        {"'shape': (1,)", "damaged"},
        {"}", "damaged"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char dictionary[128];
        sprintf(dictionary, "{'descr': '<f4', 'fortran_order': False, %s", cases[i][0]);
        assert_refused(make_npy(dictionary, "1234", 4), cases[i][1]);
    }
    write_file("header.npy", "\x93NUMPY\2\0\xff\xff\xff\xff{", 13);
    assert_refused("header.npy", "claims 4294967295 bytes");
    write_file("future.npy", "\x93NUMPY\4\0\0\0", 10);
    assert_refused("future.npy", "version 4.0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_byte_order_and_layout_gives_the_same_values),
        cmocka_unit_test(every_header_version_and_rank_is_read),
        cmocka_unit_test(headers_from_other_writers_are_read),
        cmocka_unit_test(fortran_order_holds_across_blocks),
        cmocka_unit_test(every_float16_is_widened_exactly),
        cmocka_unit_test(written_files_are_the_bytes_that_numpy_writes),
        cmocka_unit_test(other_types_are_refused_with_a_remedy),
        cmocka_unit_test(other_kinds_of_file_are_named),
        cmocka_unit_test(a_file_cut_anywhere_is_refused_as_truncated),
        cmocka_unit_test(damaged_headers_and_absurd_sizes_are_refused_before_allocating),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
