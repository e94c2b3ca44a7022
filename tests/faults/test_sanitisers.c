/* In the sanitised build, a mistake in a task fails its test, even if the test ignores the exit status. */
#include "tests/support/support.h"

#include <yoke/yoke.h>

#include <starpu.h>

#include <limits.h>
#include <string.h>

static volatile int largest = INT_MAX;

static void go_wrong(void *buffers[], void *mistake)
{
    (void)buffers;
    yoke_array array;
    if (yoke_array_create(&(yoke_shape){1, {4}}, YOKE_FLOAT32, &array) != YOKE_OK)
        return;
    if (strcmp(mistake, "heap-buffer-overflow") == 0) {
        array.shape.size[0]++;
        yoke_array_write("array.npy", &array);
    }
    if (strcmp(mistake, "add_overflow") == 0)
        largest++;
    /* Many times, as a stale copy of one pointer may be left on the stack. */
    for (int i = 0; i < 9 && strcmp(mistake, "detected memory leaks") == 0; i++)
        yoke_array_create(&array.shape, YOKE_FLOAT32, &array);
    yoke_array_free(&array);
}

static int run_task(char *mistake)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {go_wrong}};
    yoke_runtime *runtime;
    YOKE_TRY(yoke_runtime_create(&(yoke_runtime_options){.devices = "cpu", .cores = 1}, &runtime));
    YOKE_TRY(yoke_runtime_begin(runtime));
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = mistake;
    const int refused = starpu_task_submit(task);
    yoke_runtime_end(runtime);
    return yoke_runtime_destroy(runtime) || refused;
}

static struct command_result run_as_test(const char *mistake)
{
    return run_command("\"$YOKE_SOURCE_DIR/tests/support/run\" /bin/sh -c "
                       "'\"$YOKE_BUILD_DIR/tests/faults/test_sanitisers\" \"%s\" >/dev/null 2>&1; true'",
                       mistake);
}

static void mistakes_are_caught(void **state)
{
    (void)state;
#ifndef __SANITIZE_ADDRESS__
    skip_because("this build has no sanitisers; ./quickstart test --sanitised makes one");
#endif
    assert_int_equal(run_as_test("none").status, 0);
    for (const char *const *mistake =
             (const char *[]){"heap-buffer-overflow", "detected memory leaks", "add_overflow", NULL};
         *mistake; mistake++) {
        const struct command_result result = run_as_test(*mistake);
        assert_contains(result.err, *mistake);
        assert_int_not_equal(result.status, 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(mistakes_are_caught)};
    return argc > 1 ? run_task(argv[1]) : cmocka_run_group_tests(tests, NULL, NULL);
}
