/* The convolutions' back end for OpenCL and CUDA. A layer's kernels are compiled when it first needs them. */
#include "plan.h"

#include "codelets/accelerator.h"
#include "codelets/ranges.h"

#include <stdlib.h>

enum { PACK, PICK, START_BACKWARD, ADD_PLANES, ADD_PARTS, ELEMENT_KERNELS };

struct layer_kernels {
    struct accelerator *sweeps[2], *weights;
};

struct device {
    struct accelerator *elements;
    struct sweep *sweeps;
    void *sweeps_there;
    int64_t packed_floats;
    struct layer_kernels layers[];
};

/* ---- The scratch: two spare tensors, the parts of a sum, and when learning each layer's inputs ---- */

static int64_t tensor_floats(const struct conv_stack *stack, int index)
{
    const struct conv *conv = &stack->layers[index > 0 ? index - 1 : 0];
    return index > 0 ? (int64_t)conv->layer.outputs * conv->out_height * conv->out_width
                     : (int64_t)conv->layer.inputs * conv->in_height * conv->in_width;
}

static int64_t spare_floats(const struct conv_stack *stack, int64_t samples)
{
    int64_t floats = 0;
    for (int i = 0; i <= stack->depth; i++)
        floats = larger(floats, samples * tensor_floats(stack, i));
    return floats;
}

static int64_t layer_parameters(const struct conv *conv)
{
    return conv_weight_count(&conv->layer) + conv->layer.outputs;
}

/* Tensor i is layer i's inputs. */
static int64_t kept_floats(const struct conv_stack *stack, int64_t samples, int tensors)
{
    int64_t floats = 0;
    for (int i = 0; i < tensors; i++)
        floats += samples * tensor_floats(stack, i);
    return floats;
}

static int64_t scratch_floats(const struct conv_stack *stack, int64_t samples, bool learning)
{
    int64_t parts = samples * SAMPLE_GROUPS;
    for (int i = 0; learning && i < stack->depth; i++)
        parts = larger(parts, plan_weights_launch(&stack->layers[i], samples).splits *
                                  layer_parameters(&stack->layers[i]));
    return 2 * spare_floats(stack, samples) + kept_floats(stack, samples, learning ? stack->depth + 1 : 0) +
           parts;
}

static struct floats moved(struct floats floats, int64_t by)
{
    return (struct floats){floats.buffer, floats.offset + by};
}

/* When learning, it holds the gradient at tensor `index`, before the activation. */
static struct floats spare(const struct conv_stack *stack, const struct conv_pass *pass, int index)
{
    return moved(pass->scratch, index % 2 * spare_floats(stack, pass->samples));
}

static struct floats after_kept(const struct conv_stack *stack, const struct conv_pass *pass, int tensors)
{
    return moved(pass->scratch,
                 2 * spare_floats(stack, pass->samples) + kept_floats(stack, pass->samples, tensors));
}

static struct floats tensor(const struct conv_stack *stack, const struct conv_pass *pass, int index)
{
    if (index == 0 && !pass->picks)
        return pass->inputs;
    return pass->learning ? after_kept(stack, pass, index) : spare(stack, pass, index);
}

static struct floats parts_of(const struct conv_stack *stack, const struct conv_pass *pass)
{
    return after_kept(stack, pass, pass->learning ? stack->depth + 1 : 0);
}

/* ---- Kernels ---- */

/* Takes the source over. */
static yoke_status compile(char *source, int count, const char *const *names, struct accelerator **compiled)
{
    const struct program program = {count, names, source, NULL, CONV_GROUP_SIZE};
    const yoke_status status = source ? accelerator_open(&program, compiled)
                                      : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a kernel");
    free(source);
    return status;
}

/* The arguments start with an offset for each buffer, which this fills in. */
static yoke_status start(struct accelerator *accelerator, struct launch launch, const struct floats *buffers,
                         long *offsets)
{
    for (int i = 0; i < launch.buffer_count; i++) {
        launch.buffers[i] = buffers[i].buffer;
        offsets[i] = buffers[i].offset;
    }
    return accelerator->driver->launch(accelerator, &launch);
}

#define START(accelerator, index, group_count, values, ...)                               \
    start(accelerator,                                                                    \
          (struct launch){index, group_count,                                             \
                          sizeof((struct floats[]){__VA_ARGS__}) / sizeof(struct floats), \
                          .arguments = &(values), .argument_bytes = sizeof(values)},      \
          (struct floats[]){__VA_ARGS__}, (values).offsets)

static void close_kernels(struct accelerator *accelerator)
{
    if (accelerator)
        accelerator->driver->close(accelerator);
}

static void close_station(struct conv_station *station)
{
    struct device *device = station->state;
    if (!device)
        return;
    for (int i = 0; i < station->stack->depth; i++) {
        close_kernels(device->layers[i].sweeps[0]);
        close_kernels(device->layers[i].sweeps[1]);
        close_kernels(device->layers[i].weights);
    }
    if (device->sweeps_there)
        device->elements->driver->release(device->sweeps_there);
    close_kernels(device->elements);
    free(device->sweeps);
    free(device);
    station->state = NULL;
}

static yoke_status prepare(const struct conv_stack *stack, struct device *device)
{
    static const char *const names[] = {"pack", "pick", "start_backward", "add_planes", "add_parts"};
    const size_t bytes = 2 * sizeof *device->sweeps * stack->depth;
    if (!device || !(device->sweeps = malloc(bytes)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a device's kernels");
    device->packed_floats = plan_sweeps(stack, device->sweeps);
    YOKE_TRY(compile(elements_source(), ELEMENT_KERNELS, names, &device->elements));
    YOKE_TRY(device->elements->driver->allocate(device->elements, bytes, &device->sweeps_there));
    return device->elements->driver->upload(device->elements, device->sweeps_there, device->sweeps, bytes);
}

static yoke_status open_station(struct conv_station *station)
{
    station->state = calloc(1, sizeof(struct device) + station->stack->depth * sizeof(struct layer_kernels));
    const yoke_status status = prepare(station->stack, station->state);
    if (status != YOKE_OK)
        close_station(station);
    return status;
}

static int64_t packed_floats(const struct conv_stack *stack)
{
    return plan_sweeps(stack, NULL);
}

static yoke_status pack(struct conv_station *station, struct floats parameters, struct floats packed)
{
    const struct device *device = station->state;
    struct count_arguments arguments = {.count = device->packed_floats, .parts = 2L * station->stack->depth};
    return START(device->elements, PACK, divide_up(arguments.count, CONV_GROUP_SIZE), arguments, parameters,
                 packed, {device->sweeps_there, 0});
}

static yoke_status add_parts(const struct device *device, struct floats parts, int64_t part_count,
                             struct floats total, int64_t count)
{
    struct count_arguments arguments = {.count = count, .parts = part_count};
    return START(device->elements, ADD_PARTS, divide_up(count, PART_COLUMNS(count, part_count)), arguments,
                 parts, total);
}

/* Names the next samples from `first` on, and returns how many. */
static int64_t list_picks(const struct conv_pass *pass, const int32_t *picks, int64_t first, int *listed)
{
    const int64_t count = smaller(MAX_PICKS, pass->samples - first);
    for (int64_t i = 0; i < count; i++)
        listed[i] = picks ? picks[first + i] : (int)(first + i);
    return count;
}

/* Forward, `extra` is the biases and `activated` the layer; back, they are its inputs and the layer below. */
static yoke_status run_sweep(const struct conv_station *station, const struct conv_pass *pass, int index,
                             const yoke_layer *activated, const struct floats in_extra_out[3])
{
    struct device *device = station->state;
    const struct sweep *sweep = &device->sweeps[index];
    struct accelerator **kernel = &device->layers[index / 2].sweeps[index % 2];
    if (!*kernel)
        YOKE_TRY(compile(sweep_source(sweep, index % 2 == 0, activated->activation), 1,
                         (const char *[]){"sweep"}, kernel));
    struct tile_arguments arguments = {.samples = pass->samples, .slope = activated->slope};
    return START(*kernel, 0, sweep_groups(sweep, pass->samples), arguments, in_extra_out[0],
                 moved(pass->packed, sweep->first_packed), in_extra_out[1], in_extra_out[2]);
}

static yoke_status forward(struct conv_station *station, const struct conv_pass *pass, struct floats outputs)
{
    const struct conv_stack *stack = station->stack;
    const struct device *device = station->state;
    if (spare_floats(stack, pass->samples) > INT32_MAX)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM,
                         "a layer of %.1f GB is too large for a device: use the CPUs alone",
                         (double)spare_floats(stack, pass->samples) * sizeof(float) / 1e9);
    struct sample_arguments arguments = {.floats = tensor_floats(stack, 0)};
    for (int64_t first = 0; pass->picks && first < pass->samples; first += MAX_PICKS) {
        const int64_t count = list_picks(pass, pass->picks, first, arguments.picks);
        YOKE_TRY(START(device->elements, PICK, count * SAMPLE_GROUPS, arguments, pass->inputs,
                       moved(tensor(stack, pass, 0), first * arguments.floats)));
    }
    for (int i = 0; i < stack->depth; i++) {
        const struct floats biases = moved(pass->packed, device->sweeps[2 * i].first_bias);
        YOKE_TRY(run_sweep(station, pass, 2 * i, &stack->layers[i].layer,
                           (struct floats[]){tensor(stack, pass, i), biases, tensor(stack, pass, i + 1)}));
    }
    if (!outputs.buffer)
        return YOKE_OK;
    const struct floats last = tensor(stack, pass, stack->depth);
    return device->elements->driver->copy(device->elements, last.buffer, last.offset * sizeof(float),
                                          outputs.buffer, outputs.offset * sizeof(float),
                                          pass->samples * tensor_floats(stack, stack->depth) * sizeof(float));
}

/* With `squares`, `given` is the targets; without, the gradient at the outputs. */
static yoke_status start_backward(const struct conv_station *station, const struct conv_pass *pass,
                                  struct floats given, float scale, struct floats squares)
{
    const struct conv_stack *stack = station->stack;
    const yoke_layer *last = &stack->layers[stack->depth - 1].layer;
    const struct floats delta = pass->learning ? spare(stack, pass, stack->depth) : (struct floats){0};
    struct sample_arguments arguments = {.floats = tensor_floats(stack, stack->depth),
                                         .activation = last->activation,
                                         .slope = last->slope,
                                         .scale = scale};
    for (int64_t first = 0; first < pass->samples; first += MAX_PICKS) {
        const int64_t count = list_picks(pass, squares.buffer ? pass->picks : NULL, first, arguments.picks);
        YOKE_TRY(START(((struct device *)station->state)->elements, START_BACKWARD, count * SAMPLE_GROUPS,
                       arguments, given, moved(delta, first * arguments.floats),
                       moved(tensor(stack, pass, stack->depth), first * arguments.floats),
                       moved(squares, first * SAMPLE_GROUPS)));
    }
    return YOKE_OK;
}

static yoke_status compare(struct conv_station *station, const struct conv_pass *pass, float scale)
{
    const struct floats squares = parts_of(station->stack, pass);
    YOKE_TRY(start_backward(station, pass, pass->targets, scale, squares));
    return add_parts(station->state, squares, pass->samples * SAMPLE_GROUPS,
                     moved(pass->gradient, station->stack->parameters), 1);
}

static yoke_status seed(struct conv_station *station, const struct conv_pass *pass, struct floats gradient)
{
    return start_backward(station, pass, gradient, 1, (struct floats){0});
}

static yoke_status find_gradient(const struct conv_station *station, const struct conv_pass *pass, int layer,
                                 struct floats inputs, struct floats delta)
{
    const struct conv *conv = &station->stack->layers[layer];
    struct device *device = station->state;
    struct accelerator **kernel = &device->layers[layer].weights;
    if (!*kernel)
        YOKE_TRY(compile(weights_source(conv), 1, (const char *[]){"weights"}, kernel));
    const struct floats parts = parts_of(station->stack, pass);
    const struct weights_launch plan = plan_weights_launch(conv, pass->samples);
    const int64_t count = layer_parameters(conv), channels = conv->layer.outputs;
    struct tile_arguments tiles = {.samples = pass->samples, .splits = plan.splits, .part_floats = count};
    YOKE_TRY(START(*kernel, 0, plan.groups, tiles, conv->layer.transposed ? inputs : delta,
                   conv->layer.transposed ? delta : inputs, parts));
    struct plane_arguments planes = {
        {0}, pass->samples, channels, (long)conv->out_height * conv->out_width, plan.splits, count};
    YOKE_TRY(START(device->elements, ADD_PLANES, divide_up(channels * plan.splits, TEAMS), planes, delta,
                   moved(parts, count - channels)));
    return add_parts(device, parts, plan.splits, moved(pass->gradient, conv->first_parameter), count);
}

static yoke_status backward(struct conv_station *station, const struct conv_pass *pass, int layer)
{
    const struct conv_stack *stack = station->stack;
    const struct conv *conv = &stack->layers[layer];
    const struct floats inputs = tensor(stack, pass, layer), delta = spare(stack, pass, layer + 1);
    YOKE_TRY(find_gradient(station, pass, layer, inputs, delta));
    const struct floats below = layer > 0 ? spare(stack, pass, layer) : pass->input_gradient;
    if (!below.buffer)
        return YOKE_OK;
    return run_sweep(station, pass, 2 * layer + 1, layer > 0 ? &conv[-1].layer : &(yoke_layer){0},
                     (struct floats[]){delta, inputs, below});
}

const struct conv_backend conv_accelerator_backend = {
    .packed_floats = packed_floats,
    .scratch_floats = scratch_floats,
    .open = open_station,
    .close = close_station,
    .pack = pack,
    .forward = forward,
    .compare = compare,
    .seed = seed,
    .backward = backward,
};
