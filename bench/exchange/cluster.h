/* Runs the exchange on a simulated cluster, in a process of its own.
 *
 * The current folder is scratch space, and $YOKE_BUILD_DIR is the build against SimGrid. */
#ifndef YOKE_BENCH_EXCHANGE_CLUSTER_H
#define YOKE_BENCH_EXCHANGE_CLUSTER_H

#include "bench/exchange/cases.h"
#include "bench/exchange/rules.h"

/* The arguments are smpirun's, ending with the program's. Returns its output to be closed, or NULL. */
FILE *launch_nodes(struct fabric fabric, int nodes, int node_ranks, const char *arguments);

struct cluster_job {
    enum network_name network;
    struct fabric fabric;
    int ranks, batch; /* the batch is each rank's */
    bool has_paper_gpus;
};

/* Times are from the start of the backward pass to the last sum. */
struct outcome {
    double seconds[RULES], predicted_seconds[RULES];
    int messages[RULES];
};

/* A run that fails or hangs shows its output, and gives NaN. */
struct outcome run_cluster(struct cluster_job job);
int best_baseline(const struct outcome *outcome);
/* GradReduce's prediction over its time, less 1. */
double prediction_error(const struct outcome *outcome);
/* The targets: behind no baseline by more than the simulator's clock can resolve, and predicted within 5 %.
 */
bool meets_targets(const struct outcome *outcome);

#endif
