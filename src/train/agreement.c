/* Checks that all ranks are in the same call, with the same arguments. */
#include "agreement.h"

#include "src/comm/comm.h"
#include "src/runtime/runtime.h"

/* SplitMix64 (Steele, Lea and Flood, 2014): output number `word` of the stream that `fingerprint` seeds. */
uint64_t fingerprint_add(uint64_t fingerprint, uint64_t word)
{
    uint64_t x = fingerprint + (word + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* Each word is mixed with its position and the results are added, so that no word waits for the one before.
 */
uint64_t fingerprint_bytes(uint64_t fingerprint, const void *bytes, size_t count)
{
    uint64_t sum = count, word;
    size_t at = 0;
    for (; at + sizeof word <= count; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        sum += fingerprint_add(word, at);
    }
    for (; at < count; at++)
        sum += fingerprint_add(((const unsigned char *)bytes)[at], at);
    return fingerprint_add(fingerprint, sum);
}

yoke_status ranks_agree(yoke_runtime *runtime, yoke_status status, const struct claims *claims,
                        int *differing)
{
    struct comm *comm = runtime_comm(runtime);
    if (differing)
        *differing = -1;
    if (comm->size == 1)
        return status;
    /* The ranks agree on x if the greatest x is minus the greatest -x. Entry 0 is the call. */
    double bounds[1 + MAX_CLAIMS][2];
    for (int i = 0; i <= MAX_CLAIMS; i++) {
        const uint64_t fingerprint =
            i ? claims->list[i - 1].fingerprint : fingerprint_bytes(0, claims->call, strlen(claims->call));
        bounds[i][0] = (double)(fingerprint % ((uint64_t)1 << 53));
        bounds[i][1] = -bounds[i][0];
    }
    if (status == YOKE_OK)
        status = comm_reduce(comm, bounds[0], 2 * (1 + MAX_CLAIMS), YOKE_MAX);
    if (status != YOKE_OK)
        return comm_finish(comm, status);

    if (bounds[0][0] != -bounds[0][1])
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "this rank called %s, but another made a different call: give all the same options",
                         claims->call);
    for (int i = 0; i < MAX_CLAIMS; i++)
        if (bounds[i + 1][0] != -bounds[i + 1][1]) {
            if (differing)
                *differing = i;
            return YOKE_FAIL(YOKE_ERROR_INPUT, "the ranks were given different %s (in %s)",
                             claims->list[i].what, claims->call);
        }
    return YOKE_OK;
}
