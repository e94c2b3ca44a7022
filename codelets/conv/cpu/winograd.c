/* Convolution by Winograd's minimal filtering: a batch of tiles goes to the 36 points, through a matrix
 * product at each, and back. It takes 2.8 to 4 times fewer multiply-adds than the definition. */
#include "product.h"
#include "tiles.h"

#define BATCH_TILES 50
#define MAX_WEIGHT_FLOATS (32 << 20) /* at the points, where they take 1.4 to 9 times their own room */

/* An odd number of cache lines, so that steps of this length go round all of a cache's sets. */
static int64_t odd_lines(int64_t floats)
{
    return (divide_up(floats, 16) | 1) * 16;
}

static int64_t matrix_step(const struct tiling *tiling, enum side side)
{
    return odd_lines(packed_matrix_floats(tiling->channels[other_side(side)], tiling->channels[side]));
}

static struct points points_of(const struct layer_plan *plan, enum side side, int64_t tiles, float *values)
{
    const int64_t channels = tiling_of(plan).channels[side];
    const int64_t run = side == FINE ? channels / plan->conv->layer.stride : channels;
    const int64_t floats = whole_vectors(channels - run + whole_vectors(run));
    const int64_t tile_step = floats < 128 ? floats : odd_lines(floats);
    return (struct points){values, odd_lines(tiles * tile_step + LANES), tile_step};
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
    double products = 0, transforms = 0;
    for (enum side side = FINE; side <= COARSE; side++) {
        const struct points points = points_of(plan, side, BATCH_TILES, NULL);
        plan->weight_floats[side] = GRID_POINTS * matrix_step(&tiling, side);
        plan->space_floats += GRID_POINTS * points.point_step;
        products +=
            1.5 * product_cost(tiling.channels[side]) * (double)(tiling.channels[other_side(side)] + 2);
        transforms += 2.5 * 10 * (double)divide_up(points.tile_step, LANES);
    }
    plan->space_floats += plan->weight_floats[FINE];
    plan->bias_floats = whole_vectors((int64_t)layer->stride * layer->outputs);
    const double weights_as_tiles = 4;
    plan->cost =
        GRID_POINTS * ((products + transforms) * tiling.rows * tiling.columns + products * weights_as_tiles);
    return plan->weight_floats[FINE] <= MAX_WEIGHT_FLOATS;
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
    b.count = divide_up(b.tiles, BATCH_TILES);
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

static void make_side(const struct job *job, const struct batches *b, enum side side, int64_t tiles,
                      int point)
{
    const enum side source = other_side(side);
    const int64_t terms = b->tiling.channels[source], width = panel_width(b->tiling.channels[side]);
    const int64_t step = job->plan->weight_floats[side] / GRID_POINTS;
    conv_multiply(&(struct conv_product){.rows = tiles,
                                         .columns = whole_vectors(b->tiling.channels[side]),
                                         .runs = 1,
                                         .depth = terms,
                                         .a = at_point(b->points[source], point),
                                         .b = job->packed + job->plan->weights_at[side] + point * step,
                                         .c = at_point(b->points[side], point),
                                         .a_row_step = b->points[source].tile_step,
                                         .b_panel_step = terms * width,
                                         .b_step = width,
                                         .c_panel_step = width,
                                         .c_row_step = b->points[side].tile_step});
}

static void correlate_sides(const struct job *job, const struct batches *b, struct range tiles, int point)
{
    const int64_t rows = b->tiling.channels[COARSE], width = panel_width(b->tiling.channels[FINE]);
    conv_correlate(
        &(struct conv_product){.rows = rows,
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
                               .c_panel_step = rows * width,
                               .c_row_step = width,
                               .finish.kind = tiles.first > 0 ? FINISH_ADD : FINISH_STORE});
}

static void forward(const struct job *job)
{
    const struct layer_plan *plan = job->plan;
    const struct batches b = batches_of(job);
    for (int64_t batch = 0; batch < b.count; batch++) {
        const struct range tiles = even_part(b.tiles, batch, b.count);
        tiles_read(plan, plan->input, tiles, job->from, b.points[plan->input]);
        for (int point = 0; point < GRID_POINTS; point++)
            make_side(job, &b, plan->output, tiles.count, point);
        tiles_write(plan, plan->output, tiles, b.points[plan->output], &job->finish, job->to);
    }
}

static void backward(const struct job *job, const float *inputs, float *weight_gradient)
{
    const struct layer_plan *plan = job->plan;
    const struct batches b = batches_of(job);
    for (int64_t batch = 0; batch < b.count; batch++) {
        const struct range tiles = even_part(b.tiles, batch, b.count);
        tiles_read(plan, plan->output, tiles, job->from, b.points[plan->output]);
        tiles_read(plan, plan->input, tiles, inputs, b.points[plan->input]);
        for (int point = 0; point < GRID_POINTS; point++) {
            correlate_sides(job, &b, tiles, point);
            if (job->to)
                make_side(job, &b, plan->input, tiles.count, point);
        }
        if (job->to)
            tiles_write(plan, plan->input, tiles, b.points[plan->input], &job->finish, job->to);
    }
    weights_from_points(plan, FINE, b.sums, plan->weight_floats[FINE] / GRID_POINTS, weight_gradient);
}

const struct method winograd_method = {plan_winograd, pack, forward, backward};
