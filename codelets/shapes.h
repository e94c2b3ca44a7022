/* The shape of an array whose first axis counts samples, and the shape of one of those. */
#ifndef YOKE_CODELETS_SHAPES_H
#define YOKE_CODELETS_SHAPES_H

#include <yoke/model.h>

#include <string.h>

static inline yoke_shape sample_of(const yoke_shape *shape)
{
    yoke_shape sample = {.rank = shape->rank - 1};
    memcpy(sample.size, shape->size + 1, sample.rank * sizeof *sample.size);
    return sample;
}

static inline yoke_shape with_samples(const yoke_shape *sample, int64_t samples)
{
    yoke_shape shape = {sample->rank + 1, {samples}};
    memcpy(shape.size + 1, sample->size, sample->rank * sizeof *sample->size);
    return shape;
}

/* Whether `shape` is some number of these samples, whose sizes may be YOKE_ANY_SIZE. */
static inline bool holds_samples(const yoke_shape *shape, const yoke_shape *sample)
{
    bool holds = shape->rank == sample->rank + 1;
    for (int axis = 0; holds && axis < sample->rank; axis++)
        holds = sample->size[axis] == YOKE_ANY_SIZE || shape->size[axis + 1] == sample->size[axis];
    return holds;
}

#endif
