/* What a rank has learned of its own time in a job's calls, apart for calls of very different sizes: a small
 * call's time is mostly noise, which a large one would multiply. */
#ifndef YOKE_SRC_INFER_PACE_H
#define YOKE_SRC_INFER_PACE_H

#include "shares.h"

#include "schedulers/cost.h"

/* Of the calls whose samples, on all ranks, lie between two powers of 8. */
struct pace {
    struct cost cost;    /* from the start of a round to this rank's last result */
    uint64_t shapes;     /* of the samples that were timed */
    double idle_seconds; /* of rounds, since it was last timed */
    double patience;     /* it asks for another try after this many times a sample's time */
    bool is_retrying;
    /* These are the same on all ranks. */
    bool is_used;
    int pilots_run;
};

enum { PACES = 21 };

struct paces {
    struct pace by_size[PACES];
    int current;
};

static inline struct pace *current_pace(struct paces *paces)
{
    return &paces->by_size[paces->current];
}

/* Makes the pace of a call of so many samples current, and says whether the offers must be made again. */
bool paces_choose(struct paces *paces, int64_t samples);
struct offer pace_offer(const struct pace *pace, int64_t samples, uint64_t shapes);
void pace_learn(struct pace *pace, uint64_t shapes, struct timing timing);
/* After a round of which this rank got nothing. */
void pace_sit_out(struct pace *pace, double round_seconds);

#endif
