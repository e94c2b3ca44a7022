/* The simulated cases and their independent answers, which the table and the tests share. */
#ifndef YOKE_BENCH_SIMULATE_STUDIES_H
#define YOKE_BENCH_SIMULATE_STUDIES_H

#include "bench/simulate/launch.h"
#include "bench/simulate/machines.h"

enum { PAPER_MACHINES = 8, SHARED_MEMORIES = 2, SPMV_ITERATIONS = 600 };

struct paper_machine {
    int nodes, gpus;
    double alpha, speed_up; /* the paper's optimum, and its gain over the GPUs alone */
};

extern const struct paper_machine paper_machines[PAPER_MACHINES];

struct platform paper_platform(struct paper_machine machine);

struct ideal {
    double seconds, alpha;
};

/* Every worker runs one task and all finish together; the first GPU takes `slowdown` times as long. */
struct ideal ideal_inference(struct platform platform, double samples, double slowdown);

struct shared_memory {
    const char *name, *options;
};

extern const struct shared_memory shared_memories[SHARED_MEMORIES];
extern const struct platform spmv_platform;

/* The time at every share: call b + 1 has b blocks on the CPUs. With noise it is a mean of 100 iterations,
 * whose noise is the same for every share. */
struct calls sweep_spmv(const char *options, bool is_noisy);
int best_blocks(const struct calls *sweep);

struct stock_result {
    const char *policy;
    double gigaflops;
};

/* The best of StarPU's policies that use performance models, with the recorded ones. */
struct stock_result best_stock_example(const char *machine, const char *example, int tiles);

#endif
