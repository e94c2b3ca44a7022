/* The sparse codelets on OpenCL and CUDA. Each worker compiles a kernel when it first meets it. */
#include "codelets.h"
#include "source.h"

#include "codelets/accelerator.h"

#include <stdlib.h>

struct compiled {
    struct compiled *next;
    struct variant variant;
    struct accelerator *accelerator;
};

struct device_cache {
    struct compiled *kernels;
    void *other_x; /* the columns outside a product's main block of x are copied here */
    int64_t other_x_count;
};

static yoke_status compile(struct device_cache *cache, struct variant variant)
{
    const char *name = variant.kernel ? "run_rows" : "solve_factors";
    struct compiled *compiled = malloc(sizeof *compiled);
    char *source = variant_source(variant);
    yoke_status status = compiled && source ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory");
    if (status == YOKE_OK) {
        *compiled = (struct compiled){cache->kernels, variant, NULL};
        status = accelerator_open(&(struct program){1, &name, source, NULL}, &compiled->accelerator);
    }
    free(source);
    if (status == YOKE_OK) {
        cache->kernels = compiled;
        return YOKE_OK;
    }
    free(compiled);
    return YOKE_FAIL(status, "%s: %s", variant.kernel ? variant.kernel->name : name, yoke_error_message());
}

static yoke_status find_kernel(struct sparse_context *context, struct variant wanted,
                               struct accelerator **found)
{
    struct device_cache **cache = &context->caches[starpu_worker_get_id()];
    if (!*cache && !(*cache = calloc(1, sizeof **cache)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a device's kernels");
    for (const struct compiled *known = (*cache)->kernels; known; known = known->next)
        if (known->variant.kernel == wanted.kernel && known->variant.scalars == wanted.scalars &&
            known->variant.product == wanted.product && known->variant.single == wanted.single) {
            *found = known->accelerator;
            return YOKE_OK;
        }
    YOKE_TRY(compile(*cache, wanted));
    *found = (*cache)->kernels->accelerator;
    return YOKE_OK;
}

void release_device(void *buffers[], void *argument)
{
    (void)buffers;
    struct device_cache *cache = ((struct sparse_context *)argument)->caches[starpu_worker_get_id()];
    if (cache->other_x)
        cache->kernels->accelerator->driver->release(cache->other_x);
    while (cache->kernels) {
        struct compiled *compiled = cache->kernels;
        cache->kernels = compiled->next;
        compiled->accelerator->driver->close(compiled->accelerator);
        free(compiled);
    }
    free(cache);
}

static bool on_opencl(void)
{
    return starpu_worker_get_type(starpu_worker_get_id()) == STARPU_OPENCL_WORKER;
}

static void *locate(void *vector, long *byte)
{
    *byte = on_opencl() ? STARPU_VECTOR_GET_OFFSET(vector) : 0;
    return (void *)(on_opencl() ? STARPU_VECTOR_GET_DEV_HANDLE(vector) : STARPU_VECTOR_GET_PTR(vector));
}

static yoke_status reserve_other_x(struct device_cache *cache, struct accelerator *accelerator, int64_t count)
{
    if (count <= cache->other_x_count)
        return YOKE_OK;
    if (cache->other_x)
        accelerator->driver->release(cache->other_x);
    cache->other_x_count = 0;
    YOKE_TRY(accelerator->driver->allocate(accelerator, count * sizeof(double), &cache->other_x));
    cache->other_x_count = count;
    return YOKE_OK;
}

/* On a device the blocks of x are separate buffers, and a kernel takes a fixed number. */
static yoke_status gather_x(const struct row_job *job, void *buffers[], struct accelerator *accelerator,
                            struct launch *launch, struct row_arguments *arguments)
{
    const struct x_part *parts = job->product.parts;
    struct device_cache *cache = job->context->caches[starpu_worker_get_id()];
    int main = 0;
    for (int i = 1; i < job->product.part_count; i++)
        main = parts[i].columns.count > parts[main].columns.count ? i : main;
    for (int i = 0; i < job->product.part_count; i++) {
        const struct range columns = parts[i].columns;
        if (i == main) {
            launch->buffers[MAIN_X_BUFFER] = locate(buffers[i], &arguments->offsets[MAIN_X_BUFFER]);
            arguments->main_x_first = parts[i].block_first;
            arguments->main_x_end = columns.first + columns.count;
            continue;
        }
        YOKE_TRY(reserve_other_x(cache, accelerator, job->product.layout.own_columns));
        long byte;
        void *block = locate(buffers[i], &byte);
        byte += (columns.first - parts[i].block_first) * (long)sizeof(double);
        YOKE_TRY(accelerator->driver->copy(accelerator, block, byte, cache->other_x,
                                           columns.first * sizeof(double), columns.count * sizeof(double)));
    }
    launch->buffers[OTHER_X_BUFFER] = cache->other_x;
    return YOKE_OK;
}

static yoke_status launch_rows(const struct row_job *job, void *buffers[])
{
    struct variant variant = {job->kernel, 0, job->product.structure, job->product.layout.value_scale != 0};
    for (int j = 0; j < YOKE_MAX_SCALARS; j++)
        variant.scalars |= (job->scalars[j] != NULL) << j;
    struct accelerator *accelerator;
    YOKE_TRY(find_kernel(job->context, variant, &accelerator));

    struct row_arguments arguments = {.rows = job->rows, .layout = job->product.layout};
    memcpy(arguments.constants, job->constants, sizeof arguments.constants);
    struct launch launch = {.groups = divide_up(job->rows, STRIP_ROWS),
                            .buffer_count = ROW_BUFFERS,
                            .arguments = &arguments,
                            .argument_bytes = sizeof arguments};
    for (int i = 0; i < MAIN_X_BUFFER; i++)
        if (job->buffers[i] != NO_BUFFER)
            launch.buffers[i] = locate(buffers[job->buffers[i]], &arguments.offsets[i]);
    if (variant.product) {
        YOKE_TRY(gather_x(job, buffers, accelerator, &launch, &arguments));
        job->product.runs[on_opencl() ? YOKE_OPENCL : YOKE_CUDA]++;
    }
    YOKE_TRY(accelerator->driver->launch(accelerator, &launch));
    return accelerator->driver->finish(accelerator);
}

void run_rows_on_device(void *buffers[], void *argument)
{
    const struct row_job *job = argument;
    if (job->context->failure.status == YOKE_OK)
        failure_record(&job->context->failure, launch_rows(job, buffers));
}

static yoke_status launch_factors(const struct factor_job *job, void *buffers[])
{
    struct accelerator *accelerator;
    YOKE_TRY(find_kernel(job->context, (struct variant){0}, &accelerator));
    struct factor_arguments arguments;
    struct launch launch = {.groups = job->domains,
                            .buffer_count = 3,
                            .arguments = &arguments,
                            .argument_bytes = sizeof arguments};
    for (int i = 0; i < launch.buffer_count; i++)
        launch.buffers[i] = locate(buffers[i], &arguments.offsets[i]);
    YOKE_TRY(accelerator->driver->launch(accelerator, &launch));
    return accelerator->driver->finish(accelerator);
}

void solve_factors_on_device(void *buffers[], void *argument)
{
    const struct factor_job *job = argument;
    if (job->context->failure.status == YOKE_OK)
        failure_record(&job->context->failure, launch_factors(job, buffers));
}
