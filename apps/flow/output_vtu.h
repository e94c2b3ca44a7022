/* Writes a mesh and its fields as VTK's XML files: a VTU for each time, and a PVD that lists them. */
#ifndef YOKE_APPS_FLOW_OUTPUT_VTU_H
#define YOKE_APPS_FLOW_OUTPUT_VTU_H

#include "output.h"

struct collection {
    const char *directory;
    int count;
    double *times; /* of fields-000000.vtu and so on */
};

/* Keeps an earlier run's files up to and at `start_time`, or none if that is 0, and removes the others. */
yoke_status collection_open(const char *directory, double start_time, struct collection *collection);
/* Replaces the last file if it has the same time. */
yoke_status collection_add(struct collection *collection, const yoke_mesh *mesh, double time,
                           const struct output_field *fields);
void collection_close(struct collection *collection);

#endif
