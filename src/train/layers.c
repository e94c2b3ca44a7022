/* Checks a stack of layers, and works out its sizes, its first parameters and its costs. */
#include "layers.h"

#include "agreement.h"

#include <inttypes.h>
#include <math.h>

/* The kernels index with 32 bits. */
#define MAX_PARAMETERS (1 << 30)
#define MAX_TENSOR_FLOATS (1 << 28)

static yoke_status check_range(int index, const char *what, int value, int least, int most)
{
    if (value >= least && value <= most)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %d: the %s is %d, but must be from %d to %d", index, what,
                     value, least, most);
}

static yoke_status check_layer(int index, const yoke_layer *layer)
{
    YOKE_TRY(check_range(index, "number of inputs", layer->inputs, 1, MAX_CONV_CHANNELS));
    YOKE_TRY(check_range(index, "number of outputs", layer->outputs, 1, MAX_CONV_CHANNELS));
    YOKE_TRY(check_range(index, "kernel", layer->kernel, 1, MAX_CONV_KERNEL));
    YOKE_TRY(check_range(index, "stride", layer->stride, 1, MAX_CONV_STRIDE));
    YOKE_TRY(check_range(index, "padding", layer->padding, 0, layer->kernel - 1));
    YOKE_TRY(check_range(index, "yoke_activation", layer->activation, YOKE_IDENTITY, YOKE_SIGMOID));
    if (!(layer->slope >= 0 && isfinite(layer->slope)))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %d: the slope is %g, but must be finite and not negative",
                         index, layer->slope);
    return YOKE_OK;
}

yoke_status layers_check(const yoke_layer *given, int depth, yoke_layer *layers, int64_t *parameters)
{
    *parameters = 0;
    for (int i = 0; i < depth; i++) {
        yoke_layer *layer = &layers[i];
        *layer = given[i];
        layer->stride = layer->stride ? layer->stride : 1;
        layer->slope = layer->activation == YOKE_LEAKY_RELU ? layer->slope : 0;
        YOKE_TRY(check_layer(i, layer));
        if (i > 0 && layer->inputs != layers[i - 1].outputs)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %d takes %d channels, but layer %d gives %d", i,
                             layer->inputs, i - 1, layers[i - 1].outputs);
        *parameters += layer_parameters(layer);
    }
    if (*parameters > MAX_PARAMETERS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the layers have %" PRId64 " parameters, and the limit is %d",
                         *parameters, MAX_PARAMETERS);
    return YOKE_OK;
}

/* PyTorch draws weights and biases uniformly within 1 / sqrt(fan_in). It takes fan_in from the weights'
 * second dimension, which for a transposed layer is the outputs. */
void layers_initialise(const yoke_layer *layers, int depth, uint64_t seed, float *parameters)
{
    for (int i = 0; i < depth; i++) {
        const yoke_layer *layer = &layers[i];
        const double bound = 1 / (sqrt(layer->transposed ? layer->outputs : layer->inputs) * layer->kernel);
        const uint64_t stream = fingerprint_add(fingerprint_add(0, seed), i);
        for (int64_t j = 0; j < layer_parameters(layer); j++)
            *parameters++ = (float)(bound * ((double)(fingerprint_add(stream, j) >> 11) / 0x1p52 - 1));
    }
}

uint64_t layers_fingerprint(const yoke_layer *layers, int depth)
{
    uint64_t fingerprint = 0;
    for (const yoke_layer *layer = layers; layer < layers + depth; layer++)
        fingerprint =
            FINGERPRINT(fingerprint, layer->transposed, layer->inputs, layer->outputs, layer->kernel,
                        layer->stride, layer->padding, layer->activation, layer->slope);
    return fingerprint;
}

/* Less than 1 if the input is too small. */
static int64_t output_length(const yoke_layer *layer, int64_t length)
{
    if (layer->transposed)
        return (length - 1) * layer->stride + layer->kernel - 2 * layer->padding;
    const int64_t room = length + 2 * layer->padding - layer->kernel;
    return room < 0 ? 0 : room / layer->stride + 1;
}

static bool is_too_large(int channels, int64_t height, int64_t width)
{
    return (double)channels * (double)height * (double)width > MAX_TENSOR_FLOATS;
}

static yoke_status size_layer(const yoke_layer *layer, int64_t height, int64_t width, struct conv *conv)
{
    if (!is_too_large(layer->inputs, height, width)) {
        const int64_t out_height = output_length(layer, height), out_width = output_length(layer, width);
        if (out_height < 1 || out_width < 1)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "gets %" PRId64 " x %" PRId64
                             ", too small for a kernel of %d with a stride of %d and padding of %d",
                             height, width, layer->kernel, layer->stride, layer->padding);
        *conv = (struct conv){*layer, height, width, out_height, out_width, 0};
        if (!is_too_large(layer->outputs, out_height, out_width))
            return YOKE_OK;
    }
    return YOKE_FAIL(YOKE_ERROR_INPUT, "would hold over %d values for each sample, which is the limit",
                     MAX_TENSOR_FLOATS);
}

yoke_status layers_size(const yoke_layer *layers, int depth, int64_t height, int64_t width,
                        struct conv *convs)
{
    if (height < 1 || width < 1)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "frames of %" PRId64 " x %" PRId64 " are empty", height, width);
    for (int64_t i = 0, first_parameter = 0; i < depth; first_parameter += layer_parameters(&layers[i++])) {
        if (size_layer(&layers[i], i ? convs[i - 1].out_height : height, i ? convs[i - 1].out_width : width,
                       &convs[i]) != YOKE_OK)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "frames of %" PRId64 " x %" PRId64 " do not fit the network: layer %d %s",
                             height, width, (int)i, yoke_error_message());
        convs[i].first_parameter = first_parameter;
    }
    return YOKE_OK;
}

double conv_multiply_adds(const struct conv *conv)
{
    const double pixels = conv->layer.transposed ? (double)conv->in_height * conv->in_width
                                                 : (double)conv->out_height * conv->out_width;
    return pixels * (double)conv_weight_count(&conv->layer);
}
