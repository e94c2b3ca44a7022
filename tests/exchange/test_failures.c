/* Bad arguments, ranks that differ and ranks that give up: every rank gets the message, and none hangs. */
#include "tests/exchange/model.h"

#include <math.h>
#include <starpu.h>
#include <unistd.h>

static const int64_t sizes[] = {100000, 20, 30, -1};

/* The last rank alone passes these. */
static void assert_refused(const struct model *usual, const yoke_exchange_layer *layers, int64_t count,
                           yoke_exchange_options options, const char *cause)
{
    yoke_exchange *exchange;
    assert_fails(is_last_rank()
                     ? yoke_exchange_create(usual->runtime, layers, count, &options, &exchange)
                     : yoke_exchange_create(usual->runtime, usual->layers, usual->count, NULL, &exchange),
                 YOKE_ERROR_INPUT, cause);
    assert_null(exchange);
}

static void one_ranks_bad_arguments_fail_all(void **state)
{
    struct model model = model_allocate(*state, sizes);
    const yoke_exchange_options usual = {0};
    float *values = model.layers[0].values;
    assert_refused(&model, model.layers, 0, usual, "layers, not 0");
    assert_refused(&model, model.layers, INT64_MAX, usual, "takes 1 to 1048576 layers");
    assert_refused(&model, NULL, 3, usual, "is NULL");
    assert_refused(&model, &(yoke_exchange_layer){values, -4}, 1, usual, "layer 0 has -4 values");
    assert_refused(&model, &(yoke_exchange_layer){values, INT64_MAX}, 1, usual, "in all");
    assert_refused(&model, &(yoke_exchange_layer){NULL, 4}, 1, usual, "no array");
    assert_refused(&model, model.layers, 3, (yoke_exchange_options){.mode = 7}, "7 is not a mode");
    assert_refused(&model, model.layers, 3, (yoke_exchange_options){.fusion.cycle_seconds = NAN},
                   "cycle (nan s)");
    model_destroy(&model);
}

static void ranks_that_differ_all_fail(void **state)
{
    struct model model = model_allocate(*state, sizes), other = model;
    other.layers[2].count--;
    if (test_ranks() > 1) {
        const yoke_exchange_options usual = {0};
        assert_refused(&model, model.layers, 2, usual, "number of layers, from 2 to 3");
        assert_refused(&model, other.layers, 3, usual, "size of layer 2, from 29 to 30");
        assert_refused(&model, model.layers, 3, (yoke_exchange_options){.mode = YOKE_EXCHANGE_RING}, "mode");
        assert_refused(&model, model.layers, 3, (yoke_exchange_options){.fusion.bucket_bytes = 5},
                       "bucket_bytes");
    }
    assert_ok(yoke_exchange_create(*state, model.layers, model.count, NULL, &model.exchange));
    model_step(&model);
    model_destroy(&model);
}

static void calls_out_of_order_are_refused(void **state)
{
    struct model model = model_create(*state, sizes, (yoke_exchange_options){0});
    const struct starpu_task task = STARPU_TASK_INITIALIZER;
    assert_fails(yoke_exchange_tag(model.exchange, 0, &task), YOKE_ERROR_INPUT, "yoke_exchange_begin first");
    model_step(&model);
    assert_ok(yoke_exchange_begin(model.exchange));
    assert_fails(yoke_exchange_begin(model.exchange), YOKE_ERROR_INPUT, "yoke_exchange_finish first");
    assert_fails(yoke_exchange_tag(model.exchange, 3, &task), YOKE_ERROR_INPUT, "layer 3 is outside");
    assert_fails(yoke_exchange_tag(model.exchange, 0, NULL), YOKE_ERROR_INPUT, "NULL");
    model_destroy(&model);

    model = model_create(*state, sizes, (yoke_exchange_options){0});
    if (!is_last_rank())
        assert_ok(yoke_exchange_begin(model.exchange));
    assert_fails(yoke_exchange_finish(model.exchange), YOKE_ERROR_INPUT, "yoke_exchange_begin first");
    model_destroy(&model);
}

static void marking_a_layer_that_does_not_exist_fails_all(void **state)
{
    for (int mode = 0; mode < MODES; mode++) {
        struct model model = model_create(*state, sizes, (yoke_exchange_options){.mode = mode});
        assert_ok(yoke_exchange_begin(model.exchange));
        for (int layer = 0; layer < model.count; layer++)
            yoke_exchange_ready(model.exchange, layer + is_last_rank());
        assert_fails(yoke_exchange_finish(model.exchange), YOKE_ERROR_INPUT, "layer 3 is outside");
        model_destroy(&model);
    }
}

static void a_layer_that_is_never_marked_fails_all(void **state)
{
    for (int mode = 0; mode < MODES; mode++) {
        struct model model =
            model_create(*state, sizes, (yoke_exchange_options){mode, .patience_seconds = 0.02});
        assert_ok(yoke_exchange_begin(model.exchange));
        for (int layer = 0; layer < model.count; layer++)
            if (layer != 1 || !is_last_rank())
                yoke_exchange_ready(model.exchange, layer);
        assert_fails(yoke_exchange_finish(model.exchange), YOKE_ERROR_INPUT, "layer 1 was never marked");
        model_destroy(&model);
    }
}

static void mark_slowly(void *buffers[], void *exchange)
{
    (void)buffers;
    usleep(is_last_rank() ? 60000 : 0);
    for (int layer = 0; layer < 3; layer++)
        yoke_exchange_ready(exchange, layer);
}

static void slow_tasks_and_slow_ranks_do_not_use_up_the_patience(void **state)
{
    static struct starpu_codelet slow = {.cpu_funcs = {mark_slowly}};
    struct model model = model_create(*state, sizes, (yoke_exchange_options){.patience_seconds = 0.01});
    assert_ok(yoke_runtime_begin(*state));
    assert_ok(yoke_exchange_begin(model.exchange));
    struct starpu_task *task = starpu_task_create();
    task->cl = &slow;
    task->cl_arg = model.exchange;
    assert_int_equal(starpu_task_submit(task), 0);
    assert_ok(yoke_exchange_finish(model.exchange));
    yoke_runtime_end(*state);
    model_destroy(&model);
}

/* The others are left with messages that will never be answered. */
static yoke_status step_without_culprit(struct model *model, int culprits_layers, yoke_status culprits_status)
{
    model_step(model);
    assert_ok(yoke_exchange_begin(model->exchange));
    for (int layer = 0; layer < (is_last_rank() ? culprits_layers : model->count); layer++)
        yoke_exchange_ready(model->exchange, layer);
    if (!is_last_rank())
        return yoke_exchange_finish(model->exchange);
    return yoke_runtime_agree(model->runtime, YOKE_FAIL(culprits_status, "the data ran out"));
}

static void a_rank_that_fails_in_a_step_fails_all_and_a_new_exchange_works(void **state)
{
    for (int trial = 0; trial < 2 * MODES; trial++) {
        struct model model = model_create(*state, sizes, (yoke_exchange_options){.mode = trial % MODES});
        assert_fails(step_without_culprit(&model, trial / MODES, YOKE_ERROR_SYSTEM), YOKE_ERROR_SYSTEM,
                     "the data ran out");
        if (!is_last_rank())
            assert_fails(yoke_exchange_begin(model.exchange), YOKE_ERROR_INPUT, "create another");
        model_destroy(&model);
    }
}

static void a_rank_that_makes_another_call_instead_fails_all(void **state)
{
    struct model model = model_create(*state, sizes, (yoke_exchange_options){0});
    const yoke_status status = step_without_culprit(&model, 0, YOKE_OK);
    if (test_ranks() > 1)
        assert_fails(status, YOKE_ERROR_INPUT, "out of step");
    else
        assert_ok(status);
    model_destroy(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_ranks_bad_arguments_fail_all),
        cmocka_unit_test(ranks_that_differ_all_fail),
        cmocka_unit_test(calls_out_of_order_are_refused),
        cmocka_unit_test(marking_a_layer_that_does_not_exist_fails_all),
        cmocka_unit_test(a_layer_that_is_never_marked_fails_all),
        cmocka_unit_test(slow_tasks_and_slow_ranks_do_not_use_up_the_patience),
        cmocka_unit_test(a_rank_that_fails_in_a_step_fails_all_and_a_new_exchange_works),
        cmocka_unit_test(a_rank_that_makes_another_call_instead_fails_all),
    };
    return run_on_ranks(tests, start_runtime, stop_runtime, 1, 2, 3, 4);
}
