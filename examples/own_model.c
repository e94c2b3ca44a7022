/* Spreads a function of the program's own over all ranks and cores: mpirun -n 4 own_model
 * Only rank 0 has samples, as where a flame crosses one rank's part of a mesh. */
#include <yoke/yoke.h>

#include <math.h>
#include <stdlib.h>

enum { CELLS = 100000 };

/* Arrhenius' law, from a temperature in kelvin. */
static yoke_status reaction_rate(void *context, const yoke_batch *batch)
{
    const double *activation_kelvin = context, *temperature = batch->inputs[0].data;
    double *rate = batch->outputs[0].data;
    for (int64_t cell = 0; cell < batch->samples; cell++) {
        if (!(temperature[cell] > 0))
            return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "a temperature is %g K", temperature[cell]);
        rate[cell] = exp(-*activation_kelvin / temperature[cell]);
    }
    return YOKE_OK;
}

static yoke_status react(yoke_model *model, int64_t cells)
{
    static double temperature[CELLS], rate[CELLS];
    for (int64_t cell = 0; cell < cells; cell++)
        temperature[cell] = 1500;
    YOKE_TRY(yoke_model_start(model, &(yoke_array){{1, {cells}}, YOKE_FLOAT64, temperature},
                              &(yoke_array){{1, {cells}}, YOKE_FLOAT64, rate}));
    /* The solver can do other work here. */
    YOKE_TRY(yoke_model_wait(model));
    if (cells > 0)
        printf("the last rate is %.4e; other ranks computed %lld of them\n", rate[cells - 1],
               (long long)yoke_model_get_report(model)->moved_samples);
    return YOKE_OK;
}

int main(void)
{
    double activation_kelvin = 15000;
    const yoke_port input = {.name = "temperature", .type = YOKE_FLOAT64};
    const yoke_port output = {.name = "rate", .type = YOKE_FLOAT64};
    const yoke_model_definition definition = {.name = "arrhenius",
                                              .signature = {1, 1, &input, &output},
                                              .context = &activation_kelvin,
                                              .run[YOKE_CPU] = reaction_rate};
    yoke_runtime *runtime = NULL;
    yoke_model *model = NULL;
    yoke_status status = yoke_runtime_create(&(yoke_runtime_options){.join_launcher = true}, &runtime);
    if (status == YOKE_OK)
        status = yoke_model_create(runtime, &definition, NULL, &model);
    if (status == YOKE_OK)
        status = react(model, yoke_runtime_rank(runtime, NULL) == 0 ? CELLS : 0);
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
    return status;
}
