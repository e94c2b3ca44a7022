/* Reading binary input files: opening, exact reads, and naming a file of the wrong kind. */
#ifndef YOKE_IO_INPUT_H
#define YOKE_IO_INPUT_H

#include <yoke/io.h>

#include <errno.h>
#include <stdbool.h>

struct input {
    char *path;
    int descriptor;
    int64_t bytes;
};

/* `return BAD_INPUT(input, "line %d is empty", line);` gives a message that starts with the path. */
#define BAD_INPUT(input, format, ...) YOKE_FAIL(YOKE_ERROR_INPUT, "%s: " format, (input)->path, ##__VA_ARGS__)

/* For a failed open or read, with the cause in errno: the user's mistake, or the system's failure. */
static inline yoke_status input_failure(const char *path)
{
    const bool system = errno == EIO || errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    return YOKE_FAIL(system ? YOKE_ERROR_SYSTEM : YOKE_ERROR_INPUT, "%s: cannot read it: %m", path);
}

static inline yoke_status out_of_memory(const char *path)
{
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: out of memory", path);
}

/* Opens a regular file that is not empty. Call input_close whether or not it succeeds. */
yoke_status input_open(const char *path, struct input *input);
void input_close(struct input *input);
/* Reads exactly these bytes. Threads may read at once. */
yoke_status input_read(const struct input *input, int64_t offset, int64_t bytes, void *buffer);
/* Always fails: says what the file is instead of `wanted` ("a .npy file"), and what to do about it. */
yoke_status input_refuse(const struct input *input, const char *wanted);
/* Refuses, in the same way, a file whose start shows that it is not text. */
yoke_status input_check_text(const struct input *input, const char *wanted);

/* The bytes that an array takes; false if the shape is invalid or its size overflows. */
bool shape_bytes(const yoke_shape *shape, int element_bytes, int64_t *bytes);

#endif
