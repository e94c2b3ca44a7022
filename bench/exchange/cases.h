/* The simulated clusters and networks. They were fixed before any result was seen: do not tune them. */
#ifndef YOKE_BENCH_EXCHANGE_CASES_H
#define YOKE_BENCH_EXCHANGE_CASES_H

#include <stdint.h>

enum { FABRICS = 3, RANK_COUNTS = 5, MAX_NETWORK_LAYERS = 54 };

/* Each rank has a GPU and a full-duplex link to a switch that never blocks. SMPI's network model is left at
 * its defaults, which scale the latency and the bandwidth by the size of the message. */
struct fabric {
    int gigabits_per_second;
    double latency_seconds; /* from one rank to another */
};

static const struct fabric fabrics[FABRICS] = {{1, 50e-6}, {10, 10e-6}, {100, 2e-6}};
static const int rank_counts[RANK_COUNTS] = {4, 8, 16, 32, 64};

/* A layer runs one kernel forward and two backward, or one if it is the first. */
struct gpu {
    double flops_per_second, kernel_seconds;
};

static const struct gpu fast_gpu = {10e12, 10e-6};

/* Each rank's batch in the comparison; the whole job's in the speed-ups, as in the paper. */
enum { BATCH = 32 };

/* Wang et al. (2023), Tables III and IV: one GPU took 532 s for 50 epochs of 1040 samples. */
static const double paper_sample_seconds = 532.0 / (50 * 1040);
static const double paper_ring_speed_up = 3.46, paper_gradreduce_speed_up = 3.84;

enum network_name { HEINEX_8, HEINEX_32, RESNET_50, NETWORKS };

struct network {
    const char *name;
    int count;
    struct network_layer {
        int64_t parameters;
        double multiply_adds;     /* for one sample, forward */
    } layers[MAX_NETWORK_LAYERS]; /* in forward order */
};

struct network make_network(enum network_name name);
/* A GPU on which a sample of this network takes as long as it did in the paper. */
struct gpu paper_gpu(const struct network *network);

double forward_seconds(const struct network *network, struct gpu gpu, int batch);
/* From the start of the backward pass until so many layers have their gradients. */
double backward_seconds(const struct network *network, struct gpu gpu, int batch, int layers);

#endif
