/* The text of the sparse device kernels. */
#ifndef YOKE_CODELETS_SPARSE_SOURCE_H
#define YOKE_CODELETS_SPARSE_SOURCE_H

#include <yoke/kernel.h>

#include <stdbool.h>

#define SPARSE_GROUP_SIZE 256

enum sparse_program { ROWS_PROGRAM, TOTALS_PROGRAM, FACTORS_PROGRAM };
enum product_kind { NO_PRODUCT, X_IN_ONE_BUFFER, X_IN_PARTS };

/* What a compiled kernel depends on. The last four are for the rows. */
struct variant {
    enum sparse_program program;
    yoke_reduction reduction;
    const yoke_kernel *kernel;
    int scalars; /* a bit for each that is given */
    enum product_kind product;
    bool single;
};

/* The caller frees it; NULL if there is no memory. */
char *variant_source(struct variant variant);

#endif
