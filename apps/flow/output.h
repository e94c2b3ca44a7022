/* What a flow run leaves in its folder: fields for ParaView, a picture, and time series. Rank 0 writes it. */
#ifndef YOKE_APPS_FLOW_OUTPUT_H
#define YOKE_APPS_FLOW_OUTPUT_H

#include "case.h"

/* Values in the mesh's order of cells. A vector has three components, also in 2D. A list ends with {0}. */
struct output_field {
    const char *name;
    const double *components[3]; /* a scalar sets only the first; a vector's third may be NULL, for zeros */
};

struct output;

/* Makes the folder. A run that restarts at `start_time` > 0 keeps what was written up to and at that time,
 * and drops what is later; from 0, all starts anew. The case and the mesh must outlast the output. */
yoke_status output_open(const struct flow_case *flow_case, const yoke_mesh *mesh, double start_time,
                        struct output **output);
/* Writes fields-NNNNNN.vtu, adds it to fields.pvd, and draws slice.png. */
yoke_status output_write_fields(struct output *output, double time, const struct output_field *fields);

/* Each adds a row to probes.csv, forces.csv or nusselt.csv, or does nothing if the case does not ask. */
struct probe_sample {
    double velocity[3], pressure, temperature;
};
yoke_status output_add_probes(struct output *output, double time, const struct probe_sample *samples);
/* forces[g]: on group g, over the density. The file has them and their coefficients. */
yoke_status output_add_forces(struct output *output, double time, const double (*forces)[3]);
/* gradients[g]: the mean over group g of the temperature's gradient along the normal out of the fluid, so it
 * is positive where heat enters. The file has them as Nusselt numbers. */
yoke_status output_add_nusselt(struct output *output, double time, const double *gradients);

/* Calls `visit` for each name in the folder, until it fails. */
typedef yoke_status file_visitor(const char *folder, const char *name, const void *context);
yoke_status visit_files(const char *folder, file_visitor *visit, const void *context);
/* Removes the folder's files whose names are `chosen`. */
yoke_status remove_files(const char *folder, bool (*chosen)(const char *name, const void *context),
                         const void *context);

/* Puts the rows so far on the disk. Call it before writing a checkpoint. */
yoke_status output_sync(struct output *output);
/* Frees it. Returns `status`, or if that is YOKE_OK the failure of the last writes. NULL is allowed. */
yoke_status output_close(struct output *output, yoke_status status);

#endif
