/* Reading integers, and some rows of a file. The fixtures are NumPy's. */
#include "cases.h"

#include <string.h>

static void some_rows_are_those_of_the_whole(void **state)
{
    (void)state;
    static const char *const files[] = {"../../io/fixtures/f4-little-C.npy", "../../io/fixtures/f2-big-F.npy",
                                        "two.state-fortran.npy"};
    for (int file = 0; file < 3; file++) {
        yoke_array whole, rows;
        assert_ok(yoke_array_read(fixture("%s", files[file]), YOKE_FLOAT64, &whole));
        const int64_t size = whole.shape.size[0], width = yoke_shape_count(&whole.shape) / size;
        for (int64_t first = 0; first <= size; first++)
            for (int64_t count = 0; first + count <= size; count++) {
                assert_ok(
                    yoke_array_read_rows(fixture("%s", files[file]), YOKE_FLOAT64, first, count, &rows));
                assert_int_equal(yoke_shape_count(&rows.shape), count * width);
                assert_int_equal(
                    memcmp(rows.data, (double *)whole.data + first * width, count * width * sizeof(double)),
                    0);
                yoke_array_free(&rows);
            }
        assert_fails(yoke_array_read_rows(fixture("%s", files[file]), YOKE_FLOAT64, 1, size, &rows),
                     YOKE_ERROR_INPUT, "rows from row 1");
        yoke_array_free(&whole);
    }
}

static yoke_status read_integer(const char *type, const char *bytes, yoke_type wanted, int64_t *value)
{
    char file[128] = "\x93NUMPY\1\0\x36";
    sprintf(file + 10, "{'descr': '%s', 'fortran_order': False, 'shape': ()}\n", type);
    memcpy(file + 64, bytes, type[2] - '0');
    write_file("one.npy", file, 64 + type[2] - '0');
    yoke_array array;
    YOKE_TRY(yoke_array_read("one.npy", wanted, &array));
    *value = wanted == YOKE_INT32 ? *(int32_t *)array.data : *(int64_t *)array.data;
    yoke_array_free(&array);
    return YOKE_OK;
}

static void integers_keep_their_values_or_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *type, *bytes;
        int64_t value;
    } cases[] = {{"|b1", "\1", 1},
                 {"|i1", "\xfe", -2},
                 {"|u1", "\xfe", 254},
                 {">i2", "\xff\1", -255},
                 {"<i2", "\xff\1", 511},
                 {"<u4", "\0\0\0\x80", INT64_C(1) << 31},
                 {">i8", "\x80\0\0\0\0\0\0\0", INT64_MIN}};
    int64_t value = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (yoke_type wanted = YOKE_INT32; wanted <= YOKE_INT64; wanted++) {
            const bool fits = wanted == YOKE_INT64 || cases[i].value == (int32_t)cases[i].value;
            assert_int_equal(read_integer(cases[i].type, cases[i].bytes, wanted, &value),
                             fits ? YOKE_OK : YOKE_ERROR_INPUT);
            assert_true(!fits || value == cases[i].value);
        }
    assert_fails(read_integer("<u8", "\0\0\0\0\0\0\0\x80", YOKE_INT64, &value), YOKE_ERROR_INPUT,
                 "does not fit in int64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(some_rows_are_those_of_the_whole),
        cmocka_unit_test(integers_keep_their_values_or_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
