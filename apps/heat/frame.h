/* Filters and statistics on a camera's frames. */
#ifndef YOKE_HEAT_FRAME_H
#define YOKE_HEAT_FRAME_H

#include "dataset.h"

enum edge {
    EDGE_INSULATED, /* nothing crosses it */
    EDGE_OPEN       /* the foil may go on, with the curvature that it has one pixel further in */
};

/* Applies [1 2 1] / 4 along both axes, `passes` times. `spare` is a second frame. */
void frame_blur(float *frame, float *spare, int64_t rows, int64_t columns, int passes, enum edge edge);
/* Copies a window of `to_rows` by `to_columns`, whose corner is at (top, left), from the frame and its mirror
 * images. */
void frame_window(const float *frame, int64_t rows, int64_t columns, int64_t top, int64_t left, float *to,
                  int64_t to_rows, int64_t to_columns);
/* The standard deviation of the white noise in the frames, which may have dead pixels. */
double estimate_noise(const struct triples *triples);

#endif
