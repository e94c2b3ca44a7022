/* Shares a node's cores and accelerators out among its ranks. Every rank computes the same answer. */
#include "allot.h"

static bool overlap(const struct cpu_mask *a, const struct cpu_mask *b)
{
    struct cpu_mask both;
    CPU_AND_S(sizeof both.words, both.words, a->words, b->words);
    return mask_count(&both) > 0;
}

/* Takes one in `claimants` of the free cores, rounded up, or else the core with the fewest users. */
static struct cpu_mask take_share(const struct cpu_mask *allowed, int claimants, unsigned short *users)
{
    int free_cores = 0, quietest = -1;
    for (int core = 0; core < MASK_BITS; core++)
        if (mask_has(allowed, core)) {
            free_cores += users[core] == 0;
            if (quietest < 0 || users[core] < users[quietest])
                quietest = core;
        }
    struct cpu_mask share = {0};
    int wanted = free_cores > 0 ? (free_cores + claimants - 1) / claimants : 1;
    for (int core = quietest; wanted > 0; core++)
        if (core == quietest || (mask_has(allowed, core) && users[core] == 0)) {
            mask_add(&share, core);
            users[core]++;
            wanted--;
        }
    return share;
}

bool allot_cores(struct cpu_mask *cores, int ranks, int rank)
{
    unsigned short users[MASK_BITS] = {0};
    /* Ranks with less choice go first. A share is no wider than its mask, so it is not served again. */
    for (int width = 1, next; width <= MASK_BITS; width = next) {
        next = MASK_BITS + 1;
        for (int taker = 0; taker < ranks; taker++) {
            const int own_width = mask_count(&cores[taker]);
            if (own_width > width && own_width < next)
                next = own_width;
            if (own_width != width)
                continue;
            int claimants = 1;
            for (int later = taker + 1; later < ranks; later++)
                claimants += mask_count(&cores[later]) == width && overlap(&cores[later], &cores[taker]);
            cores[taker] = take_share(&cores[taker], claimants, users);
        }
    }
    for (int core = 0; core < MASK_BITS; core++)
        if (mask_has(&cores[rank], core) && users[core] > 1)
            return true;
    return false;
}

struct device_range allot_devices(int devices, int ranks, int rank)
{
    const int first = devices * rank / ranks, end = devices * (rank + 1) / ranks;
    return (struct device_range){first, end > first ? end - first : devices > 0,
                                 devices > 0 && rank > 0 && devices * (rank - 1) / ranks == first &&
                                     devices < ranks};
}
