/* Reads and writes a vector as .npy, as Matrix Market or as text with one number a line. */
#include <yoke/matrix_market.h>

#include "src/io/decimal.h"
#include "src/io/market.h"
#include "src/io/npy_header.h"

#include <math.h>
#include <string.h>

static yoke_status check_finite(const char *path, const yoke_array *vector)
{
    const double *values = vector->data;
    for (int64_t i = 0; i < vector->shape.size[0]; i++)
        if (!isfinite(values[i]))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: element %" PRId64 ", counting from 0, is not finite",
                             path, i);
    return YOKE_OK;
}

static yoke_status read_npy(const char *path, yoke_array *vector)
{
    YOKE_TRY(yoke_array_read(path, YOKE_FLOAT64, vector));
    const yoke_shape shape = vector->shape;
    const int64_t count = yoke_shape_count(&shape);
    for (int axis = 0; axis < shape.rank; axis++)
        if (count == 0 || (shape.size[axis] != 1 && shape.size[axis] != count))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: has the shape %s, and a vector is one row or one column",
                             path, yoke_shape_format(&shape).text);
    vector->shape = (yoke_shape){1, {count}};
    return YOKE_OK;
}

static yoke_status read_text(const struct input *input, struct market *market, yoke_array *vector)
{
    const struct market_header *header = &market->header;
    YOKE_TRY(market_header_read(input, true, &market->header));
    if (header->rows > 1 && header->columns > 1)
        return BAD_TEXT(&((struct lines){input, .number = header->end_line}),
                        "this is a %" PRId64 " by %" PRId64 " matrix, and a vector is one row or one column",
                        header->rows, header->columns);
    YOKE_TRY(market_entries_read(input, market));
    const int64_t count = header->rows * header->columns;
    YOKE_TRY(yoke_array_create(&(yoke_shape){1, {count}}, YOKE_FLOAT64, vector));
    double *values = memset(vector->data, 0, count * sizeof *values);
    FOR_EACH_ENTRY (market) {
        double *value = &values[entry->row + entry->column];
        *value = *value == 0 ? entry->value : *value + entry->value; /* 0 + -0 would lose the sign */
    }
    return YOKE_OK;
}

yoke_status yoke_array_read_vector(const char *path, yoke_array *vector)
{
    *vector = (yoke_array){0};
    struct input input;
    struct market market = {0};
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = is_npy(&input) ? read_npy(path, vector) : read_text(&input, &market, vector);
    if (status == YOKE_OK)
        status = check_finite(path, vector);
    if (status != YOKE_OK)
        yoke_array_free(vector);
    market_free(&market);
    input_close(&input);
    return status;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

yoke_status yoke_array_write_vector(const char *path, const yoke_array *vector)
{
    const int64_t count = vector->shape.size[0];
    if (vector->type != YOKE_FLOAT64 || vector->shape.rank != 1 || count < 1 || !vector->data)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: a vector is a float64 array with one axis that is not empty",
                         path);
    YOKE_TRY(check_finite(path, vector));
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    if (has_extension(path, ".npy"))
        return yoke_array_commit(vector, output);
    FILE *stream = yoke_output_stream(output);
    if (has_extension(path, ".mtx"))
        fprintf(stream, "%%%%MatrixMarket matrix array real general\n%" PRId64 " 1\n", count);
    for (int64_t i = 0; i < count; i++) {
        char line[DECIMAL_BYTES + 1], *end = decimal_print(line, ((const double *)vector->data)[i]);
        *end++ = '\n';
        fwrite_unlocked(line, 1, end - line, stream);
    }
    return yoke_output_commit(output);
}
