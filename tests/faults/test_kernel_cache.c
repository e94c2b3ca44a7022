/* The cache of compiled kernels stays within its limits, by dropping what has gone unused for longest. */
#include "codelets/kernel_cache.h"
#include "tests/support/support.h"

#include <stdbool.h>

#define IN_CACHE "cd \"$XDG_CACHE_HOME/yoke/kernels\" && "

static bool has(const char *recipe)
{
    char *binary = kernel_cache_find(recipe);
    const bool is_found = binary;
    if (binary)
        assert_memory_equal(binary, recipe, 3);
    free(binary);
    return is_found;
}

static int start_with_two_old_kernels(void **state)
{
    (void)state;
    run_command("rm -rf \"$XDG_CACHE_HOME\"");
    kernel_cache_keep("used", "use", 3);
    kernel_cache_keep("forgotten", "for", 3);
    return run_command(IN_CACHE "touch notes.txt && touch -d 2001-01-01 *").status || !has("used");
}

static void assert_only_the_forgotten_one_goes(void)
{
    kernel_cache_keep("new", "new", 3);
    assert_true(has("new") && has("used") && !has("forgotten"));
    assert_int_equal(run_command(IN_CACHE "test -e notes.txt").status, 0);
}

static void too_many_files(void **state)
{
    (void)state;
    run_command(IN_CACHE "seq -f %%016.0f %d | xargs touch -d 2002-01-01", KERNEL_CACHE_MAX_FILES);
    assert_only_the_forgotten_one_goes();
    assert_int_equal(atoi(run_command(IN_CACHE "ls | wc -l").out), KERNEL_CACHE_MAX_FILES + 1);
}

static void too_many_bytes(void **state)
{
    (void)state;
    run_command(IN_CACHE "f=0123456789abcdef.Killed && truncate -s %d $f && touch -d 2002-01-01 $f",
                KERNEL_CACHE_MAX_BYTES);
    assert_only_the_forgotten_one_goes();
    assert_string_equal(run_command(IN_CACHE "ls | wc -l").out, "3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup(too_many_files, start_with_two_old_kernels),
                                       cmocka_unit_test_setup(too_many_bytes, start_with_two_old_kernels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
