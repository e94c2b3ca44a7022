/* Submits the stages of a chunk that several cores share: each part waits for all of the stage before. */
#include "builtin.h"

#include <stdlib.h>

/* Very long forecasts are submitted in instalments, to bound the memory that waiting tasks take. */
#define INSTALMENT_TASKS 32768
/* A core needs about this many rows to hide the reading of weights that are not in cache. */
#define ROWS_TO_HIDE_WEIGHTS 240
#define CACHED_PARAMETERS (4 << 20)

static const unsigned colours[STAGE_KINDS] = {
    [STAGE_EMBED_FRAMES] = 0x8d69b8,   [STAGE_EMBED_TOKEN] = 0xbfa6dc,     [STAGE_FRAME_ATTENTION] = 0xef8636,
    [STAGE_STEP_ATTENTION] = 0xf5b97f, [STAGE_CROSS_ATTENTION] = 0xc53a32, [STAGE_FEED_FORWARD] = 0x3b75af,
    [STAGE_NORM] = 0x519e3e,           [STAGE_PREDICT] = 0x84584e,         [STAGE_SLIDE] = 0x7f7f7f,
};

/* StarPU frees a task that has run, so a stage is held back until the next has declared its dependencies. */
struct team {
    struct builtin *builtin;
    const struct team_chunk *chunk;
    const struct pass *pass;
    int64_t stages_left;
    int held_count;
    struct starpu_task *held[STARPU_NMAXWORKERS];
    int64_t submitted;
};

static void submit_held(struct team *team)
{
    for (int i = 0; i < team->held_count; i++) {
        failure_record(&team->chunk->call->failure,
                       runtime_submit_counted(team->chunk->count, team->held[i]));
        if (++team->submitted % INSTALMENT_TASKS == 0)
            runtime_await(team->builtin->model->runtime);
    }
}

static void follow_held(struct team *team, struct starpu_task **tasks, int count)
{
    for (int i = 0; i < count; i++)
        starpu_task_declare_deps_array(tasks[i], team->held_count, team->held);
    submit_held(team);
    team->held_count = count;
    memcpy(team->held, tasks, count * sizeof *tasks);
}

static yoke_status add_stage(void *context, const struct stage *stage)
{
    struct team *team = context;
    /* Between two wide stages, an empty task takes m + n dependencies in place of m n. */
    if (team->held_count > 3 && stage->parts > 3) {
        struct starpu_task *join = starpu_task_create();
        follow_held(team, &join, 1);
    }
    struct starpu_task *tasks[STARPU_NMAXWORKERS];
    team->stages_left--;
    for (int part = 0; part < stage->parts; part++) {
        const struct stage_task argument = {team->chunk->call,
                                            team->builtin->stations,
                                            team->pass,
                                            *stage,
                                            part,
                                            .is_last = team->stages_left == 0 && part == 0};
        tasks[part] = starpu_task_build(&stage_codelet, STARPU_VALUE, &argument, sizeof argument, 0);
        tasks[part]->name = stage_name(stage->kind);
        tasks[part]->color = colours[stage->kind];
        yoke_split_tag(team->chunk->split, team->chunk->chunk, tasks[part]);
    }
    follow_held(team, tasks, stage->parts);
    return YOKE_OK;
}

static yoke_status count_stage(void *context, const struct stage *stage)
{
    (void)stage;
    ((struct team *)context)->stages_left++;
    return YOKE_OK;
}

static yoke_status submit(void *context, const struct team_chunk *chunk)
{
    struct builtin *builtin = context;
    struct pass *pass = &builtin->team_passes[chunk->chunk - builtin->chunks];
    pass->input.buffer = sample_at(chunk->samples, 0, chunk->chunk->first);
    pass->output.buffer = sample_at(chunk->samples, 1, chunk->chunk->first);
    struct team team = {.builtin = builtin, .chunk = chunk, .pass = pass};
    YOKE_TRY(stages_visit(pass, count_stage, &team));
    const yoke_status status = stages_visit(pass, add_stage, &team);
    submit_held(&team);
    return status;
}

static int64_t lay_out_passes(struct builtin *builtin, int64_t count, float *scratch)
{
    int64_t floats = 0;
    for (int64_t i = 0; i < count; i++)
        if (builtin->chunks[i].cores > 1) {
            struct pass *pass = &builtin->team_passes[i];
            *pass = builtin_pass(builtin, builtin->chunks[i].count, NULL, NULL);
            pass->cores = builtin->chunks[i].cores;
            floats += pass_lay_out(pass, scratch ? scratch + floats : NULL);
        }
    return floats;
}

static yoke_status prepare(void *context, const yoke_chunk *chunks, int64_t count)
{
    struct builtin *builtin = context;
    while (count > 0 && chunks[count - 1].cores <= 1)
        count--;
    if (count == 0)
        return YOKE_OK;
    free(builtin->team_passes);
    if (!(builtin->team_passes = calloc(count, sizeof *builtin->team_passes)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the chunks");
    builtin->chunks = chunks;
    YOKE_TRY(station_reserve(&builtin->host, lay_out_passes(builtin, count, NULL)));
    lay_out_passes(builtin, count, builtin->host.scratch);
    return YOKE_OK;
}

/* Sharing a chunk saves each core from reading all the weights, but costs many small tasks. */
static int64_t team_samples(void *context)
{
    const struct builtin *builtin = context;
    struct pass shared = builtin_pass(builtin, 1, NULL, NULL);
    shared.cores = 2;
    if (stage_parts(&shared, &(struct stage){.kind = STAGE_FEED_FORWARD}) == 1)
        return 0;
    return transformer_weights(&builtin->transformer) > CACHED_PARAMETERS
               ? larger(2, ROWS_TO_HIDE_WEIGHTS / shared.frames)
               : 2;
}

const struct teamwork builtin_teamwork = {team_samples, prepare, submit};
