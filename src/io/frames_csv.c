/* Finds the block of numbers in a text file that a camera or a spreadsheet saved, and reads it as a frame. */
#include "src/io/csv_rows.h"
#include "src/io/decimal.h"
#include "src/io/frames.h"
#include "src/io/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES (1 << 28)
#define DELIMITERS ";\t|, "

struct reader {
    const char *path;
    char *text;
    char delimiter, mark;
    struct csv_rows csv;
    int64_t top, bottom, left, right; /* of the block, each just within it */
};

#define BAD_LINE(reader, row, format, ...) \
    YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": " format, (reader)->path, (row)->line, ##__VA_ARGS__)

/* NaN if it is not a number. */
static double cell_number(const char *cell, char mark)
{
    char plain[DECIMAL_BYTES + DECIMAL_LOOKAHEAD] = "";
    size_t length = 0;
    for (; cell[length] && length < DECIMAL_BYTES - 1; length++)
        plain[length] = cell[length] == mark ? '.' : cell[length] == '.' ? '?' : cell[length];
    double value;
    const bool is_plain =
        !cell[length] && !strpbrk(plain + 1, "+-") && decimal_parse(plain, &value) == plain + length;
    return is_plain ? value : number_with_mark(cell, mark);
}

static bool means_missing(const char *cell)
{
    static const char *const words[] = {"nan", "-nan", "inf",   "-inf",    "#N/A",   "N/A",
                                        "NA",  "null", "#NUM!", "#VALUE!", "#DIV/0!"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

static bool is_value(const char *cell)
{
    const char mark = strchr(cell, ',') ? ',' : '.';
    return !isnan(cell_number(cell, mark)) || !isnan(cell_number(cell, '.')) || means_missing(cell);
}

static int64_t count_values(const struct csv_row *row)
{
    int64_t count = 0;
    for (int64_t i = 0; i < row->count; i++)
        count += is_value(row->cells[i]);
    return count;
}

/* Columns that are lined up with spaces have several between them. */
static bool parse_rows(char *text, char delimiter, struct csv_rows *rows)
{
    char *end = text;
    for (const char *next = text; delimiter == ' ' && *next; next++)
        if (*next != ' ' || (end > text && !strchr(" \r\n", end[-1])))
            *end++ = *next;
    if (delimiter == ' ')
        *end = '\0';
    return csv_rows_parse(text, delimiter, rows);
}

static char *copy_line_with_most_digits(const char *text)
{
    const char *best = text;
    size_t most = 0;
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        const char *start = line;
        size_t digits = 0;
        for (; *line && *line != '\r' && *line != '\n'; line++)
            digits += is_digit(*line);
        best = digits >= most ? start : best;
        most = digits >= most ? digits : most;
    }
    return strndup(best, strcspn(best, "\r\n"));
}

/* The delimiter is the first that cuts the line with the most digits mostly into numbers. */
static yoke_status find_delimiter(struct reader *reader, const char *text)
{
    char *line = copy_line_with_most_digits(text);
    bool has_memory = line;
    for (const char *delimiter = DELIMITERS; *delimiter && has_memory && !reader->delimiter; delimiter++) {
        struct csv_rows rows;
        has_memory = parse_rows(line, *delimiter, &rows);
        const int64_t values = has_memory && rows.count ? count_values(rows.rows) : 0;
        int64_t filled = 0;
        for (int64_t i = 0; values > 0 && i < rows.rows->count; i++)
            filled += *rows.rows->cells[i] != '\0';
        if (values > 1 && 2 * values > filled &&
            (*delimiter != ',' || !strchr(line, ' ') || values + 1 >= filled))
            reader->delimiter = *delimiter;
        csv_rows_free(&rows);
    }
    free(line);
    if (!has_memory)
        return out_of_memory(reader->path);
    return reader->delimiter
               ? YOKE_OK
               : BAD_INPUT(reader, "has no rows of numbers between commas, semicolons, tabs or spaces");
}

/* A spreadsheet's row of totals or the like, which is as wide as the frame's. */
static bool is_summary(const struct csv_row *row)
{
    static const char *const labels[] = {"total", "sum", "mean", "average", "min", "max"};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        if (strncasecmp(row->cells[0], labels[i], strlen(labels[i])) == 0)
            return true;
    return false;
}

/* Titles and notes have at most half as many numbers as the frame's rows. */
static yoke_status find_block(struct reader *reader)
{
    const struct csv_rows *csv = &reader->csv;
    int64_t widest = 0;
    for (int64_t y = 0; y < csv->count; y++)
        if (csv->rows[y].count > widest && !csv->rows[y].starts_with_hash) {
            const int64_t values = count_values(&csv->rows[y]);
            widest = values > widest ? values : widest;
        }
    reader->bottom = csv->count - 1;
    while (reader->top < csv->count && 2 * count_values(&csv->rows[reader->top]) <= widest)
        reader->top++;
    while (reader->bottom > reader->top &&
           (2 * count_values(&csv->rows[reader->bottom]) <= widest || is_summary(&csv->rows[reader->bottom])))
        reader->bottom--;
    reader->left = INT64_MAX;
    for (const struct csv_row *row = csv->rows + reader->top; row <= csv->rows + reader->bottom; row++) {
        for (int64_t x = 0; x < row->count && x < reader->left; x++)
            reader->left = is_value(row->cells[x]) ? x : reader->left;
        for (int64_t x = row->count - 1; x > reader->right; x--)
            reader->right = is_value(row->cells[x]) ? x : reader->right;
    }
    return reader->left < reader->right ? YOKE_OK : BAD_INPUT(reader, "has no rows of numbers");
}

/* The first cell that only one mark can read decides; else, as in 55,125, the mark is what is written. */
static char find_mark(const struct reader *reader)
{
    char written = '.';
    for (const struct csv_row *row = reader->csv.rows + reader->top; row <= reader->csv.rows + reader->bottom;
         row++)
        for (int64_t x = reader->left; x < row->count; x++) {
            const char *mark = strpbrk(row->cells[x], ".,");
            if (!mark)
                continue;
            const bool by_point = !isnan(cell_number(row->cells[x], '.'));
            if (by_point != !isnan(cell_number(row->cells[x], ',')))
                return by_point ? '.' : ',';
            written = by_point ? *mark : written;
        }
    return written;
}

/* Whether the cells from (y, x) to the block's edge are 0, 1, 2... or 1, 2, 3..., as headings often are. */
static bool counts_up(const struct reader *reader, int64_t y, int64_t x, bool across)
{
    const int64_t count = across ? reader->right - x + 1 : reader->bottom - y + 1;
    const long first = count > 2 ? strtol(csv_cell(&reader->csv.rows[y], x), NULL, 10) : -1;
    for (int64_t i = 0; i < count; i++) {
        char expected[24];
        snprintf(expected, sizeof expected, "%" PRId64, first + i);
        if (first < 0 || first > 1 ||
            strcmp(csv_cell(&reader->csv.rows[across ? y : y + i], across ? x + i : x), expected) != 0)
            return false;
    }
    return true;
}

static void drop_headings(struct reader *reader)
{
    const int64_t top = reader->top, left = reader->left;
    reader->top += counts_up(reader, top, left, true) || counts_up(reader, top, left + 1, true);
    reader->left += counts_up(reader, reader->top, left, false);
}

static yoke_status convert_row(const struct reader *reader, const struct csv_row *row, float *values)
{
    if (row->count <= reader->right)
        return BAD_LINE(reader, row, "has %" PRId64 " cells, but other rows of the frame have %" PRId64,
                        row->count, reader->right + 1);
    for (int64_t x = reader->left; x <= reader->right; x++) {
        const char *cell = row->cells[x];
        *values = (float)cell_number(cell, reader->mark);
        if (isnan(*values++) && *cell && !means_missing(cell))
            return BAD_LINE(reader, row, "'%.60s' in cell %" PRId64 " is not a number with a decimal %s",
                            cell, x + 1, reader->mark == '.' ? "point" : "comma");
    }
    return YOKE_OK;
}

static yoke_status read_frame(struct reader *reader, const struct input *input, yoke_array *frame)
{
    YOKE_TRY(input_check_text(input, "a frame in text"));
    if (input->bytes > MAX_FILE_BYTES)
        return BAD_INPUT(input, "has %" PRId64 " bytes, and a frame in text may have %d", input->bytes,
                         MAX_FILE_BYTES);
    if (!(reader->text = calloc(input->bytes + 1, 1)))
        return out_of_memory(input->path);
    YOKE_TRY(input_read(input, 0, input->bytes, reader->text));
    char *text = reader->text + (strncmp(reader->text, "\ufeff", 3) == 0 ? 3 : 0);
    YOKE_TRY(find_delimiter(reader, text));
    if (!parse_rows(text, reader->delimiter, &reader->csv))
        return out_of_memory(input->path);
    if (reader->csv.unclosed_line)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": a quote is never closed", input->path,
                         reader->csv.unclosed_line);
    YOKE_TRY(find_block(reader));
    drop_headings(reader);
    reader->mark = find_mark(reader);
    const int64_t rows = reader->bottom - reader->top + 1, columns = reader->right - reader->left + 1;
    if (rows < 1)
        return BAD_INPUT(input, "has headings, but no rows of numbers");
    YOKE_TRY(yoke_array_create(&(yoke_shape){3, {1, rows, columns}}, YOKE_FLOAT32, frame));
    for (int64_t y = 0; y < rows; y++)
        YOKE_TRY(convert_row(reader, &reader->csv.rows[reader->top + y], (float *)frame->data + y * columns));
    return YOKE_OK;
}

yoke_status csv_frame_read(const struct input *input, yoke_array *frame)
{
    struct reader reader = {.path = input->path};
    const yoke_status status = read_frame(&reader, input, frame);
    csv_rows_free(&reader.csv);
    free(reader.text);
    return status;
}
