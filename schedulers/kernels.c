/* How long each kernel takes on each device, learned from the tasks that carry no tag. */
#include "schedulers/kernels.h"

#include "schedulers/engine.h"
#include "schedulers/hash.h"
#include "schedulers/statistics.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024, MAX_KERNELS = 2048, CLASSES_PER_OCTAVE = 4, REMEMBERED_SAMPLES = 2 };

/* Guesses that stand only until the first timings. */
static const double unknown_seconds = 1e-3;
static const double core_slowdown = 10;
/* A wrong guess about a core costs most when many tasks follow it, so it is raised, most during a trial. */
static const double core_caution = 3, trial_caution = 12;

static const double shortest_seconds = 1e-7;

static struct kernel *buckets[BUCKETS], *first, **end = &first;
static int count;
static double core_flop_seconds; /* of the kernel that a core ran last, among those that state their flops */

/* Sizes within 19 % of each other share their timings, so irregular blocks learn as fast as regular ones. */
static int size_class(double size)
{
    return size >= 1 && isfinite(size) ? 1 + (int)lround(CLASSES_PER_OCTAVE * log2(size)) : 0;
}

static int bytes_class(struct starpu_task *task)
{
    size_t bytes = 0;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++)
        if (!(STARPU_TASK_GET_MODE(task, i) & STARPU_NOFOOTPRINT))
            bytes += starpu_data_get_size(STARPU_TASK_GET_HANDLE(task, i));
    return size_class(bytes);
}

static const char *codelet_name(const struct starpu_codelet *codelet)
{
    return codelet->name ? codelet->name : codelet->model ? codelet->model->symbol : NULL;
}

static void *first_function(const struct starpu_codelet *codelet)
{
    return codelet->cpu_funcs[0]      ? (void *)codelet->cpu_funcs[0]
           : codelet->cuda_funcs[0]   ? (void *)codelet->cuda_funcs[0]
           : codelet->opencl_funcs[0] ? (void *)codelet->opencl_funcs[0]
                                      : (void *)codelet->hip_funcs[0];
}

/* Not the codelet's address: programs free codelets and make others in the same place. */
uint64_t kernel_key(struct starpu_task *task)
{
    const char *name = codelet_name(task->cl);
    uint64_t key = hash_word(hash_text(HASH_SEED, name ? name : ""), (uintptr_t)first_function(task->cl));
    key = hash_word(hash_word(key, bytes_class(task)), size_class(task->flops));
    return key ^ (key >> 32);
}

static double class_size(int class)
{
    return class ? exp2((class - 1.0) / CLASSES_PER_OCTAVE) : 0;
}

/* The name must be the same in the next run, so a codelet without one goes by its function's offset. */
static void name_kernel(struct kernel *kernel, struct starpu_task *task)
{
    char unnamed[32] = "unnamed", flops[32] = "";
    const char *name = codelet_name(task->cl);
    Dl_info library;
    if (!name && dladdr(first_function(task->cl), &library))
        snprintf(unnamed, sizeof unnamed, "function+0x%tx",
                 (char *)first_function(task->cl) - (char *)library.dli_fbase);
    if (size_class(task->flops))
        snprintf(flops, sizeof flops, ", %.0f Mflop", ceil(1e-6 * class_size(size_class(task->flops))));
    snprintf(kernel->name, sizeof kernel->name, "%.48s (%.0f bytes%s)", name ? name : unnamed,
             class_size(bytes_class(task)), flops);
}

#define RATE_KEY(kernel, device)                                             \
    "kernel %.32s: %s on %s", program_invocation_short_name, (kernel)->name, \
        engine.machine.devices[device].name

#define SEARCH_KEY(kernel) \
    "search %.32s: %s on %u workers", program_invocation_short_name, (kernel)->name, starpu_worker_get_count()

static void recall(struct kernel *kernel)
{
    const double *search = state_get(&engine.state, SEARCH_KEY(kernel));
    if (search && search[0] <= 1 && search[1] > 0 && search[2] >= 1 && search[2] <= INT32_MAX)
        bursts_resume(&kernel->bursts, (int64_t)search[2], search[0], search[1]);
    for (int device = 0; device < engine.machine.count; device++) {
        const double *values = state_get(&engine.state, RATE_KEY(kernel, device));
        if (!values || values[0] < shortest_seconds)
            continue;
        struct rate *rate = &kernel->rates[device];
        rate->seconds = values[0];
        rate->neglect_seconds = values[2];
        while (rate->samples < fmax(1, fmin(values[1], REMEMBERED_SAMPLES)))
            rate->window[rate->samples++] = values[0];
    }
}

struct kernel *kernel_find(struct starpu_task *task, uint64_t key)
{
    struct kernel *kernel = buckets[key % BUCKETS];
    while (kernel && kernel->key != key)
        kernel = kernel->same_bucket;
    if (kernel || count == MAX_KERNELS)
        return kernel;

    if (!(kernel = calloc(1, sizeof *kernel + engine.machine.count * sizeof *kernel->rates)))
        return NULL;
    kernel->key = key;
    kernel->flops = size_class(task->flops) ? task->flops : 0;
    name_kernel(kernel, task);
    recall(kernel);
    kernel->same_bucket = buckets[key % BUCKETS];
    buckets[key % BUCKETS] = *end = kernel;
    end = &kernel->next;
    count++;
    return kernel;
}

double kernel_trial_seconds(const struct kernel *kernel, int device)
{
    if (!kernel)
        return unknown_seconds * (device == CPU_DEVICE ? core_slowdown : 1);
    if (kernel->rates[device].seconds > 0)
        return kernel->rates[device].seconds;
    if (device == CPU_DEVICE && kernel->flops * core_flop_seconds > 0)
        return kernel->flops * core_flop_seconds;
    double guess = INFINITY;
    for (int other = 1; other < engine.machine.count; other++)
        if (kernel->rates[other].seconds > 0)
            guess = fmin(guess, kernel->rates[other].seconds);
    if (isinf(guess))
        guess = kernel->rates[CPU_DEVICE].seconds > 0 ? kernel->rates[CPU_DEVICE].seconds : unknown_seconds;
    return guess * (device == CPU_DEVICE ? core_slowdown : 1);
}

double kernel_estimate(const struct kernel *kernel, int device)
{
    const double seconds = kernel_trial_seconds(kernel, device);
    if (device != CPU_DEVICE || !kernel || kernel->rates[device].samples > 0)
        return seconds;
    return seconds * (kernel->rates[device].on_trial ? trial_caution : core_caution);
}

bool kernel_record(struct kernel *kernel, int device, double seconds)
{
    struct rate *rate = &kernel->rates[device];
    const double before = rate->seconds;
    rate->window[rate->samples++ % RATE_WINDOW] = fmax(seconds, shortest_seconds);
    double window[RATE_WINDOW];
    memcpy(window, rate->window, sizeof window);
    rate->seconds = lower_median(window, rate->samples < RATE_WINDOW ? rate->samples : RATE_WINDOW);
    /* A device that is tried only now and then must be able to show at once that it has recovered. */
    if (rate->on_trial && seconds < rate->seconds / 2) {
        rate->seconds = rate->window[0] = fmax(seconds, shortest_seconds);
        rate->samples = 1;
    }
    if (device == CPU_DEVICE && kernel->flops > 0)
        core_flop_seconds = rate->seconds / kernel->flops;
    rate->tasks++;
    rate->neglect_seconds = 0;
    rate->on_trial = false;
    return rate->seconds > 1.5 * before || rate->seconds < before / 1.5;
}

void kernel_end_burst_task(struct kernel *kernel, int device, double now)
{
    struct bursts *bursts = &kernel->bursts;
    if (!bursts_end_task(bursts, device == CPU_DEVICE, now))
        return;
    if (bursts->phase == BURSTS_SEARCHED)
        engine_trace("%.60s: %s alpha %.4f", kernel->name, bursts->tabu.settled ? "settled on" : "trying",
                     yoke_tabu_alpha(&bursts->tabu));
    else
        engine_trace("%.60s: back to equal finish times", kernel->name);
}

const struct kernel *kernels_first(void)
{
    return first;
}

void kernels_remember(void)
{
    for (const struct kernel *kernel = first; kernel; kernel = kernel->next) {
        const yoke_tabu *tabu = &kernel->bursts.tabu;
        /* Zeros overwrite a result that no longer holds. */
        const bool holds = kernel->bursts.phase == BURSTS_SEARCHED && tabu->settled;
        if (kernel->is_searched && tabu->blocks)
            state_put(&engine.state,
                      holds ? (double[STATE_VALUES]){yoke_tabu_alpha(tabu), tabu->best_seconds, tabu->blocks}
                            : (double[STATE_VALUES]){0},
                      SEARCH_KEY(kernel));
        for (int device = 0; device < engine.machine.count; device++) {
            const struct rate *rate = &kernel->rates[device];
            if (rate->seconds > 0)
                state_put(&engine.state,
                          (double[STATE_VALUES]){rate->seconds, rate->samples, rate->neglect_seconds},
                          RATE_KEY(kernel, device));
        }
    }
}

void kernels_clear(void)
{
    while (first) {
        struct kernel *next = first->next;
        free(first);
        first = next;
    }
    memset(buckets, 0, sizeof buckets);
    end = &first;
    count = 0;
    core_flop_seconds = 0;
}
