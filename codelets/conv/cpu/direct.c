/* Convolution by its definition, for any layer. A window on a frame is a few runs of adjacent floats, so the
 * matrix product reads it in place. Where channels are too few to fill a vector, a block of neighbouring
 * pixels shares one wider window, and the weights are packed as a banded matrix. */
#include "plan.h"
#include "product.h"

#define BAND_BLOCKS 192 /* summed in registers at once, for the weights' gradient */
#define STRIP_SOURCES 16
#define CACHED_FLOATS (64 << 10) /* of weights that can be read again for each row */

/* A cut with its sizes. It has a matrix for each row of a block. */
struct map {
    enum side side;
    bool dotted;
    const struct frame *source, *made;
    struct blocks rows, columns;
    int64_t run, terms, outputs; /* floats in a window's row, in a window, and in a block's row */
};

static struct map map_of(const struct layer_plan *plan, const struct cut *cut)
{
    struct map map = {.side = cut->side,
                      .dotted = cut->dotted,
                      .source = &plan->frames[other_side(cut->side)],
                      .made = &plan->frames[cut->side],
                      .rows = cut->rows,
                      .columns = cut->columns};
    map.run = (int64_t)map.columns.window * map.source->channels;
    map.terms = map.rows.window * map.run;
    map.outputs = (int64_t)map.columns.block * map.made->channels;
    return map;
}

static int64_t matrix_floats(const struct map *map)
{
    return map->dotted ? map->outputs * map->rows.window * whole_vectors(map->run)
                       : packed_matrix_floats(map->terms, map->outputs);
}

/* In multiply-adds of vectors. The constants are measured. */
static double cost_of(const struct layer_plan *plan, const struct cut *cut, bool for_gradient)
{
    const double finishing = 4, unaligned_load = 1.6, adding_lanes = 4, sums_in_flight = 8;
    const struct map map = map_of(plan, cut);
    const double rows = (double)map.rows.count * map.rows.block;
    if (cut->dotted)
        return rows * (double)whole_vectors(map.columns.count) *
               (unaligned_load * (double)matrix_floats(&map) / LANES + adding_lanes * (double)map.outputs);
    const double sums =
        (double)divide_up(map.outputs, LANES) * (double)(for_gradient ? map.run : map.columns.count);
    return rows * map.columns.count * ((double)map.terms + (for_gradient ? 0 : finishing)) *
           product_cost(map.outputs) * (sums < sums_in_flight ? sums_in_flight / sums : 1);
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

static struct cut cheaper(const struct layer_plan *plan, struct cut first, struct cut second,
                          bool for_gradient)
{
    return cost_of(plan, &second, for_gradient) < cost_of(plan, &first, for_gradient) ? second : first;
}

static struct cut choose_cut(const struct layer_plan *plan, enum side side, bool for_gradient)
{
    struct cut best = {side, false, cut_axis(plan, side, ROWS, 1), cut_axis(plan, side, COLUMNS, 1)},
               cut = best;
    const int64_t outputs = map_of(plan, &cut).outputs;
    cut.dotted = !for_gradient && outputs <= MAX_DOT_COLUMNS && cut.columns.count >= LANES;
    best = cheaper(plan, best, cut, for_gradient);
    cut.dotted = false;
    for (int cells = 2; cells <= LANES && cells * outputs <= MAX_PANEL_VECTORS * LANES; cells++) {
        cut.columns = cut_axis(plan, side, COLUMNS, cells);
        best = cheaper(plan, best, cut, for_gradient);
    }
    return best;
}

static void adopt_cut(struct layer_plan *plan, const struct cut *cut, bool for_gradient)
{
    for (enum axis axis = ROWS; axis <= COLUMNS; axis++) {
        const struct blocks b = axis == ROWS ? cut->rows : cut->columns;
        extend_reach(&plan->reach[cut->side][axis], b.first, b.first + (int64_t)b.count * b.block);
        extend_reach(&plan->reach[other_side(cut->side)][axis], b.origin,
                     b.origin + (int64_t)(b.count - 1) * b.step + b.window);
    }
    plan->cost += cost_of(plan, cut, for_gradient);
}

static bool plan_direct(struct layer_plan *plan)
{
    for (enum side side = FINE; side <= COARSE; side++) {
        plan->cuts[side] = choose_cut(plan, side, false);
        adopt_cut(plan, &plan->cuts[side], false);
        const struct map map = map_of(plan, &plan->cuts[side]);
        plan->weight_floats[side] = map.rows.block * matrix_floats(&map);
        if (side == plan->output)
            plan->bias_floats = map.dotted ? LANES * map.outputs : whole_vectors(map.outputs);
    }
    plan->gradient_cut = cheaper(plan, choose_cut(plan, COARSE, true), choose_cut(plan, FINE, true), true);
    adopt_cut(plan, &plan->gradient_cut, true);
    const struct map map = map_of(plan, &plan->gradient_cut);
    plan->space_floats = map.rows.block * map.terms * whole_vectors(map.outputs);
    return true;
}

/* Copies each weight to its places in the map's matrices or, if `gathering`, adds those places up into it.
 * The matrices have panels of `width` columns, and `run` terms for each row of the window. */
INLINE void match_sources(const yoke_layer *layer, const struct map *map, int64_t width, int64_t run,
                          struct range chosen, bool gathering, const float *from, float *to)
{
    const int64_t sources = map->source->channels, channels = map->made->channels;
    const int64_t area = layer->kernel * layer->kernel, panels = divide_up(map->outputs, width);
    const int64_t source_step = map->side == COARSE ? area : channels * area;
    const int64_t channel_step = map->side == COARSE ? sources * area : area;
    for (int64_t i = 0; i < map->rows.block * map->outputs; i++) {
        const int64_t matrix = i / map->outputs, output = i % map->outputs;
        const int64_t column =
            (matrix * panels + output / width) * map->rows.window * run * width + output % width;
        for (int y = 0; y < map->rows.window; y++)
            for (int x = 0; x < map->columns.window; x++) {
                const int tap_y = tap_between(layer, map->side, y, matrix);
                const int tap_x = tap_between(layer, map->side, x, output / channels);
                if (tap_y < 0 || tap_x < 0)
                    continue;
                const int64_t weight = output % channels * channel_step + tap_y * layer->kernel + tap_x;
                const int64_t place = column + (y * run + x * sources) * width;
                for (int64_t source = chosen.first; source < chosen.first + chosen.count; source++)
                    if (gathering)
                        to[weight + source * source_step] += from[place + source * width];
                    else
                        to[place + source * width] = from[weight + source * source_step];
            }
    }
}

/* It is a transposition, so it goes in strips that the cache can hold. */
INLINE void match_weights(const yoke_layer *layer, const struct map *map, int64_t width, int64_t run,
                          bool gathering, const float *from, float *to)
{
    const int64_t sources = map->source->channels;
    for (int64_t first = 0; first < sources; first += STRIP_SOURCES)
        match_sources(layer, map, width, run, (struct range){first, smaller(STRIP_SOURCES, sources - first)},
                      gathering, from, to);
}

static void pack(const struct layer_plan *plan, const float *weights, float *packed)
{
    for (enum side side = FINE; side <= COARSE; side++) {
        const struct map map = map_of(plan, &plan->cuts[side]);
        float *matrices = packed + plan->weights_at[side];
        memset(matrices, 0, plan->weight_floats[side] * sizeof *matrices);
        match_weights(&plan->conv->layer, &map, map.dotted ? 1 : panel_width(map.outputs),
                      map.dotted ? whole_vectors(map.run) : map.run, false, weights, matrices);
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

static bool stays_cached(const struct layer_plan *plan, const struct map *map)
{
    return plan->weight_floats[map->side] <= CACHED_FLOATS;
}

static void apply_map(const struct job *job, const struct map *map, int64_t sample, struct range band)
{
    const int64_t width = panel_width(map->outputs), matrix = matrix_floats(map);
    const int64_t columns_at_once = stays_cached(job->plan, map) ? map->outputs : width;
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
        /* With one panel, blocks are stored in order, so each may overshoot and be spared a masked store. */
        product.columns =
            map->outputs <= width && !map->dotted ? width : smaller(columns_at_once, map->outputs - column);
        if (job->finish.bias)
            product.finish.bias = job->finish.bias + column;
        for (int64_t block_row = band.first; block_row < band.first + band.count; block_row++)
            for (int row = 0; row < map->rows.block; row++) {
                product.a = job->from + window_offset(map, sample, block_row);
                product.b =
                    job->packed + job->plan->weights_at[map->side] + row * matrix + column * map->terms;
                product.c = job->to + block_offset(map, sample, block_row, row) + column;
                (map->dotted ? conv_dots : conv_multiply)(&product);
            }
    }
}

/* Adds a band's part to the gradient of the map's matrices, which have one panel each. */
static void correlate(const struct map *map, int64_t sample, struct range band, const float *source,
                      const float *made, float *sums)
{

    struct conv_product product = {.rows = map->run,
                                   .columns = map->outputs,
                                   .runs = band.count,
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
    product.c = sums;
    for (int row = 0; row < map->rows.block; row++)
        for (int y = 0; y < map->rows.window; y++, product.c += map->run * product.c_row_step) {
            product.a = source + window_offset(map, sample, band.first) + y * map->source->pitch;
            product.b = made + block_offset(map, sample, band.first, row);
            conv_correlate(&product);
        }
}

static void forward(const struct job *job)
{
    const struct map map = map_of(job->plan, &job->plan->cuts[job->plan->output]);
    for (int64_t sample = 0; sample < job->samples; sample++)
        apply_map(job, &map, sample, (struct range){0, map.rows.count});
}

static void backward(const struct job *job, const float *inputs, float *weight_gradient)
{
    const struct layer_plan *plan = job->plan;
    const struct map back = map_of(plan, &plan->cuts[plan->input]), map = map_of(plan, &plan->gradient_cut);
    const bool onward = map.side == plan->output;
    memset(job->space, 0, plan->space_floats * sizeof(float));
    const int64_t bands = divide_up(map.rows.count, divide_up(BAND_BLOCKS, map.columns.count));
    const int64_t back_bands = stays_cached(plan, &back) ? bands : 1; /* in step, to share the frames' rows */
    for (int64_t sample = 0; sample < job->samples; sample++)
        for (int64_t band = 0; band < bands; band++) {
            correlate(&map, sample, even_part(map.rows.count, band, bands), onward ? inputs : job->from,
                      onward ? job->from : inputs, job->space);
            if (job->to && band < back_bands)
                apply_map(job, &back, sample, even_part(back.rows.count, band, back_bands));
        }
    memset(weight_gradient, 0, conv_weight_count(&plan->conv->layer) * sizeof(float));
    match_weights(&plan->conv->layer, &map, whole_vectors(map.outputs), map.run, true, job->space,
                  weight_gradient);
}

const struct method direct_method = {plan_direct, pack, forward, backward};
