/* Follows a solve's residual: live on a terminal, and afterwards as an SVG plot. */
#ifndef YOKE_APPS_CONVERGENCE_H
#define YOKE_APPS_CONVERGENCE_H

#include <yoke/solver.h>

struct residual_point {
    int64_t iteration;
    double residual;
};

struct convergence {
    double rtol;
    bool keep_points;
    double shown_at_seconds;
    struct residual_point *points; /* the caller frees them */
    int64_t count, capacity;
    bool out_of_memory;
};

/* A solver's monitor, whose context is a struct convergence. */
void convergence_monitor(void *context, int64_t iteration, double relative_residual);
yoke_status convergence_plot(const struct convergence *convergence, const char *title,
                             const yoke_solve_report *report, const char *path);

#endif
