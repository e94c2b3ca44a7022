/* Forecasts with an encoder-decoder transformer saved from PyTorch, on every device of a runtime. */
#ifndef YOKE_INFER_H
#define YOKE_INFER_H

#include <yoke/runtime.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define YOKE_MAX_STEPS 100000

typedef struct yoke_model yoke_model;

typedef struct yoke_model_sizes {
    int64_t features; /* values in a frame */
    int64_t width, heads;
    int64_t encoder_layers, decoder_layers;
    int64_t encoder_hidden, decoder_hidden; /* widths of the feed-forward blocks */
    int64_t positions;                      /* the most frames that a sample can have */
} yoke_model_sizes;

typedef struct yoke_model_options {
    int64_t heads;  /* 0: from the file's metadata */
    bool fix_alpha; /* give the CPUs exactly `alpha` of the samples, rather than learn their share */
    double alpha;
    /* Called as a forecast's chunks finish, or on CUDA are queued, on any thread but on one at a time. */
    void (*progress)(void *context, int64_t samples_done, int64_t samples);
    void *progress_context;
} yoke_model_options;

typedef struct yoke_forecast_report {
    double alpha;                       /* the CPUs' share of the samples; NaN if there were none */
    int64_t samples[YOKE_DEVICE_KINDS]; /* that each kind of device really computed */
    const char *cpu_kernels;            /* such as "avx2" */
} yoke_forecast_report;

/* Reads a safetensors checkpoint and copies it to each device. `options` may be NULL. */
YOKE_API yoke_status yoke_model_load(yoke_runtime *runtime, const char *path,
                                     const yoke_model_options *options, yoke_model **model);
/* NULL is allowed. */
YOKE_API void yoke_model_destroy(yoke_model *model);
YOKE_API const yoke_model_sizes *yoke_model_get_sizes(const yoke_model *model);

/* From input[samples][frames][features], oldest frame first, to output[samples][steps][features].
 * The two must not overlap. A model serves one call at a time. */
YOKE_API yoke_status yoke_model_forecast(yoke_model *model, const float *input, int64_t samples,
                                         int64_t frames, int64_t steps, float *output);
/* Describes the latest forecast. */
YOKE_API const yoke_forecast_report *yoke_model_get_report(const yoke_model *model);

/* Writes an untrained checkpoint, whose weights depend only on the sizes and the seed and are spread as
 * PyTorch's initial ones are. A size of 0, or NULL for all, means that of the TBL-Transformer. */
YOKE_API yoke_status yoke_model_write_seeded(const char *path, const yoke_model_sizes *sizes, uint64_t seed);

#ifdef __cplusplus
}
#endif

#endif
