/* Small things that readers of text files share. */
#ifndef YOKE_IO_TEXT_H
#define YOKE_IO_TEXT_H

#include <stdbool.h>
#include <stdint.h>

/* Makes room in `*array` for element `count`. Start from NULL, and add one element at a time. */
bool make_room(void *array, int64_t count, int64_t element_bytes);
bool is_utf8(const char *text);
/* The whole text as a finite number with a decimal point, whatever the host's locale; else NaN. */
double plain_number(const char *text);

#endif
