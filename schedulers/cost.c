/* Fits a fixed and a per-item cost to one device's chunk times, ignoring spikes and following drift. */
#include "schedulers/cost.h"

#include <math.h>
#include <stdlib.h>

static const double jump = 1.25;        /* a larger change is a spike or a new speed, not noise */
static const double distinct_sizes = 2; /* closer sizes say too little about the slope */
static const double noise_gain = 0.5;
enum { CHUNKS_TO_TRUST = 3 }; /* the median of so many is no spike */

bool cost_is_known(const struct cost *cost)
{
    return cost->latest.items > 0;
}

double cost_item_seconds(const struct cost *cost)
{
    return cost->latest.seconds / (cost->latest.items + cost->overhead_items);
}

double cost_fixed_seconds(const struct cost *cost)
{
    return cost->overhead_items * cost_item_seconds(cost);
}

double cost_predict(const struct cost *cost, double items)
{
    return (items + cost->overhead_items) * cost_item_seconds(cost);
}

double timing_upper_bound(struct timing timing, double items)
{
    return timing.seconds * fmax(1, items / timing.items);
}

static double timing_lower_bound(struct timing timing, double items)
{
    return timing.seconds * fmin(1, items / timing.items);
}

static bool are_distinct(struct timing small, struct timing large)
{
    return small.items > 0 && large.items >= distinct_sizes * small.items;
}

static void fit_overhead(struct cost *cost)
{
    const bool from_below = are_distinct(cost->smallest, cost->latest);
    const struct timing small = from_below ? cost->smallest : cost->latest;
    const struct timing large = from_below ? cost->latest : cost->largest;
    if (!are_distinct(small, large))
        return;
    if (small.seconds > jump * large.seconds) { /* the small chunk's time was a spike */
        cost->smallest = cost->latest;
        return;
    }
    /* A flat line would promise any number of items for nothing, so the slope has a floor. */
    const double slope = fmax((large.seconds - small.seconds) / (large.items - small.items),
                              large.seconds / (16 * large.items));
    cost->overhead_items = fmax(0, large.seconds / slope - large.items);
}

static void keep_extremes(struct cost *cost, struct timing timing)
{
    if (cost->smallest.items == 0 || !are_distinct(cost->smallest, timing))
        cost->smallest = timing;
    if (!are_distinct(timing, cost->largest))
        cost->largest = timing;
}

static int compare_pace(const void *first, const void *second)
{
    const struct timing *a = first, *b = second;
    const double difference = a->seconds * b->items - b->seconds * a->items;
    return (difference > 0) - (difference < 0);
}

/* The median, by time per item, of the timings whose size is near `items`; `timings` is in that order. */
static struct timing median_near(const struct timing *timings, size_t count, double items, size_t *found)
{
    struct timing median = {0};
    size_t near = 0, behind = 0;
    for (size_t i = 0; i < count; i++) {
        if (fmax(timings[i].items / items, items / timings[i].items) >= distinct_sizes || near++ % 2)
            continue;
        while (fmax(timings[behind].items / items, items / timings[behind].items) >= distinct_sizes)
            behind++;
        median = timings[behind++];
    }
    *found = near;
    return median;
}

/* How many times too slow (above 1) or fast (below 1) a timing is, beyond what a wrong slope explains. */
static double surprise(const struct cost *cost, struct timing timing)
{
    const double most = timing_upper_bound(cost->latest, timing.items);
    const double least = timing_lower_bound(cost->latest, timing.items);
    return timing.seconds / fmin(most, fmax(least, timing.seconds));
}

/* Returns false if the timing is set aside. A spike only lengthens a time, so a short one is believed. */
static bool accept(struct cost *cost, struct timing timing, size_t chunks)
{
    const double ratio = cost_is_known(cost) ? surprise(cost, timing) : 1;
    const double suspect = cost->suspect_ratio;
    cost->suspect_ratio = 0;
    if (ratio > jump && chunks < CHUNKS_TO_TRUST) {
        if (suspect == 0) {
            cost->suspect_ratio = ratio;
            return false;
        }
        timing.seconds *= fmin(1, suspect / ratio); /* either of the two may be a spike as well */
    }

    if (ratio > jump || ratio < 1 / jump) {
        cost->smallest = cost->largest = (struct timing){0}; /* they were timed at another speed */
    } else if (cost_is_known(cost) && fabs(log(timing.items / cost->latest.items)) < log(jump)) {
        const double predicted = cost_predict(cost, timing.items);
        timing.seconds = predicted + noise_gain * (timing.seconds - predicted);
    }
    cost->latest = timing;
    keep_extremes(cost, timing);
    return true;
}

void cost_learn(struct cost *cost, struct timing *timings, size_t count)
{
    if (count == 0)
        return;
    double fewest = INFINITY, most = 0;
    for (size_t i = 0; i < count; i++) {
        fewest = fmin(fewest, timings[i].items);
        most = fmax(most, timings[i].items);
    }
    qsort(timings, count, sizeof *timings, compare_pace);
    size_t small_count, large_count;
    const struct timing small = median_near(timings, count, fewest, &small_count);
    const struct timing large = median_near(timings, count, most, &large_count);

    const bool large_is_spike = large.seconds > jump * timing_upper_bound(small, large.items);
    if (!(large_is_spike ? accept(cost, small, small_count) : accept(cost, large, large_count)))
        return;
    if (!large_is_spike && are_distinct(small, large))
        keep_extremes(cost, small);
    fit_overhead(cost);
}
