/* Cuts a round's items into chunks. */
#ifndef YOKE_SCHEDULERS_CUT_H
#define YOKE_SCHEDULERS_CUT_H

#include "schedulers/round.h"

/* The devices that a split may use, and its limits. */
struct layout {
    yoke_split_options options;
    int devices;
    int workers[MAX_DEVICES];
    uint32_t where[MAX_DEVICES];
    int accelerator_workers;
    uint32_t accelerator_where;
};

void layout_read(struct layout *layout, const struct machine *machine, unsigned context);

int64_t layout_max_items(const struct layout *layout, int device);
bool layout_has_choice(const struct layout *layout);

/* These append to the round, and return false if memory is short. */

/* shares[device] items for each device: the CPUs' first, so that a new ratio moves few items. */
bool cut_shares(struct round *round, const struct layout *layout, const int64_t *shares, bool stays);

/* The CPUs get `cpu_items` under any policy, and the accelerators equal parts of the rest. */
bool cut_fixed(struct round *round, const struct layout *layout, int64_t items, int64_t cpu_items);

/* For a stock policy to place. */
bool cut_uniform(struct round *round, const struct layout *layout, int64_t items);

/* Whether there are enough items for cut_exploring. */
bool can_explore(const struct layout *layout, int64_t items);

/* Small probes for every device, then chunks of falling size for whichever proves suited to them. */
bool cut_exploring(struct round *round, const struct layout *layout, int64_t items);

#endif
