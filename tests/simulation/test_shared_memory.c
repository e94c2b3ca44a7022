/* hybrid-tabu on simulated CPUs and a GPU that share memory, against a sweep under the same noise. */
#include "bench/simulate/studies.h"
#include "tests/support/support.h"

#include <math.h>

static const double tolerance = 1.02;

static struct run tabu(void)
{
    return (struct run){spmv_platform, .policy = "hybrid-tabu"};
}

static void assert_near_best(const struct calls *sweep, double alpha)
{
    require(!isnan(alpha), "the run failed");
    const double ratio =
        sweep->seconds[lround(alpha * SPMV_BLOCKS) + 1] / sweep->seconds[best_blocks(sweep) + 1];
    require(ratio <= tolerance, "alpha %g takes %.4f times as long as the best", alpha, ratio);
}

static void the_machine_gives_the_papers_speed_ups(void **state)
{
    (void)state;
    const struct calls sweep = sweep_spmv(shared_memories[0].options, false);
    const int best = best_blocks(&sweep);
    assert_int_equal(best, 30);
    assert_near(sweep.seconds[SPMV_BLOCKS + 1] / sweep.seconds[best + 1], 1.97, 0.02);
    assert_near(sweep.seconds[1] / sweep.seconds[best + 1], 1.30, 0.02);
}

static void the_search_ends_within_2_percent_in_12_probes_despite_noise(void **state)
{
    (void)state;
    for (int machine = 0; machine < SHARED_MEMORIES; machine++) {
        const char *options = shared_memories[machine].options;
        const struct calls sweep = sweep_spmv(options, true);
        for (int seed = 1; seed <= 20; seed++) {
            const struct calls calls =
                run_model(tabu(), "spmv calls=%d %s noise=0.05 seed=%d", SPMV_ITERATIONS, options, seed);
            assert_in_range(calls.probes, 2, 12);
            assert_near_best(&sweep, calls.alpha[SPMV_ITERATIONS]);
        }
    }
}

static void the_search_sees_what_equal_finish_times_cannot(void **state)
{
    (void)state;
    const char *options = shared_memories[1].options;
    const struct run alpha = {spmv_platform, .policy = "hybrid-alpha"};
    const double gpu_alone = spmv_flops / spmv_gpu_flop_rate;
    for (int chunk = 0; chunk <= 1; chunk++) {
        assert_true(run_model(alpha, "spmv calls=150 chunk=%d %s", chunk, options).seconds[150] >
                    1.1 * gpu_alone);
        assert_near(run_model(tabu(), "spmv calls=150 chunk=%d %s", chunk, options).seconds[150], gpu_alone,
                    0.02 * gpu_alone);
    }
}

static void an_unmodified_program_is_searched_too(void **state)
{
    (void)state;
    const char *options = shared_memories[0].options;
    const struct calls sweep = sweep_spmv(options, true);
    for (int seed = 1; seed <= 2; seed++) {
        const struct calls calls =
            run_model(tabu(), "spmv calls=%d chunk=1 %s noise=0.05 seed=%d", SPMV_ITERATIONS, options, seed);
        double alpha = 0;
        for (int call = SPMV_ITERATIONS - 49; call <= SPMV_ITERATIONS; call++)
            alpha += calls.alpha[call] / 50;
        assert_in_range(calls.probes, 2, 12);
        assert_near_best(&sweep, alpha);
    }
}

static void drift_restarts_the_search(void **state)
{
    (void)state;
    const char *options = shared_memories[0].options;
    const struct calls slow_sweep = sweep_spmv("cpu_kept=0.592 gpu_kept=0.914 slow=1", true);
    const struct calls calls = run_model(tabu(), "spmv calls=1200 %s noise=0.05 slow=600", options);
    assert_near(calls.alpha[599], 0.30, 0.02);
    assert_near_best(&slow_sweep, calls.alpha[1200]);
}

static void a_second_run_starts_at_the_share_found(void **state)
{
    (void)state;
    for (int chunk = 0; chunk <= 1; chunk++) {
        struct run run = tabu();
        const struct calls first =
            run_model(run, "spmv calls=150 chunk=%d %s", chunk, shared_memories[1].options);
        run.is_warm = true;
        const struct calls second =
            run_model(run, "spmv calls=30 chunk=%d %s", chunk, shared_memories[1].options);
        assert_true(first.alpha[1] != first.alpha[150]);
        for (int call = 1; call <= 30; call++)
            assert_near(second.alpha[call], first.alpha[150], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_machine_gives_the_papers_speed_ups),
        cmocka_unit_test(the_search_ends_within_2_percent_in_12_probes_despite_noise),
        cmocka_unit_test(the_search_sees_what_equal_finish_times_cannot),
        cmocka_unit_test(an_unmodified_program_is_searched_too),
        cmocka_unit_test(drift_restarts_the_search),
        cmocka_unit_test(a_second_run_starts_at_the_share_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
