/* A StarPU program that knows nothing of Yoke: 12 tasks of at least 2 ms, three for each of four awkward
 * names. */
#include <starpu.h>

#include <stdio.h>
#include <unistd.h>

static void nap(void *buffers[], void *argument)
{
    (void)buffers;
    (void)argument;
    usleep(2000);
}

int main(void)
{
    static struct starpu_codelet codelets[] = {
        {.cpu_funcs = {nap}, .name = "two words", .color = 0x3366cc},
        {.cpu_funcs = {nap}, .name = "<b>&\"é\" #1"},
        {.cpu_funcs = {nap}, .name = "B"}, /* also StarPU's alias for overhead */
        {.cpu_funcs = {nap}, .name = "tab\tand\nbreak"},
    };
    if (starpu_init(NULL) != 0)
        return 1;
    fprintf(stderr, "%s on %u cpu, %u opencl\n", starpu_sched_get_sched_policy()->policy_name,
            starpu_cpu_worker_get_count(), starpu_opencl_worker_get_count());
    int failed = 0;
    for (int i = 0; i < 12; i++)
        failed |= starpu_task_insert(&codelets[i % 4], 0);
    starpu_fxt_trace_user_event_string("all submitted");
    starpu_task_wait_for_all();
    starpu_shutdown();
    return failed != 0;
}
