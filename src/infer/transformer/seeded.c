/* Writes an untrained checkpoint whose weights depend only on its sizes and a seed. */
#include "keys.h"
#include "metadata.h"

#include <math.h>
#include <string.h>

struct seeded {
    const yoke_model_sizes *sizes;
    const struct keys *keys;
    uint64_t seed;
};

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static void fill_uniform(float *values, int64_t count, uint64_t stream, float centre, float bound)
{
    for (int64_t i = 0; i < count; i++) {
        const int32_t whole = (int32_t)(mix(stream + i * 0x9e3779b97f4a7c15) >> 40) - (1 << 23);
        values[i] = (float)(centre + (double)bound * whole / (1 << 23));
    }
}

/* The sines and cosines of Vaswani et al. (2017). */
static void fill_positions(float *values, int64_t positions, int64_t width)
{
    for (int64_t column = 0; column < width; column++) {
        const double frequency = pow(10000, -(double)(column - column % 2) / width);
        for (int64_t time = 0; time < positions; time++)
            values[time * width + column] = (float)(column % 2 ? cos : sin)(time * frequency);
    }
}

/* PyTorch starts some biases at 0 and norms at 1; here they vary, so that tests notice if one is lost. */
static yoke_status fill_tensor(void *context, int64_t index, float *values)
{
    const struct seeded *seeded = context;
    const yoke_tensor_entry *entry = &seeded->keys->entries[index];
    const int64_t count = yoke_shape_count(&entry->shape), *size = entry->shape.size;
    const uint64_t stream = mix(mix(seeded->seed + 1) + index);
    if (strcmp(entry->name, POSITIONS_KEY) == 0)
        fill_positions(values, seeded->sizes->positions, seeded->sizes->width);
    else if (strstr(entry->name, "norm"))
        fill_uniform(values, count, stream, strstr(entry->name, "weight") ? 1 : 0, 0.1F);
    else if (entry->shape.rank == 1)
        fill_uniform(values, count, stream, 0, 1 / sqrtf((float)seeded->sizes->width));
    else if (strstr(entry->name, "in_proj"))
        fill_uniform(values, count, stream, 0, sqrtf(6 / (float)(size[0] + size[1])));
    else
        fill_uniform(values, count, stream, 0, 1 / sqrtf((float)size[1]));
    return YOKE_OK;
}

static int64_t or_default(int64_t value, int64_t otherwise)
{
    return value ? value : otherwise;
}

yoke_status yoke_model_write_seeded(const char *path, const yoke_model_sizes *given, uint64_t seed)
{
    yoke_model_sizes sizes = given ? *given : (yoke_model_sizes){0};
    sizes.features = or_default(sizes.features, 512);
    sizes.width = or_default(sizes.width, 1024);
    sizes.heads = or_default(sizes.heads, 16);
    sizes.encoder_layers = or_default(sizes.encoder_layers, 6);
    sizes.decoder_layers = or_default(sizes.decoder_layers, sizes.encoder_only ? 0 : 6);
    sizes.encoder_hidden = or_default(sizes.encoder_hidden, 4096);
    sizes.decoder_hidden = or_default(sizes.decoder_hidden, 4096);
    sizes.positions = or_default(sizes.positions, 5000);
    sizes.epsilon = sizes.epsilon != 0 ? sizes.epsilon : DEFAULT_EPSILON;
    sizes.last_epsilon = sizes.last_epsilon != 0 ? sizes.last_epsilon : sizes.epsilon;

    struct metadata metadata;
    struct keys keys;
    struct seeded seeded = {&sizes, &keys, seed};
    yoke_status status = keys_list(&sizes, &keys);
    if (status == YOKE_OK)
        status = yoke_tensors_write(path, keys.entries, keys.count, metadata_list(&sizes, &metadata),
                                    fill_tensor, &seeded);
    keys_free(&keys);
    return status;
}
