/* Random patterns of heat flux out of a foil's top: a few shapes, each with a pulse of its own. */
#ifndef YOKE_HEAT_SCENE_H
#define YOKE_HEAT_SCENE_H

#include "random.h"

#include <stdbool.h>

#define MAX_SOURCES 5
#define DEFAULT_PEAK_FLUX 3e5
#define DEFAULT_PULSE_FRAMES 20

enum pattern {
    PATTERN_RING = 1,
    PATTERN_BUBBLES,
    PATTERN_DISCS,
    PATTERN_SPOTS,
    PATTERN_STRIPES,
    PATTERN_MIXED
};

struct scene_options {
    enum pattern pattern;
    int64_t rows, columns;
    double radius_pixels, peak_flux;     /* the largest of each */
    double start_seconds, pulse_seconds; /* every pulse lies within these */
};

struct source {
    double start_seconds, pulse_seconds;
    float *peak_flux; /* [row][column] */
};

struct scene {
    int count;
    struct source sources[MAX_SOURCES];
};

/* NULL past the last. */
const char *pattern_name(int pattern);
/* `frames` has room for MAX_SOURCES frames, and must last as long as the scene. */
struct scene scene_draw(const struct scene_options *options, struct random *random, float *frames);
/* Sets `count` values, for the pixels from `first`, in W/m2. */
void scene_flux(const struct scene *scene, double seconds, int64_t first, int64_t count, double *flux);

#endif
