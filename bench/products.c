/* Times Yoke's CPU matrix product beside oneDNN's and LIBXSMM's, on one core.
 * Each packs its weights beforehand, and meets them in memory rather than in cache, as in a large model. */
#include "codelets/host_memory.h"
#include "codelets/transformer/backend.h"

#include <dnnl.h>
#include <libxsmm.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define WEIGHT_FLOATS (32 << 20)
#define MAX_COPIES 32
#define TURNS 7
#define XSMM_PANEL 64
#define XSMM_DEPTH 1024

struct problem {
    int rows, outputs, inputs, copies;
    int padding; /* floats after each row of `in` and `out` */
    float *in, *weights, *out;
};

struct contender {
    int padding; /* that suits it: oneDNN's fastest kernels take none */
    void (*prepare)(const struct problem *problem);
    void (*multiply)(const struct problem *problem, int copy);
};

static void must(bool succeeded, const char *what)
{
    if (!succeeded) {
        fprintf(stderr, "products: %s failed %s\n", what, yoke_error_message());
        exit(EXIT_FAILURE);
    }
}

static float *random_floats(int64_t count)
{
    float *values;
    must(host_allocate(count * sizeof *values, (void **)&values) == YOKE_OK, "allocation");
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)drand48() - 0.5F;
    return values;
}

static const struct backend *backend;
static void *copies[MAX_COPIES];
static struct station station = {.tensors = copies};

static void release_copies(const struct problem *p)
{
    for (int copy = 0; copy < p->copies; copy++)
        host_release(copies[copy]);
}

static void yoke_prepare(const struct problem *p)
{
    for (int copy = 0; copy < p->copies; copy++) {
        const struct tensor weight = {copy, true, .rows = p->outputs, .columns = p->inputs};
        must(backend->allocate(&station, backend->stored_floats(&station, &weight), &copies[copy]) ==
                     YOKE_OK &&
                 backend->store(&station, &weight, p->weights) == YOKE_OK,
             "packing");
    }
}

static void yoke_multiply(const struct problem *p, int copy)
{
    const struct product product = {
        .weight = &(struct tensor){copy, true, .rows = p->outputs, .columns = p->inputs},
        .outputs = {0, p->outputs},
        .inputs = {0, p->inputs},
        .rows = p->rows,
        .in = {p->in, 0, p->inputs + p->padding},
        .out = {p->out, 0, p->outputs + p->padding},
        .groups = 1};
    backend->multiply(&station, &product);
}

static struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t matmul;
    dnnl_memory_t in, out, weights;
} dnn;

static dnnl_memory_t dnn_memory(int rows, int columns, int row_stride, int column_stride, void *values)
{
    dnnl_memory_desc_t layout;
    dnnl_memory_t memory;
    dnnl_memory_desc_init_by_strides(&layout, 2, (dnnl_dims_t){rows, columns}, dnnl_f32,
                                     (dnnl_dims_t){row_stride, column_stride});
    must(dnnl_memory_create(&memory, &layout, dnn.engine, values) == dnnl_success, "oneDNN's memory");
    return memory;
}

static const dnnl_memory_desc_t *layout_of(dnnl_memory_t memory)
{
    const dnnl_memory_desc_t *layout;
    dnnl_memory_get_memory_desc(memory, &layout);
    return layout;
}

static void dnn_pack(dnnl_memory_t plain)
{
    dnnl_primitive_desc_t plan;
    dnnl_primitive_t reorder;
    dnnl_reorder_primitive_desc_create(&plan, layout_of(plain), dnn.engine, layout_of(dnn.weights),
                                       dnn.engine, NULL);
    dnnl_primitive_create(&reorder, plan);
    dnnl_primitive_execute(reorder, dnn.stream, 2,
                           (dnnl_exec_arg_t[]){{DNNL_ARG_FROM, plain}, {DNNL_ARG_TO, dnn.weights}});
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(plan);
}

static void dnn_prepare(const struct problem *p)
{
    dnnl_memory_desc_t any;
    dnnl_inner_product_desc_t operation;
    dnnl_primitive_desc_t plan;
    dnn.in = dnn_memory(p->rows, p->inputs, p->inputs, 1, p->in);
    dnn.out = dnn_memory(p->rows, p->outputs, p->outputs, 1, p->out);
    dnnl_memory_desc_init_by_tag(&any, 2, (dnnl_dims_t){p->outputs, p->inputs}, dnnl_f32,
                                 dnnl_format_tag_any);
    dnnl_inner_product_forward_desc_init(&operation, dnnl_forward_inference, layout_of(dnn.in), &any, NULL,
                                         layout_of(dnn.out));
    must(dnnl_primitive_desc_create(&plan, &operation, NULL, dnn.engine, NULL) == dnnl_success,
         "oneDNN's plan");
    dnnl_primitive_create(&dnn.matmul, plan);
    const dnnl_memory_desc_t *packed = dnnl_primitive_desc_query_md(plan, dnnl_query_weights_md, 0);
    dnnl_memory_create(&dnn.weights, packed, dnn.engine, DNNL_MEMORY_NONE);
    dnnl_memory_t plain = dnn_memory(p->outputs, p->inputs, p->inputs, 1, p->weights);
    for (int copy = 0; copy < p->copies; copy++) {
        must(host_allocate(dnnl_memory_desc_get_size(packed), &copies[copy]) == YOKE_OK, "allocation");
        dnnl_memory_set_data_handle(dnn.weights, copies[copy]);
        dnn_pack(plain);
    }
    dnnl_memory_destroy(plain);
    dnnl_primitive_desc_destroy(plan);
}

static void dnn_multiply(const struct problem *p, int copy)
{
    (void)p;
    dnnl_memory_set_data_handle(dnn.weights, copies[copy]);
    dnnl_primitive_execute(dnn.matmul, dnn.stream, 3,
                           (dnnl_exec_arg_t[]){{DNNL_ARG_SRC, dnn.in},
                                               {DNNL_ARG_WEIGHTS, dnn.weights},
                                               {DNNL_ARG_DST, dnn.out}});
}

static void xsmm_prepare(const struct problem *p)
{
    for (int copy = 0; copy < p->copies; copy++) {
        must(host_allocate(sizeof(float) * p->outputs * p->inputs, &copies[copy]) == YOKE_OK, "allocation");
        float *packed = copies[copy];
        for (int first = 0; first < p->outputs; first += XSMM_PANEL)
            for (int k = 0; k < p->inputs; k++)
                for (int n = first; n < first + XSMM_PANEL; n++)
                    *packed++ = p->weights[n * p->inputs + k];
    }
}

/* One call takes all rows past a block of weights that stays in L2. LIBXSMM reads by columns. */
static void xsmm_multiply(const struct problem *p, int copy)
{
    const int panel_stride = XSMM_PANEL, in_stride = p->inputs + p->padding,
              out_stride = p->outputs + p->padding;
    for (int k = 0; k < p->inputs; k += XSMM_DEPTH) {
        const float one = 1, beta = k > 0;
        const libxsmm_smmfunction kernel =
            libxsmm_smmdispatch(XSMM_PANEL, p->rows, XSMM_DEPTH, &panel_stride, &in_stride, &out_stride, &one,
                                &beta, NULL, &(int){LIBXSMM_PREFETCH_NONE});
        must(kernel != NULL, "LIBXSMM's kernel");
        for (int n = 0; n < p->outputs; n += XSMM_PANEL)
            kernel((float *)copies[copy] + n * p->inputs + k * XSMM_PANEL, p->in + k, p->out + n);
    }
}

static void check_last_row(const struct problem *p)
{
    const float *in = p->in + (p->rows - 1) * (p->inputs + p->padding);
    const float *out = p->out + (p->rows - 1) * (p->outputs + p->padding);
    for (int n = 0; n < p->outputs; n++) {
        double sum = 0;
        for (int k = 0; k < p->inputs; k++)
            sum += (double)in[k] * p->weights[n * p->inputs + k];
        must(fabs(out[n] - sum) < 1e-4, "the check of the result");
    }
}

/* GFLOP/s in the best turn. */
static double measure(struct problem p, const struct contender *contender)
{
    p.padding = contender->padding;
    contender->prepare(&p);
    double best_seconds = INFINITY;
    for (int turn = 0; turn < TURNS; turn++) {
        const libxsmm_timer_tickint start = libxsmm_timer_tick();
        for (int copy = 0; copy < p.copies; copy++)
            contender->multiply(&p, copy);
        best_seconds = fmin(best_seconds, libxsmm_timer_duration(start, libxsmm_timer_tick()));
    }
    check_last_row(&p);
    release_copies(&p);
    return 2e-9 * p.rows * p.outputs * p.inputs * p.copies / best_seconds;
}

int main(void)
{
    static const struct contender contenders[] = {
        {16, yoke_prepare, yoke_multiply}, {0, dnn_prepare, dnn_multiply}, {16, xsmm_prepare, xsmm_multiply}};
    static const int row_counts[] = {1, 5, 16, 80, 128, 640},
                     shapes[][2] = {{1024, 1024}, {4096, 1024}, {1024, 4096}};
    const char *kernels;
    must(cpu_backend_choose(&backend, &kernels) == YOKE_OK, "choosing the kernels");
    must(backend->open(&station) == YOKE_OK, "opening the back end");
    libxsmm_init();
    dnnl_engine_create(&dnn.engine, dnnl_cpu, 0);
    dnnl_stream_create(&dnn.stream, dnn.engine, dnnl_stream_default_flags);
    struct problem p = {
        .in = random_floats(4 << 20), .weights = random_floats(4 << 20), .out = random_floats(4 << 20)};

    printf("GFLOP/s on one core, at 2 a multiply-add\n\n");
    printf("| Rows × outputs × inputs | Yoke (%s) | oneDNN | LIBXSMM |\n|---|--:|--:|--:|\n", kernels);
    for (size_t r = 0; r < sizeof row_counts / sizeof *row_counts; r++)
        for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
            p.rows = row_counts[r];
            p.outputs = shapes[s][0];
            p.inputs = shapes[s][1];
            p.copies = WEIGHT_FLOATS / (p.outputs * p.inputs);
            printf("| %d × %d × %d |", p.rows, p.outputs, p.inputs);
            for (size_t c = 0; c < sizeof contenders / sizeof *contenders; c++)
                printf(" %.0f |", measure(p, &contenders[c]));
            printf("\n");
        }
    return EXIT_SUCCESS;
}
