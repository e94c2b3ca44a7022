/* What each stage computes, written once for every device in terms of the back end's operations.
 *
 * Attention is cut by heads and the feed-forward block by hidden units, so each part reads only its own
 * share of the weights. A part leaves one term of the result, and the norm that follows adds them up. */
#include "stages.h"

#include <math.h>

/* One part of one stage. */
struct piece {
    struct station *station;
    const struct pass *pass;
    const struct stage *stage;
    const struct stack *stack;
    const struct layer *layer;
    struct rows x, sum; /* a sublayer's input, and what its result is added to */
    int64_t rows;
    int index;
    struct range share; /* of the stage's heads, columns or rows */
};

static struct rows moved(struct rows rows, int64_t down, int64_t right)
{
    rows.offset += down * rows.stride + right;
    return rows;
}

static struct rows stored(const struct piece *piece, const struct tensor *tensor, int64_t column)
{
    return (struct rows){piece->station->tensors[tensor->id], column, tensor->columns};
}

static struct rows cached(const struct piece *piece, struct rows cache)
{
    return moved(cache, 0, piece->stage->layer * piece->pass->cache_stride);
}

/* The given columns of out = in W'. */
static struct product plain_product(const struct tensor *weight, struct range columns, int64_t rows,
                                    struct rows in, struct rows out)
{
    return (struct product){.weight = weight,
                            .outputs = columns,
                            .inputs = {0, weight->columns},
                            .rows = rows,
                            .in = in,
                            .out = moved(out, 0, columns.first),
                            .groups = 1};
}

static struct product linear_product(const struct piece *piece, const struct linear *linear,
                                     struct range columns, int64_t rows, struct rows in, struct rows out)
{
    struct product product = plain_product(&linear->weight, columns, rows, in, out);
    product.bias = stored(piece, &linear->bias, columns.first);
    return product;
}

static yoke_status multiply(const struct piece *piece, struct product product)
{
    return piece->station->backend->multiply(piece->station, &product);
}

/* This part's term of x + linear(in), from the given columns of `in`. */
static yoke_status leave_term(const struct piece *piece, const struct linear *linear, struct range columns,
                              struct rows in)
{
    const struct pass *pass = piece->pass;
    struct product product =
        plain_product(&linear->weight, (struct range){0, pass->model->width}, piece->rows,
                      moved(in, 0, columns.first), moved(pass->terms, 0, piece->index * pass->term_stride));
    product.inputs = columns;
    product.after_relu = piece->stage->kind == STAGE_FEED_FORWARD && piece->stack->activation == YOKE_RELU;
    if (piece->index == 0) {
        product.bias = stored(piece, &linear->bias, 0);
        product.addend = piece->sum;
    }
    return multiply(piece, product);
}

/* Softmax ignores a shift of all keys, so the decoder's keys are those of each token less the first step's.
 * The first key is then zero, and is never computed. */
static yoke_status track_token(const struct piece *piece, struct range rows, struct range columns)
{
    const struct pass *pass = piece->pass;
    const struct rows first = moved(cached(piece, pass->first_tokens), rows.first, columns.first);
    struct difference difference = {rows.count, columns.count,
                                    .left = moved(pass->token, rows.first, columns.first), .out = first};
    if (piece->stage->step > 0) {
        difference.right = first;
        difference.out = moved(pass->token_change, rows.first, columns.first);
    }
    return piece->station->backend->subtract(piece->station, &difference);
}

/* With the norms first, a norm follows, which takes the tokens as its one term. */
static struct rows embedded(const struct piece *piece)
{
    return piece->pass->model->norm_first ? piece->pass->terms : piece->x;
}

static struct rows window_at(const struct pass *pass, int64_t step)
{
    return step == 0 ? pass->input : pass->windows[(step - 1) % 2];
}

static yoke_status embed_frames(const struct piece *piece)
{
    const struct pass *pass = piece->pass;
    struct product product = linear_product(piece, &piece->stack->embed, piece->share, piece->rows,
                                            window_at(pass, piece->stage->step), embedded(piece));
    product.addend = stored(piece, &pass->model->positions, piece->share.first);
    product.addend_period = pass->frames;
    return multiply(piece, product);
}

/* Row `index` of each sample's `count` rows. */
static struct rows one_per_sample(struct rows rows, int64_t index, int64_t count)
{
    return (struct rows){rows.buffer, rows.offset + index * rows.stride, count * rows.stride};
}

static yoke_status embed_token(const struct piece *piece)
{
    const struct pass *pass = piece->pass;
    const int64_t step = piece->stage->step;
    const struct rows latest = step == 0 ? one_per_sample(pass->input, pass->frames - 1, pass->frames)
                                         : one_per_sample(pass->output, step - 1, pass->steps);
    YOKE_TRY(multiply(piece, linear_product(piece, &piece->stack->embed, piece->share, piece->rows, latest,
                                            embedded(piece))));
    return pass->model->norm_first ? YOKE_OK
                                   : track_token(piece, (struct range){0, piece->rows}, piece->share);
}

static yoke_status predict(const struct piece *piece)
{
    const struct pass *pass = piece->pass;
    return multiply(piece, linear_product(piece, &pass->model->predict, piece->share, piece->rows, piece->x,
                                          one_per_sample(pass->output, piece->stage->step, pass->steps)));
}

/* This part's samples' frames, from one array of `from_count` a sample into the next step's window. */
static yoke_status copy_frames(const struct piece *piece, struct rows from, int64_t from_count,
                               struct range frames, int64_t place)
{
    const struct pass *pass = piece->pass;
    const struct rows to = one_per_sample(window_at(pass, piece->stage->step + 1), place, pass->frames);
    const struct difference copy = {
        piece->share.count, frames.count * pass->model->features,
        .left = moved(one_per_sample(from, frames.first, from_count), piece->share.first, 0),
        .out = moved(to, piece->share.first, 0)};
    return piece->station->backend->subtract(piece->station, &copy);
}

/* The oldest frame leaves the window, and the step's prediction joins it. */
static yoke_status slide(const struct piece *piece)
{
    const struct pass *pass = piece->pass;
    const int64_t step = piece->stage->step, kept = pass->frames - 1;
    YOKE_TRY(copy_frames(piece, window_at(pass, step), pass->frames, (struct range){1, kept}, 0));
    return copy_frames(piece, pass->output, pass->steps, (struct range){step, 1}, kept);
}

static int64_t head_depth(const struct piece *piece)
{
    return piece->pass->model->width / piece->pass->model->heads;
}

static struct range head_columns(const struct piece *piece, int64_t depth)
{
    return (struct range){piece->share.first * depth, piece->share.count * depth};
}

/* This part's heads, `depth` columns apart, in rows that hold `count` tokens of one sample after another. */
static struct tokens by_sample(const struct piece *piece, struct rows rows, int64_t count, int64_t depth)
{
    return (struct tokens){rows.buffer, rows.offset + piece->share.first * depth, count * rows.stride,
                           rows.stride, depth};
}

/* The same, in rows that hold all samples' tokens of one step after another. */
static struct tokens by_step(const struct piece *piece, struct rows rows)
{
    struct tokens tokens = by_sample(piece, rows, 1, head_depth(piece));
    tokens.token_stride = piece->pass->samples * rows.stride;
    return tokens;
}

/* From pass->query to pass->context; the caller adds the keys and values. */
static struct attention attention_over(const struct piece *piece, int64_t keys)
{
    const int64_t depth = head_depth(piece), queries = piece->rows / piece->pass->samples;
    return (struct attention){.samples = piece->pass->samples,
                              .heads = piece->share.count,
                              .queries = queries,
                              .keys = keys,
                              .depth = depth,
                              .scale = 1 / sqrtf((float)depth),
                              .query = by_sample(piece, piece->pass->query, queries, depth),
                              .out = by_sample(piece, piece->pass->context, queries, depth)};
}

static yoke_status attend(const struct piece *piece, const struct attention *attention)
{
    return piece->station->backend->attend(piece->station, attention);
}

static yoke_status project_queries(const struct piece *piece, const struct attention_weights *weights)
{
    return multiply(piece, linear_product(piece, &weights->query, head_columns(piece, head_depth(piece)),
                                          piece->rows, piece->x, piece->pass->query));
}

static yoke_status attend_to_frames(const struct piece *piece, const struct attention_weights *weights,
                                    struct rows keys, struct rows values)
{
    const struct pass *pass = piece->pass;
    const int64_t depth = head_depth(piece), rows = pass->samples * pass->frames;
    const struct range columns = head_columns(piece, depth);
    if (!piece->stage->decoding || piece->stage->step == 0) {
        YOKE_TRY(multiply(piece, plain_product(&weights->key, columns, rows, pass->memory, keys)));
        YOKE_TRY(
            multiply(piece, linear_product(piece, &weights->value, columns, rows, pass->memory, values)));
    }
    struct attention attention = attention_over(piece, pass->frames);
    attention.causal = pass->model->causal && attention.queries > 1;
    attention.key = by_sample(piece, keys, pass->frames, depth);
    attention.value = by_sample(piece, values, pass->frames, depth);
    return attend(piece, &attention);
}

/* q.(Wk m) = (Wk' q).m and sum p (Wv m) = Wv sum p m, so the heads attend to the memory m itself. */
static yoke_status attend_folded(const struct piece *piece, const struct attention_weights *weights)
{
    const struct pass *pass = piece->pass;
    const int64_t depth = head_depth(piece), width = pass->model->width;
    const struct range narrow = head_columns(piece, depth), wide = head_columns(piece, width);

    struct product widen = plain_product(&weights->key_by_head, wide, piece->rows,
                                         moved(pass->query, 0, narrow.first), pass->folded_query);
    widen.groups = piece->share.count;
    widen.group_stride = depth;
    YOKE_TRY(multiply(piece, widen));

    struct attention attention = attention_over(piece, pass->frames);
    attention.depth = width;
    attention.query = by_sample(piece, pass->folded_query, 1, width);
    attention.key = attention.value = by_sample(piece, pass->memory, pass->frames, 0);
    attention.out = by_sample(piece, pass->folded_context, 1, width);
    YOKE_TRY(attend(piece, &attention));

    struct product project = linear_product(piece, &weights->value, narrow, piece->rows,
                                            moved(pass->folded_context, 0, wide.first), pass->context);
    project.groups = piece->share.count;
    project.group_stride = width;
    return multiply(piece, project);
}

static yoke_status frame_attention(const struct piece *piece)
{
    const struct pass *pass = piece->pass;
    const struct attention_weights *weights = &piece->layer->self;
    YOKE_TRY(project_queries(piece, weights));
    YOKE_TRY(attend_to_frames(piece, weights, pass->key, pass->value));
    return leave_term(piece, &weights->output, head_columns(piece, head_depth(piece)), pass->context);
}

static yoke_status cross_attention(const struct piece *piece)
{
    const struct pass *pass = piece->pass;
    const struct attention_weights *weights = &piece->layer->cross;
    YOKE_TRY(project_queries(piece, weights));
    YOKE_TRY(pass->folded ? attend_folded(piece, weights)
                          : attend_to_frames(piece, weights, cached(piece, pass->memory_keys),
                                             cached(piece, pass->memory_values)));
    return leave_term(piece, &weights->output, head_columns(piece, head_depth(piece)), pass->context);
}

/* The newest token attends to itself and to the earlier steps, which is all that a causal mask allows. */
static yoke_status step_attention(const struct piece *piece)
{
    const struct pass *pass = piece->pass;
    const struct attention_weights *weights = &piece->layer->self;
    const struct range columns = head_columns(piece, head_depth(piece));
    const struct rows keys = cached(piece, pass->step_keys);
    const struct rows values = cached(piece, pass->step_values);
    const int64_t step = piece->stage->step, newest = step * pass->samples;

    YOKE_TRY(multiply(piece, linear_product(piece, &weights->value, columns, piece->rows, piece->x,
                                            moved(values, newest, 0))));
    if (step == 0) /* a lone token has weight 1, whatever its query */
        return leave_term(piece, &weights->output, columns, values);

    YOKE_TRY(project_queries(piece, weights));
    YOKE_TRY(multiply(piece, plain_product(&weights->key, columns, piece->rows, pass->token_change,
                                           moved(keys, newest, 0))));
    struct attention attention = attention_over(piece, step + 1);
    attention.first_key_zero = true;
    attention.key = by_step(piece, keys);
    attention.value = by_step(piece, values);
    YOKE_TRY(attend(piece, &attention));
    return leave_term(piece, &weights->output, columns, pass->context);
}

static yoke_status feed_forward(const struct piece *piece)
{
    const struct rows hidden = piece->pass->hidden;
    struct product expand =
        linear_product(piece, &piece->layer->expand, piece->share, piece->rows, piece->x, hidden);
    expand.feeds_next = true;
    expand.activation = &piece->stack->activation;
    YOKE_TRY(multiply(piece, expand));
    return leave_term(piece, &piece->layer->contract, piece->share, hidden);
}

/* Without a norm it only adds the terms. */
static yoke_status normalise(const struct piece *piece, const struct norm *norm, struct rows in, int terms)
{
    struct normalisation normalisation = {.rows = piece->share.count,
                                          .width = piece->pass->model->width,
                                          .terms = terms,
                                          .term_stride = piece->pass->term_stride,
                                          .in = moved(in, piece->share.first, 0),
                                          .out = moved(piece->x, piece->share.first, 0)};
    if (piece->pass->model->norm_first)
        normalisation.sum = moved(piece->sum, piece->share.first, 0);
    if (norm) {
        normalisation.gain = stored(piece, &norm->gain, 0);
        normalisation.shift = stored(piece, &norm->shift, 0);
        normalisation.epsilon = norm->epsilon;
    }
    return piece->station->backend->normalise(piece->station, &normalisation);
}

/* All the row-wise work between two sublayers. */
static yoke_status add_and_norm(const struct piece *piece)
{
    const struct stage *stage = piece->stage;
    YOKE_TRY(normalise(piece, stage->norms[0], piece->pass->terms, stage->terms));
    if (stage->norms[1])
        return normalise(piece, stage->norms[1], piece->x, 1);
    if (stage->decoding && stage->starts_layer)
        return track_token(piece, piece->share, (struct range){0, piece->pass->model->width});
    return YOKE_OK;
}

static const struct {
    const char *name;
    yoke_status (*run)(const struct piece *piece);
} kinds[STAGE_KINDS] = {
    [STAGE_EMBED_FRAMES] = {"embed_frames", embed_frames},
    [STAGE_EMBED_TOKEN] = {"embed_token", embed_token},
    [STAGE_FRAME_ATTENTION] = {"frame_attention", frame_attention},
    [STAGE_STEP_ATTENTION] = {"step_attention", step_attention},
    [STAGE_CROSS_ATTENTION] = {"cross_attention", cross_attention},
    [STAGE_FEED_FORWARD] = {"feed_forward", feed_forward},
    [STAGE_NORM] = {"norm", add_and_norm},
    [STAGE_PREDICT] = {"predict", predict},
    [STAGE_SLIDE] = {"slide", slide},
};

const char *stage_name(enum stage_kind kind)
{
    return kinds[kind].name;
}

static struct rows stage_tokens(const struct pass *pass, const struct stage *stage, struct rows frames,
                                struct rows token)
{
    if (stage->decoding)
        return token;
    return stage->newest_only ? one_per_sample(frames, pass->frames - 1, pass->frames) : frames;
}

yoke_status stage_run(struct station *station, const struct pass *pass, const struct stage *stage, int part)
{
    const struct stack *stack = stage_stack(pass, stage);
    const struct piece piece = {.station = station,
                                .pass = pass,
                                .stage = stage,
                                .stack = stack,
                                .layer = &stack->layers[stage->layer],
                                .x = stage_tokens(pass, stage, pass->memory, pass->token),
                                .sum = stage_tokens(pass, stage, pass->memory_sum, pass->token_sum),
                                .rows = stage_rows(pass, stage),
                                .index = part,
                                .share = stage_share(pass, stage, part)};
    return kinds[stage->kind].run(&piece);
}
