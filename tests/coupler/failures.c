/* Errors on one rank, which all ranks must report and get over. */
#include "host.h"

#include <fenv.h>
#include <float.h>

struct set_up {
    yoke_field_layout layout;
    yoke_coupler_options options;
    const char *cause;
};

void bad_set_ups_fail_on_all_ranks(void **state)
{
    (void)state;
    const struct set_up good = {.layout = {.size = {4, 4, 4}}},
                        bad[] = {
                            {{.size = {4, 1, 4}}, .cause = "1 cells along y, which is fewer than a cube's 2"},
                            {{.size = {4, 4, -1}}, .cause = "-1 cells along z"},
                            {{{4, 4, 4}, .ghosts_after = {-2}}, .cause = "-2 ghost layers along x"},
                            {{.size = {INT32_MAX, INT32_MAX, INT32_MAX}}, .cause = "too large"},
                            {{{4, 4, 4}, .stride = {1, 4}}, .cause = "the stride along z is 0"},
                            {{{4, 4, 4}, {1}, .stride = {1, 4, 20}}, .cause = "the stride along y is 4"},
                            {{{4, 4, 4}, .component_stride = 63, .components = 2},
                             .cause = "between components is 63"},
                            {{{4, 4, 4}, .components = -1}, .cause = "components is -1"},
                            {{{4, 4, 4}, .type = YOKE_INT32}, .cause = "the field's type"},
                            {good.layout, {.cube = 3}, "input is [3, 8]"},
                            {good.layout, {.frames = 4}, "such as [4, 8]"},
                            {good.layout, {.forecast_frames = 3}, "output is [2, 8]"},
                            {good.layout, {.interval = -1}, "interval is -1"},
                            {good.layout, {.scale = (const double[]){0}}, "the scale 0"},
                            {good.layout, {.offset = (const double[]){NAN}}, "the offset nan"},
                            {good.layout, {.interval = 2}, "interval is 1 on one rank and 2 on another"},
                            {good.layout, {.scale = (const double[]){2}}, "offset and scale"},
                            {{{4, 4, 4}, .components = 3}, .cause = "components is 1 on one rank and 3"},
                        };
    const size_t count = sizeof bad / sizeof *bad - (test_ranks() == 1 ? 3 : 0);
    struct toy toy = flat_toy(MIX, YOKE_FLOAT32, 3, 8);
    yoke_model *model = model_of(&toy);
    yoke_coupler *coupler;
    for (size_t i = 0; i < count; i++) {
        const struct set_up *own = is_last_rank() ? &bad[i] : &good;
        assert_fails(yoke_coupler_create(runtime, model, &own->layout, &own->options, &coupler),
                     YOKE_ERROR_INPUT, bad[i].cause);
        assert_null(coupler);
    }
    assert_fails(yoke_coupler_create(runtime, model, &(yoke_field_layout){.size = {4, 4}}, NULL, &coupler),
                 YOKE_ERROR_INPUT, "no rank has any cells");
    assert_ok(yoke_coupler_create(runtime, model, &good.layout, NULL, &coupler));
    yoke_coupler_destroy(coupler);
    yoke_model_destroy(model);
}

struct fault {
    const char *cause;
    yoke_status status;
    int frame;    /* at which it strikes */
    double value; /* of the last rank's last cell */
    double spoilt, time_step;
    bool model_fails, no_field;
};

static void assert_history_begins_again(struct host *host)
{
    struct field first = field_copy(&host->field);
    field_fill(&first, 10);
    assert_int_equal(host_step(host, 10).kind, YOKE_STEP_COUPLING);
    assert_int_equal(host_step(host, 11).kind, YOKE_STEP_COUPLING);
    assert_int_equal(host_step(host, 12).steps, 2);
    assert_same_bits(&host->field, &first);
    field_free(&first);
}

static void check_fault(struct host *host, const struct fault *fault)
{
    for (int frame = 0; frame < fault->frame; frame++)
        host_step(host, frame);
    const int64_t *size = host->field.layout.size;
    const bool strikes = is_last_rank();
    field_fill(&host->field, 5);
    if (strikes)
        field_set(&host->field, (struct cell){1, size[0] - 1, size[1] - 1, size[2] - 1}, fault->value);
    host->toy.fails = fault->model_fails;
    host->toy.spoilt = fault->spoilt;
    struct field before = field_copy(&host->field);

    const int traps = FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO;
    feenableexcept(traps);
    const int granted_traps = fegetexcept(); /* none on some processors */
    yoke_advance advance;
    const yoke_status status =
        yoke_coupler_step(host->coupler, strikes && fault->no_field ? NULL : host->field.data,
                          strikes ? fault->time_step : 1, &advance);
    const int kept_traps = fedisableexcept(traps);
    assert_fails(status, fault->status, fault->cause);
    assert_int_equal(kept_traps, granted_traps);
    assert_true(advance.steps == 0 && advance.time == 0);
    assert_same_bits(&host->field, &before);
    field_free(&before);
    assert_history_begins_again(host);
}

static void check_ranks_out_of_step(struct host *host)
{
    host_step(host, 0);
    host_step(host, 1);
    if (is_last_rank())
        yoke_coupler_forget(host->coupler);
    yoke_advance advance;
    assert_fails(yoke_coupler_step(host->coupler, host->field.data, 1, &advance), YOKE_ERROR_INPUT,
                 "out of step");
    assert_history_begins_again(host);
}

void failures_leave_every_field_untouched(void **state)
{
    (void)state;
    /* The scale doubles a value on its way in, and halves it on its way out. */
    const struct fault faults[] = {
        {"component 1 of the field is nan in cell (4, ", YOKE_ERROR_NUMERICAL, 0, .value = NAN},
        {"is -inf in cell", YOKE_ERROR_NUMERICAL, 1, .value = -INFINITY},
        {"too large for the model", YOKE_ERROR_NUMERICAL, 2, .value = DBL_MAX},
        {"the field is NULL", YOKE_ERROR_INPUT, 2, .no_field = true},
        {"the time step is nan", YOKE_ERROR_INPUT, 1, .time_step = NAN},
        {"the time step is -1", YOKE_ERROR_INPUT, 2, .time_step = -1},
        {"the model met its mark", YOKE_ERROR_SYSTEM, 2, MARK / 2, .model_fails = true},
        {"the forecast of component 1 is not finite", YOKE_ERROR_NUMERICAL, 2, MARK / 2, .spoilt = NAN},
        {"the forecast of component 1 is not finite", YOKE_ERROR_NUMERICAL, 2, MARK / 2, .spoilt = INFINITY},
    };
    struct host host;
    host_open(&host, KEEP_FIRST, (yoke_coupler_options){.scale = (const double[]){0.5, 0.5}});
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        check_fault(&host, &faults[i]);
    if (test_ranks() > 1)
        check_ranks_out_of_step(&host);

    yoke_advance advance;
    void *twice[] = {host.field.data, host.field.data};
    assert_fails(yoke_coupler_step_components(host.coupler, twice, 1, &advance), YOKE_ERROR_INPUT,
                 "the same array");
    host_close(&host);
}
