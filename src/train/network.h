/* The network and the data set, as the rest of src/train sees them. */
#ifndef YOKE_SRC_TRAIN_NETWORK_H
#define YOKE_SRC_TRAIN_NETWORK_H

#include <yoke/split.h>
#include <yoke/train.h>

#include "agreement.h"
#include "layers.h"

#include "codelets/conv/codelets.h"
#include "src/runtime/runtime.h"

/* Kinds of work whose costs are learned apart. */
enum work { FORWARD_WORK, LEARNING_WORK, PIPELINE_WORK, WORKS };

/* A range of the layers at one frame size, ready to run. */
struct sizing {
    struct sized_stack sized;
    int64_t height, width; /* of the network's inputs */
    struct range layers;
    double multiply_adds; /* of a sample, forward */
    yoke_split *splits[WORKS];
    struct sizing *older;
    struct conv convs[];
};

struct yoke_network {
    yoke_runtime *runtime;
    yoke_network_options options;
    yoke_network_report report;
    int cores, accelerators; /* the workers that get samples */
    uint32_t where;          /* their kinds */
    bool has_fixed_share;

    struct crew crew;
    struct sizing *sizings; /* the latest used first */
    struct piece *pieces;
    int64_t piece_capacity;

    int64_t parameters;
    uint64_t fingerprint; /* of the parameters when they were last set, and the steps since */
    int depth;
    yoke_layer layers[];
};

struct yoke_dataset {
    yoke_network *network;
    struct conv_data data;
    int64_t samples, height, width;
    uint64_t fingerprint;
};

/* All of these go between yoke_runtime_begin and _end. */

/* Calls `run` for each worker of the crew: an accelerator's on its own thread, and the cores' on this one. */
typedef yoke_status chore(struct crew *crew, int worker, void *context);
yoke_status on_each_worker(yoke_network *network, chore *run, void *context);

/* Makes the host's copies current. The list ends with NULL. */
yoke_status network_fetch(yoke_network *network, struct mirror *const *mirrors);
yoke_status network_fetch_parameters(yoke_network *network);
/* Frees every copy. The list ends with NULL. */
void network_release(yoke_network *network, struct mirror *const *mirrors);
/* The `next` twin, written in `place`, becomes the parameters. */
void network_advance(yoke_network *network, int place);
/* Makes `fingerprint` that of the parameters as they are now, on the host. */
void network_take_fingerprint(yoke_network *network);
/* ranks_agree, after adding claims on the layers and the parameters in the last two entries. */
yoke_status network_agree(yoke_network *network, yoke_status status, struct claims *claims);

/* The result lasts until several other sizes have been asked for. */
yoke_status sizing_find(yoke_network *network, int64_t height, int64_t width, struct range layers,
                        struct sizing **sizing);
void sizings_close(yoke_network *network);

#endif
