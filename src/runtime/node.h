/* This rank's share of its node, and the StarPU settings that keep its workers there. */
#ifndef YOKE_SRC_NODE_H
#define YOKE_SRC_NODE_H

#include "allot.h"
#include "devices.h"

#include "src/comm/comm.h"

#include <starpu.h>

struct node_share {
    struct cpu_mask threads; /* the hardware threads of its cores, as the system numbers them */
    int cores;
    int surplus_cores;                     /* that StarPU would count besides */
    unsigned bindings[STARPU_NMAXWORKERS]; /* one thread of each core, as StarPU numbers them */
    bool crowded;                          /* another rank has one of these cores too */
    int device_ranks, device_rank;         /* among the node's ranks that see the same accelerators */
    uint32_t borrowed; /* the kinds of accelerator of which a lower rank has this one's too */
};

/* A blocking call of `comm`. The share lies inside the calling thread's affinity mask. */
yoke_status node_share_find(struct comm *comm, const struct device_choice *devices, struct node_share *share);
/* Sets `borrowed`. Leaves alone what the user has settled with StarPU's variables. */
void node_share_apply(struct node_share *share, struct starpu_conf *conf);

#endif
