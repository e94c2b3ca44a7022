/* Walks through the lines of part of a large text file, holding one small buffer of it at a time. */
#ifndef YOKE_IO_LINES_H
#define YOKE_IO_LINES_H

#include "src/io/input.h"

#include <inttypes.h>

struct lines {
    const struct input *input;
    const char *next;   /* in the current line, which always ends with CR or LF. The caller advances it */
    int64_t number;     /* of the current line */
    yoke_status status; /* why lines_next returned false; YOKE_OK at the end */

    char *buffer;
    const char *end;      /* of the buffer's whole lines */
    int64_t offset, stop; /* in the file: of `end`, and of the part's end */
    bool after_return;
};

/* `return BAD_TEXT(lines, "row %d is missing", row);` gives a message that starts with the path and line. */
#define BAD_TEXT(lines, format, ...)                                                              \
    YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": " format, (lines)->input->path, (lines)->number, \
              ##__VA_ARGS__)

static inline bool is_line_end(char character)
{
    return character == '\n' || character == '\r';
}

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline const char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

static inline bool is_comment(char first)
{
    return first == '%' || first == '#';
}

/* Covers bytes `start` to `stop` - 1, which begin on line `number`. Close it whether or not this succeeds. */
yoke_status lines_open(const struct input *input, int64_t start, int64_t stop, int64_t number,
                       struct lines *lines);
void lines_close(struct lines *lines);
/* Skips blanks and line ends. So from the end of a line it goes to the next that is not empty. */
bool lines_next(struct lines *lines);
/* The same, but it skips comments too. */
bool lines_next_data(struct lines *lines);
/* Where `next` is in the file. */
int64_t lines_position(const struct lines *lines);
/* Moves `*offset` forward to a line's end, or the file's. */
yoke_status lines_find_end(const struct input *input, int64_t *offset);

/* Takes the line's next word, which is empty at its end. A long one is cut, and it is safe to print. */
struct word {
    char text[40];
};
struct word lines_take_word(struct lines *lines);

#endif
