/* Vectors are read and written in three formats, and their numbers agree with the C library's to the bit. */
#include "tests/io/fixtures.h"

#include <yoke/matrix_market.h>

#include <float.h>
#include <locale.h>
#include <math.h>

static yoke_status read_text(const char *text, yoke_array *vector)
{
    write_file("v.txt", text, strlen(text));
    return yoke_array_read_vector("v.txt", vector);
}

static void assert_holds(const char *path, const double *expected, int64_t count)
{
    yoke_array vector;
    assert_ok(yoke_array_read_vector(path, &vector));
    assert_int_equal(vector.shape.rank, 1);
    assert_int_equal(vector.shape.size[0], count);
    const double *values = vector.data;
    for (int64_t i = 0; i < count; i++)
        require(values[i] == expected[i] && !signbit(values[i]) == !signbit(expected[i]),
                "%s[%d] is %a, not %a", path, (int)i, values[i], expected[i]);
    yoke_array_free(&vector);
}

static void every_form_gives_the_same_vector(void **state)
{
    (void)state;
    double expected[] = {1.5, 0, -2e-101};
    const char *const forms[] = {
        "1.5\n0\n-2e-101\n",
        "#RHS\n\"1.5\"\n0;\n\"-2e-101\",,\n",
        "\xef\xbb\xbf# b\r\n  1.5 \r\n\r\n0.0D0\r\n-0.2-100",
        "%%MatrixMarket matrix array real general\n3 1\n1.5\n0\n-2e-101\n",
        "%%MatrixMarket matrix array real general\n1 3\n1.5\n0\n-2e-101\n",
        "%%MatrixMarket vector array real general\n3\n1.5\n0\n-2e-101\n",
        "%%MatrixMarket vector coordinate real general\n3 2\n3 -2e-101\n1 1.5\n",
        "%%MatrixMarket matrix coordinate real general\n3 1 3\n1 1 1\n3 1 -2e-101\n1 1 0.5\n",
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        write_file("v", forms[i], strlen(forms[i]));
        assert_holds("v", expected, 3);
    }
    assert_ok(yoke_array_write("v", &(yoke_array){{2, {3, 1}}, YOKE_FLOAT64, expected}));
    assert_holds("v", expected, 3);
}

static void what_is_not_a_vector_is_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"# only a comment\n", "v.txt: holds no numbers"},
        {"1\n2 3\n", "v.txt:2: '3' follows the entry; put one number on each line"},
        {"1\n2,5\n", "v.txt:2: the value '2,5' is not a number; use a decimal point"},
        {"1\n#DIV/0!\n", "v.txt:2: the value '#DIV/0!' is not a number"},
        {"#N/A\n1\n", "v.txt:1: the value '#N/A' is not a number"},
        {"%%MatrixMaket vector array real general\n1\n5\n", "v.txt:1: the banner is missing or misspelt"},
        {"pressure\n1\n", "v.txt:1: the value 'pressure' is not a number"},
        {"1\n2024-100\n", "v.txt:2: the value '2024-100' is not a number"},
        {"1\n\n-inf\n", "v.txt:3: the value '-inf' is not finite"},
        {"%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n", "v.txt:2: this is a 2 by 2 matrix"},
    };
    yoke_array vector;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(read_text(cases[i][0], &vector), YOKE_ERROR_INPUT, cases[i][1]);
    assert_fails(yoke_array_read_vector(fixture("f8-little-C.npy"), &vector), YOKE_ERROR_INPUT, "[2, 3, 4]");
    const yoke_array broken = {{1, {2}}, YOKE_FLOAT64, (double[]){1, NAN}};
    assert_ok(yoke_array_write("v.npy", &broken));
    assert_fails(yoke_array_read_vector("v.npy", &vector), YOKE_ERROR_INPUT, "v.npy: element 1",
                 "not finite");
    assert_fails(yoke_array_write_vector("v.txt", &broken), YOKE_ERROR_INPUT, "not finite");
}

enum { SAMPLES = 200000 };

/* Odd samples have any exponent; even ones are near 1, where ties have few digits. */
static double random_double(int sample)
{
    const uint64_t bits = (uint64_t)mrand48() << 32 | (uint32_t)mrand48();
    double value;
    memcpy(&value, &bits, sizeof value);
    if (!(fabs(value) < 1e308))
        return 1;
    return sample % 2 || value == 0 ? value : scalbn(value, (int)(lrand48() % 100) - 30 - ilogb(value));
}

static void numbers_are_rounded_as_strtod_rounds_them(void **state)
{
    (void)state;
    const char *const edges[] = {"9007199254740993",
                                 "9007199254740995",
                                 "1e23",
                                 "-0.0",
                                 "0e999999999999999999999",
                                 "1e-999999999999999999999",
                                 "2.4703282292062327e-324",
                                 "2.4703282292062328e-324",
                                 "2.2250738585072011e-308",
                                 "1.7976931348623158e308",
                                 "18446744073709551616",
                                 "0.000000000000000000000000000001",
                                 "0.99999999999999999999"};
    static double expected[SAMPLES];
    FILE *file = fopen("v.txt", "w");
    require(file, "cannot create a file");
    for (int i = 0; i < SAMPLES; i++) {
        char text[1024];
        const double value = random_double(i);
        const long double tie = ((long double)value + nextafter(value, 0)) / 2;
        if (i < (int)(sizeof edges / sizeof *edges))
            snprintf(text, sizeof text, "%s", edges[i]);
        else if (i % 101 == 0) /* an exact tie, which every other time a digit far away breaks */
            sprintf(text, "%.900Le", tie), strchr(text, 'e')[-1] = (char)('0' + i / 202 % 2);
        else
            sprintf(text, "%.*Lg", 1 + (int)(lrand48() % 30), i % 3 ? tie : value);
        expected[i] = strtod(text, NULL);
        fprintf(file, "%s\n", text);
    }
    fclose(file);
    assert_holds("v.txt", expected, SAMPLES);
}

static void what_is_written_reads_back_exactly(void **state)
{
    (void)state;
    static double values[SAMPLES] = {0, -0.0, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 1e15, 1e22, 1e23};
    int count = 8;
    for (int power = -1074; power < 1024; power++)
        values[count++] = ldexp(1, power);
    for (int power = -320; power <= 308; power++) {
        values[count++] = nextafter(pow(10, power), 0);
        values[count++] = pow(10, power);
    }
    for (; count < SAMPLES; count++)
        values[count] = random_double(count);
    for (const char *const *path = (const char *[]){"v.npy", "v.mtx", "v.txt", NULL}; *path; path++) {
        assert_ok(yoke_array_write_vector(*path, &(yoke_array){{1, {SAMPLES}}, YOKE_FLOAT64, values}));
        assert_holds(*path, values, SAMPLES);
    }
    char *text = read_file("v.txt", NULL), *next = text;
    for (int i = 0; i < SAMPLES; i++)
        assert_near(strtod(next, &next), values[i], 0);
    free(text);
}

static void the_extension_sets_the_format(void **state)
{
    (void)state;
    const yoke_array vector = {{1, {5}}, YOKE_FLOAT64, (double[]){0.1, -12.5, 0.00025, 3, 1.5e300}};
    for (const char *const *path = (const char *[]){"v.NPY", "v.mtx", "v", NULL}; *path; path++)
        assert_ok(yoke_array_write_vector(*path, &vector));
    assert_string_equal(run_command("cat v").out, "0.1\n-12.5\n0.00025\n3\n1.5e+300\n");
    assert_string_equal(run_command("head -3 v.mtx").out,
                        "%%MatrixMarket matrix array real general\n5 1\n0.1\n");
    assert_string_equal(run_command("head -c 6 v.NPY").out, "\x93NUMPY");
}

/* Turkish has a decimal comma, and its capital I is not that of i. */
static void the_hosts_locale_changes_nothing(void **state)
{
    (void)state;
    run_command("localedef -i tr_TR -f ISO-8859-9 ./host");
    char folder[PATH_MAX];
    setenv("LOCPATH", realpath(".", folder), 1);
    if (!setlocale(LC_ALL, "host"))
        skip_because("localedef cannot build a Turkish locale; install the package locales");
    assert_string_equal(localeconv()->decimal_point, ",");
    const char text[] = "%%MATRIXMARKET MATRIX ARRAY REAL GENERAL\n2 1\n1.5\n9007199254740993.0\n";
    double expected[] = {1.5, 9007199254740992};
    write_file("v.mtx", text, strlen(text));
    assert_holds("v.mtx", expected, 2);
    assert_ok(yoke_array_write_vector("v.txt", &(yoke_array){{1, {1}}, YOKE_FLOAT64, expected}));
    assert_string_equal(run_command("cat v.txt").out, "1.5\n");
    setlocale(LC_ALL, "C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_same_vector),
        cmocka_unit_test(what_is_not_a_vector_is_refused),
        cmocka_unit_test(numbers_are_rounded_as_strtod_rounds_them),
        cmocka_unit_test(what_is_written_reads_back_exactly),
        cmocka_unit_test(the_extension_sets_the_format),
        cmocka_unit_test(the_hosts_locale_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
