/* Shares a node's cores and accelerators out among its ranks. Every rank computes the same answer. */
#ifndef YOKE_SRC_ALLOT_H
#define YOKE_SRC_ALLOT_H

#include <sched.h>
#include <stdbool.h>

/* A set of cores or of hardware threads, up to 8192. */
struct cpu_mask {
    cpu_set_t words[8];
};

static inline bool mask_has(const struct cpu_mask *mask, int index)
{
    return CPU_ISSET_S(index, sizeof mask->words, mask->words);
}

static inline void mask_add(struct cpu_mask *mask, int index)
{
    CPU_SET_S(index, sizeof mask->words, mask->words);
}

static inline int mask_count(const struct cpu_mask *mask)
{
    return CPU_COUNT_S(sizeof mask->words, mask->words);
}

enum { MASK_BITS = 8 * sizeof(struct cpu_mask) };

/* Narrows each rank's set of allowed cores to its share. Ranks have a core in common only if one of them
 * would otherwise have none. Returns whether `rank` has. */
bool allot_cores(struct cpu_mask *cores, int ranks, int rank);

/* A run of consecutive devices, and one at least: with fewer devices than ranks, neighbours share one. */
struct device_range {
    int first, count;
    bool is_borrowed; /* the rank before has it too */
};

struct device_range allot_devices(int devices, int ranks, int rank);

#endif
