/* Reads safetensors files: a 64-bit length, that much JSON, then the tensors' bytes with no gaps. */
#include "src/io/reals.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000 /* the format's limit */ };

struct yoke_tensor {
    const yoke_tensors *file;
    const char *name, *type; /* in the file's header */
    yoke_shape shape;
    int64_t begin, end; /* bytes, from the end of the header */
};

struct yoke_tensors {
    struct input input;
    json_t *header;
    const json_t *metadata;
    int64_t data_offset, count;
    yoke_tensor *tensors; /* sorted by name */
};

#define BAD_TENSOR(tensor, format, ...) \
    BAD_INPUT(&(tensor)->file->input, "tensor '%s' " format, (tensor)->name, ##__VA_ARGS__)

static const struct element_type {
    const char *name;
    int bytes;
    bool readable;
} element_types[] = {
    {"F32", 4, true},   {"F16", 2, true},      {"BF16", 2, true},     {"F64", 8, true},
    {"I8", 1, false},   {"I16", 2, false},     {"I32", 4, false},     {"I64", 8, false},
    {"U8", 1, false},   {"U16", 2, false},     {"U32", 4, false},     {"U64", 8, false},
    {"BOOL", 1, false}, {"F8_E4M3", 1, false}, {"F8_E5M2", 1, false}, {"C64", 8, false},
};

/* NULL for a type that is newer than this table. Such a tensor may be present, but cannot be read. */
static const struct element_type *find_type(const yoke_tensor *tensor)
{
    for (size_t i = 0; i < sizeof element_types / sizeof *element_types; i++)
        if (strcmp(element_types[i].name, tensor->type) == 0)
            return &element_types[i];
    return NULL;
}

static yoke_status parse_shape(yoke_tensor *tensor, const json_t *sizes)
{
    if (!json_is_array(sizes))
        return BAD_TENSOR(tensor, "has a shape that is not a list");
    if (json_array_size(sizes) > YOKE_MAX_RANK)
        return BAD_TENSOR(tensor, "has more than %d axes", YOKE_MAX_RANK);
    tensor->shape.rank = (int)json_array_size(sizes);
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        const json_t *size = json_array_get(sizes, axis);
        if (!json_is_integer(size))
            return BAD_TENSOR(tensor, "has a shape that is not a list of whole numbers");
        tensor->shape.size[axis] = json_integer_value(size);
    }
    return YOKE_OK;
}

static yoke_status parse_tensor(yoke_tensor *tensor, json_t *entry)
{
    json_error_t error;
    json_t *sizes;
    json_int_t begin, end;
    if (json_unpack_ex(entry, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &tensor->type, "shape", &sizes,
                       "data_offsets", &begin, &end) != 0)
        return BAD_TENSOR(tensor, "needs a dtype, a shape and two data_offsets: %s", error.text);
    YOKE_TRY(parse_shape(tensor, sizes));
    tensor->begin = begin;
    tensor->end = end;
    if (begin < 0 || end < begin)
        return BAD_TENSOR(tensor, "has the impossible offsets %" PRId64 "..%" PRId64, tensor->begin,
                          tensor->end);

    const struct element_type *type = find_type(tensor);
    int64_t bytes;
    if (!shape_bytes(&tensor->shape, type ? type->bytes : 1, &bytes))
        return BAD_TENSOR(tensor, "has the impossible shape %s", yoke_shape_format(&tensor->shape).text);
    if (type && bytes != end - begin)
        return BAD_TENSOR(tensor, "is %s %s, which takes %" PRId64 " bytes, but its offsets span %" PRId64,
                          tensor->type, yoke_shape_format(&tensor->shape).text, bytes,
                          tensor->end - tensor->begin);
    return YOKE_OK;
}

static int compare_offsets(const void *left, const void *right)
{
    const yoke_tensor *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const yoke_tensor *)left)->name, ((const yoke_tensor *)right)->name);
}

static yoke_status check_layout(yoke_tensors *file)
{
    qsort(file->tensors, file->count, sizeof *file->tensors, compare_offsets);
    int64_t end = 0;
    for (int64_t i = 0; i < file->count; i++) {
        const yoke_tensor *tensor = &file->tensors[i];
        if (i > 0 && tensor->begin < end)
            return BAD_TENSOR(tensor, "overlaps tensor '%s'", tensor[-1].name);
        if (tensor->begin > end)
            return BAD_TENSOR(tensor, "follows a gap of %" PRId64 " bytes", tensor->begin - end);
        end = tensor->end;
    }
    const int64_t present = file->input.bytes - file->data_offset;
    if (end != present)
        return BAD_INPUT(&file->input, "is %s: its tensors need %" PRId64 " bytes, and it has %" PRId64,
                         end > present ? "truncated" : "too long", end, present);
    return YOKE_OK;
}

static yoke_status parse_metadata(yoke_tensors *file, json_t *metadata)
{
    if (!json_is_object(metadata) && !json_is_null(metadata))
        return BAD_INPUT(&file->input, "its metadata is not a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value)
        if (!json_is_string(value))
            return BAD_INPUT(&file->input, "its metadata '%s' is not a string", key);
    file->metadata = metadata;
    return YOKE_OK;
}

static yoke_status parse_entries(yoke_tensors *file)
{
    file->tensors = calloc(json_object_size(file->header) + 1, sizeof *file->tensors);
    if (!file->tensors)
        return out_of_memory(file->input.path);
    const char *name;
    json_t *entry;
    json_object_foreach (file->header, name, entry) {
        if (strcmp(name, "__metadata__") == 0) {
            YOKE_TRY(parse_metadata(file, entry));
            continue;
        }
        yoke_tensor *tensor = &file->tensors[file->count++];
        *tensor = (yoke_tensor){.file = file, .name = name};
        YOKE_TRY(parse_tensor(tensor, entry));
    }
    YOKE_TRY(check_layout(file));
    qsort(file->tensors, file->count, sizeof *file->tensors, compare_names);
    return YOKE_OK;
}

static yoke_status load_header(yoke_tensors *file)
{
    const struct input *input = &file->input;
    uint64_t length;
    char brace;
    if (input->bytes <= LENGTH_BYTES)
        return BAD_INPUT(input, "is truncated, or not a safetensors file: it has %" PRId64 " bytes",
                         input->bytes);
    YOKE_TRY(input_read(input, 0, LENGTH_BYTES, &length));
    YOKE_TRY(input_read(input, LENGTH_BYTES, 1, &brace));
    if (brace != '{' || length < 2 || length > UINT32_MAX)
        return input_refuse(input, "a safetensors file");
    file->data_offset = LENGTH_BYTES + (int64_t)length;
    if (length > MAX_HEADER_BYTES || file->data_offset > input->bytes)
        return BAD_INPUT(input,
                         "is truncated or damaged: its header claims %" PRIu64 " of its %" PRId64 " bytes",
                         length, input->bytes);

    char *text = malloc(length);
    if (!text)
        return out_of_memory(input->path);
    json_error_t error;
    yoke_status status = input_read(input, LENGTH_BYTES, (int64_t)length, text);
    if (status == YOKE_OK && !(file->header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error)))
        status = BAD_INPUT(input, "its header is damaged at byte %d: %s", LENGTH_BYTES + error.position,
                           error.text);
    free(text);
    return status;
}

yoke_status yoke_tensors_open(const char *path, yoke_tensors **result)
{
    *result = NULL;
    yoke_tensors *file = calloc(1, sizeof *file);
    if (!file)
        return out_of_memory(path);
    yoke_status status = input_open(path, &file->input);
    if (status == YOKE_OK)
        status = load_header(file);
    if (status == YOKE_OK)
        status = parse_entries(file);
    if (status == YOKE_OK)
        *result = file;
    else
        yoke_tensors_close(file);
    return status;
}

void yoke_tensors_close(yoke_tensors *file)
{
    if (!file)
        return;
    input_close(&file->input);
    json_decref(file->header);
    free(file->tensors);
    free(file);
}

int64_t yoke_tensors_count(const yoke_tensors *file)
{
    return file->count;
}

const yoke_tensor *yoke_tensors_at(const yoke_tensors *file, int64_t index)
{
    return index >= 0 && index < file->count ? &file->tensors[index] : NULL;
}

const yoke_tensor *yoke_tensors_find(const yoke_tensors *file, const char *name)
{
    return bsearch(&(yoke_tensor){.name = name}, file->tensors, file->count, sizeof *file->tensors,
                   compare_names);
}

const char *yoke_tensors_metadata(const yoke_tensors *file, const char *key)
{
    return json_string_value(json_object_get(file->metadata, key));
}

const char *yoke_tensor_name(const yoke_tensor *tensor)
{
    return tensor->name;
}

const yoke_shape *yoke_tensor_shape(const yoke_tensor *tensor)
{
    return &tensor->shape;
}

yoke_status yoke_tensor_read(const yoke_tensor *tensor, int64_t first, int64_t count, float *values)
{
    const struct element_type *type = find_type(tensor);
    if (!type || !type->readable)
        return BAD_TENSOR(tensor, "has type %s, not F16, BF16, F32 or F64", tensor->type);
    const int64_t size = yoke_shape_count(&tensor->shape);
    if (first < 0 || count < 0 || count > size - first)
        return BAD_TENSOR(tensor,
                          "has %" PRId64 " elements; %" PRId64 " cannot be read from element %" PRId64, size,
                          count, first);
    const struct encoding encoding = {.bytes = type->bytes, .bfloat = strcmp(type->name, "BF16") == 0};
    return reals_read(&tensor->file->input, tensor->file->data_offset + tensor->begin + first * type->bytes,
                      encoding, count, YOKE_FLOAT32, values);
}
