/* Repeated inference calls on one batch. Options:
 *   compile         seconds added to each GPU's first task
 *   slow, factor    from call `slow` on, the first GPU takes `factor` (2) times as long, until call `recover`
 *   spike           in this call the first GPU's first task takes 100 times as long
 *   core_spike      the same for the first core */
#include "bench/simulate/machines.h"
#include "bench/simulate/model.h"

#include <starpu.h>

#include <math.h>

static int call;
static double slowdown;
static bool has_spiked, has_compiled[STARPU_MAXCUDADEVS];

static void begin_call(int number)
{
    call = number;
    slowdown =
        call >= option("slow", INFINITY) && call < option("recover", INFINITY) ? option("factor", 2) : 1;
}

/* So the stock policies have a perfect model, which even knows of a slowdown as it begins. */
static double usual_seconds(bool on_cpu, int device, int64_t samples)
{
    if (on_cpu)
        return core_task_seconds + samples * core_sample_seconds;
    return (gpu_task_seconds + samples * gpu_sample_seconds) * (device == 0 ? slowdown : 1);
}

static void infer(bool on_cpu, int device, int64_t samples)
{
    double seconds = usual_seconds(on_cpu, device, samples);
    if (!has_spiked && device == 0 && call == option(on_cpu ? "core_spike" : "spike", -1)) {
        has_spiked = true;
        seconds *= 100;
    }
    if (!on_cpu && !has_compiled[device]) {
        has_compiled[device] = true;
        seconds += option("compile", 0);
    }
    starpu_sleep((float)seconds);
}

/* The limits are such as a transformer's scratch memory sets, and the same for every machine. */
const struct workload inference_workload = {
    .name = "inference",
    .items = INFERENCE_SAMPLES,
    .limits = {.cpu_max_items = 256, .device_max_items = 4096},
    .begin_call = begin_call,
    .run = infer,
    .predict_seconds = usual_seconds,
};
