/* A step on several ranks: each layer's sum goes to the exchange while the layers before it are computed.
 *
 * A layer's sum needs every piece. So most pieces go forward and back at once, while their activations are in
 * cache, and the last few are held and go back together, one layer at a time. The bits are the same either
 * way.
 *
 *     whole pieces ------------------------.
 *     forward -> backward L-1 -> (gate) -> sums of layer L-1 -> exchange
 *                  `-> backward L-2 -> (gate) -> sums of layer L-2 -> exchange ... */
#include "trainer.h"

#include "src/comm/comm.h"

#include <math.h>
#include <stdlib.h>

/* The backward pass is about two thirds of a piece's time. */
#define BACKWARD_SHARE (2.0 / 3)
/* Holding a piece takes its activations out of cache, which costs more than hiding so little would gain. */
#define MIN_HIDDEN_SHARE 0.02

/* These are in backward order, like the exchange's layers. */
struct layer_sum {
    yoke_exchange *exchange;
    int index;
    struct range range; /* in the gradient; the first also has the sum of squared errors */
    atomic_int parts_left;
};

static yoke_exchange_mode exchange_mode(yoke_parallel parallel)
{
    return parallel == YOKE_PARALLEL_RING     ? YOKE_EXCHANGE_RING
           : parallel == YOKE_PARALLEL_SERVER ? YOKE_EXCHANGE_SERVER
                                              : YOKE_EXCHANGE_GRADREDUCE;
}

yoke_status overlap_open(yoke_trainer *trainer)
{
    const yoke_network *network = trainer->network;
    const int depth = network->depth;
    struct layer_sum *sums = trainer->sums = calloc(depth, sizeof *sums);
    YOKE_TRY(yoke_runtime_agree(network->runtime,
                                sums ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a trainer")));
    yoke_exchange_layer layers[depth];
    int64_t end = network->parameters + 1;
    for (int i = 0; sums && i < depth; i++) {
        const int64_t count = layer_parameters(&network->layers[depth - 1 - i]) + (i == 0);
        end -= count;
        sums[i] = (struct layer_sum){.index = i, .range = {end, count}};
        layers[i] = (yoke_exchange_layer){on_host(&trainer->optimiser.gradient) + end, count};
    }
    trainer->tag = comm_make_tag(runtime_comm(network->runtime));
    const yoke_exchange_options options = {exchange_mode(trainer->options.parallel),
                                           .fusion = trainer->options.fusion};
    YOKE_TRY(yoke_exchange_create(network->runtime, layers, depth, &options, &trainer->exchange));
    trainer->report.exchange = yoke_exchange_get_report(trainer->exchange);
    return YOKE_OK;
}

void overlap_close(yoke_trainer *trainer)
{
    yoke_exchange_destroy(trainer->exchange);
    free(trainer->sums);
}

/* One piece for each worker, or on a slow link enough for their backward pass to last as long as the
 * messages. On a very fast link, none. */
static int64_t pieces_to_hold(const struct step *step)
{
    const yoke_network *network = step->trainer->network;
    const yoke_exchange_report *report = step->trainer->report.exchange;
    const int64_t workers = network->cores + network->accelerators;
    const double link_seconds = 2.0 * sizeof(float) * (double)network->parameters / report->bytes_per_second;
    const double share = link_seconds / (BACKWARD_SHARE * (report->seconds - report->exposed_seconds));
    if (share > 0 && share < MIN_HIDDEN_SHARE)
        return 0;
    const int64_t wanted =
        share > 0 && isfinite(share) ? (int64_t)(fmin(share, 1) * (double)step->cut.count) : 0;
    return smaller(step->cut.count, (wanted / workers + 1) * workers);
}

yoke_status overlap_prepare(struct step *step)
{
    step->held = pieces_to_hold(step);
    for (int64_t i = 0; i < step->held; i++)
        step->cut.pieces[step->cut.count - step->held + i].held = i;
    return crew_reserve_held(&step->trainer->network->crew, step->held);
}

static void count_part(void *argument)
{
    struct layer_sum *sum = argument;
    if (--sum->parts_left == 0)
        yoke_exchange_ready(sum->exchange, sum->index);
}

/* In a pipeline the pieces have only this rank's layers. The rest are zeros, which add nothing. */
static struct host_part own_part(struct step *step, const struct layer_sum *sum)
{
    float *gradient = on_host(&step->trainer->optimiser.gradient);
    const int64_t layer = step->trainer->network->depth - 1 - sum->index;
    const struct sizing *own = step->own;
    if (!own || layer < own->layers.first || layer >= own->layers.first + own->layers.count)
        return (struct host_part){&step->cut.job, sum->range, .total = gradient};
    const int64_t skipped = own->sized.first_parameter;
    return (struct host_part){&step->cut.job,
                              {sum->range.first - skipped, sum->range.count},
                              step->cut.pieces,
                              step->cut.count,
                              .total = gradient + skipped};
}

/* `gate` has not been submitted yet, or is NULL. */
static void submit_sums(struct step *step, int index, struct starpu_task *gate)
{
    yoke_trainer *trainer = step->trainer;
    struct layer_sum *sum = &trainer->sums[index];
    struct host_part *parts = trainer->parts + (int64_t)index * host_parts(trainer->network);
    const struct host_part model = own_part(step, sum);
    const int count = host_cut(&model, trainer->network, parts);
    sum->exchange = trainer->exchange;
    sum->parts_left = count;
    for (int i = 0; i < count; i++) {
        struct starpu_task *task = host_task(trainer->network, &sum_codelet, &parts[i]);
        task->priority = 1;
        task->epilogue_callback_func = count_part;
        task->epilogue_callback_arg = sum;
        starpu_task_declare_deps_array(task, gate != NULL, &gate);
        failure_record(&step->cut.job.failure, yoke_exchange_tag(trainer->exchange, index, task));
        const yoke_status status = runtime_submit(trainer->network->runtime, task);
        failure_record(&step->cut.job.failure, status);
        if (status != YOKE_OK)
            count_part(sum);
    }
}

static void submit_all(struct cut *cut, struct starpu_task **tasks, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        cut_submit(cut, tasks[i]);
}

/* StarPU frees a task that has run, so each is kept back until its successors have named it. */
static void submit_graph(struct step *step)
{
    struct cut *cut = &step->cut;
    const int64_t whole = cut->count - step->held;
    struct starpu_task *tasks[cut->count + 1], **held = tasks + whole, *next[step->held + 1], *gate = NULL;
    for (int64_t i = 0; i < cut->count; i++) {
        tasks[i] = cut_task(cut, i, i < whole ? &learn_codelet : &forward_codelet);
        tasks[i]->priority = i < whole;
    }
    for (int index = 0; index < step->trainer->network->depth; index++) {
        struct starpu_task **before = gate ? &gate : tasks, *next_gate = starpu_task_create();
        const int64_t before_count = gate ? 1 : whole;
        next_gate->name = "layer_done";
        for (int64_t i = 0; i < step->held; i++) {
            next[i] = cut_task(cut, whole + i, &backward_layer_codelet);
            starpu_task_declare_deps_array(next[i], 1, &held[i]);
        }
        starpu_task_declare_deps_array(next_gate, step->held, next);
        starpu_task_declare_deps_array(next_gate, before_count, before);
        submit_all(cut, before, before_count);
        submit_all(cut, held, step->held);
        memcpy(held, next, step->held * sizeof *held);
        gate = next_gate;
        submit_sums(step, index, gate);
    }
    submit_all(cut, held, step->held);
    submit_all(cut, &gate, gate != NULL);
}

yoke_status overlap_run(struct step *step, bool are_done)
{
    yoke_trainer *trainer = step->trainer;
    YOKE_TRY(yoke_exchange_begin(trainer->exchange));
    if (are_done)
        for (int index = 0; index < trainer->network->depth; index++)
            submit_sums(step, index, NULL);
    else
        submit_graph(step);
    return yoke_exchange_finish(trainer->exchange);
}
