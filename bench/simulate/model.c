/* The program that runs under SimGrid: `model inference|spmv NAME=NUMBER...`.
 *
 * It prints "call SECONDS ALPHA" for each call, with the share that the CPUs really ran. Options:
 *   calls, items   how many of each
 *   chunk          untagged tasks of this size, as in an unmodified program, instead of a split
 *   sweep          those calls at each of sweep + 1 fixed shares, printing their mean time */
#include "bench/simulate/model.h"

#include <starpu.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **arguments;
static const struct workload *workload;
static int64_t cpu_items;

static void check(bool succeeded, const char *message)
{
    if (succeeded)
        return;
    fprintf(stderr, "model: %s\n", message);
    exit(EXIT_FAILURE);
}

double option(const char *name, double fallback)
{
    for (char **argument = arguments; *argument; argument++)
        if (strncmp(*argument, name, strlen(name)) == 0 && (*argument)[strlen(name)] == '=')
            return strtod(*argument + strlen(name) + 1, NULL);
    return fallback;
}

static void run_kernel(void *buffers[], void *argument)
{
    (void)buffers;
    const int worker = starpu_worker_get_id();
    const bool on_cpu = starpu_worker_get_type(worker) == STARPU_CPU_WORKER;
    const int64_t items = (intptr_t)argument;
    cpu_items += on_cpu ? items : 0;
    workload->run(on_cpu, starpu_worker_get_devid(worker), items);
}

static double predict_microseconds(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                   unsigned implementation)
{
    (void)implementation;
    return 1e6 * workload->predict_seconds(arch->devices[0].type == STARPU_CPU_WORKER, arch->devices[0].devid,
                                           (intptr_t)task->cl_arg);
}

static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH, .arch_cost_function = predict_microseconds};
static struct starpu_codelet codelet = {.cpu_funcs = {run_kernel},
                                        .cuda_funcs = {run_kernel},
                                        .model = &model,
                                        .flags = STARPU_CODELET_SIMGRID_EXECUTE};

static void submit(int64_t items, yoke_split *split, const yoke_chunk *chunk)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = (void *)(intptr_t)items;
    if (split)
        yoke_split_tag(split, chunk, task);
    check(starpu_task_submit(task) == 0, "a task was refused");
}

/* Returns its seconds. */
static double run_call(int64_t items, yoke_split *split, int64_t chunk_items)
{
    const double start = starpu_timing_now();
    cpu_items = 0;
    if (split) {
        const yoke_chunk *chunks;
        int64_t count;
        check(yoke_split_plan(split, items, &chunks, &count) == YOKE_OK, yoke_error_message());
        for (int64_t i = 0; i < count; i++)
            submit(chunks[i].count, split, &chunks[i]);
    } else {
        for (int64_t left = items; left > 0; left -= chunk_items)
            submit(STARPU_MIN(left, chunk_items), NULL, NULL);
    }
    starpu_task_wait_for_all();
    yoke_split_finish(split);
    return 1e-6 * (starpu_timing_now() - start);
}

static void run_calls(yoke_split_options options)
{
    const int64_t items = option("items", workload->items), chunk_items = option("chunk", 0);
    const int calls = option("calls", 1), calls_a_line = options.fix_alpha ? calls : 1;
    yoke_split *split = NULL;
    if (chunk_items <= 0)
        check(yoke_split_create(workload->name, &options, &split) == YOKE_OK, yoke_error_message());
    double seconds = 0;
    for (int call = 1; call <= calls; call++) {
        workload->begin_call(call);
        seconds += run_call(items, split, chunk_items);
        if (call % calls_a_line == 0) {
            printf("call %.9g %.9g\n", seconds / calls_a_line, (double)cpu_items / items);
            seconds = 0;
        }
    }
    yoke_split_destroy(split);
}

/* StarPU renames it, and looks it up from its own. */
YOKE_API int main(int argc, char **argv)
{
    workload = argc > 1 && strcmp(argv[1], spmv_workload.name) == 0 ? &spmv_workload : &inference_workload;
    check(argc > 1 && strcmp(argv[1], workload->name) == 0, "usage: model inference|spmv NAME=NUMBER...");
    arguments = argv + 2;
    codelet.name = workload->name;
    check(starpu_init(NULL) == 0, "StarPU did not start");
    yoke_split_options options = workload->limits;
    const int sweep = option("sweep", 0);
    for (int step = 0; step <= sweep; step++) {
        options.fix_alpha = sweep > 0;
        options.alpha = sweep ? (double)step / sweep : 0;
        run_calls(options);
    }
    starpu_shutdown();
    puts("end"); /* a simulated deadlock also exits with 0 */
    return 0;
}
