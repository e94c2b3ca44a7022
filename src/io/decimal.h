/* Converts between doubles and decimal text, exactly, quickly and whatever the host's locale. */
#ifndef YOKE_IO_DECIMAL_H
#define YOKE_IO_DECIMAL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    DECIMAL_LOOKAHEAD = 8, /* bytes after a number that parsing may load */
    DECIMAL_BYTES = 32     /* the most that one number is printed with */
};

static inline bool is_digit(char character)
{
    return (unsigned char)(character - '0') < 10;
}

/* Reads the number that `text` starts with, in C's or Fortran's notation, correctly rounded and perhaps to
 * infinity. Returns its end, or NULL if there is none. */
const char *decimal_parse(const char *text, double *value);
/* These return the end of the text, which has no NUL. A value must be finite, and reads back exactly. */
char *decimal_print(char *text, double value);
char *decimal_print_whole(char *text, uint64_t whole);

#endif
