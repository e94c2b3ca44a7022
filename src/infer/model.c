/* Loads and destroys a model. */
#include "model.h"

#include <stdlib.h>

static yoke_status load_checkpoint(yoke_model *model, const struct checkpoint *checkpoint)
{
    model->sizes = checkpoint->sizes;
    struct binding binding;
    yoke_status status = binding_create(checkpoint, &model->transformer, &binding);
    if (status == YOKE_OK)
        status = stations_open(model);
    if (status == YOKE_OK)
        status = stations_store(model, &binding);
    binding_free(&binding);
    return status;
}

static yoke_status load(yoke_model *model, const char *path)
{
    YOKE_TRY(yoke_runtime_begin(model->runtime));
    struct checkpoint checkpoint;
    yoke_status status = checkpoint_open(path, model->options.heads, &checkpoint);
    if (status == YOKE_OK)
        status = load_checkpoint(model, &checkpoint);
    checkpoint_close(&checkpoint);
    yoke_runtime_end(model->runtime);
    return status;
}

yoke_status yoke_model_load(yoke_runtime *runtime, const char *path, const yoke_model_options *options,
                            yoke_model **loaded)
{
    *loaded = NULL;
    yoke_model *model = calloc(1, sizeof *model);
    if (!model)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a model");
    model->runtime = runtime;
    if (options)
        model->options = *options;
    const yoke_status status = load(model, path);
    if (status == YOKE_OK)
        *loaded = model;
    else
        yoke_model_destroy(model);
    return status;
}

void yoke_model_destroy(yoke_model *model)
{
    if (!model)
        return;
    if (yoke_runtime_begin(model->runtime) == YOKE_OK) {
        yoke_split_destroy(model->split);
        stations_close(model);
        yoke_runtime_end(model->runtime);
    }
    transformer_free(&model->transformer);
    free(model);
}

const yoke_model_sizes *yoke_model_get_sizes(const yoke_model *model)
{
    return &model->sizes;
}

const yoke_model_report *yoke_model_get_report(const yoke_model *model)
{
    return &model->report;
}

const char *yoke_precision_name(yoke_precision precision)
{
    static const char *const names[] = {"full", "low", "tf32", "bfloat16", "int8"};
    return (unsigned)precision <= YOKE_PRECISION_INT8 ? names[precision] : "unknown";
}
