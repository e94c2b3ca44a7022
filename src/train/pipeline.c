/* Model parallelism: each rank is a stage of consecutive layers, and pieces of the batch flow through them.
 *
 * A piece's activations go to the next rank and their gradients come back. Messages between two ranks match
 * in the order in which they were started, so each direction keeps the pieces' order. */
#include "trainer.h"

#include "src/comm/comm.h"

#include <math.h>
#include <stdlib.h>

/* With m pieces in s stages, the ranks idle for (s - 1) / (m + s - 1) of a step. */
#define PIECES_PER_STAGE 8
#define MAX_PIECES 256

enum direction { FORWARD, BACKWARD, DIRECTIONS };

/* One piece's way through this rank in one direction. */
struct leg {
    struct comm_request *message; /* that brings it, and later the one that takes it on */
    atomic_bool is_computed;
};

struct pipeline {
    int stages;
    struct buffer messages;
    int64_t largest_floats; /* that the legs' requests can carry */
    struct leg legs[DIRECTIONS][MAX_PIECES];
};

/* ---- Dealing the layers ---- */

/* The end of a stage that takes all that it can within `limit`, and leaves a layer for each later stage. */
static int stage_end(const struct conv_stack *stack, int first, int later_stages, double limit)
{
    int end = first + 1;
    double cost = conv_multiply_adds(&stack->layers[first]);
    while (end < stack->depth - later_stages && (cost += conv_multiply_adds(&stack->layers[end])) <= limit)
        end++;
    return end;
}

static struct range stage_layers(const struct conv_stack *stack, int stage, int stages, double limit)
{
    int first = 0, end = 0;
    for (int i = 0; i <= stage; i++)
        end = stage_end(stack, first = end, stages - 1 - i, limit);
    return (struct range){first, end - first};
}

/* Bisects for the least cost of the dearest stage. */
static struct range deal_layers(const struct sizing *whole, int stage, int stages)
{
    const struct conv_stack *stack = &whole->sized.stack;
    double too_low = 0, enough = 2 * whole->multiply_adds;
    for (int layer = 0; layer < stack->depth; layer++)
        too_low = fmax(too_low, conv_multiply_adds(&stack->layers[layer]));
    for (int round = 0; round < 24; round++) {
        const double limit = (too_low + enough) / 2;
        const struct range last = stage_layers(stack, stages - 1, stages, limit);
        *(last.first + last.count == stack->depth ? &enough : &too_low) = limit;
    }
    return stage_layers(stack, stage, stages, enough);
}

/* ---- Preparing ---- */

static struct comm *comm_of(const struct step *step)
{
    return runtime_comm(step->trainer->network->runtime);
}

/* The rank from which pieces come in this direction, or to which they go in the other; -1 if there is none.
 */
static int upstream(const struct step *step, enum direction direction)
{
    const int rank = comm_of(step)->rank + (direction == FORWARD ? -1 : 1);
    return rank < step->trainer->pipeline->stages ? rank : -1;
}

static void release_requests(struct pipeline *pipeline)
{
    for (int i = 0; i < DIRECTIONS * MAX_PIECES; i++) {
        struct leg *leg = &pipeline->legs[i / MAX_PIECES][i % MAX_PIECES];
        comm_release(leg->message, NULL);
        leg->message = NULL;
    }
}

static yoke_status reserve_requests(const struct step *step, int64_t floats)
{
    struct pipeline *pipeline = step->trainer->pipeline;
    if (floats > pipeline->largest_floats) {
        release_requests(pipeline);
        pipeline->largest_floats = floats;
    }
    for (int64_t i = 0; i < DIRECTIONS * step->cut.count; i++) {
        struct leg *leg = &pipeline->legs[i % DIRECTIONS][i / DIRECTIONS];
        if (!leg->message)
            leg->message = comm_batch_create(comm_of(step), 1, pipeline->largest_floats * sizeof(float));
        if (!leg->message)
            return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the pipeline's messages");
    }
    return YOKE_OK;
}

static yoke_status give_messages(struct step *step)
{
    const struct cut *cut = &step->cut;
    const struct sized_stack *sized = &step->own->sized;
    const int64_t most = divide_up(step->batch, cut->count);
    const int64_t in = upstream(step, FORWARD) < 0 ? 0 : most * sized->input_floats;
    const int64_t out = upstream(step, BACKWARD) < 0 ? 0 : most * sized->output_floats;
    struct buffer *room = &step->trainer->pipeline->messages;
    YOKE_TRY(buffer_reserve(NULL, room, 2 * (in + out) * cut->count));
    for (int64_t i = 0; i < cut->count; i++) {
        struct piece *piece = &cut->pieces[i];
        float *at = (float *)room->values + 2 * (in + out) * i;
        piece->held = i;
        piece->inputs = in ? at : NULL;
        piece->input_gradient = in ? at + in : NULL;
        piece->outputs = out ? at + 2 * in : NULL;
        piece->output_gradient = out ? at + 2 * in + out : NULL;
    }
    return reserve_requests(step, larger(in, out));
}

yoke_status pipeline_prepare(struct step *step)
{
    yoke_trainer *trainer = step->trainer;
    yoke_network *network = trainer->network;
    const struct comm *comm = comm_of(step);
    if (!trainer->pipeline)
        trainer->pipeline = calloc(1, sizeof *trainer->pipeline);
    if (!trainer->pipeline)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the pipeline");
    const int stages = trainer->pipeline->stages = (int)smaller(comm->size, network->depth);
    if (comm->rank >= stages)
        return YOKE_OK;

    YOKE_TRY(sizing_find(network, step->whole->height, step->whole->width,
                         deal_layers(step->whole, comm->rank, stages), &step->own));
    step->cut.job.sized = &step->own->sized;
    step->cut.job.compares = comm->rank == stages - 1;
    const int64_t pieces =
        smaller(smaller(step->batch, MAX_PIECES),
                larger(PIECES_PER_STAGE * stages, learning_blocks(step->whole, step->batch, step->batch)));
    YOKE_TRY(cut_plan(&step->cut, step->own, PIPELINE_WORK, (struct range){0, step->batch}, pieces));
    YOKE_TRY(crew_reserve_held(&network->crew, pieces));
    return give_messages(step);
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    release_requests(pipeline);
    buffer_free(NULL, &pipeline->messages);
    free(pipeline);
}

/* ---- Running ---- */

static void start_message(struct step *step, enum direction direction, int64_t index, bool sending)
{
    const struct piece *piece = &step->cut.pieces[index];
    const bool at_outputs = (direction == FORWARD) == sending;
    const int rank = upstream(step, at_outputs ? BACKWARD : FORWARD), tag = step->trainer->tag;
    if (rank < 0)
        return;
    const int64_t floats = at_outputs ? step->own->sized.output_floats : step->own->sized.input_floats;
    const int64_t bytes = piece->samples.count * floats * sizeof(float);
    struct comm_request *message = step->trainer->pipeline->legs[direction][index].message;
    if (sending)
        comm_batch_send(message, rank, tag, at_outputs ? piece->outputs : piece->input_gradient, bytes);
    else
        comm_batch_receive(message, rank, tag, (void *)(at_outputs ? piece->output_gradient : piece->inputs),
                           bytes);
}

static void mark_computed(void *leg)
{
    ((struct leg *)leg)->is_computed = true;
}

/* The last stage turns a piece round in one task, and its way back needs none. */
static void start_task(struct step *step, enum direction direction, int64_t index, struct leg *leg)
{
    const bool is_last_stage = step->cut.job.compares;
    if (is_last_stage && direction == BACKWARD) {
        mark_computed(leg);
        return;
    }
    struct starpu_codelet *codelet = is_last_stage          ? &learn_codelet
                                     : direction == FORWARD ? &forward_codelet
                                                            : &backward_codelet;
    struct starpu_task *task = cut_task(&step->cut, index, codelet);
    /* Early pieces go first, and all go forward before any goes back, to keep the next stage fed. */
    task->priority = (int)((direction == FORWARD ? 2 : 1) * MAX_PIECES - index);
    task->epilogue_callback_func = mark_computed;
    task->epilogue_callback_arg = leg;
    const yoke_status status = runtime_submit(step->trainer->network->runtime, task);
    failure_record(&step->cut.job.failure, status);
    if (status != YOKE_OK)
        mark_computed(leg);
}

/* How many pieces have reached each point of their leg. */
struct progress {
    int64_t started, sent, delivered;
};

static void advance(struct step *step, enum direction direction, struct progress *progress)
{
    struct pipeline *pipeline = step->trainer->pipeline;
    struct leg *legs = pipeline->legs[direction];
    for (int64_t i; (i = progress->started) < step->cut.count; progress->started++) {
        if ((direction == BACKWARD && !pipeline->legs[FORWARD][i].is_computed) ||
            !comm_batch_test(legs[i].message))
            break;
        start_task(step, direction, i, &legs[i]);
    }
    for (int64_t i; (i = progress->sent) < progress->started && legs[i].is_computed; progress->sent++)
        start_message(step, direction, i, true);
    while (progress->delivered < progress->sent && comm_batch_test(legs[progress->delivered].message))
        progress->delivered++;
}

void pipeline_run(struct step *step)
{
    const int64_t count = step->cut.count;
    for (int direction = 0; direction < DIRECTIONS; direction++)
        for (int64_t i = 0; i < count; i++) {
            step->trainer->pipeline->legs[direction][i].is_computed = false;
            start_message(step, direction, i, false);
        }
    struct progress progress[DIRECTIONS] = {0};
    while (progress[FORWARD].delivered < count || progress[BACKWARD].delivered < count) {
        advance(step, FORWARD, &progress[FORWARD]);
        advance(step, BACKWARD, &progress[BACKWARD]);
        runtime_take_turn(step->trainer->network->runtime);
    }
}
