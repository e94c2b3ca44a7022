/* Writes weights and checkpoints as safetensors, with the names and layouts of PyTorch's nn.Sequential. */
#include "description.h"
#include "files.h"

#include "src/comm/comm.h"

#include <inttypes.h>
#include <stdlib.h>

#define OWN_METADATA 5

static void add_tensor(struct contents *contents, const char *prefix, const char *name, yoke_shape shape,
                       float *values)
{
    struct stored_tensor *tensor = &contents->tensors[contents->count];
    snprintf(tensor->name, sizeof tensor->name, "%s%s", prefix, name);
    tensor->values = values;
    contents->entries[contents->count++] = (yoke_tensor_entry){tensor->name, shape};
}

static float *twin_values(const struct twins *twins, bool is_next)
{
    return on_host(is_next ? &twins->next : &twins->now);
}

yoke_status contents_list(struct contents *contents, yoke_network *network, struct optimiser *optimiser,
                          bool are_next)
{
    const int most = 2 * network->depth + 2;
    *contents = (struct contents){0, calloc(most, sizeof *contents->entries),
                                  calloc(most, sizeof *contents->tensors)};
    if (!contents->entries || !contents->tensors)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the list of tensors");
    float *values = twin_values(&network->crew.parameters, are_next);
    for (int i = 0, module = 0; i < network->depth; i++) {
        const yoke_layer *layer = &network->layers[i];
        const int in = layer->inputs, out = layer->outputs, kernel = layer->kernel;
        char prefix[16];
        snprintf(prefix, sizeof prefix, "%d.", module);
        add_tensor(
            contents, prefix, "weight",
            (yoke_shape){4, {layer->transposed ? in : out, layer->transposed ? out : in, kernel, kernel}},
            values);
        add_tensor(contents, prefix, "bias", (yoke_shape){1, {out}}, values + conv_weight_count(layer));
        values += layer_parameters(layer);
        module += layer->activation == YOKE_IDENTITY ? 1 : 2;
    }
    if (optimiser) {
        const yoke_shape shape = {1, {network->parameters}};
        add_tensor(contents, MOMENTS_PREFIX, "first_moments", shape,
                   twin_values(&optimiser->first_moments, are_next));
        add_tensor(contents, MOMENTS_PREFIX, "second_moments", shape,
                   twin_values(&optimiser->second_moments, are_next));
    }
    return YOKE_OK;
}

void contents_free(struct contents *contents)
{
    free(contents->entries);
    free(contents->tensors);
}

static yoke_status copy_tensor(void *context, int64_t index, float *values)
{
    const struct contents *contents = context;
    memcpy(values, contents->tensors[index].values,
           yoke_shape_count(&contents->entries[index].shape) * sizeof *values);
    return YOKE_OK;
}

static yoke_status count_metadata(const char *path, const char *const *metadata, size_t *strings)
{
    for (*strings = 0; metadata && metadata[*strings]; *strings += 2) {
        const char *key = metadata[*strings];
        if (strncmp(key, "yoke.", strlen("yoke.")) == 0 || strcmp(key, "format") == 0)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the metadata key '%s' is kept for Yoke's own use", path,
                             key);
        if (!metadata[*strings + 1])
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the metadata key '%s' has no value", path, key);
    }
    return YOKE_OK;
}

static yoke_status write_contents(struct contents *contents, const yoke_network *network,
                                  const yoke_trainer *trainer, const char *path, const char *const *metadata)
{
    size_t strings;
    YOKE_TRY(count_metadata(path, metadata, &strings));
    char *layers = description_write(network->layers, network->depth), steps[24];
    snprintf(steps, sizeof steps, "%" PRId64, trainer ? trainer->report.steps : 0);
    /* Without a trainer, the list ends at the optimiser. */
    const char *const own[2 * OWN_METADATA + 1] = {"format",
                                                   "pt",
                                                   VERSION_KEY,
                                                   FILE_VERSION,
                                                   LAYERS_KEY,
                                                   layers,
                                                   trainer ? OPTIMISER_KEY : NULL,
                                                   trainer ? optimiser_name(trainer->options.optimiser)
                                                           : NULL,
                                                   STEPS_KEY,
                                                   steps};
    const char **all = malloc(strings * sizeof *all + sizeof own);
    yoke_status status = all && layers ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "%s: out of memory", path);
    if (status == YOKE_OK) {
        for (size_t i = 0; i < strings; i++)
            all[i] = metadata[i];
        memcpy(all + strings, own, sizeof own);
        status = yoke_tensors_write(path, contents->entries, contents->count, all, copy_tensor, contents);
    }
    free(all);
    free(layers);
    return status;
}

static yoke_status write_file(yoke_network *network, yoke_trainer *trainer, const char *path,
                              const char *const *metadata)
{
    if (!path)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the path to save to is NULL");
    YOKE_TRY(trainer ? trainer_fetch(trainer) : network_fetch_parameters(network));
    struct contents contents;
    yoke_status status = contents_list(&contents, network, trainer ? &trainer->optimiser : NULL, false);
    if (status == YOKE_OK)
        status = write_contents(&contents, network, trainer, path, metadata);
    contents_free(&contents);
    return status;
}

static yoke_status save(yoke_network *network, yoke_trainer *trainer, const char *path,
                        const char *const *metadata, const char *call)
{
    YOKE_TRY(yoke_runtime_begin(network->runtime));
    const bool writes = runtime_comm(network->runtime)->rank == 0;
    const yoke_status status =
        ranks_agree(network->runtime, writes ? write_file(network, trainer, path, metadata) : YOKE_OK,
                    &(struct claims){.call = call}, NULL);
    yoke_runtime_end(network->runtime);
    return status;
}

yoke_status yoke_network_save(yoke_network *network, const char *path, const char *const *metadata)
{
    return save(network, NULL, path, metadata, __func__);
}

yoke_status yoke_trainer_save(yoke_trainer *trainer, const char *path, const char *const *metadata)
{
    return save(trainer->network, trainer, path, metadata, __func__);
}
