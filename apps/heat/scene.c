/* Draws the patterns of flux. A pixel belongs to a shape if its centre does. */
#include "scene.h"

#include <string.h>

/* In pixels. */
struct shape {
    enum pattern pattern;
    double x, y, radius, band, angle;
};

const char *pattern_name(int pattern)
{
    static const char *const names[] = {"ring", "bubbles", "discs", "spots", "stripes", "mixed"};
    return pattern >= PATTERN_RING && pattern <= PATTERN_MIXED ? names[pattern - PATTERN_RING] : NULL;
}

static double shape_at(const struct shape *shape, double x, double y)
{
    const double dx = x - shape->x, dy = y - shape->y, distance = sqrt(dx * dx + dy * dy);
    switch (shape->pattern) {
    case PATTERN_DISCS:
        return distance <= shape->radius / 2;
    case PATTERN_SPOTS:
        return distance < 2 * shape->radius ? exp(-4 * distance * distance / (shape->radius * shape->radius))
                                            : 0;
    case PATTERN_STRIPES:
        return fabs(dx * cos(shape->angle) + dy * sin(shape->angle)) <= shape->radius / 4;
    default:
        return distance <= shape->radius && distance >= shape->radius - shape->band;
    }
}

/* A lone ring is the paper's. The others lie anywhere, and come and go at different times. */
static void draw_source(const struct scene_options *options, enum pattern pattern, struct random *random,
                        struct source *source)
{
    const bool lone = pattern == PATTERN_RING;
    struct shape shape = {pattern, .band = options->radius_pixels / 3};
    shape.x = options->columns * random_between(random, lone ? 0.5 : 0.1, lone ? 0.7 : 0.9);
    shape.y = options->rows * random_between(random, lone ? 0.5 : 0.1, lone ? 0.7 : 0.9);
    shape.radius = options->radius_pixels * random_between(random, 0.5, 1);
    shape.angle = random_between(random, 0, M_PI);
    const double peak = options->peak_flux * random_between(random, 1.0 / 3, 1);
    source->pulse_seconds = options->pulse_seconds * (lone ? 1 : random_between(random, 0.5, 1));
    source->start_seconds =
        options->start_seconds + random_between(random, 0, options->pulse_seconds - source->pulse_seconds);
    for (int64_t y = 0; y < options->rows; y++)
        for (int64_t x = 0; x < options->columns; x++)
            source->peak_flux[y * options->columns + x] = peak * shape_at(&shape, x + 0.5, y + 0.5);
}

struct scene scene_draw(const struct scene_options *options, struct random *random, float *frames)
{
    enum pattern pattern = options->pattern;
    if (pattern == PATTERN_MIXED)
        pattern = PATTERN_RING + random_below(random, PATTERN_MIXED - PATTERN_RING);
    struct scene scene = {.count =
                              pattern == PATTERN_RING ? 1 : 2 + (int)random_below(random, MAX_SOURCES - 1)};
    for (int i = 0; i < scene.count; i++) {
        scene.sources[i].peak_flux = frames + i * options->rows * options->columns;
        draw_source(options, pattern, random, &scene.sources[i]);
    }
    return scene;
}

void scene_flux(const struct scene *scene, double seconds, int64_t first, int64_t count, double *flux)
{
    memset(flux, 0, count * sizeof *flux);
    for (const struct source *source = scene->sources; source < scene->sources + scene->count; source++) {
        const double phase = (seconds - source->start_seconds) / source->pulse_seconds;
        const double strength = phase > 0 && phase < 1 ? (1 - cos(2 * M_PI * phase)) / 2 : 0;
        for (int64_t i = 0; i < count && strength > 0; i++)
            flux[i] += strength * source->peak_flux[first + i];
    }
}
