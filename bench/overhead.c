/* The time that an empty task costs under each policy: `overhead [TASKS]`. StarPU's variables choose the
 * workers. The policies take turns, and each figure is a median. */
#include <yoke/split.h>

#include <starpu.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POLICIES = 5, TURNS = 9, REPEATS = 5, SAMPLES = TURNS * REPEATS, BLOCKS = 8 };
static const char *const policies[POLICIES] = {"lws", "dmda", "hybrid-alpha", "hybrid-tabu", "hybrid-fuse"};

enum pattern { INDEPENDENT, CHAIN, ROUNDS, PATTERNS };

static void nothing(void *buffers[], void *argument)
{
    (void)buffers, (void)argument;
}

static struct starpu_codelet empty = {.cpu_funcs = {nothing},
                                      .cuda_funcs = {nothing},
                                      .opencl_funcs = {nothing},
                                      .nbuffers = STARPU_VARIABLE_NBUFFERS};

static void check(bool succeeded, const char *message)
{
    if (succeeded)
        return;
    fprintf(stderr, "overhead: %s\n", message);
    exit(EXIT_FAILURE);
}

static void submit(starpu_data_handle_t handle, yoke_split *split, const yoke_chunk *chunk)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = &empty;
    task->nbuffers = handle != NULL;
    task->handles[0] = handle;
    task->modes[0] = STARPU_RW;
    if (split)
        yoke_split_tag(split, chunk, task);
    check(starpu_task_submit(task) == 0, "a task was refused");
}

/* As a solver does: plan, a task for each block, wait, finish. */
static void run_rounds(long tasks)
{
    yoke_split *split;
    const yoke_split_options options = {.cpu_max_items = 1, .device_max_items = 1};
    check(yoke_split_create("overhead", &options, &split) == YOKE_OK, yoke_error_message());
    for (long round = 0; round < tasks / BLOCKS; round++) {
        const yoke_chunk *chunks;
        int64_t count;
        check(yoke_split_plan(split, BLOCKS, &chunks, &count) == YOKE_OK, yoke_error_message());
        for (int64_t i = 0; i < count; i++)
            submit(NULL, split, &chunks[i]);
        starpu_task_wait_for_all();
        yoke_split_finish(split);
    }
    yoke_split_destroy(split);
}

static double microseconds_a_task(enum pattern pattern, long tasks)
{
    int value = 0;
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)&value, sizeof value);
    const double start = starpu_timing_now();
    if (pattern == ROUNDS)
        run_rounds(tasks);
    for (long i = 0; pattern != ROUNDS && i < tasks; i++)
        submit(pattern == CHAIN ? handle : NULL, NULL, NULL);
    starpu_task_wait_for_all();
    const double microseconds = starpu_timing_now() - start;
    starpu_data_unregister(handle);
    return microseconds / tasks;
}

static void start(const char *name)
{
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.sched_policy = starpu_get_sched_lib_policy(name);
    conf.sched_policy_name = conf.sched_policy ? NULL : name;
    check(starpu_init(&conf) == 0, "StarPU did not start");
    check(strcmp(starpu_sched_get_sched_policy()->policy_name, name) == 0, "another policy is running");
}

static int ascending(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    static double times[POLICIES][PATTERNS][SAMPLES];
    const long tasks = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
    check(tasks >= BLOCKS, "usage: overhead [TASKS]");
    unsetenv("STARPU_SCHED");
    setenv("YOKE_SCHED_STATE", "off", 1);
    for (int turn = 0; turn < TURNS; turn++)
        for (int policy = 0; policy < POLICIES; policy++) {
            start(policies[policy]);
            if (turn + policy == 0)
                printf("Microseconds an empty task, on %u CPU workers and %u others\n%-14s %12s %12s %12s\n",
                       starpu_cpu_worker_get_count(),
                       starpu_worker_get_count() - starpu_cpu_worker_get_count(), "policy", "independent",
                       "in a chain", "rounds of 8");
            for (int repeat = 0; repeat < REPEATS; repeat++)
                for (int pattern = 0; pattern < PATTERNS; pattern++)
                    times[policy][pattern][turn * REPEATS + repeat] = microseconds_a_task(pattern, tasks);
            starpu_shutdown();
        }
    for (int policy = 0; policy < POLICIES; policy++) {
        printf("%-14s", policies[policy]);
        for (int pattern = 0; pattern < PATTERNS; pattern++) {
            qsort(times[policy][pattern], SAMPLES, sizeof(double), ascending);
            printf(" %12.2f", times[policy][pattern][SAMPLES / 2]);
        }
        putchar('\n');
    }
    return 0;
}
