/* The layers of the simulated networks, and their times on a simulated GPU. */
#include "bench/exchange/cases.h"

/* The weights are applied at side x side places. Each output has `extras` more parameters. */
static void add_layer(struct network *network, int inputs, int outputs, int kernel, int side, int extras)
{
    const int64_t weights = (int64_t)inputs * outputs * kernel * kernel;
    network->layers[network->count++] =
        (struct network_layer){weights + (int64_t)extras * outputs, (double)weights * side * side};
}

/* On frames of 100 x 100. A transposed convolution applies its weights at each input. */
static struct network heinex(const char *name, int width)
{
    enum { BIAS = 1 };
    struct network network = {.name = name};
    add_layer(&network, 3, width, 3, 100, BIAS);
    add_layer(&network, width, 2 * width, 4, 50, BIAS);
    add_layer(&network, 2 * width, 4 * width, 4, 25, BIAS);
    add_layer(&network, 4 * width, 4 * width, 3, 25, BIAS);
    add_layer(&network, 4 * width, 2 * width, 4, 25, BIAS);
    add_layer(&network, 2 * width, width, 4, 50, BIAS);
    add_layer(&network, width, 1, 3, 100, BIAS);
    return network;
}

/* On images of 224 x 224. Each normalisation travels with its convolution, and the four projections on the
 * shortcuts make 54 layers of the 50. */
static struct network resnet_50(void)
{
    enum { BIAS = 1, SCALE_AND_SHIFT = 2 };
    static const int blocks[] = {3, 4, 6, 3};
    struct network network = {.name = "ResNet-50"};
    add_layer(&network, 3, 64, 7, 112, SCALE_AND_SHIFT);
    int inputs = 64;
    for (int stage = 0, width = 64, side = 56; stage < 4; stage++, width *= 2, side /= 2)
        for (int block = 0; block < blocks[stage]; block++) {
            add_layer(&network, inputs, width, 1, side, SCALE_AND_SHIFT);
            add_layer(&network, width, width, 3, side, SCALE_AND_SHIFT);
            add_layer(&network, width, 4 * width, 1, side, SCALE_AND_SHIFT);
            if (block == 0)
                add_layer(&network, inputs, 4 * width, 1, side, SCALE_AND_SHIFT);
            inputs = 4 * width;
        }
    add_layer(&network, inputs, 1000, 1, 1, BIAS);
    return network;
}

struct network make_network(enum network_name name)
{
    if (name == RESNET_50)
        return resnet_50();
    return name == HEINEX_8 ? heinex("HEInex-8", 8) : heinex("HEInex-32", 32);
}

static double kernel_seconds(const struct network_layer *layer, struct gpu gpu, int batch)
{
    return gpu.kernel_seconds + 2 * layer->multiply_adds * batch / gpu.flops_per_second;
}

double forward_seconds(const struct network *network, struct gpu gpu, int batch)
{
    double seconds = 0;
    for (int i = 0; i < network->count; i++)
        seconds += kernel_seconds(&network->layers[i], gpu, batch);
    return seconds;
}

double backward_seconds(const struct network *network, struct gpu gpu, int batch, int layers)
{
    double seconds = 0;
    for (int i = network->count - 1; i >= network->count - layers; i--)
        seconds += (i > 0 ? 2 : 1) * kernel_seconds(&network->layers[i], gpu, batch);
    return seconds;
}

struct gpu paper_gpu(const struct network *network)
{
    const struct gpu unit = {1, 0};
    const double flops =
        forward_seconds(network, unit, 1) + backward_seconds(network, unit, 1, network->count);
    return (struct gpu){flops / paper_sample_seconds, 0};
}
