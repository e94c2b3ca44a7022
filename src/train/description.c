/* A stack of layers as the JSON text that a file of weights carries. */
#include "description.h"

#include <yoke/train.h>

#include <jansson.h>
#include <string.h>

#define LAYER_FIELDS "s:b, s:i, s:i, s:i, s:i, s:i, s:s"

static const char *const activations[] = {[YOKE_IDENTITY] = "identity",
                                          [YOKE_LEAKY_RELU] = "leaky_relu",
                                          [YOKE_TANH] = "tanh",
                                          [YOKE_SIGMOID] = "sigmoid"};

char *description_write(const yoke_layer *layers, int depth)
{
    json_auto_t *list = json_array();
    for (const yoke_layer *layer = layers; layer < layers + depth; layer++) {
        json_t *fields = json_pack("{" LAYER_FIELDS ", s:f}", "transposed", layer->transposed, "inputs",
                                   layer->inputs, "outputs", layer->outputs, "kernel", layer->kernel,
                                   "stride", layer->stride, "padding", layer->padding, "activation",
                                   activations[layer->activation], "slope", (double)layer->slope);
        if (json_array_append_new(list, fields) != 0)
            return NULL;
    }
    return json_dumps(list, JSON_COMPACT | JSON_REAL_PRECISION(9)); /* enough for any float */
}

static yoke_status read_layer(json_t *fields, int index, yoke_layer *layer)
{
    json_error_t error;
    int transposed;
    const char *activation;
    double slope;
    if (json_unpack_ex(fields, &error, JSON_STRICT, "{" LAYER_FIELDS ", s:F}", "transposed", &transposed,
                       "inputs", &layer->inputs, "outputs", &layer->outputs, "kernel", &layer->kernel,
                       "stride", &layer->stride, "padding", &layer->padding, "activation", &activation,
                       "slope", &slope) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %d: %s", index, error.text);
    layer->transposed = transposed;
    layer->slope = (float)slope;
    for (layer->activation = YOKE_IDENTITY; layer->activation <= YOKE_SIGMOID; layer->activation++)
        if (strcmp(activation, activations[layer->activation]) == 0)
            return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "layer %d: the activation '%s' is unknown", index, activation);
}

yoke_status description_read(const char *text, yoke_layer *layers, int *depth)
{
    json_auto_t *list = json_loads(text, 0, NULL);
    const size_t count = json_array_size(list);
    if (count < 1 || count > YOKE_MAX_LAYERS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "yoke.layers is not a JSON list of 1 to %d layers",
                         YOKE_MAX_LAYERS);
    *depth = (int)count;
    for (int i = 0; i < *depth; i++)
        YOKE_TRY(read_layer(json_array_get(list, i), i, &layers[i]));
    return YOKE_OK;
}
