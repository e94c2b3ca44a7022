/* Groups a job's ranks round those that have accelerators, and says who sends samples to whom. */
#ifndef YOKE_SRC_INFER_WORKGROUPS_H
#define YOKE_SRC_INFER_WORKGROUPS_H

#include <yoke/status.h>

#include <stdint.h>

/* A rank with an accelerator is a server. */
struct member {
    int node; /* the lowest rank on it */
    int cores, accelerators;
    int emulated; /* of the accelerators, those that are really the CPU */
};

/* Samples go to the nearest rank that wants them. */
enum nearness { SAME_GROUP_AND_NODE, SAME_NODE_ONLY, SAME_GROUP_ONLY, ANYWHERE, NEARNESSES };

struct workgroups {
    int ranks, servers;
    int *server_of; /* by rank; -1 if the job has none */
    /* For each nearness, all ranks in an order that keeps those together that are so near. */
    struct neighbour *orders[NEARNESSES];
};

/* Destroy them even after a failure. */
yoke_status workgroups_create(const struct member *members, int ranks, struct workgroups *groups);
void workgroups_destroy(struct workgroups *groups);

struct move {
    int peer;
    int64_t count;
};

/* Pairs ranks that have a surplus of samples with those whose surplus is negative, until none is left. Lists
 * the moves of `rank`, which all go one way, and returns their number. */
int workgroups_match(const struct workgroups *groups, int64_t *surplus, int rank, struct move *moves);

#endif
