/* Fits a fixed and a per-item cost to one device's chunk times, ignoring spikes and following drift. */
#ifndef YOKE_SCHEDULERS_COST_H
#define YOKE_SCHEDULERS_COST_H

#include <stdbool.h>
#include <stddef.h>

struct timing {
    double items, seconds; /* no items: no timing */
};

/* The line goes through the latest timing. Its slope comes from the most distant size that was timed. */
struct cost {
    struct timing latest, smallest, largest;
    double overhead_items; /* the fixed cost, in items */
    double suspect_ratio;  /* how much too slow the last round was, until a second one confirms it; else 0 */
};

bool cost_is_known(const struct cost *cost);
double cost_item_seconds(const struct cost *cost);
double cost_fixed_seconds(const struct cost *cost);
double cost_predict(const struct cost *cost, double items);

/* Learns from the chunks of one round. Reorders them. */
void cost_learn(struct cost *cost, struct timing *timings, size_t count);

/* The longest that `items` can take, whatever the fixed cost, given one timing. */
double timing_upper_bound(struct timing timing, double items);

#endif
