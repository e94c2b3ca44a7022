/* Memory that holds the same on several ranks of a node, and so exists once. */
#ifndef YOKE_SRC_SHARED_MEMORY_H
#define YOKE_SRC_SHARED_MEMORY_H

#include "src/comm/comm.h"

struct shared_memory {
    void *data;
    int sharers, sharer; /* the ranks that have it, and this one's place among them */
};

/* A blocking call of `comm`. Ranks of a node that give the same `key` get the same bytes, which they fill
 * together. Close it even after a failure. */
yoke_status shared_memory_open(struct comm *comm, uint64_t key, size_t bytes, struct shared_memory *memory);
void shared_memory_close(struct shared_memory *memory);

#endif
