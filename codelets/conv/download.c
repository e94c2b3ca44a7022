/* Waits for the calling worker's accelerator, and copies from it to the host. */
#include "memory.h"

#include <starpu.h>

typedef yoke_status downloader(struct floats from, int64_t floats, float *to);

#if YOKE_WITH_CUDA
static yoke_status from_cuda(struct floats from, int64_t floats, float *to)
{
    cudaStream_t stream = starpu_cuda_get_local_stream();
    if (floats > 0)
        cudaMemcpyAsync(to, (float *)from.buffer + from.offset, floats * sizeof *to, cudaMemcpyDeviceToHost,
                        stream);
    cudaStreamSynchronize(stream);
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess
               ? YOKE_OK
               : YOKE_FAIL(YOKE_ERROR_SYSTEM, "CUDA could not finish a task: %s", cudaGetErrorString(error));
}
#endif

#if YOKE_WITH_OPENCL
static yoke_status from_opencl(struct floats from, int64_t floats, float *to)
{
    cl_command_queue queue;
    starpu_opencl_get_current_queue(&queue);
    const cl_int error = floats > 0
                             ? clEnqueueReadBuffer(queue, from.buffer, CL_TRUE, from.offset * sizeof *to,
                                                   floats * sizeof *to, to, 0, NULL, NULL)
                             : clFinish(queue);
    return error == CL_SUCCESS ? YOKE_OK
                               : YOKE_FAIL(YOKE_ERROR_SYSTEM, "OpenCL could not finish a task: %s (%d)",
                                           starpu_opencl_error_string(error), error);
}
#endif

static downloader *const downloaders[STARPU_NARCH] = {
    [STARPU_CPU_WORKER] = NULL,
#if YOKE_WITH_OPENCL
    [STARPU_OPENCL_WORKER] = from_opencl,
#endif
#if YOKE_WITH_CUDA
    [STARPU_CUDA_WORKER] = from_cuda,
#endif
};

yoke_status device_download(struct floats from, int64_t floats, float *to)
{
    return downloaders[starpu_worker_get_type(starpu_worker_get_id())](from, floats, to);
}

yoke_status device_wait(void)
{
    return device_download((struct floats){0}, 0, NULL);
}
