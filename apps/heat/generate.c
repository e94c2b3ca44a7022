/* `yoke heat generate`: simulates boiling on a foil, and writes the frames and fluxes as a data set. */
#include "dataset.h"
#include "foil.h"
#include "scene.h"

#include <inttypes.h>
#include <stdlib.h>

#define QUIET_FRAMES 15 /* before the pulses, and again after them */
#define PULSE_SAMPLES 8
#define SAMPLES (PULSE_SAMPLES + 2)
#define MIN_PULSE_FRAMES 4
#define MAX_PULSE_FRAMES 10000
#define MAX_COPIES 16
#define PIXELS_AT_ONCE 100000

struct simulation {
    struct scene scene;
    struct random noise;
    int64_t last_frames[SAMPLES]; /* of its triples */
    float *temperature, *flux;    /* its place in the data set */
    bool recorded;
};

struct job {
    struct run_settings settings;
    const char *folder;
    int64_t seed, count;
    double noise_kelvin, radius_metres;
    struct foil_grid grid;
    struct scene_options scenes;
    int64_t pixels, pulse_frames, frames, counts[PARTS];

    yoke_runtime *runtime;
    int rank;
    struct dataset dataset;
    struct foil *foil;
    struct simulation running[MAX_COPIES];
    yoke_array shapes, bottom, flux;
};

static yoke_status derive_sizes(struct job *job)
{
    const double pixel = job->dataset.conditions.terms[PIXEL][0];
    const double interval = job->dataset.conditions.terms[FRAME_INTERVAL][0];
    struct scene_options *scenes = &job->scenes;
    scenes->rows = job->grid.rows;
    scenes->columns = job->grid.columns;
    scenes->radius_pixels =
        job->radius_metres > 0 ? job->radius_metres / pixel : 0.3 * fmin(scenes->rows, scenes->columns);
    if (scenes->radius_pixels < 2 || scenes->radius_pixels > fmax(scenes->rows, scenes->columns))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "--radius is %g pixels, but must be from 2 to the frame's longer side",
                         scenes->radius_pixels);
    scenes->start_seconds = QUIET_FRAMES * interval;
    scenes->pulse_seconds =
        scenes->pulse_seconds > 0 ? scenes->pulse_seconds : DEFAULT_PULSE_FRAMES * interval;
    const double pulse_frames = ceil(scenes->pulse_seconds / interval - 1e-9);
    if (pulse_frames < MIN_PULSE_FRAMES || pulse_frames > MAX_PULSE_FRAMES)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "--pulse lasts %g frames, but must last from %d to %d",
                         pulse_frames, MIN_PULSE_FRAMES, MAX_PULSE_FRAMES);
    job->pulse_frames = (int64_t)pulse_frames;
    job->frames = job->pulse_frames + 2 * QUIET_FRAMES;
    job->pixels = job->grid.rows * job->grid.columns;
    const int64_t most = (int64_t)fmin(MAX_COPIES, ceil((double)PIXELS_AT_ONCE / job->pixels));
    const int64_t rounds = (job->count + most - 1) / most;
    job->grid.copies = (job->count + rounds - 1) / rounds;
    job->counts[VALIDATION] = job->counts[TEST] = job->count < 10 ? 1 : (job->count + 5) / 10;
    job->counts[TRAIN] = job->count - 2 * job->counts[TEST];
    return YOKE_OK;
}

static yoke_status parse(const struct command *command, int argc, char **argv, struct job *job)
{
    const char *pattern_text = "ring";
    const struct command_option options[] = {
        {"seed", 0, "S", "of the patterns and the noise (default: 0)", .integer = &job->seed, .max = 1e15},
        {"simulations", 0, "N", "of ten samples each, split 8:1:1 (default: 130)", .integer = &job->count,
         .min = 3, .max = 1e6},
        {"noise", 0, "K", "the camera's noise in kelvin (default: 0)", .real = &job->noise_kelvin, .max = 10},
        {"pattern", 0, "NAME", "ring (the default), bubbles, discs, spots, stripes or mixed",
         .text = &pattern_text},
        {"flux", 0, "Q", "the largest peak flux of a shape, in W/m2 (default: 3e5)",
         .real = &job->scenes.peak_flux, .min = 1e-3, .max = 1e9},
        {"radius", 0, "M", "the largest bubble's, in metres (default: 0.3 of the shorter side)",
         .real = &job->radius_metres, .min = 1e-9, .max = 100},
        {"pulse", 0, "S", "the seconds that a bubble lasts (default: 20 frames)",
         .real = &job->scenes.pulse_seconds, .min = 1e-9, .max = 1e7},
        {"temperature", 0, "K", "at the start, in kelvin (default: 328.15)",
         .real = &job->grid.initial_kelvin, .min = 1, .max = 5000},
        {"rows", 0, "N", "of pixels (default: 100)", .integer = &job->grid.rows, .min = MIN_SIDE,
         .max = 4096},
        {"columns", 0, "N", "of pixels (default: 100)", .integer = &job->grid.columns, .min = MIN_SIDE,
         .max = 4096},
        {"layers", 0, "N", "cells across the thickness (default: 5)", .integer = &job->grid.layers, .min = 2,
         .max = MAX_FOIL_LAYERS},
        {"substeps", 0, "N", "time steps a frame (default: 2)", .integer = &job->grid.substeps, .min = 1,
         .max = 1000},
        {0}};
    struct condition_options conditions;
    condition_options_init(&conditions);
    YOKE_TRY(parse_arguments(
        command, argc, argv,
        (const struct command_option *[]){options, conditions.options, job->settings.options, NULL},
        &job->folder, 1));
    YOKE_TRY(condition_options_read(&conditions, &job->dataset.conditions));
    conditions_complete(&job->dataset.conditions, &paper_conditions);
    int pattern;
    YOKE_TRY(parse_choice("pattern", pattern_text, pattern_name, &pattern));
    job->scenes.pattern = pattern;
    job->grid.fix_alpha = !isnan(job->settings.alpha);
    job->grid.alpha = job->grid.fix_alpha ? job->settings.alpha : 0;
    return derive_sizes(job);
}

static yoke_status create_frames(const struct job *job, int64_t count, yoke_type type, yoke_array *array)
{
    return yoke_array_create(&(yoke_shape){3, {count, job->grid.rows, job->grid.columns}}, type, array);
}

static yoke_status prepare(struct job *job)
{
    YOKE_TRY(create_frames(job, job->grid.copies * MAX_SOURCES, YOKE_FLOAT32, &job->shapes));
    if (job->rank != 0)
        return YOKE_OK;
    YOKE_TRY(check_memory((double)job->pixels * sizeof(float) *
                              ((TRIPLE + 1) * SAMPLES * job->count + 2 * job->frames),
                          "this data set"));
    YOKE_TRY(dataset_prepare_folder(job->folder));
    for (int part = 0; part < PARTS; part++) {
        const int64_t count = job->counts[part] * SAMPLES;
        YOKE_TRY(yoke_array_create(&(yoke_shape){4, {count, TRIPLE, job->grid.rows, job->grid.columns}},
                                   YOKE_FLOAT32, &job->dataset.parts[part].temperature));
        YOKE_TRY(create_frames(job, count, YOKE_FLOAT32, &job->dataset.parts[part].flux));
    }
    YOKE_TRY(create_frames(job, job->frames, YOKE_FLOAT32, &job->dataset.recording.temperature));
    YOKE_TRY(create_frames(job, job->frames - (TRIPLE - 1), YOKE_FLOAT32, &job->dataset.recording.flux));
    YOKE_TRY(create_frames(job, 1, YOKE_FLOAT64, &job->flux));
    return create_frames(job, job->grid.copies, YOKE_FLOAT64, &job->bottom);
}

/* One sample before the pulses, one from each eighth of them, and one after. */
static void choose_frames(const struct job *job, struct random *random, int64_t *frames)
{
    const int64_t during = job->pulse_frames - 1;
    frames[0] = TRIPLE - 1 + random_below(random, QUIET_FRAMES - (TRIPLE - 1));
    for (int i = 0; i < PULSE_SAMPLES; i++) {
        const int64_t first = during * i / PULSE_SAMPLES, end = during * (i + 1) / PULSE_SAMPLES;
        frames[1 + i] = QUIET_FRAMES + 1 + first + (end > first ? random_below(random, end - first) : 0);
    }
    frames[SAMPLES - 1] = job->frames - 1 - random_below(random, QUIET_FRAMES - 1);
}

/* The last round may have copies to spare, which stay without bubbles. */
static struct simulation plan_simulation(const struct job *job, int64_t index, int64_t copy)
{
    struct simulation simulation = {.recorded = index == job->count - 1};
    if (index >= job->count)
        return simulation;
    struct random random = random_stream((struct random){job->seed}, index);
    simulation.scene =
        scene_draw(&job->scenes, &random, (float *)job->shapes.data + copy * MAX_SOURCES * job->pixels);
    choose_frames(job, &random, simulation.last_frames);
    simulation.noise = random;
    int part = 0;
    while (part < TEST && index >= job->counts[part])
        index -= job->counts[part++];
    if (job->rank == 0) {
        const struct samples *samples = &job->dataset.parts[part];
        simulation.temperature = (float *)samples->temperature.data + index * SAMPLES * TRIPLE * job->pixels;
        simulation.flux = (float *)samples->flux.data + index * SAMPLES * job->pixels;
    }
    return simulation;
}

static bool outflow(void *context, double seconds, int64_t first, int64_t count, double *flux)
{
    const struct job *job = context;
    if (seconds <= job->scenes.start_seconds * (1 + 1e-12))
        return false;
    for (int64_t done = 0; done < count;) {
        const int64_t copy = (first + done) / job->pixels, pixel = (first + done) % job->pixels;
        const int64_t size = count - done < job->pixels - pixel ? count - done : job->pixels - pixel;
        scene_flux(&job->running[copy].scene, seconds, pixel, size, flux + done);
        done += size;
    }
    return true;
}

/* A frame has the same noise in every sample that it is part of. */
static void store_frame(const struct job *job, int64_t copy, int64_t frame, float *to)
{
    const double *kelvin = (double *)job->bottom.data + copy * job->pixels;
    struct random noise = random_stream(job->running[copy].noise, frame);
    for (int64_t i = 0; i < job->pixels; i++)
        to[i] = kelvin[i] + (job->noise_kelvin > 0 ? job->noise_kelvin * random_normal(&noise) : 0);
}

static void store_flux(const struct job *job, int64_t copy, int64_t frame, float *to)
{
    double *flux = job->flux.data;
    scene_flux(&job->running[copy].scene, frame * job->dataset.conditions.terms[FRAME_INTERVAL][0], 0,
               job->pixels, flux);
    for (int64_t i = 0; i < job->pixels; i++)
        to[i] = flux[i];
}

static yoke_status keep_frame(const struct job *job, int64_t frame)
{
    const int64_t pixels = job->pixels;
    for (int64_t i = 0; i < job->grid.copies * pixels; i++)
        if (!(((double *)job->bottom.data)[i] > 0))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "the bubbles cool this foil to absolute zero; lower --flux or "
                                               "--pulse, or raise --heating");
    for (int64_t copy = 0; copy < job->grid.copies && job->running[copy].temperature; copy++) {
        const struct simulation *simulation = &job->running[copy];
        for (int sample = 0; sample < SAMPLES; sample++) {
            const int64_t place = frame - simulation->last_frames[sample] + TRIPLE - 1;
            if (place >= 0 && place < TRIPLE)
                store_frame(job, copy, frame, simulation->temperature + (sample * TRIPLE + place) * pixels);
            if (place == TRIPLE - 1)
                store_flux(job, copy, frame, simulation->flux + sample * pixels);
        }
        const struct samples *recording = &job->dataset.recording;
        if (simulation->recorded)
            store_frame(job, copy, frame, (float *)recording->temperature.data + frame * pixels);
        if (simulation->recorded && frame >= TRIPLE - 1)
            store_flux(job, copy, frame, (float *)recording->flux.data + (frame - (TRIPLE - 1)) * pixels);
    }
    return YOKE_OK;
}

static yoke_status simulate(struct job *job)
{
    const int64_t copies = job->grid.copies, rounds = (job->count + copies - 1) / copies;
    for (int64_t round = 0; round < rounds; round++) {
        for (int64_t copy = 0; copy < copies; copy++)
            job->running[copy] = plan_simulation(job, round * copies + copy, copy);
        foil_restart(job->foil);
        for (int64_t frame = 0; frame < job->frames; frame++) {
            if (frame > 0)
                YOKE_TRY(foil_advance(job->foil, outflow, job));
            YOKE_TRY(foil_bottom(job->foil, job->bottom.data));
            YOKE_TRY(yoke_runtime_agree(job->runtime, job->rank == 0 ? keep_frame(job, frame) : YOKE_OK));
            if (job->rank == 0)
                show_progress("simulating", round * job->frames + frame + 1, rounds * job->frames);
        }
    }
    return YOKE_OK;
}

static json_t *describe_origin(const struct job *job)
{
    return json_pack("{sI sI sf ss sf sf sf sf sI sI sI sI}", "seed", (json_int_t)job->seed, "simulations",
                     (json_int_t)job->count, "noise", job->noise_kelvin, "pattern",
                     pattern_name(job->scenes.pattern), "flux", job->scenes.peak_flux, "radius",
                     job->scenes.radius_pixels * job->dataset.conditions.terms[PIXEL][0], "pulse",
                     job->scenes.pulse_seconds, "temperature", job->grid.initial_kelvin, "rows",
                     (json_int_t)job->grid.rows, "columns", (json_int_t)job->grid.columns, "layers",
                     (json_int_t)job->grid.layers, "substeps", (json_int_t)job->grid.substeps);
}

static yoke_status write_results(const struct job *job, double start)
{
    json_auto_t *origin = describe_origin(job);
    YOKE_TRY(dataset_write(&job->dataset, job->folder, origin));
    const double seconds = clock_seconds() - start;
    if (job->settings.json)
        return print_json(json_pack("{sI sI sI sI sI sf sI so}", "samples", (json_int_t)job->count * SAMPLES,
                                    "train", (json_int_t)job->counts[TRAIN] * SAMPLES, "validation",
                                    (json_int_t)job->counts[VALIDATION] * SAMPLES, "test",
                                    (json_int_t)job->counts[TEST] * SAMPLES, "frames",
                                    (json_int_t)job->frames, "seconds", seconds, "iterations",
                                    (json_int_t)foil_iterations(job->foil), "conditions",
                                    conditions_to_json(&job->dataset.conditions)),
                          job->runtime);
    printf("foil      %s\n", conditions_describe(&job->dataset.conditions).text);
    printf("solved    %" PRId64 " simulations of %" PRId64 " frames on %" PRId64 " by %" PRId64 " by %" PRId64
           " cells, in %.3g s\n",
           job->count, job->frames, job->grid.rows, job->grid.columns, job->grid.layers, seconds);
    printf("wrote     %" PRId64 " training, %" PRId64 " validation and %" PRId64
           " test samples, and a recording, in %s\n",
           job->counts[TRAIN] * SAMPLES, job->counts[VALIDATION] * SAMPLES, job->counts[TEST] * SAMPLES,
           job->folder);
    printf("next      yoke heat train %s -o model.safetensors\n", shell_word(job->folder).text);
    return YOKE_OK;
}

static yoke_status run_job(struct job *job)
{
    YOKE_TRY(run_settings_start(&job->settings, &job->runtime));
    job->rank = yoke_runtime_rank(job->runtime, NULL);
    const double start = clock_seconds();
    json_auto_t *origin = describe_origin(job);
    json_object_set_new(origin, "conditions", conditions_to_json(&job->dataset.conditions));
    YOKE_TRY(check_ranks_match(job->runtime, origin));
    YOKE_TRY(yoke_runtime_agree(job->runtime, prepare(job)));
    YOKE_TRY(foil_create(job->runtime, &job->dataset.conditions, &job->grid, &job->foil));
    YOKE_TRY(yoke_runtime_begin(job->runtime));
    const yoke_status status = simulate(job);
    yoke_runtime_end(job->runtime);
    YOKE_TRY(status);
    return job->rank == 0 ? write_results(job, start) : YOKE_OK;
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    struct job job = {
        .count = 130,
        .grid = {.rows = 100, .columns = 100, .layers = 5, .substeps = 2, .initial_kelvin = 328.15},
        .scenes.peak_flux = DEFAULT_PEAK_FLUX};
    run_settings_init(&job.settings);
    job.settings.scheduler = "hybrid-tabu";
    job.settings.join_launcher = true;
    yoke_status status = parse(command, argc, argv, &job);
    if (status == YOKE_OK)
        status = run_job(&job);
    foil_destroy(job.foil);
    dataset_free(&job.dataset);
    yoke_array_free(&job.shapes);
    yoke_array_free(&job.bottom);
    yoke_array_free(&job.flux);
    return run_settings_stop_ranks(job.runtime, status);
}

const struct command heat_generate_command = {
    .name = "heat generate",
    .operands = "DIR",
    .summary = "Simulate boiling on a foil (by default 25 um of steel), as a data set.",
    .example = "yoke heat generate data --pattern mixed --noise 0.025 --pixel 2e-5 --frame-rate 2000",
    .run = run,
};
