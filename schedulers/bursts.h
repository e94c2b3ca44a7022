/* Finds the iterations of a program that does not mark them, so that hybrid-tabu can time them.
 *
 * A burst lasts while any of a kernel's tasks is ready or running. Bursts of one size are iterations. */
#ifndef YOKE_SCHEDULERS_BURSTS_H
#define YOKE_SCHEDULERS_BURSTS_H

#include "schedulers/tabu.h"

enum { BASELINE_BURSTS = 9 };

enum side { SIDE_EITHER, SIDE_CPU, SIDE_ACCELERATORS };

enum burst_phase {
    BURSTS_WATCHED,  /* tasks are placed one by one, until the bursts prove regular */
    BURSTS_SEARCHED, /* the search sets the share */
    BURSTS_LEFT      /* the search found nothing as good as placing them one by one */
};

struct bursts {
    enum burst_phase phase;
    int64_t usual_tasks;
    int repeats, misses;
    double baseline[BASELINE_BURSTS], baseline_seconds;
    yoke_tabu tabu;

    /* The current burst. */
    int64_t tasks, unfinished, sent_to_cpu, ran_on_cpu;
    double started_at;
};

/* Counts a ready task, and returns its side. `preferred` is where its data is. */
enum side bursts_add_task(struct bursts *bursts, enum side preferred, double now);

/* Returns whether the share or the phase changed. */
bool bursts_end_task(struct bursts *bursts, bool ran_on_cpu, double now);

/* Takes up an earlier run's result. */
void bursts_resume(struct bursts *bursts, int64_t tasks, double alpha, double seconds);

#endif
