/* A made-up backward pass for the exchange's tests. */
#include "tests/exchange/model.h"

#include <float.h>
#include <math.h>

bool is_last_rank(void)
{
    return test_rank() == test_ranks() - 1;
}

int start_runtime(void **state)
{
    const yoke_runtime_options options = {"cpu", "hybrid-fuse", .cores = 1, .join_launcher = true};
    return yoke_runtime_create(&options, (yoke_runtime **)state);
}

int stop_runtime(void **state)
{
    return yoke_runtime_destroy(*state);
}

struct model model_allocate(yoke_runtime *runtime, const int64_t *sizes)
{
    struct model model = {.runtime = runtime};
    for (; *sizes >= 0; sizes++)
        model.layers[model.count++] =
            (yoke_exchange_layer){*sizes ? calloc(*sizes, sizeof(float)) : NULL, *sizes};
    return model;
}

struct model model_create(yoke_runtime *runtime, const int64_t *sizes, yoke_exchange_options options)
{
    struct model model = model_allocate(runtime, sizes);
    assert_ok(yoke_exchange_create(runtime, model.layers, model.count, &options, &model.exchange));
    return model;
}

void model_destroy(struct model *model)
{
    yoke_exchange_destroy(model->exchange);
    for (int layer = 0; layer < model->count; layer++)
        free(model->layers[layer].values);
}

float gradient(int rank, int step, int layer, int64_t index)
{
    uint32_t bits = ((uint32_t)index * 64 + rank) * 2654435761U + (step * MAX_LAYERS + layer) * 40503U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    return (float)(int32_t)bits * 0x1p-31F / (float)(1 + (bits >> 9 & 15));
}

void model_fill(struct model *model, int layer)
{
    const int rank = test_rank();
    for (int64_t i = 0; i < model->layers[layer].count; i++)
        model->layers[layer].values[i] = gradient(rank, model->step, layer, i);
}

void model_check(struct model *model)
{
    const int ranks = test_ranks();
    for (int layer = 0; layer < model->count; layer++)
        for (int64_t i = 0; i < model->layers[layer].count; i++) {
            double sum = 0, magnitude = 0;
            for (int rank = 0; rank < ranks; rank++) {
                const double term = gradient(rank, model->step, layer, i);
                sum += term;
                magnitude += fabs(term);
            }
            const float found = model->layers[layer].values[i];
            require(fabs(found - sum) <= (ranks - 1) * 0.5 * FLT_EPSILON * magnitude,
                    "step %d, layer %d, value %ld is %.9g, not %.9g", model->step, layer, (long)i, found,
                    sum);
        }
    model->step++;
}

void model_step(struct model *model)
{
    assert_ok(yoke_exchange_begin(model->exchange));
    for (int layer = 0; layer < model->count; layer++) {
        model_fill(model, layer);
        yoke_exchange_ready(model->exchange, layer);
    }
    assert_ok(yoke_exchange_finish(model->exchange));
    model_check(model);
}
