/* Draws time against the CPU share, as SVG. */
#ifndef YOKE_BENCH_SIMULATE_PLOT_H
#define YOKE_BENCH_SIMULATE_PLOT_H

#include "bench/simulate/launch.h"

struct panel {
    char title[64];
    struct calls sweep; /* at fixed shares */
    int points;
    double learned_alpha, learned_seconds, paper_alpha;
};

bool write_plot(const char *path, const struct panel *panels, int count);

#endif
