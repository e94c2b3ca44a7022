/* Describes a cluster to SimGrid, starts its ranks, and reads what they found. */
#include "bench/exchange/cluster.h"

#include <math.h>
#include <stdlib.h>

/* smpirun's. */
static const double clock_precision_seconds = 1e-9;

/* A route is two links. Within a node, all messages together move at about one core's speed of copying. */
static bool write_platform(struct fabric fabric, int nodes)
{
    FILE *file = fopen("cluster.xml", "w");
    if (!file)
        return false;
    fprintf(file,
            "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n"
            "<platform version='4.1'>\n<cluster id='cluster' prefix='host' suffix='' radical='0-%d' "
            "speed='1Gf' bw='%dGbps' lat='%gs' sharing_policy='SPLITDUPLEX' loopback_bw='10GBps' "
            "loopback_lat='300ns'/>\n</platform>\n",
            nodes - 1, fabric.gigabits_per_second, fabric.latency_seconds / 2);
    return fclose(file) == 0;
}

static bool write_hosts(int nodes, int node_ranks)
{
    FILE *file = fopen("hosts", "w");
    for (int node = 0; file && node < nodes; node++)
        fprintf(file, "host%d:%d\n", node, node_ranks);
    return file && fclose(file) == 0;
}

FILE *launch_nodes(struct fabric fabric, int nodes, int node_ranks, const char *arguments)
{
    char command[1024];
    snprintf(command, sizeof command,
             "timeout 300 smpirun -np %d -platform cluster.xml -hostfile hosts "
             "--cfg=smpi/simulate-computation:no %s "
             ">output 2>errors && ! grep -qi deadlock errors || { tail -n 20 errors >&2; false; }",
             nodes * node_ranks, arguments);
    return write_platform(fabric, nodes) && write_hosts(nodes, node_ranks) && system(command) == 0
               ? fopen("output", "r")
               : NULL;
}

/* The ranks' large buffers are never read, so they share their memory, and SMPI does not copy them. */
static FILE *launch(struct cluster_job job)
{
    char arguments[256];
    snprintf(arguments, sizeof arguments,
             "--cfg=smpi/auto-shared-malloc-thresh:65536 \"$YOKE_BUILD_DIR/bench/exchange/rank\" %d %d %s",
             job.network, job.batch, job.has_paper_gpus ? "paper" : "fast");
    return launch_nodes(job.fabric, job.ranks, 1, arguments);
}

struct outcome run_cluster(struct cluster_job job)
{
    struct outcome outcome = {0};
    FILE *output = launch(job);
    for (int rule = 0; rule < RULES; rule++) {
        char line[256], *rest = line;
        const bool is_read = output && fgets(line, sizeof line, output);
        outcome.seconds[rule] = is_read ? strtod(rest, &rest) : NAN;
        outcome.predicted_seconds[rule] = is_read ? strtod(rest, &rest) : NAN;
        outcome.messages[rule] = is_read ? (int)strtol(rest, NULL, 10) : 0;
    }
    if (output)
        fclose(output);
    return outcome;
}

int best_baseline(const struct outcome *outcome)
{
    int best = GRADREDUCE + 1;
    for (int rule = best + 1; rule < RULES; rule++)
        if (outcome->seconds[rule] < outcome->seconds[best] || isnan(outcome->seconds[rule]))
            best = rule;
    return best;
}

double prediction_error(const struct outcome *outcome)
{
    return outcome->predicted_seconds[GRADREDUCE] / outcome->seconds[GRADREDUCE] - 1;
}

bool meets_targets(const struct outcome *outcome)
{
    return outcome->seconds[GRADREDUCE] <=
               outcome->seconds[best_baseline(outcome)] + clock_precision_seconds &&
           fabs(prediction_error(outcome)) <= 0.05;
}
