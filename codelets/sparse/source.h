/* The text of the sparse device kernels. */
#ifndef YOKE_CODELETS_SPARSE_SOURCE_H
#define YOKE_CODELETS_SPARSE_SOURCE_H

#include <yoke/kernel.h>

#include <stdbool.h>

/* What a compiled kernel depends on. With no `kernel`, it is the solve with incomplete factors. */
struct variant {
    const yoke_kernel *kernel;
    int scalars; /* a bit for each that is given */
    bool product, single;
};

/* The caller frees it; NULL if there is no memory. */
char *variant_source(struct variant variant);

#endif
