/* The training loop. A step's batch and rate follow from its number alone, so a resumed run is exact. */
#include "fit.h"

#include "../stopping.h"
#include "random.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define WARM_UP 0.05
/* A network that predicts zeros has a loss of about 1. */
#define DIVERGED_LOSS 100

struct resident {
    yoke_array inputs, targets;
    yoke_dataset *dataset;
};

struct loop {
    yoke_runtime *runtime;
    struct model *model;
    const struct fit_options *options;
    struct fit_result *result;
    bool speaks;

    struct resident parts[VALIDATION + 1];
    yoke_trainer *trainer;
    int64_t samples, epoch_steps, total_steps;
    int64_t saved_steps;
    double epoch_squares; /* the losses of this epoch's samples so far */
    yoke_array order, speeds;
    int64_t speed_count;
    double shown_seconds;
};

/* ---- Checkpoints ---- */

static yoke_status save_checkpoint(struct loop *loop)
{
    const struct fit_result *result = loop->result;
    json_auto_t *training =
        json_pack("{sO sI sb sf so}", "options", loop->options->identity, "steps", (json_int_t)result->steps,
                  "finished", result->steps >= loop->total_steps, "epoch_squares", loop->epoch_squares,
                  "loss", json_finite(result->loss));
    YOKE_TRY(model_save(loop->model, loop->options->checkpoint, loop->trainer, training));
    loop->saved_steps = result->steps;
    return YOKE_OK;
}

/* --resume may change how long and how fast training goes on. */
static yoke_status compare_options(const struct loop *loop, const json_t *stored)
{
    const struct fit_options *options = loop->options;
    const char *key;
    json_t *value;
    json_object_foreach (options->identity, key, value) {
        if (json_equal(value, json_object_get(stored, key)))
            continue;
        const bool may_change = !strcmp(key, "epochs") || !strcmp(key, "rate") || !strcmp(key, "schedule");
        if (!may_change || options->start != START_RESUMED)
            return YOKE_FAIL(
                YOKE_ERROR_INPUT,
                "%s is from a run that differs from this one in '%s'; %sadd --restart to replace it",
                options->checkpoint, key,
                may_change ? "add --resume to go on from it all the same, or " : "");
    }
    return YOKE_OK;
}

/* Leaves the step count at 0 if there is nothing to go on from. */
static yoke_status inspect_checkpoint(struct loop *loop)
{
    const struct fit_options *options = loop->options;
    if (options->start == START_AFRESH ||
        (options->start == START_OR_RESUME && access(options->checkpoint, F_OK) != 0))
        return YOKE_OK;
    json_auto_t *metadata = NULL;
    const yoke_status status = model_read_metadata(options->checkpoint, &metadata);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "%s; %s", yoke_error_message(),
                         options->start == START_RESUMED
                             ? "to start afresh, give --restart in place of --resume"
                             : "add --restart to replace it");
    json_t *stored, *loss;
    json_int_t steps;
    int finished;
    double epoch_squares;
    if (json_unpack(metadata, "{s{so sI sb sF so}}", "training", "options", &stored, "steps", &steps,
                    "finished", &finished, "epoch_squares", &epoch_squares, "loss", &loss) != 0 ||
        steps < 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s is not a checkpoint; add --restart to replace it",
                         options->checkpoint);
    if (options->start == START_OR_RESUME && (finished || steps == 0))
        return YOKE_OK;
    YOKE_TRY(compare_options(loop, stored));
    if (steps > loop->total_steps)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s is already past epoch %" PRId64, options->checkpoint,
                         options->epochs);
    loop->result->steps = loop->result->resumed_steps = loop->saved_steps = steps;
    loop->result->loss = json_is_number(loss) ? json_number_value(loss) : NAN;
    loop->epoch_squares = epoch_squares;
    return YOKE_OK;
}

static yoke_status start_or_resume(struct loop *loop)
{
    YOKE_TRY(yoke_runtime_agree(loop->runtime, inspect_checkpoint(loop)));
    json_auto_t *found = json_pack("{sI}", "checkpoint", (json_int_t)loop->result->steps);
    YOKE_TRY(check_ranks_match(loop->runtime, found));
    if (loop->result->steps == 0)
        return save_checkpoint(loop);
    if (loop->speaks)
        fprintf(stderr, "resuming from %s after step %" PRId64 " of %" PRId64 "\n", loop->options->checkpoint,
                loop->result->steps, loop->total_steps);
    return yoke_trainer_resume(loop->trainer, loop->options->checkpoint);
}

/* ---- Steps ---- */

static void shuffle(struct loop *loop, int64_t epoch)
{
    int64_t *order = loop->order.data;
    struct random random = random_stream((struct random){loop->options->seed}, epoch);
    for (int64_t i = 0; i < loop->samples; i++) {
        const int64_t other = loop->options->as_given ? i : random_below(&random, i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}

static double learning_rate(const struct loop *loop)
{
    const double done = (loop->result->steps + 0.5) / loop->total_steps;
    if (loop->options->schedule == SCHEDULE_CONSTANT)
        return loop->options->rate;
    return loop->options->rate *
           (done < WARM_UP ? done / WARM_UP : (1 + cos(M_PI * (done - WARM_UP) / (1 - WARM_UP))) / 2);
}

static void show_bar(const struct loop *loop, double loss)
{
    const int64_t steps = loop->result->steps;
    char label[80];
    snprintf(label, sizeof label, "epoch %" PRId64 "/%" PRId64 ", loss %.2e",
             (steps - 1) / loop->epoch_steps + 1, loop->options->epochs, loss);
    show_progress(label, steps, loop->total_steps);
}

static bool must_stop(const struct loop *loop)
{
    const int64_t limit = loop->options->step_limit;
    return on_any_rank(loop->runtime, stop_was_asked()) ||
           (limit > 0 && loop->result->steps - loop->result->resumed_steps >= limit);
}

/* To the end of the epoch, unless it must stop. */
static yoke_status take_steps(struct loop *loop)
{
    struct fit_result *result = loop->result;
    const int64_t batch = loop->options->batch, start = result->steps % loop->epoch_steps * batch;
    shuffle(loop, result->steps / loop->epoch_steps);
    const double start_seconds = clock_seconds();

    int64_t next = start;
    do {
        const int64_t count = loop->samples - next < batch ? loop->samples - next : batch;
        double loss;
        YOKE_TRY(yoke_trainer_step(loop->trainer, loop->parts[TRAIN].dataset,
                                   (int64_t *)loop->order.data + next, count, learning_rate(loop), &loss));
        result->steps++;
        next += count;
        loop->epoch_squares += loss * count;
        result->loss = loop->epoch_squares / next;
        if (loop->speaks && clock_seconds() > loop->shown_seconds + 0.1) {
            show_bar(loop, result->loss);
            loop->shown_seconds = clock_seconds();
        }
    } while (next < loop->samples && !must_stop(loop));
    ((double *)loop->speeds.data)[loop->speed_count++] = (next - start) / (clock_seconds() - start_seconds);
    const yoke_trainer_report *report = yoke_trainer_get_report(loop->trainer);
    result->devices = report->devices;
    result->messages = report->exchange ? report->exchange->messages : 0;
    return YOKE_OK;
}

/* A checkpoint of weights that have blown up would replace a good one. */
static yoke_status end_epoch(struct loop *loop)
{
    struct fit_result *result = loop->result;
    const struct fit_options *options = loop->options;
    const int64_t epoch = result->steps / loop->epoch_steps;
    loop->epoch_squares = 0;
    YOKE_TRY(yoke_dataset_evaluate(loop->parts[VALIDATION].dataset, &result->validation_loss));
    const bool diverged = result->validation_loss > DIVERGED_LOSS;
    if (!isfinite(result->validation_loss) || (diverged && epoch == options->epochs))
        return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "the validation loss is %g; lower the --rate",
                         result->validation_loss);
    if (loop->speaks && !options->quiet && !isatty(STDERR_FILENO) &&
        epoch * 10 / options->epochs > (epoch - 1) * 10 / options->epochs)
        fprintf(stderr, "epoch %" PRId64 "/%" PRId64 ": loss %.3e, validation %.3e\n", epoch, options->epochs,
                result->loss, result->validation_loss);
    const bool is_due = epoch % options->checkpoint_epochs == 0 && epoch < options->epochs;
    return is_due && !diverged ? save_checkpoint(loop) : YOKE_OK;
}

static yoke_status run_epochs(struct loop *loop)
{
    struct fit_result *result = loop->result;
    while (result->steps < loop->total_steps && !must_stop(loop)) {
        YOKE_TRY(take_steps(loop));
        if (result->steps % loop->epoch_steps == 0)
            YOKE_TRY(end_epoch(loop));
    }
    result->finished = result->steps == loop->total_steps;
    /* The model comes first, because a finished run's checkpoint is not resumed from. */
    if (result->finished)
        YOKE_TRY(model_save(loop->model, loop->options->output, NULL, NULL));
    if (loop->saved_steps < result->steps)
        YOKE_TRY(save_checkpoint(loop));
    if (!result->finished && on_any_rank(loop->runtime, stop_was_asked()))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM,
                         "a signal stopped training after step %" PRId64 " of %" PRId64
                         "; the same command goes on from %s",
                         result->steps, loop->total_steps, loop->options->checkpoint);
    return YOKE_OK;
}

/* ---- Set-up ---- */

static yoke_status create_arrays(struct loop *loop, const struct dataset *dataset)
{
    for (int part = TRAIN; part <= VALIDATION; part++) {
        const struct triples triples = triples_of(&dataset->parts[part].temperature);
        const bool shifted = part == TRAIN && !loop->options->as_given;
        YOKE_TRY(scaling_inputs(&loop->model->scaling, &triples, shifted, &loop->parts[part].inputs));
        YOKE_TRY(scaling_targets(&loop->model->scaling, &dataset->parts[part].flux, shifted,
                                 &loop->parts[part].targets));
    }
    YOKE_TRY(create_indices(loop->samples, &loop->order));
    return yoke_array_create(&(yoke_shape){1, {loop->options->epochs}}, YOKE_FLOAT64, &loop->speeds);
}

static yoke_status run_loop(struct loop *loop, const struct dataset *dataset)
{
    YOKE_TRY(yoke_runtime_agree(loop->runtime, create_arrays(loop, dataset)));
    for (struct resident *part = loop->parts; part <= loop->parts + VALIDATION; part++) {
        const int64_t *size = part->targets.shape.size;
        YOKE_TRY(yoke_dataset_create(loop->model->network, part->inputs.data, part->targets.data, size[0],
                                     size[1], size[2], &part->dataset));
    }
    YOKE_TRY(yoke_trainer_create(loop->model->network, &loop->options->trainer, &loop->trainer));
    YOKE_TRY(start_or_resume(loop));
    YOKE_TRY(yoke_runtime_begin(loop->runtime));
    const double start = clock_seconds();
    const yoke_status status = run_epochs(loop);
    loop->result->seconds = clock_seconds() - start;
    yoke_runtime_end(loop->runtime);
    if (loop->speaks)
        show_progress("", 1, 1);
    if (loop->speed_count > 0)
        loop->result->samples_per_second = median(loop->speeds.data, loop->speed_count);
    if (status == YOKE_ERROR_NUMERICAL)
        return YOKE_FAIL(status,
                         "training diverged: %s\nThe last good weights, from step %" PRId64 ", are in %s",
                         yoke_error_message(), loop->saved_steps, loop->options->checkpoint);
    return status;
}

yoke_status fit(yoke_runtime *runtime, struct model *model, const struct dataset *dataset,
                const struct fit_options *options, struct fit_result *result)
{
    const int64_t samples = dataset->parts[TRAIN].flux.shape.size[0],
                  epoch_steps = (samples + options->batch - 1) / options->batch;
    struct loop loop = {runtime,
                        model,
                        options,
                        result,
                        yoke_runtime_rank(runtime, NULL) == 0,
                        .samples = samples,
                        .epoch_steps = epoch_steps,
                        .total_steps = epoch_steps * options->epochs};
    *result = (struct fit_result){
        .loss = NAN, .validation_loss = NAN, .samples_per_second = NAN, .devices.alpha = NAN};
    stopping_defer(true);
    const yoke_status status = run_loop(&loop, dataset);
    stopping_defer(false);

    yoke_trainer_destroy(loop.trainer);
    for (struct resident *part = loop.parts; part <= loop.parts + VALIDATION; part++) {
        yoke_dataset_destroy(part->dataset);
        yoke_array_free(&part->inputs);
        yoke_array_free(&part->targets);
    }
    yoke_array_free(&loop.order);
    yoke_array_free(&loop.speeds);
    return status;
}
