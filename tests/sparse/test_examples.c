/* The sparse examples give the answers that algebra does. */
#include "tests/support/support.h"

static void the_solve_finds_the_parabola(void **state)
{
    (void)state;
    assert_contains(run_command("$YOKE_BUILD_DIR/examples/solve").out, "u(1/2) = 0.125000");
}

/* The eigenvalues are 2 and 2 +- sqrt(2). */
static void the_power_method_finds_the_largest_eigenvalue(void **state)
{
    (void)state;
    static const char matrix[] = "%%MatrixMarket matrix array real symmetric\n3 3\n2\n1\n0\n2\n1\n2\n";
    write_file("A.mtx", matrix, sizeof matrix - 1);
    assert_contains(run_command("$YOKE_BUILD_DIR/examples/own_solver A.mtx").out, "eigenvalue 3.414214");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_solve_finds_the_parabola),
                                       cmocka_unit_test(the_power_method_finds_the_largest_eigenvalue)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
