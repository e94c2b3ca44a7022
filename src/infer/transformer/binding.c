/* Says which part of which checkpoint tensor becomes each tensor of the model, and reads it. */
#include "binding.h"

#include "codelets/transformer/backend.h"
#include "codelets/vector.h"

#include <float.h>
#include <stdlib.h>

#define MAX_TENSORS_IN_LAYER 25
#define TENSORS_OUTSIDE_LAYERS 11

struct source {
    const yoke_tensor *tensor;
    int64_t first;
    bool transpose_heads;
};

/* PyTorch stacks the three projections of an attention in one tensor. */
enum third { QUERY, KEY, VALUE, WHOLE };

static struct tensor add_tensor(struct binding *binding, struct source source, bool is_matrix, int64_t rows,
                                int64_t columns)
{
    struct transformer *model = binding->model;
    const struct tensor tensor = {model->tensor_count++, is_matrix, rows, columns, .keep_precision = false};
    model->tensors[tensor.id] = tensor;
    model->parameters += rows * columns;
    binding->sources[tensor.id] = source;
    binding->staging_floats = larger(binding->staging_floats, (1 + source.transpose_heads) * rows * columns);
    return tensor;
}

static struct tensor bind(struct binding *binding, const char *scope, const char *module, const char *ending,
                          enum third third)
{
    char key[2 * MAX_KEY_LENGTH];
    snprintf(key, sizeof key, "%s%s%s", scope, module, ending);
    const yoke_tensor *tensor = checkpoint_find(binding->checkpoint, key);
    const yoke_shape *shape = yoke_tensor_shape(tensor);
    const int64_t outputs = shape->size[0] / (third == WHOLE ? 1 : 3);
    const int64_t inputs = shape->rank == 2 ? shape->size[1] : 1;
    const struct source source = {tensor, .first = third == WHOLE ? 0 : third * outputs * inputs};
    return shape->rank == 2 ? add_tensor(binding, source, true, outputs, inputs)
                            : add_tensor(binding, source, false, 1, outputs);
}

static struct linear bind_linear(struct binding *binding, const char *scope, const char *module,
                                 enum third third)
{
    const struct tensor weight = bind(binding, scope, module, "weight", third);
    return (struct linear){weight, bind(binding, scope, module, "bias", third)};
}

static struct norm bind_norm(struct binding *binding, const char *scope, const char *module)
{
    const struct linear pair = bind_linear(binding, scope, module, WHOLE);
    return (struct norm){pair.weight, pair.bias, (float)binding->checkpoint->sizes.epsilon};
}

/* A linear map between the user's frames and the tokens. */
static struct linear bind_outermost(struct binding *binding, const char *module)
{
    struct linear linear = bind_linear(binding, "", module, WHOLE);
    linear.weight.keep_precision = binding->model->tensors[linear.weight.id].keep_precision = true;
    return linear;
}

static void bind_attention(struct binding *binding, const char *layer_scope, const char *module,
                           struct attention_weights *weights)
{
    char scope[MAX_KEY_LENGTH];
    snprintf(scope, sizeof scope, "%s%s", layer_scope, module);
    weights->query = bind_linear(binding, scope, "in_proj_", QUERY);
    weights->key = bind(binding, scope, "in_proj_", "weight", KEY);
    weights->value = bind_linear(binding, scope, "in_proj_", VALUE);
    weights->output = bind_linear(binding, scope, "out_proj.", WHOLE);
}

static void bind_layer(struct binding *binding, const char *scope, bool decoding, struct layer *layer)
{
    bind_attention(binding, scope, "self_attn.", &layer->self);
    layer->self_norm = bind_norm(binding, scope, "norm1.");
    layer->expand = bind_linear(binding, scope, "linear1.", WHOLE);
    layer->contract = bind_linear(binding, scope, "linear2.", WHOLE);
    layer->feed_forward_norm = bind_norm(binding, scope, decoding ? "norm3." : "norm2.");
    if (!decoding)
        return;
    bind_attention(binding, scope, "multihead_attn.", &layer->cross);
    layer->cross_norm = bind_norm(binding, scope, "norm2.");
    const int64_t width = binding->model->width, heads = binding->model->heads;
    struct source key = binding->sources[layer->cross.key.id];
    key.transpose_heads = true;
    layer->cross.key_by_head = add_tensor(binding, key, true, heads * width, width / heads);
}

static void bind_stack(struct binding *binding, bool decoding, struct stack *stack)
{
    const char *name = decoding ? "decoder." : "encoder.";
    const yoke_model_sizes *sizes = &binding->checkpoint->sizes;
    stack->embed = bind_outermost(binding, decoding ? "dec_inp." : "enc_inp.");
    stack->activation = decoding ? sizes->decoder_activation : sizes->encoder_activation;
    stack->has_last_norm = !(decoding ? sizes->no_decoder_norm : sizes->no_encoder_norm);
    if (stack->has_last_norm) {
        stack->last_norm = bind_norm(binding, name, "norm.");
        stack->last_norm.epsilon = (float)sizes->last_epsilon;
    }
    for (int i = 0; i < stack->depth; i++) {
        char scope[32];
        snprintf(scope, sizeof scope, "%slayers.%d.", name, i);
        bind_layer(binding, scope, decoding, &stack->layers[i]);
    }
}

yoke_status binding_create(const struct checkpoint *checkpoint, struct transformer *model,
                           struct binding *binding)
{
    const yoke_model_sizes *sizes = &checkpoint->sizes;
    const int64_t capacity =
        TENSORS_OUTSIDE_LAYERS + MAX_TENSORS_IN_LAYER * (sizes->encoder_layers + sizes->decoder_layers);
    *model = (struct transformer){
        .features = sizes->features,
        .width = sizes->width,
        .heads = sizes->heads,
        .norm_first = sizes->norm_first,
        .causal = sizes->causal,
        .encoder = {.depth = sizes->encoder_layers,
                    .layers = calloc(sizes->encoder_layers, sizeof(struct layer))},
        .decoder = {.depth = sizes->decoder_layers,
                    .layers = calloc(larger(sizes->decoder_layers, 1), sizeof(struct layer))},
        .tensors = calloc(capacity, sizeof *model->tensors)};
    *binding = (struct binding){checkpoint, model, .sources = calloc(capacity, sizeof *binding->sources)};
    if (!model->encoder.layers || !model->decoder.layers || !model->tensors || !binding->sources)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the model's layers");

    const struct source positions = {.tensor = checkpoint_find(checkpoint, POSITIONS_KEY)};
    model->positions = add_tensor(binding, positions, false, sizes->positions, sizes->width);
    bind_stack(binding, false, &model->encoder);
    if (!sizes->encoder_only)
        bind_stack(binding, true, &model->decoder);
    model->predict = bind_outermost(binding, "linear_map.");
    return YOKE_OK;
}

void binding_free(struct binding *binding)
{
    free(binding->sources);
}

void transformer_free(struct transformer *model)
{
    free(model->encoder.layers);
    free(model->decoder.layers);
    free(model->tensors);
}

static bool all_finite(const float *values, int64_t count)
{
    vector_bits finite = ~(vector_bits){0};
    for (int64_t i = 0; i < count; i += LANES)
        finite &= magnitude(load_up_to(values + i, count - i)) <= FLT_MAX;
    return sum_lanes(keep(finite, broadcast(1))) == LANES;
}

/* From [heads][depth][width] to [heads][width][depth]. */
static void transpose_heads(const struct transformer *model, const float *from, float *to)
{
    const int64_t width = model->width, depth = width / model->heads;
    for (int64_t head = 0; head < model->heads; head++)
        for (int64_t column = 0; column < width; column++)
            for (int64_t row = 0; row < depth; row++)
                *to++ = from[(head * depth + row) * width + column];
}

yoke_status binding_read(const struct binding *binding, int id, float *staging)
{
    const struct source *source = &binding->sources[id];
    const int64_t count = binding->model->tensors[id].rows * binding->model->tensors[id].columns;
    float *values = source->transpose_heads ? staging + count : staging;
    YOKE_TRY(yoke_tensor_read(source->tensor, source->first, count, values));
    if (!all_finite(values, count))
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: the tensor '%s' holds NaN or infinity; did its training diverge?",
                         binding->checkpoint->path, yoke_tensor_name(source->tensor));
    if (source->transpose_heads)
        transpose_heads(binding->model, values, staging);
    return YOKE_OK;
}
