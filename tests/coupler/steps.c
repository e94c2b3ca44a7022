/* The coupler's defaults, its schedule, and what its steps cost. */
#include "host.h"

void options_follow_from_the_model(void **state)
{
    (void)state;
    struct toy toy = {MIX, YOKE_FLOAT32, {5, {4, 2, 3, 3, 3}}, {2, {7, 54}}, .frames = 4};
    struct field field = field_of_rank(3);
    yoke_model *model = model_of(&toy);
    yoke_coupler *coupler;
    assert_ok(yoke_coupler_create(runtime, model, &field.layout,
                                  &(yoke_coupler_options){.interval = 6, .joint_components = true},
                                  &coupler));
    const yoke_coupler_options *options = yoke_coupler_get_options(coupler);
    assert_true(options->cube == 3 && options->frames == 4 && options->forecast_frames == 7);
    assert_true(options->forecast_interval == 6 && options->offset[1] == 0 && options->scale[1] == 1);
    yoke_coupler_destroy(coupler);
    yoke_model_destroy(model);
    field_free(&field);
}

/* A letter for each call: regular, coupling or inference; or a '!' to forget the history. */
static void check_schedule(yoke_coupler_options options, const char *kinds, int64_t skipped)
{
    struct host host;
    host_open(&host, KEEP_FIRST, options);
    struct field first = field_copy(&host.field);
    double time_steps = 0;
    for (int call = 0, frames = 0; kinds[call]; call++) {
        if (kinds[call] == '!') {
            yoke_coupler_forget(host.coupler);
            frames = 0;
            continue;
        }
        assert_int_equal("rci"[yoke_coupler_peek(host.coupler)], kinds[call]);
        const yoke_advance advance = host_step(&host, call);
        assert_int_equal("rci"[advance.kind], kinds[call]);
        if (advance.kind != YOKE_STEP_REGULAR && frames++ % 3 == 0) {
            field_fill(&first, call);
            time_steps = 0;
        }
        time_steps += advance.kind == YOKE_STEP_REGULAR ? 0 : 1.0 / (call + 3);
        assert_int_equal(advance.steps, kinds[call] == 'i' ? skipped : 0);
        assert_near(advance.time, (double)advance.steps * time_steps / 3, 1e-14);
        struct field given = field_copy(&first);
        field_fill(&given, call);
        assert_same_bits(&host.field, kinds[call] == 'i' ? &first : &given);
        field_free(&given);
    }
    field_free(&first);
    host_close(&host);
}

void steps_follow_the_schedule(void **state)
{
    (void)state;
    check_schedule((yoke_coupler_options){0}, "ccicci", 2);
    /* As in the paper: a forecast every (frames - 1) intervals of solved steps, which skips two intervals. */
    check_schedule((yoke_coupler_options){.interval = 4}, "crrrcrrricrrrcrrric", 8);
    check_schedule((yoke_coupler_options){.forecast_interval = 12}, "cci", 24);
    check_schedule((yoke_coupler_options){.interval = 2, .warm_up_steps = 3, .rest_steps = 2},
                   "r!rrcrc!crcrir!rcrcri", 4);
}

/* Rank 0 takes them all while the others wait at a barrier, and needs no field. */
void regular_steps_involve_no_other_rank(void **state)
{
    (void)state;
    struct host host;
    host_open(&host, MIX, (yoke_coupler_options){.warm_up_steps = 100000});
    if (test_rank() > 0)
        ranks_meet();
    for (yoke_advance advance; yoke_coupler_peek(host.coupler) == YOKE_STEP_REGULAR;)
        assert_ok(yoke_coupler_step(host.coupler, NULL, NAN, &advance));
    if (test_rank() == 0)
        ranks_meet();
    assert_int_equal(host_step(&host, 0).kind, YOKE_STEP_COUPLING);
    host_close(&host);
}
