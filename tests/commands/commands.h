/* What the tests of `yoke fuse`, `run` and `trace` share. */
#ifndef YOKE_TESTS_COMMANDS_H
#define YOKE_TESTS_COMMANDS_H

#include "tests/support/support.h"

#include <jansson.h>
#include <string.h>

#define PLAIN_PROGRAM "\"$YOKE_BUILD_DIR/tests/commands/plain_program\""
#define TWO_RANKS "mpirun -n 2 "

static inline void need_program(const char *name, const char *reason)
{
    if (run_command("command -v %s", name).status != 0)
        skip_because(reason);
}

/* The output of a command that must succeed, which must be one JSON object. Valid until the next call. */
static inline json_t *json_from(const char *command)
{
    static json_t *report;
    const struct command_result result = run_command("%s", command);
    require(result.status == 0, "%s: %s", command, result.err);
    json_decref(report);
    report = json_loads(result.out, 0, NULL);
    require(report, "not one JSON object: %s", result.out);
    return report;
}

static inline double number_in(const json_t *object, const char *key)
{
    require(json_is_number(json_object_get(object, key)), "no number '%s'", key);
    return json_number_value(json_object_get(object, key));
}

static inline void assert_json(const json_t *object, const char *key, const char *expected)
{
    char text[512] = "";
    json_dumpb(json_object_get(object, key), text, sizeof text - 1, JSON_ENCODE_ANY | JSON_COMPACT);
    assert_string_equal(text, expected);
}

static inline void assert_command_fails(const char *command, int status, const char *cause)
{
    const struct command_result result = run_command("%s", command);
    assert_contains(result.err, cause);
    assert_int_equal(result.status, status);
}

#endif
