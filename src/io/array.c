/* Shapes, and arrays in memory. */
#include "src/io/reals.h"

#include <inttypes.h>
#include <stdlib.h>

int64_t yoke_shape_count(const yoke_shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->size[axis];
    return count;
}

yoke_shape_text yoke_shape_format(const yoke_shape *shape)
{
    yoke_shape_text result = {"["};
    char *end = result.text + 1;
    for (int axis = 0; axis < shape->rank && axis < YOKE_MAX_RANK; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape->size[axis]);
    *end = ']';
    return result;
}

bool shape_bytes(const yoke_shape *shape, int element_bytes, int64_t *bytes)
{
    if (shape->rank < 0 || shape->rank > YOKE_MAX_RANK)
        return false;
    /* Empty axes count as 1 here, so that no product of some of the sizes can overflow later. */
    int64_t bound = element_bytes;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t size = shape->size[axis];
        if (size < 0 || __builtin_mul_overflow(bound, size ? size : 1, &bound))
            return false;
    }
    *bytes = yoke_shape_count(shape) * element_bytes;
    return true;
}

yoke_status yoke_array_create(const yoke_shape *shape, yoke_type type, yoke_array *array)
{
    enum { CACHE_LINE = 64 };
    const yoke_shape wanted = *shape; /* it may be the array's own */
    *array = (yoke_array){0};
    int64_t bytes;
    void *data;
    if (!shape_bytes(&wanted, yoke_type_bytes(type), &bytes))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "no array can have the shape %s", yoke_shape_format(&wanted).text);
    if (posix_memalign(&data, CACHE_LINE, bytes ? bytes : 1) != 0)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "out of memory for an array of shape %s (%.3g GB)",
                         yoke_shape_format(&wanted).text, bytes * 1e-9);
    *array = (yoke_array){wanted, type, data};
    return YOKE_OK;
}

void yoke_array_free(yoke_array *array)
{
    free(array->data);
    *array = (yoke_array){0};
}
