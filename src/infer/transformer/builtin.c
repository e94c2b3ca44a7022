/* The built-in transformer as a model: its signature, the sizes of its chunks, and how one is run. */
#include "builtin.h"

#include "schedulers/hash.h"

#include <inttypes.h>
#include <stdlib.h>

#define MIN_CORE_SCRATCH_FLOATS (1 << 18)
#define MAX_CORE_SCRATCH_FLOATS (12 << 20)

struct pass builtin_pass(const struct builtin *builtin, int64_t samples, void *input, void *output)
{
    const int64_t features = builtin->sizes.features;
    return (struct pass){&builtin->transformer,
                         samples,
                         builtin->frames,
                         builtin->steps,
                         .cores = 1,
                         .input = {input, 0, features},
                         .output = {output, 0, features}};
}

static int64_t device_scratch_floats(const struct builtin *builtin)
{
    int64_t floats = INT32_MAX;
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
        if (builtin->stations[worker].scratch_limit_floats > 0)
            floats = smaller(floats, builtin->stations[worker].scratch_limit_floats);
    return floats;
}

static yoke_status lay_out(void *context, yoke_call_layout *layout)
{
    struct builtin *builtin = context;
    const int64_t frames = layout->inputs->size[0], steps = layout->steps;
    if (frames < 1 || frames > builtin->sizes.positions)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "a sample has %" PRId64
                         " frames, but the model's table of positions allows 1 to %" PRId64,
                         frames, builtin->sizes.positions);
    if (steps < 1 || steps > YOKE_MAX_STEPS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%" PRId64 " steps were asked for, but 1 to %d are allowed", steps,
                         YOKE_MAX_STEPS);
    builtin->frames = frames;
    builtin->steps = layout->outputs->size[0] = steps;

    struct pass one_sample = builtin_pass(builtin, 1, NULL, NULL);
    const int64_t sample_floats = pass_lay_out(&one_sample, NULL);
    /* A large model wants many samples for each reading of its weights; a small one wants them in cache. */
    const int64_t core_floats =
        larger(MIN_CORE_SCRATCH_FLOATS,
               smaller(transformer_weights(&builtin->transformer), MAX_CORE_SCRATCH_FLOATS));
    layout->cpu_max_samples = core_floats / sample_floats;
    layout->device_max_samples = device_scratch_floats(builtin) / sample_floats;
    return YOKE_OK;
}

static void move_messages_on(void *runtime)
{
    runtime_poll_from_task(runtime);
}

static yoke_status run(void *context, const yoke_batch *batch)
{
    struct builtin *builtin = context;
    struct pass pass = builtin_pass(builtin, batch->samples, batch->inputs->data, batch->outputs->data);
    return pass_run(&builtin->stations[batch->place.worker], &pass, move_messages_on,
                    builtin->model->runtime);
}

static void destroy(void *context)
{
    struct builtin *builtin = context;
    stations_free_host(builtin);
    transformer_free(&builtin->transformer);
    free(builtin->team_passes);
    free(builtin);
}

static yoke_status adopt(struct builtin *builtin, const char *path)
{
    const yoke_shape frames = {2, {YOKE_ANY_SIZE, builtin->sizes.features}};
    const yoke_port input = {"input", YOKE_FLOAT32, frames}, output = {"output", YOKE_FLOAT32, frames};
    const yoke_model_definition definition = {.name = path,
                                              .signature = {1, 1, &input, &output},
                                              .context = builtin,
                                              .run = {run, run, run},
                                              .lay_out = lay_out,
                                              .open = builtin_open,
                                              .close = builtin_close,
                                              .destroy = destroy};
    builtin->model->sizes = &builtin->sizes;
    builtin->model->teamwork = &builtin_teamwork;
    return model_adopt(builtin->model, &definition);
}

/* Fine-tuning may change one small tensor, which blocks of the file would miss. */
static void add_tensors_to_fingerprint(const yoke_tensors *file, yoke_model *model)
{
    enum { VALUES = 64 };
    for (int64_t index = 0; index < yoke_tensors_count(file); index++) {
        const yoke_tensor *tensor = yoke_tensors_at(file, index);
        const int64_t count = smaller(yoke_shape_count(yoke_tensor_shape(tensor)), VALUES);
        float values[VALUES];
        if (yoke_tensor_read(tensor, 0, count, values) == YOKE_OK) /* else loading says why, if it is used */
            model->fingerprint = hash_bytes(model->fingerprint, values, count * sizeof *values);
    }
}

static yoke_status load_checkpoint(yoke_model *model, const struct checkpoint *checkpoint)
{
    struct builtin *builtin = calloc(1, sizeof *builtin);
    if (!builtin)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a model");
    add_tensors_to_fingerprint(checkpoint->file, model);
    struct binding binding;
    builtin->model = model;
    builtin->sizes = checkpoint->sizes;
    builtin->binding = &binding;
    yoke_status status = binding_create(checkpoint, &builtin->transformer, &binding);
    if (status == YOKE_OK)
        status = stations_store_on_host(builtin, checkpoint->path);
    if (status == YOKE_OK) {
        status = adopt(builtin, checkpoint->path);
        builtin->binding = NULL;
    } else {
        destroy(builtin);
    }
    binding_free(&binding);
    return status;
}

yoke_status builtin_load(yoke_model *model, const char *path)
{
    struct checkpoint checkpoint;
    yoke_status status = checkpoint_open(path, model->options.heads, &checkpoint);
    if (status == YOKE_OK)
        status = load_checkpoint(model, &checkpoint);
    checkpoint_close(&checkpoint);
    return status;
}
