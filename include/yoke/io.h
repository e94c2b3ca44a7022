/* Array files (.npy), model files (safetensors) and writing that never damages an earlier file. */
#ifndef YOKE_IO_H
#define YOKE_IO_H

#include <yoke/runtime.h>

#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define YOKE_MAX_RANK 8

typedef struct yoke_shape {
    int rank;
    int64_t size[YOKE_MAX_RANK];
} yoke_shape;

/* "[7, 5, 512]", for messages: `printf("%s", yoke_shape_format(&shape).text)`. */
typedef struct yoke_shape_text {
    char text[24 * YOKE_MAX_RANK];
} yoke_shape_text;

YOKE_API int64_t yoke_shape_count(const yoke_shape *shape);
YOKE_API yoke_shape_text yoke_shape_format(const yoke_shape *shape);

/* ---- Safe writing: the bytes go to a temporary file, which replaces `path` only on commit. ---- */

typedef struct yoke_output yoke_output;

/* Fails at once if `path` cannot be written, so open it before long work. */
YOKE_API yoke_status yoke_output_open(const char *path, yoke_output **output);
/* Write errors on the stream are reported by yoke_output_commit. Do not close it. */
YOKE_API FILE *yoke_output_stream(yoke_output *output);
/* The path that it was opened with. */
YOKE_API const char *yoke_output_path(const yoke_output *output);
/* Syncs and renames. Frees `output` whether or not it succeeds. */
YOKE_API yoke_status yoke_output_commit(yoke_output *output);
/* The same for files that belong together: if one cannot be written, none replaces its path. */
YOKE_API yoke_status yoke_output_commit_all(yoke_output *const *outputs, int count);
/* Frees `output` and leaves `path` as it was. NULL is allowed. */
YOKE_API void yoke_output_discard(yoke_output *output);

/* ---- Arrays ---- */

typedef enum yoke_type { YOKE_FLOAT32, YOKE_FLOAT64, YOKE_INT32, YOKE_INT64 } yoke_type;

static inline int yoke_type_bytes(yoke_type type)
{
    return type == YOKE_FLOAT64 || type == YOKE_INT64 ? 8 : 4;
}

static inline bool yoke_type_is_integer(yoke_type type)
{
    return type == YOKE_INT32 || type == YOKE_INT64;
}

typedef struct yoke_array {
    yoke_shape shape;
    yoke_type type;
    void *data; /* in C order */
} yoke_array;

/* The value at this place in C order, whatever the type. */
static inline double yoke_array_value(const yoke_array *array, int64_t index)
{
    switch (array->type) {
    case YOKE_FLOAT32:
        return ((const float *)array->data)[index];
    case YOKE_FLOAT64:
        return ((const double *)array->data)[index];
    case YOKE_INT32:
        return ((const int32_t *)array->data)[index];
    default:
        return (double)((const int64_t *)array->data)[index];
    }
}

/* Allocates an array whose values are not set. Free it with yoke_array_free. */
YOKE_API yoke_status yoke_array_create(const yoke_shape *shape, yoke_type type, yoke_array *array);
/* Reads a .npy file in either order, and converts it to `type`: floats of any width to a floating type,
 * and integers or booleans to an integer type that holds their values. */
YOKE_API yoke_status yoke_array_read(const char *path, yoke_type type, yoke_array *array);
/* Reads only entries first .. first + count - 1 of the first axis. */
YOKE_API yoke_status yoke_array_read_rows(const char *path, yoke_type type, int64_t first, int64_t count,
                                          yoke_array *array);
/* Reads only the shape, and fails as yoke_array_read would if the file cannot give this type. */
YOKE_API yoke_status yoke_array_read_shape(const char *path, yoke_type type, yoke_shape *shape);
/* Writes the array to `output` as .npy. */
YOKE_API yoke_status yoke_array_put(const yoke_array *array, yoke_output *output);
/* Writes the array as .npy and commits `output`. */
YOKE_API yoke_status yoke_array_commit(const yoke_array *array, yoke_output *output);
/* Opens, writes and commits. */
YOKE_API yoke_status yoke_array_write(const char *path, const yoke_array *array);
/* All ranks call this, and fail together. Rank 0 commits `output`, which is NULL on the others, with the
 * ranks' arrays joined in order along the first axis. No rank holds the whole. */
YOKE_API yoke_status yoke_array_commit_rows(yoke_runtime *runtime, const yoke_array *rows,
                                            yoke_output *output);
/* Frees the data and zeroes the struct. A zeroed struct is allowed. */
YOKE_API void yoke_array_free(yoke_array *array);

/* ---- Safetensors ---- */

typedef struct yoke_tensors yoke_tensors;
typedef struct yoke_tensor yoke_tensor;

/* Reads the header and checks that it agrees with the file's size. Tensors last until it is closed. */
YOKE_API yoke_status yoke_tensors_open(const char *path, yoke_tensors **file);
YOKE_API void yoke_tensors_close(yoke_tensors *file);
YOKE_API int64_t yoke_tensors_count(const yoke_tensors *file);
/* In order of name. */
YOKE_API const yoke_tensor *yoke_tensors_at(const yoke_tensors *file, int64_t index);
/* NULL if there is no such tensor, or no such metadata key. */
YOKE_API const yoke_tensor *yoke_tensors_find(const yoke_tensors *file, const char *name);
YOKE_API const char *yoke_tensors_metadata(const yoke_tensors *file, const char *key);

YOKE_API const char *yoke_tensor_name(const yoke_tensor *tensor);
YOKE_API const yoke_shape *yoke_tensor_shape(const yoke_tensor *tensor);
/* Converts elements first .. first + count - 1 of an F16, BF16, F32 or F64 tensor; other types are an
 * error. Threads may read at once. The file is not mapped, so it adds nothing to resident memory. */
YOKE_API yoke_status yoke_tensor_read(const yoke_tensor *tensor, int64_t first, int64_t count, float *values);

typedef struct yoke_tensor_entry {
    const char *name;
    yoke_shape shape;
} yoke_tensor_entry;

/* Fills `values` with the whole of tensor `index`. */
typedef yoke_status yoke_tensor_source(void *context, int64_t index, float *values);

/* Writes float32 tensors, holding one in memory at a time. `metadata` is key, value, ..., NULL. */
YOKE_API yoke_status yoke_tensors_write(const char *path, const yoke_tensor_entry *entries, int64_t count,
                                        const char *const *metadata, yoke_tensor_source *source,
                                        void *context);

#ifdef __cplusplus
}
#endif

#endif
