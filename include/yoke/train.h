/* Builds, trains and runs a stack of convolutions on every device and rank of a runtime.
 *
 * Arrays are float32 in C order, [sample][channel][row][column]. Every rank holds the whole network and the
 * whole data set. A call marked "collective" is made by all ranks with the same arguments, and they fail
 * together. Destroy trainers and data sets before their network, and the network before the runtime. */
#ifndef YOKE_TRAIN_H
#define YOKE_TRAIN_H

#include <yoke/exchange.h>
#include <yoke/layers.h>
#include <yoke/runtime.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define YOKE_MAX_LAYERS 1024

/* ---- A network: layers and their parameters ---- */

typedef struct yoke_network yoke_network;

typedef struct yoke_network_options {
    uint64_t seed;  /* of the first parameters, which are spread as PyTorch's are */
    bool fix_alpha; /* give the CPUs exactly `alpha` of a rank's samples, rather than learn their share */
    double alpha;
} yoke_network_options;

/* Of this rank's latest prediction, evaluation or step. */
typedef struct yoke_network_report {
    double alpha;                       /* the CPUs' share of the samples; NaN if there were none */
    int64_t samples[YOKE_DEVICE_KINDS]; /* that each kind of device really computed */
    const char *cpu_kernels;            /* such as "avx2" */
} yoke_network_report;

/* The layers are copied. `options` may be NULL. */
YOKE_API yoke_status yoke_network_create(yoke_runtime *runtime, const yoke_layer *layers, int depth,
                                         const yoke_network_options *options, yoke_network **network);
/* Reads the layers and the parameters from a file of weights or a checkpoint. */
YOKE_API yoke_status yoke_network_load(yoke_runtime *runtime, const char *path,
                                       const yoke_network_options *options, yoke_network **network);
/* Reads parameters for the network's own layers: those that PyTorch saved from the same nn.Sequential, say.
 */
YOKE_API yoke_status yoke_network_read_parameters(yoke_network *network, const char *path);
/* Collective; rank 0 writes. `metadata` is key, value, ..., NULL, or is NULL; yoke_tensors_metadata (io.h)
 * reads it back. "format" and keys that start with "yoke." are Yoke's. In PyTorch, the file fits an
 * nn.Sequential in which each convolution is followed by its activation, unless that is the identity. */
YOKE_API yoke_status yoke_network_save(yoke_network *network, const char *path, const char *const *metadata);
/* NULL is allowed, here as for the other objects. */
YOKE_API void yoke_network_destroy(yoke_network *network);

YOKE_API const yoke_layer *yoke_network_layers(const yoke_network *network, int *depth);
/* Parameters and gradients go layer by layer: its weights in PyTorch's layout, and then its biases. */
YOKE_API int64_t yoke_network_parameter_count(const yoke_network *network);
YOKE_API yoke_status yoke_network_get_parameters(yoke_network *network, float *values);
YOKE_API yoke_status yoke_network_set_parameters(yoke_network *network, const float *values);

/* Fails, naming the layer and the sizes, if frames of height x width do not fit the stack. */
YOKE_API yoke_status yoke_network_output_size(const yoke_network *network, int64_t height, int64_t width,
                                              int64_t *output_height, int64_t *output_width);
/* On this rank's devices. The arrays must not overlap. */
YOKE_API yoke_status yoke_network_predict(yoke_network *network, const float *inputs, int64_t samples,
                                          int64_t height, int64_t width, float *outputs);
YOKE_API const yoke_network_report *yoke_network_get_report(const yoke_network *network);

/* ---- A data set: the caller's arrays, of which an accelerator keeps a copy if they fit ---- */

typedef struct yoke_dataset yoke_dataset;

/* Collective. height x width is the inputs' size; the targets have the size of the network's outputs. */
YOKE_API yoke_status yoke_dataset_create(yoke_network *network, const float *inputs, const float *targets,
                                         int64_t samples, int64_t height, int64_t width,
                                         yoke_dataset **dataset);
/* Collective. Call it after writing to the arrays and before their next use. */
YOKE_API yoke_status yoke_dataset_changed(yoke_dataset *dataset);
/* Collective. The mean squared error of the network's outputs, over all samples. */
YOKE_API yoke_status yoke_dataset_evaluate(yoke_dataset *dataset, double *loss);
YOKE_API void yoke_dataset_destroy(yoke_dataset *dataset);

/* ---- A trainer: an optimiser's state, and the way in which ranks share a step ---- */

typedef struct yoke_trainer yoke_trainer;

typedef enum yoke_parallel {
    YOKE_PARALLEL_GRADREDUCE, /* these three split the batch, and differ as in yoke_exchange_mode */
    YOKE_PARALLEL_RING,
    YOKE_PARALLEL_SERVER,
    YOKE_PARALLEL_MODEL /* each rank computes some of the layers, and the batch flows through in pieces */
} yoke_parallel;

/* A number left at 0 is PyTorch's default. */
typedef struct yoke_trainer_options {
    yoke_optimiser optimiser;
    double momentum;     /* SGD's */
    double first_decay;  /* Adam's beta1 */
    double second_decay; /* Adam's beta2, or RMSprop's alpha */
    double epsilon;
    yoke_parallel parallel;
    yoke_fusion_options fusion; /* as in yoke_exchange_options */
} yoke_trainer_options;

typedef struct yoke_trainer_report {
    int64_t steps;                        /* that changed the weights, those before a resume included */
    yoke_network_report devices;          /* this rank's, in the latest step */
    const yoke_exchange_report *exchange; /* NULL on one rank */
} yoke_trainer_report;

/* Collective: ranks whose layers, parameters or options differ all fail. `options` may be NULL. */
YOKE_API yoke_status yoke_trainer_create(yoke_network *network, const yoke_trainer_options *options,
                                         yoke_trainer **trainer);
YOKE_API void yoke_trainer_destroy(yoke_trainer *trainer);

/* Collective. One step at learning rate `rate` on the samples that `batch` lists, which may repeat. `loss`
 * may be NULL, and gets their mean squared error before the step. If that or a gradient is not finite, or a
 * new weight would not be, nothing changes, `loss` is NaN and the status is YOKE_ERROR_NUMERICAL. Put a loop
 * of steps between yoke_runtime_begin and _end, or each pays for waking the workers. */
YOKE_API yoke_status yoke_trainer_step(yoke_trainer *trainer, yoke_dataset *dataset, const int64_t *batch,
                                       int64_t count, double rate, double *loss);
/* Those of the latest step's loss, summed over the ranks. */
YOKE_API yoke_status yoke_trainer_get_gradients(yoke_trainer *trainer, float *values);
YOKE_API const yoke_trainer_report *yoke_trainer_get_report(const yoke_trainer *trainer);

/* Collective; rank 0 writes. A checkpoint is a file of weights with the optimiser's state added. */
YOKE_API yoke_status yoke_trainer_save(yoke_trainer *trainer, const char *path, const char *const *metadata);
/* Collective. Takes the parameters, the moments and the step count from a checkpoint of the same layers and
 * optimiser, made on any number of ranks in any mode. If it fails, nothing changes. */
YOKE_API yoke_status yoke_trainer_resume(yoke_trainer *trainer, const char *path);

#ifdef __cplusplus
}
#endif

#endif
