/* Finds the spaces of a caller's matrix: those that its options name, or new ones that suit it. */
#ifndef YOKE_SRC_SPARSE_MATRIX_SPACES_H
#define YOKE_SRC_SPARSE_MATRIX_SPACES_H

#include "space.h"

struct spaces {
    yoke_space *rows, *columns;
};

/* Drop them even after a failure. If rows move between ranks, it also fills `host` with the renumbered
 * matrix. */
yoke_status find_spaces(const struct csr *csr, const yoke_matrix_options *options, struct spaces *spaces,
                        struct csr *host);
void drop_spaces(struct spaces *spaces);

#endif
