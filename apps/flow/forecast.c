/* Couples a box's flow to the model of its [forecast] section. */
#include "forecast.h"

#include "box_field.h"
#include "output.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

static int64_t skip_of(const struct forecast *forecast)
{
    const yoke_coupler_options *options = yoke_coupler_get_options(forecast->coupler);
    return options->forecast_frames * options->forecast_interval;
}

static yoke_status create_coupler(struct forecast *forecast)
{
    const struct flow *flow = forecast->flow;
    const __auto_type keys = flow->domain.settings->forecast;
    const double speed = keys.velocity_scale > 0 ? keys.velocity_scale : 1;
    const yoke_coupler_options options = {
        .cube = keys.cube,
        .frames = keys.frames,
        .forecast_frames = keys.forecast_frames,
        .interval = keys.interval,
        .warm_up_steps = (int64_t)fmax(0, (double)keys.warm_up_steps - flow->clock.steps),
        .rest_steps = keys.rest_steps,
        .offset = (const double[]){0, 0, 0, keys.temperature_offset},
        .scale =
            (const double[]){speed, speed, speed, keys.temperature_scale > 0 ? keys.temperature_scale : 1},
        .joint_components = keys.joint_components};
    yoke_field_layout layout = {.components = box_field_components(flow), .type = YOKE_FLOAT64};
    if (flow->domain.mesh->cells > 0)
        memcpy(layout.size, flow->domain.settings->mesh.box.cells, sizeof layout.size);
    return yoke_coupler_create(flow->algebra.runtime, forecast->model, &layout, &options, &forecast->coupler);
}

yoke_status forecast_open(struct flow *flow, double alpha, struct forecast *forecast)
{
    const struct flow_case *settings = flow->domain.settings;
    *forecast = (struct forecast){.flow = flow};
    if (!settings->forecast.model)
        return YOKE_OK;
    YOKE_TRY(box_field_create(flow, &forecast->values));
    const yoke_model_options options = {.fix_alpha = !isnan(alpha), .alpha = isnan(alpha) ? 0 : alpha};
    YOKE_TRY(yoke_model_load(flow->algebra.runtime, settings->forecast.model, &options, &forecast->model));
    const yoke_status status = create_coupler(forecast);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "%s: [forecast]: %s", settings->path, yoke_error_message());
    const double output_steps = round(settings->output.interval / settings->time.step);
    if (output_steps > 0 && output_steps < (double)skip_of(forecast))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: a forecast skips %" PRId64
                         " steps, so it needs an [output] interval of %g or more",
                         settings->path, skip_of(forecast), (double)skip_of(forecast) * settings->time.step);
    return YOKE_OK;
}

void forecast_close(struct forecast *forecast)
{
    yoke_coupler_destroy(forecast->coupler);
    yoke_model_destroy(forecast->model);
}

static yoke_status jump(struct forecast *forecast, const yoke_advance *advance, double stop)
{
    struct flow *flow = forecast->flow;
    const double started_at = clock_seconds(), time = flow->clock.time + advance->time;
    YOKE_TRY(box_field_set(flow, forecast->values));
    YOKE_TRY(flow_jump(flow, (double)advance->steps,
                       stop - time < flow->domain.settings->time.step / 2 ? stop : time));
    forecast->count++;
    forecast->skipped_steps += advance->steps;
    forecast->jump_seconds += clock_seconds() - started_at;
    return YOKE_OK;
}

yoke_status forecast_step(struct forecast *forecast, double stop, int64_t *skipped_steps)
{
    *skipped_steps = 0;
    if (!forecast->coupler)
        return YOKE_OK;
    const struct flow *flow = forecast->flow;
    const double step = flow->domain.settings->time.step, started_at = clock_seconds();
    const yoke_step_kind kind = yoke_coupler_peek(forecast->coupler);
    if (kind == YOKE_STEP_INFERENCE && round((stop - flow->clock.time) / step) < (double)skip_of(forecast)) {
        yoke_coupler_forget(forecast->coupler);
        return YOKE_OK;
    }
    if (kind != YOKE_STEP_REGULAR)
        YOKE_TRY(box_field_get(flow, forecast->values));
    yoke_advance advance;
    const yoke_status status = yoke_coupler_step(forecast->coupler, forecast->values, step, &advance);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "at step %.0f: %s", flow->clock.steps, yoke_error_message());
    forecast->coupler_seconds += clock_seconds() - started_at;
    *skipped_steps = advance.steps;
    return advance.steps > 0 ? jump(forecast, &advance, stop) : YOKE_OK;
}

/* Only rank 0's counts. */
static yoke_status name_history(const struct forecast *forecast, struct path *name)
{
    const struct flow *flow = forecast->flow;
    YOKE_TRY(yoke_vector_get(flow->momentum.field[0], forecast->values));
    const unsigned char *bytes = (const unsigned char *)forecast->values;
    uint32_t hash = 2166136261; /* FNV-1a */
    for (size_t i = 0; i < flow->domain.mesh->cells * sizeof(double); i++)
        hash = (hash ^ bytes[i]) * 16777619;
    *name = format_path("history-%.0f-%08" PRIx32 ".yoke", flow->clock.steps, hash);
    return YOKE_OK;
}

static const char *folder_of(const struct forecast *forecast)
{
    return forecast->flow->domain.settings->output.directory;
}

yoke_status forecast_save(struct forecast *forecast)
{
    if (!forecast->coupler)
        return YOKE_OK;
    YOKE_TRY(name_history(forecast, &forecast->history));
    return yoke_coupler_save(forecast->coupler,
                             format_path("%s/%s", folder_of(forecast), forecast->history.text).text);
}

static bool is_other_history(const char *name, const void *current)
{
    return fnmatch("history-[0-9]*-????????.yoke", name, 0) == 0 && strcmp(name, current) != 0;
}

yoke_status forecast_tidy_up(const struct forecast *forecast)
{
    const struct flow *flow = forecast->flow;
    return yoke_runtime_agree(flow->algebra.runtime, flow->domain.mesh->cells > 0
                                                         ? remove_files(folder_of(forecast), is_other_history,
                                                                        forecast->history.text)
                                                         : YOKE_OK);
}

yoke_status forecast_restore(struct forecast *forecast)
{
    if (!forecast->coupler)
        return YOKE_OK;
    const struct flow *flow = forecast->flow;
    const bool is_first_rank = flow->domain.mesh->cells > 0;
    YOKE_TRY(name_history(forecast, &forecast->history));
    const struct path path = format_path("%s/%s", folder_of(forecast), forecast->history.text);
    if (on_any_rank(flow->algebra.runtime, is_first_rank && access(path.text, F_OK) == 0)) {
        const yoke_status status = yoke_coupler_restore(forecast->coupler, path.text);
        return status == YOKE_OK
                   ? status
                   : YOKE_FAIL(status, "%s; without that file a new history begins", yoke_error_message());
    }
    if (is_first_rank)
        fprintf(stderr, "yoke: the checkpoint has no history beside it, so the model's begins here\n");
    return YOKE_OK;
}
