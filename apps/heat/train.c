/* `yoke heat train`: trains HEInex on a data set, and scores it on the simulations that it never saw. */
#include "fit.h"
#include "metrics.h"
#include "pictures.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_WIDTH 8
#define NOT_GIVEN (-1)

static const struct preset {
    const char *name;
    int64_t epochs;
    double rate;
    enum schedule schedule;
} presets[] = {{"default", 200, 0, SCHEDULE_COSINE},
               {"paper-table", 50, 1e-4, SCHEDULE_CONSTANT},
               {"paper-text", 200, 1e-3, SCHEDULE_CONSTANT},
               {0}};

static const struct optimiser {
    const char *name;
    yoke_optimiser kind;
    double rate; /* where the preset has none */
} optimisers[] = {{"adam", YOKE_ADAM, 1e-2},
                  {"sgd", YOKE_SGD, 3e-2},
                  {"adagrad", YOKE_ADAGRAD, 2e-2},
                  {"rmsprop", YOKE_RMSPROP, 2e-3},
                  {0}};

struct job {
    struct run_settings settings;
    const char *folder, *output;
    struct path checkpoint, picture;
    int64_t width;
    struct conditions stated;
    struct fit_options options;
    const char *optimiser;

    yoke_runtime *runtime;
    int rank, ranks;
    struct dataset dataset;
    struct model model;
    struct fit_result result;
};

static const char *preset_name(int number)
{
    return presets[number - 1].name;
}

static const char *optimiser_name(int number)
{
    return optimisers[number - 1].name;
}

static const char *schedule_name(int schedule)
{
    return schedule == SCHEDULE_COSINE ? "cosine" : schedule == SCHEDULE_CONSTANT ? "constant" : NULL;
}

/* yoke_parallel's values, from 1. */
static const char *parallel_name(int number)
{
    static const char *const names[] = {[YOKE_PARALLEL_GRADREDUCE] = "gradreduce",
                                        [YOKE_PARALLEL_RING] = "ring",
                                        [YOKE_PARALLEL_SERVER] = "server",
                                        [YOKE_PARALLEL_MODEL] = "model",
                                        NULL};
    return names[number - 1];
}

struct choices {
    const char *preset, *optimiser, *schedule, *parallel, *checkpoint, *picture;
    bool resume, restart;
};

/* The adaptive methods move every weight about as far, which adds up to more in a wider layer. */
static double default_rate(const struct optimiser *optimiser, int64_t width)
{
    return optimiser->rate * (optimiser->kind == YOKE_SGD ? 1 : fmin(1, (double)DEFAULT_WIDTH / width));
}

static yoke_status apply_choices(const struct choices *choices, struct job *job)
{
    struct fit_options *options = &job->options;
    int preset, optimiser, schedule, parallel;
    YOKE_TRY(parse_choice("preset", choices->preset, preset_name, &preset));
    YOKE_TRY(parse_choice("optimiser", choices->optimiser, optimiser_name, &optimiser));
    YOKE_TRY(parse_choice("schedule", choices->schedule, schedule_name, &schedule));
    YOKE_TRY(parse_choice("parallel", choices->parallel, parallel_name, &parallel));
    if (!job->output)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "name the model to write with -o MODEL.safetensors");
    if (choices->resume && choices->restart)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "give --resume or --restart, not both");
    job->optimiser = optimiser_name(optimiser);
    options->trainer.optimiser = optimisers[optimiser - 1].kind;
    if (options->trainer.momentum > 0 && options->trainer.optimiser != YOKE_SGD)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "--momentum goes with --optimiser sgd");
    if (options->trainer.momentum == NOT_GIVEN)
        options->trainer.momentum = options->trainer.optimiser == YOKE_SGD ? 0.9 : 0;
    options->trainer.parallel = parallel - 1;
    if (options->epochs == NOT_GIVEN)
        options->epochs = presets[preset - 1].epochs;
    if (options->rate == NOT_GIVEN)
        options->rate = presets[preset - 1].rate > 0 ? presets[preset - 1].rate
                                                     : default_rate(&optimisers[optimiser - 1], job->width);
    options->schedule = schedule ? (enum schedule)schedule : presets[preset - 1].schedule;
    options->start = choices->resume ? START_RESUMED : choices->restart ? START_AFRESH : START_OR_RESUME;
    options->quiet = job->settings.json;
    job->checkpoint = choices->checkpoint
                          ? format_path("%s", choices->checkpoint)
                          : path_beside(job->output, ".safetensors", ".checkpoint.safetensors");
    job->picture = choices->picture ? format_path("%s", choices->picture)
                                    : path_beside(job->output, ".safetensors", ".png");
    options->output = job->output;
    options->checkpoint = job->checkpoint.text;
    return YOKE_OK;
}

static yoke_status parse(const struct command *command, int argc, char **argv, struct job *job)
{
    struct choices choices = {.preset = "default", .optimiser = "adam", .parallel = "gradreduce"};
    struct fit_options *fit = &job->options;
    const struct command_option options[] = {
        {"output", 'o', "MODEL", "the safetensors file to write", .text = &job->output},
        {"epochs", 0, "N", "passes over the training set (default: 200)", .integer = &fit->epochs,
         .max = 1e6},
        {"batch", 0, "N", "samples a step, over all ranks (default: 32)", .integer = &fit->batch, .min = 1,
         .max = 1e6},
        {"width", 0, "N", "channels of the first layer (default: 8)", .integer = &job->width, .min = 1,
         .max = 256},
        {"parallel", 0, "MODE", "gradreduce (the default), ring, server or model", .text = &choices.parallel},
        {"preset", 0, "NAME", "paper-table (50 epochs at 1e-4) or paper-text (200 at 1e-3)",
         .text = &choices.preset},
        {"optimiser", 0, "NAME", "adam (the default), sgd, adagrad or rmsprop", .text = &choices.optimiser},
        {"rate", 0, "R", "the highest learning rate (default: by optimiser and width)", .real = &fit->rate,
         .min = 1e-12, .max = 1e38},
        {"momentum", 0, "M", "of sgd (default: 0.9)", .real = &fit->trainer.momentum, .max = 0.9999},
        {"schedule", 0, "NAME", "cosine (the default: a warm-up, then down to 0) or constant",
         .text = &choices.schedule},
        {"seed", 0, "S", "of the first weights and the shuffling (default: 0)", .integer = &fit->seed,
         .max = 1e15},
        {"as-given", .help = "neither shuffle the samples nor shift them", .flag = &fit->as_given},
        {"checkpoint", 0, "FILE", "default: MODEL.checkpoint.safetensors", .text = &choices.checkpoint},
        {"checkpoint-every", 0, "N", "epochs (default: 1); SIGINT and SIGTERM write one too",
         .integer = &fit->checkpoint_epochs, .min = 1, .max = 1e6},
        {"stop-after", 0, "STEPS", "write a checkpoint and stop, for a later run to go on",
         .integer = &fit->step_limit, .min = 1, .max = 1e15},
        {"resume", .help = "go on from the checkpoint, even with other epochs, rate or schedule",
         .flag = &choices.resume},
        {"restart", .help = "do not go on from an unfinished run's checkpoint", .flag = &choices.restart},
        {"picture", 0, "FILE.png", "true flux, prediction and error (default: MODEL.png)",
         .text = &choices.picture},
        {0}};
    struct condition_options conditions;
    condition_options_init(&conditions);
    YOKE_TRY(parse_arguments(
        command, argc, argv,
        (const struct command_option *[]){options, conditions.options, job->settings.options, NULL},
        &job->folder, 1));
    YOKE_TRY(condition_options_read(&conditions, &job->stated));
    return apply_choices(&choices, job);
}

static yoke_status check_outputs(const struct job *job)
{
    const char *outputs[] = {job->output, job->checkpoint.text, job->picture.text, NULL};
    YOKE_TRY(check_outputs_differ(outputs));
    for (const char **output = outputs; *output; output++)
        YOKE_TRY(dataset_check_output(job->folder, *output));
    return YOKE_OK;
}

static yoke_status read_inputs(struct job *job)
{
    struct model *model = &job->model;
    if (job->rank == 0)
        YOKE_TRY(check_outputs(job));
    YOKE_TRY(dataset_read(job->folder, &job->dataset));
    model->conditions = job->dataset.conditions;
    const struct conditions_text differences = conditions_differences(&job->stated, &model->conditions);
    if (*differences.text)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the options contradict %s/conditions.json:%s", job->folder,
                         differences.text);
    conditions_complete(&model->conditions, &job->stated);
    if (job->rank == 0 && count_known(&model->conditions) < QUANTITIES)
        fprintf(stderr, "yoke: to score the formula, and for predict to check recordings, add%s\n",
                conditions_missing(&model->conditions).text);
    return scaling_fit(&job->dataset.parts[TRAIN], &model->scaling, &model->range);
}

static yoke_status check_ranks(struct job *job)
{
    struct fit_options *options = &job->options;
    options->identity = json_pack(
        "{sI sI sI sI ss sf sb sI sf ss}", "data", (json_int_t)dataset_checksum(&job->dataset), "width",
        (json_int_t)job->width, "batch", (json_int_t)options->batch, "seed", (json_int_t)options->seed,
        "optimiser", job->optimiser, "momentum", options->trainer.momentum, "as-given", options->as_given,
        "epochs", (json_int_t)options->epochs, "rate", options->rate, "schedule",
        schedule_name(options->schedule));
    json_auto_t *others =
        json_pack("{si sI sI si so}", "parallel", options->trainer.parallel, "checkpoint-every",
                  (json_int_t)options->checkpoint_epochs, "stop-after", (json_int_t)options->step_limit,
                  "resume", options->start, "conditions", conditions_to_json(&job->model.conditions));
    YOKE_TRY(check_ranks_match(job->runtime, options->identity));
    return check_ranks_match(job->runtime, others);
}

static yoke_status report_json(const struct job *job, const struct scores *scores)
{
    const struct fit_result *result = &job->result;
    json_t *report = json_pack(
        "{so so so sf sb sI sI sI sI ss si sI so so so}", "samples_per_second",
        json_finite(result->samples_per_second), "loss", json_finite(result->loss), "validation_loss",
        json_finite(result->validation_loss), "seconds", result->seconds, "finished", result->finished,
        "epochs", (json_int_t)job->options.epochs, "steps", (json_int_t)result->steps, "resumed_steps",
        (json_int_t)result->resumed_steps, "parameters",
        (json_int_t)yoke_network_parameter_count(job->model.network), "parallel",
        parallel_name(job->options.trainer.parallel + 1), "ranks", job->ranks, "messages",
        (json_int_t)result->messages, "alpha", json_finite(result->devices.alpha), "samples",
        json_per_device(result->devices.samples), "conditions", conditions_to_json(&job->model.conditions));
    scores_add_to_json(scores, report);
    return print_json(report, job->runtime);
}

static void report_text(const struct job *job, const struct scores *scores)
{
    const struct fit_result *result = &job->result;
    printf("foil      %s\n", conditions_describe(&job->model.conditions).text);
    printf("ran       %" PRId64 " steps in %.3g s under %s", result->steps - result->resumed_steps,
           result->seconds, yoke_runtime_scheduler(job->runtime));
    if (job->ranks > 1)
        printf(" on %d ranks (%s)", job->ranks, parallel_name(job->options.trainer.parallel + 1));
    if (result->steps > result->resumed_steps)
        printf(", at %.0f samples/s, to a loss of %.3e", result->samples_per_second, result->loss);
    printf("\nscores    on the %" PRId64 " test samples\n", job->dataset.parts[TEST].flux.shape.size[0]);
    scores_print(scores);
    printf("wrote     %s and %s\n", result->finished ? job->output : job->checkpoint.text, job->picture.text);
    if (!result->finished)
        puts("next      run the same command to go on");
}

static yoke_status report(const struct job *job)
{
    const struct samples *test = &job->dataset.parts[TEST];
    const struct triples triples = triples_of(&test->temperature);
    SCOPED_ARRAY predicted = {0};
    struct scores scores;
    YOKE_TRY(model_predict(&job->model, &triples, &predicted));
    YOKE_TRY(score_with_baselines(&job->model.conditions, &job->dataset.parts[VALIDATION], test, &predicted,
                                  &scores));
    YOKE_TRY(
        picture_overview(&(struct outcome){triples, predicted.data, test->flux.data}, job->picture.text));
    if (job->settings.json)
        return report_json(job, &scores);
    report_text(job, &scores);
    return YOKE_OK;
}

static yoke_status run_job(struct job *job)
{
    YOKE_TRY(run_settings_start(&job->settings, &job->runtime));
    job->rank = yoke_runtime_rank(job->runtime, &job->ranks);
    YOKE_TRY(yoke_runtime_agree(job->runtime, read_inputs(job)));
    YOKE_TRY(check_ranks(job));
    const yoke_network_options options = network_options(&job->settings, job->options.seed);
    YOKE_TRY(yoke_runtime_agree(job->runtime,
                                model_create_network(&job->model, job->runtime, (int)job->width, &options)));
    YOKE_TRY(fit(job->runtime, &job->model, &job->dataset, &job->options, &job->result));

    return job->rank == 0 ? report(job) : YOKE_OK;
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {.width = DEFAULT_WIDTH,
                      .options = {.epochs = NOT_GIVEN,
                                  .rate = NOT_GIVEN,
                                  .batch = 32,
                                  .trainer.momentum = NOT_GIVEN,
                                  .checkpoint_epochs = 1}};
    run_settings_init(&job.settings);
    job.settings.scheduler = "hybrid-fuse";
    job.settings.join_launcher = true;
    yoke_status status = parse(command, argc, argv, &job);
    if (status == YOKE_OK)
        status = run_job(&job);
    yoke_network_destroy(job.model.network);
    json_decref(job.options.identity);
    dataset_free(&job.dataset);
    return run_settings_stop_ranks(job.runtime, status);
}

const struct command heat_train_command = {
    .name = "heat train",
    .operands = "DIR -o MODEL.safetensors",
    .summary = "Train the network that turns a foil's temperatures into its heat flux.",
    .example = "mpirun -n 2 yoke heat train data -o model.safetensors",
    .run = run,
};
