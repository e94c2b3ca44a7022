/* When things happen in a step: overlap with the backward pass, the cycle, and the change of plan. */
#include "tests/exchange/model.h"

#include <math.h>
#include <starpu.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 10000 };
static const double pause_seconds = PAUSE_MICROSECONDS * 1e-6;

static struct starpu_task *task_of(struct starpu_codelet *codelet, struct model *model)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = model;
    return task;
}

static void compute_until_summed(void *buffers[], void *argument);
static struct starpu_codelet computing = {.cpu_funcs = {compute_until_summed}};
static double deadline_microseconds;
static bool has_overlapped;

/* The backward pass goes on, task after task, until the first layer's sum has come back. */
static void compute_until_summed(void *buffers[], void *argument)
{
    (void)buffers;
    struct model *model = argument;
    has_overlapped = model->layers[0].values[0] == (float)test_ranks();
    if (has_overlapped || starpu_timing_now() > deadline_microseconds ||
        starpu_task_submit(task_of(&computing, model)) != 0)
        yoke_exchange_ready(model->exchange, 1);
}

/* The program waits in yoke_wait, so only the runtime's turns between tasks can move the messages. */
static void a_sum_arrives_while_the_backward_pass_still_runs(void **state)
{
    for (int mode = 0; mode < MODES; mode++) {
        const yoke_exchange_options options = {mode, .fusion = {.threshold_bytes = 1000}};
        struct model model = model_create(*state, (int64_t[]){100000, 1, -1}, options);
        model.layers[0].values[0] = 1;
        deadline_microseconds = starpu_timing_now() + 20e6;
        assert_ok(yoke_runtime_begin(*state));
        assert_ok(yoke_exchange_begin(model.exchange));
        yoke_exchange_ready(model.exchange, 0);
        assert_int_equal(starpu_task_submit(task_of(&computing, &model)), 0);
        assert_ok(yoke_wait(*state));
        assert_ok(yoke_exchange_finish(model.exchange));
        yoke_runtime_end(*state);
        assert_true(has_overlapped);
        model_destroy(&model);
    }
}

static void assert_same_on_all_ranks(yoke_runtime *runtime, double mine)
{
    double first = mine;
    assert_ok(yoke_runtime_broadcast(runtime, &first, 1));
    assert_near(mine, first, 0);
}

static void assert_plan_is_shared(const struct model *model)
{
    const yoke_exchange_report *report = yoke_exchange_get_report(model->exchange);
    int plan = 0, messages = 0;
    for (int layer = 0; layer < model->count; layer++) {
        plan = 2 * plan + report->send[layer];
        messages += report->send[layer];
    }
    assert_int_equal(report->messages, messages);
    assert_same_on_all_ranks(model->runtime, plan);
}

/* On this cycle, layers that are ready at once travel together, and one that is ready later travels alone. */
static void all_ranks_change_plan_at_one_step_when_one_rank_changes(void **state)
{
    const yoke_exchange_options options = {
        .fusion = {YOKE_FUSION_CYCLE, .threshold_bytes = 1e9, .cycle_seconds = 0.05}};
    struct model model = model_create(*state, (int64_t[]){10, 20, 30, -1}, options);
    const yoke_exchange_report *report = yoke_exchange_get_report(model.exchange);
    for (int step = 0, plan_step = 0; step < 258; step++) {
        assert_ok(yoke_exchange_begin(model.exchange));
        for (int layer = 0; layer < model.count; layer++) {
            if (layer == 2 && step < 2 && is_last_rank())
                usleep(120000);
            model_fill(&model, layer);
            yoke_exchange_ready(model.exchange, layer);
        }
        assert_ok(yoke_exchange_finish(model.exchange));
        model_check(&model);
        if (test_ranks() == 1)
            continue;
        if (step == 2 || step == 8 || step == 64 || step == 256)
            plan_step = step;
        assert_int_equal(report->plan_step, plan_step);
        assert_int_equal(report->messages, report->plan_step == 2 ? 2 : 1);
        assert_int_equal(isnan(report->predicted_seconds), step < 2);
        assert_plan_is_shared(&model);
    }
    model_destroy(&model);
}

static void pause_on_last_rank(void *buffers[], void *argument)
{
    (void)buffers, (void)argument;
    if (is_last_rank())
        usleep(PAUSE_MICROSECONDS);
}

static struct starpu_codelet pausing = {.cpu_funcs = {pause_on_last_rank}};

/* A tagged layer is marked before its task runs, so that only the policy can know of the pause. */
static void step_with_pause(struct model *model, bool is_tagged)
{
    struct starpu_task *task = task_of(&pausing, model);
    assert_ok(yoke_runtime_begin(model->runtime));
    assert_ok(yoke_exchange_begin(model->exchange));
    yoke_exchange_ready(model->exchange, 0);
    assert_ok(yoke_exchange_tag(model->exchange, is_tagged ? 1 : 0, task));
    if (is_tagged)
        yoke_exchange_ready(model->exchange, 1);
    assert_int_equal(starpu_task_submit(task), 0);
    assert_ok(yoke_wait(model->runtime));
    if (!is_tagged) {
        pause_on_last_rank(NULL, NULL);
        yoke_exchange_ready(model->exchange, 1);
    }
    assert_ok(yoke_exchange_finish(model->exchange));
    yoke_runtime_end(model->runtime);
}

static void assert_prediction_includes(yoke_runtime *runtime, bool is_tagged, double seconds)
{
    struct model model = model_create(runtime, (int64_t[]){1000, 10, -1}, (yoke_exchange_options){0});
    for (int step = 0; step < 3; step++)
        step_with_pause(&model, is_tagged);
    const yoke_exchange_report *report = yoke_exchange_get_report(model.exchange);
    if (test_ranks() > 1) {
        assert_true(report->predicted_seconds > seconds);
        assert_true(report->bytes_per_second > 0 && report->latency_seconds >= 0);
        assert_true(report->exposed_seconds > 0 && report->exposed_seconds < report->seconds);
        assert_same_on_all_ranks(runtime, report->predicted_seconds);
        assert_plan_is_shared(&model);
    } else {
        assert_true(report->messages == 0 && report->exposed_seconds == 0);
    }
    model_destroy(&model);
}

static void the_plan_uses_the_policys_times_of_the_slowest_rank(void **state)
{
    assert_prediction_includes(*state, true, pause_seconds);
}

static void a_layer_with_no_tagged_task_is_timed_by_its_mark(void **state)
{
    assert_prediction_includes(*state, false, 2 * pause_seconds);
}

static int start_stock_runtime(void **state)
{
    const yoke_runtime_options options = {"cpu", "eager", .cores = 1, .join_launcher = true};
    return yoke_runtime_create(&options, (yoke_runtime **)state);
}

static void under_a_stock_policy_every_layer_is_timed_by_its_mark(void **state)
{
    assert_prediction_includes(*state, false, 2 * pause_seconds);
}

static void the_ring_waits_for_its_tick_and_sends_all_that_is_ready(void **state)
{
    const yoke_exchange_options options = {.mode = YOKE_EXCHANGE_RING, .fusion.cycle_seconds = 0.1};
    struct model model = model_create(*state, (int64_t[]){10, 20, 30, -1}, options);
    model_step(&model);
    const yoke_exchange_report *report = yoke_exchange_get_report(model.exchange);
    assert_int_equal(report->messages, test_ranks() > 1);
    assert_true(test_ranks() == 1 || report->seconds >= 0.1);
    model_destroy(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_sum_arrives_while_the_backward_pass_still_runs, start_runtime,
                                        stop_runtime),
        cmocka_unit_test_setup_teardown(all_ranks_change_plan_at_one_step_when_one_rank_changes,
                                        start_runtime, stop_runtime),
        cmocka_unit_test_setup_teardown(the_plan_uses_the_policys_times_of_the_slowest_rank, start_runtime,
                                        stop_runtime),
        cmocka_unit_test_setup_teardown(a_layer_with_no_tagged_task_is_timed_by_its_mark, start_runtime,
                                        stop_runtime),
        cmocka_unit_test_setup_teardown(under_a_stock_policy_every_layer_is_timed_by_its_mark,
                                        start_stock_runtime, stop_runtime),
        cmocka_unit_test_setup_teardown(the_ring_waits_for_its_tick_and_sends_all_that_is_ready,
                                        start_runtime, stop_runtime),
    };
    return run_on_ranks(tests, NULL, NULL, 1, 2, 3, 4);
}
