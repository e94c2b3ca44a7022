/* Reads and writes arrays as NumPy .npy files. */
#include "src/io/npy_header.h"

#include <stdlib.h>
#include <string.h>

/* Where consecutive elements of a Fortran-order file go in a C-order array. */
struct fortran_walk {
    int64_t index[YOKE_MAX_RANK], stride[YOKE_MAX_RANK], position;
};

static void advance(struct fortran_walk *walk, const yoke_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        walk->position += walk->stride[axis];
        if (++walk->index[axis] < shape->size[axis])
            return;
        walk->position -= walk->stride[axis] * shape->size[axis];
        walk->index[axis] = 0;
    }
}

/* Scatters block by block, so that the array is never in memory twice. */
static yoke_status read_fortran_order(const struct input *input, const struct npy_header *header,
                                      yoke_array *array)
{
    enum { BLOCK = 32768 };
    const yoke_shape *shape = &array->shape;
    struct fortran_walk walk = {0};
    int64_t count = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        walk.stride[axis] = count;
        count *= shape->size[axis];
    }
    void *block = malloc(BLOCK * sizeof(double));
    if (!block)
        return out_of_memory(input->path);
    yoke_status status = YOKE_OK;
    for (int64_t first = 0; first < count && status == YOKE_OK; first += BLOCK) {
        const int64_t size = count - first < BLOCK ? count - first : BLOCK;
        status = reals_read(input, header->data_offset + first * header->encoding.bytes, header->encoding,
                            size, array->type, block);
        for (int64_t i = 0; i < size && status == YOKE_OK; i++, advance(&walk, shape))
            if (array->type == YOKE_FLOAT64)
                ((double *)array->data)[walk.position] = ((double *)block)[i];
            else
                ((float *)array->data)[walk.position] = ((float *)block)[i];
    }
    free(block);
    return status;
}

static yoke_status read_array(const struct input *input, yoke_type type, yoke_array *array)
{
    struct npy_header header;
    YOKE_TRY(npy_header_read(input, &header));
    const yoke_status status = yoke_array_create(&header.shape, type, array);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "%s: %s", input->path, yoke_error_message());
    if (header.fortran_order)
        return read_fortran_order(input, &header, array);
    return reals_read(input, header.data_offset, header.encoding, yoke_shape_count(&header.shape), type,
                      array->data);
}

yoke_status yoke_array_read(const char *path, yoke_type type, yoke_array *array)
{
    *array = (yoke_array){0};
    struct input input;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = read_array(&input, type, array);
    if (status != YOKE_OK)
        yoke_array_free(array);
    input_close(&input);
    return status;
}

yoke_status yoke_array_commit(const yoke_array *array, yoke_output *output)
{
    int64_t bytes;
    if (!shape_bytes(&array->shape, yoke_type_bytes(array->type), &bytes) || (bytes > 0 && !array->data)) {
        yoke_error_set("%s: the array to write has no data or an invalid shape, %s", yoke_output_path(output),
                       yoke_shape_format(&array->shape).text);
        yoke_output_discard(output);
        return YOKE_ERROR_INPUT;
    }
    npy_header_write(yoke_output_stream(output), &array->shape, array->type);
    if (bytes > 0)
        fwrite(array->data, 1, bytes, yoke_output_stream(output));
    return yoke_output_commit(output);
}

yoke_status yoke_array_write(const char *path, const yoke_array *array)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    return yoke_array_commit(array, output);
}
