/* Creates and destroys a trainer, and turns its options into the numbers of each step. */
#include "trainer.h"

#include "src/comm/comm.h"

#include <math.h>
#include <stdlib.h>

/* PyTorch's defaults. */
static const struct {
    const char *name;
    double first_decay, second_decay, epsilon;
} optimisers[] = {
    [YOKE_ADAM] = {"adam", 0.9, 0.999, 1e-8},
    [YOKE_SGD] = {"sgd", 0, 0, 0},
    [YOKE_ADAGRAD] = {"adagrad", 0, 0, 1e-10},
    [YOKE_RMSPROP] = {"rmsprop", 0, 0.99, 1e-8},
};

const char *optimiser_name(yoke_optimiser optimiser)
{
    return (unsigned)optimiser <= YOKE_RMSPROP ? optimisers[optimiser].name : NULL;
}

struct update trainer_update(const yoke_trainer *trainer, double rate)
{
    const yoke_trainer_options *options = &trainer->options;
    const double first = options->first_decay, second = options->second_decay, epsilon = options->epsilon;
    const double step = (double)trainer->report.steps + 1;
    switch (options->optimiser) {
    case YOKE_SGD:
        return (struct update){options->momentum, 1, 0, 0, rate, 0, 1};
    case YOKE_ADAGRAD:
        return (struct update){0, 1, 1, 1, rate, 1, epsilon};
    case YOKE_RMSPROP:
        return (struct update){0, 1, second, 1 - second, rate, 1, epsilon};
    default:
        return (struct update){.first_decay = first,
                               .first_gain = 1 - first,
                               .second_decay = second,
                               .second_gain = 1 - second,
                               .rate = rate / (1 - pow(first, step)),
                               .root_scale = 1 / sqrt(1 - pow(second, step)),
                               .epsilon = epsilon};
    }
}

static yoke_status settle(const char *optimiser, const char *name, bool is_used, double otherwise,
                          double *value)
{
    if (!is_used && *value != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s has no %s: leave it at 0", optimiser, name);
    if (!(*value >= 0 && *value < 1))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s is %g, but must be at least 0 and less than 1", name, *value);
    *value = *value == 0 ? otherwise : *value;
    return YOKE_OK;
}

static yoke_status settle_options(yoke_trainer_options *options)
{
    const yoke_optimiser kind = options->optimiser;
    const char *name = optimiser_name(kind);
    if (!name)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d is no yoke_optimiser", (int)kind);
    if ((unsigned)options->parallel > YOKE_PARALLEL_MODEL)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d is no yoke_parallel", (int)options->parallel);
    const double first = optimisers[kind].first_decay, second = optimisers[kind].second_decay;
    YOKE_TRY(settle(name, "momentum", kind == YOKE_SGD, 0, &options->momentum));
    YOKE_TRY(settle(name, "first_decay", first > 0, first, &options->first_decay));
    YOKE_TRY(settle(name, "second_decay", second > 0, second, &options->second_decay));
    return settle(name, "epsilon", kind != YOKE_SGD, optimisers[kind].epsilon, &options->epsilon);
}

#define MOMENT_MIRRORS(optimiser)                                                                        \
    &(optimiser)->first_moments.now, &(optimiser)->first_moments.next, &(optimiser)->second_moments.now, \
        &(optimiser)->second_moments.next

static yoke_status allocate(yoke_trainer *trainer)
{
    const yoke_network *network = trainer->network;
    YOKE_TRY(settle_options(&trainer->options));
    struct mirror *const moments[] = {MOMENT_MIRRORS(&trainer->optimiser), NULL};
    for (struct mirror *const *mirror = moments; *mirror; mirror++)
        YOKE_TRY(mirror_create(*mirror, network->parameters));
    YOKE_TRY(mirror_create(&trainer->optimiser.gradient, network->parameters + 1));
    trainer->parts = calloc((size_t)network->depth * host_parts(network), sizeof *trainer->parts);
    return trainer->parts ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a trainer");
}

static yoke_status open_trainer(yoke_network *network, yoke_trainer *trainer)
{
    struct claims claims = {.call = "yoke_trainer_create"};
    if (!trainer)
        return network_agree(network, YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a trainer"), &claims);
    const yoke_status status = allocate(trainer);
    const yoke_trainer_options *options = &trainer->options;
    claims.list[0] = (struct claim){"optimisers", FINGERPRINT(0, options->optimiser, options->momentum,
                                                              options->first_decay, options->second_decay,
                                                              options->epsilon)};
    claims.list[1] = (struct claim){"parallel modes", options->parallel};
    YOKE_TRY(network_agree(network, status, &claims));
    return runtime_comm(network->runtime)->size > 1 ? overlap_open(trainer) : YOKE_OK;
}

yoke_status yoke_trainer_create(yoke_network *network, const yoke_trainer_options *options,
                                yoke_trainer **created)
{
    *created = NULL;
    YOKE_TRY(yoke_runtime_begin(network->runtime));
    yoke_trainer *trainer = malloc(sizeof *trainer);
    if (trainer)
        *trainer = (yoke_trainer){network, options ? *options : (yoke_trainer_options){0},
                                  .report.devices = {NAN, .cpu_kernels = network->report.cpu_kernels}};
    const yoke_status status = open_trainer(network, trainer);
    if (status == YOKE_OK)
        *created = trainer;
    else
        yoke_trainer_destroy(trainer);
    yoke_runtime_end(network->runtime);
    return status;
}

void yoke_trainer_destroy(yoke_trainer *trainer)
{
    if (!trainer)
        return;
    yoke_network *network = trainer->network;
    if (yoke_runtime_begin(network->runtime) == YOKE_OK) {
        overlap_close(trainer);
        network_release(network, (struct mirror *[]){MOMENT_MIRRORS(&trainer->optimiser),
                                                     &trainer->optimiser.gradient, NULL});
        yoke_runtime_end(network->runtime);
    }
    pipeline_destroy(trainer->pipeline);
    buffer_free(NULL, &trainer->picks);
    buffer_free(NULL, &trainer->piece_gradients);
    free(trainer->parts);
    free(trainer);
}

yoke_status trainer_fetch(yoke_trainer *trainer)
{
    struct optimiser *optimiser = &trainer->optimiser;
    return network_fetch(trainer->network, (struct mirror *[]){&trainer->network->crew.parameters.now,
                                                               &optimiser->first_moments.now,
                                                               &optimiser->second_moments.now, NULL});
}

void trainer_advance(yoke_trainer *trainer, int place)
{
    network_advance(trainer->network, place);
    twins_advance(&trainer->optimiser.first_moments, place);
    twins_advance(&trainer->optimiser.second_moments, place);
}

yoke_status yoke_trainer_get_gradients(yoke_trainer *trainer, float *values)
{
    yoke_network *network = trainer->network;
    if (!values)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the array for the gradients is NULL");
    if (!trainer->has_gradients)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "there are no gradients until a step has computed them");
    YOKE_TRY(yoke_runtime_begin(network->runtime));
    const yoke_status status =
        network_fetch(network, (struct mirror *[]){&trainer->optimiser.gradient, NULL});
    yoke_runtime_end(network->runtime);
    if (status == YOKE_OK)
        memcpy(values, on_host(&trainer->optimiser.gradient), network->parameters * sizeof *values);
    return status;
}

const yoke_trainer_report *yoke_trainer_get_report(const yoke_trainer *trainer)
{
    return &trainer->report;
}
