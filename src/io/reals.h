/* Reading stored floating-point numbers of any width and byte order as floats or doubles. */
#ifndef YOKE_IO_REALS_H
#define YOKE_IO_REALS_H

#include "src/io/input.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are written in the host's byte order");

struct encoding {
    int bytes; /* 2, 4 or 8; integers may also have 1 */
    bool bfloat, big_endian;
    bool is_unsigned; /* of integers */
};

/* Reads `count` numbers that start at byte `offset`. Widening is exact. Threads may read at once. */
yoke_status reals_read(const struct input *input, int64_t offset, struct encoding encoding, int64_t count,
                       yoke_type type, void *values);

#endif
