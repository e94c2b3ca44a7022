/* An iterative solver's SpMV on fixed row blocks, on CPUs and a GPU that share one memory. Options:
 *   cpu_kept, gpu_kept     the part of its speed that each side keeps while the other runs
 *   noise, seed            the standard deviation of each side's speed, drawn anew for each iteration
 *   slow                   from this iteration on, the GPU has half its speed */
#include "bench/simulate/machines.h"
#include "bench/simulate/model.h"

#include <starpu.h>

#include <math.h>
#include <stdlib.h>

enum { CPU, GPU };

static struct {
    double flops_left;
    int side;
} running[SPMV_CORES + 1];

static double speed[2], updated_at;

static double rate_alone(int side)
{
    return side == CPU ? spmv_cpu_flop_rate / SPMV_CORES : spmv_gpu_flop_rate;
}

/* Credits every running kernel with its progress since the last event. */
static void advance(void)
{
    const double now = 1e-6 * starpu_timing_now();
    const double kept[] = {[CPU] = option("cpu_kept", 1), [GPU] = option("gpu_kept", 1)};
    bool is_active[2] = {false, false};
    for (int worker = 0; worker <= SPMV_CORES; worker++)
        is_active[running[worker].side] |= running[worker].flops_left > 0;
    for (int worker = 0; worker <= SPMV_CORES; worker++) {
        const int side = running[worker].side;
        running[worker].flops_left -=
            (now - updated_at) * rate_alone(side) * speed[side] * (is_active[!side] ? kept[side] : 1);
    }
    updated_at = now;
}

/* It sleeps until the soonest that it could end, which is exact as long as it never oversleeps. */
static void spmv(bool on_cpu, int device, int64_t blocks)
{
    const int worker = on_cpu ? device : SPMV_CORES, side = on_cpu ? CPU : GPU;
    const double flops = blocks * spmv_flops / SPMV_BLOCKS;
    advance();
    running[worker].side = side;
    for (running[worker].flops_left = flops; running[worker].flops_left > 1e-4 * flops; advance())
        starpu_sleep((float)(running[worker].flops_left / (rate_alone(side) * speed[side])));
    running[worker].flops_left = 0;
}

/* What calibration gives the stock policies. */
static double seconds_alone(bool on_cpu, int device, int64_t blocks)
{
    (void)device;
    return blocks * spmv_flops / SPMV_BLOCKS / rate_alone(on_cpu ? CPU : GPU);
}

static double normal_deviate(void)
{
    const double radius = sqrt(-2 * log(1 - drand48()));
    return radius * cos(2 * M_PI * drand48());
}

static void begin_call(int call)
{
    if (call == 1)
        srand48(option("seed", 1));
    for (int side = CPU; side <= GPU; side++)
        speed[side] = 1 / (1 + option("noise", 0) * normal_deviate());
    speed[GPU] /= call >= option("slow", INFINITY) ? 2 : 1;
}

const struct workload spmv_workload = {
    .name = "spmv",
    .items = SPMV_BLOCKS,
    .begin_call = begin_call,
    .run = spmv,
    .predict_seconds = seconds_alone,
};
