/* One step of training: checks it, cuts the batch, and runs the graph that suits the devices and the ranks.
 */
#include "trainer.h"

#include "src/comm/comm.h"

#include <inttypes.h>
#include <math.h>

/* Where the step's results are, and whether they may be kept. */
struct outcome {
    int place;
    double squared_error;
    bool is_finite;
};

static bool is_pipelined(const yoke_trainer *trainer)
{
    return trainer->exchange && trainer->options.parallel == YOKE_PARALLEL_MODEL;
}

static yoke_status take_batch(yoke_trainer *trainer, const yoke_dataset *dataset, const int64_t *batch,
                              int64_t count)
{
    if (!dataset || dataset->network != trainer->network)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the data set is not one of the trainer's network");
    if (!batch || count < 1 || count > INT32_MAX)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a batch needs 1 to %d samples, not %" PRId64, INT32_MAX,
                         batch ? count : 0);
    YOKE_TRY(buffer_reserve(NULL, &trainer->picks, count)); /* an int32_t is the size of a float */
    for (int64_t i = 0; i < count; i++) {
        if (batch[i] < 0 || batch[i] >= dataset->samples)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "entry %" PRId64 " of the batch is %" PRId64
                             ", but the samples are 0 to %" PRId64,
                             i, batch[i], dataset->samples - 1);
        ((int32_t *)trainer->picks.values)[i] = (int32_t)batch[i];
    }
    return YOKE_OK;
}

static yoke_status give_gradients(struct step *step)
{
    const struct cut *cut = &step->cut;
    struct buffer *room = &step->trainer->piece_gradients;
    if (!step->own)
        return YOKE_OK;
    /* Each starts on a cache line. */
    const int64_t floats = divide_up(step->own->sized.stack.parameters + 1, 16) * 16;
    YOKE_TRY(buffer_reserve(NULL, room, cut->count * floats));
    for (int64_t i = 0; i < cut->count; i++)
        cut->pieces[i].gradient = (float *)room->values + i * floats;
    return YOKE_OK;
}

static bool fits_one_pass(const struct step *step)
{
    for (int place = HOST + 1; place < step->trainer->network->crew.places; place++)
        if (step->whole->sized.pass_samples[place][true] < step->batch)
            return false;
    return true;
}

/* On one rank with accelerators: takes the batch from the side with the smaller share, if that is faster. */
static yoke_status choose_sides(struct step *step, int64_t blocks)
{
    const yoke_network *network = step->trainer->network;
    struct cut *cut = &step->cut;
    const double alpha = network->cores > 0 ? yoke_split_alpha(cut->split) : 0;
    const bool could_be_one_task = alpha < 0.5 && fits_one_pass(step);
    step->is_one_task = could_be_one_task && alpha == 0 && cut->count == 1;
    const bool has_rival =
        alpha >= 0.5 ? alpha < 1 : alpha > 0 && could_be_one_task && network->accelerators == 1;
    if (!has_rival || network->has_fixed_share || !contest_goes_alone(&step->trainer->contest))
        return YOKE_OK;
    step->is_one_task = could_be_one_task;
    cut_confine(cut, step->is_one_task ? network->where & ~STARPU_CPU : STARPU_CPU);
    return cut_plan(cut, step->whole, LEARNING_WORK, (struct range){0, step->batch},
                    step->is_one_task ? 1 : blocks);
}

static yoke_status share_batch(struct step *step)
{
    const yoke_network *network = step->trainer->network;
    const struct comm *comm = runtime_comm(network->runtime);
    const struct range share = even_part(step->batch, comm->rank, comm->size);
    const int64_t blocks = learning_blocks(step->whole, share.count, step->batch);
    step->own = step->whole;
    YOKE_TRY(cut_plan(&step->cut, step->whole, LEARNING_WORK, share, blocks));
    if (step->trainer->exchange)
        return overlap_prepare(step);
    return network->accelerators > 0 ? choose_sides(step, blocks) : YOKE_OK;
}

/* All that can fail on one rank alone before the ranks depend on each other's messages. */
static yoke_status prepare(struct step *step, yoke_dataset *dataset, const int64_t *batch, double rate)
{
    yoke_trainer *trainer = step->trainer;
    yoke_network *network = trainer->network;
    if (!(rate >= 0 && isfinite(rate)))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the learning rate is %g, but must be finite and not negative",
                         rate);
    YOKE_TRY(take_batch(trainer, dataset, batch, step->batch));
    YOKE_TRY(sizing_find(network, dataset->height, dataset->width, (struct range){0, network->depth},
                         &step->whole));
    trainer->optimiser.update = trainer_update(trainer, rate);

    struct conv_job *job = &step->cut.job;
    cut_begin(&step->cut, network, step->whole);
    job->data = &dataset->data;
    job->picks = trainer->picks.values;
    job->learning = job->compares = true;
    job->scale = (float)(2 / ((double)step->batch * (double)step->whole->sized.output_floats));
    YOKE_TRY(is_pipelined(trainer) ? pipeline_prepare(step) : share_batch(step));
    return give_gradients(step);
}

/* ---- One accelerator takes the whole step, as one task ---- */

static void set_flag(void *flag)
{
    *(atomic_bool *)flag = true;
}

static yoke_status step_in_one_task(struct step *step, struct outcome *outcome)
{
    yoke_trainer *trainer = step->trainer;
    yoke_network *network = trainer->network;
    /* Among several accelerators, the one that has the state may not be the one that gets the task. */
    if (network->accelerators > 1)
        YOKE_TRY(trainer_fetch(trainer));
    struct whole_step whole = {{&step->cut.job, {0, step->batch}, .worker = -1}, &trainer->optimiser};
    step->cut.pieces = &whole.piece;

    atomic_bool is_done = false;
    struct starpu_task *task = cut_task(&step->cut, 0, &step_codelet);
    task->epilogue_callback_func = set_flag;
    task->epilogue_callback_arg = &is_done;
    YOKE_TRY(runtime_submit(network->runtime, task));
    /* Without cores, runtime_await would sleep, and waking takes a good part of such a step. */
    while (!is_done)
        runtime_take_turn(network->runtime);
    YOKE_TRY(cut_finish(&step->cut));
    *outcome =
        (struct outcome){network->crew.workers[whole.piece.worker].place, whole.piece.squared_error, true};
    return YOKE_OK;
}

/* ---- The pieces' gradients meet on the host ---- */

static yoke_status compute_pieces(struct step *step)
{
    yoke_trainer *trainer = step->trainer;
    struct cut *cut = &step->cut;
    failure_record(&cut->job.failure, trainer_fetch(trainer));
    mirror_written(&trainer->optimiser.gradient, HOST);
    if (!trainer->exchange) {
        for (int64_t i = 0; i < cut->count; i++)
            cut_submit(cut, cut_task(cut, i, &learn_codelet));
        return cut_finish(cut);
    }
    if (is_pipelined(trainer))
        pipeline_run(step);
    failure_record(&cut->job.failure, overlap_run(step, is_pipelined(trainer)));
    return comm_finish(runtime_comm(trainer->network->runtime), cut_finish(cut));
}

static yoke_status step_in_pieces(struct step *step, struct outcome *outcome)
{
    const yoke_trainer *trainer = step->trainer;
    YOKE_TRY(compute_pieces(step));
    YOKE_TRY(update_on_host(step, !trainer->exchange, &outcome->is_finite));
    outcome->place = HOST;
    outcome->squared_error = on_host(&trainer->optimiser.gradient)[trainer->network->parameters];
    return YOKE_OK;
}

static yoke_status prepare_all_ranks(struct step *step, yoke_dataset *dataset, const int64_t *batch,
                                     double rate)
{
    const yoke_trainer *trainer = step->trainer;
    const yoke_status status = prepare(step, dataset, batch, rate);
    if (!trainer->exchange)
        return status;
    struct claims claims = {.call = "yoke_trainer_step"};
    if (status == YOKE_OK) {
        claims.list[0] = (struct claim){"data sets", dataset->fingerprint};
        claims.list[1] = (struct claim){"batches", fingerprint_bytes(0, batch, step->batch * sizeof *batch)};
        claims.list[2] =
            (struct claim){"learning rates or step counts", FINGERPRINT(0, rate, trainer->report.steps)};
    }
    const yoke_status agreed = network_agree(trainer->network, status, &claims);
    return agreed == YOKE_OK ? status : agreed;
}

static yoke_status take_step(yoke_trainer *trainer, yoke_dataset *dataset, const int64_t *batch,
                             int64_t count, double rate, double *loss)
{
    struct step step = {.trainer = trainer, .batch = count};
    YOKE_TRY(prepare_all_ranks(&step, dataset, batch, rate));

    const double start = starpu_timing_now();
    struct outcome outcome;
    trainer->has_gradients = false;
    YOKE_TRY(step.is_one_task ? step_in_one_task(&step, &outcome) : step_in_pieces(&step, &outcome));
    trainer->has_gradients = true;
    trainer->report.devices = trainer->network->report;
    contest_record(&trainer->contest, step.is_one_task || trainer->report.devices.alpha == 1,
                   1e-6 * (starpu_timing_now() - start) / (double)count);

    /* All ranks have the same sums, and so reach the same verdict. */
    if (!outcome.is_finite || !isfinite(outcome.squared_error))
        return YOKE_FAIL(YOKE_ERROR_NUMERICAL,
                         "step %" PRId64
                         " gave a loss, a gradient or a weight that is not finite, so the weights "
                         "were left as they were: look for NaNs in the data, or lower the learning rate",
                         trainer->report.steps + 1);
    trainer_advance(trainer, outcome.place);
    trainer->report.steps++;
    *loss = outcome.squared_error / ((double)count * (double)step.whole->sized.output_floats);
    return YOKE_OK;
}

yoke_status yoke_trainer_step(yoke_trainer *trainer, yoke_dataset *dataset, const int64_t *batch,
                              int64_t count, double rate, double *loss)
{
    double mean = NAN;
    yoke_status status = yoke_runtime_begin(trainer->network->runtime);
    if (status == YOKE_OK) {
        status = take_step(trainer, dataset, batch, count, rate, &mean);
        yoke_runtime_end(trainer->network->runtime);
    }
    if (loss)
        *loss = mean;
    return status;
}
