/* The tensors that a transformer checkpoint has, under PyTorch's names. */
#include "keys.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#define MAX_SIZE (1 << 20)
#define MAX_KEYS_IN_LAYER 18
#define KEYS_OUTSIDE_LAYERS 11

const char *yoke_rectifier_name(yoke_rectifier activation)
{
    static const char *const names[] = {"relu", "gelu", "gelu-tanh"};
    return (unsigned)activation <= YOKE_GELU_TANH ? names[activation] : NULL;
}

static yoke_status check_epsilon(double epsilon)
{
    if (epsilon >= 0 && epsilon <= FLT_MAX)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT, "a norm's epsilon is %g, but must be from 0 to %g", epsilon, FLT_MAX);
}

yoke_status sizes_check(const yoke_model_sizes *sizes)
{
    const struct {
        const char *name;
        int64_t value, max;
    } limits[] = {
        {"number of features", sizes->features, MAX_SIZE},
        {"width", sizes->width, MAX_SIZE},
        {"number of heads", sizes->heads, MAX_SIZE},
        {"number of encoder layers", sizes->encoder_layers, MAX_LAYERS},
        {"number of decoder layers", sizes->encoder_only ? 1 : sizes->decoder_layers, MAX_LAYERS},
        {"encoder's feed-forward width", sizes->encoder_hidden, MAX_SIZE},
        {"decoder's feed-forward width", sizes->encoder_only ? 1 : sizes->decoder_hidden, MAX_SIZE},
        {"number of positions", sizes->positions, MAX_SIZE},
    };
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        if (limits[i].value < 1 || limits[i].value > limits[i].max)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "the %s is %" PRId64 ", but must be from 1 to %" PRId64,
                             limits[i].name, limits[i].value, limits[i].max);
    if (sizes->width % sizes->heads != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%" PRId64 " heads do not divide the width, %" PRId64,
                         sizes->heads, sizes->width);
    if (!yoke_rectifier_name(sizes->encoder_activation) || !yoke_rectifier_name(sizes->decoder_activation))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "an activation is none of yoke_rectifier's");
    if (sizes->encoder_only && sizes->decoder_layers != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "an encoder-only model can have no decoder layers");
    YOKE_TRY(check_epsilon(sizes->epsilon));
    return check_epsilon(sizes->last_epsilon);
}

static void add(struct keys *keys, const char *scope, const char *module, const char *ending,
                yoke_shape shape)
{
    char *name = keys->names[keys->count];
    snprintf(name, MAX_KEY_LENGTH, "%s%s%s", scope, module, ending);
    keys->entries[keys->count++] = (yoke_tensor_entry){name, shape};
}

/* A norm has no inputs, and a vector for its weight. */
static void add_module(struct keys *keys, const char *scope, const char *module, int64_t outputs,
                       int64_t inputs)
{
    add(keys, scope, module, "weight", (yoke_shape){inputs ? 2 : 1, {outputs, inputs}});
    add(keys, scope, module, "bias", (yoke_shape){1, {outputs}});
}

static void add_layer(struct keys *keys, const char *stack, int index, int64_t width, int64_t hidden,
                      bool cross)
{
    char scope[32];
    snprintf(scope, sizeof scope, "%s.layers.%d.", stack, index);
    add_module(keys, scope, "self_attn.in_proj_", 3 * width, width);
    add_module(keys, scope, "self_attn.out_proj.", width, width);
    add_module(keys, scope, "linear1.", hidden, width);
    add_module(keys, scope, "linear2.", width, hidden);
    add_module(keys, scope, "norm1.", width, 0);
    add_module(keys, scope, "norm2.", width, 0);
    if (cross) {
        add_module(keys, scope, "multihead_attn.in_proj_", 3 * width, width);
        add_module(keys, scope, "multihead_attn.out_proj.", width, width);
        add_module(keys, scope, "norm3.", width, 0);
    }
}

yoke_status keys_list(const yoke_model_sizes *sizes, struct keys *keys)
{
    *keys = (struct keys){0};
    YOKE_TRY(sizes_check(sizes));
    const int64_t capacity =
        KEYS_OUTSIDE_LAYERS + MAX_KEYS_IN_LAYER * (sizes->encoder_layers + sizes->decoder_layers);
    keys->entries = calloc(capacity, sizeof *keys->entries);
    keys->names = calloc(capacity, sizeof *keys->names);
    if (!keys->entries || !keys->names)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the list of tensors");

    const int64_t width = sizes->width;
    add(keys, "", POSITIONS_KEY, "", (yoke_shape){3, {sizes->positions, 1, width}});
    add_module(keys, "", "enc_inp.", width, sizes->features);
    if (!sizes->encoder_only)
        add_module(keys, "", "dec_inp.", width, sizes->features);
    add_module(keys, "", "linear_map.", sizes->features, width);
    if (!sizes->no_encoder_norm)
        add_module(keys, "", "encoder.norm.", width, 0);
    if (!sizes->encoder_only && !sizes->no_decoder_norm)
        add_module(keys, "", "decoder.norm.", width, 0);
    for (int i = 0; i < sizes->encoder_layers; i++)
        add_layer(keys, "encoder", i, width, sizes->encoder_hidden, false);
    for (int i = 0; i < sizes->decoder_layers; i++)
        add_layer(keys, "decoder", i, width, sizes->decoder_hidden, true);
    return YOKE_OK;
}

void keys_free(struct keys *keys)
{
    free(keys->entries);
    free(keys->names);
}
