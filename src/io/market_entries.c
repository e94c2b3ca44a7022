/* Reads the entries of a Matrix Market file, or the numbers of a text file, on several threads. */
#include "src/io/market.h"

#include "codelets/host_memory.h"
#include "src/io/decimal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_PIECE_BYTES = 1 << 20 };

struct reading {
    const struct input *input;
    const struct market_header *header;
    int64_t start, stop;
    struct market_piece *piece;
    int64_t last_line; /* that has an entry; true only in the first piece */
};

static bool ends_word(char character)
{
    return is_blank(character) || is_line_end(character);
}

static yoke_status explain_index(struct lines *lines, const char *axis, int64_t size)
{
    const struct word word = lines_take_word(lines);
    char *end;
    const long long index = strtoll(word.text, &end, 10);
    if (!*word.text)
        return BAD_TEXT(lines, "the entry has no %s", axis);
    if (*end)
        return BAD_TEXT(lines, "expected a %s as a whole number between spaces, not '%s'", axis, word.text);
    return BAD_TEXT(lines, "%s %s is outside 1..%" PRId64 "%s", axis, word.text, size,
                    index == 0 ? "; Matrix Market counts from 1" : "");
}

static inline yoke_status take_index(struct lines *lines, const char *axis, int64_t size, int32_t *index)
{
    const char *text = lines->next + (*lines->next == '+');
    int64_t whole = 0;
    for (; is_digit(*text) && whole <= size; text++)
        whole = 10 * whole + (*text - '0');
    if (whole < 1 || whole > size || !ends_word(*text))
        return explain_index(lines, axis, size);
    *index = (int32_t)(whole - 1);
    lines->next = skip_blanks(text);
    return YOKE_OK;
}

static yoke_status explain_value(struct lines *lines, bool overflowed)
{
    const struct word word = lines_take_word(lines);
    if (!*word.text)
        return BAD_TEXT(lines, "the entry has no value");
    char *end;
    if (overflowed || (!isfinite(strtod(word.text, &end)) && !*end))
        return BAD_TEXT(lines, "the value '%s' is not finite%s", word.text,
                        overflowed ? " in double precision" : "");
    return BAD_TEXT(lines, "the value '%s' is not a number; %s", word.text,
                    *word.text == '#' ? "it is a spreadsheet's error"
                    : strpbrk(word.text, ",;")
                        ? "use a decimal point, and no commas or semicolons"
                        : "numbers look like -1.5e-3, and a comment starts with % or #");
}

static inline yoke_status take_value(struct lines *lines, double *value)
{
    const char *end = decimal_parse(lines->next, value);
    if (!end || !ends_word(*end) || !isfinite(*value))
        return explain_value(lines, end && ends_word(*end));
    lines->next = skip_blanks(end);
    return YOKE_OK;
}

/* A spreadsheet's column may have quotes around each number, or a separator after it. */
static yoke_status take_cell(struct lines *lines, double *value)
{
    const bool quoted = *lines->next == '"';
    const char *end = decimal_parse(lines->next + quoted, value);
    end = end && (!quoted || *end == '"') ? end + quoted + strspn(end + quoted, ",; \t") : NULL;
    if (!end || !is_line_end(*end) || !isfinite(*value))
        return take_value(lines, value);
    lines->next = end;
    return YOKE_OK;
}

static inline yoke_status take_entry(struct lines *lines, const struct market_header *header,
                                     struct market_entry *entry)
{
    *entry = (struct market_entry){.value = 1};
    if (header->index_count > 0)
        YOKE_TRY(take_index(lines, "row", header->rows, &entry->row));
    if (header->index_count > 1)
        YOKE_TRY(take_index(lines, "column", header->columns, &entry->column));
    if (!header->pattern)
        YOKE_TRY(header->plain ? take_cell(lines, &entry->value) : take_value(lines, &entry->value));
    if (!is_line_end(*lines->next) && !is_comment(*lines->next))
        return BAD_TEXT(lines, "'%s' follows the entry; %s", lines_take_word(lines).text,
                        header->index_count == 0 ? "put one number on each line"
                        : header->pattern        ? "a pattern has no values"
                                                 : "each line has one real value");
    if (header->symmetry == MARKET_SKEW && header->index_count > 0 && entry->row == entry->column &&
        entry->value != 0)
        return BAD_TEXT(lines, "the entry is on the diagonal, which is zero in a skew-symmetric matrix");
    return YOKE_OK;
}

static yoke_status take_entries(struct lines *lines, const struct market_header *header,
                                struct market_piece *piece, int64_t *last_line)
{
    const int64_t most = header->plain ? INT32_MAX : header->entries;
    /* Room for all that could fit: only the pages that are used take memory. */
    const int64_t fitting = market_entries_fitting(header, lines->stop - lines->offset + 1);
    void *memory;
    if (host_allocate((1 + (fitting < most ? fitting : most)) * sizeof *piece->entries, &memory) != YOKE_OK)
        return out_of_memory(lines->input->path);
    piece->entries = memory;
    while (lines_next_data(lines)) {
        YOKE_TRY(take_entry(lines, header, &piece->entries[piece->count]));
        if (piece->count == most)
            return BAD_TEXT(lines, "there are more entries than the %" PRId64 " that %s", most,
                            header->plain ? "can be read" : "the header declares");
        piece->count++;
        *last_line = lines->number;
    }
    return lines->status;
}

static yoke_status read_piece(void *readings, int thread, struct range part)
{
    (void)part;
    struct reading *reading = (struct reading *)readings + thread;
    /* Local copies, as neighbouring threads' results share cache lines. */
    struct market_piece piece = {0};
    int64_t last_line = reading->header->end_line;
    struct lines lines;
    yoke_status status = lines_open(reading->input, reading->start, reading->stop, last_line, &lines);
    if (status == YOKE_OK)
        status = take_entries(&lines, reading->header, &piece, &last_line);
    lines_close(&lines);
    *reading->piece = piece;
    reading->last_line = last_line;
    return status;
}

/* With several pieces, only the status of a failure is right: they do not know their line numbers. */
static yoke_status read_pieces(const struct input *input, struct market *market, int piece_count)
{
    struct market_header *header = &market->header;
    struct reading readings[MAX_THREADS];
    int64_t start = header->end_offset;
    for (int i = 0; i < piece_count; i++) {
        int64_t stop = start + (input->bytes - start) / (piece_count - i);
        YOKE_TRY(lines_find_end(input, &stop));
        readings[i] = (struct reading){input, header, start, stop, .piece = &market->pieces[i]};
        start = stop;
    }
    YOKE_TRY(run_on_threads(piece_count, piece_count, read_piece, readings));
    int64_t count = 0, last_line = 0;
    for (int i = 0; i < piece_count; i++) {
        count += market->pieces[i].count;
        last_line = readings[i].last_line;
    }
    if (header->plain && count <= INT32_MAX)
        header->rows = header->entries = count;
    if (count != header->entries)
        return BAD_TEXT(&((struct lines){input, .number = last_line}),
                        "the file ends after %" PRId64 " of its %" PRId64 " entries; is it truncated?", count,
                        header->entries);
    return header->rows > 0 ? YOKE_OK : BAD_INPUT(input, "holds no numbers");
}

/* An array goes down each column in turn, from the top, the diagonal or just below it. */
static void place_array(struct market *market)
{
    const enum market_symmetry symmetry = market->header.symmetry;
    int32_t column = 0, row = symmetry == MARKET_SKEW;
    FOR_EACH_ENTRY (market) {
        entry->row = row;
        entry->column = column;
        if (++row == market->header.rows) {
            column++;
            row = symmetry ? column + (symmetry == MARKET_SKEW) : 0;
        }
    }
}

yoke_status market_entries_read(const struct input *input, struct market *market)
{
    const int piece_count = threads_for(input->bytes - market->header.end_offset, MIN_PIECE_BYTES);
    if (piece_count == 1 || read_pieces(input, market, piece_count) != YOKE_OK) {
        market_free(market);
        YOKE_TRY(read_pieces(input, market, 1));
    }
    if (market->header.index_count == 0)
        place_array(market);
    return YOKE_OK;
}

void market_free(struct market *market)
{
    for (int i = 0; i < MAX_THREADS; i++) {
        host_release(market->pieces[i].entries);
        market->pieces[i] = (struct market_piece){0};
    }
}
