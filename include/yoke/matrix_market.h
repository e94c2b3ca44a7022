/* Sparse matrices as Matrix Market files, and vectors as .npy, Matrix Market or text. docs/files.md lists
 * the forms and the limits. Numbers are finite, and what is written reads back exactly, in any locale. */
#ifndef YOKE_MATRIX_MARKET_H
#define YOKE_MATRIX_MARKET_H

#include <yoke/io.h>
#include <yoke/sparse.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the whole matrix, with int32_t indices from 0, each row sorted and repeated entries added up. A large
 * file is read on all the cores that the thread may use. After a failure `csr` is zeroed. */
YOKE_API yoke_status yoke_csr_read(const char *path, yoke_csr *csr);
/* Frees the arrays that yoke_csr_read made, and zeroes the struct. A zeroed struct is allowed. */
YOKE_API void yoke_csr_free(yoke_csr *csr);
/* Writes any yoke_csr as "coordinate real general". */
YOKE_API yoke_status yoke_csr_write(const char *path, const yoke_csr *csr);

/* Gives a float64 array with one axis, to free with yoke_array_free. The contents show the format. */
YOKE_API yoke_status yoke_array_read_vector(const char *path, yoke_array *vector);
/* Writes a float64 array with one axis. A name that ends in .npy or .mtx sets the format; else it is text. */
YOKE_API yoke_status yoke_array_write_vector(const char *path, const yoke_array *vector);

#ifdef __cplusplus
}
#endif

#endif
