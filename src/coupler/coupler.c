/* Creates a coupler, and takes its regular, coupling and inference steps. */
#include "coupler.h"

#include "codelets/host_memory.h"
#include "src/io/input.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Apart from the numbers that other calls meet for. */
#define FIRST_OCCASION ((int64_t)1 << 40)

yoke_status name_rank(const yoke_coupler *coupler, yoke_status status)
{
    const struct comm *comm = runtime_comm(coupler->runtime);
    if (status == YOKE_OK || comm->size == 1)
        return status;
    return YOKE_FAIL(status, "rank %d: %s", comm->rank, yoke_error_message());
}

static yoke_status allocate(struct sequences *sequences, int64_t samples)
{
    yoke_array *array = &sequences->array;
    array->shape.size[0] = samples;
    int64_t bytes;
    if (!shape_bytes(&array->shape, yoke_type_bytes(array->type), &bytes))
        return NO_MEMORY_FOR_COUPLER;
    return host_allocate(bytes ? bytes : 1, &array->data);
}

static yoke_status set_up(yoke_coupler *coupler, const yoke_field_layout *layout,
                          const yoke_coupler_options *options)
{
    if (!coupler->model || !layout)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the coupler's %s is NULL", layout ? "model" : "layout");
    YOKE_TRY(settings_resolve(coupler, layout->components, options));
    struct block *block = &coupler->block;
    YOKE_TRY(block_create(layout, coupler->options.cube, block));
    coupler->samples = block->cubes * (coupler->options.joint_components ? 1 : block->components);
    coupler->schedule.regular_steps = coupler->options.warm_up_steps;
    YOKE_TRY(allocate(&coupler->history, coupler->samples));
    YOKE_TRY(allocate(&coupler->forecast, coupler->samples));
    if (!(coupler->fields = calloc(block->components, sizeof *coupler->fields)))
        return NO_MEMORY_FOR_COUPLER;
    return cubes_prepare(coupler);
}

static yoke_status number_blocks(yoke_coupler *coupler)
{
    struct comm *comm = runtime_comm(coupler->runtime);
    int64_t *cubes = calloc(comm->size, sizeof *cubes);
    const yoke_status status =
        cubes ? comm_gather_all(comm, coupler->block.cubes, cubes) : NO_MEMORY_FOR_COUPLER;
    coupler->block_index = -1;
    for (int rank = 0; status == YOKE_OK && rank < comm->size; rank++) {
        if (rank == comm->rank && cubes[rank] > 0)
            coupler->block_index = coupler->blocks;
        coupler->blocks += cubes[rank] > 0;
    }
    free(cubes);
    if (status == YOKE_OK && coupler->blocks == 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "no rank has any cells: a field needs a size along x, y and z");
    return status;
}

static yoke_status build(yoke_coupler *coupler, const yoke_field_layout *layout,
                         const yoke_coupler_options *options)
{
    YOKE_TRY(name_rank(coupler, set_up(coupler, layout, options)));
    YOKE_TRY(settings_compare(coupler));
    return number_blocks(coupler);
}

yoke_status yoke_coupler_create(yoke_runtime *runtime, yoke_model *model, const yoke_field_layout *layout,
                                const yoke_coupler_options *options, yoke_coupler **created)
{
    *created = NULL;
    yoke_coupler *coupler = calloc(1, sizeof *coupler);
    if (coupler)
        *coupler = (yoke_coupler){.runtime = runtime_hold(runtime), .model = model};
    const yoke_status status =
        comm_finish(runtime_comm(runtime), coupler ? build(coupler, layout, options) : NO_MEMORY_FOR_COUPLER);
    if (status == YOKE_OK)
        *created = coupler;
    else
        yoke_coupler_destroy(coupler);
    return status;
}

void yoke_coupler_destroy(yoke_coupler *coupler)
{
    if (!coupler)
        return;
    host_release(coupler->history.array.data);
    host_release(coupler->forecast.array.data);
    block_free(&coupler->block);
    free(coupler->scaling);
    free((void *)coupler->fields);
    free(coupler->rows);
    runtime_release(coupler->runtime);
    free(coupler);
}

const yoke_coupler_options *yoke_coupler_get_options(const yoke_coupler *coupler)
{
    return &coupler->options;
}

yoke_step_kind yoke_coupler_peek(const yoke_coupler *coupler)
{
    if (coupler->schedule.regular_steps > 0)
        return YOKE_STEP_REGULAR;
    return coupler->schedule.frames + 1 < coupler->options.frames ? YOKE_STEP_COUPLING : YOKE_STEP_INFERENCE;
}

void yoke_coupler_forget(yoke_coupler *coupler)
{
    if (coupler->schedule.frames > 0)
        coupler->schedule = (struct schedule){.calls = coupler->schedule.calls};
}

/* One of them is given. */
struct field {
    char *array;
    void *const *components;
};

static yoke_status find_components(yoke_coupler *coupler, struct field field)
{
    const struct block *block = &coupler->block;
    if (block->cubes == 0)
        return YOKE_OK;
    if (!field.array && !field.components)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the field is NULL");
    for (int i = 0; i < block->components; i++) {
        coupler->fields[i] = field.array
                                 ? field.array + i * block->component_stride * yoke_type_bytes(block->type)
                                 : field.components[i];
        if (!coupler->fields[i])
            return YOKE_FAIL(YOKE_ERROR_INPUT, "component %d of the field is NULL", i);
        for (int other = 0; !field.array && other < i; other++)
            if (coupler->fields[other] == coupler->fields[i])
                return YOKE_FAIL(YOKE_ERROR_INPUT, "components %d and %d are the same array", other, i);
    }
    return YOKE_OK;
}

static yoke_status add_frame(yoke_coupler *coupler, struct field field, double time_step)
{
    struct schedule *schedule = &coupler->schedule;
    if (!isfinite(time_step) || time_step < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the time step is %g", time_step);
    YOKE_TRY(find_components(coupler, field));
    YOKE_TRY(cubes_cut(coupler, schedule->frames));
    schedule->frames++;
    schedule->time_step += (time_step - schedule->time_step) / (double)schedule->frames;
    schedule->regular_steps = coupler->options.interval - 1;
    return YOKE_OK;
}

/* No rank writes to its field until all know that every forecast is sound. */
static yoke_status forecast(yoke_coupler *coupler, yoke_advance *advance)
{
    yoke_status status = yoke_model_run(coupler->model, &coupler->history.array, &coupler->forecast.array);
    if (status == YOKE_OK)
        status = name_rank(coupler, cubes_check_forecast(coupler));
    YOKE_TRY(comm_finish(runtime_comm(coupler->runtime), status));
    cubes_put_back(coupler);
    advance->steps = coupler->options.forecast_frames * coupler->options.forecast_interval;
    advance->time = (double)advance->steps * coupler->schedule.time_step;
    coupler->schedule =
        (struct schedule){.calls = coupler->schedule.calls, .regular_steps = coupler->options.rest_steps};
    return YOKE_OK;
}

static yoke_status step(yoke_coupler *coupler, struct field field, double time_step, yoke_advance *advance)
{
    struct schedule *schedule = &coupler->schedule;
    *advance = (yoke_advance){.kind = yoke_coupler_peek(coupler)};
    YOKE_TRY(runtime_check_thread(coupler->runtime));
    if (advance->kind == YOKE_STEP_REGULAR) {
        schedule->calls++;
        schedule->regular_steps--;
        return YOKE_OK;
    }
    YOKE_TRY(yoke_runtime_begin(coupler->runtime));
    schedule->calls++;
    const int64_t occasion = FIRST_OCCASION + schedule->frames;
    yoke_status status = comm_meet_for(runtime_comm(coupler->runtime), occasion,
                                       name_rank(coupler, add_frame(coupler, field, time_step)));
    if (status == YOKE_OK && advance->kind == YOKE_STEP_INFERENCE)
        status = forecast(coupler, advance);
    if (status != YOKE_OK)
        yoke_coupler_forget(coupler);
    yoke_runtime_end(coupler->runtime);
    return status;
}

yoke_status yoke_coupler_step(yoke_coupler *coupler, void *field, double time_step, yoke_advance *advance)
{
    return step(coupler, (struct field){.array = field}, time_step, advance);
}

yoke_status yoke_coupler_step_components(yoke_coupler *coupler, void *const *components, double time_step,
                                         yoke_advance *advance)
{
    return step(coupler, (struct field){.components = components}, time_step, advance);
}
