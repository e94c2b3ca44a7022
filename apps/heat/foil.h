/* Transient heat conduction in a foil that is heated from below, cooled from above and insulated at its
 * sides. All ranks make the same calls. */
#ifndef YOKE_HEAT_FOIL_H
#define YOKE_HEAT_FOIL_H

#include "conditions.h"

#define MAX_FOIL_LAYERS 32

struct foil;

struct foil_grid {
    int64_t copies; /* independent foils that are solved as one system, to give every worker enough to do */
    int64_t rows, columns, layers;
    int64_t substeps; /* time steps a frame */
    double initial_kelvin;
    bool fix_alpha; /* as in yoke_matrix_options */
    double alpha;
};

/* Sets the flux out of the top, in W/m2, of `count` pixels from `first` in the order [copy][row][column]. It
 * may return false instead, on all ranks, if there is none anywhere. */
typedef bool foil_outflow(void *context, double seconds, int64_t first, int64_t count, double *flux);

/* Call foil_destroy whether or not it succeeds. */
yoke_status foil_create(yoke_runtime *runtime, const struct conditions *conditions,
                        const struct foil_grid *grid, struct foil **foil);
void foil_destroy(struct foil *foil);

/* Returns to time 0 and the initial temperature. */
void foil_restart(struct foil *foil);
/* By one frame interval. */
yoke_status foil_advance(struct foil *foil, foil_outflow *outflow, void *context);
/* Gives rank 0 the bottom face's temperature, [copy][row][column]. */
yoke_status foil_bottom(struct foil *foil, double *kelvin);
/* The temperature in each layer, bottom first, of one of this rank's pixels. */
void foil_profile(const struct foil *foil, int64_t pixel, double *kelvin);
/* Of the linear solvers, so far. */
int64_t foil_iterations(const struct foil *foil);

#endif
