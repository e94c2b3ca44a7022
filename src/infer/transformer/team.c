/* Submits the stages of a chunk that several cores share: each part waits for all of the stage before. */
#include "../model.h"

/* Very long forecasts are submitted in instalments, to bound the memory that waiting tasks take. */
#define INSTALMENT_TASKS 32768

static const unsigned colours[STAGE_KINDS] = {
    [STAGE_EMBED_FRAMES] = 0x8d69b8,   [STAGE_EMBED_TOKEN] = 0xbfa6dc,     [STAGE_FRAME_ATTENTION] = 0xef8636,
    [STAGE_STEP_ATTENTION] = 0xf5b97f, [STAGE_CROSS_ATTENTION] = 0xc53a32, [STAGE_FEED_FORWARD] = 0x3b75af,
    [STAGE_NORM] = 0x519e3e,           [STAGE_PREDICT] = 0x84584e,
};

/* StarPU frees a task that has run, so a stage is held back until the next has declared its dependencies. */
struct team {
    yoke_model *model;
    struct forecast *forecast;
    const yoke_chunk *chunk;
    const struct pass *pass;
    int held_count;
    struct starpu_task *held[STARPU_NMAXWORKERS];
    int64_t submitted;
};

static void submit_held(struct team *team)
{
    for (int i = 0; i < team->held_count; i++) {
        failure_record(&team->forecast->failure, runtime_submit(team->model->runtime, team->held[i]));
        if (++team->submitted % INSTALMENT_TASKS == 0)
            runtime_await(team->model->runtime);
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
    for (int part = 0; part < stage->parts; part++) {
        const struct stage_task argument = {team->forecast, team->pass, *stage, part};
        tasks[part] = starpu_task_build(&stage_codelet, STARPU_VALUE, &argument, sizeof argument, 0);
        tasks[part]->name = stage_name(stage->kind);
        tasks[part]->color = colours[stage->kind];
        yoke_split_tag(team->model->split, team->chunk, tasks[part]);
    }
    follow_held(team, tasks, stage->parts);
    return YOKE_OK;
}

yoke_status team_submit(yoke_model *model, struct forecast *forecast, const yoke_chunk *chunk,
                        const struct pass *pass)
{
    struct team team = {.model = model, .forecast = forecast, .chunk = chunk, .pass = pass};
    const yoke_status status = stages_visit(pass, add_stage, &team);
    submit_held(&team);
    return status;
}
