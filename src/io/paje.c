/* Cuts a Paje trace into lines and fields. StarPU escapes nothing, so a name may hold any character. */
#include "src/io/paje.h"

#include "src/io/input.h"
#include "src/io/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum { MAX_LINE_BYTES = 1 << 20, MAX_BREAKS = 16 /* in one name */ };

/* In a generated line, only a quote that comes before a tab or the line's end closes a field. */
static char *closing_quote(char *field, bool generated)
{
    char *quote = strchr(field + 1, '"');
    while (generated && quote && quote[1] != '\t' && quote[1 + strspn(quote + 1, BLANKS)])
        quote = strchr(quote + 1, '"');
    return quote;
}

static bool is_generated(const char *text)
{
    return text[strspn(text, "0123456789")] == '\t';
}

/* FxT cuts long names short, perhaps inside a character. Paje has no way to write a quote. */
static void clean(char *field)
{
    bool ascii = true;
    for (unsigned char *c = (unsigned char *)field; *c; c++) {
        *c = *c == '"' ? '\'' : *c < ' ' || *c == 0x7f ? ' ' : *c;
        ascii &= *c < 0x80;
    }
    if (!ascii && !is_utf8(field))
        for (unsigned char *c = (unsigned char *)field; *c; c++)
            *c = *c < 0x80 ? *c : '?';
}

static void split(char *text, struct paje_line *line)
{
    line->header = *text == '%' ? text : NULL;
    line->generated = is_generated(text);
    char *next;
    const long kind = strtol(text, &next, 10);
    line->kind = kind > 0 && kind < PAJE_KINDS && strchr(BLANKS, *next) ? kind : PAJE_OTHER;
    line->count = 0;
    /* The names in a generated VALUE line have no quotes. */
    const char *separators = line->kind == PAJE_VALUE && line->generated ? "\t\n" : BLANKS;
    while (line->kind != PAJE_OTHER && line->count < PAJE_MAX_FIELDS && *(next += strspn(next, BLANKS))) {
        char *quote = *next == '"' ? closing_quote(next, line->generated) : NULL;
        char *field = next + (quote != NULL), *end = quote ? quote : next + strcspn(next, separators);
        next = end + (*end != '\0');
        *end = '\0';
        clean(field);
        line->fields[line->count++] = field;
    }
}

/* A name with a line break in it leaves the line's last quoted field open. */
static bool is_unfinished(char *text)
{
    char *last = NULL;
    for (char *field = strstr(text, "\t\""); field; field = last ? strstr(last, "\t\"") : NULL)
        if (!(last = closing_quote(field + 1, true)))
            return is_generated(text) && *text != '6';
    return false;
}

/* False at the end of the file, or if reading failed. A line that is cut off has no line feed. */
static bool next_line(FILE *file, char text[MAX_LINE_BYTES + 1], int64_t *number)
{
    if (!fgets(text, MAX_LINE_BYTES + 1, file))
        return false;
    ++*number;
    for (int breaks = 0; breaks < MAX_BREAKS && is_unfinished(text); breaks++, ++*number) {
        const int length = (int)strlen(text);
        if (text[length - 1] != '\n' || !fgets(text + length, MAX_LINE_BYTES + 1 - length, file))
            break;
    }
    return true;
}

static yoke_status check_fields(const struct paje_line *line)
{
    static const int needed[PAJE_KINDS] = {
        [PAJE_CONTAINER] = 5, [PAJE_EVENT] = 4, [PAJE_STATE] = 4, [PAJE_TASK] = 4, [PAJE_CONTEXT_TASK] = 4};
    if (line->count < needed[line->kind])
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": is damaged: it has %d of its %d fields",
                         line->path, line->number, line->count, needed[line->kind]);
    return YOKE_OK;
}

static yoke_status read_lines(FILE *file, char *text, struct paje_line *line, paje_line_reader *read,
                              void *context)
{
    while (next_line(file, text, &line->number)) {
        if (line->number == 1 && strncmp(text, "%EventDef", strlen("%EventDef")) != 0)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is not a Paje trace", line->path);
        if (feof(file))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": is truncated", line->path, line->number);
        if (!*text || strchr(text, '\0')[-1] != '\n')
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s:%" PRId64 ": is not text, or is longer than %d bytes",
                             line->path, line->number, MAX_LINE_BYTES);
        split(text, line);
        /* A line break in an unquoted name leaves pieces of a definition, which the tasks can do without. */
        if (line->kind == PAJE_VALUE && line->count < 4)
            continue;
        YOKE_TRY(check_fields(line));
        YOKE_TRY(read(context, line));
    }
    if (!feof(file))
        return input_failure(line->path);
    return line->number > 0 ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "%s: is empty", line->path);
}

yoke_status paje_read(const char *path, paje_line_reader *read, void *context)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return input_failure(path);
    char *text = malloc(MAX_LINE_BYTES + 1);
    const yoke_status status =
        text ? read_lines(file, text, &(struct paje_line){.path = path}, read, context) : out_of_memory(path);
    free(text);
    fclose(file);
    return status;
}

uint32_t paje_colour(const struct paje_line *line)
{
    char words[3][32] = {"", "", ""};
    sscanf(line->fields[line->count - 1], "%31s %31s %31s", words[0], words[1], words[2]);
    const double red = plain_number(words[0]), green = plain_number(words[1]), blue = plain_number(words[2]);
    const double scale = fmax(red, fmax(green, blue)) > 1 ? 1 : 255;
    uint32_t colour = 0;
    for (int i = 0; i < 3; i++)
        colour = colour << 8 | lround(fmin(fmax(scale * (double[]){red, green, blue}[i], 0), 255));
    return colour;
}
