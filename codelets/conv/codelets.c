/* The StarPU codelets of prediction and training. */
#include "codelets.h"

#define ON_ACCELERATORS(function) \
    .cuda_funcs = {YOKE_WITH_CUDA ? (function) : NULL}, .opencl_funcs = {YOKE_WITH_OPENCL ? (function) : NULL}
#define ON_ALL(function) .cpu_funcs = {function}, ON_ACCELERATORS(function)

/* StarPU requires a synchronous task to leave its device's queue empty, even after a failure. */
static void attempt(struct piece *piece, yoke_status (*work)(struct piece *piece))
{
    struct conv_job *job = piece->job;
    if (job->failure.status != YOKE_OK)
        return;
    piece->worker = starpu_worker_get_id();
    failure_record(&job->failure, work(piece));
    failure_record(&job->failure, device_wait(job->crew->workers[piece->worker].accelerator));
}

static void run_whole(void *buffers[], void *piece)
{
    (void)buffers;
    attempt(piece, piece_run);
}

static void run_forward(void *buffers[], void *piece)
{
    (void)buffers;
    attempt(piece, piece_forward);
}

static yoke_status back_one_layer(struct piece *piece)
{
    return piece_backward(piece, 1);
}

static void run_backward_layer(void *buffers[], void *piece)
{
    (void)buffers;
    attempt(piece, back_one_layer);
}

static yoke_status back_all_layers(struct piece *piece)
{
    return piece_backward(piece, piece->layers_left);
}

static void run_backward(void *buffers[], void *piece)
{
    (void)buffers;
    attempt(piece, back_all_layers);
}

static yoke_status take_step(struct piece *piece)
{
    return optimise_on_device(piece, ((struct whole_step *)piece)->optimiser);
}

static void run_step(void *buffers[], void *step)
{
    (void)buffers;
    attempt(step, take_step);
}

/* A pass goes on in the memory that holds its activations. */
static int holds_the_pass(unsigned worker, struct starpu_task *task, unsigned implementation)
{
    const struct piece *piece = task->cl_arg;
    const int place = piece->place;
    return implementation == 0 && (place == NO_PLACE || place == piece->job->crew->workers[worker].place);
}

static uint32_t piece_footprint(struct starpu_task *task)
{
    const struct piece *piece = task->cl_arg;
    const struct sized_stack *sized = piece->job->sized;
    const int64_t sizes[] = {piece->samples.count, sized->input_floats, sized->output_floats,
                             sized->stack.parameters};
    return starpu_hash_crc32c_be_n(sizes, sizeof sizes, 0);
}

/* Only StarPU's own policies read the model. */
#define PIECE_CODELET(title, colour, function)                                                         \
    {                                                                                                  \
        .name = (title), .color = (colour), ON_ALL(function),                                          \
        .model = &(struct starpu_perfmodel){                                                           \
            .type = STARPU_HISTORY_BASED, .symbol = "yoke_conv_" title, .footprint = piece_footprint}, \
    }

struct starpu_codelet predict_codelet = PIECE_CODELET("predict", 0x3b75af, run_whole);
struct starpu_codelet evaluate_codelet = PIECE_CODELET("evaluate", 0x58bbcc, run_whole);
struct starpu_codelet learn_codelet = PIECE_CODELET("forward_backward", 0x8d69b8, run_whole);
struct starpu_codelet forward_codelet = PIECE_CODELET("forward", 0x3b75af, run_forward);

struct starpu_codelet backward_layer_codelet = {
    .name = "backward_layer", .color = 0xef8636, ON_ALL(run_backward_layer), .can_execute = holds_the_pass};
struct starpu_codelet backward_codelet = {
    .name = "backward", .color = 0xef8636, ON_ALL(run_backward), .can_execute = holds_the_pass};
struct starpu_codelet step_codelet = {.name = "whole_step", .color = 0x84584e, ON_ACCELERATORS(run_step)};

static void run_sum(void *buffers[], void *argument)
{
    (void)buffers;
    struct host_part *part = argument;
    pieces_sum(part->pieces, part->job->failure.status == YOKE_OK ? part->piece_count : 0, part->range,
               part->total);
}

static void run_update(void *buffers[], void *argument)
{
    (void)buffers;
    struct host_part *part = argument;
    struct conv_job *job = part->job;
    const int id = starpu_worker_get_id();
    struct conv_station *station =
        &job->sized->stations[job->crew->workers[id].place == HOST ? id : STAND_IN];
    const int64_t end = part->range.first + part->range.count;
    part->is_finite = true;
    for (int64_t at = part->range.first; at < end; at += OPTIMISE_STRIP) {
        const struct range strip = {at, smaller(OPTIMISE_STRIP, end - at)};
        if (part->total)
            pieces_sum(part->pieces, part->piece_count, strip, part->total);
        bool is_finite = false;
        failure_record(&job->failure,
                       optimise_on_host(station, &job->crew->parameters, part->optimiser, strip, &is_finite));
        part->is_finite &= is_finite;
    }
}

struct starpu_codelet sum_codelet = {.name = "sum_gradients", .color = 0xc53a32, ON_ALL(run_sum)};
struct starpu_codelet update_codelet = {.name = "update", .color = 0x519e3e, ON_ALL(run_update)};
