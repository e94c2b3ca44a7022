/* examples/coupled.c, against the exact solution that it compares itself with. */
#include "tests/support/support.h"

#include <string.h>

static void the_example_skips_half_of_its_steps(void **state)
{
    (void)state;
    need_mpi();
    const struct command_result result = run_command("mpirun -n 4 \"$YOKE_BUILD_DIR/examples/coupled\"");
    require(result.status == 0, "%s", result.err);
    assert_contains(result.out, "reached t = 75 by solving 312 of 600 steps", "error is ");
    /* The solution falls from 1 to 0.2; keeping the last field would leave it at 0.43. */
    assert_near(strtod(strrchr(result.out, ' '), NULL), 0, 2e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_example_skips_half_of_its_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
