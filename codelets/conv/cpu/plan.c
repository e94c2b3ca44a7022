/* Chooses each layer's method, and lays out the frames and the packed parameters. */
#include "plan.h"

static int64_t whole_lines(int64_t floats)
{
    return divide_up(floats, LINE_FLOATS) * LINE_FLOATS;
}

/* A strided layer takes its fine frame `stride` pixels at a time, starting in the padding. */
static int aligned_column(const struct conv_stack *stack, int frame)
{
    const yoke_layer *before = frame > 0 ? &stack->layers[frame - 1].layer : NULL;
    const yoke_layer *after = frame < stack->depth ? &stack->layers[frame].layer : NULL;
    if (before && before->transposed && before->stride > 1)
        return -(before->padding % before->stride);
    return after && !after->transposed ? -(after->padding % after->stride) : 0;
}

static struct layer_plan plan_layer(const struct conv_stack *stack, int index)
{
    static const struct method *const methods[] = {&direct_method, &winograd_method};
    const struct conv *conv = &stack->layers[index];
    const enum side input = conv->layer.transposed ? COARSE : FINE, output = other_side(input);
    struct layer_plan blank = {.conv = conv, .input = input, .output = output};
    blank.frames[input] = (struct frame){.height = conv->in_height, conv->in_width, conv->layer.inputs};
    blank.frames[output] = (struct frame){.height = conv->out_height, conv->out_width, conv->layer.outputs};
    blank.aligned_column[input] = aligned_column(stack, index);
    blank.aligned_column[output] = aligned_column(stack, index + 1);
    struct layer_plan best = blank;
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        struct layer_plan plan = blank;
        plan.method = methods[i];
        if (plan.method->plan(&plan) && (!best.method || plan.cost < best.cost))
            best = plan;
    }
    return best;
}

/* Gives the frame between two layers the margins that both need. At the stack's ends, one is NULL. */
static struct frame join_layers(struct layer_plan *before, struct layer_plan *after)
{
    const struct layer_plan *either = before ? before : after;
    const enum side side = before ? before->output : after->input;
    struct frame frame = either->frames[side];
    struct reach reach[2];
    for (enum axis axis = ROWS; axis <= COLUMNS; axis++) {
        reach[axis] = either->reach[side][axis];
        if (after)
            extend_reach(&reach[axis], after->reach[after->input][axis].first,
                         after->reach[after->input][axis].end);
    }
    /* One gap serves as a row's right margin and the next row's left. */
    const int64_t left = -reach[COLUMNS].first, right = reach[COLUMNS].end - frame.width;
    const int64_t shift = -either->aligned_column[side] * frame.channels;
    frame.pitch = whole_lines((frame.width + larger(left, right)) * frame.channels);
    if (frame.pitch % 256 == 0) /* or rows would compete for a few sets of the cache */
        frame.pitch += LINE_FLOATS;
    frame.origin = -reach[ROWS].first * frame.pitch + whole_lines(left * frame.channels) + shift;
    frame.size = whole_lines(frame_offset(&frame, 0, reach[ROWS].end - 1, reach[COLUMNS].end) + LANES);
    if (before)
        before->frames[before->output] = frame;
    if (after)
        after->frames[after->input] = frame;
    return frame;
}

static int64_t claim(int64_t *total, int64_t floats)
{
    const int64_t at = *total;
    *total += whole_lines(floats);
    return at;
}

void plan_stack(const struct conv_stack *stack, struct stack_plan *totals, struct layer_plan *layers)
{
    *totals = (struct stack_plan){0};
    struct layer_plan plan = plan_layer(stack, 0);
    totals->all_frames = totals->largest_frame = join_layers(NULL, &plan).size;
    for (int index = 0; index < stack->depth; index++) {
        const bool last = index + 1 == stack->depth;
        struct layer_plan next = last ? plan : plan_layer(stack, index + 1);
        const int64_t size = join_layers(&plan, last ? NULL : &next).size;
        next.input_at = claim(&totals->all_frames, size);
        totals->largest_frame = larger(totals->largest_frame, size);
        totals->space_floats = larger(totals->space_floats, whole_lines(plan.space_floats));
        plan.bias_at = claim(&totals->packed_floats, plan.bias_floats);
        for (enum side side = FINE; side <= COARSE; side++)
            plan.weights_at[side] = claim(&totals->packed_floats, plan.weight_floats[side]);
        if (layers)
            layers[index] = plan;
        plan = next;
    }
}
