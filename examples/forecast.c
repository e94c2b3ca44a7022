/* Calls a transformer from a time loop, as a simulation would: forecast MODEL.safetensors */
#include <yoke/yoke.h>

#include <stdlib.h>

enum { SAMPLES = 64, FRAMES = 5, STEPS = 2 };

static yoke_status simulate(yoke_model *model)
{
    const int64_t features = yoke_model_get_sizes(model)->features;
    float *history = calloc(SAMPLES * FRAMES * features, sizeof *history);
    float *future = calloc(SAMPLES * STEPS * features, sizeof *future);
    yoke_status status = YOKE_OK;
    for (int step = 0; step < 3 && status == YOKE_OK; step++) {
        /* The solver runs here, on all its cores, and fills `history`. */
        status = yoke_model_forecast(model, history, SAMPLES, FRAMES, STEPS, future);
        if (status == YOKE_OK)
            printf("step %d: the CPUs took %.0f %% of the samples\n", step,
                   100 * yoke_model_get_report(model)->alpha);
    }
    free(history);
    free(future);
    return status;
}

int main(int argc, char **argv)
{
    yoke_runtime *runtime = NULL;
    yoke_model *model = NULL;
    yoke_status status = yoke_runtime_create(NULL, &runtime);
    if (status == YOKE_OK)
        status = yoke_model_load(runtime, argc > 1 ? argv[1] : "model.safetensors", NULL, &model);
    if (status == YOKE_OK)
        status = simulate(model);
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
    return status;
}
