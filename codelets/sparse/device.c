/* The sparse codelets on OpenCL and CUDA. Each worker compiles a kernel when it first meets it. */
#include "device.h"

#include "source.h"

#include <stdlib.h>

/* Larger than a GPU's cache. */
#define TIMED_BYTES (128 << 20)

_Static_assert(SPARSE_GROUP_SIZE == STRIP_ROWS, "a thread does one row of a strip");

struct compiled {
    struct compiled *next;
    struct variant variant;
    struct accelerator *accelerator;
};

yoke_status device_cache_open(struct sparse_context *context, struct device_cache **opened)
{
    struct device_cache **cache = &context->caches[starpu_worker_get_id()];
    if (!*cache && !(*cache = calloc(1, sizeof **cache)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a device's kernels");
    *opened = *cache;
    return (*cache)->device ? YOKE_OK : accelerator_open(&(struct program){0}, &(*cache)->device);
}

static yoke_status compile(struct device_cache *cache, struct variant variant)
{
    static const char *const names[] = {
        [ROWS_PROGRAM] = "run_rows", [TOTALS_PROGRAM] = "find_totals", [FACTORS_PROGRAM] = "solve_factors"};
    const char *name = names[variant.program];
    struct compiled *compiled = malloc(sizeof *compiled);
    char *source = variant_source(variant);
    yoke_status status = compiled && source ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory");
    if (status == YOKE_OK) {
        *compiled = (struct compiled){cache->kernels, variant, NULL};
        status = accelerator_open(&(struct program){1, &name, source, NULL, SPARSE_GROUP_SIZE},
                                  &compiled->accelerator);
    }
    free(source);
    if (status == YOKE_OK) {
        cache->kernels = compiled;
        return YOKE_OK;
    }
    free(compiled);
    return YOKE_FAIL(status, "%s: %s", variant.kernel ? variant.kernel->name : name, yoke_error_message());
}

static bool same_variant(struct variant a, struct variant b)
{
    return a.kernel == b.kernel && a.program == b.program && a.reduction == b.reduction &&
           a.scalars == b.scalars && a.product == b.product && a.single == b.single;
}

static yoke_status launch_variant(struct sparse_context *context, struct variant variant,
                                  const struct launch *launch)
{
    struct device_cache *cache;
    YOKE_TRY(device_cache_open(context, &cache));
    const struct compiled *known = cache->kernels;
    while (known && !same_variant(known->variant, variant))
        known = known->next;
    if (!known)
        YOKE_TRY(compile(cache, variant));
    struct accelerator *accelerator = (known ? known : cache->kernels)->accelerator;
    return accelerator->driver->launch(accelerator, launch);
}

void release_device(void *buffers[], void *argument)
{
    (void)buffers;
    struct device_cache *cache = ((struct sparse_context *)argument)->caches[starpu_worker_get_id()];
    if (cache->other_x)
        cache->device->driver->release(cache->other_x);
    if (cache->scalars)
        cache->device->driver->release(cache->scalars);
    while (cache->kernels) {
        struct compiled *compiled = cache->kernels;
        cache->kernels = compiled->next;
        compiled->accelerator->driver->close(compiled->accelerator);
        free(compiled);
    }
    if (cache->device)
        cache->device->driver->close(cache->device);
    free(cache);
}

static bool on_opencl(void)
{
    return starpu_worker_get_type(starpu_worker_get_id()) == STARPU_OPENCL_WORKER;
}

struct device_vector locate(void *interface)
{
    const struct starpu_vector_interface *vector = interface;
    return on_opencl() ? (struct device_vector){(void *)vector->dev_handle, vector->offset, vector->nx}
                       : (struct device_vector){(void *)vector->ptr, 0, vector->nx};
}

static void pass(struct device_vector vector, int index, struct launch *launch, long *offsets)
{
    launch->buffers[index] = vector.buffer;
    offsets[index] = vector.byte;
}

static yoke_status reserve_other_x(struct device_cache *cache, int64_t count)
{
    if (count <= cache->other_x_count)
        return YOKE_OK;
    if (cache->other_x)
        cache->device->driver->release(cache->other_x);
    cache->other_x_count = 0;
    YOKE_TRY(cache->device->driver->allocate(cache->device, count * sizeof(double), &cache->other_x));
    cache->other_x_count = count;
    return YOKE_OK;
}

/* On a device the blocks of x are separate buffers, and a kernel takes a fixed number. */
static yoke_status gather_x(const struct row_job *job, const struct device_vector *buffers,
                            struct launch *launch, struct row_arguments *arguments)
{
    const struct x_part *parts = job->product.parts;
    struct device_cache *cache;
    YOKE_TRY(device_cache_open(job->context, &cache));
    int main = 0;
    for (int i = 1; i < job->product.part_count; i++)
        main = parts[i].columns.count > parts[main].columns.count ? i : main;
    for (int i = 0; i < job->product.part_count; i++) {
        const struct range columns = parts[i].columns;
        if (i == main) {
            pass(buffers[i], MAIN_X_BUFFER, launch, arguments->offsets);
            arguments->main_x_first = parts[i].block_first;
            arguments->main_x_end = columns.first + columns.count;
            continue;
        }
        YOKE_TRY(reserve_other_x(cache, job->product.layout.own_columns));
        const long byte = buffers[i].byte + (columns.first - parts[i].block_first) * (long)sizeof(double);
        YOKE_TRY(cache->device->driver->copy(cache->device, buffers[i].buffer, byte, cache->other_x,
                                             columns.first * sizeof(double), columns.count * sizeof(double)));
    }
    launch->buffers[OTHER_X_BUFFER] = cache->other_x;
    return YOKE_OK;
}

yoke_status launch_rows(const struct row_job *job, const struct device_vector *buffers)
{
    const struct block_product *product = &job->product;
    struct variant variant = {ROWS_PROGRAM, job->kernel->reduction, job->kernel,
                              .single = product->layout.value_scale != 0};
    for (int j = 0; j < YOKE_MAX_SCALARS; j++)
        variant.scalars |= (job->scalars[j] != NULL) << j;

    struct row_arguments arguments = {.rows = job->rows, .layout = product->layout};
    memcpy(arguments.constants, job->constants, sizeof arguments.constants);
    struct launch launch = {.groups = divide_up(job->rows, STRIP_ROWS),
                            .buffer_count = ROW_BUFFERS,
                            .arguments = &arguments,
                            .argument_bytes = sizeof arguments};
    for (int i = 0; i < MAIN_X_BUFFER; i++)
        if (job->buffers[i] != NO_BUFFER)
            pass(buffers[job->buffers[i]], i, &launch, arguments.offsets);
    if (product->structure) {
        variant.product = product->part_count > 1 || product->halo ? X_IN_PARTS : X_IN_ONE_BUFFER;
        YOKE_TRY(gather_x(job, buffers, &launch, &arguments));
        product->runs[on_opencl() ? YOKE_OPENCL : YOKE_CUDA]++;
    }
    return launch_variant(job->context, variant, &launch);
}

yoke_status launch_factors(const struct factor_job *job, const struct device_vector *buffers)
{
    struct factor_arguments arguments;
    struct launch launch = {.groups = job->domains,
                            .buffer_count = 3,
                            .arguments = &arguments,
                            .argument_bytes = sizeof arguments};
    for (int i = 0; i < launch.buffer_count; i++)
        pass(buffers[i], i, &launch, arguments.offsets);
    return launch_variant(job->context, (struct variant){.program = FACTORS_PROGRAM}, &launch);
}

yoke_status launch_totals(const struct total_job *job, const struct device_vector *buffers, int blocks)
{
    const int results = job->kernel->results;
    const struct variant variant = {TOTALS_PROGRAM, .reduction = job->kernel->reduction};
    for (int block = 0; block < blocks; block++) {
        struct total_arguments arguments = {
            .strips = buffers[block].count / results, .results = results, .continues = block > 0};
        struct launch launch = {.groups = results,
                                .buffer_count = 2,
                                .arguments = &arguments,
                                .argument_bytes = sizeof arguments};
        pass(buffers[block], 0, &launch, arguments.offsets);
        pass(buffers[blocks], 1, &launch, arguments.offsets);
        YOKE_TRY(launch_variant(job->context, variant, &launch));
    }
    return YOKE_OK;
}

/* For a job that is a task of its own: one of the two is NULL. */
static yoke_status run_alone(struct sparse_context *context, void *buffers[], const struct row_job *rows,
                             const struct factor_job *factors)
{
    struct device_vector places[MAX_BLOCKS + ROW_BUFFERS] = {0};
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(starpu_task_get_current()); i++)
        places[i] = locate(buffers[i]);
    struct device_cache *cache;
    YOKE_TRY(device_cache_open(context, &cache));
    YOKE_TRY(rows ? launch_rows(rows, places) : launch_factors(factors, places));
    return cache->device->driver->finish(cache->device);
}

void run_rows_on_device(void *buffers[], void *argument)
{
    const struct row_job *job = argument;
    if (job->context->failure.status == YOKE_OK)
        failure_record(&job->context->failure, run_alone(job->context, buffers, job, NULL));
}

void solve_factors_on_device(void *buffers[], void *argument)
{
    const struct factor_job *job = argument;
    if (job->context->failure.status == YOKE_OK)
        failure_record(&job->context->failure, run_alone(job->context, buffers, NULL, job));
}

/* Copies one half of the buffer onto the other. The first turn is a warm-up. */
static yoke_status time_copies(struct accelerator *device, void *buffer, size_t bytes,
                               double *bytes_per_second)
{
    for (int turn = 0; turn < 3; turn++) {
        const double start_microseconds = starpu_timing_now();
        char byte;
        YOKE_TRY(device->driver->copy(device, buffer, 0, buffer, bytes / 2, bytes / 2));
        YOKE_TRY(device->driver->download(device, &byte, buffer, 0, 1));
        *bytes_per_second = fmax(*bytes_per_second, 1e6 * bytes / (starpu_timing_now() - start_microseconds));
    }
    return YOKE_OK;
}

static yoke_status time_memory(struct sparse_context *context)
{
    struct device_cache *cache;
    YOKE_TRY(device_cache_open(context, &cache));
    const size_t bytes = smaller(TIMED_BYTES, cache->device->memory_bytes / 16);
    void *buffer;
    YOKE_TRY(cache->device->driver->allocate(cache->device, bytes, &buffer));
    const yoke_status status = time_copies(cache->device, buffer, bytes, &context->device_bytes_per_second);
    cache->device->driver->release(buffer);
    return status;
}

/* A device that fails here has no rate, and so gets no work unless it is asked for. */
void time_memory_on_device(void *buffers[], void *argument)
{
    (void)buffers;
    time_memory(argument);
}
