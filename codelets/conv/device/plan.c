/* How a stack's layers are cut into tiles on an accelerator, and the text of their kernels. Each is compiled
 * for its own sizes, so that its tile stays in registers and its addresses are constants. */
#include "plan.h"

#include "codelets/ranges.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_WEIGHT_SUMS 128
/* Enough to fill a large GPU twice. It is a constant so that the sums do not depend on the device. */
#define WANTED_TEAMS 3168
#define MIN_TEAM_TURNS 4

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

static int tile_rows(int height, int step)
{
    return step > 2 ? even_tile(height, 2) : height % 5 != 0 && height % 4 == 0 ? 4 : even_tile(height, 5);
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
    sweep.rows = tile_rows((int)divide_up(sweep.out_height, sweep.out_step), sweep.in_step);
    const int most = sweep.outputs >= 64 ? 16 : 8;
    sweep.channels =
        sweep.outputs < 4 ? sweep.outputs : 4 * even_tile((int)divide_up(sweep.outputs, 4), most / 4);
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
    int rows, channels, columns;
    int64_t tiles;
};

static struct weights_plan plan_weights(const struct conv *conv)
{
    const int size = conv->layer.kernel;
    struct weights_plan plan = {plan_sweep(conv, !conv->layer.transposed), .columns = size <= 5 ? size : 1};
    plan.rows = plan.ends.rows;
    plan.channels = even_tile(plan.ends.outputs, (int)smaller(8, MAX_WEIGHT_SUMS / (size * plan.columns)));
    plan.tiles = divide_up(plan.ends.outputs, plan.channels) * plan.ends.inputs * (size / plan.columns);
    return plan;
}

int64_t weights_splits(const struct conv *conv, int64_t samples)
{
    const struct weights_plan plan = plan_weights(conv);
    const int64_t items = samples * divide_up(plan.ends.out_height, plan.rows) * plan.ends.out_width;
    return larger(1, smaller(WANTED_TEAMS / plan.tiles, items / TEAM_SIZE / MIN_TEAM_TURNS));
}

int64_t weights_groups(const struct conv *conv, int64_t samples)
{
    return (conv->layer.outputs + divide_up(plan_weights(conv).tiles, TEAMS)) * weights_splits(conv, samples);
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
    fprintf(text, "#define GROUP_SIZE %d\n%s", CONV_GROUP_SIZE, headers);
    for (; definitions->name; definitions++)
        fprintf(text, "#define %s %d\n", definitions->name, definitions->value);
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
                                             {0}};
    return write_source(definitions, sweep_kernel);
}

char *weights_source(const struct conv *conv)
{
    const struct weights_plan plan = plan_weights(conv);
    const struct sweep *s = &plan.ends;
    const struct definition definitions[] = {{"LARGE_CHANNELS", s->inputs},
                                             {"LARGE_HEIGHT", s->in_height},
                                             {"LARGE_WIDTH", s->in_width},
                                             {"SMALL_CHANNELS", s->outputs},
                                             {"SMALL_HEIGHT", s->out_height},
                                             {"SMALL_WIDTH", s->out_width},
                                             {"SIZE", s->size},
                                             {"STEP", s->in_step},
                                             {"PADDING", s->padding},
                                             {"TRANSPOSED", conv->layer.transposed},
                                             {"ROWS", plan.rows},
                                             {"CHANNELS", plan.channels},
                                             {"COLUMNS", plan.columns},
                                             {0}};
    return write_source(definitions, weights_kernel);
}

char *elements_source(void)
{
    return write_source(&(struct definition){0}, elements_kernels);
}
