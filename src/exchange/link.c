/* Times all-reduces of growing size, and then looks closer wherever the cost jumps.
 *
 * MPI changes protocol with the size, so the times lie on no one line, and a planner is drawn to just those
 * sizes whose cost it underrates. Every decision here rests on numbers that all ranks share. */
#include "link.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_VALUES = 64, MOST_VALUES = 1 << 22 };

/* Beyond this the latency no longer matters, and waiting would. */
static const double longest_probe_seconds = 0.25;
/* The closer look stops at this error, relative to the message's time, or when it has taken so long. */
static const double close_enough = 0.002, closer_look_seconds = 1;

struct point {
    int64_t values;
    double seconds, noise_seconds;
    double doubt; /* the relative error to expect from here to the next point */
};

struct survey {
    const struct link_probe *probe;
    double spent_seconds;
    int count;
    struct point points[MAX_TIMINGS];
};

int64_t link_probe_values(int64_t largest_message)
{
    if (largest_message < 2L * FEWEST_VALUES)
        return 2L * FEWEST_VALUES;
    return largest_message < MOST_VALUES ? largest_message : MOST_VALUES;
}

double link_sent_bytes(int ranks, int64_t values)
{
    return 2.0 * (ranks - 1) / ranks * (double)values * sizeof(float);
}

static float time_allreduce(const struct link_probe *probe, struct allreduce *allreduce,
                            yoke_exchange_layer array)
{
    const double start = probe->clock();
    allreduce_start(allreduce, &array, 1);
    while (!allreduce_progress(allreduce))
        comm_idle(probe->comm);
    return (float)(probe->clock() - start);
}

/* The slowest rank's better time of two. A run before them brings the ranks into step and touches the memory.
 */
static struct point measure_point(struct survey *survey, int64_t values)
{
    const struct link_probe *probe = survey->probe;
    float runs[3];
    for (int run = 0; run < 3; run++)
        runs[run] = time_allreduce(probe, probe->sums, (yoke_exchange_layer){probe->zeros.values, values});
    float shared[] = {fminf(runs[1], runs[2]), fabsf(runs[1] - runs[2]), runs[0] + runs[1] + runs[2]};
    time_allreduce(probe, probe->maxima, (yoke_exchange_layer){shared, LINK_SHARED_VALUES});
    survey->spent_seconds += shared[2];
    return (struct point){values, shared[0], shared[1], .doubt = 1};
}

static void measure_doubling_sizes(struct survey *survey)
{
    const int64_t largest = survey->probe->zeros.count;
    bool is_enough = false;
    for (int64_t values = FEWEST_VALUES; !is_enough; values *= 2) {
        const struct point point = measure_point(survey, values < largest ? values : largest);
        survey->points[survey->count++] = point;
        is_enough = values >= largest || (survey->count > 1 && point.seconds > longest_probe_seconds);
    }
}

/* Of the sizes that a run of layers can have, the nearest to the middle of the gap; 0 if none is inside. */
static int64_t size_within(const struct link_probe *probe, int64_t low, int64_t high)
{
    const int64_t middle = (low + high) / 2;
    int64_t nearest = 0, size = 0;
    for (int64_t first = 0, end = 0; end < probe->layer_count || size > middle;) {
        size += size > middle ? -probe->layers[first++].count : probe->layers[end++].count;
        if (size > low && size < high && llabs(size - middle) < llabs(nearest - middle))
            nearest = size;
    }
    return nearest;
}

/* The point before the gap with the most doubt for the time that a probe there would take; else NULL. */
static struct point *most_doubtful(struct survey *survey)
{
    struct point *found = NULL;
    for (struct point *point = survey->points; point < survey->points + survey->count - 1; point++)
        if (point->doubt > close_enough &&
            (!found || point->doubt * found->seconds > found->doubt * point->seconds))
            found = point;
    return found;
}

/* How far the new point is off the line between its neighbours is the doubt on both sides of it. */
static void split_gap(struct survey *survey, struct point *below, int64_t values)
{
    struct point *above = below + 1, point = measure_point(survey, values);
    const double share = (double)(values - below->values) / (double)(above->values - below->values);
    const double error = fabs(point.seconds - below->seconds - share * (above->seconds - below->seconds));
    const double noise = point.noise_seconds + below->noise_seconds + above->noise_seconds;
    point.doubt = below->doubt = error > noise ? error / point.seconds : 0;
    memmove(above + 1, above, (survey->points + survey->count++ - above) * sizeof *above);
    *above = point;
}

static void look_closer(struct survey *survey)
{
    survey->spent_seconds = 0;
    for (struct point *below; survey->count < MAX_TIMINGS && survey->spent_seconds < closer_look_seconds &&
                              (below = most_doubtful(survey));) {
        const int64_t values = size_within(survey->probe, below[0].values, below[1].values);
        if (values > 0)
            split_gap(survey, below, values);
        else
            below->doubt = 0;
    }
}

static double slope(const yoke_fusion_timing *from, const yoke_fusion_timing *to)
{
    return (to->seconds - from->seconds) / (to->bytes - from->bytes);
}

/* The bandwidth is that of the largest messages, kept plausible where noise hides the slope. */
static void fit_line(struct link *link)
{
    const yoke_fusion_timing *first = link->timings, *last = first + link->timing_count - 1, *half = last - 1;
    while (half > first && half->bytes > last->bytes / 2)
        half--;
    const double least = fmax(slope(first, last) / 2, fmax(last->seconds / 100, 1e-9) / last->bytes);
    link->bytes_per_second = 1 / fmax(slope(half, last), least);
    link->latency_seconds = fmax(first->seconds - first->bytes / link->bytes_per_second, 0);
}

void link_measure(const struct link_probe *probe, struct link *link)
{
    struct survey survey = {.probe = probe};
    measure_doubling_sizes(&survey);
    look_closer(&survey);
    link->timing_count = survey.count;
    for (int i = 0; i < survey.count; i++)
        link->timings[i] = (yoke_fusion_timing){link_sent_bytes(probe->comm->size, survey.points[i].values),
                                                survey.points[i].seconds};
    fit_line(link);
}
