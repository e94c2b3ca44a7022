/* What a transformer's tensors cannot tell, as the metadata of its checkpoint. scripts/yoke_export.py writes
 * the same keys. An absent key has PyTorch's default. */
#include "metadata.h"

#include "keys.h"
#include "src/io/text.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define METADATA_VERSION "1"

static yoke_status read_heads(const yoke_tensors *file, int64_t given, int64_t *heads)
{
    static const char *const spellings[] = {"heads", "nhead", "num_heads", "n_heads"};
    *heads = given;
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        const char *text = yoke_tensors_metadata(file, spellings[i]);
        if (!text)
            continue;
        char *end;
        errno = 0;
        const int64_t stated = strtoll(text, &end, 10);
        if (end == text || *end || errno || stated < 1)
            return YOKE_FAIL(YOKE_ERROR_INPUT,
                             "the metadata gives %s as '%s', which is not a number of heads", spellings[i],
                             text);
        if (*heads && *heads != stated)
            return YOKE_FAIL(YOKE_ERROR_INPUT, "the metadata says %" PRId64 " heads, not %" PRId64, stated,
                             *heads);
        *heads = stated;
    }
    if (!*heads)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "the metadata does not give the number of attention heads, and the "
                         "tensors cannot tell it: give it with --heads or options.heads");
    return YOKE_OK;
}

static yoke_status refuse(const char *key, const char *text, const char *allowed)
{
    return YOKE_FAIL(YOKE_ERROR_INPUT, "the metadata gives %s as '%s', but Yoke takes only %s", key, text,
                     allowed);
}

/* These three leave the value alone if the key is absent. */
static yoke_status read_flag(const yoke_tensors *file, const char *key, bool *flag)
{
    const char *text = yoke_tensors_metadata(file, key);
    if (!text)
        return YOKE_OK;
    *flag = strcasecmp(text, "true") == 0;
    return *flag || strcasecmp(text, "false") == 0 ? YOKE_OK : refuse(key, text, "true or false");
}

static yoke_status read_number(const yoke_tensors *file, const char *key, double *number)
{
    const char *text = yoke_tensors_metadata(file, key);
    if (!text)
        return YOKE_OK;
    *number = plain_number(text);
    return isnan(*number) ? refuse(key, text, "a number") : YOKE_OK;
}

static yoke_status read_activation(const yoke_tensors *file, const char *key, yoke_rectifier *activation)
{
    const char *text = yoke_tensors_metadata(file, key);
    if (!text)
        return YOKE_OK;
    for (*activation = YOKE_RELU; yoke_rectifier_name(*activation); ++*activation)
        if (strcasecmp(text, yoke_rectifier_name(*activation)) == 0)
            return YOKE_OK;
    return refuse(key, text, "relu, gelu or gelu-tanh");
}

yoke_status metadata_read(const yoke_tensors *file, int64_t heads, yoke_model_sizes *sizes)
{
    const char *version = yoke_tensors_metadata(file, "yoke_transformer");
    if (version && strcmp(version, METADATA_VERSION) != 0)
        return refuse("yoke_transformer", version, METADATA_VERSION "; a later Yoke wrote the file");
    if (sizes->encoder_only && !yoke_tensors_metadata(file, "causal"))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the model has no decoder, and the metadata does not say whether "
                                           "its attention is causal: export it with yoke-export --mask");
    YOKE_TRY(read_flag(file, "causal", &sizes->causal));
    YOKE_TRY(read_flag(file, "norm_first", &sizes->norm_first));
    YOKE_TRY(read_activation(file, "activation", &sizes->encoder_activation));
    sizes->decoder_activation = sizes->encoder_activation;
    YOKE_TRY(read_activation(file, "decoder_activation", &sizes->decoder_activation));
    sizes->epsilon = DEFAULT_EPSILON;
    YOKE_TRY(read_number(file, "layer_norm_eps", &sizes->epsilon));
    sizes->last_epsilon = sizes->epsilon;
    YOKE_TRY(read_number(file, "last_norm_eps", &sizes->last_epsilon));
    return read_heads(file, heads, &sizes->heads);
}

/* Unlike printf, JSON has a decimal point in every locale. */
static void write_number(double number, char text[32])
{
    json_auto_t *real = json_real(number);
    text[json_dumpb(real, text, 31, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))] = '\0';
}

const char *const *metadata_list(const yoke_model_sizes *sizes, struct metadata *room)
{
    *room = (struct metadata){.pairs = {"format", "pt", "yoke_transformer", METADATA_VERSION, "heads",
                                        room->numbers[0], "layer_norm_eps", room->numbers[1], "last_norm_eps",
                                        room->numbers[2], "norm_first", sizes->norm_first ? "true" : "false",
                                        "causal", sizes->causal ? "true" : "false", "activation",
                                        yoke_rectifier_name(sizes->encoder_activation), "decoder_activation",
                                        yoke_rectifier_name(sizes->decoder_activation)}};
    snprintf(room->numbers[0], sizeof room->numbers[0], "%" PRId64, sizes->heads);
    write_number(sizes->epsilon, room->numbers[1]);
    write_number(sizes->last_epsilon, room->numbers[2]);
    return room->pairs;
}
