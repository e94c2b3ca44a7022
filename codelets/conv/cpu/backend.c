/* The CPU back end: takes a chunk through the planned layers.
 *
 * The scratch holds the methods' working space, two frames that take turns, and then, when learning, every
 * frame of the stack. The two hold the gradients when learning, and the values when not. A stored gradient
 * has already been taken back through its layer's activation. */
#include "backend.h"
#include "plan.h"

#include "codelets/host_memory.h"

static float *floats_of(struct floats floats)
{
    return (float *)floats.buffer + floats.offset;
}

static int64_t packed_floats(const struct conv_stack *stack)
{
    struct stack_plan totals;
    plan_stack(stack, &totals, NULL);
    return totals.packed_floats;
}

static int64_t scratch_floats(const struct conv_stack *stack, int64_t samples, bool learning)
{
    struct stack_plan totals;
    plan_stack(stack, &totals, NULL);
    return totals.space_floats + samples * (2 * totals.largest_frame + (learning ? totals.all_frames : 0));
}

static yoke_status open_station(struct conv_station *station)
{
    YOKE_TRY(host_allocate(sizeof(struct stack_plan) + station->stack->depth * sizeof(struct layer_plan),
                           &station->state));
    struct stack_plan *plan = station->state;
    plan_stack(station->stack, plan, plan->layers);
    return YOKE_OK;
}

static void close_station(struct conv_station *station)
{
    host_release(station->state);
}

/* Frame i is layer i's input, and the last is the stack's output. */
static const struct frame *frame_of(const struct conv_station *station, int index)
{
    const struct stack_plan *plan = station->state;
    const struct layer_plan *layer = &plan->layers[index > 0 ? index - 1 : 0];
    return &layer->frames[index > 0 ? layer->output : layer->input];
}

static float *gradient_of(const struct conv_station *station, const struct conv_pass *pass, int index)
{
    const struct stack_plan *plan = station->state;
    return floats_of(pass->scratch) + plan->space_floats + index % 2 * pass->samples * plan->largest_frame;
}

static float *values_of(const struct conv_station *station, const struct conv_pass *pass, int index)
{
    const struct stack_plan *plan = station->state;
    if (!pass->learning)
        return gradient_of(station, pass, index + 1);
    const int64_t before = index < station->stack->depth ? plan->layers[index].input_at
                                                         : plan->all_frames - frame_of(station, index)->size;
    return gradient_of(station, pass, 0) + pass->samples * (2 * plan->largest_frame + before);
}

static float *planes_of(struct floats tensor, const struct frame *frame, const int32_t *picks, int64_t sample)
{
    return floats_of(tensor) +
           (picks ? picks[sample] : sample) * frame->channels * frame->height * frame->width;
}

static bool is_smooth(const yoke_layer *layer)
{
    return layer->activation == YOKE_TANH || layer->activation == YOKE_SIGMOID;
}

static float slope_of(const yoke_layer *layer)
{
    return layer->activation == YOKE_LEAKY_RELU ? layer->slope : 1;
}

static yoke_status pack(struct conv_station *station, struct floats parameters, struct floats packed)
{
    const struct stack_plan *plan = station->state;
    for (int index = 0; index < station->stack->depth; index++) {
        const struct layer_plan *layer = &plan->layers[index];
        const float *weights = floats_of(parameters) + layer->conv->first_parameter;
        const float *biases = weights + conv_weight_count(&layer->conv->layer);
        layer->method->pack(layer, weights, floats_of(packed));
        for (int64_t i = 0; i < layer->bias_floats; i++)
            floats_of(packed)[layer->bias_at + i] = biases[i % layer->conv->layer.outputs];
    }
    return YOKE_OK;
}

static struct job job_for(const struct conv_station *station, const struct conv_pass *pass, int index)
{
    const struct stack_plan *plan = station->state;
    return (struct job){.plan = &plan->layers[index],
                        .samples = pass->samples,
                        .packed = floats_of(pass->packed),
                        .space = floats_of(pass->scratch)};
}

static void forward_layer(const struct conv_station *station, const struct conv_pass *pass, int index)
{
    const yoke_layer *layer = &station->stack->layers[index].layer;
    const struct frame *frame = frame_of(station, index + 1);
    struct job job = job_for(station, pass, index);
    job.from = values_of(station, pass, index);
    job.to = values_of(station, pass, index + 1);
    job.finish = (struct finish){
        .kind = FINISH_ACTIVATE, .slope = slope_of(layer), .bias = job.packed + job.plan->bias_at};
    job.plan->method->forward(&job);
    for (int64_t sample = 0; sample < pass->samples; sample++) {
        frame_clear_margins(frame, job.to + sample * frame->size);
        if (is_smooth(layer))
            frame_activate(frame, layer->activation, job.to + sample * frame->size);
    }
}

static void import_sample(const struct frame *frame, const float *planes, float *values)
{
    frame_import(frame, planes, values);
    frame_clear_margins(frame, values);
}

static yoke_status forward(struct conv_station *station, const struct conv_pass *pass, struct floats outputs)
{
    const int depth = station->stack->depth;
    const struct frame *first = frame_of(station, 0), *last = frame_of(station, depth);
    for (int64_t sample = 0; sample < pass->samples; sample++)
        import_sample(first, planes_of(pass->inputs, first, pass->picks, sample),
                      values_of(station, pass, 0) + sample * first->size);
    for (int index = 0; index < depth; index++)
        forward_layer(station, pass, index);
    for (int64_t sample = 0; outputs.buffer && sample < pass->samples; sample++)
        frame_export(last, values_of(station, pass, depth) + sample * last->size,
                     planes_of(outputs, last, NULL, sample));
    return YOKE_OK;
}

static yoke_status compare(struct conv_station *station, const struct conv_pass *pass, float scale)
{
    const int depth = station->stack->depth;
    const struct frame *frame = frame_of(station, depth);
    double squares = 0;
    for (int64_t sample = 0; sample < pass->samples; sample++) {
        const float *outputs = values_of(station, pass, depth) + sample * frame->size;
        float *gradient = gradient_of(station, pass, depth) + sample * frame->size;
        import_sample(frame, planes_of(pass->targets, frame, pass->picks, sample), gradient);
        squares += frame_compare(frame, outputs, scale, gradient);
        if (pass->learning)
            frame_derive(frame, &station->stack->layers[depth - 1].layer, outputs, gradient);
    }
    floats_of(pass->gradient)[station->stack->parameters] = (float)squares;
    return YOKE_OK;
}

static yoke_status seed(struct conv_station *station, const struct conv_pass *pass, struct floats given)
{
    const int depth = station->stack->depth;
    const struct frame *frame = frame_of(station, depth);
    for (int64_t sample = 0; sample < pass->samples; sample++) {
        float *gradient = gradient_of(station, pass, depth) + sample * frame->size;
        import_sample(frame, planes_of(given, frame, NULL, sample), gradient);
        frame_derive(frame, &station->stack->layers[depth - 1].layer,
                     values_of(station, pass, depth) + sample * frame->size, gradient);
    }
    return YOKE_OK;
}

static yoke_status backward(struct conv_station *station, const struct conv_pass *pass, int index)
{
    const struct conv *conv = &station->stack->layers[index];
    const yoke_layer *before = index > 0 ? &conv[-1].layer : NULL;
    const struct frame *frame = frame_of(station, index);
    const float *inputs = values_of(station, pass, index);
    float *weight_gradient = floats_of(pass->gradient) + conv->first_parameter;
    struct job job = job_for(station, pass, index);
    job.from = gradient_of(station, pass, index + 1);
    job.to = before || pass->input_gradient.buffer ? gradient_of(station, pass, index) : NULL;
    if (job.to)
        job.finish = (struct finish){
            .kind = FINISH_DERIVE, .slope = before ? slope_of(before) : 1, .to_values = inputs - job.to};
    frame_sum_channels(frame_of(station, index + 1), pass->samples, job.from,
                       weight_gradient + conv_weight_count(&conv->layer));
    job.plan->method->backward(&job, inputs, weight_gradient);
    for (int64_t sample = 0; job.to && sample < pass->samples; sample++) {
        float *gradient = job.to + sample * frame->size;
        frame_clear_margins(frame, gradient);
        if (!before)
            frame_export(frame, gradient, planes_of(pass->input_gradient, frame, NULL, sample));
        else if (is_smooth(before))
            frame_derive(frame, before, inputs + sample * frame->size, gradient);
    }
    return YOKE_OK;
}

/* All values go through these same instructions, so their bits do not depend on how a range is cut. */
__attribute__((noinline)) static void update_vector(const struct update *update,
                                                    const float *restrict gradient, float *restrict values,
                                                    float *restrict first_moments,
                                                    float *restrict second_moments)
{
    const struct update rule = *update;
    for (int i = 0; i < LANES; i++) {
        const struct parameter p = update_parameter(
            rule, (struct parameter){values[i], first_moments[i], second_moments[i]}, gradient[i]);
        values[i] = p.value;
        first_moments[i] = p.first_moment;
        second_moments[i] = p.second_moment;
    }
}

static yoke_status update(struct conv_station *station, const struct update *update, int64_t count,
                          struct floats gradient, struct floats parameters, struct floats first_moments,
                          struct floats second_moments)
{
    (void)station;
    float *arrays[] = {floats_of(gradient), floats_of(parameters), floats_of(first_moments),
                       floats_of(second_moments)};
    const int64_t rest = count % LANES, whole = count - rest;
    for (int64_t i = 0; i < whole; i += LANES)
        update_vector(update, arrays[0] + i, arrays[1] + i, arrays[2] + i, arrays[3] + i);
    float ends[4][LANES];
    for (int i = 0; i < 4; i++)
        store(ends[i], load_up_to(arrays[i] + whole, rest));
    update_vector(update, ends[0], ends[1], ends[2], ends[3]);
    for (int i = 1; i < 4; i++)
        store_up_to(arrays[i] + whole, load(ends[i]), rest);
    return YOKE_OK;
}

const struct conv_cpu_backend VARIANT_NAME(conv_cpu_backend) = {
    .common =
        {
            .packed_floats = packed_floats,
            .scratch_floats = scratch_floats,
            .open = open_station,
            .close = close_station,
            .pack = pack,
            .forward = forward,
            .compare = compare,
            .seed = seed,
            .backward = backward,
            .update = update,
        },
    .forward_layer = forward_layer,
};
