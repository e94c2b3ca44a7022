/* Prints GradReduce against the other ways of exchanging gradients, on simulated clusters. */
#include "bench/exchange/cluster.h"

#include <math.h>

struct tally {
    int cases, met;
    bool has_failed;
};

static void compare_on(struct cluster_job job, struct tally *tally)
{
    const struct network network = make_network(job.network);
    const struct outcome outcome = run_cluster(job);
    const double ours = outcome.seconds[GRADREDUCE], best = outcome.seconds[best_baseline(&outcome)];
    printf("%-9s %4d %5d %8.3f | %8.3f %8d %+8.2f%% |", network.name, job.fabric.gigabits_per_second,
           job.ranks, 1e3 * backward_seconds(&network, fast_gpu, job.batch, network.count), 1e3 * ours,
           outcome.messages[GRADREDUCE], 100 * prediction_error(&outcome));
    for (int rule = GRADREDUCE + 1; rule < RULES; rule++)
        printf(" %11.4f", outcome.seconds[rule] / ours);
    puts(meets_targets(&outcome) ? "" : "  missed");
    tally->cases++;
    tally->met += meets_targets(&outcome);
    tally->has_failed |= isnan(ours) || isnan(best);
}

static void compare_rules(struct tally *tally)
{
    printf(
        "\nGradient exchange, simulated: from the start of the backward pass to the last sum.\n"
        "Each rank has %d samples, a GPU of %g TFLOP/s with %g us a kernel, and its own link to a switch.\n"
        "Copying and adding take no time. The other rules' times are multiples of GradReduce's.\n"
        "%29s | %-27s |\n%-9s %4s %5s %8s | %8s %8s %9s |",
        BATCH, fast_gpu.flops_per_second / 1e12, fast_gpu.kernel_seconds * 1e6, "backward",
        rules[GRADREDUCE].name, "network", "Gb/s", "ranks", "ms", "ms", "messages", "predicted");
    for (int rule = GRADREDUCE + 1; rule < RULES; rule++)
        printf(" %11s", rules[rule].name);
    putchar('\n');
    for (int network = 0; network < NETWORKS; network++)
        for (int fabric = 0; fabric < FABRICS; fabric++)
            for (int size = 0; size < RANK_COUNTS; size++)
                compare_on((struct cluster_job){network, fabrics[fabric], rank_counts[size], .batch = BATCH},
                           tally);
    printf("GradReduce is behind no other rule, and predicted within 5 %%, in %d of %d cases.\n", tally->met,
           tally->cases);
}

static void print_speed_ups(struct cluster_job job, struct tally *tally)
{
    const struct network network = make_network(job.network);
    const struct gpu gpu = job.has_paper_gpus ? paper_gpu(&network) : fast_gpu;
    const double alone =
        forward_seconds(&network, gpu, BATCH) + backward_seconds(&network, gpu, BATCH, network.count);
    const double forward = forward_seconds(&network, gpu, job.batch);
    const struct outcome outcome = run_cluster(job);
    printf(" | %8.2f %5.2fx %9.2fx", 1e3 * alone, alone / (forward + outcome.seconds[RING]),
           alone / (forward + outcome.seconds[GRADREDUCE]));
    tally->has_failed |= isnan(outcome.seconds[RING]);
}

static void compare_with_paper(struct tally *tally)
{
    enum { GPUS = 4 };
    printf(
        "\nFour GPUs against one, simulated, on a batch of %d in all. The paper measured %.2fx for the ring\n"
        "and %.2fx for GradReduce, and gives neither its layers nor its link. A step here is the forward "
        "pass,\n"
        "the backward pass and the exchange. A GPU like the paper's takes %.1f ms a sample, as its run did.\n"
        "%14s | %-26s | %s\n%-9s %4s",
        BATCH, paper_ring_speed_up, paper_gradreduce_speed_up, 1e3 * paper_sample_seconds, "",
        "GPUs like the paper's", "the GPUs of the last table", "network", "Gb/s");
    for (int kind = 0; kind < 2; kind++)
        printf(" | %8s %6s %10s", "alone ms", rules[RING].name, rules[GRADREDUCE].name);
    putchar('\n');
    for (int network = HEINEX_8; network <= HEINEX_32; network++)
        for (int fabric = 0; fabric < FABRICS; fabric++) {
            printf("%-9s %4d", make_network(network).name, fabrics[fabric].gigabits_per_second);
            print_speed_ups((struct cluster_job){network, fabrics[fabric], GPUS, BATCH / GPUS, true}, tally);
            print_speed_ups((struct cluster_job){network, fabrics[fabric], GPUS, BATCH / GPUS, false}, tally);
            putchar('\n');
        }
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct tally tally = {0};
    compare_rules(&tally);
    compare_with_paper(&tally);
    return tally.has_failed;
}
