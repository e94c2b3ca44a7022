/* Draws the fields on a plane through the mesh as a PNG picture. */
#ifndef YOKE_APPS_FLOW_OUTPUT_SLICE_H
#define YOKE_APPS_FLOW_OUTPUT_SLICE_H

#include "output.h"

struct slice {
    int64_t rows, columns;
    int64_t *cells; /* under each pixel, top row first; -1: none */
    char place[32]; /* such as ", z = 0.5" */
};

/* `position` may be NaN, for the middle. Close it whether or not this succeeds. */
yoke_status slice_open(const yoke_mesh *mesh, int axis, double position, struct slice *slice);
/* A panel for each field; of a vector, its length. */
yoke_status slice_draw(const struct slice *slice, const char *path, double time,
                       const struct output_field *fields);
void slice_close(struct slice *slice);

#endif
