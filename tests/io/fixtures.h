/* The files that make_fixtures.py wrote, and the values in them. */
#ifndef YOKE_TESTS_IO_FIXTURES_H
#define YOKE_TESTS_IO_FIXTURES_H

#include "tests/support/support.h"

#include <yoke/io.h>

#include <limits.h>
#include <stdbool.h>
#include <string.h>

/* Valid until the next call. */
static inline const char *fixture(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/io/fixtures/%s", getenv("YOKE_SOURCE_DIR"), name);
    return path;
}

static inline double ramp(int64_t index)
{
    return (index - 7) / 4.0;
}

static inline void assert_same_bytes(const char *path, const char *fixture_name)
{
    assert_int_equal(run_command("cmp '%s' '%s'", path, fixture(fixture_name)).status, 0);
}

#endif
