/* Times HEInex's layers on Yoke's CPU back end beside oneDNN's, on one core. Yoke's are timed within whole
 * passes, activations included, and so find the caches as they would in training. */
#include "conv.h"

#include "codelets/conv/cpu/backend.h"
#include "codelets/host_memory.h"
#include "tests/conv/stacks.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LEAST_TURNS 3
#define LEAST_SECONDS 0.6

void must(bool succeeded, const char *what)
{
    if (!succeeded) {
        fprintf(stderr, "conv: %s failed %s\n", what, yoke_error_message());
        exit(EXIT_FAILURE);
    }
}

float *random_floats(int64_t count)
{
    float *values;
    must(host_allocate(count * sizeof *values, (void **)&values) == YOKE_OK, "allocation");
    for (int64_t i = 0; i < count; i++)
        values[i] = 0.2F * ((float)drand48() - 0.5F);
    return values;
}

double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The best seconds of each part. */
struct times {
    double forward[MAX_DEPTH], backward[MAX_DEPTH], pass, packing;
};

static void keep_best(double *best, double start)
{
    const double seconds = cpu_seconds() - start;
    if (*best == 0 || seconds < *best)
        *best = seconds;
}

static void time_passes(struct conv_station *station, const struct conv_pass *pass, struct times *times)
{
    const struct conv_cpu_backend *cpu = (const struct conv_cpu_backend *)station->backend;
    const int depth = station->stack->depth;
    double start = cpu_seconds();
    cpu->common.forward(station, pass, (struct floats){0});
    cpu->common.compare(station, pass, 1);
    for (int i = depth - 1; i >= 0; i--)
        cpu->common.backward(station, pass, i);
    keep_best(&times->pass, start);

    for (int i = 0; i < depth; i++) {
        start = cpu_seconds();
        cpu->forward_layer(station, pass, i);
        keep_best(&times->forward[i], start);
    }
    cpu->common.compare(station, pass, 1);
    for (int i = depth - 1; i >= 0; i--) {
        start = cpu_seconds();
        cpu->common.backward(station, pass, i);
        keep_best(&times->backward[i], start);
    }
}

static struct times time_yoke(const struct conv_backend *backend, const struct conv_stack *stack, int samples)
{
    struct conv_station station = {backend, stack, NULL};
    must(backend->open(&station) == YOKE_OK, "opening the back end");
    const struct floats parameters = {random_floats(stack->parameters), 0};
    const struct conv_pass pass = {
        .samples = samples,
        .inputs.buffer = random_floats(samples * input_floats(&stack->layers[0])),
        .targets.buffer = random_floats(samples * output_floats(&stack->layers[stack->depth - 1])),
        .packed.buffer = random_floats(backend->packed_floats(stack)),
        .scratch.buffer = random_floats(backend->scratch_floats(stack, samples, true)),
        .learning = true,
        .gradient.buffer = random_floats(stack->parameters + 1)};
    struct times times = {0};
    for (int turn = 0; turn < LEAST_TURNS; turn++) {
        const double start = cpu_seconds();
        backend->pack(&station, parameters, pass.packed);
        keep_best(&times.packing, start);
    }
    const double end = cpu_seconds() + LEAST_SECONDS;
    for (int turn = 0; turn < LEAST_TURNS || cpu_seconds() < end; turn++)
        time_passes(&station, &pass, &times);
    backend->close(&station);
    const struct floats buffers[] = {parameters,  pass.inputs,  pass.targets,
                                     pass.packed, pass.scratch, pass.gradient};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        host_release(buffers[i].buffer);
    return times;
}

static double gigaflops(const struct conv *conv, int samples)
{
    const double pixels =
        conv->layer.transposed ? conv->in_height * conv->in_width : conv->out_height * conv->out_width;
    return 2e-9 * samples * pixels * (double)conv_weight_count(&conv->layer);
}

static void print_table(const struct conv_stack *stack, int samples, const struct times *yoke)
{
    printf("| Layer | Forward: Yoke | oneDNN | Backward: Yoke | oneDNN | (data) | (weights) |\n"
           "|---|--:|--:|--:|--:|--:|--:|\n");
    double all_work = 0, all_seconds = 0;
    for (int i = 0; i < stack->depth; i++) {
        const struct conv *conv = &stack->layers[i];
        const double work = gigaflops(conv, samples), backward_work = i > 0 ? 2 * work : work;
        const double forward = onednn_seconds(conv, FORWARD, samples);
        const double data = i > 0 ? onednn_seconds(conv, BACKWARD_DATA, samples) : 0;
        const double weights = onednn_seconds(conv, BACKWARD_WEIGHTS, samples);
        printf("| %sconv%d/%d %d→%d | %.0f | %.0f | %.0f | %.0f | %.0f | %.0f |\n",
               conv->layer.transposed ? "de" : "", conv->layer.kernel, conv->layer.stride, conv->layer.inputs,
               conv->layer.outputs, work / yoke->forward[i], work / forward,
               backward_work / yoke->backward[i], backward_work / (data + weights), i > 0 ? work / data : 0,
               work / weights);
        all_work += work + backward_work;
        all_seconds += forward + data + weights;
    }
    printf("\nWhole pass: Yoke %.0f (%.0f samples/s), oneDNN's convolutions alone %.0f (%.0f samples/s).\n"
           "Yoke packs the weights in %.2f ms, once a step.\n",
           all_work / yoke->pass, samples / yoke->pass, all_work / all_seconds, samples / all_seconds,
           1e3 * yoke->packing);
}

enum setting { WIDTH, ROWS, COLUMNS, KERNEL, SAMPLES, SETTINGS };

static bool read_settings(int argc, char **argv, int settings[SETTINGS])
{
    static const int limits[] = {MAX_CONV_CHANNELS / 4, 4096, 4096, MAX_CONV_KERNEL, 1024};
    static const struct option options[] = {
        {"width", required_argument, NULL, WIDTH},     {"rows", required_argument, NULL, ROWS},
        {"columns", required_argument, NULL, COLUMNS}, {"kernel", required_argument, NULL, KERNEL},
        {"samples", required_argument, NULL, SAMPLES}, {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option >= SETTINGS)
            return false;
        char *end;
        const long value = strtol(optarg, &end, 10);
        if (*end || value < 1 || value > limits[option])
            return false;
        settings[option] = value;
    }
    return optind == argc;
}

int main(int argc, char **argv)
{
    int s[SETTINGS] = {[WIDTH] = 8, [ROWS] = 100, [COLUMNS] = 100, [KERNEL] = 3, [SAMPLES] = 4};
    struct network net;
    if (!read_settings(argc, argv, s) || !build_heinex(&net, s[ROWS], s[COLUMNS], s[WIDTH], s[KERNEL])) {
        fprintf(stderr,
                "usage: OMP_NUM_THREADS=1 conv [--width 1..1024] [--rows 4..4096] [--columns 4..4096] "
                "[--kernel 1..11] [--samples 1..1024]\n");
        return 2;
    }
    const struct conv_backend *backend;
    const char *kernels;
    must(conv_cpu_backend_choose(&backend, &kernels) == YOKE_OK, "choosing the kernels");
    const struct times times = time_yoke(backend, &net.stack, s[SAMPLES]);
    printf(
        "GFLOP/s on one core (%s), for %d samples of %d × %d at a time. Work is counted by the definition,\n"
        "at 2 a multiply-add, so a method that needs fewer can pass the processor's peak.\n\n",
        kernels, s[SAMPLES], s[ROWS], s[COLUMNS]);
    print_table(&net.stack, s[SAMPLES], &times);
    return EXIT_SUCCESS;
}
