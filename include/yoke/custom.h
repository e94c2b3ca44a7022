/* Makes a model of the program's own functions. Yoke cuts the samples into chunks and places them. */
#ifndef YOKE_CUSTOM_H
#define YOKE_CUSTOM_H

#include <yoke/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A worker, for the functions that run on its thread. */
typedef struct yoke_place {
    yoke_device device;
    int worker;    /* its index in yoke_runtime_workers */
    int device_id; /* CUDA's ordinal, or StarPU's for OpenCL; 0 on a core */
    void *queue;   /* a cudaStream_t or a cl_command_queue; NULL on a core */
} yoke_place;

/* Samples that lie in one worker's memory, in the ports' types. On OpenCL each `data` is a cl_mem. */
typedef struct yoke_batch {
    yoke_place place;
    int64_t samples;
    const yoke_array *inputs, *outputs;
} yoke_batch;

/* What follows from the shapes of a call's inputs. */
typedef struct yoke_call_layout {
    const yoke_shape *inputs; /* of one sample */
    int64_t steps;            /* the size of the second axis that the caller would like the outputs to have */
    yoke_shape *outputs;      /* of one sample; at first the ports' */
    int64_t cpu_max_samples, device_max_samples; /* in a chunk; at first what the arrays' sizes suggest */
} yoke_call_layout;

/* A function that fails returns YOKE_FAIL(...). Only the signature and one `run` are required. */
typedef struct yoke_model_definition {
    const char *name; /* for messages, and for what is learned between runs */
    yoke_signature signature;
    void *context;
    /* By yoke_device; NULL: that kind is not used. Workers call these at the same time. An accelerator's work
     * need only be in `queue` when it returns. */
    yoke_status (*run[YOKE_DEVICE_KINDS])(void *context, const yoke_batch *batch);
    /* Called when the shapes change, on the calling thread. Required if an output has YOKE_ANY_SIZE. */
    yoke_status (*lay_out)(void *context, yoke_call_layout *layout);
    /* Once for each worker that is used: cores on the calling thread, accelerators on their own. */
    yoke_status (*open)(void *context, const yoke_place *place);
    void (*close)(void *context, const yoke_place *place); /* for each open that succeeded */
    void (*destroy)(void *context);                        /* last; also if yoke_model_create fails */
} yoke_model_definition;

/* The definition, its ports and their names are copied. `options` may be NULL. */
YOKE_API yoke_status yoke_model_create(yoke_runtime *runtime, const yoke_model_definition *definition,
                                       const yoke_model_options *options, yoke_model **model);

#ifdef __cplusplus
}
#endif

#endif
