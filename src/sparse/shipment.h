/* Rows of a host matrix on their way between ranks. */
#ifndef YOKE_SRC_SPARSE_SHIPMENT_H
#define YOKE_SRC_SPARSE_SHIPMENT_H

#include "csr.h"

#define SCOPED_SHIPMENT __attribute__((cleanup(shipment_free))) struct shipment

/* Only the rows that change rank, in the order of the list. */
struct shipment {
    int64_t count;
    int64_t *starts, *global_columns;
    double *values;
    int32_t *columns; /* as the receiver numbers them */
};

struct dispatch {
    const struct csr *from;
    const int32_t *rows; /* rank by rank, counted from `first_row` */
    int64_t first_row;
    const int64_t *out_starts, *in_starts; /* by rank */
    const int64_t *new_columns;            /* a global index for each of from's columns; NULL: its own */
};

/* The columns that arrive get their numbers in `to`. */
yoke_status ship_rows(struct dispatch dispatch, struct csr *to, struct shipment *arrived);
void shipment_free(struct shipment *shipment);

static inline struct row shipped_row(const struct shipment *shipment, int64_t index)
{
    const int64_t *start = shipment->starts + index;
    return (struct row){shipment->columns + *start, shipment->values + *start, start[1] - *start};
}

#endif
