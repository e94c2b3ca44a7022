/* Moves one row of cells along x between the field, a row of doubles, and the cubes that it crosses. */
#ifndef YOKE_SRC_COUPLER_ROWS_H
#define YOKE_SRC_COUPLER_ROWS_H

#include "block.h"

/* Values of one type at a fixed distance. */
struct strided {
    void *first;
    yoke_type type;
    int64_t stride;
};

/* The model sees (value - offset) / scale. */
struct scaling {
    double offset, scale;
};

/* Scales the field's values, and says whether all of them then fit in `model_type`. */
bool row_load(struct strided field, int64_t count, struct scaling scaling, yoke_type model_type, double *row);
void row_store(const double *row, int64_t count, struct scaling scaling, struct strided field);
/* Whether a model's values, which lie side by side, fit in `field_type` once their scaling is undone. */
bool row_fits(struct strided values, int64_t count, struct scaling scaling, yoke_type field_type);

/* `cubes` strides from the row's start in one cube to its start in the next. Gathering averages overlaps. */
void row_spread(const double *row, const struct block *block, struct strided cubes);
void row_gather(struct strided cubes, const struct block *block, double *row);
void row_average(double *row, const double *other, int64_t count);

#endif
