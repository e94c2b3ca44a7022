/* The chunks of one plan as the policy sees them: where each belongs, and how long its tasks took. */
#ifndef YOKE_SCHEDULERS_ROUND_H
#define YOKE_SCHEDULERS_ROUND_H

#include <yoke/split.h>

#include "schedulers/cost.h"
#include "schedulers/machine.h"

enum { NO_DEVICE = -1, SEVERAL_DEVICES = -2 };

/* A tagged task's sched_data points to its chunk's slot. */
struct slot {
    int64_t items;
    int device;     /* NO_DEVICE: whichever is suited first */
    uint32_t where; /* the kinds of worker that may run it */
    bool stays;     /* not to be taken over by another device */
    bool is_team;

    int tasks, started_tasks, finished_tasks;
    int ran_on;
    double seconds, started_at, finished_at;
};

struct round {
    yoke_chunk *chunks;
    struct slot *slots;
    int64_t count, capacity;

    struct cost costs[MAX_DEVICES];     /* that the plan assumed */
    struct timing fastest[MAX_DEVICES]; /* per item, in this round */
    int64_t unstarted[MAX_DEVICES];     /* of the chunks planned for each */
    int64_t open_items;                 /* in chunks with no device */
    int tasks_per_chunk;                /* the most seen in the last round */
    struct round *next_open;
};

/* Appends `pieces` chunks of nearly equal size, which go on from the last. False: no memory. */
bool round_add(struct round *round, int64_t items, int64_t pieces, int cores, struct slot model);
void round_free(struct round *round);

/* The rest need the engine's lock. Tags mean something only while their round is open. */
void round_open(struct round *round);
void round_close(struct round *round);

struct tag {
    struct round *round; /* NULL: the task is not tagged */
    struct slot *slot;
};

/* Other programs use sched_data too, so it is compared and never followed. */
struct tag round_find_tag(const struct starpu_task *task);

/* The time for one of the chunk's tasks; NaN if nothing is known of the device. */
double tag_estimate(struct tag tag, int device);

void tag_start(struct tag tag, int device, double now);
void tag_finish(struct tag tag, int device, double seconds, double now);

#endif
