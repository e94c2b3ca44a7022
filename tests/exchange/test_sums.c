/* The exchange's sums: right, and the same bits whatever the mode, the plan and the timing. */
#include "tests/exchange/model.h"

#include <yoke/solver.h>

#include <math.h>
#include <string.h>
#include <unistd.h>

static const int64_t mixed_sizes[] = {5, 0, 1, 1000, 2, 3, 40001, 0, 77, 4096, 0, -1};

static void every_mode_gives_the_sums(void **state)
{
    for (int mode = 0; mode < MODES; mode++) {
        struct model model = model_create(*state, mixed_sizes, (yoke_exchange_options){.mode = mode});
        for (int step = 0; step < 10; step++)
            model_step(&model);
        assert_int_equal(yoke_exchange_get_report(model.exchange)->steps, 10);
        model_destroy(&model);
    }
}

static uint32_t checksum(const struct model *model)
{
    uint32_t hash = 1;
    for (int layer = 0; layer < model->count; layer++)
        for (int64_t i = 0; i < model->layers[layer].count; i++) {
            uint32_t bits;
            memcpy(&bits, &model->layers[layer].values[i], sizeof bits);
            hash = (hash ^ bits) * 16777619U;
        }
    return hash;
}

/* Ranks pause at different layers, and in odd steps some mark theirs in reverse. */
static uint32_t skewed_step(struct model *model, int step)
{
    const int rank = test_rank();
    assert_ok(yoke_exchange_begin(model->exchange));
    for (int i = 0; i < model->count; i++) {
        const int layer = step % 2 && rank % 2 ? model->count - 1 - i : i;
        if ((i + step) % 5 == rank)
            usleep(700);
        model_fill(model, layer);
        yoke_exchange_ready(model->exchange, layer);
    }
    assert_ok(yoke_exchange_finish(model->exchange));
    return checksum(model);
}

static void the_bits_depend_on_no_mode_plan_timing_or_rank(void **state)
{
    struct model reference = model_create(*state, mixed_sizes, (yoke_exchange_options){0});
    model_step(&reference);
    double expected = checksum(&reference);
    assert_ok(yoke_runtime_broadcast(*state, &expected, 1));
    model_destroy(&reference);
    for (int choice = 0; choice < YOKE_FUSION_METHOD_COUNT + MODES - 1; choice++) {
        yoke_exchange_options options = {.fusion = {.cycle_seconds = 2e-4, .bucket_bytes = 4000}};
        if (choice < YOKE_FUSION_METHOD_COUNT)
            options.fusion.method = choice;
        else
            options.mode = choice - YOKE_FUSION_METHOD_COUNT + 1;
        struct model model = model_create(*state, mixed_sizes, options);
        for (int step = 0; step < 4; step++)
            assert_int_equal(skewed_step(&model, step), (uint32_t)expected);
        model_destroy(&model);
    }
}

static void layers_may_all_be_empty(void **state)
{
    for (int mode = 0; mode < MODES; mode++) {
        struct model model =
            model_create(*state, (int64_t[]){0, 0, -1}, (yoke_exchange_options){.mode = mode});
        for (int step = 0; step < 4; step++)
            model_step(&model);
        model_destroy(&model);
    }
}

static void a_nan_or_an_infinity_reaches_every_rank(void **state)
{
    for (int mode = 0; mode < MODES; mode++) {
        struct model model = model_create(*state, (int64_t[]){3, -1}, (yoke_exchange_options){.mode = mode});
        float *values = model.layers[0].values;
        values[0] = test_rank() == 0 ? NAN : 1;
        values[1] = test_rank() == test_ranks() - 1 ? -INFINITY : 1;
        values[2] = 1;
        assert_ok(yoke_exchange_begin(model.exchange));
        yoke_exchange_ready(model.exchange, 0);
        assert_ok(yoke_exchange_finish(model.exchange));
        assert_true(isnan(values[0]) && values[1] == -INFINITY && values[2] == (float)test_ranks());
        model_destroy(&model);
    }
}

static void two_exchanges_run_at_once(void **state)
{
    struct model models[] = {model_create(*state, mixed_sizes, (yoke_exchange_options){0}),
                             model_create(*state, mixed_sizes, (yoke_exchange_options){0})};
    models[1].step = 100;
    for (int i = 0; i < 2; i++) {
        struct model *model = &models[(i + test_rank()) % 2];
        assert_ok(yoke_exchange_begin(model->exchange));
        for (int layer = 0; layer < model->count; layer++) {
            model_fill(model, layer);
            yoke_exchange_ready(model->exchange, layer);
        }
    }
    for (int i = 0; i < 2; i++) {
        assert_ok(yoke_exchange_finish(models[i].exchange));
        model_check(&models[i]);
        model_destroy(&models[i]);
    }
}

/* More than a cycle sends at once; on more ranks than cores, just more than MPI's buffers hold. */
static void a_huge_layer_is_summed_among_small_ones(void **state)
{
    const int64_t huge = test_ranks() == 2 ? 17000001 : 500001;
    for (int mode = 0; mode < MODES; mode++) {
        struct model model =
            model_create(*state, (int64_t[]){3, huge, 0, 5, -1}, (yoke_exchange_options){.mode = mode});
        model_step(&model);
        model_destroy(&model);
    }
}

/* The sparse library has messages of its own under way on the same ranks. */
static void the_sparse_library_works_in_the_middle_of_a_step(void **state)
{
    enum { ROWS = 50 };
    int32_t starts[ROWS + 1] = {0}, columns[ROWS];
    double diagonal[ROWS], b[ROWS], x[ROWS] = {0};
    for (int row = 0; row < ROWS; row++) {
        starts[row + 1] = row + 1;
        columns[row] = test_rank() * ROWS + row;
        diagonal[row] = 1 + row;
        b[row] = 3 * diagonal[row];
    }
    const yoke_csr matrix = {
        .rows = ROWS, .row_starts = starts, .column_indices = columns, .values = diagonal};
    struct model model =
        model_create(*state, mixed_sizes, (yoke_exchange_options){.mode = YOKE_EXCHANGE_SERVER});
    yoke_solver *solver;
    assert_ok(yoke_solver_create(*state, &matrix, NULL, &solver));
    assert_ok(yoke_exchange_begin(model.exchange));
    for (int layer = 0; layer < model.count; layer++) {
        model_fill(&model, layer);
        yoke_exchange_ready(model.exchange, layer);
        if (layer == 6)
            assert_ok(yoke_solver_solve(solver, b, x));
    }
    assert_ok(yoke_exchange_finish(model.exchange));
    model_check(&model);
    for (int row = 0; row < ROWS; row++)
        assert_near(x[row], 3, 1e-6);
    yoke_solver_destroy(solver);
    model_destroy(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode_gives_the_sums),
        cmocka_unit_test(the_bits_depend_on_no_mode_plan_timing_or_rank),
        cmocka_unit_test(layers_may_all_be_empty),
        cmocka_unit_test(a_nan_or_an_infinity_reaches_every_rank),
        cmocka_unit_test(two_exchanges_run_at_once),
        cmocka_unit_test(a_huge_layer_is_summed_among_small_ones),
        cmocka_unit_test(the_sparse_library_works_in_the_middle_of_a_step),
    };
    return run_on_ranks(tests, start_runtime, stop_runtime, 1, 2, 3, 4);
}
