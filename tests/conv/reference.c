/* One layer on one sample, in double precision and straight from the definitions. */
#include "reference.h"

#include "stacks.h"

#include <math.h>
#include <stddef.h>

/* The sums that a weight takes part in. Absent ones are NULL. */
struct sums {
    const double *inputs, *at_outputs;
    double *outputs, *at_inputs, *at_weight;
};

/* A convolution's output y reads input y * stride - padding + tap. A transposed convolution's input y adds
 * to that output. */
static void apply_weight(const struct conv *conv, int64_t index, double weight, struct sums sums)
{
    const yoke_layer *layer = &conv->layer;
    const bool transposed = layer->transposed;
    const int tap_x = index % layer->kernel, tap_y = index / layer->kernel % layer->kernel;
    const int64_t pair = index / layer->kernel / layer->kernel;
    const int64_t input = transposed ? pair / layer->outputs : pair % layer->inputs;
    const int64_t output = transposed ? pair % layer->outputs : pair / layer->inputs;
    for (int y = 0; y < (transposed ? conv->in_height : conv->out_height); y++)
        for (int x = 0; x < (transposed ? conv->in_width : conv->out_width); x++) {
            const int far_y = y * layer->stride - layer->padding + tap_y;
            const int far_x = x * layer->stride - layer->padding + tap_x;
            if (far_y < 0 || far_y >= (transposed ? conv->out_height : conv->in_height) || far_x < 0 ||
                far_x >= (transposed ? conv->out_width : conv->in_width))
                continue;
            const int64_t in = (input * conv->in_height + (transposed ? y : far_y)) * conv->in_width +
                               (transposed ? x : far_x);
            const int64_t out = (output * conv->out_height + (transposed ? far_y : y)) * conv->out_width +
                                (transposed ? far_x : x);
            if (sums.outputs) {
                sums.outputs[out] += weight * sums.inputs[in];
            } else {
                sums.at_inputs[in] += weight * sums.at_outputs[out];
                *sums.at_weight += sums.inputs[in] * sums.at_outputs[out];
            }
        }
}

static double activate(const yoke_layer *layer, double x)
{
    switch (layer->activation) {
    case YOKE_LEAKY_RELU:
        return x > 0 ? x : layer->slope * x;
    case YOKE_TANH:
        return tanh(x);
    case YOKE_SIGMOID:
        return 1 / (1 + exp(-x));
    default:
        return x;
    }
}

static double derivative(const yoke_layer *layer, double output)
{
    switch (layer->activation) {
    case YOKE_LEAKY_RELU:
        return output > 0 ? 1 : layer->slope;
    case YOKE_TANH:
        return 1 - output * output;
    case YOKE_SIGMOID:
        return output * (1 - output);
    default:
        return 1;
    }
}

void reference_forward(const struct conv *conv, const float *parameters, const double *inputs,
                       double *outputs)
{
    const int64_t weights = conv_weight_count(&conv->layer), area = conv->out_height * conv->out_width;
    parameters += conv->first_parameter;
    for (int64_t i = 0; i < output_floats(conv); i++)
        outputs[i] = parameters[weights + i / area];
    for (int64_t i = 0; i < weights; i++)
        apply_weight(conv, i, parameters[i], (struct sums){.inputs = inputs, .outputs = outputs});
    for (int64_t i = 0; i < output_floats(conv); i++)
        outputs[i] = activate(&conv->layer, outputs[i]);
}

void reference_backward(const struct conv *conv, const float *parameters, const double *inputs,
                        const double *outputs, double *at_outputs, double *at_inputs, double *gradient)
{
    const int64_t weights = conv_weight_count(&conv->layer), area = conv->out_height * conv->out_width;
    parameters += conv->first_parameter;
    gradient += conv->first_parameter;
    for (int64_t i = 0; i < output_floats(conv); i++) {
        at_outputs[i] *= derivative(&conv->layer, outputs[i]);
        gradient[weights + i / area] += at_outputs[i];
    }
    for (int64_t i = 0; i < weights; i++)
        apply_weight(conv, i, parameters[i],
                     (struct sums){inputs, at_outputs, NULL, at_inputs, &gradient[i]});
}
