/* What the tests share: cmocka, assertions on statuses and numbers, files, and running a command. */
#ifndef YOKE_TESTS_SUPPORT_H
#define YOKE_TESTS_SUPPORT_H

#include <yoke/status.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* cmocka's failures jump out of the test, which it does not tell the compiler or the analyser. */
#define require(condition, ...)    \
    do {                           \
        if (!(condition)) {        \
            fail_msg(__VA_ARGS__); \
            abort();               \
        }                          \
    } while (0)

#define assert_ok(call) require((call) == YOKE_OK, "%s", yoke_error_message())

/* The call fails with this status, and its message has each of the given texts. */
#define assert_fails(call, status, ...)                     \
    do {                                                    \
        assert_int_equal((call), (status));                 \
        assert_contains(yoke_error_message(), __VA_ARGS__); \
    } while (0)

#define assert_contains(text, ...) \
    check_contains((text), (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
#define assert_near(actual, expected, tolerance) check_near(actual, expected, tolerance, __FILE__, __LINE__)

/* The summary counts these lines, so skip in no other way. */
#define skip_because(reason)                      \
    do {                                          \
        print_message("skipped: %s\n", (reason)); \
        skip();                                   \
    } while (0)

#define need_mpi()                                                           \
    do {                                                                     \
        if (!YOKE_WITH_MPI || run_command("command -v mpirun").status != 0)  \
            skip_because(YOKE_WITH_MPI ? "no mpirun" : "built without MPI"); \
    } while (0)

/* For a case that measures memory, or would take minutes. List its program under twice_run in quickstart. */
#ifdef __SANITIZE_ADDRESS__
#define skip_if_sanitised() skip_because("the plain build runs this case")
#else
#define skip_if_sanitised() (void)0
#endif

void check_contains(const char *text, const char *const *parts, const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *file, int line);

/* Tests run in an empty folder of their own, so relative paths are scratch files. */
void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
/* The whole file and a NUL after it; the caller frees it. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

struct command_result {
    int status;
    const char *out, *err; /* valid until the next command */
};

/* Runs a shell command. $YOKE_SOURCE_DIR and $YOKE_BUILD_DIR are set, and `yoke` is the one just built. */
struct command_result run_command(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
