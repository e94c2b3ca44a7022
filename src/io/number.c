/* Numbers as people write them: with a decimal point or comma, and perhaps with groups of thousands. */
#include "src/io/number.h"

#include "src/io/text.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define MINUS "\u2212" /* as text pasted from a page has it */

/* The length of the separator that `text` starts with, if exactly three digits follow it; else 0. */
static size_t separator_bytes(const char *text, char mark)
{
    const char *const separators[] = {mark == '.' ? "," : ".", " ", "'", "_", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; i < sizeof separators / sizeof *separators; i++) {
        const size_t bytes = strlen(separators[i]);
        if (strncmp(text, separators[i], bytes) == 0 && strspn(text + bytes, DIGITS) == 3)
            return bytes;
    }
    return 0;
}

double number_with_mark(const char *text, char mark)
{
    char plain[128], *end = plain;
    if (strlen(text) >= sizeof plain)
        return NAN;
    if (*text == '+' || *text == '-')
        *end++ = *text++;
    else if (strncmp(text, MINUS, strlen(MINUS)) == 0) {
        *end++ = '-';
        text += strlen(MINUS);
    }
    const size_t leading = strspn(text, DIGITS);
    const bool may_have_groups = leading >= 1 && leading <= 3 && *text != '0';
    end = mempcpy(end, text, leading);
    text += leading;
    for (size_t bytes; may_have_groups && (bytes = separator_bytes(text, mark)); text += bytes + 3)
        end = mempcpy(end, text + bytes, 3);
    if (*text == mark) {
        *end++ = '.';
        text++;
    }
    if (text[strspn(text, DIGITS "eE+-")])
        return NAN;
    memcpy(end, text, strlen(text) + 1);
    return plain_number(plain);
}
