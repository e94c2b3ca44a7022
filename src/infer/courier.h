/* Carries one round's samples to the ranks that compute them, and their results back. */
#ifndef YOKE_SRC_INFER_COURIER_H
#define YOKE_SRC_INFER_COURIER_H

#include "engine.h"
#include "workgroups.h"

#include "src/comm/comm.h"

/* In a round a rank either gives samples or takes them. Either way they follow those that it keeps. */
struct courier {
    struct comm *comm;
    int tag;

    const struct samples *samples;
    bool takes;
    struct parcel *parcels;
    int64_t parcel_count;
    int64_t requested, arrived, returned; /* parcels; the last are those before the first that is not */
    int64_t collected;                    /* the engine's count when results were last looked for */
    struct comm_request *sends, *receives;
};

/* Only gets memory, so that the ranks can agree that all have it. Clear the courier even after a failure. */
yoke_status courier_prepare(struct courier *courier, const struct samples *samples, int64_t kept, bool takes,
                            const struct move *moves, int move_count);
void courier_start(struct courier *courier);
/* Moves the inputs on, and returns how many of the samples are here to be computed. */
int64_t courier_fetch(struct courier *courier);
/* Whether this rank's inputs have all come, or gone. */
bool courier_has_delivered(struct courier *courier);
/* Moves the results on, and says whether all messages have ended. */
bool courier_return(struct courier *courier, struct engine *engine);
void courier_clear(struct courier *courier);

#endif
