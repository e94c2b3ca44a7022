/* The two ways to find a split: equal finish times from fitted costs, and Tabu search on elapsed time.
 *
 * The policies call these functions; so may a program, on timings gathered from many ranks. They need no
 * StarPU, and callers that pass the same numbers get the same answers. */
#ifndef YOKE_RATIO_H
#define YOKE_RATIO_H

#include <yoke/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Identical workers. Each takes fixed_seconds + n * item_seconds for a chunk of n items. */
typedef struct yoke_alpha_device {
    double fixed_seconds, item_seconds;
    int workers;
    int64_t max_items;      /* the largest chunk; 0: no limit */
    int64_t team_items;     /* the workers share chunks rather than take fewer items each; 0: never */
    double team_efficiency; /* the part of their time that they then spend working; 0: all of it */
} yoke_alpha_device;

/* Shares out `items` so that the last device finishes as early as it can: shares[i] goes to devices[i].
 * `finish_seconds` may be NULL. */
YOKE_API yoke_status yoke_alpha_solve(const yoke_alpha_device *devices, int count, int64_t items,
                                      int64_t *shares, double *finish_seconds);

typedef struct yoke_tabu yoke_tabu;

/* Searches the CPU shares that are multiples of 1 / blocks, beginning near `alpha`. */
YOKE_API yoke_status yoke_tabu_create(double alpha, int64_t blocks, yoke_tabu **tabu);
YOKE_API void yoke_tabu_destroy(yoke_tabu *tabu);

/* The CPU share for the next iteration. */
YOKE_API double yoke_tabu_alpha(const yoke_tabu *tabu);

/* Records the elapsed time of an iteration that ran at yoke_tabu_alpha(). Keep calling it once the search has
 * settled: it begins again if the times drift. Returns whether the share or the phase changed. */
YOKE_API bool yoke_tabu_record(yoke_tabu *tabu, double seconds);

typedef struct yoke_tabu_progress {
    bool settled;
    int probes;                      /* the shares that the current search has measured */
    int restarts;                    /* searches begun because of drift */
    double best_alpha, best_seconds; /* the time is NaN until a probe has ended */
} yoke_tabu_progress;

YOKE_API yoke_tabu_progress yoke_tabu_get_progress(const yoke_tabu *tabu);

#ifdef __cplusplus
}
#endif

#endif
