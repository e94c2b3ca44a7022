/* The header of a NumPy .npy file. */
#ifndef YOKE_IO_NPY_HEADER_H
#define YOKE_IO_NPY_HEADER_H

#include "src/io/reals.h"

struct npy_header {
    yoke_shape shape;
    struct encoding encoding;
    bool fortran_order;
    int64_t data_offset;
};

bool is_npy(const struct input *input);
/* Succeeds only for an array of floats, or else of `integers`, that fills the rest of the file. */
yoke_status npy_header_read(const struct input *input, bool integers, struct npy_header *header);
void npy_header_write(FILE *stream, const yoke_shape *shape, yoke_type type);

#endif
