/* hybrid-alpha's splits on simulated machines, against the equal-finish formula and the paper's optima. */
#include "bench/simulate/studies.h"
#include "tests/support/support.h"

#include <math.h>

#define assert_at_most(value, limit) \
    require((value) <= (limit), "%s is %g, above %g", #value, (value), (limit))

static struct run ours(int machine)
{
    return (struct run){paper_platform(paper_machines[machine]), .policy = "hybrid-alpha"};
}

static struct ideal ideal_of(struct run run, double slowdown)
{
    return ideal_inference(run.platform, INFERENCE_SAMPLES, slowdown);
}

static void assert_calls_within(const struct calls *calls, int first, int last, double seconds)
{
    for (int call = first; call <= last; call++)
        require(calls->seconds[call] <= seconds, "call %d took %g s, above %g", call, calls->seconds[call],
                seconds);
}

static void the_third_call_is_within_3_percent_of_ideal_on_the_papers_machines(void **state)
{
    (void)state;
    for (int machine = 0; machine < PAPER_MACHINES; machine++) {
        const struct ideal ideal = ideal_of(ours(machine), 1);
        const struct calls calls = run_model(ours(machine), "inference calls=5");
        assert_calls_within(&calls, 3, 5, 1.03 * ideal.seconds);
        assert_at_most(ideal.seconds, calls.seconds[3]);
        assert_near(calls.alpha[3], ideal.alpha, 0.01);
        assert_near(calls.alpha[3], paper_machines[machine].alpha, 0.05);
    }
}

static void compilation_in_the_first_call_does_not_poison_the_fit(void **state)
{
    (void)state;
    for (int machine = 1; machine < PAPER_MACHINES; machine += 4)
        for (int seconds = 1; seconds <= 100; seconds *= 100) {
            const struct calls calls = run_model(ours(machine), "inference calls=3 compile=%d", seconds);
            assert_calls_within(&calls, 3, 3, 1.03 * ideal_of(ours(machine), 1).seconds);
        }
}

static void a_device_that_slows_and_recovers_is_followed_within_3_calls(void **state)
{
    (void)state;
    for (int machine = 1; machine < PAPER_MACHINES; machine += 2) {
        const struct calls calls = run_model(ours(machine), "inference calls=12 slow=5 recover=9");
        assert_calls_within(&calls, 7, 8, 1.05 * ideal_of(ours(machine), 2).seconds);
        assert_calls_within(&calls, 11, 12, 1.05 * ideal_of(ours(machine), 1).seconds);
    }
}

static void one_timing_100_times_too_long_spoils_no_later_call(void **state)
{
    (void)state;
    static const char *const spikes[] = {"spike=4", "core_spike=4", "spike=2", "core_spike=1"};
    for (int machine = 1; machine < PAPER_MACHINES; machine += 5)
        for (int i = 0; i < 4; i++) {
            const struct calls calls = run_model(ours(machine), "inference calls=6 %s", spikes[i]);
            const double ideal = ideal_of(ours(machine), 1).seconds;
            assert_calls_within(&calls, i < 2 ? 5 : 3, 6, 1.05 * ideal);
            assert_true(i >= 2 || calls.seconds[4] > 2 * ideal); /* the spike did happen */
        }
}

/* 2000 samples are one GPU task, so no other timing of that call shows the spike for what it is. */
static void a_lone_slow_timing_needs_confirming(void **state)
{
    (void)state;
    const struct run run = {{.cores = 9, .gpus = 1}, .policy = "hybrid-alpha"};
    const struct calls spiked = run_model(run, "inference items=2000 calls=6 spike=5");
    assert_at_most(10 * spiked.seconds[4], spiked.seconds[5]);
    assert_near(spiked.alpha[6], spiked.alpha[4], 1e-9);

    const struct calls slowed = run_model(run, "inference items=2000 calls=7 slow=5 factor=4");
    assert_calls_within(&slowed, 7, 7, 1.05 * ideal_inference(run.platform, 2000, 4).seconds);
}

static void a_batch_too_small_for_the_cores_fixed_cost_goes_to_the_gpu(void **state)
{
    (void)state;
    for (int samples = 1; samples <= 400; samples *= 20) {
        const struct calls calls = run_model(ours(0), "inference items=%d calls=7", samples);
        assert_near(calls.alpha[7], 0, 0);
        assert_calls_within(&calls, 7, 7, 1.02 * (gpu_task_seconds + samples * gpu_sample_seconds));
    }
}

static void a_very_slow_device_neither_dominates_the_first_call_nor_gets_work_later(void **state)
{
    (void)state;
    const struct run run = {{.cores = 3, .gpus = 1}, .policy = "hybrid-alpha"};
    const double cores_alone = core_task_seconds + 128 * core_sample_seconds;
    const struct calls some_use = run_model(run, "inference items=256 calls=4 slow=1 factor=100");
    assert_calls_within(&some_use, 1, 1, 1.5 * cores_alone);
    assert_calls_within(&some_use, 3, 4, 1.05 * ideal_inference(run.platform, 256, 100).seconds);

    const struct calls no_use = run_model(run, "inference items=256 calls=4 slow=1 factor=1000");
    assert_true(no_use.alpha[1] < 1 && no_use.alpha[1] > 0.98);
    assert_near(no_use.alpha[4], 1, 0);
    assert_calls_within(&no_use, 3, 4, 1.02 * cores_alone);
}

static void a_device_that_was_dropped_is_tried_again(void **state)
{
    (void)state;
    const struct run run = {{.cores = 3, .gpus = 1}, .policy = "hybrid-alpha"};
    const struct calls calls = run_model(run, "inference items=256 calls=200 slow=1 factor=1000 recover=4");
    assert_near(calls.alpha[5], 1, 0);
    assert_near(calls.alpha[200], 0, 0);
}

static void a_second_run_starts_where_the_first_ended(void **state)
{
    (void)state;
    struct run run = ours(5);
    const double limit = 1.03 * ideal_of(run, 1).seconds;
    assert_true(run_model(run, "inference calls=3").seconds[1] > limit);
    run.is_warm = true;
    assert_at_most(run_model(run, "inference calls=1").seconds[1], limit);
}

static void untagged_tasks_do_as_well_as_under_dmda_with_exact_models(void **state)
{
    (void)state;
    struct run stock = ours(0);
    stock.policy = "dmda";
    for (int chunk = 32; chunk <= 512; chunk *= 4) {
        const struct calls calls = run_model(ours(0), "inference chunk=%d calls=8 slow=4 spike=7", chunk);
        const struct calls peer = run_model(stock, "inference chunk=%d calls=4 slow=4", chunk);
        assert_calls_within(&calls, 2, 3, 1.02 * peer.seconds[3]);
        assert_calls_within(&calls, 5, 6, 1.02 * peer.seconds[4]);
        assert_calls_within(&calls, 8, 8, 1.02 * peer.seconds[4]);
    }
}

static void a_fixed_share_from_the_environment_holds_for_splits_and_untagged_tasks(void **state)
{
    (void)state;
    struct run run = ours(4);
    run.environment = "YOKE_SCHED_ALPHA=0.25";
    assert_near(run_model(run, "inference items=8000").alpha[1], 0.25, 0);
    assert_near(run_model(run, "inference items=8000 chunk=20").alpha[1], 0.25, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_third_call_is_within_3_percent_of_ideal_on_the_papers_machines),
        cmocka_unit_test(compilation_in_the_first_call_does_not_poison_the_fit),
        cmocka_unit_test(a_device_that_slows_and_recovers_is_followed_within_3_calls),
        cmocka_unit_test(one_timing_100_times_too_long_spoils_no_later_call),
        cmocka_unit_test(a_lone_slow_timing_needs_confirming),
        cmocka_unit_test(a_batch_too_small_for_the_cores_fixed_cost_goes_to_the_gpu),
        cmocka_unit_test(a_very_slow_device_neither_dominates_the_first_call_nor_gets_work_later),
        cmocka_unit_test(a_device_that_was_dropped_is_tried_again),
        cmocka_unit_test(a_second_run_starts_where_the_first_ended),
        cmocka_unit_test(untagged_tasks_do_as_well_as_under_dmda_with_exact_models),
        cmocka_unit_test(a_fixed_share_from_the_environment_holds_for_splits_and_untagged_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
