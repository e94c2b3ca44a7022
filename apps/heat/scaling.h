/* Turns triples of frames into the network's inputs, and its outputs into fluxes. docs/heat.md has the
 * formulas. */
#ifndef YOKE_HEAT_SCALING_H
#define YOKE_HEAT_SCALING_H

#include "dataset.h"

#define CHANNELS 3
#define MAX_BLUR_PASSES 32

/* The last frame less its blur, that less its own blur, and the first and second differences in time; all in
 * kelvin. */
enum feature { DETAIL, FINE_DETAIL, RISE, BEND, FEATURES };

struct scaling {
    int blur_passes;
    double mix[CHANNELS][FEATURES + 1]; /* inputs = mix (features, 1) */
    double flux_scale;                  /* W/m2 for an output of 1 */
};

/* What a network has seen, in kelvin. */
struct input_range {
    double coldest, hottest, noise;
    double peaks[FEATURES]; /* the largest sizes */
};

/* The network halves a frame twice, so frames are mirrored out to a multiple of four. */
static inline int64_t padded(int64_t side)
{
    return (side + 3) / 4 * 4;
}

yoke_status scaling_fit(const struct samples *samples, struct scaling *scaling, struct input_range *range);
yoke_status scaling_measure(const struct scaling *scaling, const struct triples *triples,
                            struct input_range *range);

/* Creates [N, 3, padded H, padded W]. For training, samples may be `shifted` so that the frame's edges cut
 * through bubbles, as they do in a recording. */
yoke_status scaling_inputs(const struct scaling *scaling, const struct triples *triples, bool shifted,
                           yoke_array *inputs);
/* Creates [N, padded H, padded W]. */
yoke_status scaling_targets(const struct scaling *scaling, const yoke_array *flux, bool shifted,
                            yoke_array *targets);
/* The inverse of that, for `count` frames. */
void scaling_flux(const struct scaling *scaling, const float *outputs, int64_t count, int64_t rows,
                  int64_t columns, float *flux);

#endif
