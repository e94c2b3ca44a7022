/* Draws a trace, with the totals that `yoke trace` found, as SVG. */
#ifndef YOKE_APPS_TIMELINE_H
#define YOKE_APPS_TIMELINE_H

#include <yoke/yoke.h>

struct total {
    int64_t tasks;
    double busy_seconds;
};

struct trace_totals {
    double start_seconds, seconds; /* from the first task's start to the last one's end */
    struct total *workers, *kernels;
};

/* The tasks on one row for each worker, with the events above and a legend below. */
void write_timeline(const yoke_trace *trace, const struct trace_totals *totals, FILE *svg);

#endif
