/* Matrix Market files are read in every dialect, or refused with their line and cause. */
#include "tests/support/support.h"

#include <yoke/matrix_market.h>

#include <math.h>
#include <string.h>

#define BANNER(kind) "%%MatrixMarket matrix " kind "\n"
#define GENERAL BANNER("coordinate real general")

static yoke_status read_text(const char *text, yoke_csr *csr)
{
    write_file("a.mtx", text, strlen(text));
    return yoke_csr_read("a.mtx", csr);
}

/* `expected` is the dense matrix, row by row. Each row must also be sorted and without repeats. */
static void assert_reads(const char *text, int rows, int columns, const double *expected)
{
    yoke_csr csr;
    assert_ok(read_text(text, &csr));
    assert_int_equal(csr.rows, rows);
    assert_int_equal(csr.columns, columns);
    const int32_t *starts = csr.row_starts, *indices = csr.column_indices;
    for (int row = 0; row < rows; row++) {
        int32_t next = starts[row];
        for (int column = 0; column < columns; column++) {
            const bool stored = next < starts[row + 1] && indices[next] == column;
            assert_near(stored ? csr.values[next++] : 0, expected[row * columns + column], 0);
        }
        assert_int_equal(next, starts[row + 1]);
    }
    yoke_csr_free(&csr);
}

static void assert_refused(const char *text, const char *message)
{
    yoke_csr csr;
    assert_fails(read_text(text, &csr), YOKE_ERROR_INPUT, message);
    assert_null(csr.row_starts);
}

static void every_spelling_gives_the_same_matrix(void **state)
{
    (void)state;
    const char *const spellings[] = {
        GENERAL "2 3 3\n1 1 1.5\n1 3 -200\n2 2 0.25\n",
        GENERAL "2 3 5\n2 2 1\n1 3 -200\n2 2 -0.5\n1 1 1.5\n2 2 -.25",
        GENERAL "2 3 3\n1 1 0.15D+01\n1 3 -2d2\n2 2 +25.E-2\n",
        "\xef\xbb\xbf%%MatrixMarket matrix coordinate real general\r\n2 3 3\r\n1 1 1.5\r\n1 3 -200\r\n2 2 "
        ".25\r\n",
        "%%MatrixMarket matrix coordinate real general\r%\r2 3 3\r1 1 1.5\r1 3 -200\r2 2 .25\r",
        "\n% mine\n%matrixmarket MATRIX Coordinate DOUBLE General \n\n 2\t3 3 \n1 1 1.5 % one\n#\n1\t3 "
        "-200\n2 2 .25\n\n",
        BANNER("array real general") "2 3\n1.5\n0\n0\n.25\n-200\n0\n",
    };
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        assert_reads(spellings[i], 2, 3, (double[]){1.5, 0, -200, 0, 0.25, 0});
}

static void one_triangle_is_mirrored(void **state)
{
    (void)state;
    const double symmetric[] = {1, 2, 3, 2, 0, 4, 3, 4, 5}, skew[] = {0, -2, -3, 2, 0, -4, 3, 4, 0};
    assert_reads(BANNER("coordinate integer symmetric") "3 3 5\n1 1 1\n2 1 2\n3 1 3\n3 2 4\n3 3 5\n", 3, 3,
                 symmetric);
    assert_reads(BANNER("coordinate real hermitian") "3 3 5\n1 1 1\n1 2 2\n3 1 3\n2 3 4\n3 3 5\n", 3, 3,
                 symmetric);
    assert_reads(BANNER("array real symmetric") "3 3\n1\n2\n3\n0\n4\n5\n", 3, 3, symmetric);
    assert_reads(BANNER("coordinate real skew-symmetric") "3 3 3\n2 1 2\n1 3 -3\n3 2 4\n", 3, 3, skew);
    assert_reads(BANNER("array real skew-symmetric") "3 3\n2\n3\n4\n", 3, 3, skew);
    assert_reads(BANNER("coordinate pattern symmetric") "2 2 2\n2 1\n2 2\n", 2, 2, (double[]){0, 1, 1, 1});
}

static void a_bad_file_gets_its_line_and_cause(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"", "a.mtx: is empty"},
        {"2 2 1\n1 1 1\n", "a.mtx:1: the banner is missing"},
        {"\xff\xfe%", "UTF-16 text; save it as UTF-8"},
        {"\x1f\x8b\x08", "gunzip"},
        {BANNER("coordinate complex general") "1 1 1\n1 1 1 0\n", "a.mtx:1: the values are complex"},
        {BANNER("coordinate real") "1 1 1\n1 1 1\n", "a.mtx:1: the banner has '' where it needs general"},
        {BANNER("array pattern general") "1 1\n", "a.mtx:1: the banner says both array and pattern"},
        {GENERAL "% nothing\n", "a.mtx:1: no line of sizes"},
        {GENERAL "2 2\n1 1 1\n", "a.mtx:2: the line of sizes lacks the number of entries"},
        {GENERAL "-2 2 1\n1 1 1\n", "a.mtx:2: claims -2 rows"},
        {BANNER("array real general") "2 2 4\n1\n2\n3\n4\n", "a.mtx:2: '4' follows the sizes"},
        {BANNER("coordinate real symmetric") "2 3 1\n1 1 1\n", "a.mtx:2: the matrix is 2 by 3"},
        {GENERAL "2 2 1\r\n\r\n3 1 1\r\n", "a.mtx:4: row 3 is outside 1..2"},
        {GENERAL "2 2 1\r\r1 0 1\r", "a.mtx:4: column 0 is outside 1..2; Matrix Market counts from 1"},
        {GENERAL "2 2 1\n18446744073709551617 1 1\n", "a.mtx:3: row 18446744073709551617 is outside"},
        {GENERAL "2 2 1\n1,1,1.0\n", "a.mtx:3: expected a row"},
        {GENERAL "2 2 2\n1 1 1.0000\n2 2\n", "a.mtx:4: the entry has no value"},
        {GENERAL "2 2 1\n1 1 1 0\n", "a.mtx:3: '0' follows the entry"},
        {GENERAL "2 2 1\n1 1 1,5\n", "a.mtx:3: the value '1,5' is not a number; use a decimal point"},
        {GENERAL "2 2 1\n1 1 1e\n", "a.mtx:3: the value '1e' is not a number"},
        {GENERAL "2 2 1\n1 1 \033[2J\n", "the value '\\x1b[2J' is not a number"},
        {GENERAL "2 2 1\n1 1 NaN\n", "a.mtx:3: the value 'NaN' is not finite"},
        {GENERAL "2 2 1\n1 1 -2e308\n", "a.mtx:3: the value '-2e308' is not finite"},
        {GENERAL "2 2 2\n1 2 1e308\n1 2 1e308\n", "the sum of the entries at (1, 2) is not finite"},
        {GENERAL "2 2 2\n1 1 1.000000\n\n", "a.mtx:3: the file ends after 1 of its 2 entries"},
        {GENERAL "2 2 1\n1 1 1\n2 2 1\n", "a.mtx:4: there are more entries than the 1"},
        {BANNER("coordinate real skew-symmetric") "2 2 1\n2 2 1\n", "a.mtx:3: the entry is on the diagonal"},
        {BANNER("coordinate real symmetric") "2 2 2\n1 2 1\n2 1 1\n", "lists both triangles"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(cases[i][0], cases[i][1]);
}

/* These messages come from the header's checks, which precede every allocation that its sizes set. */
static void an_absurd_size_is_refused_from_the_header(void **state)
{
    (void)state;
    assert_refused(GENERAL "99999999999999999999 2 1\n1 1 1\n", "a.mtx:2: claims 99999999999999999999 rows");
    assert_refused(GENERAL "2 2 4000000000000\n1 1 1\n", "a.mtx:2: claims 4000000000000 entries, outside");
    assert_refused(GENERAL "2 2 2000000000\n1 1 1\n", "a.mtx:2: claims 2000000000 entries, but only 7 bytes");
    assert_refused(GENERAL "2000000000 2 1\n1 1 1\n", "a.mtx:2: claims 2000000000 rows for 1 entries");
    assert_refused(GENERAL "2 1000101 1\n1 1 1\n", "a.mtx:2: claims 1000101 columns for 1 entries");
    assert_refused(BANNER("array real general") "2000000000 2000000000\n1\n",
                   "claims 4000000000000000000 entries");
    yoke_csr csr;
    assert_ok(read_text(GENERAL "1000100 2 1\n1 1 1\n", &csr));
    yoke_csr_free(&csr);
}

enum { ROWS = 300, COLUMNS = 1000, ENTRIES = ROWS * COLUMNS };

/* Megabytes of entries in a scrambled order, where entry k of the dense matrix is k + 0.5. */
static char *large_file(const char *line_end, int bad_entry)
{
    char *text = malloc(32 * ENTRIES), *next = text;
    require(text, "no memory");
    next += sprintf(next, "%s%d %d %d%s", GENERAL, ROWS, COLUMNS, ENTRIES, line_end);
    for (int64_t i = 0; i < ENTRIES; i++) {
        const int k = (int)(i * 7919 % ENTRIES);
        next += sprintf(next, "%d %d %d.5%s", i == bad_entry ? ROWS + 1 : k / COLUMNS + 1, k % COLUMNS + 1, k,
                        line_end);
    }
    return text;
}

static void a_large_file_is_read_whole_and_its_lines_are_counted(void **state)
{
    (void)state;
    static double expected[ENTRIES];
    for (int k = 0; k < ENTRIES; k++)
        expected[k] = k + 0.5;
    for (const char *const *line_end = (const char *[]){"\n", "\r\n", "\r", NULL}; *line_end; line_end++) {
        char *text = large_file(*line_end, -1);
        assert_reads(text, ROWS, COLUMNS, expected);
        memset(text + 1000, '1', 300000);
        assert_refused(text, "the line is longer than");
        free(text);
        text = large_file(*line_end, 290000);
        assert_refused(text, "a.mtx:290003: row 301 is outside 1..300");
        free(text);
    }
}

static void any_csr_is_written(void **state)
{
    (void)state;
    const double values[] = {0.1, -3, 1e-30};
    const yoke_csr forms[] = {
        {2, 3, (int32_t[]){0, 2, 3}, (int32_t[]){2, 0, 1}, values, .one_based = false},
        {2, 3, (int64_t[]){1, 3, 4}, (int64_t[]){3, 1, 2}, values, .wide_indices = true, .one_based = true}};
    for (int i = 0; i < 2; i++) {
        assert_ok(yoke_csr_write("a.mtx", &forms[i]));
        assert_string_equal(run_command("cat a.mtx").out, GENERAL "2 3 3\n1 3 0.1\n1 1 -3\n2 2 1e-30\n");
    }
}

/* Threads print it in waves, and in the middle ones some have only empty rows. */
static void a_large_matrix_reads_back_and_its_first_bad_entry_is_named(void **state)
{
    (void)state;
    enum { LONG = 200000 };
    static int32_t starts[LONG + 1], columns[ENTRIES];
    static double values[ENTRIES];
    int32_t count = 0;
    for (int row = 0; row < LONG; starts[++row] = count)
        for (int k = 0; (row < 60000 || row >= 160000) && k <= row % 5; k++, count++) {
            columns[count] = row % 7 + 9 * k;
            values[count] = sin(count + 1);
        }
    const yoke_csr written = {LONG, 50, starts, columns, .values = values};
    yoke_csr csr;
    assert_ok(yoke_csr_write("a.mtx", &written));
    assert_ok(yoke_csr_read("a.mtx", &csr));
    assert_memory_equal(csr.row_starts, starts, sizeof starts);
    assert_memory_equal(csr.column_indices, columns, sizeof columns);
    assert_memory_equal(csr.values, values, sizeof values);
    yoke_csr_free(&csr);
    columns[starts[LONG - 1]] = 50;
    assert_fails(yoke_csr_write("a.mtx", &written), YOKE_ERROR_INPUT, "entry (199999, 50) is outside");
    values[starts[49000]] = values[starts[35000]] = INFINITY;
    assert_fails(yoke_csr_write("a.mtx", &written), YOKE_ERROR_INPUT, "entry (35000, 0) is not finite");
}

static void a_bad_csr_leaves_the_earlier_file(void **state)
{
    (void)state;
    write_file("a.mtx", "earlier", 7);
    yoke_csr csr = {2, .row_starts = (int32_t[]){0, 1, 2}, (int32_t[]){0, 2}, (double[]){1, 1}};
    assert_fails(yoke_csr_write("a.mtx", &csr), YOKE_ERROR_INPUT, "entry (1, 2) is outside the matrix");
    csr.values = (double[]){NAN, 1};
    assert_fails(yoke_csr_write("a.mtx", &csr), YOKE_ERROR_INPUT, "entry (0, 0) is not finite");
    csr.row_starts = (int32_t[]){0, 9, 2};
    assert_fails(yoke_csr_write("a.mtx", &csr), YOKE_ERROR_INPUT, "row_starts is out of order");
    assert_string_equal(run_command("cat a.mtx").out, "earlier");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_matrix),
        cmocka_unit_test(one_triangle_is_mirrored),
        cmocka_unit_test(a_bad_file_gets_its_line_and_cause),
        cmocka_unit_test(an_absurd_size_is_refused_from_the_header),
        cmocka_unit_test(a_large_file_is_read_whole_and_its_lines_are_counted),
        cmocka_unit_test(any_csr_is_written),
        cmocka_unit_test(a_large_matrix_reads_back_and_its_first_bad_entry_is_named),
        cmocka_unit_test(a_bad_csr_leaves_the_earlier_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
