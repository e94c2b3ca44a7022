/* The back end for OpenCL and CUDA: turns each operation into a library product and kernel launches. */
#include "codelets/transformer/backend.h"

#include "arguments.h"
#include "codelets/accelerator.h"

/* The libraries index with 32 bits, and larger chunks would gain nothing. */
#define MAX_BUFFER_FLOATS INT32_MAX
#define MAX_SCRATCH_BYTES (1 << 30)

#define NUMBER_OF(kernel) KERNEL_##kernel,
#define NAME_OF(kernel) #kernel,
enum { TRANSFORMER_KERNELS(NUMBER_OF) KERNEL_COUNT };

static const char source[] = {
#include "codelets/transformer/device/kernels.inc"
    0};

extern const void *const transformer_cuda_kernels[];

static const struct program program = {
    .kernel_count = KERNEL_COUNT,
    .kernel_names = (const char *const[]){TRANSFORMER_KERNELS(NAME_OF)},
    .source = source,
#if YOKE_WITH_CUDA
    .cuda_kernels = transformer_cuda_kernels,
#endif
};

static const struct accelerator_driver *driver_of(const struct station *station)
{
    return ((const struct accelerator *)station->state)->driver;
}

static yoke_status open_station(struct station *station)
{
    struct accelerator *accelerator;
    YOKE_TRY(accelerator_open(&program, &accelerator));
    station->state = accelerator;
    station->precision = YOKE_PRECISION_FULL;
    const int64_t fair_bytes = smaller(accelerator->memory_bytes / 8, accelerator->max_buffer_bytes);
    station->scratch_limit_floats = smaller(fair_bytes, MAX_SCRATCH_BYTES) / sizeof(float);
    return YOKE_OK;
}

static void close_station(struct station *station)
{
    driver_of(station)->close(station->state);
}

static yoke_status allocate(struct station *station, int64_t floats, void **buffer)
{
    *buffer = NULL;
    if (floats > MAX_BUFFER_FLOATS)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM,
                         "one block of %.1f GB is too large for a device: use the CPUs alone",
                         floats * sizeof(float) / 1e9);
    return driver_of(station)->allocate(station->state, floats * sizeof(float), buffer);
}

static void release(struct station *station, void *buffer)
{
    if (buffer)
        driver_of(station)->release(buffer);
}

static int64_t stored_floats(const struct station *station, const struct tensor *tensor)
{
    (void)station;
    return tensor->rows * tensor->columns;
}

static yoke_status store_tensor(struct station *station, const struct tensor *tensor, const float *values)
{
    return driver_of(station)->upload(station->state, station->tensors[tensor->id], values,
                                      stored_floats(station, tensor) * sizeof *values);
}

#define LAUNCH(station, name, group_count, values, ...)                                                      \
    driver_of(station)->launch(                                                                              \
        (station)->state, &(struct launch){.kernel = KERNEL_##name,                                          \
                                           .groups = (group_count),                                          \
                                           .buffer_count = sizeof((void *[]){__VA_ARGS__}) / sizeof(void *), \
                                           .buffers = {__VA_ARGS__},                                         \
                                           .arguments = &(values),                                           \
                                           .argument_bytes = sizeof(values)})

static struct row_place row_place(struct rows rows)
{
    return (struct row_place){rows.offset, rows.stride};
}

static struct token_place token_place(struct tokens tokens)
{
    return (struct token_place){tokens.offset, tokens.sample_stride, tokens.token_stride, tokens.head_stride};
}

static yoke_status multiply(struct station *station, const struct product *p)
{
    const int64_t outputs = p->outputs.count / p->groups, stride = p->weight->columns;
    const struct batched_product product = {.batches = p->groups,
                                            .rows = p->rows,
                                            .outputs = outputs,
                                            .inputs = p->inputs.count,
                                            .in = {p->in.buffer, p->in.offset, p->in.stride, p->group_stride},
                                            .weight = {station->tensors[p->weight->id],
                                                       p->outputs.first * stride + p->inputs.first, stride,
                                                       outputs * stride},
                                            .out = {p->out.buffer, p->out.offset, p->out.stride, outputs}};
    YOKE_TRY(driver_of(station)->multiply(station->state, &product));
    if (!p->bias.buffer && !p->addend.buffer && !p->activation)
        return YOKE_OK;
    const struct finish_arguments arguments = {
        p->outputs.count,  p->addend_period,   p->activation ? RELU + *p->activation : NO_ACTIVATION,
        row_place(p->out), row_place(p->bias), row_place(p->addend)};
    return LAUNCH(station, finish_product, p->rows, arguments, p->out.buffer, p->bias.buffer,
                  p->addend.buffer);
}

static yoke_status attend(struct station *station, const struct attention *a)
{
    const struct attend_arguments arguments = {.heads = a->heads,
                                               .queries = a->queries,
                                               .keys = a->keys,
                                               .depth = a->depth,
                                               .first_key_zero = a->first_key_zero,
                                               .causal = a->causal,
                                               .query = token_place(a->query),
                                               .key = token_place(a->key),
                                               .value = token_place(a->value),
                                               .out = token_place(a->out),
                                               .scale = a->scale};
    return LAUNCH(station, attend, a->samples * a->heads * a->queries, arguments, a->query.buffer,
                  a->key.buffer, a->value.buffer, a->out.buffer);
}

static yoke_status normalise(struct station *station, const struct normalisation *n)
{
    const struct normalise_arguments arguments = {.width = n->width,
                                                  .terms = n->terms,
                                                  .term_stride = n->term_stride,
                                                  .in = row_place(n->in),
                                                  .out = row_place(n->out),
                                                  .sum = row_place(n->sum),
                                                  .gain = row_place(n->gain),
                                                  .shift = row_place(n->shift),
                                                  .epsilon = n->epsilon};
    return LAUNCH(station, normalise, n->rows, arguments, n->in.buffer, n->out.buffer, n->sum.buffer,
                  n->gain.buffer, n->shift.buffer);
}

static yoke_status subtract(struct station *station, const struct difference *d)
{
    const struct subtract_arguments arguments = {d->columns, row_place(d->left), row_place(d->right),
                                                 row_place(d->out)};
    return LAUNCH(station, subtract, d->rows, arguments, d->left.buffer, d->right.buffer, d->out.buffer);
}

static yoke_status finish(struct station *station)
{
    return driver_of(station)->finish(station->state);
}

const struct backend accelerator_backend = {
    .open = open_station,
    .close = close_station,
    .allocate = allocate,
    .release = release,
    .stored_floats = stored_floats,
    .store = store_tensor,
    .multiply = multiply,
    .attend = attend,
    .normalise = normalise,
    .subtract = subtract,
    .finish = finish,
};
