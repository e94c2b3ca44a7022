/* Cuts CSV text into rows of cells with libcsv, and keeps count of the lines. */
#include "src/io/csv_rows.h"

#include "src/io/text.h"

#include <csv.h>
#include <string.h>

struct reader {
    struct csv_parser parser;
    struct csv_rows *rows;
    struct csv_row row;
    bool inside_row, has_text, out_of_memory;
};

static void free_row(struct csv_row *row)
{
    for (int64_t i = 0; i < row->count; i++)
        free(row->cells[i]);
    free(row->cells);
}

/* Spreadsheets leave no-break spaces around cells too. */
static char *trimmed_copy(const char *text, size_t size)
{
    for (size_t before = SIZE_MAX; size != before;) {
        before = size;
        for (const char *const *blank = (const char *[]){" ", "\t", "\r", "\n", "\u00a0", NULL}; *blank;
             blank++) {
            const size_t bytes = strlen(*blank);
            if (size >= bytes && memcmp(text, *blank, bytes) == 0) {
                text += bytes;
                size -= bytes;
            }
            if (size >= bytes && memcmp(text + size - bytes, *blank, bytes) == 0)
                size -= bytes;
        }
    }
    return strndup(text, size);
}

static void add_cell(void *bytes, size_t size, void *context)
{
    struct reader *reader = context;
    struct csv_row *row = &reader->row;
    char *cell =
        make_room(&row->cells, row->count, sizeof cell) ? trimmed_copy(size ? bytes : "", size) : NULL;
    if (!cell) {
        reader->out_of_memory = true;
        return;
    }
    if (row->count == 0)
        row->starts_with_hash = *cell == '#' && !reader->parser.quoted;
    reader->has_text |= *cell != '\0';
    row->cells[row->count++] = cell;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    struct reader *reader = context;
    struct csv_rows *rows = reader->rows;
    if (reader->has_text && make_room(&rows->rows, rows->count, sizeof *rows->rows)) {
        rows->rows[rows->count++] = reader->row;
    } else {
        reader->out_of_memory |= reader->has_text;
        free_row(&reader->row);
    }
    reader->row = (struct csv_row){0};
    reader->inside_row = reader->has_text = false;
}

bool csv_rows_parse(const char *text, char delimiter, struct csv_rows *rows)
{
    *rows = (struct csv_rows){0};
    struct reader reader = {.rows = rows};
    csv_init(&reader.parser, CSV_REPALL_NL);
    csv_set_delim(&reader.parser, delimiter);
    for (int64_t line = 1; *text && !reader.out_of_memory; line++) {
        const size_t length = strcspn(text, "\r\n");
        if (!reader.inside_row)
            reader.row.line = line;
        reader.inside_row = true;
        reader.out_of_memory |=
            csv_parse(&reader.parser, text, length, add_cell, end_row, &reader) != length ||
            csv_parse(&reader.parser, "\n", 1, add_cell, end_row, &reader) != 1;
        text += length;
        text += *text == '\r';
        text += *text == '\n';
    }
    rows->unclosed_line = reader.inside_row ? reader.row.line : 0;
    free_row(&reader.row);
    csv_free(&reader.parser);
    return !reader.out_of_memory;
}

void csv_rows_free(struct csv_rows *rows)
{
    for (int64_t i = 0; i < rows->count; i++)
        free_row(&rows->rows[i]);
    free(rows->rows);
    *rows = (struct csv_rows){0};
}
