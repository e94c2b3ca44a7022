/* Reads a transformer's sizes from a checkpoint, and checks that every tensor agrees with them. */
#include "checkpoint.h"

#include "metadata.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *name_at(const struct checkpoint *checkpoint, int64_t index)
{
    return yoke_tensor_name(yoke_tensors_at(checkpoint->file, index));
}

/* DataParallel, Lightning and torch.compile each put their own name before every key. */
static void find_prefix(struct checkpoint *checkpoint)
{
    static const char *const wrappers[] = {"module.", "model.", "_orig_mod."};
    for (int64_t i = 0; i < yoke_tensors_count(checkpoint->file) && !*checkpoint->prefix; i++) {
        const char *name = name_at(checkpoint, i), *key = name;
        for (size_t w = 0; w < sizeof wrappers / sizeof *wrappers;)
            if (starts_with(key, wrappers[w])) {
                key += strlen(wrappers[w]);
                w = 0;
            } else
                w++;
        snprintf(checkpoint->prefix, sizeof checkpoint->prefix, "%.*s", (int)(key - name), name);
    }
}

const yoke_tensor *checkpoint_find(const struct checkpoint *checkpoint, const char *key)
{
    char name[sizeof checkpoint->prefix + MAX_KEY_LENGTH];
    snprintf(name, sizeof name, "%s%s", checkpoint->prefix, key);
    return yoke_tensors_find(checkpoint->file, name);
}

static yoke_status require_shape(const struct checkpoint *checkpoint, const char *key, yoke_shape *shape)
{
    const yoke_tensor *tensor = checkpoint_find(checkpoint, key);
    if (!tensor)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the tensor '%s%s' is missing", checkpoint->prefix, key);
    *shape = *yoke_tensor_shape(tensor);
    /* Programs also shape the table of positions as [1, positions, width] or [positions, width]. */
    const int64_t *size = shape->size;
    if (strcmp(key, POSITIONS_KEY) == 0 && (shape->rank == 2 || (shape->rank == 3 && size[0] == 1)))
        *shape = (yoke_shape){3, {size[shape->rank - 2], 1, size[shape->rank - 1]}};
    return YOKE_OK;
}

static yoke_status read_size(const struct checkpoint *checkpoint, const char *key, int rank, int axis,
                             int64_t *size)
{
    yoke_shape shape;
    YOKE_TRY(require_shape(checkpoint, key, &shape));
    if (shape.rank != rank)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the tensor '%s%s' has the shape %s, but needs %d dimensions",
                         checkpoint->prefix, key, yoke_shape_format(&shape).text, rank);
    *size = shape.size[axis];
    return YOKE_OK;
}

/* By the highest number, so that a gap shows as a missing tensor. */
static int64_t count_layers(const struct checkpoint *checkpoint, const char *stack)
{
    char start[sizeof checkpoint->prefix + MAX_KEY_LENGTH];
    snprintf(start, sizeof start, "%s%s.layers.", checkpoint->prefix, stack);
    int64_t count = 0;
    for (int64_t i = 0; i < yoke_tensors_count(checkpoint->file); i++)
        if (starts_with(name_at(checkpoint, i), start)) {
            const int64_t index = strtoll(name_at(checkpoint, i) + strlen(start), NULL, 10);
            count = index >= count && index < INT32_MAX ? index + 1 : count;
        }
    return count;
}

static bool has_module(const struct checkpoint *checkpoint, const char *module)
{
    char start[sizeof checkpoint->prefix + MAX_KEY_LENGTH];
    snprintf(start, sizeof start, "%s%s.", checkpoint->prefix, module);
    for (int64_t i = 0; i < yoke_tensors_count(checkpoint->file); i++)
        if (starts_with(name_at(checkpoint, i), start))
            return true;
    return false;
}

static yoke_status read_sizes(struct checkpoint *checkpoint, int64_t heads)
{
    yoke_model_sizes *sizes = &checkpoint->sizes;
    YOKE_TRY(read_size(checkpoint, "enc_inp.weight", 2, 0, &sizes->width));
    YOKE_TRY(read_size(checkpoint, "enc_inp.weight", 2, 1, &sizes->features));
    YOKE_TRY(read_size(checkpoint, "encoder.layers.0.linear1.weight", 2, 0, &sizes->encoder_hidden));
    sizes->encoder_only = !has_module(checkpoint, "decoder.layers") && !has_module(checkpoint, "dec_inp");
    sizes->no_encoder_norm = !has_module(checkpoint, "encoder.norm");
    sizes->no_decoder_norm = !has_module(checkpoint, "decoder.norm");
    if (!sizes->encoder_only)
        YOKE_TRY(read_size(checkpoint, "decoder.layers.0.linear1.weight", 2, 0, &sizes->decoder_hidden));
    YOKE_TRY(read_size(checkpoint, POSITIONS_KEY, 3, 0, &sizes->positions));
    sizes->encoder_layers = count_layers(checkpoint, "encoder");
    sizes->decoder_layers = count_layers(checkpoint, "decoder");
    return metadata_read(checkpoint->file, heads, sizes);
}

static yoke_status check_shape(const struct checkpoint *checkpoint, const yoke_tensor_entry *expected)
{
    yoke_shape shape;
    YOKE_TRY(require_shape(checkpoint, expected->name, &shape));
    if (shape.rank == expected->shape.rank &&
        memcmp(shape.size, expected->shape.size, shape.rank * sizeof *shape.size) == 0)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "the tensor '%s%s' has the shape %s, but enc_inp.weight and the first layers imply %s",
                     checkpoint->prefix, expected->name, yoke_shape_format(&shape).text,
                     yoke_shape_format(&expected->shape).text);
}

/* A tensor that we would ignore belongs to a step that we would leave out. The exception is the layer that a
 * program keeps after PyTorch has cloned it into a stack. */
static yoke_status check_is_used(const struct checkpoint *checkpoint, const struct keys *keys,
                                 const char *name)
{
    if (starts_with(name, checkpoint->prefix)) {
        const char *key = name + strlen(checkpoint->prefix);
        if (starts_with(key, "encoder_layer.") || starts_with(key, "decoder_layer."))
            return YOKE_OK;
        for (int64_t i = 0; i < keys->count; i++)
            if (strcmp(key, keys->entries[i].name) == 0)
                return YOKE_OK;
    }
    return YOKE_FAIL(
        YOKE_ERROR_INPUT,
        "the tensor '%s' is no part of the transformer that Yoke runs; if the model does not use "
        "it, remove it",
        name);
}

static yoke_status check_tensors(struct checkpoint *checkpoint, int64_t heads, struct keys *keys)
{
    find_prefix(checkpoint);
    YOKE_TRY(read_sizes(checkpoint, heads));
    YOKE_TRY(keys_list(&checkpoint->sizes, keys));
    for (int64_t i = 0; i < keys->count; i++)
        YOKE_TRY(check_shape(checkpoint, &keys->entries[i]));
    const int64_t count = yoke_tensors_count(checkpoint->file);
    for (int64_t i = 0; count > keys->count && i < count; i++)
        YOKE_TRY(check_is_used(checkpoint, keys, name_at(checkpoint, i)));
    return YOKE_OK;
}

yoke_status checkpoint_open(const char *path, int64_t heads, struct checkpoint *checkpoint)
{
    *checkpoint = (struct checkpoint){.path = path};
    YOKE_TRY(yoke_tensors_open(path, &checkpoint->file));
    struct keys keys = {0};
    const yoke_status status = check_tensors(checkpoint, heads, &keys);
    keys_free(&keys);
    return status == YOKE_OK ? YOKE_OK : YOKE_FAIL(status, "%s: %s", path, yoke_error_message());
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    yoke_tensors_close(checkpoint->file);
}
