/* Convolution by its definition, for any layer. A window on a frame is a few runs of adjacent floats, so the
 * matrix product reads it in place. Where channels are too few to fill a vector, a block of neighbouring
 * pixels shares one wider window, and the weights are packed as a banded matrix. */
#include "plan.h"
#include "product.h"

#define BAND_BLOCKS 192          /* summed in registers at once, for the weights' gradient */
#define CACHED_FLOATS (64 << 10) /* of weights that can be read again for each row */

/* What makes one side from the other: a matrix for each row of a block. */
struct map {
    enum side side;
    const struct frame *source, *made;
    struct blocks rows, columns;
    int64_t run, terms, outputs; /* floats in a window's row, in a window, and in a block's row */
};

static struct map map_to(const struct layer_plan *plan, enum side side)
{
    struct map map = {.side = side,
                      .source = &plan->frames[other_side(side)],
                      .made = &plan->frames[side],
                      .rows = plan->blocks[side][ROWS],
                      .columns = plan->blocks[side][COLUMNS]};
    map.run = (int64_t)map.columns.window * map.source->channels;
    map.terms = map.rows.window * map.run;
    map.outputs = (int64_t)map.columns.block * map.made->channels;
    return map;
}

static double map_cost(const struct map *map)
{
    const double finishing = 4;
    return (double)map->rows.count * map->rows.block * map->columns.count * ((double)map->terms + finishing) *
           product_cost(map->outputs);
}

/* Either map's matrices have the weights' gradient in their own. */
static struct map cheaper_map(const struct layer_plan *plan)
{
    const struct map down = map_to(plan, COARSE), up = map_to(plan, FINE);
    return map_cost(&down) <= map_cost(&up) ? down : up;
}

/* Blocks that span `cells` coarse pixels. */
static struct blocks cut_axis(const struct layer_plan *plan, enum side side, enum axis axis, int cells)
{
    const yoke_layer *layer = &plan->conv->layer;
    const int stride = layer->stride, taps = divide_up(layer->kernel, stride);
    const bool can_align = axis == COLUMNS && cells > 1 && plan->frames[side].channels * cells % LANES == 0;
    struct blocks blocks = {.first = can_align ? plan->aligned_column[side] % cells : 0};
    if (side == COARSE) {
        blocks.block = cells;
        blocks.origin = blocks.first * stride - layer->padding;
        blocks.step = cells * stride;
        blocks.window = (cells - 1) * stride + layer->kernel;
    } else {
        if (stride > 1)
            blocks.first = -(layer->padding % stride);
        blocks.block = cells * stride;
        blocks.origin = (blocks.first + layer->padding) / stride - (taps - 1);
        blocks.step = cells;
        blocks.window = cells + taps - 1;
    }
    blocks.count = divide_up(frame_length(&plan->frames[side], axis) - blocks.first, blocks.block);
    return blocks;
}

/* The kernel's index that joins a pixel of the window to one of the block, or -1. */
static int tap_between(const yoke_layer *layer, enum side side, int in_window, int in_block)
{
    const int taps = divide_up(layer->kernel, layer->stride);
    const int tap = side == COARSE ? in_window - in_block * layer->stride
                                   : in_block + (taps - 1 - in_window) * layer->stride;
    return tap >= 0 && tap < layer->kernel ? tap : -1;
}

static void choose_blocks(struct layer_plan *plan, enum side side)
{
    struct blocks *blocks = plan->blocks[side];
    int best_cells = 1;
    double best_cost = 0;
    blocks[ROWS] = cut_axis(plan, side, ROWS, 1);
    for (int cells = 1; cells <= LANES; cells++) {
        blocks[COLUMNS] = cut_axis(plan, side, COLUMNS, cells);
        const struct map map = map_to(plan, side);
        if (cells == 1 || (map.outputs <= MAX_PANEL_VECTORS * LANES && map_cost(&map) < best_cost)) {
            best_cells = cells;
            best_cost = map_cost(&map);
        }
    }
    blocks[COLUMNS] = cut_axis(plan, side, COLUMNS, best_cells);
}

static bool plan_direct(struct layer_plan *plan)
{
    for (enum side side = FINE; side <= COARSE; side++) {
        choose_blocks(plan, side);
        for (enum axis axis = ROWS; axis <= COLUMNS; axis++) {
            const struct blocks b = plan->blocks[side][axis];
            extend_reach(&plan->reach[side][axis], b.first, b.first + (int64_t)b.count * b.block);
            extend_reach(&plan->reach[other_side(side)][axis], b.origin,
                         b.origin + (int64_t)(b.count - 1) * b.step + b.window);
        }
        const struct map map = map_to(plan, side);
        plan->weight_floats[side] = map.rows.block * packed_matrix_floats(map.terms, map.outputs);
        plan->cost += map_cost(&map);
    }
    const struct map cheaper = cheaper_map(plan);
    plan->cost += map_cost(&cheaper);
    plan->space_floats = cheaper.rows.block * cheaper.terms * whole_vectors(cheaper.outputs);
    plan->bias_floats = whole_vectors(map_to(plan, plan->output).outputs);
    return true;
}

/* Copies each weight to its places in the map's matrices or, if `gathering`, adds those places up into it.
 * The matrices have panels of `width` columns. */
INLINE void match_weights(const yoke_layer *layer, const struct map *map, int64_t width, bool gathering,
                          const float *from, float *to)
{
    const int64_t sources = map->source->channels, channels = map->made->channels;
    const int64_t area = layer->kernel * layer->kernel, panels = divide_up(map->outputs, width);
    const int64_t source_step = map->side == COARSE ? area : channels * area;
    const int64_t channel_step = map->side == COARSE ? sources * area : area;
    for (int64_t i = 0; i < map->rows.block * map->outputs; i++) {
        const int64_t matrix = i / map->outputs, output = i % map->outputs;
        const int64_t column = (matrix * panels + output / width) * map->terms * width + output % width;
        for (int y = 0; y < map->rows.window; y++)
            for (int x = 0; x < map->columns.window; x++) {
                const int tap_y = tap_between(layer, map->side, y, matrix);
                const int tap_x = tap_between(layer, map->side, x, output / channels);
                if (tap_y < 0 || tap_x < 0)
                    continue;
                const int64_t weight = output % channels * channel_step + tap_y * layer->kernel + tap_x;
                const int64_t place = column + (y * map->run + x * sources) * width;
                for (int64_t source = 0; source < sources; source++)
                    if (gathering)
                        to[weight + source * source_step] += from[place + source * width];
                    else
                        to[place + source * width] = from[weight + source * source_step];
            }
    }
}

static void pack(const struct layer_plan *plan, const float *weights, float *packed)
{
    for (enum side side = FINE; side <= COARSE; side++) {
        const struct map map = map_to(plan, side);
        float *matrices = packed + plan->weights_at[side];
        memset(matrices, 0, plan->weight_floats[side] * sizeof *matrices);
        match_weights(&plan->conv->layer, &map, panel_width(map.outputs), false, weights, matrices);
    }
}

static int64_t window_offset(const struct map *map, int64_t sample, int64_t block_row)
{
    return frame_offset(map->source, sample, map->rows.origin + block_row * map->rows.step,
                        map->columns.origin);
}

static int64_t block_offset(const struct map *map, int64_t sample, int64_t block_row, int row_in_block)
{
    return frame_offset(map->made, sample, map->rows.first + block_row * map->rows.block + row_in_block,
                        map->columns.first);
}

static void apply_map(const struct job *job, const struct map *map, int64_t sample)
{
    const int64_t width = panel_width(map->outputs), matrix = packed_matrix_floats(map->terms, map->outputs);
    const int64_t columns_at_once = matrix * map->rows.block <= CACHED_FLOATS ? map->outputs : width;
    struct conv_product product = {.rows = map->columns.count,
                                   .runs = map->rows.window,
                                   .depth = map->run,
                                   .a_row_step = (int64_t)map->columns.step * map->source->channels,
                                   .a_run_step = map->source->pitch,
                                   .b_panel_step = map->terms * width,
                                   .b_run_step = map->run * width,
                                   .b_step = width,
                                   .c_panel_step = width,
                                   .c_row_step = map->outputs,
                                   .finish = job->finish};
    for (int64_t column = 0; column < map->outputs; column += columns_at_once) {
        product.columns = smaller(columns_at_once, map->outputs - column);
        if (job->finish.bias)
            product.finish.bias = job->finish.bias + column;
        for (int block_row = 0; block_row < map->rows.count; block_row++)
            for (int row = 0; row < map->rows.block; row++) {
                product.a = job->from + window_offset(map, sample, block_row);
                product.b =
                    job->packed + job->plan->weights_at[map->side] + row * matrix + column * map->terms;
                product.c = job->to + block_offset(map, sample, block_row, row) + column;
                conv_multiply(&product);
            }
    }
}

/* Adds a sample's part to the gradient of the map's matrices, which have one panel each. */
static void correlate(const struct map *map, int64_t sample, const float *source, const float *made,
                      float *sums)
{
    const int64_t band = divide_up(BAND_BLOCKS, map->columns.count);
    struct conv_product product = {.rows = map->run,
                                   .columns = map->outputs,
                                   .depth = map->columns.count,
                                   .a_row_step = 1,
                                   .a_run_step = map->rows.step * map->source->pitch,
                                   .a_step = (int64_t)map->columns.step * map->source->channels,
                                   .b_panel_step = panel_width(map->outputs),
                                   .b_run_step = map->rows.block * map->made->pitch,
                                   .b_step = map->outputs,
                                   .c_panel_step = panel_width(map->outputs),
                                   .c_row_step = whole_vectors(map->outputs),
                                   .finish.kind = FINISH_ADD};
    for (int64_t first = 0; first < map->rows.count; first += band) {
        product.runs = smaller(band, map->rows.count - first);
        product.c = sums;
        for (int row = 0; row < map->rows.block; row++)
            for (int y = 0; y < map->rows.window; y++, product.c += map->run * product.c_row_step) {
                product.a = source + window_offset(map, sample, first) + y * map->source->pitch;
                product.b = made + block_offset(map, sample, first, row);
                conv_correlate(&product);
            }
    }
}

static void forward(const struct job *job)
{
    const struct map map = map_to(job->plan, job->plan->output);
    for (int64_t sample = 0; sample < job->samples; sample++)
        apply_map(job, &map, sample);
}

static void backward(const struct job *job, const float *inputs, float *weight_gradient)
{
    const struct layer_plan *plan = job->plan;
    const struct map back = map_to(plan, plan->input), map = cheaper_map(plan);
    const bool onward = map.side == plan->output;
    memset(job->space, 0, plan->space_floats * sizeof(float));
    for (int64_t sample = 0; sample < job->samples; sample++) {
        correlate(&map, sample, onward ? inputs : job->from, onward ? job->from : inputs, job->space);
        if (job->to)
            apply_map(job, &back, sample);
    }
    memset(weight_gradient, 0, conv_weight_count(&plan->conv->layer) * sizeof(float));
    match_weights(&plan->conv->layer, &map, whole_vectors(map.outputs), true, job->space, weight_gradient);
}

const struct method direct_method = {plan_direct, pack, forward, backward};
