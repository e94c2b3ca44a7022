/* Decides how many samples each rank of a job computes. Every rank finds the same answer. */
#include "shares.h"

#include <math.h>
#include <stddef.h>

/* A guess that stands until the rank has been timed. */
#define CORES_LIKE_AN_ACCELERATOR 64
/* Moving samples must gain more than the noise of the timings, and than its messages take to start. */
#define LEAST_GAIN 1.03
#define MOVE_SECONDS 50e-6

int64_t shares_count_samples(const struct sharing *sharing)
{
    int64_t samples = 0;
    for (int rank = 0; rank < sharing->ranks; rank++)
        samples += sharing->offers[rank].samples;
    return samples;
}

static double guessed_cores(const struct member *member)
{
    return member->cores + member->emulated +
           CORES_LIKE_AN_ACCELERATOR * (member->accelerators - member->emulated);
}

/* The mean time of a sample on one core, judged from the ranks that have been timed. */
static double core_seconds(const struct sharing *sharing)
{
    double sum = 0, timed = 0;
    for (int rank = 0; rank < sharing->ranks; rank++) {
        sum += sharing->offers[rank].sample_seconds * guessed_cores(&sharing->members[rank]);
        timed += sharing->offers[rank].sample_seconds > 0;
    }
    return sum > 0 ? sum / timed : 1;
}

yoke_status shares_by_cost(struct sharing *sharing)
{
    const double on_a_core = core_seconds(sharing);
    double unmoved_seconds = 0;
    for (int rank = 0; rank < sharing->ranks; rank++) {
        const struct offer *offer = &sharing->offers[rank];
        const double cores = guessed_cores(&sharing->members[rank]);
        const double sample_seconds =
            offer->sample_seconds > 0 ? offer->sample_seconds : on_a_core / fmax(cores, 1);
        sharing->devices[rank] =
            (yoke_alpha_device){offer->fixed_seconds, sample_seconds, .workers = cores > 0};
        if (offer->samples > 0)
            unmoved_seconds =
                fmax(unmoved_seconds,
                     cores > 0 ? offer->fixed_seconds + offer->samples * sample_seconds : INFINITY);
    }
    YOKE_TRY(yoke_alpha_solve(sharing->devices, sharing->ranks, shares_count_samples(sharing),
                              sharing->shares, &sharing->finish_seconds));
    if (unmoved_seconds < LEAST_GAIN * sharing->finish_seconds + MOVE_SECONDS)
        for (int rank = 0; rank < sharing->ranks; rank++)
            sharing->shares[rank] = sharing->offers[rank].samples;
    return YOKE_OK;
}

static yoke_status share_equally(const struct sharing *sharing, bool on_cores, int64_t samples,
                                 int64_t *shares)
{
    for (int rank = 0; rank < sharing->ranks; rank++) {
        const struct member *member = &sharing->members[rank];
        sharing->devices[rank] = (yoke_alpha_device){
            .item_seconds = 1, .workers = on_cores ? member->cores : member->accelerators};
        shares[rank] = 0;
    }
    return samples > 0 ? yoke_alpha_solve(sharing->devices, sharing->ranks, samples, shares, NULL) : YOKE_OK;
}

yoke_status shares_by_alpha(const struct sharing *sharing, double alpha)
{
    const int64_t samples = shares_count_samples(sharing), cpu_samples = llround(alpha * samples);
    YOKE_TRY(share_equally(sharing, true, cpu_samples, sharing->cpu_shares));
    YOKE_TRY(share_equally(sharing, false, samples - cpu_samples, sharing->shares));
    for (int rank = 0; rank < sharing->ranks; rank++)
        sharing->shares[rank] += sharing->cpu_shares[rank];
    return YOKE_OK;
}
