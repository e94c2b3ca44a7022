/* What a named split has learned, and the plans that follow from it. Needs the engine's lock. */
#ifndef YOKE_SCHEDULERS_LEARNER_H
#define YOKE_SCHEDULERS_LEARNER_H

#include "schedulers/cut.h"
#include "schedulers/tabu.h"

enum { SPLIT_NAME_SIZE = 160 };

enum reason {
    REASON_NONE,
    REASON_FIXED,
    REASON_PINNED,
    REASON_ONE_DEVICE,
    REASON_PROBING,
    REASON_EQUAL_FINISH,
    REASON_TABU
};

struct device_history {
    struct cost cost;
    bool is_warm;        /* it has run a chunk in this process, so it has compiled its kernels */
    int probes;          /* rounds in which it got work only to be timed */
    double idle_seconds; /* of rounds, since it was last timed */
};

struct learner {
    char name[SPLIT_NAME_SIZE];
    struct layout layout;
    bool uses_tabu;
    bool is_active; /* its policy is still running */
    struct learner *next_active;

    struct device_history devices[MAX_DEVICES];
    double team_efficiency;
    int fitted_rounds; /* in a row, of the same size */
    yoke_tabu tabu;
    int64_t rounds;

    /* The latest plan. */
    int64_t items;
    double alpha, planned_at;
    enum reason reason;
};

/* The name and layout must be set. Recalls earlier runs. */
void learner_activate(struct learner *learner, bool uses_tabu);

/* Leaves what it learned in the state and the report. */
void learner_retire(struct learner *learner);
void learners_retire_all(void);

/* Appends the chunks to an empty round. Returns false if memory is short. */
bool learner_plan(struct learner *learner, struct round *round, int64_t items);

void learner_learn(struct learner *learner, struct round *round);

#endif
