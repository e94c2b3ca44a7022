/* Takes a piece of a batch through a stack on the calling worker, in passes that suit its memory. */
#include "piece.h"

#include "codelets/vector.h"

/* A strip of the total stays in the first cache while the pieces stream past. */
#define SUM_STRIP_FLOATS 2048

/* The calling worker's turn at a piece. */
struct turn {
    struct piece *piece;
    const struct conv_job *job;
    const struct sized_stack *sized;
    struct conv_worker *worker;
    struct conv_station *station;
    struct workspace *workspace;
};

static yoke_status begin_turn(struct piece *piece, struct turn *turn)
{
    const int id = starpu_worker_get_id();
    const struct conv_job *job = piece->job;
    struct conv_worker *worker = &job->crew->workers[id];
    *turn = (struct turn){piece, job, job->sized, worker, &job->sized->stations[id], &worker->workspace};
    return station_prepare(job->crew, job->sized, id);
}

static void use_held_workspace(struct turn *turn)
{
    const struct crew *crew = turn->job->crew;
    turn->workspace = &crew->held[turn->piece->held * crew->places + turn->worker->place];
}

static yoke_status reserve(const struct turn *turn, struct buffer *buffer, int64_t floats, struct floats *at)
{
    YOKE_TRY(buffer_reserve(turn->worker->accelerator, buffer, floats));
    *at = (struct floats){buffer->values, 0};
    return YOKE_OK;
}

/* ---- Between the host and the worker. A core uses the host's arrays where they are. ---- */

static yoke_status bring(const struct turn *turn, const float *values, int64_t floats, struct buffer *buffer,
                         struct floats *at)
{
    struct accelerator *accelerator = turn->worker->accelerator;
    if (accelerator)
        YOKE_TRY(buffer_upload(accelerator, buffer, values, floats));
    *at = (struct floats){accelerator ? buffer->values : (void *)values, 0};
    return YOKE_OK;
}

static yoke_status make_room(const struct turn *turn, float *values, int64_t floats, struct buffer *buffer,
                             struct floats *at)
{
    *at = (struct floats){values, 0};
    return values && turn->worker->accelerator ? reserve(turn, buffer, floats, at) : YOKE_OK;
}

static yoke_status send_home(const struct turn *turn, struct floats from, int64_t floats, float *values)
{
    if (!values || !turn->worker->accelerator)
        return YOKE_OK;
    return device_download(turn->worker->accelerator, from, floats, values);
}

static yoke_status gather(const struct turn *turn, const struct mirror *array, int64_t sample_floats,
                          struct range samples, struct buffer *buffer, struct floats *at)
{
    const int32_t *picks = turn->job->picks;
    const int64_t floats = samples.count * sample_floats;
    if (!picks)
        return bring(turn, on_host(array) + samples.first * sample_floats, floats, buffer, at);
    struct buffer *gathered = turn->worker->accelerator ? &turn->worker->staging : buffer;
    YOKE_TRY(buffer_reserve(NULL, gathered, floats));
    for (int64_t i = 0; i < samples.count; i++)
        memcpy((float *)gathered->values + i * sample_floats,
               on_host(array) + picks[samples.first + i] * sample_floats, sample_floats * sizeof(float));
    return bring(turn, gathered->values, floats, buffer, at);
}

static yoke_status find_samples(const struct turn *turn, struct range samples, struct conv_pass *pass)
{
    const struct piece *piece = turn->piece;
    const int32_t *picks = turn->job->picks;
    struct conv_data *data = turn->job->data;
    struct workspace *workspace = turn->workspace;
    const int64_t in = turn->sized->input_floats, out = turn->sized->output_floats;
    if (piece->inputs) {
        YOKE_TRY(bring(turn, piece->inputs + (samples.first - piece->samples.first) * in, samples.count * in,
                       &workspace->inputs, &pass->inputs));
    } else if (data_is_resident(data, turn->worker)) {
        const int64_t skipped = picks ? 0 : samples.first;
        pass->picks = picks ? picks + samples.first : NULL;
        pass->inputs = (struct floats){data->inputs.copies[turn->worker->place].values, skipped * in};
        pass->targets = (struct floats){data->targets.copies[turn->worker->place].values, skipped * out};
        return YOKE_OK;
    } else {
        YOKE_TRY(gather(turn, &data->inputs, in, samples, &workspace->inputs, &pass->inputs));
    }
    return turn->job->compares
               ? gather(turn, &data->targets, out, samples, &workspace->targets, &pass->targets)
               : YOKE_OK;
}

/* ---- Sums ---- */

static void add(float *restrict total, const float *restrict terms, int64_t count)
{
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + LANES <= count; i += LANES)
        store(total + i, load(total + i) + load(terms + i));
    for (; i < count; i++)
        total[i] += terms[i];
}

/* The same order of additions, but four streams keep the memory busier than one. */
static void add_four(float *total, const struct piece *pieces, int64_t first, int64_t end)
{
    const float *a = pieces[0].gradient, *b = pieces[1].gradient, *c = pieces[2].gradient,
                *d = pieces[3].gradient;
    int64_t i = first;
    for (; i + LANES <= end; i += LANES)
        store(total + i, load(total + i) + load(a + i) + load(b + i) + load(c + i) + load(d + i));
    for (; i < end; i++)
        total[i] = total[i] + a[i] + b[i] + c[i] + d[i];
}

void pieces_sum(const struct piece *pieces, int64_t count, struct range range, float *total)
{
    for (int64_t at = range.first, end = at + range.count; at < end; at += SUM_STRIP_FLOATS) {
        const int64_t floats = smaller(SUM_STRIP_FLOATS, end - at);
        memset(total + at, 0, floats * sizeof *total);
        int64_t i = 0;
        for (; i + 4 <= count; i += 4)
            add_four(total, pieces + i, at, at + floats);
        for (; i < count; i++)
            add(total + at, pieces[i].gradient + at, floats);
    }
}

/* Adds a range of the pass's gradient to `total`, or for the first pass puts it there. */
static yoke_status collect(const struct turn *turn, struct range range, bool is_first, float *total)
{
    const struct floats from = {turn->piece->pass.gradient.buffer, range.first};
    if (!turn->worker->accelerator) {
        if (!is_first)
            add(total, (const float *)from.buffer + from.offset, range.count);
        return YOKE_OK;
    }
    if (is_first)
        return send_home(turn, from, range.count, total);
    struct buffer *staging = &turn->worker->staging;
    YOKE_TRY(buffer_reserve(NULL, staging, range.count));
    YOKE_TRY(send_home(turn, from, range.count, staging->values));
    add(total, staging->values, range.count);
    return YOKE_OK;
}

/* ---- Passes ---- */

static float *part_of(float *array, const struct piece *piece, struct range samples, int64_t sample_floats)
{
    return array ? array + (samples.first - piece->samples.first) * sample_floats : NULL;
}

static yoke_status forward(const struct turn *turn, struct range samples, struct buffer *gradient)
{
    struct piece *piece = turn->piece;
    const struct conv_job *job = turn->job;
    const struct conv_stack *stack = &turn->sized->stack;
    const struct conv_backend *backend = turn->station->backend;
    struct workspace *workspace = turn->workspace;
    struct conv_pass *pass = &piece->pass;
    *pass = (struct conv_pass){samples.count, .learning = job->learning,
                               .packed = {turn->sized->packed[turn->worker->place].buffer.values, 0}};
    piece->is_first_pass = samples.first == piece->samples.first;
    piece->layers_left = stack->depth;

    YOKE_TRY(find_samples(turn, samples, pass));
    YOKE_TRY(reserve(turn, &workspace->scratch,
                     station_scratch_floats(job->sized, starpu_worker_get_id(), samples.count, job->learning),
                     &pass->scratch));
    if (job->learning && piece->is_first_pass && !turn->worker->accelerator)
        pass->gradient.buffer = piece->gradient;
    else if (job->learning || job->compares)
        YOKE_TRY(reserve(turn, gradient, stack->parameters + 1, &pass->gradient));
    YOKE_TRY(make_room(turn, piece->input_gradient, samples.count * turn->sized->input_floats,
                       &workspace->input_gradient, &pass->input_gradient));

    const int64_t output_floats = samples.count * turn->sized->output_floats;
    float *home = part_of(piece->outputs, piece, samples, turn->sized->output_floats);
    struct floats outputs;
    YOKE_TRY(make_room(turn, home, output_floats, &workspace->outputs, &outputs));
    YOKE_TRY(backend->forward(turn->station, pass, outputs));
    YOKE_TRY(send_home(turn, outputs, output_floats, home));
    return job->compares ? backend->compare(turn->station, pass, job->scale) : YOKE_OK;
}

static yoke_status backward(const struct turn *turn, int layers)
{
    struct piece *piece = turn->piece;
    const struct conv_pass *pass = &piece->pass;
    const struct conv_stack *stack = &turn->sized->stack;
    const struct conv_backend *backend = turn->station->backend;
    const bool is_start = piece->layers_left == stack->depth;
    if (is_start && piece->output_gradient) {
        struct floats gradient;
        YOKE_TRY(bring(turn, piece->output_gradient, pass->samples * turn->sized->output_floats,
                       &turn->workspace->outputs, &gradient));
        YOKE_TRY(backend->seed(turn->station, pass, gradient));
    }
    /* The sum of squared errors follows the last layer's gradient. */
    const int64_t end = is_start ? stack->parameters + turn->job->compares
                                 : stack->layers[piece->layers_left].first_parameter;
    for (; layers > 0; layers--)
        YOKE_TRY(backend->backward(turn->station, pass, --piece->layers_left));
    if (!piece->gradient)
        return YOKE_OK;
    const int64_t first = stack->layers[piece->layers_left].first_parameter;
    YOKE_TRY(
        collect(turn, (struct range){first, end - first}, piece->is_first_pass, piece->gradient + first));
    return send_home(turn, pass->input_gradient, pass->samples * turn->sized->input_floats,
                     piece->layers_left == 0 ? piece->input_gradient : NULL);
}

static yoke_status run_pass(const struct turn *turn, struct range samples)
{
    const struct conv_stack *stack = &turn->sized->stack;
    YOKE_TRY(forward(turn, samples, &turn->workspace->gradient));
    if (turn->job->learning)
        return backward(turn, stack->depth);
    float squared_error = 0;
    if (turn->job->compares)
        YOKE_TRY(collect(turn, (struct range){stack->parameters, 1}, false, &squared_error));
    turn->piece->squared_error += squared_error;
    return YOKE_OK;
}

/* Runs all passes but the last, and finds that one's samples. */
static yoke_status run_leading_passes(const struct turn *turn, struct range *last)
{
    const struct piece *piece = turn->piece;
    const int64_t passes =
        piece->output_gradient || piece->input_gradient
            ? 1
            : divide_up(piece->samples.count,
                        turn->sized->pass_samples[turn->worker->place][turn->job->learning]);
    for (int64_t i = 0;; i++) {
        *last = even_part(piece->samples.count, i, passes);
        last->first += piece->samples.first;
        if (i == passes - 1)
            return YOKE_OK;
        YOKE_TRY(run_pass(turn, *last));
    }
}

yoke_status piece_run(struct piece *piece)
{
    struct turn turn;
    struct range last;
    YOKE_TRY(begin_turn(piece, &turn));
    YOKE_TRY(run_leading_passes(&turn, &last));
    return run_pass(&turn, last);
}

yoke_status piece_forward(struct piece *piece)
{
    struct turn turn;
    struct range last;
    YOKE_TRY(begin_turn(piece, &turn));
    YOKE_TRY(run_leading_passes(&turn, &last));
    use_held_workspace(&turn);
    piece->place = turn.worker->place;
    return forward(&turn, last, &turn.workspace->gradient);
}

yoke_status piece_backward(struct piece *piece, int layers)
{
    struct turn turn;
    YOKE_TRY(begin_turn(piece, &turn));
    use_held_workspace(&turn);
    return backward(&turn, layers);
}

yoke_status piece_queue(struct piece *piece, struct buffer *gradient)
{
    struct turn turn;
    YOKE_TRY(begin_turn(piece, &turn));
    YOKE_TRY(forward(&turn, piece->samples, gradient));
    return backward(&turn, turn.sized->stack.depth);
}
