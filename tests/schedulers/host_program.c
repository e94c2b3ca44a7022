/* A StarPU program for the plugin's tests to start: `host_program SPLIT_NAME`. It prints the policy that ran
 * and the first plan's CPU share. */
#include <yoke/split.h>

#include <starpu.h>

#include <stdio.h>

static void nothing(void *buffers[], void *argument)
{
    (void)buffers, (void)argument;
}

static bool submit(yoke_split *split, const yoke_chunk *chunk)
{
    static struct starpu_codelet codelet = {
        .name = "nothing", .cpu_funcs = {nothing}, .opencl_funcs = {nothing}};
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    if (chunk)
        yoke_split_tag(split, chunk, task);
    return starpu_task_submit(task) == 0;
}

static bool run_rounds(const char *name)
{
    yoke_split *split;
    bool succeeded = yoke_split_create(name, NULL, &split) == YOKE_OK;
    for (int round = 0; succeeded && round < 3; round++) {
        const yoke_chunk *chunks;
        int64_t count = 0;
        succeeded = yoke_split_plan(split, 1000, &chunks, &count) == YOKE_OK;
        if (round == 0)
            printf("alpha %.3f\n", yoke_split_alpha(split));
        for (int64_t i = 0; i < count; i++)
            succeeded &= submit(split, &chunks[i]);
        starpu_task_wait_for_all();
        yoke_split_finish(split);
    }
    yoke_split_destroy(split);
    return succeeded;
}

int main(int argc, char **argv)
{
    if (starpu_init(NULL) != 0)
        return 1;
    printf("policy %s\nopencl %u\n", starpu_sched_get_sched_policy()->policy_name,
           starpu_opencl_worker_get_count());
    bool succeeded = argc < 2 || run_rounds(argv[1]);
    for (int i = 0; i < 20; i++)
        succeeded &= submit(NULL, NULL);
    starpu_task_wait_for_all();
    starpu_shutdown();
    return !succeeded;
}
