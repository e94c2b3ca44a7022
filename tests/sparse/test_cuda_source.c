/* The sparse device kernels compile as CUDA. This needs no GPU. */
#include "tests/support/support.h"

#include "codelets/cuda_module.h"
#include "codelets/sparse/source.h"

#include <string.h>

YOKE_KERNEL(plain, "rw", 0, YOKE_SUM, v[1] = c[0] * v[0];);
YOKE_KERNEL(busy, "urw", 2, YOKE_MIN, v[0] += exp(v[1]) * s[1][2] + ax; v[2] = fabs(v[0]); out[1] = v[0];);

YOKE_KERNEL(masked, "u", 1, YOKE_MIN, out[0] = isinf(v[0]) || signbit(v[0]) ? INFINITY : M_PI;
            v[0] = isnan(v[0]) || isless(v[0], HUGE_VAL) ? NAN : 0;);

static yoke_status compile(struct variant variant)
{
    char *source = variant_source(variant), *binary;
    const yoke_status status = cuda_compile(source, 80, &binary);
    assert_true(status != YOKE_OK || memcmp(binary, "\177ELF", 4) == 0);
    free(source);
    free(binary);
    return status;
}

static void each_variant_compiles(void **state)
{
    (void)state;
    assert_ok(compile((struct variant){.program = FACTORS_PROGRAM}));
    assert_ok(compile((struct variant){.program = TOTALS_PROGRAM, .reduction = YOKE_MAX}));
    assert_ok(compile((struct variant){.kernel = &plain}));
    assert_ok(compile((struct variant){.reduction = YOKE_MIN, .kernel = &masked}));
    assert_ok(compile((struct variant){ROWS_PROGRAM, YOKE_MIN, &busy, 2, X_IN_ONE_BUFFER, false}));
    assert_ok(compile((struct variant){ROWS_PROGRAM, YOKE_MIN, &busy, 2, X_IN_PARTS, true}));
}

static void a_compiled_kernel_is_kept_and_a_damaged_one_is_replaced(void **state)
{
    (void)state;
    const char *const list = "ls -i kept/yoke/kernels/*";
    setenv("XDG_CACHE_HOME", "kept", 1);
    assert_ok(compile((struct variant){.kernel = &plain}));
    char *inode = strdup(run_command("%s; cp kept/yoke/kernels/* sound", list).out);
    assert_ok(compile((struct variant){.kernel = &plain}));
    assert_string_equal(run_command("%s", list).out, inode);
    free(inode);
    for (const char *const *damage = (const char *[]){"truncate -s 100 $f", "printf x 1<>$f", NULL}; *damage;
         damage++) {
        assert_int_equal(run_command("f=$(echo kept/yoke/kernels/*); %s", *damage).status, 0);
        assert_ok(compile((struct variant){.kernel = &plain}));
        assert_int_equal(run_command("cmp sound kept/yoke/kernels/*").status, 0);
    }
}

static void a_body_that_only_the_host_knows_is_named(void **state)
{
    (void)state;
    yoke_kernel wrong = plain;
    wrong.body = "v[1] = host_table[0];";
    assert_fails(compile((struct variant){.kernel = &wrong}), YOKE_ERROR_SYSTEM, "host_table");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_variant_compiles),
        cmocka_unit_test(a_compiled_kernel_is_kept_and_a_damaged_one_is_replaced),
        cmocka_unit_test(a_body_that_only_the_host_knows_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
