/* Checks a field's layout, fills in its strides, and spreads the cubes along each axis. */
#include "block.h"

#include <inttypes.h>
#include <stdlib.h>

/* Far more than any memory holds, and small enough for its square and its bytes to fit in 64 bits. */
#define MAX_EXTENT INT32_MAX
#define MAX_VALUES (INT64_MAX / 64)

static yoke_status check_counts(const yoke_field_layout *layout, int axis)
{
    const int64_t counts[] = {layout->size[axis], layout->ghosts_before[axis], layout->ghosts_after[axis]};
    for (int i = 0; i < 3; i++)
        if (counts[i] < 0 || counts[i] > MAX_EXTENT)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "the field has %" PRId64 " %s along %c; 0 to %d are allowed",
                             counts[i], i == 0 ? "cells" : "ghost layers", "xyz"[axis], MAX_EXTENT);
    return YOKE_OK;
}

static yoke_status find_strides(const yoke_field_layout *layout, struct block *block)
{
    const bool given = layout->stride[0] || layout->stride[1] || layout->stride[2];
    int64_t next = layout->interleaved ? block->components : 1, span = 0;
    for (int i = 0; i < 3; i++) {
        struct axis *axis = &block->axes[i];
        axis->extent = layout->ghosts_before[i] + layout->size[i] + layout->ghosts_after[i];
        axis->stride = given ? layout->stride[i] : next;
        if (axis->stride < 1)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "the stride along %c is %" PRId64 "; give three that are above 0, or none",
                             "xyz"[i], axis -> stride);
        if (axis->stride > MAX_VALUES / axis->extent)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "the field is too large for any memory");
        next = axis->stride * axis->extent;
        span = next > span ? next : span;
        block->first_cell += layout->ghosts_before[i] * axis->stride;
    }
    block->component_stride = layout->component_stride ? layout->component_stride
                              : layout->interleaved    ? 1
                                                       : span;
    if (block->component_stride < 0 || block->component_stride > MAX_VALUES / block->components)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the stride between components, %" PRId64 ", is out of range",
                         block->component_stride);
    return YOKE_OK;
}

/* Each direction must step over all that those of smaller stride span, or two values would share a place. */
static yoke_status check_nesting(const struct block *block)
{
    const struct axis all[] = {block->axes[0],
                               block->axes[1],
                               block->axes[2],
                               {.stride = block->component_stride, .extent = block->components}};
    static const char *const names[] = {"along x", "along y", "along z", "between components"};
    for (int outer = 0; outer < 4; outer++) {
        int64_t span = 1;
        for (int inner = 0; inner < 4; inner++)
            if (inner != outer && all[inner].stride <= all[outer].stride)
                span += (all[inner].extent - 1) * all[inner].stride;
        if (all[outer].extent > 1 && all[outer].stride < span)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "the stride %s is %" PRId64 ", but the values that it must step over, ghosts "
                             "included, span %" PRId64,
                             names[outer], all[outer].stride, span);
    }
    return YOKE_OK;
}

/* Evenly over 0 .. cells - edge, so that nothing is padded or lost. */
static yoke_status spread_cubes(struct axis *axis, int64_t cells, int64_t edge, char name)
{
    if (cells < edge)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the field has %" PRId64 " cells along %c, which is fewer than a cube's %" PRId64,
                         cells, name, edge);
    axis->cells = cells;
    axis->cubes = (cells + edge - 1) / edge;
    if (!(axis->starts = calloc(axis->cubes, sizeof *axis->starts)))
        return NO_MEMORY_FOR_COUPLER;
    for (int64_t cube = 1; cube < axis->cubes; cube++)
        axis->starts[cube] = cube * (cells - edge) / (axis->cubes - 1);
    return YOKE_OK;
}

yoke_status block_create(const yoke_field_layout *layout, int64_t edge, struct block *block)
{
    *block = (struct block){
        .components = layout->components ? layout->components : 1, .type = layout->type, .edge = edge};
    if (layout->type != YOKE_FLOAT32 && layout->type != YOKE_FLOAT64)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the field's type must be YOKE_FLOAT32 or YOKE_FLOAT64");
    for (int axis = 0; axis < 3; axis++)
        YOKE_TRY(check_counts(layout, axis));
    if (!layout->size[0] || !layout->size[1] || !layout->size[2])
        return YOKE_OK;
    YOKE_TRY(find_strides(layout, block));
    YOKE_TRY(check_nesting(block));
    for (int axis = 0; axis < 3; axis++)
        YOKE_TRY(spread_cubes(&block->axes[axis], layout->size[axis], edge, "xyz"[axis]));
    block->cubes = block->axes[0].cubes * block->axes[1].cubes * block->axes[2].cubes;
    return YOKE_OK;
}

void block_free(struct block *block)
{
    for (int axis = 0; axis < 3; axis++)
        free(block->axes[axis].starts);
}
