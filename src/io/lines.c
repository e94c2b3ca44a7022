/* Walks through the lines of part of a large text file, holding one small buffer of it at a time. */
#include "src/io/lines.h"

#include "src/io/decimal.h"

#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 256 * 1024 }; /* it stays in a core's cache */

/* A line that the buffer cuts is left for the next reading. */
static yoke_status refill(struct lines *lines)
{
    const int64_t left = lines->stop - lines->offset;
    int64_t bytes = left < BUFFER_BYTES ? left : BUFFER_BYTES;
    YOKE_TRY(input_read(lines->input, lines->offset, bytes, lines->buffer));
    if (bytes == left && !is_line_end(lines->buffer[bytes - 1]))
        lines->buffer[bytes++] = '\n';
    while (bytes > 0 && !is_line_end(lines->buffer[bytes - 1]))
        bytes--;
    if (bytes == 0)
        return BAD_TEXT(lines, "the line is longer than %d bytes; put each entry on its own", BUFFER_BYTES);
    const bool has_mark = lines->offset == 0 && strncmp(lines->buffer, "\xef\xbb\xbf", 3) == 0;
    lines->next = lines->buffer + (has_mark ? 3 : 0);
    lines->end = lines->buffer + bytes;
    lines->offset += bytes;
    return YOKE_OK;
}

yoke_status lines_open(const struct input *input, int64_t start, int64_t stop, int64_t number,
                       struct lines *lines)
{
    char *buffer = calloc(BUFFER_BYTES + 1 + DECIMAL_LOOKAHEAD, 1);
    *lines =
        (struct lines){input, buffer, number, .buffer = buffer, .end = buffer, .offset = start, .stop = stop};
    return buffer ? YOKE_OK : out_of_memory(input->path);
}

void lines_close(struct lines *lines)
{
    free(lines->buffer);
}

bool lines_next(struct lines *lines)
{
    for (;; lines->next++) {
        if (lines->next == lines->end &&
            (lines->offset >= lines->stop || (lines->status = refill(lines)) != YOKE_OK))
            return false;
        const char character = *lines->next;
        lines->number += character == '\r' || (character == '\n' && !lines->after_return);
        lines->after_return = character == '\r';
        if (!is_line_end(character) && !is_blank(character))
            return true;
    }
}

/* Such as #N/A, #DIV/0! or #NAME?. It stands for a value, so it must not pass for a comment. */
static bool is_spreadsheet_error(const char *text)
{
    const char *end = text + strspn(text, "#/0ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return strncmp(text, "#N/A", 4) == 0 || (end > text + 1 && (*end == '!' || *end == '?'));
}

bool lines_next_data(struct lines *lines)
{
    while (lines_next(lines)) {
        if (!is_comment(*lines->next) || is_spreadsheet_error(lines->next))
            return true;
        while (!is_line_end(*lines->next))
            lines->next++;
    }
    return false;
}

int64_t lines_position(const struct lines *lines)
{
    return lines->offset - (lines->end - lines->next);
}

yoke_status lines_find_end(const struct input *input, int64_t *offset)
{
    char text[4096];
    while (*offset < input->bytes) {
        const int64_t left = input->bytes - *offset,
                      bytes = left < (int)sizeof text ? left : (int)sizeof text;
        YOKE_TRY(input_read(input, *offset, bytes, text));
        for (int64_t i = 0; i < bytes; i++, ++*offset)
            if (is_line_end(text[i]))
                return YOKE_OK;
    }
    return YOKE_OK;
}

struct word lines_take_word(struct lines *lines)
{
    struct word word = {""};
    size_t used = 0;
    for (lines->next = skip_blanks(lines->next); !is_blank(*lines->next) && !is_line_end(*lines->next);) {
        const unsigned char byte = *lines->next++;
        if (used + sizeof "\\xff" <= sizeof word.text)
            used += sprintf(word.text + used, byte > ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    return word;
}
