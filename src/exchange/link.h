/* Measures how long an all-reduce takes on this job's ranks, by its size. */
#ifndef YOKE_SRC_EXCHANGE_LINK_H
#define YOKE_SRC_EXCHANGE_LINK_H

#include "allreduce.h"

enum { MAX_TIMINGS = 128, LINK_SHARED_VALUES = 3 };

/* Sizes are the bytes that each rank sends. All ranks hold the same numbers. */
struct link {
    double latency_seconds, bytes_per_second;
    int timing_count;
    yoke_fusion_timing timings[MAX_TIMINGS];
};

struct link_probe {
    struct comm *comm;
    double (*clock)(void);
    struct allreduce *sums, *maxima;   /* the second with room for LINK_SHARED_VALUES */
    yoke_exchange_layer zeros;         /* as many as link_probe_values gives */
    const yoke_exchange_layer *layers; /* whose sizes matter */
    int64_t layer_count;
};

/* The size of the largest probe, if the largest message has so many values. */
int64_t link_probe_values(int64_t largest_message);
double link_sent_bytes(int ranks, int64_t values);
/* All ranks call this together, and it blocks. */
void link_measure(const struct link_probe *probe, struct link *link);

#endif
