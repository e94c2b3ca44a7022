/* A sample's tensor in the scratch, and the work on it that goes value by value. */
#ifndef YOKE_CODELETS_CONV_CPU_FRAME_H
#define YOKE_CODELETS_CONV_CPU_FRAME_H

#include "finish.h"

#include <yoke/layers.h>

/* [row][column][channel] inside margins of zeros, so that no kernel tests for edges. A kernel may write into
 * the margins, and frame_clear_margins() follows. Samples lie `size` floats apart. */
struct frame {
    int height, width, channels;
    int64_t pitch, origin, size; /* floats to the next row, to pixel (0, 0), and in all */
};

INLINE int64_t frame_offset(const struct frame *frame, int64_t sample, int64_t row, int64_t column)
{
    return sample * frame->size + frame->origin + row * frame->pitch + column * frame->channels;
}

#define frame_clear_margins VARIANT_NAME(frame_clear_margins)
#define frame_import VARIANT_NAME(frame_import)
#define frame_export VARIANT_NAME(frame_export)
#define frame_activate VARIANT_NAME(frame_activate)
#define frame_derive VARIANT_NAME(frame_derive)
#define frame_compare VARIANT_NAME(frame_compare)
#define frame_sum_channels VARIANT_NAME(frame_sum_channels)

/* These take one sample. `planes` is [channel][row][column]. */
void frame_clear_margins(const struct frame *frame, float *values);
void frame_import(const struct frame *frame, const float *planes, float *values);
void frame_export(const struct frame *frame, const float *values, float *planes);
/* For tanh and the sigmoid. */
void frame_activate(const struct frame *frame, yoke_activation activation, float *values);
/* Takes the gradient at the layer's outputs back through its activation. */
void frame_derive(const struct frame *frame, const yoke_layer *layer, const float *outputs, float *gradient);
/* Replaces the targets by scale * (output - target), and returns the sum of squared errors. */
double frame_compare(const struct frame *frame, const float *outputs, float scale, float *targets);

/* Each channel's sum over all the samples. */
void frame_sum_channels(const struct frame *frame, int64_t samples, const float *values, float *sums);

#endif
