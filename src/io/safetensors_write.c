/* Writes float32 tensors as a safetensors file. */
#include "src/io/input.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define METADATA_KEY "__metadata__"
/* Beyond any model that one node runs: such sizes are a slip, which would fill the disk. */
#define MAX_FILE_BYTES 1e12

static yoke_status add_metadata(const char *path, const char *const *metadata, json_t *header)
{
    if (!metadata || !*metadata)
        return YOKE_OK;
    json_t *pairs = json_object();
    if (json_object_set_new(header, METADATA_KEY, pairs) != 0)
        return out_of_memory(path);
    for (; *metadata; metadata += 2)
        if (json_object_set_new(pairs, metadata[0], json_string(metadata[1])) != 0)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the metadata '%s' needs a value, in UTF-8", path,
                             *metadata);
    return YOKE_OK;
}

/* Places the tensor at byte `*end` of the data, and moves that past it. */
static yoke_status add_tensor(const char *path, const yoke_tensor_entry *entry, int64_t *end, json_t *header)
{
    const json_int_t begin = *end;
    int64_t bytes;
    if (!shape_bytes(&entry->shape, sizeof(float), &bytes) || __builtin_add_overflow(begin, bytes, end))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: tensor '%s' has the impossible shape %s", path, entry->name,
                         yoke_shape_format(&entry->shape).text);
    if (json_object_get(header, entry->name) || strcmp(entry->name, METADATA_KEY) == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the tensor name '%s' is already taken", path, entry->name);
    json_t *sizes = json_loads(yoke_shape_format(&entry->shape).text, 0, NULL);
    json_t *fields = json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape", sizes, "data_offsets", begin,
                               (json_int_t)*end);
    if (!fields)
        return out_of_memory(path);
    if (json_object_set_new(header, entry->name, fields) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the tensor name '%s' is not UTF-8", path, entry->name);
    return YOKE_OK;
}

static yoke_status write_header(yoke_output *output, const yoke_tensor_entry *entries, int64_t count,
                                const char *const *metadata)
{
    const char *path = yoke_output_path(output);
    json_auto_t *header = json_object();
    if (!header)
        return out_of_memory(path);
    YOKE_TRY(add_metadata(path, metadata, header));
    int64_t end = 0;
    for (int64_t i = 0; i < count; i++)
        YOKE_TRY(add_tensor(path, &entries[i], &end, header));
    if ((double)end > MAX_FILE_BYTES)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the tensors would take %.3g TB, and the limit is %g TB", path,
                         1e-12 * (double)end, 1e-12 * MAX_FILE_BYTES);
    char *text = json_dumps(header, JSON_COMPACT);
    if (!text)
        return out_of_memory(path);
    const uint64_t length = (strlen(text) + 7) / 8 * 8; /* padded with spaces, so that the data is aligned */
    fwrite(&length, sizeof length, 1, yoke_output_stream(output));
    fprintf(yoke_output_stream(output), "%-*s", (int)length, text);
    free(text);
    return YOKE_OK;
}

static yoke_status write_tensor(yoke_output *output, const yoke_shape *shape, int64_t index,
                                yoke_tensor_source *source, void *context)
{
    yoke_array array;
    if (yoke_array_create(shape, YOKE_FLOAT32, &array) != YOKE_OK)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: %s", yoke_output_path(output), yoke_error_message());
    const yoke_status status = source(context, index, array.data);
    if (status == YOKE_OK)
        fwrite(array.data, sizeof(float), yoke_shape_count(shape), yoke_output_stream(output));
    yoke_array_free(&array);
    return status;
}

yoke_status yoke_tensors_write(const char *path, const yoke_tensor_entry *entries, int64_t count,
                               const char *const *metadata, yoke_tensor_source *source, void *context)
{
    yoke_output *output;
    YOKE_TRY(yoke_output_open(path, &output));
    FILE *stream = yoke_output_stream(output);
    yoke_status status = write_header(output, entries, count, metadata);
    for (int64_t i = 0; i < count && status == YOKE_OK && !ferror(stream); i++)
        status = write_tensor(output, &entries[i].shape, i, source, context);
    if (status == YOKE_OK)
        return yoke_output_commit(output);
    yoke_output_discard(output);
    return status;
}
