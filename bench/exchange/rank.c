/* One simulated rank, which runs the real exchange under every rule: `rank NETWORK BATCH fast|paper`.
 * Rank 0 prints a line for each: the seconds from begin to the last sum, their prediction, and the messages.
 */
#include "bench/exchange/cases.h"
#include "bench/exchange/rules.h"
#include "src/exchange/core.h"
#include "src/exchange/planner.h"

#include <mpi.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void touch_nothing(float *restrict target, const float *restrict source, int64_t count)
{
    (void)target, (void)source, (void)count;
}

struct job {
    struct comm comm;
    struct network network;
    struct gpu gpu;
    int batch;
    struct link link; /* measured once; the ring, which would differ, makes no use of it */
};

/* The core heeds a mark only once its time has come, so the whole backward pass can be marked at the start.
 */
static void run_step(const struct job *job, struct core *core)
{
    core_begin(core);
    for (int layer = 0; layer < job->network.count; layer++)
        core_ready(core, layer,
                   core->began_at + backward_seconds(&job->network, job->gpu, job->batch, layer + 1));
    while (!core_progress(core))
        sg_actor_sleep_for(core_next_start(core) - simgrid_get_clock());
    core_end(core);
}

/* Prints the slowest rank's time for the first step that follows a whole step under a measured plan. */
static void run_steps(const struct job *job, struct core *core)
{
    while (core->report.plan_step == 0)
        run_step(job, core);
    run_step(job, core);
    double seconds;
    MPI_Reduce(&core->report.seconds, &seconds, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (job->comm.rank == 0)
        printf("%.17g %.17g %d\n", seconds, core->report.predicted_seconds, (int)core->report.messages);
}

static yoke_status run_rule(struct job *job, int rule)
{
    static const struct arithmetic no_arithmetic = {touch_nothing, touch_nothing};
    static float unused;
    yoke_exchange_layer layers[MAX_NETWORK_LAYERS];
    const int count = job->network.count;
    for (int i = 0; i < count; i++)
        layers[i] = (yoke_exchange_layer){&unused, job->network.layers[count - 1 - i].parameters};
    const struct core_settings settings = {&job->comm, comm_make_tag(&job->comm), rules[rule].options,
                                           simgrid_get_clock, &no_arithmetic};
    struct core core;
    yoke_status status = core_create(&core, &settings, layers, count);
    if (status == YOKE_OK)
        status = core_connect(&core, rule == GRADREDUCE ? NULL : &job->link);
    if (status == YOKE_OK) {
        job->link = core.link;
        run_steps(job, &core);
    }
    core_destroy(&core);
    return status;
}

static yoke_status run_rules(struct job *job)
{
    MPI_Comm world = MPI_COMM_WORLD;
    YOKE_TRY(comm_open(&job->comm, &world, false));
    yoke_status status = YOKE_OK;
    for (int rule = 0; rule < RULES && status == YOKE_OK; rule++)
        status = run_rule(job, rule);
    comm_close(&job->comm);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: rank NETWORK BATCH fast|paper (./quickstart simulate runs it)\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    struct job job = {.network = make_network(atoi(argv[1])), .batch = atoi(argv[2])};
    job.gpu = strcmp(argv[3], "paper") == 0 ? paper_gpu(&job.network) : fast_gpu;
    const yoke_status status = run_rules(&job);
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    MPI_Finalize();
    return status;
}
