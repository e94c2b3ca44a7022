/* Takes from a flow what its user sees: whole fields, probes, forces and Nusselt numbers. */
#ifndef YOKE_APPS_FLOW_REPORT_H
#define YOKE_APPS_FLOW_REPORT_H

#include "flow.h"
#include "output.h"

/* Samples are the rows of small operators: one for each probe, then three for each group. */
struct report {
    struct flow *flow;
    struct fit pressure_fit;
    bool has_samples, samples_flow;
    int64_t rows;
    struct affine velocity, pressure, temperature;
    yoke_vector *sampled, *shown_pressure, *volumes;
    yoke_scalar *sums;

    /* On rank 0. */
    double *values, *gradients, (*forces)[3], *fields[6];
    struct probe_sample *probes;
};

/* All ranks make these calls. `output` is NULL on all but rank 0. */
yoke_status report_create(struct flow *flow, struct report *report);
/* Fills `probes`, `forces` and `gradients`. */
yoke_status report_sample(struct report *report);
yoke_status report_write_samples(struct report *report, struct output *output);
yoke_status report_write_fields(struct report *report, struct output *output);

struct totals {
    double kinetic_energy; /* the mean of u.u / 2 */
    double divergence;     /* the largest net flux out of a cell, over its volume */
};
yoke_status report_totals(struct report *report, struct totals *totals);

#endif
