/* Times the coupler's own work on one core, with a model that does none, against copying the field. */
#include <yoke/yoke.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EDGE = 8, CUBE_CELLS = EDGE * EDGE * EDGE, COMPONENTS = 3, FRAMES = 5, REPEATS = 7 };

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Later forecasts find the first one's values still there. */
static yoke_status fill_once(void *is_first, const yoke_batch *batch)
{
    if (*(const bool *)is_first)
        memset(batch->outputs->data, 0, batch->samples * 2 * CUBE_CELLS * sizeof(float));
    return YOKE_OK;
}

static yoke_status time_steps(yoke_coupler *coupler, bool *is_first, const yoke_array *field, void *copy)
{
    const size_t bytes = yoke_shape_count(&field->shape) * yoke_type_bytes(field->type);
    double best[3] = {INFINITY, INFINITY,
                      INFINITY}; /* by the kind of step; copying takes the regular's place */
    memset(field->data, 0, bytes);
    for (int step = 0; step < REPEATS * FRAMES; step++) {
        yoke_advance advance;
        *is_first = step < FRAMES;
        const double start = cpu_seconds();
        YOKE_TRY(yoke_coupler_step(coupler, field->data, 1, &advance));
        const double middle = cpu_seconds();
        memcpy(copy, field->data, bytes);
        best[0] = fmin(best[0], cpu_seconds() - middle);
        best[advance.kind] = fmin(best[advance.kind], middle - start);
    }
    printf("%10.2f %10.2f %10.2f\n", 1e3 * best[0], 1e3 * best[YOKE_STEP_COUPLING],
           1e3 * (best[YOKE_STEP_INFERENCE] - best[YOKE_STEP_COUPLING]));
    return YOKE_OK;
}

static yoke_status time_layout(yoke_runtime *runtime, yoke_model *model, bool *is_first,
                               yoke_field_layout layout)
{
    layout.components = COMPONENTS;
    const yoke_shape shape = {4, {layout.size[0], layout.size[1], layout.size[2], COMPONENTS}};
    printf("%-20s %-7s %-12s", yoke_shape_format(&shape).text,
           layout.type == YOKE_FLOAT64 ? "double" : "float", layout.interleaved ? "interleaved" : "separate");
    yoke_array field = {0}, copy = {0};
    yoke_coupler *coupler = NULL;
    yoke_status status = yoke_array_create(&shape, layout.type, &field);
    if (status == YOKE_OK)
        status = yoke_array_create(&shape, layout.type, &copy);
    if (status == YOKE_OK)
        status = yoke_coupler_create(runtime, model, &layout, NULL, &coupler);
    if (status == YOKE_OK)
        status = time_steps(coupler, is_first, &field, copy.data);
    yoke_coupler_destroy(coupler);
    yoke_array_free(&copy);
    yoke_array_free(&field);
    return status;
}

int main(void)
{
    /* The first is about what one of 192 ranks has of the paper's grid. */
    static const yoke_field_layout layouts[] = {{{61, 33, 63}, .type = YOKE_FLOAT64},
                                                {{192, 128, 128}, .type = YOKE_FLOAT64},
                                                {{183, 131, 125}, .type = YOKE_FLOAT64},
                                                {{183, 131, 125}, .type = YOKE_FLOAT64, .interleaved = true},
                                                {{183, 131, 125}, .type = YOKE_FLOAT32}};
    bool is_first;
    const yoke_port past = {"past", YOKE_FLOAT32, {2, {FRAMES, CUBE_CELLS}}};
    const yoke_port future = {"future", YOKE_FLOAT32, {2, {2, CUBE_CELLS}}};
    const yoke_model_definition idle = {
        "idle", {1, 1, &past, &future}, &is_first, .run[YOKE_CPU] = fill_once};
    yoke_runtime *runtime = NULL;
    yoke_model *model = NULL;
    yoke_status status = yoke_runtime_create(&(yoke_runtime_options){"cpu", .cores = 1}, &runtime);
    if (status == YOKE_OK)
        status = yoke_model_create(runtime, &idle, NULL, &model);
    printf("%-41s%10s %10s %10s\n", "milliseconds, best of several", "memcpy", "cut", "put back");
    for (size_t i = 0; status == YOKE_OK && i < sizeof layouts / sizeof *layouts; i++)
        status = time_layout(runtime, model, &is_first, layouts[i]);
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
    return status;
}
