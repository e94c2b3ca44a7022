/* Times one of oneDNN's convolutions at its best: alone in the cache, with no reordering of data or weights,
 * and with no activation. */
#include "conv.h"

#include "codelets/host_memory.h"

#include <dnnl.h>
#include <math.h>

#define LEAST_TURNS 3
#define LEAST_SECONDS 0.02

struct shapes {
    dnnl_memory_desc_t in, weights, bias, out;
    dnnl_dims_t strides, padding;
};

static struct shapes shapes_of(const struct conv *conv, int samples, dnnl_format_tag_t layout)
{
    const yoke_layer *l = &conv->layer;
    struct shapes s = {.strides = {l->stride, l->stride}, .padding = {l->padding, l->padding}};
    dnnl_memory_desc_init_by_tag(&s.in, 4, (dnnl_dims_t){samples, l->inputs, conv->in_height, conv->in_width},
                                 dnnl_f32, layout);
    dnnl_memory_desc_init_by_tag(
        &s.out, 4, (dnnl_dims_t){samples, l->outputs, conv->out_height, conv->out_width}, dnnl_f32, layout);
    dnnl_memory_desc_init_by_tag(&s.weights, 4, (dnnl_dims_t){l->outputs, l->inputs, l->kernel, l->kernel},
                                 dnnl_f32, dnnl_format_tag_any);
    dnnl_memory_desc_init_by_tag(&s.bias, 1, (dnnl_dims_t){l->outputs}, dnnl_f32, dnnl_x);
    return s;
}

/* NULL if oneDNN has no such primitive. */
static dnnl_primitive_desc_t plan_for(const struct shapes *s, dnnl_alg_kind_t algorithm,
                                      enum direction direction, dnnl_engine_t engine,
                                      const_dnnl_primitive_desc_t forward)
{
    const bool transposed = algorithm == dnnl_deconvolution_direct;
    dnnl_convolution_desc_t operation;
    dnnl_status_t status;
    if (direction == FORWARD)
        status = (transposed ? dnnl_deconvolution_forward_desc_init : dnnl_convolution_forward_desc_init)(
            &operation, dnnl_forward_training, algorithm, &s->in, &s->weights, &s->bias, &s->out, s->strides,
            s->padding, s->padding);
    else if (direction == BACKWARD_DATA)
        status = (transposed ? dnnl_deconvolution_backward_data_desc_init
                             : dnnl_convolution_backward_data_desc_init)(
            &operation, algorithm, &s->in, &s->weights, &s->out, s->strides, s->padding, s->padding);
    else
        status = (transposed ? dnnl_deconvolution_backward_weights_desc_init
                             : dnnl_convolution_backward_weights_desc_init)(
            &operation, algorithm, &s->in, &s->weights, &s->bias, &s->out, s->strides, s->padding,
            s->padding);
    dnnl_primitive_desc_t plan;
    return status == dnnl_success &&
                   dnnl_primitive_desc_create(&plan, &operation, NULL, engine, forward) == dnnl_success
               ? plan
               : NULL;
}

static double time_plan(const_dnnl_primitive_desc_t plan, dnnl_engine_t engine, dnnl_stream_t stream)
{
    static const int roles[] = {DNNL_ARG_SRC,       DNNL_ARG_WEIGHTS,  DNNL_ARG_BIAS,
                                DNNL_ARG_DST,       DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS,
                                DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_DST};
    enum { ROLES = sizeof roles / sizeof *roles };
    dnnl_exec_arg_t arguments[ROLES];
    float *buffers[ROLES];
    int count = 0;
    for (int i = 0; i < ROLES; i++) {
        const dnnl_memory_desc_t *layout =
            dnnl_primitive_desc_query_md(plan, dnnl_query_exec_arg_md, roles[i]);
        if (!layout || dnnl_memory_desc_get_size(layout) == 0)
            continue;
        buffers[count] = random_floats(dnnl_memory_desc_get_size(layout) / sizeof(float));
        arguments[count].arg = roles[i];
        must(dnnl_memory_create(&arguments[count].memory, layout, engine, buffers[count]) == dnnl_success,
             "oneDNN's memory");
        count++;
    }
    dnnl_primitive_t primitive;
    must(dnnl_primitive_create(&primitive, plan) == dnnl_success, "oneDNN's primitive");
    double best = INFINITY;
    const double end = cpu_seconds() + LEAST_SECONDS;
    for (int turn = 0; turn < LEAST_TURNS || cpu_seconds() < end; turn++) {
        const double start = cpu_seconds();
        must(dnnl_primitive_execute(primitive, stream, count, arguments) == dnnl_success,
             "oneDNN's convolution");
        dnnl_stream_wait(stream);
        best = fmin(best, cpu_seconds() - start);
    }
    dnnl_primitive_destroy(primitive);
    for (int i = 0; i < count; i++) {
        dnnl_memory_destroy(arguments[i].memory);
        host_release(buffers[i]);
    }
    return best;
}

double onednn_seconds(const struct conv *conv, enum direction direction, int samples)
{
    const bool transposed = conv->layer.transposed;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    must(dnnl_engine_create(&engine, dnnl_cpu, 0) == dnnl_success, "oneDNN's engine");
    must(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags) == dnnl_success, "oneDNN's stream");
    const dnnl_alg_kind_t direct = transposed ? dnnl_deconvolution_direct : dnnl_convolution_direct;
    const struct {
        dnnl_format_tag_t layout;
        dnnl_alg_kind_t algorithm;
    } choices[] = {
        {dnnl_format_tag_any, direct}, {dnnl_nhwc, direct}, {dnnl_format_tag_any, dnnl_convolution_winograd}};
    double best = INFINITY;
    for (int i = 0; i < (transposed ? 2 : 3); i++) {
        const struct shapes shapes = shapes_of(conv, samples, choices[i].layout);
        dnnl_primitive_desc_t forward = plan_for(&shapes, choices[i].algorithm, FORWARD, engine, NULL);
        dnnl_primitive_desc_t plan =
            forward ? plan_for(&shapes, choices[i].algorithm, direction, engine, forward) : NULL;
        if (plan)
            best = fmin(best, time_plan(plan, engine, stream));
        dnnl_primitive_desc_destroy(plan);
        dnnl_primitive_desc_destroy(forward);
    }
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    must(isfinite(best), "oneDNN's plan");
    return best;
}
