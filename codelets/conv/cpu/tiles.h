/* Carries tiles of frames and of weights to Winograd's 6 x 6 points and back. */
#ifndef YOKE_CODELETS_CONV_CPU_TILES_H
#define YOKE_CODELETS_CONV_CPU_TILES_H

#include "plan.h"
#include "toom.h"

#define GRID_POINTS (POINTS * POINTS)

/* A cell is `stride` x `stride` fine pixels, taken as the channels of one. Between cells and coarse pixels,
 * a layer has stride 1 and `taps` x `taps` weights. A tile is `size` x `size` coarse pixels, and the 6 x 6
 * cells that they join, so tiles overlap on the fine side. They are numbered by sample, row and column. */
struct tiling {
    int taps, size, rows, columns;
    int64_t channels[2]; /* by side */
};

/* One side of some tiles: [point][tile][channel]. */
struct points {
    float *values;
    int64_t point_step, tile_step;
};

INLINE struct tiling tiling_of(const struct layer_plan *plan)
{
    const yoke_layer *layer = &plan->conv->layer;
    const struct frame *fine = &plan->frames[FINE], *coarse = &plan->frames[COARSE];
    const int taps = divide_up(layer->kernel, layer->stride), size = POINTS + 1 - taps;
    int counts[2];
    for (enum axis axis = ROWS; axis <= COLUMNS; axis++) {
        const int64_t cells = divide_up(frame_length(fine, axis) + layer->padding, layer->stride);
        counts[axis] = divide_up(larger(frame_length(coarse, axis), cells - (taps - 1)), size);
    }
    return (struct tiling){taps,
                           size,
                           counts[ROWS],
                           counts[COLUMNS],
                           {(int64_t)layer->stride * layer->stride * fine->channels, coarse->channels}};
}

#define tiles_read VARIANT_NAME(conv_tiles_read)
#define tiles_write VARIANT_NAME(conv_tiles_write)
#define weights_to_points VARIANT_NAME(conv_weights_to_points)
#define weights_from_points VARIANT_NAME(conv_weights_from_points)

void tiles_read(const struct layer_plan *plan, enum side side, struct range tiles, const float *frames,
                struct points points);
/* Fine tiles are added up where they overlap, so they must come in order. */
void tiles_write(const struct layer_plan *plan, enum side side, struct range tiles, struct points points,
                 const struct finish *finish, float *frames);

/* Each point has a packed matrix, `point_step` floats after the last, with a column for each channel of
 * `side`. The second is the transpose of the first, and so takes gradients back. */
void weights_to_points(const struct layer_plan *plan, enum side side, const float *weights, float *matrices,
                       int64_t point_step);
void weights_from_points(const struct layer_plan *plan, enum side side, const float *matrices,
                         int64_t point_step, float *weights);

#endif
