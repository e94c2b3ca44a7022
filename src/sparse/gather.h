/* Fetches chosen elements of an array that is spread over the ranks, or sends them back. */
#ifndef YOKE_SRC_SPARSE_GATHER_H
#define YOKE_SRC_SPARSE_GATHER_H

#include "engine.h"

/* In all that follows, rank r owns the global indices ranges[r] .. ranges[r + 1] - 1. */
yoke_status ranges_from_counts(struct comm *comm, int64_t count, int64_t **ranges);
yoke_status ranges_copy(const struct comm *comm, const int64_t *ranges, int64_t **copy);

static inline struct range own_range(const struct comm *comm, const int64_t *ranges)
{
    return (struct range){ranges[comm->rank], ranges[comm->rank + 1] - ranges[comm->rank]};
}

#define SCOPED_GATHER __attribute__((cleanup(gather_free))) struct gather

struct gather {
    struct engine *engine;
    int64_t *send_starts, *receive_starts; /* by rank */
    int64_t send_count, receive_count;
    int32_t *sources; /* of each item that is sent, in this rank's part of the array */
    int32_t *targets; /* of each item that is received, in the wanted list */
};

/* Wanted indices below 0 are left out. Free `gather` even after a failure. */
yoke_status gather_create(struct engine *engine, const int64_t *ranges, const int64_t *wanted, int64_t count,
                          struct gather *gather);
void gather_free(struct gather *gather);

/* Elements have 8 bytes. */
yoke_status gather_fetch(const struct gather *gather, const void *owned, void *wanted);
yoke_status gather_return(const struct gather *gather, const void *wanted, void *owned);

#endif
