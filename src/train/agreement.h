/* Checks that all ranks are in the same call, with the same arguments. */
#ifndef YOKE_SRC_TRAIN_AGREEMENT_H
#define YOKE_SRC_TRAIN_AGREEMENT_H

#include <yoke/runtime.h>

#include <stddef.h>
#include <stdint.h>

/* Every bit of the result depends on every bit of both, so it also serves as a random number. */
uint64_t fingerprint_add(uint64_t fingerprint, uint64_t word);
uint64_t fingerprint_bytes(uint64_t fingerprint, const void *bytes, size_t count);

#define FINGERPRINT(fingerprint, ...) \
    fingerprint_bytes(fingerprint, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}))

#define MAX_CLAIMS 5

struct claim {
    const char *what; /* in the plural */
    uint64_t fingerprint;
};

struct claims {
    const char *call;
    struct claim list[MAX_CLAIMS];
};

/* Collective. Fails on all ranks if `status` is a failure on any, or if their claims differ. `differing` may
 * be NULL, and gets the first claim that differs or else -1. */
yoke_status ranks_agree(yoke_runtime *runtime, yoke_status status, const struct claims *claims,
                        int *differing);

#endif
