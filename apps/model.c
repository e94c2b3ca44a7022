/* `yoke model`: writes an untrained transformer, for trying Yoke and for timing it. */
#include "shared.h"

static const char *activation_name(int choice)
{
    return yoke_rectifier_name(choice - 1);
}

static yoke_status run(const struct command *command, int argc, char **argv)
{
    yoke_model_sizes sizes = {0};
    int64_t seed = 0, layers = 0, hidden = 0;
    const char *path = NULL, *activation = NULL;
    bool json = false;
    const double most = 1 << 20;
    const struct command_option options[] = {
        {"output", 'o', "FILE", "the safetensors file to write", .text = &path},
        {"seed", 0, "S", "the same seed and sizes give the same weights (default: 0)", .integer = &seed},
        {"features", 0, "N", "values in a frame (default: 512)", .integer = &sizes.features, .min = 1,
         .max = most},
        {"width", 0, "N", "values in a token (default: 1024)", .integer = &sizes.width, .min = 1,
         .max = most},
        {"heads", 0, "H", "attention heads (default: 16)", .integer = &sizes.heads, .min = 1, .max = most},
        {"hidden", 0, "N", "feed-forward width (default: 4 times the width)", .integer = &hidden, .min = 1,
         .max = most},
        {"layers", 0, "N", "layers in each stack (default: 6)", .integer = &layers, .min = 1, .max = most},
        {"decoder-layers", 0, "N", "layers in the decoder, if they differ", .integer = &sizes.decoder_layers,
         .min = 1, .max = most},
        {"positions", 0, "N", "the most frames in a sample (default: 5000)", .integer = &sizes.positions,
         .min = 1, .max = most},
        {"norm-first", 0, NULL, "put each norm before its sublayer", .flag = &sizes.norm_first},
        {"activation", 0, "NAME", "relu (the default), gelu or gelu-tanh", .text = &activation},
        {"epsilon", 0, "E", "of the norms (default: 1e-5)", .real = &sizes.epsilon, .min = 1e-30, .max = 1},
        {"no-last-norm", 0, NULL, "end the stacks without a norm", .flag = &sizes.no_encoder_norm},
        {"encoder-only", 0, NULL, "leave the decoder out", .flag = &sizes.encoder_only},
        {"causal", 0, NULL, "in the encoder, hide later frames from earlier ones", .flag = &sizes.causal},
        json_option(&json),
        {0}};
    YOKE_TRY(parse_arguments(command, argc, argv, (const struct command_option *[]){options, NULL}, NULL, 0));
    if (!path)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "name the output file with -o MODEL.safetensors");
    sizes.encoder_layers = layers;
    sizes.decoder_layers = sizes.decoder_layers || sizes.encoder_only ? sizes.decoder_layers : layers;
    sizes.no_decoder_norm = sizes.no_encoder_norm;
    int choice;
    YOKE_TRY(parse_choice("activation", activation, activation_name, &choice));
    sizes.encoder_activation = sizes.decoder_activation = choice ? choice - 1 : YOKE_RELU;
    sizes.encoder_hidden = sizes.decoder_hidden = hidden ? hidden : 4 * sizes.width;
    YOKE_TRY(yoke_model_write_seeded(path, &sizes, seed));
    if (json)
        return print_json(json_pack("{sI}", "seed", (json_int_t)seed), NULL);
    printf("wrote %s\n", path);
    return YOKE_OK;
}

const struct command model_command = {
    .name = "model",
    .operands = "-o MODEL.safetensors",
    .summary = "Write an untrained transformer with seeded weights; by default the TBL-Transformer (712 MB).",
    .example = "yoke model -o small.safetensors --width 256 --heads 4 --layers 2",
    .run = run,
};
