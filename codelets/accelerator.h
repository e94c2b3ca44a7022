/* One interface to OpenCL and CUDA: buffers, our kernels, and the vendor library's matrix product.
 * Call it from the task of a StarPU worker; work goes to that worker's queue, in order. */
#ifndef YOKE_CODELETS_ACCELERATOR_H
#define YOKE_CODELETS_ACCELERATOR_H

#include <yoke/model.h>

#include <stddef.h>
#include <stdint.h>

#define MAX_KERNEL_BUFFERS 18

/* One source file of kernels, in both of its builds. Without kernels it only gives access to the device. */
struct program {
    int kernel_count;
    const char *const *kernel_names;
    const char *source;
    const void *const *cuda_kernels; /* NULL: NVRTC compiles the source */
    int group_size;                  /* the source's GROUP_SIZE; 0: kernel_language.h's */
};

struct launch {
    int kernel;
    int64_t groups;
    int buffer_count;
    void *buffers[MAX_KERNEL_BUFFERS]; /* any may be NULL */
    const void *arguments;
    size_t argument_bytes;
};

/* Row-major matrices of floats, `batch_stride` apart. */
struct matrices {
    void *buffer;
    int64_t offset, stride, batch_stride;
};

/* out[rows x outputs] = in[rows x inputs] weight[outputs x inputs]', with sums in single precision. */
struct batched_product {
    int64_t batches, rows, outputs, inputs;
    struct matrices in, weight, out;
    yoke_precision precision; /* with bfloat16, `in` and `weight` hold and count values of that type */
};

/* A driver's own state follows this header. */
struct accelerator {
    const struct accelerator_driver *driver;
    size_t memory_bytes, max_buffer_bytes;
    int group_size;
    bool has_low_precisions; /* TF32 and bfloat16 */
};

struct accelerator_driver {
    yoke_status (*open)(const struct program *program, struct accelerator **accelerator);
    void (*close)(struct accelerator *accelerator);
    yoke_status (*allocate)(struct accelerator *accelerator, size_t bytes, void **buffer);
    void (*release)(void *buffer);
    /* These two return when the host's array may be used. */
    yoke_status (*upload)(struct accelerator *accelerator, void *buffer, const void *values, size_t bytes);
    yoke_status (*download)(struct accelerator *accelerator, void *values, void *buffer, size_t from_byte,
                            size_t bytes);
    yoke_status (*copy)(struct accelerator *accelerator, void *from, size_t from_byte, void *to,
                        size_t to_byte, size_t bytes);
    yoke_status (*launch)(struct accelerator *accelerator, const struct launch *launch);
    yoke_status (*multiply)(struct accelerator *accelerator, const struct batched_product *product);
    /* Returns when the queue is empty. */
    yoke_status (*wait)(struct accelerator *accelerator);
    /* Ends a task. OpenCL waits here; CUDA codelets are asynchronous, and StarPU waits for them. */
    yoke_status (*finish)(struct accelerator *accelerator);
};

extern const struct accelerator_driver opencl_driver, cuda_driver;

/* Opens the calling worker's device. */
yoke_status accelerator_open(const struct program *program, struct accelerator **accelerator);

#endif
