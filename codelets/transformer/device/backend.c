/* The back end for OpenCL and CUDA: turns each operation into a library product and kernel launches. */
#include "codelets/transformer/backend.h"

#include "arguments.h"
#include "codelets/accelerator.h"

#include <stdlib.h>
#include <string.h>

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

struct block {
    struct rows place;
    int64_t rows, columns;
};

struct device_state {
    struct accelerator *accelerator;
    /* The input of a product in bfloat16, and what it is a copy of until another kind of operation runs. */
    void *narrow;
    int64_t narrow_floats;
    struct block narrowed;
};

static struct accelerator *accelerator_of(const struct station *station)
{
    return ((const struct device_state *)station->state)->accelerator;
}

static const struct accelerator_driver *driver_of(const struct station *station)
{
    return accelerator_of(station)->driver;
}

static yoke_precision precision_offered(const struct accelerator *accelerator, yoke_precision wanted)
{
    if (!accelerator->has_low_precisions || wanted == YOKE_PRECISION_INT8)
        return YOKE_PRECISION_FULL;
    return wanted == YOKE_PRECISION_LOW ? YOKE_PRECISION_BFLOAT16 : wanted;
}

static yoke_status open_station(struct station *station)
{
    struct accelerator *accelerator;
    YOKE_TRY(accelerator_open(&program, &accelerator));
    struct device_state *state = malloc(sizeof *state);
    if (!state) {
        accelerator->driver->close(accelerator);
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to open a device");
    }
    *state = (struct device_state){.accelerator = accelerator};
    station->state = state;
    station->precision = precision_offered(accelerator, station->precision);
    const int64_t fair_bytes = smaller(accelerator->memory_bytes / 8, accelerator->max_buffer_bytes);
    station->scratch_limit_floats = smaller(fair_bytes, MAX_SCRATCH_BYTES) / sizeof(float);
    return YOKE_OK;
}

static yoke_status allocate(struct station *station, int64_t floats, void **buffer)
{
    *buffer = NULL;
    if (floats > MAX_BUFFER_FLOATS)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM,
                         "one block of %.1f GB is too large for a device: use the CPUs alone",
                         floats * sizeof(float) / 1e9);
    return driver_of(station)->allocate(accelerator_of(station), floats * sizeof(float), buffer);
}

static void release(struct station *station, void *buffer)
{
    if (buffer)
        driver_of(station)->release(buffer);
}

static void close_station(struct station *station)
{
    struct device_state *state = station->state;
    release(station, state->narrow);
    driver_of(station)->close(state->accelerator);
    free(state);
}

static yoke_status launch(struct station *station, const struct launch *launch)
{
    ((struct device_state *)station->state)->narrowed = (struct block){0};
    return driver_of(station)->launch(accelerator_of(station), launch);
}

#define LAUNCH(station, name, group_count, values, ...)                                                \
    launch(station, &(struct launch){.kernel = KERNEL_##name,                                          \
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

static int64_t stored_floats(const struct station *station, const struct tensor *tensor)
{
    return divide_up(tensor->rows * tensor->columns,
                     tensor_precision(station, tensor) == YOKE_PRECISION_BFLOAT16 ? 2 : 1);
}

static yoke_status reserve_narrow(struct station *station, int64_t floats)
{
    struct device_state *state = station->state;
    if (floats <= state->narrow_floats)
        return YOKE_OK;
    release(station, state->narrow);
    *state = (struct device_state){.accelerator = state->accelerator};
    YOKE_TRY(allocate(station, floats, &state->narrow));
    state->narrow_floats = floats;
    return YOKE_OK;
}

static yoke_status copy_to_bfloat16(struct station *station, struct block from, void *to, int64_t stride)
{
    const struct finish_arguments arguments = {from.columns, .in = row_place(from.place), .out = {0, stride}};
    return LAUNCH(station, finish_product, from.rows, arguments, from.place.buffer, to, NULL, NULL);
}

static yoke_status store_tensor(struct station *station, const struct tensor *tensor, const float *values)
{
    const struct device_state *state = station->state;
    const int64_t count = tensor->rows * tensor->columns;
    void *copy = station->tensors[tensor->id];
    if (tensor_precision(station, tensor) != YOKE_PRECISION_BFLOAT16)
        return driver_of(station)->upload(state->accelerator, copy, values, count * sizeof *values);
    YOKE_TRY(reserve_narrow(station, count));
    YOKE_TRY(driver_of(station)->upload(state->accelerator, state->narrow, values, count * sizeof *values));
    YOKE_TRY(copy_to_bfloat16(
        station, (struct block){{state->narrow, 0, tensor->columns}, tensor->rows, tensor->columns}, copy,
        tensor->columns));
    return driver_of(station)->wait(state->accelerator);
}

/* Tensor cores want rows that start on whole lines. */
static int64_t narrow_stride(int64_t columns)
{
    return divide_up(columns, 64) * 64;
}

/* Queries, keys and values share their input, so it is often there already. */
static yoke_status narrow_input(struct station *station, const struct product *p, struct matrices *in)
{
    struct device_state *state = station->state;
    const struct block block = {p->in, p->rows, (p->groups - 1) * p->group_stride + p->inputs.count};
    const int64_t stride = narrow_stride(block.columns);
    YOKE_TRY(reserve_narrow(
        station, p->rows * larger(stride, p->feeds_next ? narrow_stride(p->outputs.count) : 0) / 2));
    if (memcmp(&block, &state->narrowed, sizeof block) != 0)
        YOKE_TRY(copy_to_bfloat16(station, block, state->narrow, stride));
    state->narrowed = block;
    *in = (struct matrices){state->narrow, 0, stride, p->group_stride};
    return YOKE_OK;
}

static yoke_status finish_product(struct station *station, const struct product *p, bool narrow)
{
    struct device_state *state = station->state;
    struct block narrowed = narrow ? state->narrowed : (struct block){0};
    if (p->bias.buffer || p->addend.buffer || p->activation) {
        void *narrow_out = narrow && p->feeds_next ? state->narrow : NULL;
        const struct finish_arguments arguments = {.columns = p->outputs.count,
                                                   .addend_period = p->addend_period,
                                                   .activation =
                                                       p->activation ? RELU + *p->activation : NO_ACTIVATION,
                                                   .in = row_place(p->out),
                                                   .out = {0, narrow_stride(p->outputs.count)},
                                                   .bias = row_place(p->bias),
                                                   .addend = row_place(p->addend)};
        YOKE_TRY(LAUNCH(station, finish_product, p->rows, arguments, p->out.buffer, narrow_out,
                        p->bias.buffer, p->addend.buffer));
        if (narrow_out)
            narrowed = (struct block){p->out, p->rows, p->outputs.count};
    }
    state->narrowed = narrowed;
    return YOKE_OK;
}

static yoke_status multiply(struct station *station, const struct product *p)
{
    const int64_t outputs = p->outputs.count / p->groups, stride = p->weight->columns;
    struct batched_product product = {.batches = p->groups,
                                      .rows = p->rows,
                                      .outputs = outputs,
                                      .inputs = p->inputs.count,
                                      .in = {p->in.buffer, p->in.offset, p->in.stride, p->group_stride},
                                      .weight = {station->tensors[p->weight->id],
                                                 p->outputs.first * stride + p->inputs.first, stride,
                                                 outputs * stride},
                                      .out = {p->out.buffer, p->out.offset, p->out.stride, outputs},
                                      .precision = tensor_precision(station, p->weight)};
    const bool narrow = product.precision == YOKE_PRECISION_BFLOAT16;
    if (narrow)
        YOKE_TRY(narrow_input(station, p, &product.in));
    YOKE_TRY(driver_of(station)->multiply(accelerator_of(station), &product));
    return finish_product(station, p, narrow);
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
    return driver_of(station)->finish(accelerator_of(station));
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
