/* The helpers that the tests share. */
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* YOKE_TEST_FILTER picks cases by name, with wildcards. */
__attribute__((constructor)) static void filter_cases(void)
{
    cmocka_set_test_filter(getenv("YOKE_TEST_FILTER"));
}

void check_contains(const char *text, const char *const *parts, const char *file, int line)
{
    for (; *parts; parts++)
        if (!strstr(text, *parts)) {
            print_error("\"%s\" is not in \"%s\"\n", *parts, text);
            _fail(file, line);
        }
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.10g is not within %g of %.10g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    require(file, "cannot create %s", path);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size)
{
    struct stat facts;
    FILE *file = fopen(path, "rb");
    require(file && fstat(fileno(file), &facts) == 0, "cannot open %s", path);
    char *bytes = calloc(facts.st_size + 1, 1);
    require(bytes, "no memory for %s", path);
    assert_int_equal(fread(bytes, 1, facts.st_size, file), facts.st_size);
    fclose(file);
    if (size)
        *size = facts.st_size;
    return bytes;
}

struct command_result run_command(const char *format, ...)
{
    static char *out, *err;
    char *command, *line;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&command, format, arguments);
    va_end(arguments);
    require(length >= 0 &&
                asprintf(&line, "PATH=\"$YOKE_BUILD_DIR/apps:$PATH\"; (%s) >.out 2>.err", command) >= 0,
            "no memory for a command");

    const int status = system(line);
    require(WIFEXITED(status), "the shell died on: %s", command);
    free(command);
    free(line);
    free(out);
    free(err);
    out = read_file(".out", NULL);
    err = read_file(".err", NULL);
    return (struct command_result){WEXITSTATUS(status), out, err};
}
