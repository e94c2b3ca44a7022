/* yoke/gradients.h: what is measured, and how it reaches the planner. Times have only lower bounds. */
#include <yoke/gradients.h>

#include "tests/schedulers/fixture.h"

#include <unistd.h>

enum { LAYERS = 4, PAUSE_MICROSECONDS = 20000 };

static intptr_t order[2 * LAYERS];
static int finished;

static void backward(void *buffers[], void *layer)
{
    (void)buffers;
    order[finished++] = (intptr_t)layer;
    usleep((intptr_t)layer >= 0 ? PAUSE_MICROSECONDS : 0);
}

/* Each layer has an untagged task, submitted first, and a tagged one. */
static void run_step(yoke_gradients *gradients)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {backward}};
    finished = 0;
    yoke_gradients_begin(gradients);
    for (intptr_t i = 0; i < 2 * LAYERS; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &codelet;
        task->cl_arg = (void *)(i % 2 ? i / 2 : -1);
        if (i % 2)
            assert_ok(yoke_gradients_tag(gradients, i / 2, task));
        assert_int_equal(starpu_task_submit(task), 0);
    }
    drive_until_done();
    yoke_gradients_finish(gradients);
}

static yoke_gradients *start(const char *policy)
{
    yoke_gradients *gradients;
    start_starpu((struct setup){policy, .cpus = 1, .caller_is_cpu_0 = true});
    assert_ok(yoke_gradients_create(LAYERS, &gradients));
    return gradients;
}

/* With every layer ready at once, one message is best. Spread out, the last should travel alone. */
static int64_t planned_messages(const yoke_gradients *gradients)
{
    const yoke_fusion_layer layers[LAYERS] = {{.bytes = 1e4}, {.bytes = 1e4}, {.bytes = 1e4}, {.bytes = 1e4}};
    const yoke_fusion_problem problem = {layers, LAYERS, .bytes_per_second = 1e6, .latency_seconds = 1e-3};
    bool send[LAYERS];
    yoke_fusion_result result;
    assert_ok(yoke_gradients_plan(gradients, &problem, NULL, send, &result));
    assert_int_equal(send[LAYERS - 2], result.messages > 1);
    return result.messages;
}

static void measured_times_change_the_plan(void **state)
{
    (void)state;
    for (int policy = 0; policy < 3; policy++) {
        yoke_gradients *gradients = start(our_policies[policy]);
        assert_int_equal(planned_messages(gradients), 1);
        run_step(gradients);
        yoke_fusion_layer layers[LAYERS];
        assert_true(yoke_gradients_measured(gradients, layers));
        for (int layer = 0; layer < LAYERS; layer++)
            assert_true(layers[layer].ready_seconds - (layer ? layers[layer - 1].ready_seconds : 0) >=
                        1e-6 * PAUSE_MICROSECONDS);
        assert_true(planned_messages(gradients) > 1);
        yoke_gradients_destroy(gradients);
        stop_starpu();
    }
}

static void only_hybrid_fuse_runs_gradients_first(void **state)
{
    (void)state;
    static const intptr_t expected[2][2 * LAYERS] = {{-1, 0, -1, 1, -1, 2, -1, 3},
                                                     {0, 1, 2, 3, -1, -1, -1, -1}};
    for (int fuses = 0; fuses <= 1; fuses++) {
        yoke_gradients *gradients = start(fuses ? "hybrid-fuse" : "hybrid-alpha");
        run_step(gradients);
        assert_memory_equal(order, expected[fuses], sizeof order);
        yoke_gradients_destroy(gradients);
        stop_starpu();
    }
}

static void a_stock_policy_or_an_unfinished_step_measures_nothing(void **state)
{
    (void)state;
    yoke_fusion_layer layers[LAYERS];
    yoke_gradients *gradients = start("lws");
    run_step(gradients);
    assert_false(yoke_gradients_measured(gradients, layers));
    assert_int_equal(planned_messages(gradients), 1);
    yoke_gradients_destroy(gradients);
    stop_starpu();

    struct starpu_task never_submitted;
    gradients = start("hybrid-fuse");
    yoke_gradients_begin(gradients);
    assert_ok(yoke_gradients_tag(gradients, 0, &never_submitted));
    assert_fails(yoke_gradients_tag(gradients, LAYERS, &never_submitted), YOKE_ERROR_INPUT,
                 "layer 4 is outside 0..3");
    yoke_gradients_finish(gradients);
    assert_false(yoke_gradients_measured(gradients, layers));
    assert_fails(yoke_gradients_plan(gradients, &(yoke_fusion_problem){.layers = layers, .count = 3}, NULL,
                                     NULL, NULL),
                 YOKE_ERROR_INPUT, "3 layers", "4 were timed");
    yoke_gradients_destroy(gradients);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        starpu_test(measured_times_change_the_plan),
        starpu_test(only_hybrid_fuse_runs_gradients_first),
        starpu_test(a_stock_policy_or_an_unfinished_step_measures_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
