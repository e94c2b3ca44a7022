/* Lets the case's model skip time steps. Rank 0 holds the whole box, and the model shares its cubes out. */
#ifndef YOKE_APPS_FLOW_FORECAST_H
#define YOKE_APPS_FLOW_FORECAST_H

#include "flow.h"

#include "apps/shared.h"

struct forecast {
    struct flow *flow;
    yoke_model *model;
    yoke_coupler *coupler; /* NULL if the case has no model */
    double *values;
    struct path history;                  /* the name of its latest file */
    int64_t count, skipped_steps;         /* in this run */
    double coupler_seconds, jump_seconds; /* to gather, cut and forecast; to go on from a forecast */
};

/* All ranks make all these calls. Close it even after a failure. */
yoke_status forecast_open(struct flow *flow, double alpha, struct forecast *forecast);
void forecast_close(struct forecast *forecast);

/* Comes before each of the solver's steps, and takes its place if it skips any. It never passes `stop`. */
yoke_status forecast_step(struct forecast *forecast, double stop, int64_t *skipped_steps);

/* The history is a file beside the checkpoint, named after the flow's state, so that neither can be taken
 * with another run's. Save it before the checkpoint, and tidy up after that. */
yoke_status forecast_save(struct forecast *forecast);
yoke_status forecast_tidy_up(const struct forecast *forecast);
yoke_status forecast_restore(struct forecast *forecast);

#endif
