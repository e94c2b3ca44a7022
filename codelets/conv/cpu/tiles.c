/* Carries tiles of frames and of weights to Winograd's 6 x 6 points and back. */
#include "tiles.h"

#include "product.h"

/* Where a square of vectors lies. */
struct square {
    int64_t row_step, column_step;
};

/* From `size` x `size` vectors to the points: fine tiles have 6, and the rest fewer. */
INLINE void to_points(int size, const float *from, struct square in, float *to, int64_t point_step)
{
    vector half[POINTS][POINTS], line[POINTS], result[POINTS];
    UNROLLED
    for (int i = 0; i < size; i++, from += in.row_step) {
        UNROLLED
        for (int j = 0; j < size; j++)
            line[j] = load(from + j * in.column_step);
        size == POINTS ? spread(line, half[i]) : evaluate(size, line, half[i]);
    }
    UNROLLED
    for (int j = 0; j < POINTS; j++) {
        UNROLLED
        for (int i = 0; i < size; i++)
            line[i] = half[i][j];
        size == POINTS ? spread(line, result) : evaluate(size, line, result);
        UNROLLED
        for (int i = 0; i < POINTS; i++, to += point_step)
            store(to, result[i]);
    }
}

/* The first half of the way back, down the columns. */
INLINE void rows_from_points(int size, const float *from, int64_t point_step, vector half[POINTS][POINTS])
{
    vector line[POINTS], result[POINTS];
    UNROLLED
    for (int j = 0; j < POINTS; j++) {
        UNROLLED
        for (int i = 0; i < POINTS; i++, from += point_step)
            line[i] = load(from);
        size == POINTS ? unspread(line, result) : collect(size, line, result);
        UNROLLED
        for (int i = 0; i < size; i++)
            half[i][j] = result[i];
    }
}

/* A fine tile's rows and columns before `top` and `left` already hold other tiles' parts. From `bottom` and
 * `right` on, more parts are to come. */
struct overlap {
    int top, left, bottom, right;
};

INLINE void from_points(int size, enum finish_kind kind, const float *from, int64_t point_step,
                        const struct finish *finish, struct overlap overlap, float *to, struct square out,
                        int64_t column, int64_t lanes)
{
    vector half[POINTS][POINTS], line[POINTS];
    rows_from_points(size, from, point_step, half);
    UNROLLED
    for (int i = 0; i < size; i++, to += out.row_step) {
        size == POINTS ? unspread(half[i], line) : collect(size, half[i], line);
        UNROLLED
        for (int j = 0; j < size; j++) {
            float *at = to + j * out.column_step;
            if (size == POINTS && (i < overlap.top || j < overlap.left))
                line[j] += load(at);
            if (size < POINTS || (i < overlap.bottom && j < overlap.right))
                line[j] = finished(kind, finish, line[j], at, column);
            store_up_to(at, line[j], lanes);
        }
    }
}

/* A tile in its frame. Each of a cell's `phases` rows is a run of adjacent floats. */
struct walk {
    const struct frame *frame;
    struct tiling tiling;
    int phases, padding;
    int64_t run;
    struct square square;
    int64_t sample;
    int row, column;
};

INLINE struct walk start_walk(const struct layer_plan *plan, enum side side, int64_t tile)
{
    struct walk walk = {.frame = &plan->frames[side],
                        .tiling = tiling_of(plan),
                        .phases = side == FINE ? plan->conv->layer.stride : 1,
                        .padding = side == FINE ? plan->conv->layer.padding : 0};
    walk.run = (int64_t)walk.phases * walk.frame->channels;
    walk.square = (struct square){walk.phases * walk.frame->pitch, walk.run};
    walk.column = tile % walk.tiling.columns;
    walk.row = tile / walk.tiling.columns % walk.tiling.rows;
    walk.sample = tile / walk.tiling.columns / walk.tiling.rows;
    return walk;
}

INLINE void next_tile(struct walk *walk)
{
    if (++walk->column < walk->tiling.columns)
        return;
    walk->column = 0;
    if (++walk->row < walk->tiling.rows)
        return;
    walk->row = 0;
    walk->sample++;
}

INLINE int64_t tile_offset(const struct walk *walk, int phase)
{
    const int step = walk->tiling.size * walk->phases;
    return frame_offset(walk->frame, walk->sample, walk->row * step - walk->padding + phase,
                        walk->column * step - walk->padding);
}

/* Calls a function with its first argument as a constant. */
#define WITH_SIZE(function, size, ...)        \
    ((size) == 6   ? function(6, __VA_ARGS__) \
     : (size) == 5 ? function(5, __VA_ARGS__) \
     : (size) == 4 ? function(4, __VA_ARGS__) \
     : (size) == 3 ? function(3, __VA_ARGS__) \
                   : function(2, __VA_ARGS__))

/* A run's last vector may overshoot; the next run overwrites that. */
INLINE void read_tiles(int size, struct walk walk, int64_t count, const float *frames, struct points points)
{
    for (; count > 0; count--, next_tile(&walk), points.values += points.tile_step)
        for (int phase = 0; phase < walk.phases; phase++) {
            const float *from = frames + tile_offset(&walk, phase);
            for (int64_t i = 0; i < walk.run; i += LANES)
                to_points(size, from + i, walk.square, points.values + phase * walk.run + i,
                          points.point_step);
        }
}

void tiles_read(const struct layer_plan *plan, enum side side, struct range tiles, const float *frames,
                struct points points)
{
    const struct walk walk = start_walk(plan, side, tiles.first);
    WITH_SIZE(read_tiles, side == FINE ? POINTS : walk.tiling.size, walk, tiles.count, frames, points);
}

INLINE void write_tiles(int size, enum finish_kind kind, struct walk walk, int64_t count,
                        struct points points, struct finish finish, float *frames)
{
    const struct tiling t = walk.tiling;
    for (; count > 0; count--, next_tile(&walk), points.values += points.tile_step) {
        const struct overlap overlap = {walk.row > 0 ? t.taps - 1 : 0, walk.column > 0 ? t.taps - 1 : 0,
                                        walk.row + 1 < t.rows ? t.size : POINTS,
                                        walk.column + 1 < t.columns ? t.size : POINTS};
        for (int phase = 0; phase < walk.phases; phase++) {
            const float *from = points.values + phase * walk.run;
            float *to = frames + tile_offset(&walk, phase);
            int64_t i = 0;
            for (; i + LANES <= walk.run; i += LANES)
                from_points(size, kind, from + i, points.point_step, &finish, overlap, to + i, walk.square, i,
                            LANES);
            if (i < walk.run)
                from_points(size, kind, from + i, points.point_step, &finish, overlap, to + i, walk.square, i,
                            (walk.run - i) % LANES);
        }
    }
}

void tiles_write(const struct layer_plan *plan, enum side side, struct range tiles, struct points points,
                 const struct finish *finish, float *frames)
{
    const struct walk walk = start_walk(plan, side, tiles.first);
    const int size = side == FINE ? POINTS : walk.tiling.size;
    if (finish->kind == FINISH_ACTIVATE)
        WITH_SIZE(write_tiles, size, FINISH_ACTIVATE, walk, tiles.count, points, *finish, frames);
    else
        WITH_SIZE(write_tiles, size, FINISH_DERIVE, walk, tiles.count, points, *finish, frames);
}

/* What a channel of one side adds to a weight's place: floats, and a row and column of the kernel. */
struct place {
    int64_t offset;
    int row, column;
};

INLINE struct place place_of(const struct layer_plan *plan, enum side side, int channel)
{
    const int kernel = plan->conv->layer.kernel, stride = plan->conv->layer.stride;
    const int fine = plan->frames[FINE].channels, phase = channel / fine;
    if (side == COARSE)
        return (struct place){(int64_t)channel * fine * kernel * kernel, 0, 0};
    return (struct place){channel % fine * kernel * kernel + phase / stride * kernel + phase % stride,
                          phase / stride, phase % stride};
}

/* Moves the weights of one term and a vector of columns to or from `square`. Where the stride does not
 * divide the kernel, some taps of a cell have no weight. */
INLINE void move_weights(int taps, bool packing, const yoke_layer *layer, struct place term,
                         const struct place columns[LANES], int lanes, const float *from, float *to)
{
    const int kernel = layer->kernel, stride = layer->stride;
    for (int lane = 0; lane < lanes; lane++) {
        const bool last_row = term.row + columns[lane].row + (taps - 1) * stride < kernel;
        const bool last_column = term.column + columns[lane].column + (taps - 1) * stride < kernel;
        UNROLLED
        for (int i = 0; i < taps * taps; i++) {
            const int y = i / taps, x = i % taps;
            const int64_t weight = term.offset + columns[lane].offset + (y * kernel + x) * stride;
            const bool exists = (y + 1 < taps || last_row) && (x + 1 < taps || last_column);
            if (packing)
                to[i * LANES + lane] = exists ? from[weight] : 0;
            else if (exists)
                to[weight] = from[i * LANES + lane];
        }
    }
}

INLINE void carry_weights(int taps, bool packing, const struct layer_plan *plan, enum side side,
                          const float *from, float *to, int64_t point_step)
{
    const struct tiling tiling = tiling_of(plan);
    const int64_t terms = tiling.channels[other_side(side)], columns = tiling.channels[side];
    const int64_t width = panel_width(columns);
    float scales[GRID_POINTS];
    for (int point = 0; point < GRID_POINTS; point++)
        scales[point] = (float)(point_scale(point / POINTS) * point_scale(point % POINTS));
    for (int64_t column = 0; column < columns; column += LANES) {
        const int lanes = smaller(LANES, columns - column);
        struct place places[LANES];
        for (int lane = 0; lane < lanes; lane++)
            places[lane] = place_of(plan, side, column + lane);
        vector square[POINTS * POINTS] = {0}, grid[GRID_POINTS], half[POINTS][POINTS];
        for (int64_t term = 0; term < terms; term++) {
            const struct place place = place_of(plan, other_side(side), term);
            const int64_t at = (column / width * terms + term) * width + column % width;
            if (packing) {
                move_weights(taps, true, &plan->conv->layer, place, places, lanes, from, (float *)square);
                to_points(taps, (float *)square, (struct square){taps * LANES, LANES}, (float *)grid, LANES);
                for (int point = 0; point < GRID_POINTS; point++)
                    store(to + at + point * point_step, scales[point] * grid[point]);
            } else {
                for (int point = 0; point < GRID_POINTS; point++)
                    grid[point] = scales[point] * load(from + at + point * point_step);
                rows_from_points(taps, (float *)grid, LANES, half);
                UNROLLED
                for (int i = 0; i < taps; i++)
                    collect(taps, half[i], square + i * taps);
                move_weights(taps, false, &plan->conv->layer, place, places, lanes, (float *)square, to);
            }
        }
    }
}

void weights_to_points(const struct layer_plan *plan, enum side side, const float *weights, float *matrices,
                       int64_t point_step)
{
    WITH_SIZE(carry_weights, smaller(tiling_of(plan).taps, 5), true, plan, side, weights, matrices,
              point_step);
}

void weights_from_points(const struct layer_plan *plan, enum side side, const float *matrices,
                         int64_t point_step, float *weights)
{
    WITH_SIZE(carry_weights, smaller(tiling_of(plan).taps, 5), false, plan, side, matrices, weights,
              point_step);
}
