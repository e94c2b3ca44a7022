/* Cuts a run of rows into parts of whole strips and like work. A cut nests in any with a multiple of its
 * parts. */
#ifndef YOKE_SRC_SPARSE_CUTS_H
#define YOKE_SRC_SPARSE_CUTS_H

#include "space.h"

/* Work is counted in matrix entries; a row's share of the vectors costs about four. */
#define ROW_WORK 4

#define SCOPED_CUTS __attribute__((cleanup(cuts_free))) struct cuts

struct cuts {
    struct range rows;
    int64_t strips, most_parts; /* with more, some would be empty */
    int64_t *work_before;       /* each strip */
};

yoke_status cuts_create(const struct space_shape *shape, struct range rows, struct cuts *cuts);
void cuts_free(struct cuts *cuts);
/* Writes the parts' ends, and returns their number: 0 if there are no rows. */
int64_t cuts_make(const struct cuts *cuts, int64_t parts, int64_t *ends);
/* The least power of two of parts that leaves none with more rows. */
int64_t cuts_parts_for(const struct cuts *cuts, int64_t most_rows);

#endif
