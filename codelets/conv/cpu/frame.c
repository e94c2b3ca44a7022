/* The work on a frame that goes value by value. */
#include "frame.h"

#include "codelets/conv/backend.h"

static int64_t row_floats(const struct frame *frame)
{
    return (int64_t)frame->width * frame->channels;
}

void frame_clear_margins(const struct frame *frame, float *values)
{
    const int64_t length = row_floats(frame), gap = frame->pitch - length;
    memset(values, 0, frame->origin * sizeof *values);
    for (int row = 0; row + 1 < frame->height; row++)
        for (int64_t i = 0; i < gap; i += LANES)
            store_up_to(values + frame_offset(frame, 0, row, frame->width) + i, (vector){0}, gap - i);
    const int64_t end = frame_offset(frame, 0, frame->height - 1, frame->width);
    memset(values + end, 0, (frame->size - end) * sizeof *values);
}

void frame_import(const struct frame *frame, const float *planes, float *values)
{
    const int64_t width = frame->width, channels = frame->channels;
    for (int64_t row = 0; row < frame->height; row++)
        for (int64_t channel = 0; channel < channels; channel++) {
            const float *from = planes + (channel * frame->height + row) * width;
            float *to = values + frame_offset(frame, 0, row, 0) + channel;
            for (int64_t column = 0; column < width; column++)
                to[column * channels] = from[column];
        }
}

void frame_export(const struct frame *frame, const float *values, float *planes)
{
    const int64_t width = frame->width, channels = frame->channels;
    for (int64_t row = 0; row < frame->height; row++)
        for (int64_t channel = 0; channel < channels; channel++) {
            const float *from = values + frame_offset(frame, 0, row, 0) + channel;
            float *to = planes + (channel * frame->height + row) * width;
            for (int64_t column = 0; column < width; column++)
                to[column] = from[column * channels];
        }
}

INLINE vector sigmoid(vector x)
{
    const vector e = exp_of_nonpositive(-magnitude(x));
    return choose(x > 0, broadcast(1), e) / (1 + e);
}

INLINE vector hyperbolic_tangent(vector x)
{
    /* 1 - e cancels near 0, where Lambert's continued fraction takes over. */
    const vector size = magnitude(x), square = x * x, e = exp_of_nonpositive(-2 * size);
    const vector_bits small = size < 0.5F;
    const vector above = choose(small, size * (945 + square * (105 + square)), 1 - e);
    const vector below = choose(small, 945 + square * (420 + 15 * square), 1 + e);
    return (vector)((vector_bits)(above / below) | ((vector_bits)x & INT32_MIN));
}

void frame_activate(const struct frame *frame, yoke_activation activation, float *values)
{
    const int64_t length = row_floats(frame);
    for (int row = 0; row < frame->height; row++) {
        float *at = values + frame_offset(frame, 0, row, 0);
        for (int64_t i = 0; i < length; i += LANES) {
            const vector x = load_up_to(at + i, length - i);
            store_up_to(at + i, activation == YOKE_TANH ? hyperbolic_tangent(x) : sigmoid(x), length - i);
        }
    }
}

void frame_derive(const struct frame *frame, const yoke_layer *layer, const float *outputs, float *gradient)
{
    const yoke_activation activation = layer->activation;
    const int64_t length = row_floats(frame);
    const vector slope = broadcast(layer->slope);
    for (int row = 0; activation != YOKE_IDENTITY && row < frame->height; row++)
        for (int64_t i = 0, at = frame_offset(frame, 0, row, 0); i < length; i += LANES, at += LANES) {
            const vector y = load(outputs + at), g = load_up_to(gradient + at, length - i);
            const vector derived = activation == YOKE_LEAKY_RELU ? rectify(y, g, slope)
                                   : activation == YOKE_TANH     ? g * (1 - y * y)
                                                                 : g * y * (1 - y);
            store_up_to(gradient + at, derived, length - i);
        }
}

double frame_compare(const struct frame *frame, const float *outputs, float scale, float *targets)
{
    const int64_t length = row_floats(frame);
    double total = 0;
    for (int row = 0; row < frame->height; row++) {
        vector squares = {0};
        for (int64_t i = 0, at = frame_offset(frame, 0, row, 0); i < length; i += LANES, at += LANES) {
            const vector error = load_up_to(outputs + at, length - i) - load_up_to(targets + at, length - i);
            squares += error * error;
            store_up_to(targets + at, scale * error, length - i);
        }
        total += sum_lanes(squares);
    }
    return total;
}

/* The sum of `count` vectors that lie `step` floats apart. */
INLINE vector sum_spaced(const float *from, int64_t count, int64_t step)
{
    vector even = {0}, odd = {0};
    for (; count >= 2; count -= 2, from += 2 * step) {
        even += load(from);
        odd += load(from + step);
    }
    return count ? even + odd + load(from) : even + odd;
}

/* Sums columns of `period` floats, which is a whole number of pixels, first within a few rows. */
void frame_sum_channels(const struct frame *frame, int64_t samples, const float *values, float *sums)
{
    enum { ROWS_AT_ONCE = 8 };
    const int64_t channels = frame->channels, length = row_floats(frame);
    const int64_t period = larger(LANES / channels, 1) * channels, whole = length / period,
                  rest = length % period;
    double totals[MAX_CONV_CHANNELS];
    memset(totals, 0, period * sizeof *totals);
    for (int64_t sample = 0; sample < samples; sample++)
        for (int64_t first = 0; first < frame->height; first += ROWS_AT_ONCE)
            for (int64_t column = 0; column < period; column += LANES) {
                vector sum = {0};
                for (int64_t row = first; row < smaller(first + ROWS_AT_ONCE, frame->height); row++) {
                    const float *from = values + frame_offset(frame, sample, row, 0) + column;
                    sum += sum_spaced(from, whole, period);
                    if (rest)
                        sum += load_up_to(from + whole * period, rest);
                }
                for (int lane = 0; lane < smaller(LANES, period - column); lane++)
                    totals[column + lane] += sum[lane];
            }
    for (int64_t channel = 0; channel < channels; channel++) {
        double total = 0;
        for (int64_t i = channel; i < period; i += channels)
            total += totals[i];
        sums[channel] = (float)total;
    }
}
