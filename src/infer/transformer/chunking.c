/* Tells the split how large a forecast's chunks may be, and when cores should share one. */
#include "../model.h"

#include <inttypes.h>

#define MIN_CORE_SCRATCH_FLOATS (1 << 18)
#define MAX_CORE_SCRATCH_FLOATS (12 << 20)
/* A core needs about this many rows to hide the reading of weights that are not in cache. */
#define ROWS_TO_HIDE_WEIGHTS 240
#define CACHED_PARAMETERS (4 << 20)

static int64_t device_scratch_floats(const yoke_model *model)
{
    int64_t floats = INT32_MAX;
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
        if (model->stations[worker].scratch_limit_floats > 0)
            floats = smaller(floats, model->stations[worker].scratch_limit_floats);
    return floats;
}

/* Sharing a chunk saves each core from reading all the weights, but costs many small tasks. */
static int64_t team_items(const struct pass *one_sample, int64_t weights)
{
    struct pass shared = *one_sample;
    shared.cores = 2;
    if (stage_parts(&shared, &(struct stage){.kind = STAGE_FEED_FORWARD}) == 1)
        return 0;
    return weights > CACHED_PARAMETERS ? larger(2, ROWS_TO_HIDE_WEIGHTS / shared.frames) : 2;
}

yoke_status chunking_prepare(yoke_model *model, int64_t frames, int64_t steps)
{
    if (model->split && model->split_frames == frames && model->split_steps == steps)
        return YOKE_OK;
    yoke_split_destroy(model->split);
    model->split = NULL;
    model->split_frames = frames;
    model->split_steps = steps;

    const struct transformer *transformer = &model->transformer;
    struct pass one_sample = {transformer, 1, frames, steps, .cores = 1};
    const int64_t sample_floats = pass_lay_out(&one_sample, NULL);
    const int64_t weights = transformer->parameters - transformer->positions.rows * transformer->width;
    /* A large model wants many samples for each reading of its weights; a small one wants them in cache. */
    const int64_t core_floats = larger(MIN_CORE_SCRATCH_FLOATS, smaller(weights, MAX_CORE_SCRATCH_FLOATS));
    const yoke_split_options options = {.fix_alpha = model->options.fix_alpha,
                                        .alpha = model->options.alpha,
                                        .where = runtime_where(model->runtime),
                                        .cpu_max_items = larger(1, core_floats / sample_floats),
                                        .device_max_items =
                                            larger(1, device_scratch_floats(model) / sample_floats),
                                        .cpu_team_items = team_items(&one_sample, weights)};
    char name[128];
    snprintf(name, sizeof name, "forecast-%" PRId64 "-weights-%" PRId64 "-frames-%" PRId64 "-steps-%s",
             weights, frames, steps, model->report.cpu_kernels);
    return yoke_split_create(name, &options, &model->split);
}
