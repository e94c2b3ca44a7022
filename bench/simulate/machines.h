/* The costs of the simulated machines, from the papers' measurements. */
#ifndef YOKE_BENCH_SIMULATE_MACHINES_H
#define YOKE_BENCH_SIMULATE_MACHINES_H

/* Orland et al. (2026): transformer inference on nodes of 96 cores. A GPU's costs include its transfers. */
enum { INFERENCE_SAMPLES = 140467, NODE_CORES = 96 };
static const double core_sample_seconds = 16.2e-3, core_task_seconds = 30e-3;
static const double gpu_sample_seconds = 49.7e-6, gpu_task_seconds = 3e-3;

/* Mont-Blanc (2017): SpMV on two cores and a GPU that share one memory. */
enum { SPMV_BLOCKS = 100, SPMV_CORES = 2 };
static const double spmv_flops = 1e7;
static const double spmv_cpu_flop_rate = 0.39e9, spmv_gpu_flop_rate = 0.59e9; /* each side alone */

#endif
