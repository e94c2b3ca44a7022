/* Convolution by Winograd's minimal filtering: a batch of tiles goes to the 36 points, through a matrix
 * product at each, and back. It takes up to 4 times fewer multiply-adds than the definition. */
#include "product.h"
#include "tiles.h"

/* The transforms magnify the rounding of long sums. Beyond this, it nears 1e-5 of the largest result. */
#define MAX_TERMS 1024

/* An odd number of cache lines, so that steps of this length go round all of a cache's sets. */
static int64_t odd_lines(int64_t floats)
{
    return (divide_up(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static int64_t matrix_step(const struct tiling *tiling, enum side side)
{
    return odd_lines(packed_matrix_floats(tiling->channels[other_side(side)], tiling->channels[side]));
}

/* Few enough for the L2 cache, unless the weights are so many that fetching them for each batch costs more.
 */
static int64_t batch_tiles(const struct tiling *tiling)
{
    return tiling->channels[FINE] * tiling->channels[COARSE] <= 256 * 128 ? 30 : 60;
}

static struct points points_of(const struct layer_plan *plan, enum side side, int64_t tiles, float *values)
{
    const int64_t channels = tiling_of(plan).channels[side];
    const int64_t run = side == FINE ? channels / plan->conv->layer.stride : channels;
    const int64_t floats = whole_vectors(channels - run + whole_vectors(run));
    const int64_t tile_step = floats < 128 ? floats : odd_lines(floats);
    return (struct points){values, odd_lines(tiles * tile_step + LANES), tile_step};
}

/* A side's half of three products and five transforms. The constants are measured. */
static double cost_of_side(const struct layer_plan *plan, const struct tiling *tiling, enum side side)
{
    const double storing = 2, transforming = 10, weights_as_tiles = 4,
                 tiles = (double)tiling->rows * tiling->columns;
    const double product =
        product_cost(tiling->channels[side]) * ((double)tiling->channels[other_side(side)] + storing);
    const double transform =
        transforming * (double)divide_up(points_of(plan, side, 1, NULL).tile_step, LANES);
    return GRID_POINTS * (3 * product * (tiles + weights_as_tiles) + 5 * transform * tiles) / 2;
}

static bool plan_winograd(struct layer_plan *plan)
{
    const yoke_layer *layer = &plan->conv->layer;
    const int64_t taps = divide_up(layer->kernel, layer->stride);
    if (taps < 2 || taps >= POINTS)
        return false;
    const struct tiling tiling = tiling_of(plan);
    for (enum axis axis = ROWS; axis <= COLUMNS; axis++) {
        const int64_t end = (int64_t)(axis == ROWS ? tiling.rows : tiling.columns) * tiling.size;
        plan->reach[COARSE][axis] = (struct reach){0, end};
        plan->reach[FINE][axis] =
            (struct reach){-layer->padding, (end + taps - 1) * layer->stride - layer->padding};
    }
    for (enum side side = FINE; side <= COARSE; side++) {
        plan->weight_floats[side] = GRID_POINTS * matrix_step(&tiling, side);
        plan->space_floats += GRID_POINTS * points_of(plan, side, batch_tiles(&tiling), NULL).point_step;
        plan->cost += cost_of_side(plan, &tiling, side);
    }
    plan->space_floats += plan->weight_floats[FINE];
    plan->bias_floats = whole_vectors((int64_t)layer->stride * layer->outputs);
    return larger(tiling.channels[FINE], tiling.channels[COARSE]) <= MAX_TERMS;
}

static void pack(const struct layer_plan *plan, const float *weights, float *packed)
{
    for (enum side side = FINE; side <= COARSE; side++)
        weights_to_points(plan, side, weights, packed + plan->weights_at[side],
                          plan->weight_floats[side] / GRID_POINTS);
}

/* The chunk's tiles in even batches, and the space for one. */
struct batches {
    struct tiling tiling;
    int64_t tiles, count;
    struct points points[2];
    float *sums; /* of the weights' gradient, laid out as the matrices that make the fine side */
};

static struct batches batches_of(const struct job *job)
{
    struct batches b = {.tiling = tiling_of(job->plan), .sums = job->space};
    b.tiles = job->samples * b.tiling.rows * b.tiling.columns;
    b.count = divide_up(b.tiles, batch_tiles(&b.tiling));
    for (enum side side = FINE; side <= COARSE; side++) {
        b.points[side] = points_of(job->plan, side, divide_up(b.tiles, b.count), b.sums);
        b.sums += GRID_POINTS * b.points[side].point_step;
    }
    return b;
}

static float *at_point(struct points points, int point)
{
    return points.values + point * points.point_step;
}

/* A point's matrix among those that make `side`. */
static struct upcoming matrix_at(const struct job *job, enum side side, const float *matrices, int point)
{
    const int64_t step = job->plan->weight_floats[side] / GRID_POINTS;
    return (struct upcoming){matrices + point % GRID_POINTS * step, step};
}

/* A batch's share of the frames, one row of tiles further on: a tile needs parts of many rows of pixels, and
 * the earlier batches' shares have covered those. */
static struct upcoming rows_of_batch(const struct job *job, const struct batches *b, enum side side,
                                     const float *frames, int64_t batch)
{
    const struct range tiles = even_part(b->tiles, batch, b->count);
    const int64_t per_tile = job->plan->frames[side].size / b->tiling.rows / b->tiling.columns;
    const int64_t first = tiles.first + b->tiling.columns, count = smaller(tiles.count, b->tiles - first);
    return frames && count > 0 ? (struct upcoming){frames + first * per_tile, count * per_tile}
                               : (struct upcoming){job->space, 0};
}

static struct upcoming share_of_point(struct upcoming all, int point)
{
    return (struct upcoming){all.first + all.floats / GRID_POINTS * point, all.floats / GRID_POINTS};
}

static void make_side(const struct job *job, const struct batches *b, enum side side, int64_t tiles,
                      int point, struct upcoming matrix, struct upcoming rows)
{
    const enum side source = other_side(side);
    const int64_t terms = b->tiling.channels[source], width = panel_width(b->tiling.channels[side]);
    conv_multiply(&(struct conv_product){
        .rows = tiles,
        .columns = whole_vectors(b->tiling.channels[side]),
        .runs = 1,
        .depth = terms,
        .a = at_point(b->points[source], point),
        .b = matrix_at(job, side, job->packed + job->plan->weights_at[side], point).first,
        .c = at_point(b->points[side], point),
        .a_row_step = b->points[source].tile_step,
        .b_panel_step = terms * width,
        .b_step = width,
        .c_panel_step = width,
        .c_row_step = b->points[side].tile_step,
        .upcoming = {matrix, share_of_point(rows, point)}});
}

static void correlate_sides(const struct job *job, const struct batches *b, struct range tiles, int point,
                            struct upcoming matrix, struct upcoming rows)
{
    const int64_t channels = b->tiling.channels[COARSE], width = panel_width(b->tiling.channels[FINE]);
    conv_correlate(
        &(struct conv_product){.rows = channels,
                               .columns = whole_vectors(b->tiling.channels[FINE]),
                               .runs = 1,
                               .depth = tiles.count,
                               .a = at_point(b->points[COARSE], point),
                               .b = at_point(b->points[FINE], point),
                               .c = b->sums + point * (job->plan->weight_floats[FINE] / GRID_POINTS),
                               .a_row_step = 1,
                               .a_step = b->points[COARSE].tile_step,
                               .b_panel_step = width,
                               .b_step = b->points[FINE].tile_step,
                               .c_panel_step = channels * width,
                               .c_row_step = width,
                               .finish.kind = tiles.first > 0 ? FINISH_ADD : FINISH_STORE,
                               .upcoming = {matrix, share_of_point(rows, point)}});
}

/* The transforms do too little arithmetic to hide the wait for memory, so the products fetch for them. */
static void forward(const struct job *job)
{
    const struct layer_plan *plan = job->plan;
    const struct batches b = batches_of(job);
    const float *weights = job->packed + plan->weights_at[plan->output];
    for (int64_t batch = 0; batch < b.count; batch++) {
        const struct range tiles = even_part(b.tiles, batch, b.count);
        const struct upcoming rows = plan->output == FINE
                                         ? rows_of_batch(job, &b, FINE, job->to, batch)
                                         : rows_of_batch(job, &b, FINE, job->from, batch + 1);
        tiles_read(plan, plan->input, tiles, job->from, b.points[plan->input]);
        for (int point = 0; point < GRID_POINTS; point++)
            make_side(job, &b, plan->output, tiles.count, point,
                      matrix_at(job, plan->output, weights, point + 1), rows);
        tiles_write(plan, plan->output, tiles, b.points[plan->output], &job->finish, job->to);
    }
}

static void backward(const struct job *job, const float *inputs, float *weight_gradient)
{
    const struct layer_plan *plan = job->plan;
    const struct batches b = batches_of(job);
    const float *weights = job->packed + plan->weights_at[plan->input];
    for (int64_t batch = 0; batch < b.count; batch++) {
        const struct range tiles = even_part(b.tiles, batch, b.count);
        const struct upcoming to_read =
            rows_of_batch(job, &b, FINE, plan->input == FINE ? inputs : job->from, batch + 1);
        const struct upcoming to_write = rows_of_batch(job, &b, plan->input, job->to, batch);
        tiles_read(plan, plan->output, tiles, job->from, b.points[plan->output]);
        tiles_read(plan, plan->input, tiles, inputs, b.points[plan->input]);
        for (int point = 0; point < GRID_POINTS; point++) {
            correlate_sides(job, &b, tiles, point, matrix_at(job, plan->input, weights, point), to_read);
            if (job->to)
                make_side(job, &b, plan->input, tiles.count, point, matrix_at(job, FINE, b.sums, point + 1),
                          to_write);
        }
        if (job->to)
            tiles_write(plan, plan->input, tiles, b.points[plan->input], &job->finish, job->to);
    }
    weights_from_points(plan, FINE, b.sums, plan->weight_floats[FINE] / GRID_POINTS, weight_gradient);
}

const struct method winograd_method = {plan_winograd, pack, forward, backward};
