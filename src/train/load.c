/* Reads weights and checkpoints. Values go to the `next` twins, so a file that fails changes nothing. */
#include "description.h"
#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static yoke_status read_layers(const char *text, const char *path, yoke_layer *layers, int *depth)
{
    int64_t parameters;
    yoke_status status = description_read(text, layers, depth);
    if (status == YOKE_OK)
        status = layers_check(layers, *depth, layers, &parameters);
    return status == YOKE_OK ? YOKE_OK : YOKE_FAIL(status, "%s: %s", path, yoke_error_message());
}

static yoke_status open_file(const char *path, yoke_tensors **file)
{
    *file = NULL;
    if (!path)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the path to read is NULL");
    YOKE_TRY(yoke_tensors_open(path, file));
    const char *version = yoke_tensors_metadata(*file, VERSION_KEY);
    if (version && strcmp(version, FILE_VERSION) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the file has version %s, but this Yoke reads version %s",
                         path, version, FILE_VERSION);
    return YOKE_OK;
}

static yoke_status read_tensor(const yoke_tensors *file, const char *path, const yoke_tensor_entry *entry,
                               float *values)
{
    const yoke_tensor *tensor = yoke_tensors_find(file, entry->name);
    if (!tensor)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: there is no tensor '%s'", path, entry->name);
    const yoke_shape_text found = yoke_shape_format(yoke_tensor_shape(tensor));
    const yoke_shape_text needed = yoke_shape_format(&entry->shape);
    if (strcmp(found.text, needed.text) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: tensor '%s' is %s, but the layers need %s", path, entry->name,
                         found.text, needed.text);
    const int64_t count = yoke_shape_count(&entry->shape);
    YOKE_TRY(yoke_tensor_read(tensor, 0, count, values));
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: element %" PRId64 " of tensor '%s' is %g", path, i,
                             entry->name, values[i]);
    return YOKE_OK;
}

static bool is_listed(const struct contents *contents, const char *name)
{
    for (int64_t i = 0; i < contents->count; i++)
        if (strcmp(contents->entries[i].name, name) == 0)
            return true;
    return false;
}

static yoke_status read_contents(const yoke_tensors *file, const char *path, const struct contents *contents)
{
    for (int64_t i = 0; i < contents->count; i++)
        YOKE_TRY(read_tensor(file, path, &contents->entries[i], contents->tensors[i].values));
    for (int64_t i = 0; i < yoke_tensors_count(file); i++) {
        const char *name = yoke_tensor_name(yoke_tensors_at(file, i));
        if (!is_listed(contents, name) && strncmp(name, MOMENTS_PREFIX, strlen(MOMENTS_PREFIX)) != 0)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: tensor '%s' belongs to none of the layers", path, name);
    }
    return YOKE_OK;
}

/* A file that describes its layers must describe the network's. */
static yoke_status check_layers(const yoke_tensors *file, const char *path, const yoke_network *network)
{
    const char *text = yoke_tensors_metadata(file, LAYERS_KEY);
    if (!text)
        return YOKE_OK;
    yoke_layer layers[YOKE_MAX_LAYERS];
    int depth;
    YOKE_TRY(read_layers(text, path, layers, &depth));
    if (depth != network->depth)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the file has %d layers, but the network has %d", path, depth,
                         network->depth);
    for (int i = 0; i < depth; i++)
        if (layers_fingerprint(&layers[i], 1) != layers_fingerprint(&network->layers[i], 1))
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "%s: layer %d of the file (%d to %d channels) is not the network's (%d to %d)",
                             path, i, layers[i].inputs, layers[i].outputs, network->layers[i].inputs,
                             network->layers[i].outputs);
    return YOKE_OK;
}

static yoke_status read_values(const yoke_tensors *file, const char *path, yoke_network *network,
                               struct optimiser *optimiser)
{
    YOKE_TRY(check_layers(file, path, network));
    struct contents contents;
    yoke_status status = contents_list(&contents, network, optimiser, true);
    if (status == YOKE_OK)
        status = read_contents(file, path, &contents);
    contents_free(&contents);
    return status;
}

static yoke_status read_parameters(const yoke_tensors *file, const char *path, yoke_network *network)
{
    YOKE_TRY(read_values(file, path, network, NULL));
    network_advance(network, HOST);
    network_take_fingerprint(network);
    return YOKE_OK;
}

yoke_status yoke_network_read_parameters(yoke_network *network, const char *path)
{
    yoke_tensors *file;
    yoke_status status = open_file(path, &file);
    if (status == YOKE_OK)
        status = read_parameters(file, path, network);
    yoke_tensors_close(file);
    return status;
}

/* Before room is made for them, so that a small file cannot ask for gigabytes. */
static yoke_status check_room(const yoke_tensors *file, const char *path, const yoke_layer *layers, int depth)
{
    int64_t needed = 0, held = 0;
    for (int i = 0; i < depth; i++)
        needed += layer_parameters(&layers[i]);
    for (int64_t i = 0; i < yoke_tensors_count(file); i++)
        held += yoke_shape_count(yoke_tensor_shape(yoke_tensors_at(file, i)));
    if (held < needed)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: the layers need %" PRId64 " parameters, but the file has %" PRId64, path,
                         needed, held);
    return YOKE_OK;
}

static yoke_status load(yoke_runtime *runtime, const yoke_tensors *file, const char *path,
                        const yoke_network_options *options, yoke_network **network)
{
    const char *text = yoke_tensors_metadata(file, LAYERS_KEY);
    if (!text)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "%s: the file does not describe its layers, so it is not a network that Yoke saved",
                         path);
    yoke_layer layers[YOKE_MAX_LAYERS];
    int depth;
    YOKE_TRY(read_layers(text, path, layers, &depth));
    YOKE_TRY(check_room(file, path, layers, depth));
    YOKE_TRY(yoke_network_create(runtime, layers, depth, options, network));
    return read_parameters(file, path, *network);
}

yoke_status yoke_network_load(yoke_runtime *runtime, const char *path, const yoke_network_options *options,
                              yoke_network **network)
{
    *network = NULL;
    yoke_tensors *file;
    yoke_status status = open_file(path, &file);
    if (status == YOKE_OK)
        status = load(runtime, file, path, options, network);
    yoke_tensors_close(file);
    if (status != YOKE_OK) {
        yoke_network_destroy(*network);
        *network = NULL;
    }
    return status;
}

static yoke_status read_checkpoint(const yoke_tensors *file, const char *path, yoke_trainer *trainer,
                                   int64_t *steps)
{
    const char *optimiser = yoke_tensors_metadata(file, OPTIMISER_KEY);
    const char *own_optimiser = optimiser_name(trainer->options.optimiser);
    const char *count = yoke_tensors_metadata(file, STEPS_KEY);
    if (!optimiser || !count)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the file is no checkpoint, as it has no optimiser's state",
                         path);
    if (strcmp(optimiser, own_optimiser) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: the checkpoint is of %s, but the trainer uses %s", path,
                         optimiser, own_optimiser);
    char *end;
    *steps = strtoll(count, &end, 10);
    if (end == count || *end || *steps < 0 || *steps == INT64_MAX)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: '%s' is no count of steps", path, count);
    return read_values(file, path, trainer->network, &trainer->optimiser);
}

static uint64_t fingerprint_next(const yoke_trainer *trainer, int64_t steps)
{
    const struct twins *states[] = {&trainer->network->crew.parameters, &trainer->optimiser.first_moments,
                                    &trainer->optimiser.second_moments};
    uint64_t fingerprint = steps;
    for (size_t i = 0; i < sizeof states / sizeof *states; i++)
        fingerprint =
            fingerprint_bytes(fingerprint, on_host(&states[i]->next), states[i]->next.floats * sizeof(float));
    return fingerprint;
}

yoke_status yoke_trainer_resume(yoke_trainer *trainer, const char *path)
{
    yoke_tensors *file;
    int64_t steps = 0;
    yoke_status status = open_file(path, &file);
    if (status == YOKE_OK)
        status = read_checkpoint(file, path, trainer, &steps);
    yoke_tensors_close(file);
    const struct claims claims = {__func__, {{"checkpoints", fingerprint_next(trainer, steps)}}};
    YOKE_TRY(ranks_agree(trainer->network->runtime, status, &claims, NULL));
    trainer_advance(trainer, HOST);
    network_take_fingerprint(trainer->network);
    trainer->report.steps = steps;
    trainer->has_gradients = false;
    return YOKE_OK;
}
