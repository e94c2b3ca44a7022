/* One simulated rank of one core, which runs the real job: `rank GPUS CALLS SLOW_FROM`. From call SLOW_FROM
 * on, the first GPU takes twice as long. Rank 0 prints a line for each call: the slowest rank's seconds, and
 * alpha. */
#include "bench/simulate/machines.h"
#include "src/infer/job.h"

#include <math.h>
#include <mpi.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <stdio.h>
#include <stdlib.h>

/* As in model_inference.c, and the TBL-Transformer's arrays. */
enum { CORE_CHUNK = 256, GPU_CHUNK = 4096, FRAME_BYTES = 512 * 4, MOST_CHUNKS = 1024 };

/* A core looks at its messages after each of a chunk's 90 stages, and a waiting rank all the time. */
static const double stages = 90, idle_poll_seconds = 2e-4;

/* Equal chunks that run in turn, each once its samples are there. */
struct device {
    struct engine engine;
    bool is_gpu;
    double slowdown;
    struct courier *courier; /* a core starts only once its samples have come or gone */
    int64_t samples, chunks, started, computed;
    double finishes[MOST_CHUNKS];
};

static yoke_status begin(struct engine *engine, const struct samples *samples, int64_t cpu_samples)
{
    (void)cpu_samples;
    struct device *device = (struct device *)engine;
    device->samples = samples->count;
    device->chunks = divide_up(samples->count, device->is_gpu ? GPU_CHUNK : CORE_CHUNK);
    device->started = 0;
    device->computed += samples->count;
    return YOKE_OK;
}

static void feed(struct engine *engine, int64_t arrived)
{
    struct device *device = (struct device *)engine;
    if (!device->is_gpu && !courier_has_delivered(device->courier))
        return;
    for (; device->started < device->chunks; device->started++) {
        const struct range chunk = even_part(device->samples, device->started, device->chunks);
        if (chunk.first + chunk.count > arrived)
            return;
        const double seconds = device->is_gpu ? gpu_task_seconds + chunk.count * gpu_sample_seconds
                                              : core_task_seconds + chunk.count * core_sample_seconds;
        const double free_at = device->started > 0 ? device->finishes[device->started - 1] : 0;
        device->finishes[device->started] = fmax(free_at, simgrid_get_clock()) + seconds * device->slowdown;
    }
}

static int64_t count_finished(const struct device *device)
{
    int64_t chunks = 0;
    while (chunks < device->started && device->finishes[chunks] <= simgrid_get_clock())
        chunks++;
    return chunks;
}

static int64_t collect(struct engine *engine)
{
    return count_finished((struct device *)engine);
}

static bool has_computed(const struct engine *engine, struct range samples)
{
    const struct device *device = (const struct device *)engine;
    return even_part(device->samples, count_finished(device), device->chunks).first >=
           samples.first + samples.count;
}

static yoke_status end(struct engine *engine, double *finished_at)
{
    struct device *device = (struct device *)engine;
    *finished_at = device->finishes[device->chunks - 1];
    device->started = 0;
    return YOKE_OK;
}

static void pass_time(void *context)
{
    const struct device *device = context;
    const int64_t chunk = count_finished(device);
    double seconds = idle_poll_seconds;
    if (!device->is_gpu && chunk < device->started)
        seconds = fmin(device->finishes[chunk] - simgrid_get_clock() + 1e-9,
                       device->samples * core_sample_seconds / device->chunks / stages);
    sg_actor_sleep_for(seconds);
}

static yoke_status run_call(struct job *job, struct device *device, const struct samples *samples)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double started_at = simgrid_get_clock();
    device->computed = 0;
    YOKE_TRY(job_start(job, samples, 1));
    while (!job_progress(job))
        pass_time(device);
    YOKE_TRY(comm_finish(job->comm, job_end(job)));
    double seconds = simgrid_get_clock() - started_at,
           on_cores = device->is_gpu ? 0 : (double)device->computed;
    YOKE_TRY(comm_reduce(job->comm, &seconds, 1, YOKE_MAX));
    YOKE_TRY(comm_reduce(job->comm, &on_cores, 1, YOKE_SUM));
    if (job->comm->rank == 0)
        printf("%.17g %.17g\n", seconds, on_cores / INFERENCE_SAMPLES);
    return YOKE_OK;
}

static yoke_status run_calls(struct comm *comm, int gpus, int calls, int slow_from)
{
    const bool is_server = comm->rank < NODE_CORES && comm->rank % (NODE_CORES / gpus) == 0;
    struct device device = {
        {begin, feed, collect, has_computed, end, simgrid_get_clock}, is_server, .slowdown = 1};
    comm->while_waiting = pass_time;
    comm->waiting_context = &device;

    /* A domain is never cut evenly: ranks hold from 0.5 to 1.5 times the mean, in pairs. */
    const struct range pair = even_part(INFERENCE_SAMPLES, comm->rank / 2, comm->size / 2);
    const int64_t lower = pair.count * (25 + comm->rank / 2 * 37 % 26) / 100;
    struct samples samples = {comm->rank % 2 ? pair.count - lower : lower, 1, 2,
                              .sample_bytes = {5 * FRAME_BYTES, 2 * FRAME_BYTES}};
    for (int port = 0; port < 2; port++)
        samples.data[port] = malloc(samples.count * samples.sample_bytes[port]);
    struct job job;
    device.courier = &job.courier;
    yoke_status status =
        job_create(&job, comm, &device.engine, (struct member){.cores = 1, .accelerators = is_server}, NAN);
    for (int call = 1; call <= calls && status == YOKE_OK; call++) {
        device.slowdown = comm->rank == 0 && call >= slow_from ? 2 : 1;
        status = run_call(&job, &device, &samples);
    }
    job_destroy(&job);
    free(samples.data[0]);
    free(samples.data[1]);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: rank GPUS CALLS SLOW_FROM (./quickstart simulate runs it)\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    struct comm comm;
    yoke_status status = comm_open(&comm, &world, false);
    if (status == YOKE_OK) {
        status = run_calls(&comm, atoi(argv[1]), atoi(argv[2]), atoi(argv[3]));
        comm_close(&comm);
    }
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    MPI_Finalize();
    return status;
}
