/* Reads and writes arrays as NumPy .npy files. */
#include "src/io/npy_header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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

enum { BLOCK = 32768 };

static int64_t decode_integer(const unsigned char *stored, struct encoding encoding)
{
    uint64_t bits = 0;
    for (int i = 0; i < encoding.bytes; i++)
        bits = bits << 8 | stored[encoding.big_endian ? i : encoding.bytes - 1 - i];
    const uint64_t sign = encoding.is_unsigned ? 0 : (uint64_t)1 << (8 * encoding.bytes - 1);
    return (int64_t)((bits ^ sign) - sign);
}

static yoke_status integers_read(const struct input *input, int64_t offset, struct encoding encoding,
                                 int64_t count, yoke_type type, void *values)
{
    if (encoding.bytes == yoke_type_bytes(type) && !encoding.big_endian && !encoding.is_unsigned)
        return input_read(input, offset, count * encoding.bytes, values);
    unsigned char block[BLOCK];
    const int64_t per_block = BLOCK / encoding.bytes;
    for (int64_t first = 0; first < count; first += per_block) {
        const int64_t size = MIN(count - first, per_block);
        YOKE_TRY(input_read(input, offset + first * encoding.bytes, size * encoding.bytes, block));
        for (int64_t i = 0; i < size; i++) {
            const int64_t value = decode_integer(block + i * encoding.bytes, encoding);
            if ((encoding.is_unsigned && value < 0) || (type == YOKE_INT32 && value != (int32_t)value))
                return BAD_INPUT(input, "holds an integer that does not fit in int%d",
                                 8 * yoke_type_bytes(type));
            if (type == YOKE_INT64)
                ((int64_t *)values)[first + i] = value;
            else
                ((int32_t *)values)[first + i] = (int32_t)value;
        }
    }
    return YOKE_OK;
}

/* `first` and `count` are in elements, in the file's order. */
static yoke_status read_values(const struct input *input, const struct npy_header *header, int64_t first,
                               int64_t count, yoke_type type, void *values)
{
    return (yoke_type_is_integer(type) ? integers_read : reals_read)(
        input, header->data_offset + first * header->encoding.bytes, header->encoding, count, type, values);
}

/* Scatters block by block, so that the array is never in memory twice. Some rows are one run of the file for
 * each element of a row; all rows are a single run. */
static yoke_status read_fortran_order(const struct input *input, const struct npy_header *header,
                                      int64_t first_row, yoke_array *array)
{
    const yoke_shape *shape = &array->shape;
    struct fortran_walk walk = {0};
    int64_t count = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        walk.stride[axis] = count;
        count *= shape->size[axis];
    }
    const int64_t file_rows = header->shape.size[0],
                  run = shape->size[0] == file_rows ? count : shape->size[0];
    char *block = malloc((size_t)BLOCK * yoke_type_bytes(array->type)), *data = array->data;
    if (!block)
        return out_of_memory(input->path);
    yoke_status status = YOKE_OK;
    for (int64_t done = 0, size; done < count && status == YOKE_OK; done += size) {
        size = MIN(run - done % run, BLOCK);
        status = read_values(input, header, done / run * file_rows + first_row + done % run, size,
                             array->type, block);
        for (int64_t i = 0; i < size && status == YOKE_OK; i++, advance(&walk, shape))
            if (yoke_type_bytes(array->type) == 8)
                memcpy(data + 8 * walk.position, block + 8 * i, 8);
            else
                memcpy(data + 4 * walk.position, block + 4 * i, 4);
    }
    free(block);
    return status;
}

struct rows {
    int64_t first, count;
};

static yoke_status read_array(const struct input *input, yoke_type type, const struct rows *rows,
                              yoke_array *array)
{
    struct npy_header header;
    YOKE_TRY(npy_header_read(input, yoke_type_is_integer(type), &header));
    yoke_shape shape = header.shape;
    const int64_t first = rows ? rows->first : 0;
    if (rows && (shape.rank == 0 || first < 0 || rows->count < 0 || rows->count > shape.size[0] - first))
        return BAD_INPUT(input, "has the shape %s, and so no %" PRId64 " rows from row %" PRId64,
                         yoke_shape_format(&shape).text, rows->count, first);
    if (rows)
        shape.size[0] = rows->count;
    const yoke_status status = yoke_array_create(&shape, type, array);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "%s: %s", input->path, yoke_error_message());
    if (header.fortran_order)
        return read_fortran_order(input, &header, first, array);
    const int64_t count = yoke_shape_count(&shape);
    return read_values(input, &header, first && count ? count / shape.size[0] * first : 0, count, type,
                       array->data);
}

static yoke_status read_file(const char *path, yoke_type type, const struct rows *rows, yoke_array *array)
{
    *array = (yoke_array){0};
    struct input input;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = read_array(&input, type, rows, array);
    if (status != YOKE_OK)
        yoke_array_free(array);
    input_close(&input);
    return status;
}

yoke_status yoke_array_read(const char *path, yoke_type type, yoke_array *array)
{
    return read_file(path, type, NULL, array);
}

yoke_status yoke_array_read_rows(const char *path, yoke_type type, int64_t first, int64_t count,
                                 yoke_array *array)
{
    return read_file(path, type, &(struct rows){first, count}, array);
}

yoke_status yoke_array_read_shape(const char *path, yoke_type type, yoke_shape *shape)
{
    struct input input;
    struct npy_header header = {0};
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = npy_header_read(&input, yoke_type_is_integer(type), &header);
    input_close(&input);
    *shape = header.shape;
    return status;
}

yoke_status yoke_array_put(const yoke_array *array, yoke_output *output)
{
    int64_t bytes;
    if (!shape_bytes(&array->shape, yoke_type_bytes(array->type), &bytes) || (bytes > 0 && !array->data))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the array to write has no data or an invalid shape, %s",
                         yoke_output_path(output), yoke_shape_format(&array->shape).text);
    npy_header_write(yoke_output_stream(output), &array->shape, array->type);
    if (bytes > 0)
        fwrite(array->data, 1, bytes, yoke_output_stream(output));
    return YOKE_OK;
}

yoke_status yoke_array_commit(const yoke_array *array, yoke_output *output)
{
    const yoke_status status = yoke_array_put(array, output);
    if (status == YOKE_OK)
        return yoke_output_commit(output);
    yoke_output_discard(output);
    return status;
}

yoke_status yoke_array_write(const char *path, const yoke_array *array)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    return yoke_array_commit(array, output);
}
