/* Loads a model from a file, with the reader that its name calls for. */
#include "model.h"
#include "onnx.h"
#include "transformer/builtin.h"

#include "schedulers/hash.h"
#include "src/io/input.h"

#include <limits.h>
#include <strings.h>
#include <unistd.h>

static yoke_status hash_blocks(const struct input *input, uint64_t *hash)
{
    enum { BLOCKS = 64, BLOCK_BYTES = 16384 };
    *hash = hash_word(*hash, input->bytes);
    for (int block = 0; block < BLOCKS; block++) {
        char bytes[BLOCK_BYTES];
        const struct range part = even_part(input->bytes, block, BLOCKS);
        const int64_t count = smaller(part.count, BLOCK_BYTES);
        YOKE_TRY(input_read(input, part.first, count, bytes));
        *hash = hash_bytes(*hash, bytes, count);
    }
    return YOKE_OK;
}

/* Tells models apart without reading all of them: training changes every block of weights. */
static yoke_status add_to_fingerprint(const char *path, yoke_model *model)
{
    struct input input;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = hash_blocks(&input, &model->fingerprint);
    input_close(&input);
    return status;
}

static yoke_status load(yoke_model *model, const void *source)
{
    const char *path = source;
    model->fingerprint = HASH_SEED;
    YOKE_TRY(add_to_fingerprint(path, model));
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".onnx") != 0)
        return builtin_load(model, path);
    char weights[PATH_MAX + 8];
    snprintf(weights, sizeof weights, "%s.data", path); /* where PyTorch puts them */
    if (access(weights, R_OK) == 0)
        YOKE_TRY(add_to_fingerprint(weights, model));
    yoke_model_definition definition;
    YOKE_TRY(onnx_define(model->runtime, path, &model->options, &definition, &model->report));
    return model_adopt(model, &definition);
}

yoke_status yoke_model_load(yoke_runtime *runtime, const char *path, const yoke_model_options *options,
                            yoke_model **model)
{
    return model_make(runtime, options, load, path, model);
}
