/* A rank's block of the field: where its cells lie in memory, and where its cubes start. */
#ifndef YOKE_SRC_COUPLER_BLOCK_H
#define YOKE_SRC_COUPLER_BLOCK_H

#include <yoke/coupler.h>

#define MAX_COMPONENTS 65536
#define NO_MEMORY_FOR_COUPLER YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the coupler")

struct axis {
    int64_t cells, cubes;
    int64_t stride, extent; /* the second includes the ghosts */
    int64_t *starts;        /* each cube's first cell */
};

/* Without cells, it has no more than its components. */
struct block {
    struct axis axes[3];
    int components;
    yoke_type type;
    int64_t edge, cubes;
    int64_t first_cell, component_stride; /* in values */
};

/* Free it even after a failure. */
yoke_status block_create(const yoke_field_layout *layout, int64_t edge, struct block *block);
void block_free(struct block *block);

/* The cubes that hold a cell. There are one or two, since an axis's overlaps add up to less than an edge. */
struct cover {
    int64_t first, last;
};

static inline struct cover cover_of(const struct axis *axis, int64_t edge, int64_t cell)
{
    int64_t last = cell / edge;
    last += last + 1 < axis->cubes && axis->starts[last + 1] <= cell;
    return (struct cover){last - (last > 0 && axis->starts[last - 1] + edge > cell), last};
}

#endif
