/* Seeded random numbers (SplitMix64), in streams that do not depend on one another. */
#ifndef YOKE_HEAT_RANDOM_H
#define YOKE_HEAT_RANDOM_H

#include <math.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Stream `index` of `parent`. */
static inline struct random random_stream(struct random parent, uint64_t index)
{
    struct random mixed = {random_bits(&parent) ^ index};
    return (struct random){random_bits(&mixed)};
}

/* From `low` up to, but not including, `high`. */
static inline double random_between(struct random *random, double low, double high)
{
    return low + (high - low) * (random_bits(random) >> 11) * 0x1p-53;
}

static inline int64_t random_below(struct random *random, int64_t count)
{
    return (int64_t)(random_bits(random) % count);
}

static inline double random_normal(struct random *random)
{
    const double radius = sqrt(-2 * log(1 - random_between(random, 0, 1)));
    return radius * cos(random_between(random, 0, 2 * M_PI));
}

#endif
