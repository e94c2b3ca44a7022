/* Forecasts the next frames of many samples, and describes the built-in transformer. */
#ifndef YOKE_INFER_H
#define YOKE_INFER_H

#include <yoke/model.h>

#ifdef __cplusplus
extern "C" {
#endif

#define YOKE_MAX_STEPS 100000

/* The activation of a feed-forward block. */
typedef enum yoke_rectifier { YOKE_RELU, YOKE_GELU, YOKE_GELU_TANH } yoke_rectifier;

typedef struct yoke_model_sizes {
    int64_t features; /* values in a frame */
    int64_t width, heads;
    int64_t encoder_layers, decoder_layers;
    int64_t encoder_hidden, decoder_hidden; /* widths of the feed-forward blocks */
    int64_t positions;                      /* the most frames that a sample can have */
    double epsilon, last_epsilon;           /* of the layers' norms, and of the norm that ends a stack */
    yoke_rectifier encoder_activation, decoder_activation;
    bool norm_first;                       /* x + f(norm(x)), in place of norm(x + f(x)) */
    bool causal;                           /* in the encoder, a frame attends to no later one */
    bool encoder_only;                     /* then `decoder_layers` is 0 */
    bool no_encoder_norm, no_decoder_norm; /* the stack ends without a norm of its own */
} yoke_model_sizes;

/* NULL unless the model is the built-in transformer. */
YOKE_API const yoke_model_sizes *yoke_model_get_sizes(const yoke_model *model);

/* yoke_model_run from input[samples][frames][features], oldest frame first, to
 * output[samples][steps][features], for any model of that form. */
YOKE_API yoke_status yoke_model_forecast(yoke_model *model, const float *input, int64_t samples,
                                         int64_t frames, int64_t steps, float *output);

/* Writes an untrained checkpoint, whose weights depend only on the sizes and the seed and are spread as
 * PyTorch's initial ones are. A size of 0, or NULL for all, means that of the TBL-Transformer. */
YOKE_API yoke_status yoke_model_write_seeded(const char *path, const yoke_model_sizes *sizes, uint64_t seed);

/* "relu", "gelu" or "gelu-tanh"; NULL for any other value. */
YOKE_API const char *yoke_rectifier_name(yoke_rectifier activation);

#ifdef __cplusplus
}
#endif

#endif
