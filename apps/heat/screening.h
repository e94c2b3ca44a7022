/* Looks for what would make a prediction wrong: dead pixels, and input unlike anything that a model has seen.
 */
#ifndef YOKE_HEAT_SCREENING_H
#define YOKE_HEAT_SCREENING_H

#include "model.h"

struct dead_pixels {
    int64_t count;
    bool *is_dead; /* [row][column]; the caller frees it */
};

/* A pixel is dead if in any frame it is not finite, or is far from its neighbours; or if it is stuck far
 * from the training range. */
yoke_status find_dead_pixels(const struct model *model, const struct triples *triples,
                             struct dead_pixels *dead);
/* "2 dead pixels, at (row, column) from 0: (3, 4) (9, 0)" */
struct saved_message describe_dead_pixels(const struct dead_pixels *dead, int64_t columns);
/* Gives them the mean of their neighbours in every frame. */
yoke_status fill_dead_pixels(const struct dead_pixels *dead, yoke_array *temperature);

/* The first frame of a recording that copies the one before it, though others do not; or 0. */
int64_t find_repeated_frame(const struct triples *triples);

/* The first frame's median, which dead pixels do not move. */
double typical_kelvin(const struct triples *triples);
bool is_far_from_training(const struct model *model, double kelvin);

/* Each fails with a message that says how the input differs from the training set. */
yoke_status check_level(const struct model *model, const struct input_range *range);
yoke_status check_noise(const struct model *model, const struct input_range *range);
yoke_status check_changes(const struct model *model, const struct input_range *range);

#endif
