/* Keeps a network's layers ready to run at the few frame sizes that were last used. */
#include "network.h"

#include <stdlib.h>

#define KEPT_SIZINGS 8

yoke_status yoke_network_output_size(const yoke_network *network, int64_t height, int64_t width,
                                     int64_t *output_height, int64_t *output_width)
{
    struct conv convs[network->depth];
    YOKE_TRY(layers_size(network->layers, network->depth, height, width, convs));
    *output_height = convs[network->depth - 1].out_height;
    *output_width = convs[network->depth - 1].out_width;
    return YOKE_OK;
}

static yoke_status close_station(struct crew *crew, int id, void *sized)
{
    station_close(crew, sized, id);
    return YOKE_OK;
}

/* This one, and all that are older. */
static void close_from(yoke_network *network, struct sizing **link)
{
    while (*link) {
        struct sizing *sizing = *link;
        *link = sizing->older;
        for (int work = 0; work < WORKS; work++)
            yoke_split_destroy(sizing->splits[work]);
        on_each_worker(network, close_station, &sizing->sized);
        free(sizing);
    }
}

void sizings_close(yoke_network *network)
{
    close_from(network, &network->sizings);
}

static void take_layers(struct sizing *sizing, const struct conv *convs)
{
    const int depth = (int)sizing->layers.count;
    const struct conv *first = &convs[sizing->layers.first], *last = first + depth - 1;
    sizing->sized = (struct sized_stack){
        .stack = {depth, sizing->convs,
                  last->first_parameter + layer_parameters(&last->layer) - first->first_parameter},
        .first_parameter = first->first_parameter,
        .input_floats = (int64_t)first->layer.inputs * first->in_height * first->in_width,
        .output_floats = (int64_t)last->layer.outputs * last->out_height * last->out_width,
        .packing = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < depth; i++) {
        sizing->convs[i] = first[i];
        sizing->convs[i].first_parameter -= first->first_parameter;
        sizing->multiply_adds += conv_multiply_adds(&first[i]);
    }
}

static yoke_status create(yoke_network *network, int64_t height, int64_t width, struct range layers,
                          struct sizing **created)
{
    struct conv convs[network->depth];
    YOKE_TRY(layers_size(network->layers, network->depth, height, width, convs));
    struct sizing *sizing = *created = calloc(1, sizeof *sizing + layers.count * sizeof *convs);
    if (!sizing)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the network's sizes");
    sizing->height = height;
    sizing->width = width;
    sizing->layers = layers;
    take_layers(sizing, convs);
    crew_size_passes(&network->crew, &sizing->sized);
    /* An accelerator compiles kernels when its station opens, so that waits until it has work. */
    yoke_status status = YOKE_OK;
    for (int id = 0; id <= STAND_IN && status == YOKE_OK; id++)
        if (network->crew.workers[id].backend && network->crew.workers[id].place == HOST)
            status = station_open(&network->crew, &sizing->sized, id);
    if (status != YOKE_OK)
        close_from(network, created);
    return status;
}

static bool matches(const struct sizing *sizing, int64_t height, int64_t width, struct range layers)
{
    return sizing->height == height && sizing->width == width && sizing->layers.first == layers.first &&
           sizing->layers.count == layers.count;
}

yoke_status sizing_find(yoke_network *network, int64_t height, int64_t width, struct range layers,
                        struct sizing **found)
{
    struct sizing **link = &network->sizings;
    for (int age = 1; *link && !matches(*link, height, width, layers); age++)
        if (age == KEPT_SIZINGS)
            close_from(network, link);
        else
            link = &(*link)->older;
    if (!*link)
        YOKE_TRY(create(network, height, width, layers, link));
    *found = *link;
    *link = (*found)->older;
    (*found)->older = network->sizings;
    network->sizings = *found;
    return YOKE_OK;
}
