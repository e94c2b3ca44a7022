/* A model's arrays, from the .npy files that the user names as FILE, in the ports' order, or as PORT=FILE. */
#include "infer_files.h"

#include <inttypes.h>
#include <string.h>

struct side {
    const char *role;
    const yoke_port *ports;
    int count;
};

/* Ends the message with the ports' names. */
static yoke_status list_ports(const struct side *side)
{
    yoke_error_set("%s; the model has %d %s%s:", yoke_error_message(), side->count, side->role,
                   side->count == 1 ? "" : "s");
    for (int port = 0; port < side->count; port++)
        yoke_error_set("%s%s '%s'", yoke_error_message(), port ? "," : "", side->ports[port].name);
    return YOKE_ERROR_INPUT;
}

static int named_port(const struct side *side, const char *word)
{
    for (int port = 0; port < side->count; port++) {
        const size_t length = strlen(side->ports[port].name);
        if (strncmp(word, side->ports[port].name, length) == 0 && word[length] == '=')
            return port;
    }
    return -1;
}

static yoke_status match_files(const struct side *side, const char *const *words, const char **paths)
{
    int count = 0, named = 0;
    memset(paths, 0, side->count * sizeof *paths);
    for (; words[count]; count++) {
        const char *word = words[count];
        const int port = named_port(side, word);
        if (port >= 0 && paths[port])
            return YOKE_FAIL(YOKE_ERROR_INPUT, "two files are named for the %s '%s'", side->role,
                             side->ports[port].name);
        if (port >= 0) {
            paths[port] = word + strlen(side->ports[port].name) + 1;
            named++;
        } else if (side->count > 1 &&
                   word[strcspn(word, "/=")] == '=') { /* else a typing error would swap files */
            yoke_error_set("'%s' names no %s (for a file of that name, write ./ before it)", word,
                           side->role);
            return list_ports(side);
        }
    }
    if (named == count && count > 0)
        return YOKE_OK;
    if (named > 0 || count != side->count) {
        yoke_error_set("give one file for each %s in order, or each as NAME=FILE", side->role);
        return list_ports(side);
    }
    memcpy(paths, words, count * sizeof *paths);
    return YOKE_OK;
}

yoke_status match_output_files(const yoke_model *model, const char *const *words, const char **paths)
{
    const yoke_signature *signature = yoke_model_get_signature(model);
    while (signature->output_count == 1 && words[0] && words[1]) /* as with any option, the last counts */
        words++;
    return match_files(&(struct side){"output", signature->outputs, signature->output_count}, words, paths);
}

static yoke_status check_frames(const char *path, const yoke_shape *shape, const yoke_model_sizes *sizes)
{
    if (shape->rank == 3 && shape->size[2] == sizes->features && shape->size[1] >= 1 &&
        shape->size[1] <= sizes->positions)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_INPUT,
                     "%s has the shape %s, but the model takes [samples, frames, %" PRId64
                     "], with 1 to %" PRId64 " frames",
                     path, yoke_shape_format(shape).text, sizes->features, sizes->positions);
}

static yoke_status check_shape(const char *path, const yoke_shape *shape, const yoke_port *port)
{
    bool fits = shape->rank == port->sample.rank + 1;
    for (int axis = 0; fits && axis < port->sample.rank; axis++)
        fits = port->sample.size[axis] == YOKE_ANY_SIZE || port->sample.size[axis] == shape->size[axis + 1];
    if (fits)
        return YOKE_OK;
    yoke_error_set("%s has the shape %s, but the model's input '%s' takes [samples", path,
                   yoke_shape_format(shape).text, port->name);
    for (int axis = 0; axis < port->sample.rank; axis++)
        if (port->sample.size[axis] == YOKE_ANY_SIZE)
            yoke_error_set("%s, any", yoke_error_message());
        else
            yoke_error_set("%s, %" PRId64, yoke_error_message(), port->sample.size[axis]);
    return YOKE_FAIL(YOKE_ERROR_INPUT, "%s]", yoke_error_message());
}

static yoke_status count_samples(const struct side *side, const yoke_model_sizes *transformer,
                                 struct model_arrays *arrays)
{
    for (int port = 0; port < side->count; port++) {
        const char *path = arrays->input_paths[port];
        if (!path) {
            yoke_error_set("no file is named for '%s'", side->ports[port].name);
            return list_ports(side);
        }
        yoke_shape shape;
        YOKE_TRY(yoke_array_read_shape(path, side->ports[port].type, &shape));
        YOKE_TRY(transformer ? check_frames(path, &shape, transformer)
                             : check_shape(path, &shape, &side->ports[port]));
        if (port > 0 && shape.size[0] != arrays->samples)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has %" PRId64 " samples, but %s has %" PRId64, path,
                             shape.size[0], arrays->input_paths[0], arrays->samples);
        arrays->samples = shape.size[0];
    }
    return YOKE_OK;
}

yoke_status read_model_inputs(const yoke_runtime *runtime, const yoke_model *model, const char *const *words,
                              struct model_arrays *arrays)
{
    const yoke_signature *signature = yoke_model_get_signature(model);
    const struct side side = {"input", signature->inputs, signature->input_count};
    YOKE_TRY(match_files(&side, words, arrays->input_paths));
    YOKE_TRY(count_samples(&side, yoke_model_get_sizes(model), arrays));
    int ranks;
    const int rank = yoke_runtime_rank(runtime, &ranks);
    const int64_t even = arrays->samples / ranks, extra = arrays->samples % ranks;
    for (int port = 0; port < side.count; port++)
        YOKE_TRY(yoke_array_read_rows(arrays->input_paths[port], side.ports[port].type,
                                      even * rank + (rank < extra ? rank : extra), even + (rank < extra),
                                      &arrays->inputs[port]));
    return YOKE_OK;
}

yoke_status create_model_outputs(yoke_model *model, const struct model_arrays *arrays, int64_t steps,
                                 yoke_array *outputs)
{
    const yoke_signature *signature = yoke_model_get_signature(model);
    yoke_shape shapes[YOKE_MAX_PORTS];
    const yoke_status status = yoke_model_output_shapes(model, arrays->inputs, steps, shapes);
    if (status != YOKE_OK)
        return YOKE_FAIL(status, "%s%s: %s", arrays->input_paths[0],
                         signature->input_count > 1 ? " and the other inputs" : "", yoke_error_message());
    for (int port = 0; port < signature->output_count; port++)
        YOKE_TRY(yoke_array_create(&shapes[port], signature->outputs[port].type, &outputs[port]));
    return YOKE_OK;
}

void free_model_arrays(struct model_arrays *arrays)
{
    for (int port = 0; port < YOKE_MAX_PORTS; port++) {
        yoke_array_free(&arrays->inputs[port]);
        yoke_array_free(&arrays->outputs[port]);
    }
}
