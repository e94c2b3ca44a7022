/* The simulated programs. A kernel only sleeps for its true cost, which Yoke's policies are never told. */
#ifndef YOKE_BENCH_SIMULATE_MODEL_H
#define YOKE_BENCH_SIMULATE_MODEL_H

#include <yoke/split.h>

/* The number after NAME= among the program's arguments. */
double option(const char *name, double fallback);

struct workload {
    const char *name;
    int64_t items;
    yoke_split_options limits;
    void (*begin_call)(int call); /* calls count from 1 */
    void (*run)(bool on_cpu, int device, int64_t items);
    double (*predict_seconds)(bool on_cpu, int device, int64_t items); /* the stock policies' model */
};

extern const struct workload inference_workload, spmv_workload;

#endif
