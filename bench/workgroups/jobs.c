/* Runs inference on one of the paper's machines, with a simulated rank on each core. */
#include "bench/workgroups/jobs.h"

#include "bench/exchange/cluster.h"

#include <math.h>
#include <stdlib.h>

/* The paper gives the bandwidth, 25 GB/s. */
static const struct fabric infiniband = {.gigabits_per_second = 200, .latency_seconds = 2e-6};

struct calls run_ranks(struct paper_machine machine, int calls, int slow_from)
{
    /* The samples are never read, so they share their memory, and SMPI does not copy them. */
    char arguments[512];
    snprintf(arguments, sizeof arguments,
             "--cfg=smpi/auto-shared-malloc-thresh:65536 --cfg=smpi/test:0 --cfg=smpi/allreduce:rdb "
             "--cfg=smpi/allgather:bruck --cfg=smpi/barrier:ompi_bruck "
             "\"$YOKE_BUILD_DIR/bench/workgroups/rank\" %d %d %d",
             machine.gpus, calls, slow_from);
    FILE *output = launch_nodes(infiniband, machine.nodes, NODE_CORES, arguments);
    struct calls result = {.probes = -1};
    for (int call = 1; call <= calls; call++) {
        char line[256], *rest = line;
        const bool is_read = output && fgets(line, sizeof line, output);
        result.seconds[call] = is_read ? strtod(rest, &rest) : NAN;
        result.alpha[call] = is_read ? strtod(rest, NULL) : NAN;
    }
    if (output)
        fclose(output);
    return result;
}
