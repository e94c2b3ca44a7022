/* The simulated cases and their independent answers, which the table and the tests share. */
#include "bench/simulate/studies.h"

#include <math.h>
#include <stddef.h>

const struct paper_machine paper_machines[PAPER_MACHINES] = {
    {1, 1, 0.20, 1.22}, {2, 1, 0.37, 1.43}, {4, 1, 0.54, 1.94}, {8, 1, 0.74, 3.12},
    {1, 4, 0.06, 1.05}, {2, 4, 0.13, 1.05}, {4, 4, 0.22, 1.17}, {8, 4, 0.35, 1.43},
};

struct platform paper_platform(struct paper_machine machine)
{
    return (struct platform){.cores = machine.nodes * NODE_CORES, .gpus = machine.gpus};
}

/* Solves sum over workers of (T - fixed) / per_sample = samples. */
struct ideal ideal_inference(struct platform platform, double samples, double slowdown)
{
    const double core_rate = (platform.cores - platform.gpus) / core_sample_seconds;
    const double gpu_rate = (platform.gpus - 1 + 1 / slowdown) / gpu_sample_seconds;
    const double lost_samples =
        core_rate * core_task_seconds + platform.gpus * gpu_task_seconds / gpu_sample_seconds;
    const double seconds = (samples + lost_samples) / (core_rate + gpu_rate);
    return (struct ideal){seconds, core_rate * (seconds - core_task_seconds) / samples};
}

/* The first is fitted to the paper: both sides together reach 0.77 GFLOP/s, with 70 % of it on the GPU. In
 * the second they get in each other's way so badly that equal finish times are the wrong aim. */
const struct shared_memory shared_memories[SHARED_MEMORIES] = {
    {"Mont-Blanc", "cpu_kept=0.592 gpu_kept=0.914"},
    {"saturated memory", "cpu_kept=0.5 gpu_kept=0.5"},
};

const struct platform spmv_platform = {.cores = SPMV_CORES + 1, .gpus = 1};

struct calls sweep_spmv(const char *options, bool is_noisy)
{
    return run_model((struct run){spmv_platform, .policy = "eager"}, "spmv sweep=%d %s %s", SPMV_BLOCKS,
                     options, is_noisy ? "noise=0.05 calls=100 seed=1000" : "");
}

int best_blocks(const struct calls *sweep)
{
    int best = 0;
    for (int blocks = 1; blocks <= SPMV_BLOCKS; blocks++)
        best = sweep->seconds[blocks + 1] < sweep->seconds[best + 1] ? blocks : best;
    return best;
}

struct stock_result best_stock_example(const char *machine, const char *example, int tiles)
{
    static const char *const policies[] = {"dmda",   "dmdar",         "dmdas",
                                           "dmdasd", "modular-dmdas", "modular-heft-prio"};
    struct stock_result best = {policies[0], 0};
    for (size_t i = 0; i < sizeof policies / sizeof *policies; i++) {
        const double gigaflops =
            run_example((struct run){{.recorded = machine}, .policy = policies[i]}, example, tiles);
        if (isnan(gigaflops) || gigaflops > best.gigaflops) /* a failed peer must not flatter us */
            best = (struct stock_result){policies[i], gigaflops};
    }
    return best;
}
