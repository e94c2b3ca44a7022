/* Runs a batch of sparse jobs as one task on a device, with its scalars in a buffer of the worker's own. */
#include "device.h"

#define SCALAR_BYTES (YOKE_MAX_RESULTS * sizeof(double))

static yoke_status run_step(const struct batch_step *step, void *buffers[], void *scalars)
{
    if (!step->codelet)
        return YOKE_OK;
    struct device_vector places[MAX_STEP_BUFFERS];
    for (int i = 0; i < step->buffer_count; i++) {
        const int place = step->places[i];
        places[i] = place >= 0 ? locate(buffers[place])
                               : (struct device_vector){scalars, ~place * SCALAR_BYTES, YOKE_MAX_RESULTS};
    }
    if (step->codelet == &rows_codelet)
        return launch_rows(&step->job.rows, places);
    if (step->codelet == &factor_codelet)
        return launch_factors(&step->job.factors, places);
    return launch_totals(&step->job.total, places, step->buffer_count - 1);
}

static yoke_status run_steps(const struct batch_job *job, void *buffers[], double (*values)[YOKE_MAX_RESULTS])
{
    struct device_cache *cache;
    YOKE_TRY(device_cache_open(job->context, &cache));
    struct accelerator *device = cache->device;
    const size_t bytes = job->scalar_count * SCALAR_BYTES;
    if (!cache->scalars)
        YOKE_TRY(device->driver->allocate(device, MAX_BATCH_SCALARS * SCALAR_BYTES, &cache->scalars));
    if (bytes > 0)
        YOKE_TRY(device->driver->upload(device, cache->scalars, values, bytes));
    for (int i = 0; i < job->step_count; i++)
        YOKE_TRY(run_step(&job->steps[i], buffers + job->scalar_count, cache->scalars));
    if (job->written)
        YOKE_TRY(device->driver->download(device, values, cache->scalars, 0, bytes));
    return device->driver->finish(device);
}

static void run_batch(void *buffers[], void *argument)
{
    const struct batch_job *job = argument;
    struct failure *failure = &job->context->failure;
    double values[MAX_BATCH_SCALARS][YOKE_MAX_RESULTS] = {0};
    for (int i = 0; i < job->scalar_count; i++)
        memcpy(values[i], (void *)STARPU_VECTOR_GET_PTR(buffers[i]), SCALAR_BYTES);
    if (failure->status == YOKE_OK)
        failure_record(failure, run_steps(job, buffers, values));
    for (int i = 0; i < job->scalar_count; i++)
        for (int k = 0; job->written >> i & 1 && k < YOKE_MAX_RESULTS; k++)
            ((double *)STARPU_VECTOR_GET_PTR(buffers[i]))[k] =
                failure->status == YOKE_OK ? values[i][k] : NAN;
}

/* A codelet says by position which buffers stay in host memory, so each count of scalars has its own. */
static struct starpu_codelet codelets[MAX_BATCH_SCALARS + 1];

__attribute__((constructor)) static void make_codelets(void)
{
    static int nodes[MAX_BATCH_SCALARS + MAX_BATCH_BUFFERS];
    for (int i = 0; i < MAX_BATCH_SCALARS + MAX_BATCH_BUFFERS; i++)
        nodes[i] = i < MAX_BATCH_SCALARS ? STARPU_MAIN_RAM : STARPU_SPECIFIC_NODE_LOCAL;
    for (int scalars = 0; scalars <= MAX_BATCH_SCALARS; scalars++)
        codelets[scalars] = (struct starpu_codelet){.name = "sparse_batch",
                                                    ON_DEVICES(run_batch),
                                                    .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                                    .specific_nodes = 1,
                                                    .dyn_nodes = nodes + MAX_BATCH_SCALARS - scalars};
}

struct starpu_codelet *batch_codelet(int scalars)
{
    return &codelets[scalars];
}
