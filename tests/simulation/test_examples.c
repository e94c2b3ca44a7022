/* StarPU's own Cholesky and LU, unmodified, on its recorded machines, against its best policy there. */
#include "bench/simulate/studies.h"
#include "tests/support/support.h"

static void compare(const char *example, const char *machine, int tiles, double cold_floor, double warm_floor)
{
    if (!have_examples())
        skip_because("StarPU's examples are not built; ./quickstart test builds them");
    const struct stock_result stock = best_stock_example(machine, example, tiles);
    struct run run = {{.recorded = machine}, .policy = "hybrid-alpha"};
    for (int is_warm = 0; is_warm <= 1; is_warm++) {
        run.is_warm = is_warm;
        const double ratio = run_example(run, example, tiles) / stock.gigaflops;
        require(ratio >= (is_warm ? warm_floor : cold_floor), "%s, %d tiles, %s, %s: %.3f times %s", example,
                tiles, machine, is_warm ? "second run" : "cold", ratio, stock.policy);
    }
}

static void cholesky_is_at_least_level_with_the_best_stock_policy(void **state)
{
    (void)state;
    compare("cholesky", "mirage", 20, 0.9, 1);
    compare("cholesky", "sirocco", 20, 0.9, 1);
}

static void other_sizes_and_lu_are_within_a_tenth_of_it(void **state)
{
    (void)state;
    compare("cholesky", "mirage", 12, 0.9, 0.9);
    compare("cholesky", "sirocco", 26, 0.9, 0.9);
    compare("cholesky", "attila", 16, 0.9, 0.9);
    compare("lu", "mirage", 16, 0.9, 0.9);
    compare("lu", "sirocco", 12, 0.9, 0.9);
}

/* The matrix has 940 MB, and each GPU room for a tenth of it. */
static void device_memory_may_be_smaller_than_the_data(void **state)
{
    (void)state;
    if (!have_examples())
        skip_because("StarPU's examples are not built; ./quickstart test builds them");
    struct run run = {{.recorded = "mirage"}, "dmdas", .environment = "STARPU_LIMIT_CUDA_MEM=94"};
    const double stock = run_example(run, "cholesky", 16);
    run.policy = "hybrid-alpha";
    const double ours = run_example(run, "cholesky", 16);
    require(ours >= 0.9 * stock, "%g GFLOP/s against dmdas's %g", ours, stock);
}

static void the_other_two_policies_place_a_task_graph_as_hybrid_alpha_does(void **state)
{
    (void)state;
    if (!have_examples())
        skip_because("StarPU's examples are not built; ./quickstart test builds them");
    const struct platform mirage = {.recorded = "mirage"};
    const double alpha = run_example((struct run){mirage, .policy = "hybrid-alpha"}, "cholesky", 14);
    assert_near(run_example((struct run){mirage, .policy = "hybrid-tabu"}, "cholesky", 14), alpha, 0);
    assert_near(run_example((struct run){mirage, .policy = "hybrid-fuse"}, "cholesky", 14), alpha, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cholesky_is_at_least_level_with_the_best_stock_policy),
        cmocka_unit_test(other_sizes_and_lu_are_within_a_tenth_of_it),
        cmocka_unit_test(device_memory_may_be_smaller_than_the_data),
        cmocka_unit_test(the_other_two_policies_place_a_task_graph_as_hybrid_alpha_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
