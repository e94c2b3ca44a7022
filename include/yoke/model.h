/* Runs a trained model on many samples, on every device of every rank of a runtime.
 *
 * All ranks load, call and destroy a model together, and fail together. Each passes its own samples, any
 * number of them, and gets their results, wherever they were computed. */
#ifndef YOKE_MODEL_H
#define YOKE_MODEL_H

#include <yoke/io.h>
#include <yoke/runtime.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define YOKE_MAX_PORTS 32 /* inputs, and outputs */
#define YOKE_ANY_SIZE (-1)

typedef struct yoke_model yoke_model;

typedef enum yoke_precision {
    YOKE_PRECISION_FULL,
    YOKE_PRECISION_LOW, /* on each device, its fastest of those below */
    YOKE_PRECISION_TF32,
    YOKE_PRECISION_BFLOAT16,
    YOKE_PRECISION_INT8
} yoke_precision;

typedef struct yoke_model_options {
    int64_t heads;  /* of a transformer; 0: from the file's metadata */
    bool fix_alpha; /* give the job's CPUs exactly `alpha` of the samples, rather than learn their share */
    double alpha;
    /* Called as this rank's chunks finish, or on CUDA are queued, on any thread but on one at a time. */
    void (*progress)(void *context, int64_t samples_done, int64_t samples);
    void *progress_context;
    yoke_precision precision; /* a device that lacks it computes in full precision */
    bool local;               /* samples stay on their rank, so ranks may make their calls at any time */
} yoke_model_options;

/* An input or an output of a model. */
typedef struct yoke_port {
    const char *name;
    yoke_type type;
    yoke_shape sample; /* the shape without the first axis; a size may be YOKE_ANY_SIZE */
} yoke_port;

typedef struct yoke_signature {
    int input_count, output_count;
    const yoke_port *inputs, *outputs;
} yoke_signature;

/* The counts cover all ranks, unless the model is local. */
typedef struct yoke_model_report {
    double alpha;                                /* the CPUs' share of the samples; NaN if there were none */
    int64_t samples[YOKE_DEVICE_KINDS];          /* that each kind of device really computed */
    int64_t moved_samples;                       /* computed by another rank than their own */
    int workgroups;                              /* ranks that serve the others with an accelerator */
    const char *cpu_kernels;                     /* such as "avx2" */
    yoke_precision precision[YOKE_DEVICE_KINDS]; /* that this rank's devices really use */
} yoke_model_report;

/* Reads a transformer (.safetensors) or any model (.onnx) for each device. `options` may be NULL. */
YOKE_API yoke_status yoke_model_load(yoke_runtime *runtime, const char *path,
                                     const yoke_model_options *options, yoke_model **model);
/* NULL is allowed. */
YOKE_API void yoke_model_destroy(yoke_model *model);
YOKE_API const yoke_signature *yoke_model_get_signature(const yoke_model *model);
/* The shapes of the outputs for inputs of these shapes, whose data is not read. `steps` is the number of
 * frames to forecast, if the model lets the caller choose. It involves no other rank. */
YOKE_API yoke_status yoke_model_output_shapes(yoke_model *model, const yoke_array *inputs, int64_t steps,
                                              yoke_shape *outputs);

/* One array for each port, in the signature's order. The first axis counts the samples, and the others are
 * the same on all ranks. Floats and doubles are converted as the ports need, and so are the two integer
 * types. No output may overlap another array. A model serves one call at a time. */
YOKE_API yoke_status yoke_model_run(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs);

/* The same, but it returns once the samples have reached their devices. Leave the arrays' data alone until
 * yoke_model_wait, which must follow a start that succeeded. */
YOKE_API yoke_status yoke_model_start(yoke_model *model, const yoke_array *inputs, const yoke_array *outputs);
/* Takes one turn at the work, and says whether this rank has none left. It involves no other rank. */
YOKE_API yoke_status yoke_model_test(yoke_model *model, bool *done);
YOKE_API yoke_status yoke_model_wait(yoke_model *model);

/* Describes the latest call. */
YOKE_API const yoke_model_report *yoke_model_get_report(const yoke_model *model);

/* "full", "low", "tf32", "bfloat16" or "int8". */
YOKE_API const char *yoke_precision_name(yoke_precision precision);

#ifdef __cplusplus
}
#endif

#endif
