/* Runs the parts of a job of the host's, such as a step of a set-up, as tasks on all cores. */
#include "runtime.h"

#include "codelets/failure.h"
#include "codelets/floating_point.h"

struct job {
    yoke_part_function *run;
    void *context;
    int64_t parts;
    atomic_llong next_part;
    struct failure failure;
};

static void run_parts(void *buffers[], void *argument)
{
    (void)buffers;
    USE_DEFAULT_FLOATING_POINT();
    struct job *job = argument;
    for (int64_t part; job->failure.status == YOKE_OK && (part = job->next_part++) < job->parts;)
        failure_record(&job->failure, job->run(job->context, part));
}

static struct starpu_codelet parts_codelet = {.name = "set_up", .color = 0x9e9e9e, .cpu_funcs = {run_parts}};

yoke_status yoke_runtime_parallel(yoke_runtime *runtime, const char *name, int64_t parts,
                                  yoke_part_function *run, void *context)
{
    struct job job = {.run = run, .context = context, .parts = parts};
    const int64_t cores = runtime_where(runtime) & STARPU_CPU ? starpu_cpu_worker_get_count() : 1;
    if (parts <= 1 || cores == 1) {
        run_parts(NULL, &job);
        return failure_report(&job.failure);
    }
    YOKE_TRY(yoke_runtime_begin(runtime));
    for (int64_t i = 0; i < cores && i < parts; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &parts_codelet;
        task->cl_arg = &job;
        task->name = name;
        failure_record(&job.failure, runtime_submit(runtime, task));
    }
    runtime_await(runtime);
    yoke_runtime_end(runtime);
    return failure_report(&job.failure);
}
