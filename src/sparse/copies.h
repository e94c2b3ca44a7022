/* Finds an earlier copy of what was just appended to an array. A structured grid's slices mostly have one. */
#ifndef YOKE_SRC_SPARSE_COPIES_H
#define YOKE_SRC_SPARSE_COPIES_H

#include <stdint.h>
#include <string.h>

#define COPY_BITS 11

/* Start it as zeros. A newer run takes an older one's slot, so what is shared is mostly still in cache. */
struct copies {
    struct copy {
        uint32_t check;
        int32_t first, count;
    } slots[1 << COPY_BITS];
};

/* `count` elements, a multiple of 16 bytes, follow the array's first `*used`. Returns where they
 * stand: at an earlier copy, or else where they are, and then they count as used. */
static inline int32_t copies_keep(struct copies *copies, const char *array, int64_t size, int64_t *used,
                                  int32_t count)
{
    const char *run = array + *used * size;
    uint64_t hash = 0;
    for (int64_t byte = 0; byte < count * size; byte += 2 * sizeof hash) {
        uint64_t words[2];
        memcpy(words, run + byte, sizeof words);
        hash = (hash << 7 | hash >> 57) + (words[0] + 3 * words[1]);
    }
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    struct copy *slot = &copies->slots[hash >> (64 - COPY_BITS)];
    const uint32_t check = hash >> 16;
    if (slot->check != check || slot->count != count ||
        memcmp(array + slot->first * size, run, count * size) != 0) {
        *slot = (struct copy){check, (int32_t)*used, count};
        *used += count;
    }
    return slot->first;
}

#endif
