/* How a stack's layers are cut into tiles on an accelerator, and the text of their kernels. Each is compiled
 * for its own sizes, so that its tile stays in registers and its addresses are constants. */
#include "plan.h"

#include "codelets/ranges.h"

#include <stdio.h>
#include <stdlib.h>

/* The sizes here are the best of a search on an H100. They are constants so that the order of each sum does
 * not depend on the device. */
#define MAX_WINDOW_FLOATS 64
#define MAX_WEIGHT_SUMS 128
#define MAX_SHARED_FLOATS 8192 /* what every OpenCL device has */
#define WANTED_GROUPS 396

_Static_assert(YOKE_LEAKY_RELU == 1 && YOKE_TANH == 2 && YOKE_SIGMOID == 3, "as in activations.cl");

static const char headers[] = {
#include "codelets/conv/device/headers.inc"
    0};
static const char elements_kernels[] = {
#include "codelets/conv/device/elements.inc"
    0};
static const char sweep_kernel[] = {
#include "codelets/conv/device/sweep.inc"
    0};
static const char weights_kernel[] = {
#include "codelets/conv/device/weights.inc"
    0};

/* The least that covers `count` in as few tiles as `most` does. */
static int even_tile(int count, int most)
{
    return (int)divide_up(count, divide_up(count, most));
}

/* A multiple of four, unless there are fewer. */
static int tile_channels(int channels, int most)
{
    return channels < 4 ? channels : 4 * even_tile((int)divide_up(channels, 4), most / 4);
}

static int tile_rows(const struct sweep *sweep)
{
    int rows = 5;
    while (rows > 1 && sweep->taps * ((rows - 1) * sweep->in_step + sweep->taps) > MAX_WINDOW_FLOATS)
        rows--;
    return even_tile((int)divide_up(sweep->out_height, sweep->out_step), rows);
}

static struct sweep plan_sweep(const struct conv *conv, bool forward)
{
    const yoke_layer *layer = &conv->layer;
    const int ends[2][3] = {{layer->inputs, conv->in_height, conv->in_width},
                            {layer->outputs, conv->out_height, conv->out_width}};
    const int *in = ends[!forward], *out = ends[forward];
    const bool transposed = layer->transposed == forward;
    struct sweep sweep = {.first_parameter = conv->first_parameter,
                          .inputs = in[0],
                          .in_height = in[1],
                          .in_width = in[2],
                          .outputs = out[0],
                          .out_height = out[1],
                          .out_width = out[2],
                          .size = layer->kernel,
                          .padding = layer->padding,
                          .transposed = transposed,
                          .in_step = transposed ? 1 : layer->stride,
                          .out_step = transposed ? layer->stride : 1};
    sweep.taps = (int)divide_up(layer->kernel, sweep.out_step);
    sweep.rows = tile_rows(&sweep);
    sweep.channels = tile_channels(sweep.outputs, 8);
    return sweep;
}

static int64_t variants(const struct sweep *sweep)
{
    return divide_up(sweep->outputs, sweep->channels) * sweep->out_step * sweep->out_step;
}

int64_t plan_sweeps(const struct conv_stack *stack, struct sweep *sweeps)
{
    int64_t floats = 0;
    for (int i = 0; i < 2 * stack->depth; i++) {
        struct sweep sweep = plan_sweep(&stack->layers[i / 2], i % 2 == 0);
        sweep.first_packed = floats;
        sweep.first_bias =
            floats + variants(&sweep) * sweep.inputs * sweep.taps * sweep.taps * sweep.channels;
        floats = divide_up(sweep.first_bias + sweep.outputs, 4) * 4; /* kernels load four floats at once */
        if (sweeps)
            sweeps[i] = sweep;
    }
    return floats;
}

int64_t sweep_groups(const struct sweep *sweep, int64_t samples)
{
    const int64_t bands = divide_up(sweep->out_height, (int64_t)sweep->out_step * sweep->rows);
    const int64_t threads = samples * bands * divide_up(sweep->out_width, sweep->out_step);
    return divide_up(threads, CONV_GROUP_SIZE) * variants(sweep);
}

/* A weight's gradient pairs the two ends of whichever sweep is a plain convolution. */
struct weights_plan {
    struct sweep ends;
    int channels, kernel_rows;          /* of a thread's tile, which has one large channel */
    int small_tiles, block_large;       /* of a group's block */
    int patch_rows, patch_columns, run; /* each row has its own threads, which take `run` pixels at a time */
    int64_t blocks, patches;            /* the latter of one sample */
};

/* As weights.cl lays them out, or a little more. */
static int patch_floats(const struct weights_plan *plan)
{
    const int step = plan->ends.in_step, size = plan->ends.size;
    const int window = ((plan->patch_rows - 1) * step + size) * ((plan->patch_columns - 1) * step + size);
    return plan->patch_rows * plan->patch_columns * (plan->small_tiles * plan->channels + 4) +
           plan->block_large * (window + 1);
}

static void plan_patch(struct weights_plan *plan, int most_rows)
{
    const int height = plan->ends.out_height, width = plan->ends.out_width;
    for (int most_columns = 25;; most_rows > 1 ? most_rows-- : most_columns--) {
        const int columns = even_tile(width, most_columns);
        plan->run = even_tile(columns, 5);
        plan->patch_columns = (int)divide_up(columns, plan->run) * plan->run;
        plan->patch_rows = even_tile(height, most_rows);
        if (patch_floats(plan) <= MAX_SHARED_FLOATS)
            break;
    }
    plan->patches = divide_up(height, plan->patch_rows) * divide_up(width, plan->patch_columns);
}

static struct weights_plan plan_weights(const struct conv *conv)
{
    const int size = conv->layer.kernel;
    struct weights_plan plan = {plan_sweep(conv, !conv->layer.transposed),
                                .kernel_rows = size <= 5 ? size : 1};
    const int small = plan.ends.outputs, large = plan.ends.inputs, row_tiles = size / plan.kernel_rows;
    const bool is_wide = small * large >= 1024;
    plan.channels = tile_channels(small, is_wide && 8 * plan.kernel_rows * size <= MAX_WEIGHT_SUMS ? 8 : 4);
    plan.block_large = even_tile(large, small < 4 || row_tiles > 1 ? 4 : is_wide ? 16 : 8);
    const int tile_threads = plan.block_large * row_tiles, tiles = (int)divide_up(small, plan.channels);
    plan.small_tiles =
        even_tile(tiles, (int)smaller(is_wide || large < 8 ? 8 : 4, CONV_GROUP_SIZE / tile_threads));
    plan.blocks = divide_up(tiles, plan.small_tiles) * divide_up(large, plan.block_large);
    plan_patch(&plan, CONV_GROUP_SIZE / (plan.small_tiles * tile_threads));
    return plan;
}

struct weights_launch plan_weights_launch(const struct conv *conv, int64_t samples)
{
    const struct weights_plan plan = plan_weights(conv);
    const int64_t splits = larger(1, smaller(WANTED_GROUPS / plan.blocks, samples * plan.patches));
    return (struct weights_launch){splits, splits * plan.blocks};
}

struct definition {
    const char *name;
    int value;
};

static char *write_source(const struct definition *definitions, const char *kernels)
{
    char *source = NULL;
    size_t bytes;
    FILE *text = open_memstream(&source, &bytes);
    if (!text)
        return NULL;
    fprintf(text, "#define GROUP_SIZE %d\n", CONV_GROUP_SIZE);
    for (; definitions->name; definitions++)
        fprintf(text, "#define %s %d\n", definitions->name, definitions->value);
    fputs(headers, text);
    fputs(kernels, text);
    if (fclose(text) == 0)
        return source;
    free(source);
    return NULL;
}

char *sweep_source(const struct sweep *s, bool forward, yoke_activation activation)
{
    const struct definition definitions[] = {{"INPUTS", s->inputs},
                                             {"IN_HEIGHT", s->in_height},
                                             {"IN_WIDTH", s->in_width},
                                             {"OUTPUTS", s->outputs},
                                             {"OUT_HEIGHT", s->out_height},
                                             {"OUT_WIDTH", s->out_width},
                                             {"TAPS", s->taps},
                                             {"IN_STEP", s->in_step},
                                             {"OUT_STEP", s->out_step},
                                             {"PADDING", s->padding},
                                             {"TRANSPOSED", s->transposed},
                                             {"ROWS", s->rows},
                                             {"CHANNELS", s->channels},
                                             {"FORWARD", forward},
                                             {"ACTIVATION", activation},
                                             {"MIN_GROUPS", s->taps <= 4 ? 4 : 0},
                                             {0}};
    return write_source(definitions, sweep_kernel);
}

char *weights_source(const struct conv *conv)
{
    const struct weights_plan plan = plan_weights(conv);
    const struct sweep *s = &plan.ends;
    const struct definition definitions[] = {
        {"LARGE_CHANNELS", s->inputs},
        {"LARGE_HEIGHT", s->in_height},
        {"LARGE_WIDTH", s->in_width},
        {"SMALL_CHANNELS", s->outputs},
        {"SMALL_HEIGHT", s->out_height},
        {"SMALL_WIDTH", s->out_width},
        {"SIZE", s->size},
        {"STEP", s->in_step},
        {"PADDING", s->padding},
        {"CHANNELS", plan.channels},
        {"KERNEL_ROWS", plan.kernel_rows},
        {"SMALL_TILES", plan.small_tiles},
        {"BLOCK_LARGE", plan.block_large},
        {"PATCH_ROWS", plan.patch_rows},
        {"PATCH_COLUMNS", plan.patch_columns},
        {"RUN", plan.run},
        {"MIN_GROUPS", plan.channels * plan.kernel_rows * s->size > 64 ? 3 : 4},
        {0}};
    return write_source(definitions, weights_kernel);
}

char *elements_source(void)
{
    return write_source(&(struct definition){0}, elements_kernels);
}
