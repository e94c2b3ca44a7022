/* Finds a CSV file's header and delimiter, and turns the rows below into numbers and texts. */
#include <yoke/table.h>

#include "src/io/csv_rows.h"
#include "src/io/input.h"
#include "src/io/number.h"
#include "src/io/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FILE_BYTES = 1 << 27 };

struct yoke_table {
    struct csv_rows csv;
    int column_count;
    int64_t count;
    const struct csv_row **rows; /* the data, among csv.rows */
    double *numbers;             /* [count][column_count] */
    int64_t position[];          /* of each column in the file; -1 if it is absent */
};

struct reader {
    const char *path;
    const yoke_column *columns;
    yoke_table *table;
    const struct csv_row *header;
    char delimiter;
    bool saw_point, saw_comma; /* a number that can be read only with that decimal mark */
};

#define BAD_LINE(reader, line, format, ...) \
    YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": " format, (reader)->path, line, ##__VA_ARGS__)

/* A pipe has no size to ask for, so the limit is found by reading. */
static yoke_status read_stream(const char *path, FILE *file, char **text)
{
    struct stat facts;
    size_t size = 0;
    bool is_too_large = fstat(fileno(file), &facts) == 0 && facts.st_size > MAX_FILE_BYTES;
    for (size_t room = 4096; !is_too_large && !feof(file); room *= 2) {
        char *larger = realloc(*text, room + 2);
        if (!larger)
            return out_of_memory(path);
        *text = larger;
        size += fread(larger + size, 1, room + 1 - size, file);
        larger[size] = '\0';
        if (ferror(file))
            return input_failure(path);
        if (strlen(larger) < size)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is not UTF-8 text; save it as \"CSV UTF-8\"", path);
        is_too_large = size > MAX_FILE_BYTES;
    }
    if (is_too_large)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is larger than a table's limit of %d MiB", path,
                         MAX_FILE_BYTES >> 20);
    return size > 0 ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is empty", path);
}

/* The caller frees `*text` whether or not this succeeds. */
static yoke_status read_text(const char *path, char **text)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return input_failure(path);
    const yoke_status status = read_stream(path, file, text);
    fclose(file);
    return status;
}

/* Case does not count, nor the "# " that numpy.savetxt puts before a header. */
static bool is_heading(const char *cell, const char *name)
{
    return strcasecmp(cell + strspn(cell, "# "), name) == 0;
}

/* Sets the columns' positions as if `row` were the header, and counts those that it has. */
static int locate_columns(const struct reader *reader, const struct csv_row *row)
{
    int found = 0;
    for (int column = 0; column < reader->table->column_count; column++) {
        int64_t position = row->count - 1;
        while (position >= 0 && !is_heading(row->cells[position], reader->columns[column].name))
            position--;
        reader->table->position[column] = position;
        found += position >= 0;
    }
    return found;
}

static yoke_status explain_header(const struct reader *reader, int64_t line, const char *absent)
{
    if (absent)
        (void)BAD_LINE(reader, line, "the header has no column '%s'; it needs ", absent);
    else
        yoke_error_set("%s: has no header; add the line ", reader->path);
    for (int column = 0; column < reader->table->column_count; column++)
        yoke_error_set("%s%s%s", yoke_error_message(), column ? "," : "", reader->columns[column].name);
    return YOKE_ERROR_INPUT;
}

/* The header is the first row that has every column, and the delimiter is the one that makes it so. */
static yoke_status find_header(struct reader *reader, const char *text)
{
    yoke_table *table = reader->table;
    int most_found = 0;
    int64_t likeliest_line = 0;
    const char *absent = NULL;
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        csv_rows_free(&table->csv);
        if (!csv_rows_parse(text, *delimiter, &table->csv))
            return out_of_memory(reader->path);
        for (int64_t i = 0; i < table->csv.count; i++) {
            const int found = locate_columns(reader, &table->csv.rows[i]);
            if (found == table->column_count) {
                reader->header = &table->csv.rows[i];
                reader->delimiter = *delimiter;
                return YOKE_OK;
            }
            for (int column = 0; found > most_found && column < table->column_count; column++)
                if (table->position[column] < 0) {
                    most_found = found;
                    likeliest_line = table->csv.rows[i].line;
                    absent = reader->columns[column].name;
                }
        }
    }
    return explain_header(reader, likeliest_line, absent);
}

static yoke_status check_header(const struct reader *reader)
{
    for (int column = 0; column < reader->table->column_count; column++)
        for (int64_t earlier = 0; earlier < reader->table->position[column]; earlier++)
            if (is_heading(reader->header->cells[earlier], reader->columns[column].name))
                return BAD_LINE(reader, reader->header->line, "the header has two columns '%s'",
                                reader->columns[column].name);
    return YOKE_OK;
}

static bool repeats_header(const struct reader *reader, const struct csv_row *row)
{
    for (int column = 0; column < reader->table->column_count; column++)
        if (!is_heading(csv_cell(row, reader->table->position[column]), reader->columns[column].name))
            return false;
    return true;
}

static bool has_a_number(const struct reader *reader, const struct csv_row *row)
{
    for (int column = 0; column < reader->table->column_count; column++) {
        const char *cell = csv_cell(row, reader->table->position[column]);
        if (reader->columns[column].type == YOKE_COLUMN_NUMBER &&
            !(isnan(number_with_mark(cell, '.')) && isnan(number_with_mark(cell, ','))))
            return true;
    }
    return false;
}

static yoke_status check_width(const struct reader *reader, const struct csv_row *row)
{
    int64_t headings = reader->header->count;
    while (!*reader->header->cells[headings - 1])
        headings--;
    for (int64_t i = headings; i < row->count; i++)
        if (*row->cells[i])
            return BAD_LINE(reader, row->line,
                            "has more cells than the header's %" PRId64
                            "; put quotes around any that hold '%c'",
                            headings, reader->delimiter);
    return YOKE_OK;
}

static yoke_status select_rows(const struct reader *reader)
{
    yoke_table *table = reader->table;
    if (table->csv.unclosed_line)
        return BAD_LINE(reader, table->csv.unclosed_line, "a quote is never closed");
    for (const struct csv_row *row = reader->header + 1; row < table->csv.rows + table->csv.count; row++) {
        if (row->starts_with_hash && has_a_number(reader, row))
            return BAD_LINE(reader, row->line,
                            "'%s' may be a comment or data; delete the line, or put quotes around that cell",
                            row->cells[0]);
        if (row->starts_with_hash || repeats_header(reader, row))
            continue;
        YOKE_TRY(check_width(reader, row));
        if (!make_room(&table->rows, table->count, sizeof *table->rows))
            return out_of_memory(reader->path);
        table->rows[table->count++] = row;
    }
    return table->count > 0 ? YOKE_OK : BAD_LINE(reader, reader->header->line, "no rows follow the header");
}

static yoke_status check_cell(struct reader *reader, int64_t row, int column)
{
    const char *cell = yoke_table_text(reader->table, row, column), *name = reader->columns[column].name;
    const int64_t line = yoke_table_line(reader->table, row);
    if (!is_utf8(cell))
        return BAD_LINE(reader, line, "the cell in column '%s' is not UTF-8; save the file as \"CSV UTF-8\"",
                        name);
    if (reader->columns[column].type == YOKE_COLUMN_TEXT)
        return YOKE_OK;
    if (!*cell)
        return BAD_LINE(reader, line, "has no value in column '%s'", name);
    const bool no_point = isnan(number_with_mark(cell, '.')), no_comma = isnan(number_with_mark(cell, ','));
    if (no_point && no_comma)
        return BAD_LINE(reader, line, "'%.60s' in column '%s' is not a finite number", cell, name);
    reader->saw_point |= no_comma;
    reader->saw_comma |= no_point;
    return YOKE_OK;
}

/* 1,234 and 1.234 can each be read in two ways. The file's other numbers decide, or else its delimiter. */
static yoke_status convert_cell(struct reader *reader, int64_t row, int column)
{
    if (reader->columns[column].type == YOKE_COLUMN_TEXT)
        return YOKE_OK;
    const char *cell = yoke_table_text(reader->table, row, column);
    const double by_point = number_with_mark(cell, '.'), by_comma = number_with_mark(cell, ',');
    double *value = &reader->table->numbers[row * reader->table->column_count + column];
    const bool plain = !reader->saw_comma && reader->delimiter != ';' && !strchr(cell, ',');
    if (isnan(by_point) || isnan(by_comma) || by_point == by_comma)
        *value = isnan(by_point) ? by_comma : by_point;
    else if (reader->saw_point != reader->saw_comma || plain)
        *value = reader->saw_comma ? by_comma : by_point;
    else
        return BAD_LINE(
            reader, yoke_table_line(reader->table, row),
            "'%s' in column '%s' may be %.15g or %.15g; write numbers with a decimal point and no "
            "thousands separator, between commas",
            cell, reader->columns[column].name, by_point, by_comma);
    return YOKE_OK;
}

static yoke_status for_each_cell(struct reader *reader, yoke_status (*visit)(struct reader *, int64_t, int))
{
    for (int64_t row = 0; row < reader->table->count; row++)
        for (int column = 0; column < reader->table->column_count; column++)
            YOKE_TRY(visit(reader, row, column));
    return YOKE_OK;
}

static yoke_status parse(struct reader *reader, const char *text)
{
    yoke_table *table = reader->table;
    YOKE_TRY(find_header(reader, strncmp(text, "\ufeff", 3) == 0 ? text + 3 : text));
    YOKE_TRY(check_header(reader));
    YOKE_TRY(select_rows(reader));
    table->numbers = calloc(table->count * table->column_count, sizeof *table->numbers);
    if (!table->numbers)
        return out_of_memory(reader->path);
    YOKE_TRY(for_each_cell(reader, check_cell));
    return for_each_cell(reader, convert_cell);
}

yoke_status yoke_table_read(const char *path, const yoke_column *columns, int column_count,
                            yoke_table **result)
{
    *result = NULL;
    if (column_count < 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: no columns were asked for", path);
    yoke_table *table = calloc(1, sizeof *table + column_count * sizeof *table->position);
    if (!table)
        return out_of_memory(path);
    table->column_count = column_count;
    char *text = NULL;
    yoke_status status = read_text(path, &text);
    if (status == YOKE_OK)
        status = parse(&(struct reader){.path = path, .columns = columns, .table = table}, text);
    free(text);
    if (status == YOKE_OK)
        *result = table;
    else
        yoke_table_free(table);
    return status;
}

void yoke_table_free(yoke_table *table)
{
    if (!table)
        return;
    csv_rows_free(&table->csv);
    free(table->rows);
    free(table->numbers);
    free(table);
}

int64_t yoke_table_rows(const yoke_table *table)
{
    return table->count;
}

double yoke_table_number(const yoke_table *table, int64_t row, int column)
{
    return table->numbers[row * table->column_count + column];
}

const char *yoke_table_text(const yoke_table *table, int64_t row, int column)
{
    return csv_cell(table->rows[row], table->position[column]);
}

int64_t yoke_table_line(const yoke_table *table, int64_t row)
{
    return table->rows[row]->line;
}
