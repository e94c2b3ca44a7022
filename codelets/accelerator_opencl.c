/* The accelerator interface on OpenCL, with CLBlast for matrix products. */
#include "accelerator.h"

#include <starpu.h>

#include <clblast_c.h>
#include <stdlib.h>

struct opencl {
    struct accelerator base;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    int kernel_count;
    cl_kernel kernels[];
};

static yoke_status check(cl_int error, const char *action)
{
    if (error == CL_SUCCESS)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "OpenCL could not %s: %s (%d)", action,
                     starpu_opencl_error_string(error), error);
}

static yoke_status build(struct opencl *opencl, cl_device_id device, const struct program *program)
{
    cl_int error;
    const char *source = program->source;
    opencl->program = clCreateProgramWithSource(opencl->context, 1, &source, NULL, &error);
    YOKE_TRY(check(error, "read the kernels"));
    if (clBuildProgram(opencl->program, 1, &device, "-w", NULL, NULL) != CL_SUCCESS) {
        char log[16384] = "";
        clGetProgramBuildInfo(opencl->program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "OpenCL could not compile the kernels: %s", log);
    }
    for (; opencl->kernel_count < program->kernel_count; opencl->kernel_count++) {
        opencl->kernels[opencl->kernel_count] =
            clCreateKernel(opencl->program, program->kernel_names[opencl->kernel_count], &error);
        YOKE_TRY(check(error, "create a kernel"));
    }
    return YOKE_OK;
}

static void close_device(struct accelerator *accelerator)
{
    struct opencl *opencl = (struct opencl *)accelerator;
    for (int i = 0; i < opencl->kernel_count; i++)
        clReleaseKernel(opencl->kernels[i]);
    if (opencl->program)
        clReleaseProgram(opencl->program);
    free(opencl);
}

static size_t device_bytes(cl_device_id device, cl_device_info what)
{
    cl_ulong bytes = 0;
    clGetDeviceInfo(device, what, sizeof bytes, &bytes, NULL);
    return bytes;
}

static yoke_status open_device(const struct program *program, struct accelerator **accelerator)
{
    struct opencl *opencl = calloc(1, sizeof *opencl + program->kernel_count * sizeof(cl_kernel));
    if (!opencl)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to open an OpenCL device");
    const int device_id = starpu_worker_get_devid(starpu_worker_get_id());
    cl_device_id device;
    starpu_opencl_get_device(device_id, &device);
    starpu_opencl_get_context(device_id, &opencl->context);
    starpu_opencl_get_queue(device_id, &opencl->queue);
    opencl->base = (struct accelerator){&opencl_driver, device_bytes(device, CL_DEVICE_GLOBAL_MEM_SIZE),
                                        device_bytes(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                                        program->group_size, .has_low_precisions = false};
    const yoke_status status = program->kernel_count ? build(opencl, device, program) : YOKE_OK;
    if (status == YOKE_OK)
        *accelerator = &opencl->base;
    else
        close_device(&opencl->base);
    return status;
}

static yoke_status allocate(struct accelerator *accelerator, size_t bytes, void **buffer)
{
    cl_int error;
    *buffer = clCreateBuffer(((struct opencl *)accelerator)->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    if (error == CL_SUCCESS)
        return YOKE_OK;
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "the OpenCL device has no room for %.1f MB more: %s", bytes / 1e6,
                     starpu_opencl_error_string(error));
}

static void release(void *buffer)
{
    clReleaseMemObject(buffer);
}

static yoke_status upload(struct accelerator *accelerator, void *buffer, const void *values, size_t bytes)
{
    cl_command_queue queue = ((struct opencl *)accelerator)->queue;
    return check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, bytes, values, 0, NULL, NULL),
                 "copy to the device");
}

static yoke_status download(struct accelerator *accelerator, void *values, void *buffer, size_t from_byte,
                            size_t bytes)
{
    cl_command_queue queue = ((struct opencl *)accelerator)->queue;
    return check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, from_byte, bytes, values, 0, NULL, NULL),
                 "copy from the device");
}

static yoke_status copy(struct accelerator *accelerator, void *from, size_t from_byte, void *to,
                        size_t to_byte, size_t bytes)
{
    cl_command_queue queue = ((struct opencl *)accelerator)->queue;
    return check(clEnqueueCopyBuffer(queue, from, to, from_byte, to_byte, bytes, 0, NULL, NULL),
                 "copy on the device");
}

static yoke_status launch_kernel(struct accelerator *accelerator, const struct launch *launch)
{
    const struct opencl *opencl = (struct opencl *)accelerator;
    cl_kernel kernel = opencl->kernels[launch->kernel];
    for (int i = 0; i < launch->buffer_count; i++)
        YOKE_TRY(check(clSetKernelArg(kernel, i, sizeof(cl_mem), &launch->buffers[i]), "pass a buffer"));
    YOKE_TRY(check(clSetKernelArg(kernel, launch->buffer_count, launch->argument_bytes, launch->arguments),
                   "pass a kernel's arguments"));
    const size_t group_size = opencl->base.group_size, threads = launch->groups * group_size;
    return check(clEnqueueNDRangeKernel(opencl->queue, kernel, 1, NULL, &threads, &group_size, 0, NULL, NULL),
                 "start a kernel");
}

static yoke_status multiply(struct accelerator *accelerator, const struct batched_product *product)
{
    cl_command_queue queue = ((struct opencl *)accelerator)->queue;
    const struct matrices in = product->in, weight = product->weight, out = product->out;
    const CLBlastStatusCode error = CLBlastSgemmStridedBatched(
        CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, product->rows, product->outputs,
        product->inputs, 1, in.buffer, in.offset, in.stride, in.batch_stride, weight.buffer, weight.offset,
        weight.stride, weight.batch_stride, 0, out.buffer, out.offset, out.stride, out.batch_stride,
        product->batches, &queue, NULL);
    return check(error, "run CLBlast's matrix product");
}

static yoke_status finish(struct accelerator *accelerator)
{
    return check(clFinish(((struct opencl *)accelerator)->queue), "finish a task");
}

const struct accelerator_driver opencl_driver = {
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch_kernel,
    .multiply = multiply,
    .wait = finish,
    .finish = finish,
};
