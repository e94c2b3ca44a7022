/* `yoke heat predict`: the heat flux for triples of frames, or for a whole recording. */
#include "metrics.h"
#include "pictures.h"
#include "scene.h"
#include "screening.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct unit {
    const char *name;
    double kelvin_per_degree, zero_kelvin;
} units[] = {{"kelvin", 1, 0},
             {"celsius", 1, ZERO_CELSIUS},
             {"fahrenheit", 5.0 / 9, ZERO_CELSIUS - 32 * 5.0 / 9},
             {0}};

struct job {
    struct run_settings settings;
    const char *model_path, *input_path, *output, *truth_path, *picture_folder;
    struct path picture;
    struct conditions stated;
    const struct unit *unit;
    double scale;
    bool fill_dead, extrapolate;

    yoke_runtime *runtime;
    struct model model;
    struct samples input; /* the flux is the truth, if there is one */
    struct triples triples;
    struct dead_pixels dead;
    struct input_range range;
    yoke_array flux;
    struct scores scores;
    double seconds;
};

static const char *unit_name(int number)
{
    return units[number - 1].name;
}

static yoke_status parse(const struct command *command, int argc, char **argv, struct job *job)
{
    const char *unit_text = "kelvin", *picture = NULL, *operands[2];
    const struct command_option options[] = {
        {"output", 'o', "FLUX.npy", "gets the flux in W/m2, at each triple's last frame",
         .text = &job->output},
        {"unit", 0, "NAME", "of the input: kelvin (the default), celsius or fahrenheit", .text = &unit_text},
        {"scale", 0, "X", "degrees for each count of the input, such as 0.01 (default: 1)",
         .real = &job->scale, .min = 1e-9, .max = 1e9},
        {"fill-dead", .help = "give dead pixels their neighbours' mean, rather than stop",
         .flag = &job->fill_dead},
        {"extrapolate", .help = "warn of input outside the training range, rather than stop",
         .flag = &job->extrapolate},
        {"truth", 0, "FLUX.npy", "the true flux, to score and draw the error", .text = &job->truth_path},
        {"picture", 0, "FILE.png", "shows three samples (default: FLUX.png)", .text = &picture},
        {"pictures", 0, "DIR", "gets a PNG for every sample", .text = &job->picture_folder},
        {0}};
    struct condition_options conditions;
    condition_options_init(&conditions);
    YOKE_TRY(parse_arguments(
        command, argc, argv,
        (const struct command_option *[]){options, conditions.options, job->settings.options, NULL}, operands,
        2));
    job->model_path = operands[0];
    job->input_path = operands[1];
    if (!job->output)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "name the file to write with -o FLUX.npy");
    if (picture || strncmp(job->output, "/dev/", strlen("/dev/")) != 0)
        job->picture = picture ? format_path("%s", picture) : path_beside(job->output, ".npy", ".png");
    int unit;
    YOKE_TRY(parse_choice("unit", unit_text, unit_name, &unit));
    job->unit = &units[unit - 1];
    return condition_options_read(&conditions, &job->stated);
}

static yoke_status check_outputs(const struct job *job)
{
    const char *inputs[] = {job->model_path, job->input_path, job->truth_path, NULL};
    const char *outputs[] = {job->output, *job->picture.text ? job->picture.text : NULL, NULL};
    YOKE_TRY(check_outputs_differ(outputs));
    for (const char **output = outputs; *output; output++)
        YOKE_TRY(check_output(*output, inputs));
    return job->picture_folder ? make_folder(job->picture_folder) : YOKE_OK;
}

static yoke_status read_frames(struct job *job)
{
    yoke_array *frames = &job->input.temperature;
    YOKE_TRY(yoke_frames_read(job->input_path, frames));
    const int64_t *size = frames->shape.size;
    const int rank = frames->shape.rank;
    if (!((rank == 3 && size[0] >= TRIPLE) || (rank == 4 && size[0] > 0 && size[1] == TRIPLE)) ||
        size[rank - 2] < MIN_SIDE || size[rank - 1] < MIN_SIDE)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s has the shape %s, but must be triples [N, 3, H, W] or a recording [T, H, W] of "
                         "at least 3 frames, with H and W at least %d",
                         job->input_path, yoke_shape_format(&frames->shape).text, MIN_SIDE);
    job->triples = triples_of(frames);
    float *values = frames->data;
    const double factor = job->scale * job->unit->kelvin_per_degree;
    for (int64_t i = 0, count = yoke_shape_count(&frames->shape); i < count; i++)
        values[i] = job->unit->zero_kelvin + factor * values[i];
    return YOKE_OK;
}

static yoke_status read_truth(struct job *job)
{
    YOKE_TRY(yoke_array_read(job->truth_path, YOKE_FLOAT32, &job->input.flux));
    return samples_check_flux(&job->input, job->input_path, job->truth_path);
}

static yoke_status treat_dead_pixels(struct job *job)
{
    YOKE_TRY(find_dead_pixels(&job->model, &job->triples, &job->dead));
    if (job->dead.count == 0)
        return YOKE_OK;
    const struct saved_message named = describe_dead_pixels(&job->dead, job->triples.columns);
    if (!job->fill_dead)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "has %s; add --fill-dead to use their neighbours' mean",
                         named.text);
    YOKE_TRY(fill_dead_pixels(&job->dead, &job->input.temperature));
    fprintf(stderr, "yoke: filled in %s\n", named.text);
    return YOKE_OK;
}

/* For a slow camera or a thin foil, the default flux would cool the simulated foil to absolute zero. A pulse
 * averages half of its peak, and all the shapes may overlap. */
static double bearable_flux(const struct conditions *conditions, double kelvin)
{
    const double joules_per_kelvin = conditions->terms[THICKNESS][0] * conditions->terms[DENSITY][0] *
                                     condition_at(conditions, HEAT_CAPACITY, kelvin);
    const double seconds = DEFAULT_PULSE_FRAMES * conditions->terms[FRAME_INTERVAL][0];
    return joules_per_kelvin * kelvin / (MAX_SOURCES + 1) / (seconds / 2);
}

/* Adds to the message the commands that make a model for this recording. */
static yoke_status suggest_training(const struct job *job, const char *lead)
{
    const struct input_range *range = &job->range;
    struct conditions conditions = job->stated;
    conditions_complete(&conditions, &job->model.conditions);
    const double kelvin = typical_kelvin(&job->triples);
    char scene[96] = "";
    if (kelvin > 1 && kelvin < 5000) {
        const double flux = bearable_flux(&conditions, kelvin);
        const int length = sprintf(scene, " --temperature %.0f", kelvin);
        if (flux > 0 && flux < DEFAULT_PEAK_FLUX)
            sprintf(scene + length, " --flux %.2g", flux);
    }
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "%s\n%s, with --flux, --radius and --pulse to suit its bubbles:\n"
                     "    yoke heat generate new-data --pattern mixed%s%s --noise %.2g\n"
                     "    yoke heat train new-data -o new-model.safetensors",
                     yoke_error_message(), lead, conditions_as_options(&conditions).text, scene,
                     fmin(range->noise, 10));
}

static yoke_status check_conditions(const struct job *job)
{
    const struct conditions_text differences = conditions_differences(&job->stated, &job->model.conditions);
    if (*differences.text) {
        yoke_error_set("the model was trained for other conditions:%s", differences.text);
        return suggest_training(job, "Train one for this recording");
    }
    const struct conditions_text missing = conditions_missing(&job->stated);
    if (*missing.text && job->triples.stride != TRIPLE)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "a model is right only for the conditions that it was trained for, so state the "
                         "recording's own:%s",
                         missing.text);
    if (count_known(&job->model.conditions) < QUANTITIES)
        fprintf(stderr, "yoke: the model does not know all its conditions, so these are not checked:%s\n",
                conditions_missing(&job->model.conditions).text);
    else if (*missing.text)
        fprintf(stderr, "yoke: the flux is right only under the model's conditions; to check them, add%s\n",
                missing.text);
    return YOKE_OK;
}

static yoke_status check_range(const struct job *job)
{
    const struct model *model = &job->model;
    const bool far = check_level(model, &job->range) != YOKE_OK;
    if (!far && check_noise(model, &job->range) == YOKE_OK && check_changes(model, &job->range) == YOKE_OK)
        return YOKE_OK;
    if (job->extrapolate) {
        fprintf(stderr, "yoke: %s: %s, so the flux may be wrong\n", job->input_path, yoke_error_message());
        return YOKE_OK;
    }
    return suggest_training(job, far ? "If they are not in kelvin, add --unit celsius, or --scale for a "
                                       "camera's counts.\nOtherwise train a model for them"
                                     : "Train a model for it");
}

static yoke_status screen(struct job *job)
{
    YOKE_TRY(scaling_measure(&job->model.scaling, &job->triples, &job->range));
    /* In another unit or on another foil, sound pixels may look dead. */
    if (!job->extrapolate && is_far_from_training(&job->model, typical_kelvin(&job->triples)))
        YOKE_TRY(check_range(job));
    YOKE_TRY(check_conditions(job));
    YOKE_TRY(treat_dead_pixels(job));
    const int64_t repeated = find_repeated_frame(&job->triples);
    if (repeated)
        fprintf(stderr,
                "yoke: frame %" PRId64
                ", counted from 0, copies the one before; if the camera froze, the flux "
                "is wrong there\n",
                repeated);
    if (job->dead.count > 0)
        YOKE_TRY(scaling_measure(&job->model.scaling, &job->triples, &job->range));
    return check_range(job);
}

static yoke_status report_json(const struct job *job)
{
    json_t *dead = json_array();
    for (int64_t i = 0, columns = job->triples.columns; i < job->triples.rows * columns; i++)
        if (job->dead.is_dead[i])
            json_array_append_new(dead,
                                  json_pack("[II]", (json_int_t)(i / columns), (json_int_t)(i % columns)));
    json_t *report =
        json_pack("{sf s[III] sf so so}", "seconds", job->seconds, "shape", (json_int_t)job->triples.count,
                  (json_int_t)job->triples.rows, (json_int_t)job->triples.columns, "noise", job->range.noise,
                  "dead_pixels", dead, "conditions", conditions_to_json(&job->model.conditions));
    if (job->truth_path)
        scores_add_to_json(&job->scores, report);
    return print_json(report, job->runtime);
}

static void report_text(const struct job *job)
{
    printf("input     %s, from %.6g to %.6g K, with noise of about %.2g K\n",
           yoke_shape_format(&job->input.temperature.shape).text, job->range.coldest, job->range.hottest,
           job->range.noise);
    printf("ran       in %.3g s under %s\n", job->seconds, yoke_runtime_scheduler(job->runtime));
    if (job->truth_path) {
        printf("scores    against %s\n", job->truth_path);
        scores_print(&job->scores);
    }
    printf("wrote     %s, %s in W/m2%s%s%s\n", job->output, yoke_shape_format(&job->flux.shape).text,
           job->triples.stride == TRIPLE ? "" : " from the third frame on",
           *job->picture.text ? ", and " : "", job->picture.text);
}

static yoke_status write_results(struct job *job)
{
    const struct outcome outcome = {job->triples, job->flux.data, job->input.flux.data};
    YOKE_TRY(yoke_array_write(job->output, &job->flux));
    if (*job->picture.text)
        YOKE_TRY(picture_overview(&outcome, job->picture.text));
    if (job->picture_folder)
        YOKE_TRY(picture_every_sample(&outcome, job->picture_folder));
    conditions_complete(&job->stated, &job->model.conditions);
    if (job->truth_path)
        YOKE_TRY(score_with_baselines(&job->stated, &job->input, &job->input, &job->flux, &job->scores));
    if (job->settings.json)
        return report_json(job);
    report_text(job);
    return YOKE_OK;
}

static yoke_status run_job(struct job *job)
{
    YOKE_TRY(check_outputs(job));
    YOKE_TRY(model_read(job->model_path, &job->model));
    if (!job->settings.json) {
        printf("model     %s\n", conditions_describe(&job->model.conditions).text);
        fflush(stdout);
    }
    YOKE_TRY(read_frames(job));
    struct conditions stored;
    YOKE_TRY(dataset_find_conditions(job->input_path, &stored));
    conditions_complete(&job->stated, &stored);
    if (job->truth_path)
        YOKE_TRY(read_truth(job));
    const yoke_status status = screen(job);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "%s: %s", job->input_path, yoke_error_message());
    YOKE_TRY(run_settings_start(&job->settings, &job->runtime));
    const yoke_network_options options = network_options(&job->settings, 0);
    YOKE_TRY(model_load_network(&job->model, job->runtime, job->model_path, &options));
    const double start = clock_seconds();
    YOKE_TRY(model_predict(&job->model, &job->triples, &job->flux));
    job->seconds = clock_seconds() - start;
    return write_results(job);
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {.scale = 1};
    run_settings_init(&job.settings);
    yoke_status status = parse(command, argc, argv, &job);
    if (status == YOKE_OK && yoke_launcher_rank(NULL) == 0)
        status = run_job(&job);
    yoke_network_destroy(job.model.network);
    yoke_array_free(&job.input.temperature);
    yoke_array_free(&job.input.flux);
    yoke_array_free(&job.flux);
    free(job.dead.is_dead);
    return run_settings_stop(job.runtime, status);
}

const struct command heat_predict_command = {
    .name = "heat predict",
    .operands = "MODEL TEMPERATURE -o FLUX.npy",
    .summary = "Find the heat flux from a .npy array, a TIFF stack or a folder of CSV frames.",
    .example = "yoke heat predict model.safetensors data/test-temperature.npy -o flux.npy",
    .run = run,
};
