/* What the tests of `yoke heat` share. */
#ifndef YOKE_TESTS_HEAT_H
#define YOKE_TESTS_HEAT_H

#include "tests/commands/commands.h"

#include <yoke/yoke.h>

#include <limits.h>
#include <math.h>
#include <stdbool.h>

#define SCOPED_ARRAY __attribute__((cleanup(yoke_array_free))) yoke_array
#define ON_ONE_CORE " --cores 1 --devices cpu "
#define GENERATE "yoke heat generate" ON_ONE_CORE
#define TRAIN_ON "yoke heat train" ON_ONE_CORE
#define PREDICT "yoke heat predict" ON_ONE_CORE

/* Valid until the next call. */
static inline const char *fixture(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/heat/data/%s", getenv("YOKE_SOURCE_DIR"), name);
    return path;
}

static inline yoke_array load(const char *path)
{
    yoke_array array;
    assert_ok(yoke_array_read(path, YOKE_FLOAT32, &array));
    return array;
}

static inline void assert_shape(const yoke_array *array, const char *shape)
{
    assert_string_equal(yoke_shape_format(&array->shape).text, shape);
}

/* The root mean square of a - b, or with `relative` that over b's. */
static inline double distance(const char *a_path, const char *b_path, bool relative)
{
    SCOPED_ARRAY a = load(a_path);
    SCOPED_ARRAY b = load(b_path);
    assert_shape(&a, yoke_shape_format(&b.shape).text);
    double errors = 0, squares = 0;
    for (int64_t i = 0; i < yoke_shape_count(&a.shape); i++) {
        errors += pow((double)((float *)a.data)[i] - ((float *)b.data)[i], 2);
        squares += relative ? pow(((float *)b.data)[i], 2) : 1;
    }
    return sqrt(errors / squares);
}

static inline void succeeds(const char *command)
{
    const struct command_result result = run_command("%s", command);
    require(result.status == 0, "%s: %s%s", command, result.out, result.err);
}

#define assert_refused(command, ...)                                      \
    do {                                                                  \
        const struct command_result refusal = run_command("%s", command); \
        assert_contains(refusal.err, __VA_ARGS__);                        \
        assert_int_equal(refusal.status, YOKE_ERROR_INPUT);               \
    } while (0)

#endif
