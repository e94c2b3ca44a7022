/* Holds every build of the convolutions' CPU back end to the double-precision reference. */
#include "reference.h"
#include "stacks.h"

#include "codelets/ranges.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define TOLERANCE 1e-5 /* of a tensor's largest value */
#define SCALE 0.25F
#define GUARD_FLOATS 256
#define MAX_SAMPLES 5
#define MAX_BUFFERS 256

static struct build {
    const struct conv_backend *backend;
    const char *name;
} builds[3];
static int build_count;

static int find_builds(void **state)
{
    (void)state;
    static const char *const names[] = {"portable", "avx2", "avx512"};
    for (int i = 0; i < 3; i++) {
        setenv("YOKE_CPU_KERNELS", names[i], 1);
        if (conv_cpu_backend_choose(&builds[build_count].backend, &builds[build_count].name) == YOKE_OK)
            build_count++;
    }
    return build_count == 0;
}

static struct buffer {
    unsigned char *start;
    size_t bytes;
} buffers[MAX_BUFFERS];
static int buffer_count;

/* Full of NaN, and with NaN on either side, so that a stray read shows as well as a stray write. */
static float *guarded_floats(int64_t count)
{
    const size_t bytes = (count + 2 * GUARD_FLOATS) * sizeof(float);
    void *start = NULL;
    require(buffer_count < MAX_BUFFERS && posix_memalign(&start, 64, bytes) == 0, "out of memory");
    buffers[buffer_count++] = (struct buffer){memset(start, 0xFF, bytes), bytes};
    return (float *)start + GUARD_FLOATS;
}

static void check_guards_and_free(void)
{
    while (buffer_count > 0) {
        const struct buffer buffer = buffers[--buffer_count];
        for (size_t i = 0; i < GUARD_FLOATS * sizeof(float); i++)
            require(buffer.start[i] == 0xFF && buffer.start[buffer.bytes - 1 - i] == 0xFF,
                    "buffer %d was overrun", buffer_count);
        free(buffer.start);
    }
}

static double *zero_doubles(int64_t count)
{
    return memset(guarded_floats(2 * count), 0, count * sizeof(double));
}

static void randomise(float *values, int64_t count, double size)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(size * (2 * drand48() - 1));
}

static float *random_floats(int64_t count)
{
    float *values = guarded_floats(count);
    randomise(values, count, 1);
    return values;
}

static int random_from(int low, int high)
{
    return low + (int)(lrand48() % (high - low + 1));
}

static struct floats floats(float *values)
{
    return (struct floats){values ? values - 16 : NULL, values ? 16 : 0};
}

struct trial {
    const struct conv_stack *stack;
    int number, samples;
    bool picking, seeded; /* seeded: the targets serve as the gradient at the outputs */
    int32_t picks[MAX_SAMPLES];
    int64_t in_floats, out_floats;
    float *parameters, *inputs, *targets;
    double *outputs, *gradient, *input_gradient; /* the reference's */
};

static int picked(const struct trial *t, int sample)
{
    return t->picking ? t->picks[sample] : sample;
}

/* A rectifier's derivative jumps at zero, so rounding may tip it either way. This moves each bias until no
 * sum is that close, and leaves the layer's outputs in `out`. */
static void forward_clear_of_kinks(struct trial *t, const struct conv *conv, const double *in, double *out)
{
    const int64_t area = conv->out_height * conv->out_width, count = t->samples * output_floats(conv);
    float *biases = t->parameters + conv->first_parameter + conv_weight_count(&conv->layer);
    struct conv linear = *conv;
    linear.layer.activation = YOKE_IDENTITY;
    for (int round = conv->layer.activation == YOKE_LEAKY_RELU ? 0 : 1; round < 2; round++) {
        for (int sample = 0; sample < t->samples; sample++)
            reference_forward(round ? conv : &linear, t->parameters, in + sample * input_floats(conv),
                              out + sample * output_floats(conv));
        for (int channel = 0; round == 0 && channel < conv->layer.outputs; channel++) {
            double shift = 0;
            for (int64_t i = 0; i < count; i++)
                if (i / area % conv->layer.outputs == channel && fabs(out[i] + shift) < 2 * TOLERANCE) {
                    shift += 4 * TOLERANCE;
                    i = -1;
                }
            biases[channel] += (float)shift;
        }
    }
}

static void run_reference(struct trial *t)
{
    const struct conv_stack *stack = t->stack;
    double *values[MAX_DEPTH + 1] = {zero_doubles(t->samples * t->in_floats)};
    for (int64_t i = 0; i < t->samples * t->in_floats; i++)
        values[0][i] = t->inputs[picked(t, i / t->in_floats) * t->in_floats + i % t->in_floats];
    for (int i = 0; i < stack->depth; i++) {
        values[i + 1] = zero_doubles(t->samples * output_floats(&stack->layers[i]));
        forward_clear_of_kinks(t, &stack->layers[i], values[i], values[i + 1]);
    }
    t->outputs = values[stack->depth];
    t->gradient = zero_doubles(stack->parameters + 1);
    double *above = zero_doubles(t->samples * t->out_floats);
    for (int64_t i = 0; i < t->samples * t->out_floats; i++) {
        const double error =
            t->outputs[i] - t->targets[picked(t, i / t->out_floats) * t->out_floats + i % t->out_floats];
        t->gradient[stack->parameters] += error * error;
        above[i] = t->seeded ? t->targets[i] : SCALE * error;
    }
    for (int i = stack->depth - 1; i >= 0; i--) {
        const struct conv *conv = &stack->layers[i];
        double *below = zero_doubles(t->samples * input_floats(conv));
        for (int64_t s = 0, in = input_floats(conv), out = output_floats(conv); s < t->samples; s++)
            reference_backward(conv, t->parameters, values[i] + s * in, values[i + 1] + s * out,
                               above + s * out, below + s * in, t->gradient);
        above = below;
    }
    t->input_gradient = above;
}

static void check_close(const struct trial *t, const struct build *build, const char *what,
                        const float *actual, const double *expected, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(expected[i]));
    for (int64_t i = 0; i < count; i++)
        require(fabs(actual[i] - expected[i]) <= TOLERANCE * largest,
                "trial %d on %s: value %ld of the %s is %.9g, not %.9g; the largest is %g", t->number,
                build->name, (long)i, what, actual[i], expected[i], largest);
}

struct results {
    float *outputs, *gradient, *input_gradient;
};

/* A second station goes backward, as another worker would. */
static struct results run_pass(const struct trial *t, const struct conv_backend *backend, bool learning,
                               bool bare)
{
    const struct conv_stack *stack = t->stack;
    const struct results results = {bare ? NULL : guarded_floats(t->samples * t->out_floats),
                                    guarded_floats(stack->parameters + 1),
                                    bare ? NULL : guarded_floats(t->samples * t->in_floats)};
    const int64_t scratch_floats = backend->scratch_floats(stack, t->samples, learning);
    float *scratch = guarded_floats(scratch_floats);
    if (bare)
        randomise(scratch, scratch_floats, 1e6);
    const struct conv_pass pass = {.samples = t->samples,
                                   .picks = t->picking ? t->picks : NULL,
                                   .inputs = floats(t->inputs),
                                   .targets = floats(t->targets),
                                   .packed = floats(guarded_floats(backend->packed_floats(stack))),
                                   .scratch = floats(scratch),
                                   .learning = learning,
                                   .gradient = floats(results.gradient),
                                   .input_gradient = floats(results.input_gradient)};
    struct conv_station first = {backend, stack, NULL}, second = first;
    assert_ok(backend->open(&first));
    assert_ok(backend->open(&second));
    assert_ok(backend->pack(&first, floats(t->parameters), pass.packed));
    assert_ok(backend->forward(&first, &pass, floats(results.outputs)));
    assert_ok(learning && t->seeded ? backend->seed(&second, &pass, pass.targets)
                                    : backend->compare(&second, &pass, SCALE));
    for (int layer = stack->depth - 1; learning && layer >= 0; layer--)
        assert_ok(backend->backward(&second, &pass, layer));
    backend->close(&first);
    backend->close(&second);
    return results;
}

static void check_build(const struct trial *t, const struct build *build)
{
    const int64_t parameters = t->stack->parameters, outputs = t->samples * t->out_floats;
    const struct results full = run_pass(t, build->backend, true, false);
    check_close(t, build, "outputs", full.outputs, t->outputs, outputs);
    check_close(t, build, "input gradient", full.input_gradient, t->input_gradient,
                t->samples * t->in_floats);
    for (int i = 0; i < t->stack->depth; i++) {
        const struct conv *conv = &t->stack->layers[i];
        check_close(t, build, "gradient of a layer", full.gradient + conv->first_parameter,
                    t->gradient + conv->first_parameter,
                    conv_weight_count(&conv->layer) + conv->layer.outputs);
    }
    /* Neither the scratch's contents nor the optional results change any bits. */
    const struct results bare = run_pass(t, build->backend, true, true);
    assert_memory_equal(bare.gradient, full.gradient, (parameters + 1) * sizeof(float));
    const struct results inferred = run_pass(t, build->backend, false, false);
    assert_memory_equal(inferred.outputs, full.outputs, outputs * sizeof(float));
    check_close(t, build, "loss", inferred.gradient + parameters, t->gradient + parameters, 1);
    if (!t->seeded)
        assert_memory_equal(inferred.gradient + parameters, full.gradient + parameters, sizeof(float));
}

static void check_stack(const struct conv_stack *stack, int samples, int number)
{
    struct trial t = {.stack = stack,
                      .number = number,
                      .samples = samples,
                      .picking = number % 2,
                      .seeded = number % 3 == 2,
                      .in_floats = input_floats(&stack->layers[0]),
                      .out_floats = output_floats(&stack->layers[stack->depth - 1]),
                      .parameters = random_floats(stack->parameters)};
    t.inputs = random_floats((samples + t.picking) * t.in_floats);
    t.targets = random_floats((samples + t.picking) * t.out_floats);
    for (int i = 0; i < samples; i++)
        t.picks[i] = random_from(0, samples);
    for (int i = 0; i < stack->depth; i++) {
        const yoke_layer *layer = &stack->layers[i].layer;
        const double taps = layer->transposed ? divide_up(layer->kernel, layer->stride) : layer->kernel;
        randomise(t.parameters + stack->layers[i].first_parameter, conv_weight_count(layer),
                  sqrt(3.0 / layer->inputs) / taps);
    }
    run_reference(&t);
    for (int i = 0; i < build_count; i++)
        check_build(&t, &builds[i]);
    check_guards_and_free();
}

static void check_random_stacks(int count, int most_channels, int longest_side, int largest_kernel)
{
    const double most_products = 6e6;
    for (int number = 0; number < count; number++) {
        srand48(number);
        struct network net = {.height = random_from(1, longest_side)};
        net.width = random_from(1, longest_side);
        net.channels = random_from(1, most_channels);
        const int depth = random_from(1, 4);
        for (int attempt = 0; !net.stack.depth || (net.stack.depth < depth && attempt < 50); attempt++) {
            yoke_layer layer = {.transposed = random_from(0, 1)};
            layer.outputs = random_from(1, most_channels);
            layer.kernel = random_from(1, largest_kernel);
            layer.stride = random_from(0, 1) ? 1 : random_from(2, MAX_CONV_STRIDE);
            layer.padding = random_from(0, layer.kernel - 1);
            layer.activation = random_from(YOKE_IDENTITY, YOKE_SIGMOID);
            layer.slope = 0.6F * random_from(0, 2);
            const double pixels = (double)length_after(&layer, net.height) * length_after(&layer, net.width);
            if (pixels < 3000 &&
                pixels * net.channels * layer.outputs * layer.kernel * layer.kernel < most_products)
                add_layer(&net, layer);
        }
        check_stack(&net.stack, random_from(1, 3), number);
    }
}

static void thin_stacks_match_the_reference(void **state)
{
    (void)state;
    check_random_stacks(150, 9, 40, MAX_CONV_KERNEL);
}

static void wide_stacks_match_the_reference(void **state)
{
    (void)state;
    check_random_stacks(80, 70, 24, 6);
}

/* Channels and pixels enough for Winograd's method to pay, with each of its sizes of tile. */
static void tiled_layers_match_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < 32; number++) {
        const int taps = 2 + number % 4, stride = 1 + number / 4 % 2;
        srand48(number);
        yoke_layer layer = {
            .transposed = number / 8 % 2, .stride = stride, .activation = YOKE_LEAKY_RELU, .slope = 0.2F};
        layer.kernel = taps * stride - random_from(0, stride - 1);
        layer.padding = random_from(0, layer.kernel - 1);
        layer.outputs = random_from(16, 24);
        const int side = layer.transposed ? 14 : 14 * stride;
        struct network net = {.height = side + random_from(0, 4), .channels = 2};
        net.width = side + random_from(0, 4);
        add_layer(&net, (yoke_layer){.outputs = random_from(16, 24),
                                     .kernel = 1,
                                     .stride = 1,
                                     .activation = YOKE_LEAKY_RELU});
        require(add_layer(&net, layer), "too small a frame");
        check_stack(&net.stack, 1 + number / 16, number);
    }
}

static void tiny_frames_match_the_reference(void **state)
{
    (void)state;
    check_random_stacks(60, 40, 2, 5);
}

static void heinex_matches_the_reference(void **state)
{
    (void)state;
    static const int cases[][5] = {
        {100, 100, 8, 3, 1}, {37, 53, 12, 3, 2}, {20, 24, 32, 3, MAX_SAMPLES}, {40, 36, 16, 5, 1}};
    for (int i = 0; i < 4; i++) {
        struct network net;
        srand48(i);
        require(build_heinex(&net, cases[i][0], cases[i][1], cases[i][2], cases[i][3]), "too small a frame");
        check_stack(&net.stack, cases[i][4], i);
    }
}

/* Long sums, and products too large to stay in a cache. */
static void large_layers_match_the_reference(void **state)
{
    (void)state;
    static const struct {
        int height, width, channels;
        yoke_layer layer;
    } cases[] = {
        {700, 900, 1, {.outputs = 2, .kernel = 3, .stride = 1, .padding = 1, .activation = YOKE_SIGMOID}},
        {5, 2048, 8, {.transposed = true, .outputs = 8, .kernel = 4, .stride = 2, .padding = 1}},
        {2, 3, MAX_CONV_CHANNELS, {.outputs = 70, .kernel = 1, .stride = 1}},
        {2, 3, 33, {.transposed = true, .outputs = MAX_CONV_CHANNELS, .kernel = 2, .stride = 2}},
        {19, 20, 136, {.outputs = 70, .kernel = 4, .stride = 2, .padding = 1, .activation = YOKE_TANH}},
        {31, 30, 9, {.outputs = 40, .kernel = MAX_CONV_KERNEL, .stride = 3, .padding = MAX_CONV_KERNEL - 1}},
    };
    for (int i = 0; i < (int)(sizeof cases / sizeof *cases); i++) {
        struct network net = {
            .height = cases[i].height, .width = cases[i].width, .channels = cases[i].channels};
        srand48(i);
        require(add_layer(&net, cases[i].layer), "too small a frame");
        check_stack(&net.stack, 1, i);
    }
}

static void updates_follow_the_formula_however_they_are_cut(void **state)
{
    (void)state;
    enum { COUNT = 75, CUT = 21 };
    const struct update rule = {0.9F, 0.1F, 0.99F, 0.01F, 0.05F, 1.5F, 1e-3F};
    for (int b = 0; b < build_count; b++) {
        const struct conv_backend *backend = builds[b].backend;
        float *given[4], *whole[4], *cut[4];
        for (int i = 0; i < 4; i++) {
            given[i] = random_floats(COUNT);
            for (int j = 0; i == 3 && j < COUNT; j++)
                given[i][j] = fabsf(given[i][j]);
            whole[i] = memcpy(guarded_floats(COUNT), given[i], COUNT * sizeof(float));
            cut[i] = memcpy(guarded_floats(COUNT), given[i], COUNT * sizeof(float));
        }
        const struct {
            float **arrays;
            int first, count;
        } calls[] = {{whole, 0, COUNT}, {cut, 0, CUT}, {cut, CUT, COUNT - CUT}};
        for (int i = 0; i < 3; i++) {
            float **a = calls[i].arrays;
            const int at = calls[i].first;
            assert_ok(backend->update(&(struct conv_station){backend, NULL, NULL}, &rule, calls[i].count,
                                      floats(a[0] + at), floats(a[1] + at), floats(a[2] + at),
                                      floats(a[3] + at)));
        }
        for (int j = 0; j < COUNT; j++) {
            const double g = given[0][j], m = 0.9 * given[2][j] + 0.1 * g,
                         v = 0.99 * given[3][j] + 0.01 * g * g;
            assert_near(whole[1][j], given[1][j] - 0.05 * m / (1.5 * sqrt(v) + 1e-3), 1e-6);
            assert_near(whole[2][j], m, 1e-6);
            assert_near(whole[3][j], v, 1e-6);
        }
        for (int i = 0; i < 4; i++)
            assert_memory_equal(cut[i], whole[i], COUNT * sizeof(float));
        check_guards_and_free();
    }
}

static void an_unknown_build_is_refused(void **state)
{
    (void)state;
    struct build build;
    setenv("YOKE_CPU_KERNELS", "mmx", 1);
    assert_fails(conv_cpu_backend_choose(&build.backend, &build.name), YOKE_ERROR_INPUT, "'mmx'", "portable");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thin_stacks_match_the_reference),
        cmocka_unit_test(wide_stacks_match_the_reference),
        cmocka_unit_test(tiled_layers_match_the_reference),
        cmocka_unit_test(tiny_frames_match_the_reference),
        cmocka_unit_test(heinex_matches_the_reference),
        cmocka_unit_test(large_layers_match_the_reference),
        cmocka_unit_test(updates_follow_the_formula_however_they_are_cut),
        cmocka_unit_test(an_unknown_build_is_refused),
    };
    return cmocka_run_group_tests(tests, find_builds, NULL);
}
