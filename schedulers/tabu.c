/* Tabu search for the CPU share with the least elapsed time, one real iteration at a time.
 *
 * Measure the incumbent, then its neighbours one step away that are not on the tabu list. Move to a better
 * one; when there is none, halve the step. Shares are whole numbers of blocks. */
#include "schedulers/tabu.h"

#include "schedulers/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_SAMPLES = 5, DRIFT_SAMPLES = 9 };
static const double wanted_error = 0.005; /* of a probe's time, relative */
static const double finest_step = 0.004;
static const double drift_threshold = 0.15;

struct score {
    double seconds, deviation; /* of one sample */
};

/* A median widened to the mean of all that lie near it: as deaf to spikes, and more precise. */
static struct score score_samples(const struct tabu_samples *samples)
{
    double values[TABU_MAX_SAMPLES], deviations[TABU_MAX_SAMPLES];
    memcpy(values, samples->seconds, samples->count * sizeof *values);
    const double median = lower_median(values, samples->count);
    for (int i = 0; i < samples->count; i++)
        deviations[i] = fabs(values[i] - median);
    const double reach = fmax(5 * lower_median(deviations, samples->count), 0.15 * median);

    double sum = 0, squares = 0;
    int kept = 0;
    for (int i = 0; i < samples->count; i++)
        if (fabs(values[i] - median) <= reach) {
            sum += values[i] - median;
            squares += (values[i] - median) * (values[i] - median);
            kept++;
        }
    const double variance = fmax(0, squares - sum * sum / kept) / fmax(1, kept - 1);
    return (struct score){median + sum / kept, sqrt(variance)};
}

static void move_to(yoke_tabu *tabu, int64_t share)
{
    tabu->current = share;
    tabu->samples.count = 0;
    tabu->migrating = true;
}

static void begin_search(yoke_tabu *tabu, int64_t share)
{
    /* A step is felt in proportion to the smaller side. */
    const double smaller_side = fmin(share, tabu->blocks - share) / tabu->blocks;
    tabu->step = fmax(1, round(fmin(0.1, fmax(0.02, 0.25 * smaller_side)) * tabu->blocks));
    tabu->direction = -1;
    tabu->streak = 0;
    tabu->probes = 0;
    tabu->settled = false;
    tabu->best = share;
    tabu->best_seconds = NAN;
    tabu->best_deviation = 0;
    tabu->best_samples = 1;
    move_to(tabu, share);
}

static bool is_candidate(const yoke_tabu *tabu, int64_t share)
{
    for (int i = 0; i < tabu->probes; i++)
        if (tabu->listed[i] == share)
            return false;
    return true;
}

static int64_t neighbour(const yoke_tabu *tabu, int direction)
{
    const int64_t share = tabu->best + direction * tabu->step;
    return share < 0 ? 0 : share > tabu->blocks ? tabu->blocks : share;
}

/* The next share to measure, or -1. */
static int64_t next_candidate(yoke_tabu *tabu)
{
    /* One side alone pays no transfers and shares no bandwidth, which no neighbour reveals. */
    const int64_t alone = 2 * tabu->best < tabu->blocks ? 0 : tabu->blocks;
    if (tabu->probes == 1 && is_candidate(tabu, alone))
        return alone;
    while (tabu->probes < TABU_MAX_PROBES && tabu->step >= fmax(1, finest_step * tabu->blocks)) {
        for (int side = 0; side < 2; side++, tabu->direction = -tabu->direction)
            if (is_candidate(tabu, neighbour(tabu, tabu->direction)))
                return neighbour(tabu, tabu->direction);
        tabu->step /= 2;
    }
    return -1;
}

/* Few samples can agree by luck, so the incumbent's scatter counts too. */
static double sample_deviation(const yoke_tabu *tabu, struct score score)
{
    return fmax(score.deviation, tabu->best_deviation);
}

static double difference_error(const yoke_tabu *tabu, struct score score)
{
    return sample_deviation(tabu, score) * sqrt(1.0 / tabu->samples.count + 1.0 / tabu->best_samples);
}

static void end_probe(yoke_tabu *tabu, struct score score)
{
    tabu->listed[tabu->probes++] = tabu->current;
    /* One side alone is simplest, so leaving it takes more than a lucky measurement. */
    const bool is_alone = tabu->best == 0 || tabu->best == tabu->blocks;
    const bool better =
        !(score.seconds + (is_alone ? 2 * difference_error(tabu, score) : 0) >= tabu->best_seconds);
    tabu->streak = better && tabu->probes > 2 ? tabu->streak + 1 : 0;
    if (better) {
        tabu->best = tabu->current;
        tabu->best_seconds = score.seconds;
        tabu->best_deviation = score.deviation;
        tabu->best_samples = tabu->samples.count;
    }
    if (tabu->streak >= 3) /* the start was far off */
        tabu->step *= 2;

    const int64_t candidate = next_candidate(tabu);
    tabu->settled = candidate < 0;
    move_to(tabu, tabu->settled ? tabu->best : candidate);
}

/* A probe that is plainly worse ends at once; a close one goes on until its time is known well. */
static bool continue_search(yoke_tabu *tabu)
{
    const int count = tabu->samples.count;
    if (count < 2)
        return false;
    const struct score score = score_samples(&tabu->samples);
    const bool hopeless = score.seconds > 1.5 * tabu->best_seconds;
    const bool worse = score.seconds - tabu->best_seconds > 2.5 * difference_error(tabu, score);
    const bool precise =
        sample_deviation(tabu, score) / sqrt(count) <= wanted_error * score.seconds * fmin(1, count / 20.0);
    if (!hopeless && count < TABU_MAX_SAMPLES && (count < MIN_SAMPLES || !(worse || precise)))
        return false;
    end_probe(tabu, score);
    return true;
}

static bool watch_for_drift(yoke_tabu *tabu)
{
    if (tabu->samples.count < DRIFT_SAMPLES)
        return false;
    const struct score score = score_samples(&tabu->samples);
    tabu->samples.count = 0;
    if (fabs(score.seconds - tabu->best_seconds) <=
        fmax(drift_threshold * tabu->best_seconds, 4 * score.deviation / sqrt(DRIFT_SAMPLES)))
        return false;
    tabu->restarts++;
    begin_search(tabu, tabu->best);
    return true;
}

void tabu_start(yoke_tabu *tabu, double alpha, int64_t blocks)
{
    tabu->blocks = blocks;
    begin_search(tabu, llround(alpha * blocks));
}

void tabu_resume(yoke_tabu *tabu, double alpha, int64_t blocks, double seconds)
{
    tabu_start(tabu, alpha, blocks);
    tabu->settled = true;
    tabu->best_seconds = seconds;
}

yoke_status yoke_tabu_create(double alpha, int64_t blocks, yoke_tabu **tabu)
{
    if (!tabu || !(alpha >= 0 && alpha <= 1) || blocks < 1 || blocks > TABU_MAX_BLOCKS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a Tabu search needs a share in 0..1 (not %g) of 1 to 2^50 blocks",
                         alpha);
    if (!(*tabu = calloc(1, sizeof **tabu)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a Tabu search");
    tabu_start(*tabu, alpha, blocks);
    return YOKE_OK;
}

void yoke_tabu_destroy(yoke_tabu *tabu)
{
    free(tabu);
}

double yoke_tabu_alpha(const yoke_tabu *tabu)
{
    return (double)tabu->current / tabu->blocks;
}

bool yoke_tabu_record(yoke_tabu *tabu, double seconds)
{
    if (!(seconds > 0 && isfinite(seconds)))
        return false;
    if (tabu->migrating) { /* this iteration also moved blocks to their new owners */
        tabu->migrating = false;
        return false;
    }
    tabu->samples.seconds[tabu->samples.count++] = seconds;
    return tabu->settled ? watch_for_drift(tabu) : continue_search(tabu);
}

yoke_tabu_progress yoke_tabu_get_progress(const yoke_tabu *tabu)
{
    return (yoke_tabu_progress){.settled = tabu->settled,
                                .probes = tabu->probes,
                                .restarts = tabu->restarts,
                                .best_alpha = (double)tabu->best / tabu->blocks,
                                .best_seconds = tabu->best_seconds};
}
