/* The target for a coupler's saved history, which is restored and then stepped to its forecast. */
#include "tests/fuzz/target.h"

#include <yoke/coupler.h>
#include <yoke/custom.h>

#include <string.h>

/* Those of tests/coupler/data/version-1.yoke. */
enum { FRAMES = 3, FORECAST_FRAMES = 2, CUBE_VALUES = 8, X = 5, Y = 2, Z = 3, COMPONENTS = 2, INTERVAL = 3 };

static yoke_status forecast_zeros(void *context, const yoke_batch *batch)
{
    (void)context;
    memset(batch->outputs->data, 0, batch->samples * FORECAST_FRAMES * CUBE_VALUES * sizeof(float));
    return YOKE_OK;
}

static void step_on(yoke_coupler *coupler)
{
    static float field[COMPONENTS][Z][Y][X];
    for (int step = 0; step < FRAMES * INTERVAL; step++) {
        yoke_advance advance;
        const yoke_step_kind kind = yoke_coupler_peek(coupler);
        if (yoke_coupler_step(coupler, field, 0.25, &advance) == YOKE_OK)
            holds(advance.kind == kind && advance.time >= 0 &&
                  advance.steps == (kind == YOKE_STEP_INFERENCE ? FORECAST_FRAMES * INTERVAL : 0));
    }
}

yoke_status read_history(const char *path)
{
    const yoke_model_definition definition = {
        "zeros",
        {1, 1, &(yoke_port){"frames", YOKE_FLOAT32, {2, {FRAMES, CUBE_VALUES}}},
         &(yoke_port){"forecast", YOKE_FLOAT32, {2, {FORECAST_FRAMES, CUBE_VALUES}}}},
        .run = {forecast_zeros}};
    const yoke_coupler_options options = {
        .interval = INTERVAL, .offset = (const double[]){1, 2}, .scale = (const double[]){2, 4}};
    yoke_model *model;
    yoke_coupler *coupler;
    holds(yoke_model_create(shared_runtime(), &definition, NULL, &model) == YOKE_OK &&
          yoke_coupler_create(shared_runtime(), model,
                              &(yoke_field_layout){{X, Y, Z}, .components = COMPONENTS}, &options,
                              &coupler) == YOKE_OK);
    const yoke_status status = yoke_coupler_restore(coupler, path);
    if (status == YOKE_OK)
        step_on(coupler);
    yoke_coupler_destroy(coupler);
    yoke_model_destroy(model);
    return status;
}

static uint64_t add_word(uint64_t sum, uint64_t word)
{
    return ((sum << 29 | sum >> 35) + word + 1) * 0xd6e8feb86659fd93;
}

void mend_history(char *bytes, size_t size)
{
    const uint64_t sum = sum_all_but_last_word(bytes, size, add_word);
    set_last_word(bytes, size, sum ^ sum >> 32);
}
