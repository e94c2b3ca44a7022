/* How Yoke renumbers a caller's indices, within and between ranks, and how it chooses to. */
#ifndef YOKE_SRC_SPARSE_NUMBERING_H
#define YOKE_SRC_SPARSE_NUMBERING_H

#include "csr.h"

#define SCOPED_NUMBERING __attribute__((cleanup(numbering_free))) struct numbering

struct numbering {
    int64_t *caller_ranges, *ranges;
    int64_t *origins; /* the caller's global index of each of this rank's elements */
    struct gather gather;
};

/* Takes over `origins`, which may be NULL to keep the caller's order. Free it even after a failure. */
yoke_status numbering_create(struct engine *engine, const int64_t *caller_ranges, int64_t *origins,
                             int64_t count, struct numbering *numbering);
void numbering_free(struct numbering *numbering);
/* The result's entries are distinct and sorted. */
yoke_status csr_renumber(const struct csr *csr, const struct numbering *rows, const struct numbering *columns,
                         struct csr *renumbered);

/* Puts each row on the rank, and in the order, of its first column. An empty row follows the one before. */
yoke_status follow_columns(const struct csr *csr, const struct numbering *columns, struct numbering *rows);

/* Checks a caller's matrix, and borrows what arrays it can. `column_ranges` may be NULL to choose them. */
yoke_status csr_import(struct engine *engine, const yoke_csr *given, const int64_t *column_ranges,
                       struct csr *csr);
/* Gives each rank a part of a square matrix's graph. */
yoke_status partition_rows(const struct csr *csr, struct numbering *numbering);
/* Allocates an order of a square matrix's own rows. To start from an end takes twice as long. */
yoke_status order_rows(const struct csr *csr, bool from_an_end, int32_t **order);
/* If that pays, puts the rows that need no halo first, and counts them. */
yoke_status move_interface_last(const struct csr *csr, int32_t *order, int64_t *inner_rows);

#endif
