/* The header of a Matrix Market file: a banner of five words, comments, and a line of sizes. */
#include "src/io/market.h"

#include <yoke/sparse.h>

#include <stdlib.h>
#include <string.h>

/* Each row costs memory even if it is empty, so a file must hold entries in proportion. */
enum { FREE_ROWS = 1000000, ROWS_PER_ENTRY = 100 };

/* The banner's words are in any case. strcasecmp would follow the locale, and Turkish has its own I. */
static bool is_word(const char *typed, const char *lower_case)
{
    for (; *lower_case; typed++, lower_case++)
        if ((*typed | ' ') != *lower_case)
            return false;
    return !*typed;
}

/* `choices` ends with NULL, and `hint` names the usual ones. */
static yoke_status take_choice(struct lines *lines, const char *const *choices, const char *hint, int *choice)
{
    const struct word word = lines_take_word(lines);
    if (is_word(word.text, "complex"))
        return BAD_TEXT(lines, "the values are complex, and Yoke works with real numbers only");
    for (*choice = 0; choices[*choice]; ++*choice)
        if (is_word(word.text, choices[*choice]))
            return YOKE_OK;
    return BAD_TEXT(lines, "the banner has '%s' where it needs %s", word.text, hint);
}

static yoke_status parse_banner(struct lines *lines, struct market_header *header, bool *is_vector)
{
    int object, format, field, symmetry;
    YOKE_TRY(take_choice(lines, (const char *[]){"matrix", "vector", NULL}, "matrix or vector", &object));
    YOKE_TRY(
        take_choice(lines, (const char *[]){"array", "coordinate", NULL}, "coordinate or array", &format));
    YOKE_TRY(take_choice(lines,
                         (const char *[]){"pattern", "real", "double", "integer", "unsigned-integer", NULL},
                         "real, integer or pattern", &field));
    YOKE_TRY(take_choice(lines, (const char *[]){"general", "skew-symmetric", "symmetric", "hermitian", NULL},
                         "general, symmetric, skew-symmetric or hermitian", &symmetry));
    *is_vector = object == 1;
    header->index_count = format == 0 ? 0 : *is_vector ? 1 : 2;
    header->pattern = field == 0;
    header->symmetry = symmetry == 0 ? MARKET_GENERAL : symmetry == 1 ? MARKET_SKEW : MARKET_SYMMETRIC;
    if (header->pattern && header->index_count == 0)
        return BAD_TEXT(lines, "the banner says both array and pattern, but an array has values");
    while (!is_line_end(*lines->next))
        lines->next++;
    return YOKE_OK;
}

static yoke_status take_size(struct lines *lines, const char *name, int64_t least, int64_t most,
                             int64_t *size)
{
    const struct word word = lines_take_word(lines);
    if (!*word.text)
        return BAD_TEXT(lines, "the line of sizes lacks the number of %s", name);
    char *end;
    *size = strtoll(word.text, &end, 10); /* saturates */
    if (*end)
        return BAD_TEXT(lines, "expected the number of %s, not '%s'; a comment starts with %%", name,
                        word.text);
    if (*size < least || *size > most)
        return BAD_TEXT(lines, "claims %s %s, outside the limits %" PRId64 "..%" PRId64, word.text, name,
                        least, most);
    return YOKE_OK;
}

static yoke_status parse_sizes(struct lines *lines, bool is_vector, struct market_header *header)
{
    YOKE_TRY(take_size(lines, "rows", 1, YOKE_MAX_LOCAL_ROWS, &header->rows));
    header->columns = 1;
    if (!is_vector)
        YOKE_TRY(take_size(lines, "columns", 1, YOKE_MAX_LOCAL_ROWS, &header->columns));
    const int64_t rows = header->rows;
    if (header->index_count > 0)
        YOKE_TRY(take_size(lines, "entries", 0, INT32_MAX, &header->entries));
    else
        header->entries = header->symmetry ? rows * (rows + header->symmetry) / 2 : rows * header->columns;
    header->end_offset = lines_position(lines);
    header->end_line = lines->number;
    const struct word extra = lines_take_word(lines);
    if (*extra.text && !is_comment(*extra.text))
        return BAD_TEXT(lines, "'%s' follows the sizes; is the banner right?", extra.text);
    return YOKE_OK;
}

static yoke_status check_sizes(const struct lines *lines, const struct market_header *header)
{
    if (header->symmetry && header->rows != header->columns)
        return BAD_TEXT(lines,
                        "the matrix is %" PRId64 " by %" PRId64 ", but the banner's symmetry needs a square",
                        header->rows, header->columns);
    const int64_t bytes = lines->input->bytes - header->end_offset;
    if (header->entries > market_entries_fitting(header, bytes))
        return BAD_TEXT(lines,
                        "claims %" PRId64 " entries, but only %" PRId64 " bytes follow; is it truncated?",
                        header->entries, bytes);
    const int64_t longest = header->rows > header->columns ? header->rows : header->columns;
    if (longest > FREE_ROWS + ROWS_PER_ENTRY * header->entries)
        return BAD_TEXT(lines,
                        "claims %" PRId64 " %s for %" PRId64
                        " entries; the limit is %d, and %d more for each entry",
                        longest, longest == header->rows ? "rows" : "columns", header->entries, FREE_ROWS,
                        ROWS_PER_ENTRY);
    return YOKE_OK;
}

/* Skips comments up to the banner's first word, if there is one. Any number of % signs will do. */
static bool find_banner(struct lines *lines, bool *misspelt)
{
    while (lines_next(lines) && is_comment(*lines->next)) {
        *misspelt |= strncmp(lines->next, "%%", 2) == 0 && lines->next[2] >= 'A';
        while (is_comment(*lines->next))
            lines->next++;
        if (is_word(lines_take_word(lines).text, "matrixmarket"))
            return true;
        while (!is_line_end(*lines->next))
            lines->next++;
    }
    return false;
}

static yoke_status parse_header(struct lines *lines, bool allow_plain, struct market_header *header)
{
    bool misspelt = false;
    if (!find_banner(lines, &misspelt)) {
        YOKE_TRY(lines->status);
        *header = (struct market_header){.plain = true, .columns = 1, .end_line = 1};
        lines->number = 1;
        return allow_plain && !misspelt
                   ? YOKE_OK
                   : BAD_TEXT(lines, "the banner is missing or misspelt; a Matrix Market file starts with "
                                     "a line such as %%%%MatrixMarket matrix coordinate real general");
    }
    bool is_vector;
    YOKE_TRY(parse_banner(lines, header, &is_vector));
    const int64_t banner_line = lines->number;
    if (!lines_next_data(lines)) {
        YOKE_TRY(lines->status);
        lines->number = banner_line;
        return BAD_TEXT(lines, "no line of sizes follows the banner; is it truncated?");
    }
    YOKE_TRY(parse_sizes(lines, is_vector, header));
    return check_sizes(lines, header);
}

yoke_status market_header_read(const struct input *input, bool allow_plain, struct market_header *header)
{
    *header = (struct market_header){0};
    YOKE_TRY(input_check_text(input, allow_plain ? "a vector" : "a Matrix Market file"));
    struct lines lines;
    yoke_status status = lines_open(input, 0, input->bytes, 1, &lines);
    if (status == YOKE_OK)
        status = parse_header(&lines, allow_plain, header);
    lines_close(&lines);
    return status;
}
