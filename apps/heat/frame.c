/* Filters and statistics on a camera's frames. */
#include "frame.h"

#include <string.h>

/* Over many passes, the whole of an open edge's curvature would magnify the noise there. */
static float edge_curvature(const float *edge, int64_t inward, enum edge kind, int passes)
{
    return kind == EDGE_OPEN ? (edge[0] - 2 * edge[inward] + edge[2 * inward]) / passes
                             : edge[inward] - edge[0];
}

static void blur_inside(const float *restrict from, float *restrict to, int64_t count, int64_t step)
{
    for (int64_t i = step; i < count - step; i++)
        to[i] = from[i] + (from[i - step] - 2 * from[i] + from[i + step]) / 4;
}

void frame_blur(float *frame, float *spare, int64_t rows, int64_t columns, int passes, enum edge edge)
{
    const int64_t pixels = rows * columns;
    for (int pass = 0; pass < passes; pass++) {
        blur_inside(frame, spare, pixels, 1);
        for (int64_t left = 0, right = columns - 1; left < pixels; left += columns, right += columns) {
            spare[left] = frame[left] + edge_curvature(frame + left, 1, edge, passes) / 4;
            spare[right] = frame[right] + edge_curvature(frame + right, -1, edge, passes) / 4;
        }
        blur_inside(spare, frame, pixels, columns);
        for (int64_t top = 0, bottom = pixels - columns; top < columns; top++, bottom++) {
            frame[top] = spare[top] + edge_curvature(spare + top, columns, edge, passes) / 4;
            frame[bottom] = spare[bottom] + edge_curvature(spare + bottom, -columns, edge, passes) / 4;
        }
    }
}

static int64_t mirrored(int64_t index, int64_t side)
{
    return index < 0 ? -1 - index : index < side ? index : 2 * side - 1 - index;
}

void frame_window(const float *frame, int64_t rows, int64_t columns, int64_t top, int64_t left, float *to,
                  int64_t to_rows, int64_t to_columns)
{
    for (int64_t y = top; y < top + to_rows; y++) {
        const float *row = frame + mirrored(y, rows) * columns;
        for (int64_t x = left, end = left + to_columns, run; x < end; x += run, to += run) {
            run = x < 0 || x >= columns ? 1 : (end < columns ? end : columns) - x;
            memcpy(to, row + mirrored(x, columns), run * sizeof *to);
        }
    }
}

/* Third differences along both axes leave almost nothing of a temperature field, and 20 times its noise. */
static double frame_noise(const float *frame, int64_t rows, int64_t columns)
{
    enum { SIDE = 4, MOST = 2048 };
    static const double weights[SIDE] = {1, -3, 3, -1}, gain = 20, median_of_normal = 0.6745;
    const int64_t across = columns - SIDE + 1, places = (rows - SIDE + 1) * across;
    double sizes[MOST];
    int64_t count = 0;
    for (int64_t i = 0; i < places && i < MOST; i++) {
        const int64_t place = places > MOST ? i * places / MOST : i;
        const float *corner = frame + place / across * columns + place % across;
        double sum = 0;
        for (int k = 0; k < SIDE * SIDE; k++)
            sum += weights[k / SIDE] * weights[k % SIDE] * corner[k / SIDE * columns + k % SIDE];
        if (isfinite(sum))
            sizes[count++] = fabs(sum);
    }
    return count > 0 ? median(sizes, count) / (gain * median_of_normal) : 0;
}

/* The upper quartile over some frames, since rounding leaves no trace in a frame of one temperature. */
double estimate_noise(const struct triples *triples)
{
    enum { MOST = 64 };
    const int64_t frames = count_frames(triples), count = frames < MOST ? frames : MOST;
    double noises[MOST];
    for (int64_t i = 0; i < count; i++)
        noises[i] = frame_noise(triples->frames + i * frames / count * triples->rows * triples->columns,
                                triples->rows, triples->columns);
    median(noises, count);
    return noises[3 * count / 4];
}
