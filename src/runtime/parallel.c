/* Runs the parts of a job of the host's, such as a step of a set-up, as tasks on all cores. */
#include "runtime.h"

#include "codelets/failure.h"
#include "codelets/floating_point.h"
#include "codelets/ranges.h"

#include <inttypes.h>

struct job {
    yoke_part_function *run;
    void *context;
    int64_t parts, lanes;
    atomic_llong next_turn;
    struct failure failure;
};

static void run_parts(void *buffers[], void *argument)
{
    (void)buffers;
    USE_DEFAULT_FLOATING_POINT();
    struct job *job = argument;
    /* Parts that run together lie far apart, or the cores would all wait for the same fresh huge page. */
    const int64_t length = divide_up(job->parts, job->lanes);
    for (int64_t turn; job->failure.status == YOKE_OK && (turn = job->next_turn++) < length * job->lanes;) {
        const int64_t part = turn % job->lanes * length + turn / job->lanes;
        if (part < job->parts)
            failure_record(&job->failure, job->run(job->context, part));
    }
}

static struct starpu_codelet parts_codelet = {.name = "set_up", .color = 0x9e9e9e, .cpu_funcs = {run_parts}};

yoke_status yoke_runtime_parallel(yoke_runtime *runtime, const char *name, int64_t parts,
                                  yoke_part_function *run, void *context)
{
    const int64_t cores = runtime_where(runtime) & STARPU_CPU ? starpu_cpu_worker_get_count() : 1;
    struct job job = {run, context, parts, .lanes = larger(1, smaller(cores, parts))};
    if (job.lanes == 1) {
        run_parts(NULL, &job);
        return failure_report(&job.failure);
    }
    YOKE_TRY(yoke_runtime_begin(runtime));
    for (int64_t i = 0; i < job.lanes; i++) {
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

struct ranges {
    yoke_range_function *run;
    void *context;
    int64_t count, size;
};

static yoke_status run_range(void *context, int64_t part)
{
    const struct ranges *ranges = context;
    const int64_t first = part * ranges->size;
    return ranges->run(ranges->context, first, first + smaller(ranges->size, ranges->count - first));
}

yoke_status yoke_runtime_parallel_ranges(yoke_runtime *runtime, const char *name, int64_t count, int64_t size,
                                         yoke_range_function *run, void *context)
{
    if (size < 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: a range's size is %" PRId64 ", but must be 1 or more", name,
                         size);
    return yoke_runtime_parallel(runtime, name, count > 0 ? 1 + (count - 1) / size : 0, run_range,
                                 &(struct ranges){run, context, count, size});
}
