/* Carries tiles of frames and of weights to Winograd's 6 x 6 points and back. */
#include "tiles.h"

#include "product.h"

/* Where a square of vectors lies. */
struct square {
    int64_t row_step, column_step;
};

/* Or the compiler loads it again for each use. */
INLINE vector load_once(const float *from)
{
    vector value = load(from);
#ifdef __x86_64__
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* The next channels' square lies a cache line on. Its dozens of streams are too many for the processor to
 * foresee. */
INLINE void fetch_next(const float *at)
{
    __builtin_prefetch(at + LINE_FLOATS);
}

INLINE vector scaled(int row, int column, vector value)
{
    return (float)(point_scale(row) * point_scale(column)) * value;
}

/* From `size` x `size` vectors to the points: fine tiles have 6, and the rest fewer. */
INLINE void to_points(int size, bool of_weights, const float *from, struct square in, float *to,
                      int64_t point_step)
{
    vector half[POINTS][POINTS], line[POINTS], result[POINTS];
    UNROLLED
    for (int i = 0; i < size; i++) {
        UNROLLED
        for (int j = 0; j < size; j++) {
            line[j] = load_once(from);
            fetch_next(from);
            ADVANCE(from, j + 1 < size ? in.column_step : in.row_step - j * in.column_step);
        }
        size == POINTS ? spread(line, half[i]) : evaluate(size, line, half[i]);
    }
    UNROLLED
    for (int j = 0; j < POINTS; j++) {
        UNROLLED
        for (int i = 0; i < size; i++)
            line[i] = half[i][j];
        size == POINTS ? spread(line, result) : evaluate(size, line, result);
        UNROLLED
        for (int i = 0; i < POINTS; i++) {
            store(to, of_weights ? scaled(i, j, result[i]) : result[i]);
            fetch_next(to);
            ADVANCE(to, point_step);
        }
    }
}

/* The first half of the way back, down the columns. */
INLINE void rows_from_points(int size, bool of_weights, const float *from, int64_t point_step,
                             vector half[POINTS][POINTS])
{
    vector line[POINTS], result[POINTS];
    UNROLLED
    for (int j = 0; j < POINTS; j++) {
        UNROLLED
        for (int i = 0; i < POINTS; i++) {
            line[i] = of_weights ? scaled(i, j, load(from)) : load_once(from);
            fetch_next(from);
            ADVANCE(from, point_step);
        }
        size == POINTS ? unspread(line, result) : collect(size, line, result);
        UNROLLED
        for (int i = 0; i < size; i++)
            half[i][j] = result[i];
    }
}

/* A fine tile shares its `overlap` outer rows and columns with these neighbours. Those above and to the left
 * have left their parts there; the last to come finishes the sum. */
struct neighbours {
    bool above, left, below, right;
};

INLINE void from_points(int size, int overlap, enum finish_kind kind, const float *from, int64_t point_step,
                        const struct finish *finish, struct neighbours has, float *to, struct square out,
                        int64_t column, int64_t lanes)
{
    vector half[POINTS][POINTS], line[POINTS];
    rows_from_points(size, false, from, point_step, half);
    UNROLLED
    for (int i = 0; i < size; i++) {
        size == POINTS ? unspread(half[i], line) : collect(size, half[i], line);
        UNROLLED
        for (int j = 0; j < size; j++) {
            if ((i < overlap && has.above) || (j < overlap && has.left))
                line[j] += load(to);
            if (!(i >= size - overlap && has.below) && !(j >= size - overlap && has.right))
                line[j] = finished(kind, finish, line[j], to, column);
            store_up_to(to, line[j], lanes);
            fetch_next(to);
            ADVANCE(to, j + 1 < size ? out.column_step : out.row_step - j * out.column_step);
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
#define WITH_TAPS(function, taps, ...)        \
    ((taps) == 2   ? function(2, __VA_ARGS__) \
     : (taps) == 3 ? function(3, __VA_ARGS__) \
     : (taps) == 4 ? function(4, __VA_ARGS__) \
                   : function(5, __VA_ARGS__))

INLINE int tile_size(int taps, enum side side)
{
    return side == FINE ? POINTS : POINTS + 1 - taps;
}

/* A run's last vector may overshoot; the next run overwrites that. */
INLINE void read_tiles(int taps, enum side side, struct walk walk, int64_t count, const float *frames,
                       struct points points)
{
    for (; count > 0; count--, next_tile(&walk), points.values += points.tile_step)
        for (int phase = 0; phase < walk.phases; phase++) {
            const float *from = frames + tile_offset(&walk, phase);
            for (int64_t i = 0; i < walk.run; i += LANES)
                to_points(tile_size(taps, side), false, from + i, walk.square,
                          points.values + phase * walk.run + i, points.point_step);
        }
}

void tiles_read(const struct layer_plan *plan, enum side side, struct range tiles, const float *frames,
                struct points points)
{
    const struct walk walk = start_walk(plan, side, tiles.first);
    if (side == FINE)
        read_tiles(2, FINE, walk, tiles.count, frames, points); /* alike for any taps */
    else
        WITH_TAPS(read_tiles, walk.tiling.taps, COARSE, walk, tiles.count, frames, points);
}

INLINE void write_tiles(int taps, enum side side, enum finish_kind kind, struct walk walk, int64_t count,
                        struct points points, struct finish finish, float *frames)
{
    const int size = tile_size(taps, side), overlap = side == FINE ? taps - 1 : 0;
    for (; count > 0; count--, next_tile(&walk), points.values += points.tile_step) {
        const struct neighbours has = {walk.row > 0, walk.column > 0, walk.row + 1 < walk.tiling.rows,
                                       walk.column + 1 < walk.tiling.columns};
        for (int phase = 0; phase < walk.phases; phase++) {
            const float *from = points.values + phase * walk.run;
            float *to = frames + tile_offset(&walk, phase);
            int64_t i = 0;
            for (; i + LANES <= walk.run; i += LANES)
                from_points(size, overlap, kind, from + i, points.point_step, &finish, has, to + i,
                            walk.square, i, LANES);
            if (i < walk.run)
                from_points(size, overlap, kind, from + i, points.point_step, &finish, has, to + i,
                            walk.square, i, (walk.run - i) % LANES);
        }
    }
}

void tiles_write(const struct layer_plan *plan, enum side side, struct range tiles, struct points points,
                 const struct finish *finish, float *frames)
{
    const struct walk walk = start_walk(plan, side, tiles.first);
    const int taps = walk.tiling.taps;
    if (side == FINE && finish->kind == FINISH_ACTIVATE)
        WITH_TAPS(write_tiles, taps, FINE, FINISH_ACTIVATE, walk, tiles.count, points, *finish, frames);
    else if (side == FINE)
        WITH_TAPS(write_tiles, taps, FINE, FINISH_DERIVE, walk, tiles.count, points, *finish, frames);
    else if (finish->kind == FINISH_ACTIVATE)
        WITH_TAPS(write_tiles, taps, COARSE, FINISH_ACTIVATE, walk, tiles.count, points, *finish, frames);
    else
        WITH_TAPS(write_tiles, taps, COARSE, FINISH_DERIVE, walk, tiles.count, points, *finish, frames);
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
    for (int64_t first = 0; first < columns; first += width) {
        const int count = smaller(width, columns - first);
        struct place places[MAX_PANEL_VECTORS * LANES];
        for (int i = 0; i < count; i++)
            places[i] = place_of(plan, side, first + i);
        for (int64_t term = 0; term < terms; term++) {
            const struct place place = place_of(plan, other_side(side), term);
            for (int i = 0; i < count; i += LANES) {
                const int64_t at = first * terms + term * width + i;
                const int lanes = smaller(LANES, count - i);
                vector square[POINTS * POINTS], half[POINTS][POINTS];
                if (packing) {
                    if (lanes < LANES)
                        memset(square, 0, sizeof square);
                    move_weights(taps, true, &plan->conv->layer, place, places + i, lanes, from,
                                 (float *)square);
                    to_points(taps, true, (float *)square, (struct square){taps * LANES, LANES}, to + at,
                              point_step);
                } else {
                    rows_from_points(taps, true, from + at, point_step, half);
                    UNROLLED
                    for (int row = 0; row < taps; row++)
                        collect(taps, half[row], square + row * taps);
                    move_weights(taps, false, &plan->conv->layer, place, places + i, lanes, (float *)square,
                                 to);
                }
            }
        }
    }
}

void weights_to_points(const struct layer_plan *plan, enum side side, const float *weights, float *matrices,
                       int64_t point_step)
{
    WITH_TAPS(carry_weights, tiling_of(plan).taps, true, plan, side, weights, matrices, point_step);
}

void weights_from_points(const struct layer_plan *plan, enum side side, const float *matrices,
                         int64_t point_step, float *weights)
{
    WITH_TAPS(carry_weights, tiling_of(plan).taps, false, plan, side, matrices, weights, point_step);
}
