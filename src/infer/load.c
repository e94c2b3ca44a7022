/* Loads a model from a file, with the reader that its name calls for. */
#include "model.h"
#include "onnx.h"
#include "transformer/builtin.h"

#include "schedulers/hash.h"
#include "src/io/input.h"

#include <strings.h>

/* Tells models apart without reading all of them: training changes every block of weights. */
static yoke_status take_fingerprint(const struct input *input, uint64_t *fingerprint)
{
    enum { BLOCKS = 64, BLOCK_BYTES = 16384 };
    *fingerprint = hash_word(HASH_SEED, input->bytes);
    for (int block = 0; block < BLOCKS; block++) {
        char bytes[BLOCK_BYTES];
        const struct range part = even_part(input->bytes, block, BLOCKS);
        const int64_t count = smaller(part.count, BLOCK_BYTES);
        YOKE_TRY(input_read(input, part.first, count, bytes));
        *fingerprint = hash_bytes(*fingerprint, bytes, count);
    }
    return YOKE_OK;
}

static yoke_status load(yoke_model *model, const void *source)
{
    const char *path = source;
    struct input input;
    yoke_status status = input_open(path, &input);
    if (status == YOKE_OK)
        status = take_fingerprint(&input, &model->fingerprint);
    input_close(&input);
    YOKE_TRY(status);
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".onnx") != 0)
        return builtin_load(model, path);
    yoke_model_definition definition;
    YOKE_TRY(onnx_define(model->runtime, path, &model->options, &definition, &model->report));
    return model_adopt(model, &definition);
}

yoke_status yoke_model_load(yoke_runtime *runtime, const char *path, const yoke_model_options *options,
                            yoke_model **model)
{
    return model_make(runtime, options, load, path, model);
}
