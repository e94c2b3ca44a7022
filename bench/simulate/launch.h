/* Runs programs on simulated machines, each in a process of its own, and reads their results.
 *
 * The current folder is scratch space, and $YOKE_BUILD_DIR is the build against SimGrid. A run that fails,
 * hangs or is not under the policy asked for shows its output and gives NaN. */
#ifndef YOKE_BENCH_SIMULATE_LAUNCH_H
#define YOKE_BENCH_SIMULATE_LAUNCH_H

#include <stdbool.h>

enum { MAX_CALLS = 1200 };

struct platform {
    const char *recorded; /* one of StarPU's machines; NULL: a plain one with these workers */
    int cores, gpus;
};

struct run {
    struct platform platform;
    const char *policy;
    bool is_warm;            /* keeps what the last run learned */
    const char *environment; /* further NAME=VALUE words, or NULL */
};

struct calls {
    double seconds[MAX_CALLS + 1], alpha[MAX_CALLS + 1]; /* calls count from 1 */
    int probes;                                          /* of the last Tabu search, if it settled; else -1 */
};

/* Runs the model program with these arguments. */
struct calls run_model(struct run run, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whether StarPU's examples have been built. */
bool have_examples(void);

/* Runs StarPU's own "cholesky" or "lu" on tiles of 960, and returns its GFLOP/s. */
double run_example(struct run run, const char *example, int tiles);

#endif
