/* An incompressible flow: its operators, its state and its steps. docs/flow.md describes the scheme. */
#ifndef YOKE_APPS_FLOW_FLOW_H
#define YOKE_APPS_FLOW_FLOW_H

#include "coupling.h"
#include "eddy.h"

/* What the case's formulas give, at one time. */
struct forcing {
    bool varies_in_time;
    double *velocity[3], *temperature, *pressure, *flux, *work; /* for each face, on rank 0 */
    yoke_vector *momentum[3], *heat;                            /* sources in the cells */
    yoke_vector *known_flux;      /* the faces' fluxes if the cells were at rest */
    yoke_vector *known_roughness; /* NULL unless an outflow has a pressure */
    struct {
        double wall_rate,
            acceleration;        /* the most that boundaries' speeds, and forces, are over a cell's width */
        double coldest, hottest; /* on the boundary */
    } scales;
};

/* The numbers that are saved with the fields. */
struct clock {
    double time, steps;
    double step, previous_step; /* the last two; 0 if there were none */
    double pace;                /* the step that is taken when no output is near */
    double longest_step;
};

/* Bounds on eigenvalues, for the present fields. */
struct rates {
    double convection, diffusion, acceleration;
};

struct flow {
    struct algebra algebra;
    struct domain domain;
    struct fit velocity_fit, temperature_fit;
    struct coupling coupling;
    struct transport momentum, heat; /* the second has no components if there is no temperature */
    struct eddy eddy;
    struct forcing forcing;
    double base_temperature;              /* the field is the excess over this */
    double smallest_width, slowest_decay; /* the cells' least, and diffusion's rate at the mesh's own size */
    double *scratch;                      /* on rank 0, a number for each face or cell */

    struct clock clock;
    struct rates rates;
    int stages; /* of the last step */
    yoke_vector *pressure, *flux, *previous_flux;

    yoke_vector *push[3]; /* the source less the pressure gradient */
    yoke_vector *face_work, *cell_work, *outlets;
    yoke_matrix *turnover; /* the fluxes' magnitudes -> each cell's Courant number for a unit step */
    yoke_scalar *flux_squares, *largest[3];
};

/* All ranks make all these calls. `mesh` is empty but on rank 0. Free flow->algebra even after a failure. */
yoke_status flow_create(struct flow *flow, const struct flow_case *settings, const yoke_mesh *mesh,
                        double alpha);
/* From the case's initial fields, or from a state that was just loaded. */
yoke_status flow_start(struct flow *flow);
yoke_status flow_resume(struct flow *flow);
/* Moves the clock on to fields that were set from outside, and makes all else agree with them. The case must
 * have a fixed step. */
yoke_status flow_jump(struct flow *flow, double steps, double time);
/* Takes one of the even steps that end at `stop`. */
yoke_status flow_step(struct flow *flow, double stop);

/* ---- For the files that make up the flow. ---- */

yoke_status forcing_create(struct flow *flow);
/* The sources get their values at `middle`, and the fluxes theirs at `end`. */
yoke_status forcing_update(struct flow *flow, double middle, double end);
yoke_status set_from_formula(struct flow *flow, const struct formula *formula, double base,
                             yoke_vector *field);

yoke_status pace_create(struct flow *flow);
/* Finds the rates, and fails if the flow has blown up. face_work bounds the next step's fluxes. */
yoke_status pace_measure(struct flow *flow);
/* A short step, that is safe whatever the case asks for. */
double pace_first(const struct flow *flow);
double pace_choose(struct flow *flow, double stop);

#endif
