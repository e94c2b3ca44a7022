/* Runs the transformer's stages: all of a chunk's on any worker, or as a codelet, a part of one on a core. */
#include "codelets.h"

#include "codelets/floating_point.h"

#include <math.h>

yoke_status station_reserve(struct station *station, int64_t floats)
{
    if (floats <= station->scratch_floats)
        return YOKE_OK;
    station->backend->release(station, station->scratch);
    station->scratch = NULL;
    station->scratch_floats = 0;
    YOKE_TRY(station->backend->allocate(station, floats, &station->scratch));
    station->scratch_floats = floats;
    return YOKE_OK;
}

struct solo {
    struct station *station;
    const struct pass *pass;
    void (*between)(void *);
    void *context;
};

static yoke_status run_whole_stage(void *context, const struct stage *stage)
{
    const struct solo *solo = context;
    YOKE_TRY(stage_run(solo->station, solo->pass, stage, 0));
    solo->between(solo->context);
    return YOKE_OK;
}

yoke_status pass_run(struct station *station, struct pass *pass, void (*between)(void *), void *context)
{
    YOKE_TRY(station_reserve(station, pass_lay_out(pass, NULL)));
    pass_lay_out(pass, station->scratch);
    YOKE_TRY(stages_visit(pass, run_whole_stage, &(struct solo){station, pass, between, context}));
    return station->backend->finish ? station->backend->finish(station) : YOKE_OK;
}

static void stage_part(void *buffers[], void *argument)
{
    (void)buffers;
    USE_DEFAULT_FLOATING_POINT();
    struct stage_task task;
    starpu_codelet_unpack_args(argument, &task);
    struct model_call *call = task.call;
    if (call->failure.status != YOKE_OK)
        return;
    const yoke_place *place = &call->places[starpu_worker_get_id()];
    failure_record(&call->failure,
                   stage_run(&task.stations[place->worker], task.pass, &task.stage, task.part));
    if (task.is_last)
        call->chunk_done(call, place, task.pass->samples, NAN);
}

struct starpu_codelet stage_codelet = {
    .name = "forecast_stage",
    .cpu_funcs = {stage_part},
};
