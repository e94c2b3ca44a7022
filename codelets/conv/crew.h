/* What the workers keep between tasks: for a network, and for its layers at one frame size. */
#ifndef YOKE_CODELETS_CONV_CREW_H
#define YOKE_CODELETS_CONV_CREW_H

#include "memory.h"

#include <starpu.h>

#include <pthread.h>

/* A worker that is not StarPU's: the host, when an accelerator's thread stands in for a core. */
#define STAND_IN STARPU_NMAXWORKERS

/* All that one pass needs in one place. */
struct workspace {
    struct buffer scratch, gradient, inputs, targets, outputs, input_gradient;
};

struct conv_worker {
    const struct conv_backend *backend; /* NULL: not in the crew */
    int place;
    struct workspace workspace;
    struct buffer staging; /* on the host */

    struct accelerator *accelerator; /* NULL on a core, like the rest */
    int64_t memory_floats, max_buffer_floats;
    int64_t resident_floats; /* of data sets */
};

struct crew {
    struct conv_worker workers[STAND_IN + 1]; /* by StarPU's id */
    int places;
    /* For passes that last from one task to another: held[pass * places + place]. */
    struct workspace *held;
    int64_t held_passes;

    struct twins parameters;
    int64_t version; /* of the parameters, from 1 */
};

/* Some or all of a network's layers, at one frame size. */
struct sized_stack {
    struct conv_stack stack;
    int64_t first_parameter;             /* in the network; the stack's own count from here */
    int64_t input_floats, output_floats; /* of a sample */
    struct conv_station stations[STAND_IN + 1];
    struct scratch_size {
        int64_t samples, floats;
    } scratch_sizes[STAND_IN][2]; /* each station's latest, by whether the pass is learning */
    struct {
        struct buffer buffer;
        int64_t version;
    } packed[MAX_PLACES];
    int64_t pass_samples[MAX_PLACES][2]; /* the most at a time, by whether the pass is learning */
    pthread_mutex_t packing;             /* on the host */
};

/* Inputs and targets, which an accelerator keeps if it has room. */
struct conv_data {
    struct mirror inputs, targets;
    bool is_streamed[MAX_PLACES];
};

yoke_status crew_reserve_held(struct crew *crew, int64_t passes);
/* Sets pass_samples, once the workers are open. */
void crew_size_passes(const struct crew *crew, struct sized_stack *sized);

/* The rest run on the worker's own thread, if it is an accelerator's. */
yoke_status worker_open(struct crew *crew, int id);
void worker_close(struct crew *crew, int id);

yoke_status station_open(struct crew *crew, struct sized_stack *sized, int id);
/* Opens it, and packs the current parameters unless the place has them. */
yoke_status station_prepare(struct crew *crew, struct sized_stack *sized, int id);
int64_t station_scratch_floats(struct sized_stack *sized, int id, int64_t samples, bool learning);
void station_close(struct crew *crew, struct sized_stack *sized, int id);

/* Uploads the data if need be; false if they do not fit, so that each pass must bring its own samples. */
bool data_is_resident(struct conv_data *data, struct conv_worker *worker);
void data_release(struct conv_data *data, struct conv_worker *worker);

#endif
