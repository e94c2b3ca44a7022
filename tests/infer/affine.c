/* A model of callbacks whose answers are known. */
#include "affine.h"

#include <starpu.h>

#include <math.h>
#include <string.h>
#include <unistd.h>

static yoke_status on_core(void *context, const yoke_batch *batch)
{
    struct affine *affine = context;
    const float *x = batch->inputs[0].data;
    const int32_t *k = batch->inputs[1].data;
    double *sum = batch->outputs[0].data;
    float *twice = batch->outputs[1].data;
    for (int64_t i = 0; i < batch->samples; i++) {
        if (k[i] == POISON)
            return YOKE_FAIL(YOKE_ERROR_NUMERICAL, "a sample is poisoned");
        sum[i] = k[i];
        for (int64_t j = i * AFFINE_WIDTH; j < (i + 1) * AFFINE_WIDTH; j++) {
            sum[i] += x[j];
            twice[j] = 2 * x[j];
        }
    }
    if (affine->core_seconds > 0)
        usleep((useconds_t)(batch->samples * affine->core_seconds * 1e6));
    affine->samples += batch->samples;
    return YOKE_OK;
}

#if YOKE_WITH_OPENCL
static yoke_status on_opencl(void *context, const yoke_batch *batch)
{
    struct affine *affine = context;
    cl_kernel kernel = affine->kernels[batch->place.worker];
    for (int i = 0; i < 4; i++)
        clSetKernelArg(kernel, i, sizeof(cl_mem),
                       i < 2 ? &batch->inputs[i].data : &batch->outputs[i - 2].data);
    const size_t samples = batch->samples, group = 1;
    affine->samples += batch->samples;
    affine->device_chunks++;
    const cl_int error =
        clEnqueueNDRangeKernel(batch->place.queue, kernel, 1, NULL, &samples, &group, 0, NULL, NULL);
    return error == CL_SUCCESS ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "launch: %d", error);
}

static cl_kernel build_kernel(const yoke_place *place)
{
    const char *source =
        "kernel void f(global float *x, global int *k, global double *sum, global float *twice) {"
        "  size_t i = get_global_id(0); float3 v = vload3(i, x);"
        "  sum[i] = (double)k[i] + v.x + v.y + v.z; vstore3(2 * v, i, twice); }";
    cl_context context;
    starpu_opencl_get_context(place->device_id, &context);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "f", NULL);
    clReleaseProgram(program);
    return kernel;
}
#endif

static yoke_status open_place(void *context, const yoke_place *place)
{
    struct affine *affine = context;
#if YOKE_WITH_OPENCL
    if (place->device == YOKE_OPENCL && !(affine->kernels[place->worker] = build_kernel(place)))
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "the kernel did not compile");
#endif
    (void)place;
    affine->opened++;
    return YOKE_OK;
}

static void close_place(void *context, const yoke_place *place)
{
    struct affine *affine = context;
#if YOKE_WITH_OPENCL
    if (place->device == YOKE_OPENCL)
        clReleaseKernel(affine->kernels[place->worker]);
#endif
    (void)place;
    affine->closed++;
}

static void destroy(void *context)
{
    ((struct affine *)context)->destroyed++;
}

yoke_model_definition affine_define(struct affine *affine)
{
    static const yoke_port inputs[] = {{"x", YOKE_FLOAT32, {1, {AFFINE_WIDTH}}}, {"k", YOKE_INT32, {0}}};
    static const yoke_port outputs[] = {{"sum", YOKE_FLOAT64, {0}},
                                        {"twice", YOKE_FLOAT32, {1, {AFFINE_WIDTH}}}};
    yoke_model_definition definition = {"affine",
                                        {2, 2, inputs, outputs},
                                        affine,
                                        .run[YOKE_CPU] = on_core,
                                        .open = open_place,
                                        .close = close_place,
                                        .destroy = destroy};
#if YOKE_WITH_OPENCL
    definition.run[YOKE_OPENCL] = affine->on_cores_only ? NULL : on_opencl;
#endif
    return definition;
}

yoke_model *affine_create(yoke_runtime *runtime, struct affine *affine, const yoke_model_options *options)
{
    const yoke_model_definition definition = affine_define(affine);
    yoke_model *model;
    assert_ok(yoke_model_create(runtime, &definition, options, &model));
    return model;
}

static yoke_array counting(yoke_shape shape, yoke_type type, double first)
{
    yoke_array array;
    assert_ok(yoke_array_create(&shape, type, &array));
    for (int64_t i = 0; i < yoke_shape_count(&shape); i++)
        if (type == YOKE_FLOAT32)
            ((float *)array.data)[i] = (float)(first + i % 500009);
        else if (type == YOKE_FLOAT64)
            ((double *)array.data)[i] = first + i % 500009;
        else if (type == YOKE_INT32)
            ((int32_t *)array.data)[i] = (int32_t)(first + i);
        else
            ((int64_t *)array.data)[i] = (int64_t)first + i;
    return array;
}

struct affine_call affine_prepare(int64_t first, int64_t samples, bool other_types)
{
    const yoke_shape wide = {2, {samples, AFFINE_WIDTH}}, narrow = {1, {samples}};
    const yoke_type real = other_types ? YOKE_FLOAT64 : YOKE_FLOAT32;
    return (struct affine_call){
        {counting(wide, real, first), counting(narrow, other_types ? YOKE_INT64 : YOKE_INT32, first)},
        {counting(narrow, other_types ? YOKE_FLOAT32 : YOKE_FLOAT64, NAN), counting(wide, real, NAN)}};
}

void affine_check(struct affine_call *call)
{
    for (int64_t i = 0; i < call->inputs->shape.size[0]; i++) {
        double sum = yoke_array_value(&call->inputs[1], i);
        for (int64_t j = i * AFFINE_WIDTH; j < (i + 1) * AFFINE_WIDTH; j++) {
            sum += yoke_array_value(&call->inputs[0], j);
            require(yoke_array_value(&call->outputs[1], j) == 2 * yoke_array_value(&call->inputs[0], j),
                    "twice[%ld] is wrong", (long)j);
        }
        require(yoke_array_value(&call->outputs[0], i) == sum, "sum[%ld] is %g, not %g", (long)i,
                yoke_array_value(&call->outputs[0], i), sum);
    }
    affine_free(call);
}

void affine_free(struct affine_call *call)
{
    for (int i = 0; i < 2; i++) {
        yoke_array_free(&call->inputs[i]);
        yoke_array_free(&call->outputs[i]);
    }
}

const yoke_model_report *affine_run(yoke_model *model, int64_t first, int64_t samples, bool other_types)
{
    struct affine_call call = affine_prepare(first, samples, other_types);
    assert_ok(yoke_model_run(model, call.inputs, call.outputs));
    affine_check(&call);
    return yoke_model_get_report(model);
}

double memory_bytes(const char *label)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    require(file, "no smaps_rollup");
    double kilobytes = NAN;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, label, strlen(label)) == 0)
            kilobytes = strtod(line + strlen(label), NULL);
    fclose(file);
    return 1024 * kilobytes;
}
