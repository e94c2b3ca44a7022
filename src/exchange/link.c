/* Times all-reduces of growing size. MPI changes protocol with the size, so the times lie on no one line. */
#include "link.h"

#include <math.h>

enum { FEWEST_VALUES = 256, MOST_VALUES = 1 << 22, REPEATS = 3 };

/* Beyond this the latency no longer matters, and waiting would. */
static const double longest_probe_seconds = 0.25;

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

static void run(const struct link_probe *probe, struct allreduce *allreduce, yoke_exchange_layer array)
{
    allreduce_start(allreduce, &array, 1);
    while (!allreduce_progress(allreduce))
        comm_idle(probe->comm);
}

/* The slowest rank's best time. The first run only brings the ranks into step, and touches the memory. */
static yoke_fusion_timing time_message(const struct link_probe *probe, int64_t values)
{
    float best = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        const double start = probe->clock();
        run(probe, probe->sums, (yoke_exchange_layer){probe->zeros.values, values});
        if (repeat > 0)
            best = fminf(best, (float)(probe->clock() - start));
    }
    run(probe, probe->maxima, (yoke_exchange_layer){&best, 1});
    return (yoke_fusion_timing){link_sent_bytes(probe->comm->size, values), best};
}

/* The line through the first and last timings, kept plausible where noise hides the slope. */
static void fit_line(struct link *link)
{
    const yoke_fusion_timing *first = link->timings, *last = first + link->timing_count - 1;
    const double growth_seconds = fmax(last->seconds - first->seconds, fmax(last->seconds / 100, 1e-9));
    link->bytes_per_second = (last->bytes - first->bytes) / growth_seconds;
    link->latency_seconds = fmax(first->seconds - first->bytes / link->bytes_per_second, 0);
}

void link_measure(const struct link_probe *probe, struct link *link)
{
    link->timing_count = 0;
    bool is_enough = false;
    for (int64_t values = FEWEST_VALUES; !is_enough; values *= 2) {
        const yoke_fusion_timing timing =
            time_message(probe, values < probe->zeros.count ? values : probe->zeros.count);
        link->timings[link->timing_count++] = timing;
        is_enough = values >= probe->zeros.count ||
                    (link->timing_count > 1 && timing.seconds > longest_probe_seconds);
    }
    fit_line(link);
}
