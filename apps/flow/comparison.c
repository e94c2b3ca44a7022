/* `yoke flow --compare`: what a model saves, and what it costs in accuracy. */
#include "comparison.h"

#include "box_field.h"

static yoke_status start_twin(const struct flow *coupled, double alpha, struct flow *twin)
{
    twin->algebra.runtime = coupled->algebra.runtime;
    twin->algebra.profiles = coupled->algebra.profiles;
    YOKE_TRY(flow_create(twin, coupled->domain.settings, coupled->domain.mesh, alpha));
    return flow_start(twin);
}

yoke_status comparison_open(const struct flow *coupled, double alpha, struct comparison *comparison)
{
    comparison->coupled = coupled;
    YOKE_TRY(start_twin(coupled, alpha, &comparison->plain));
    YOKE_TRY(start_twin(coupled, alpha, &comparison->kept));
    YOKE_TRY(box_field_create(&comparison->plain, &comparison->plain_values));
    return box_field_create(&comparison->plain, &comparison->other_values);
}

void comparison_close(struct comparison *comparison)
{
    algebra_free(&comparison->kept.algebra);
    algebra_free(&comparison->plain.algebra);
}

static yoke_status measure(struct comparison *comparison, const struct flow *flow, bool skipped,
                           struct errors *errors)
{
    YOKE_TRY(box_field_get(flow, comparison->other_values));
    const yoke_mesh *mesh = flow->domain.mesh;
    double distance = 0, size = 0;
    for (int64_t i = 0; i < 3 * mesh->cells; i++) {
        const double volume = mesh->cell_volume[i % mesh->cells], plain = comparison->plain_values[i];
        distance += volume * (comparison->other_values[i] - plain) * (comparison->other_values[i] - plain);
        size += volume * plain * plain;
    }
    errors->last = distance > 0 ? sqrt(distance / size) : 0;
    if (skipped) {
        errors->sum += errors->last;
        errors->largest = fmax(errors->largest, errors->last);
    }
    return YOKE_OK;
}

static yoke_status solve_up_to(struct flow *flow, double steps, double stop)
{
    while (flow->clock.steps < steps)
        YOKE_TRY(flow_step(flow, stop));
    return YOKE_OK;
}

/* The runs take turns in long stretches, as steps in turn would push each other's fields out of the cache. */
yoke_status comparison_follow(struct comparison *comparison, double stop, double skipped_steps)
{
    if (!comparison->coupled)
        return YOKE_OK;
    const struct clock *clock = &comparison->coupled->clock;
    const bool skipped = skipped_steps > 0;
    if (!skipped && clock->time != stop)
        return YOKE_OK;
    const double started_at = clock_seconds();
    YOKE_TRY(solve_up_to(&comparison->plain, clock->steps, stop));
    comparison->plain_seconds += clock_seconds() - started_at;
    YOKE_TRY(solve_up_to(&comparison->kept, clock->steps - skipped_steps, stop));
    if (skipped)
        YOKE_TRY(flow_jump(&comparison->kept, skipped_steps, clock->time));
    YOKE_TRY(box_field_get(&comparison->plain, comparison->plain_values));
    YOKE_TRY(measure(comparison, comparison->coupled, skipped, &comparison->model_errors));
    return measure(comparison, &comparison->kept, skipped, &comparison->kept_errors);
}

static void print_errors(const char *label, const struct errors *errors, int64_t forecasts)
{
    printf("  %-24s %8.1f %% %8.1f %% %8.1f %%\n", label, 100 * errors->sum / fmax((double)forecasts, 1),
           100 * errors->largest, 100 * errors->last);
}

void comparison_print(const struct comparison *comparison, const struct forecast *forecast, double seconds)
{
    const double saved = comparison->plain_seconds - seconds;
    printf("stepping took %.3g s, against %.3g s for the plain run: %.3g s %s (%.0f %%)\n", seconds,
           comparison->plain_seconds, fabs(saved), saved >= 0 ? "saved" : "lost",
           100 * fabs(saved) / comparison->plain_seconds);
    printf("the velocity's error against the plain run:\n  %-24s %21s %10s\n  %-24s %10s %10s\n", "",
           "after a forecast", "at the end", "", "mean", "largest");
    print_errors("with the model", &comparison->model_errors, forecast->count);
    print_errors("keeping the last field", &comparison->kept_errors, forecast->count);
}

static json_t *errors_json(const struct errors *errors, int64_t forecasts)
{
    return json_pack("{so so so}", "mean", json_finite(errors->sum / (double)forecasts), "largest",
                     json_finite(errors->largest), "end", json_finite(errors->last));
}

json_t *comparison_json(const struct comparison *comparison, const struct forecast *forecast, double seconds)
{
    return json_pack("{sf sf sf so so}", "coupled_seconds", seconds, "plain_seconds",
                     comparison->plain_seconds, "saved_seconds", comparison->plain_seconds - seconds, "error",
                     errors_json(&comparison->model_errors, forecast->count), "kept_error",
                     errors_json(&comparison->kept_errors, forecast->count));
}
