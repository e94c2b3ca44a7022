/* The inside of a Tabu search, so that the plugin can embed one. Shares count the CPUs' blocks. */
#ifndef YOKE_SCHEDULERS_TABU_H
#define YOKE_SCHEDULERS_TABU_H

#include <yoke/ratio.h>

enum { TABU_MAX_PROBES = 12, TABU_MAX_SAMPLES = 48 };
#define TABU_MAX_BLOCKS (INT64_C(1) << 50)

struct tabu_samples {
    double seconds[TABU_MAX_SAMPLES];
    int count;
};

struct yoke_tabu {
    int64_t blocks; /* 0: not started */
    int64_t current, best, step;
    int direction, streak;
    double best_seconds, best_deviation;
    int best_samples;
    int64_t listed[TABU_MAX_PROBES];
    int probes, restarts;
    bool settled, migrating;
    struct tabu_samples samples; /* at `current` */
};

void tabu_start(yoke_tabu *tabu, double alpha, int64_t blocks);

/* Starts settled, on an earlier run's result, which stands for as long as iterations take `seconds`. */
void tabu_resume(yoke_tabu *tabu, double alpha, int64_t blocks, double seconds);

#endif
