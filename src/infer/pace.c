/* Learns a rank's time for each size of call, and gives a rank that seemed too slow another try. */
#include "pace.h"

#include <math.h>

/* Early tries mend a slow start. Those that fail grow rare, until they take about 1 % of the time. */
static const double least_patience = 2, most_patience = 200, patience_growth = 8;

/* A larger call says more of a smaller one than the reverse. */
static struct pace first_guess(const struct paces *paces, int size)
{
    for (int other = size + 1; other < PACES; other++)
        if (paces->by_size[other].is_used)
            return paces->by_size[other];
    if (size > 0 && paces->by_size[size - 1].is_used)
        return paces->by_size[size - 1];
    return (struct pace){.patience = least_patience, .is_used = true};
}

bool paces_choose(struct paces *paces, int64_t samples)
{
    if (samples == 0)
        return false;
    const int size = (63 - __builtin_clzll(samples)) / 3;
    const bool differs = current_pace(paces)->is_used && size != paces->current;
    if (!paces->by_size[size].is_used)
        paces->by_size[size] = first_guess(paces, size);
    paces->current = size;
    return differs;
}

struct offer pace_offer(const struct pace *pace, int64_t samples, uint64_t shapes)
{
    if (!cost_is_known(&pace->cost))
        return (struct offer){samples, .shapes = shapes};
    return (struct offer){samples, cost_fixed_seconds(&pace->cost), cost_item_seconds(&pace->cost), shapes};
}

void pace_learn(struct pace *pace, uint64_t shapes, struct timing timing)
{
    if (shapes != pace->shapes) /* until now, the old times were the best guess */
        pace->cost = (struct cost){0};
    pace->shapes = shapes;
    cost_learn(&pace->cost, &timing, 1);
    pace->patience = pace->is_retrying ? fmin(pace->patience * patience_growth, most_patience)
                                       : fmax(pace->patience / 2, least_patience);
    pace->idle_seconds = 0;
    pace->is_retrying = false;
}

/* The price halves until the rank gets a sample. If it is not the price that keeps the rank out, but that no
 * move is worth its messages, halving would go on until the rank seemed to need no time at all. */
void pace_sit_out(struct pace *pace, double round_seconds)
{
    if (!cost_is_known(&pace->cost) || cost_predict(&pace->cost, 1) < round_seconds / 2)
        return;
    pace->idle_seconds += round_seconds;
    if (pace->idle_seconds > pace->patience * cost_predict(&pace->cost, 1)) {
        pace->cost.latest.seconds /= 2;
        pace->idle_seconds = 0;
        pace->is_retrying = true;
    }
}
