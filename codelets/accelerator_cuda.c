/* The accelerator interface on CUDA, with cuBLAS for matrix products. */
#include "accelerator.h"
#include "cuda_module.h"

#include <starpu.h>

#include <cublas_v2.h>
#include <dlfcn.h>
#include <stdlib.h>

/* cuBLAS takes 0.1 s and 100 MB to load, so only a process that uses it does. It then stays. */
static _Atomic(void *) blas_library;
#define TEXT(macro) #macro
#define VALUE(macro) TEXT(macro)
#define BLAS(function) ((__typeof__(function) *)dlsym(blas_library, VALUE(function)))

struct cuda {
    struct accelerator base;
    cudaStream_t stream;
    cublasHandle_t blas;
    const void *const *kernels;
    struct cuda_module *module; /* in their place */
};

static yoke_status check(cudaError_t error, const char *action)
{
    if (error == cudaSuccess)
        return YOKE_OK;
    /* CUDA also keeps the error, and StarPU would abort on finding it. */
    cudaGetLastError();
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "CUDA could not %s: %s", action, cudaGetErrorString(error));
}

static yoke_status check_blas(cublasStatus_t error, const char *action)
{
    if (error == CUBLAS_STATUS_SUCCESS)
        return YOKE_OK;
    cudaGetLastError();
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "cuBLAS could not %s: %s", action,
                     BLAS(cublasGetStatusString)(error));
}

static void close_device(struct accelerator *accelerator)
{
    struct cuda *cuda = (struct cuda *)accelerator;
    if (cuda->blas)
        BLAS(cublasDestroy)(cuda->blas);
    cuda_module_destroy(cuda->module);
    free(cuda);
}

static yoke_status prepare(struct cuda *cuda, const struct program *program)
{
    const struct cudaDeviceProp *device = starpu_cuda_get_device_properties(starpu_worker_get_id());
    cuda->base.max_buffer_bytes = cuda->base.memory_bytes = device->totalGlobalMem;
    cuda->base.group_size = program->group_size;
    cuda->base.has_low_precisions = device->major >= 8;
    if (program->cuda_kernels || program->kernel_count == 0)
        return YOKE_OK;
    return cuda_module_create(program, 10 * device->major + device->minor, &cuda->module);
}

/* A handle of our own, since the host may have allowed TF32 on StarPU's. A new one does not use it. */
static yoke_status start_blas(struct cuda *cuda)
{
    void *library = dlopen("libcublas.so." VALUE(CUBLAS_VER_MAJOR), RTLD_NOW);
    if (!library)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "cuBLAS did not load: %s", dlerror());
    blas_library = library;
    YOKE_TRY(check_blas(BLAS(cublasCreate)(&cuda->blas), "start"));
    return check_blas(BLAS(cublasSetStream)(cuda->blas, cuda->stream), "use the worker's stream");
}

static yoke_status open_device(const struct program *program, struct accelerator **accelerator)
{
    struct cuda *cuda = malloc(sizeof *cuda);
    if (!cuda)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to open a CUDA device");
    *cuda = (struct cuda){.base.driver = &cuda_driver,
                          .stream = starpu_cuda_get_local_stream(),
                          .kernels = program->cuda_kernels};
    const yoke_status status = prepare(cuda, program);
    if (status == YOKE_OK)
        *accelerator = &cuda->base;
    else
        close_device(&cuda->base);
    return status;
}

static yoke_status allocate(struct accelerator *accelerator, size_t bytes, void **buffer)
{
    (void)accelerator;
    char action[64];
    snprintf(action, sizeof action, "find room for %.1f MB more", bytes / 1e6);
    *buffer = NULL;
    return check(cudaMalloc(buffer, bytes), action);
}

/* cudaFree first waits for the work that may still use the buffer. */
static void release(void *buffer)
{
    cudaFree(buffer);
}

static yoke_status upload(struct accelerator *accelerator, void *buffer, const void *values, size_t bytes)
{
    cudaStream_t stream = ((struct cuda *)accelerator)->stream;
    YOKE_TRY(check(cudaMemcpyAsync(buffer, values, bytes, cudaMemcpyHostToDevice, stream), "start a copy"));
    return check(cudaStreamSynchronize(stream), "copy to the device");
}

static yoke_status download(struct accelerator *accelerator, void *values, void *buffer, size_t from_byte,
                            size_t bytes)
{
    cudaStream_t stream = ((struct cuda *)accelerator)->stream;
    YOKE_TRY(check(cudaMemcpyAsync(values, (char *)buffer + from_byte, bytes, cudaMemcpyDeviceToHost, stream),
                   "start a copy"));
    return check(cudaStreamSynchronize(stream), "copy from the device");
}

static yoke_status copy(struct accelerator *accelerator, void *from, size_t from_byte, void *to,
                        size_t to_byte, size_t bytes)
{
    return check(cudaMemcpyAsync((char *)to + to_byte, (char *)from + from_byte, bytes,
                                 cudaMemcpyDeviceToDevice, ((struct cuda *)accelerator)->stream),
                 "copy on the device");
}

static yoke_status launch_kernel(struct accelerator *accelerator, const struct launch *launch)
{
    const struct cuda *cuda = (struct cuda *)accelerator;
    void *parameters[MAX_KERNEL_BUFFERS + 1];
    for (int i = 0; i < launch->buffer_count; i++)
        parameters[i] = (void *)&launch->buffers[i];
    parameters[launch->buffer_count] = (void *)launch->arguments;
    if (cuda->module)
        return cuda_module_launch(cuda->module, launch->kernel, launch->groups, cuda->stream, parameters);
    const dim3 grid = {launch->groups, 1, 1}, block = {cuda->base.group_size, 1, 1};
    return check(cudaLaunchKernel(cuda->kernels[launch->kernel], grid, block, parameters, 0, cuda->stream),
                 "start a kernel");
}

static float *first_value(struct matrices matrices)
{
    return (float *)matrices.buffer + matrices.offset;
}

static cublasStatus_t multiply_in_low_precision(cublasHandle_t blas, const struct batched_product *product)
{
    const struct matrices in = product->in, weight = product->weight, out = product->out;
    const float one = 1, zero = 0;
    const bool tf32 = product->precision == YOKE_PRECISION_TF32;
    const cudaDataType type = tf32 ? CUDA_R_32F : CUDA_R_16BF;
    const int64_t bytes = tf32 ? 4 : 2;
    return BLAS(cublasGemmStridedBatchedEx)(
        blas, CUBLAS_OP_T, CUBLAS_OP_N, product->outputs, product->rows, product->inputs, &one,
        (char *)weight.buffer + weight.offset * bytes, type, weight.stride, weight.batch_stride,
        (char *)in.buffer + in.offset * bytes, type, in.stride, in.batch_stride, &zero, first_value(out),
        CUDA_R_32F, out.stride, out.batch_stride, product->batches,
        tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

/* cuBLAS reads by columns, and so sees each matrix transposed: out' = (weight')' in'. */
static yoke_status multiply(struct accelerator *accelerator, const struct batched_product *product)
{
    const struct matrices in = product->in, weight = product->weight, out = product->out;
    const float one = 1, zero = 0;
    if (!((struct cuda *)accelerator)->blas)
        YOKE_TRY(start_blas((struct cuda *)accelerator));
    if (product->precision != YOKE_PRECISION_FULL)
        return check_blas(multiply_in_low_precision(((struct cuda *)accelerator)->blas, product),
                          "multiply matrices");
    const cublasStatus_t error = BLAS(cublasSgemmStridedBatched)(
        ((struct cuda *)accelerator)->blas, CUBLAS_OP_T, CUBLAS_OP_N, product->outputs, product->rows,
        product->inputs, &one, first_value(weight), weight.stride, weight.batch_stride, first_value(in),
        in.stride, in.batch_stride, &zero, first_value(out), out.stride, out.batch_stride, product->batches);
    return check_blas(error, "multiply matrices");
}

static yoke_status wait_for_queue(struct accelerator *accelerator)
{
    return check(cudaStreamSynchronize(((struct cuda *)accelerator)->stream), "finish a task");
}

static yoke_status finish(struct accelerator *accelerator)
{
    (void)accelerator;
    return check(cudaGetLastError(), "run a task");
}

const struct accelerator_driver cuda_driver = {
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch_kernel,
    .multiply = multiply,
    .wait = wait_for_queue,
    .finish = finish,
};
