/* CSV tables as people save them: each gives the clean file's values, or a message with the line and cause.
 */
#include "tests/support/support.h"

#include <yoke/table.h>

#include <string.h>

static const yoke_column columns[] = {
    {"name", YOKE_COLUMN_TEXT}, {"seconds", YOKE_COLUMN_NUMBER}, {"bytes", YOKE_COLUMN_NUMBER}};

static yoke_status read_text(const char *text, yoke_table **table)
{
    write_file("t.csv", text, strlen(text));
    return yoke_table_read("t.csv", columns, 3, table);
}

static void every_way_of_saving_gives_the_same_table(void **state)
{
    (void)state;
    static const char *const files[] = {
        "name,seconds,bytes\nfc,0.5,2048\nconv,1.25,1048576\n",
        "\ufeffname,seconds,bytes\r\nfc,0.5,2048\r\nconv,1.25,1048576",
        "name,seconds,bytes\rfc,0.5,2048\rconv,1.25,1048576\r",
        "name;seconds;bytes\nfc;0,5;2.048\nconv;1,250;1.048.576\n",
        "name\tseconds\tbytes\nfc\t.5\t2 048\nconv\t1.25\t1\u202f048\u202f576\n",
        "sep=;\nname;seconds;bytes\nfc;5,0E-01;2048\nconv;1,25;1048576,00\n",
        "\"name\",\"seconds\",\"bytes\"\n\"fc\",\"0.5\",\"2,048\"\n\"conv\",\"1.250\",\"1,048,576\"\n",
        "Layers, by name\n\n,,,\nname,seconds,bytes,\nfc,0.5,2048,\n\nconv,1.25,1048576\n,,,\n",
        " Bytes , NAME ,note, Seconds\n2048, fc\u00a0,\"a,\nb\",+0.5\n1048576,conv,,1.25\n",
        "# name,seconds,bytes\nfc,5e-1,2.048e3\n# a remark, or two\nconv,1.25,1048576.0\n",
        "name,seconds,bytes\nfc,0.5,2048\nname,seconds,bytes\nconv,1.25,1048576\n",
        ",name,seconds,bytes\n0,fc,0.5,2048\n1,conv,1.25,1048576\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        yoke_table *table;
        assert_ok(read_text(files[i], &table));
        assert_int_equal(yoke_table_rows(table), 2);
        for (int row = 0; row < 2; row++) {
            assert_string_equal(yoke_table_text(table, row, 0), row ? "conv" : "fc");
            assert_near(yoke_table_number(table, row, 1), row ? 1.25 : 0.5, 0);
            assert_near(yoke_table_number(table, row, 2), row ? 1048576 : 2048, 0);
        }
        yoke_table_free(table);
    }
}

static void texts_stay_as_they_were_written(void **state)
{
    (void)state;
    yoke_table *table;
    assert_ok(read_text("name,seconds,bytes\n007,1,1\n\"#1 \"\"a\"\",\nb\",1,1\n\ncafé,1,1\n", &table));
    assert_string_equal(yoke_table_text(table, 0, 0), "007");
    assert_string_equal(yoke_table_text(table, 1, 0), "#1 \"a\",\nb");
    assert_string_equal(yoke_table_text(table, 2, 0), "café");
    assert_int_equal(yoke_table_line(table, 2), 6);
    yoke_table_free(table);
}

#define HEADER "name,seconds,bytes\n"

static void a_bad_table_is_refused_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "t.csv: is empty"},
        {"fc,0.5,2048\n", "t.csv: has no header; add the line name,seconds,bytes"},
        {"\nname;ms;bytes\nfc;1;2\n", "t.csv:2: the header has no column 'seconds'"},
        {"name,bytes,seconds,bytes\nfc,1,2,3\n", "t.csv:1: the header has two columns 'bytes'"},
        {HEADER, "t.csv:1: no rows follow"},
        {HEADER "fc,1,2\r\nconv,1\r\n", "t.csv:3: has no value in column 'bytes'"},
        {HEADER "fc,0,5,2048\n", "t.csv:2: has more cells than the header's 3"},
        {HEADER "fc,5 ms,2048\n", "t.csv:2: '5 ms' in column 'seconds' is not a finite number"},
        {HEADER "fc,nan,2048\n", "t.csv:2: 'nan'"},
        {HEADER "fc,1e999,2048\n", "t.csv:2: '1e999'"},
        {HEADER "fc,1,0x10\n", "t.csv:2: '0x10'"},
        {HEADER "fc,1,\"2,048\"\n", "t.csv:2: '2,048' in column 'bytes' may be 2048 or 2.048"},
        {"name;seconds;bytes\nfc;1;2.048\n", "t.csv:2: '2.048' in column 'bytes' may be 2.048 or 2048"},
        {HEADER "fc,1,2\n#conv,1,2\n", "t.csv:3: '#conv' may be a comment or data"},
        {HEADER "fc,1,2\n\"conv,1,2\nlast,1,2\n", "t.csv:3: a quote is never closed"},
        {HEADER "caf\xe9,1,2\n", "t.csv:2: the cell in column 'name' is not UTF-8"},
    };
    yoke_table *table;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(read_text(cases[i][0], &table), YOKE_ERROR_INPUT, cases[i][1]);
        assert_null(table);
    }
    write_file("wide.csv", "\xff\xfen\0a\0", 6);
    assert_fails(yoke_table_read("wide.csv", columns, 3, &table), YOKE_ERROR_INPUT, "wide.csv", "CSV UTF-8");
    assert_fails(yoke_table_read("absent.csv", columns, 3, &table), YOKE_ERROR_INPUT, "absent.csv",
                 "No such file");
    assert_fails(yoke_table_read(".", columns, 3, &table), YOKE_ERROR_INPUT, "Is a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_table),
        cmocka_unit_test(texts_stay_as_they_were_written),
        cmocka_unit_test(a_bad_table_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
