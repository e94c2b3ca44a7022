/* Creates and destroys a network, and gives access to its parameters. */
#include "network.h"

#include "src/comm/comm.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static yoke_status check_alpha(const yoke_network *network)
{
    const yoke_split_options options = {.fix_alpha = network->options.fix_alpha,
                                        .alpha = network->options.alpha,
                                        .where = runtime_where(network->runtime)};
    yoke_split *split;
    YOKE_TRY(yoke_split_create("network", &options, &split));
    yoke_split_destroy(split);
    return YOKE_OK;
}

static yoke_status open_worker(struct crew *crew, int id, void *context)
{
    (void)context;
    return worker_open(crew, id);
}

static yoke_status hire_workers(yoke_network *network)
{
    const struct conv_backend *cpu_backend;
    YOKE_TRY(conv_cpu_backend_choose(&cpu_backend, &network->report.cpu_kernels));
    struct crew *crew = &network->crew;
    crew->workers[STAND_IN].backend = cpu_backend;
    const bool cpus_only = network->options.fix_alpha && network->options.alpha == 1;
    const char *policy_alpha = getenv("YOKE_SCHED_ALPHA");
    network->has_fixed_share = network->options.fix_alpha || (policy_alpha && *policy_alpha);
    network->where = cpus_only ? STARPU_CPU : runtime_where(network->runtime);

    int count;
    const yoke_worker *workers = yoke_runtime_workers(network->runtime, &count);
    for (int i = 0; i < count; i++) {
        struct conv_worker *worker = &crew->workers[runtime_worker_id(network->runtime, i)];
        if (workers[i].device == YOKE_CPU) {
            worker->backend = cpu_backend;
            network->cores++;
        } else if (crew->places == MAX_PLACES) {
            return YOKE_FAIL(YOKE_ERROR_INPUT, "a rank can train on at most %d accelerators", MAX_PLACES - 1);
        } else if (!cpus_only) {
            *worker = (struct conv_worker){&conv_accelerator_backend, .place = crew->places++};
            network->accelerators++;
        }
    }
    return on_each_worker(network, open_worker, NULL);
}

static yoke_status build(yoke_network *network, const yoke_layer *layers)
{
    struct twins *parameters = &network->crew.parameters;
    YOKE_TRY(layers_check(layers, network->depth, network->layers, &network->parameters));
    YOKE_TRY(check_alpha(network));
    YOKE_TRY(hire_workers(network));
    YOKE_TRY(mirror_create(&parameters->now, network->parameters));
    YOKE_TRY(mirror_create(&parameters->next, network->parameters));
    layers_initialise(network->layers, network->depth, network->options.seed, on_host(&parameters->next));
    network_advance(network, HOST);
    network_take_fingerprint(network);
    return YOKE_OK;
}

yoke_status yoke_network_create(yoke_runtime *runtime, const yoke_layer *layers, int depth,
                                const yoke_network_options *options, yoke_network **created)
{
    *created = NULL;
    if (!layers || depth < 1 || depth > YOKE_MAX_LAYERS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a network needs 1 to %d layers, not %d", YOKE_MAX_LAYERS,
                         layers ? depth : 0);
    YOKE_TRY(yoke_runtime_begin(runtime));
    yoke_network *network = calloc(1, sizeof *network + depth * sizeof *layers);
    yoke_status status = network ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for a network");
    if (network) {
        network->runtime = runtime;
        network->options = options ? *options : (yoke_network_options){0};
        network->options.alpha = runtime_own_alpha(runtime, network->options.alpha);
        network->report.alpha = NAN;
        network->crew.places = 1;
        network->depth = depth;
        status = build(network, layers);
    }
    if (status == YOKE_OK)
        *created = network;
    else
        yoke_network_destroy(network);
    yoke_runtime_end(runtime);
    return status;
}

static yoke_status close_worker(struct crew *crew, int id, void *context)
{
    (void)context;
    worker_close(crew, id);
    return YOKE_OK;
}

void yoke_network_destroy(yoke_network *network)
{
    if (!network)
        return;
    if (yoke_runtime_begin(network->runtime) == YOKE_OK) {
        sizings_close(network);
        on_each_worker(network, close_worker, NULL);
        yoke_runtime_end(network->runtime);
    }
    free(network->crew.held);
    free(network->pieces);
    free(network);
}

void network_advance(yoke_network *network, int place)
{
    twins_advance(&network->crew.parameters, place);
    network->crew.version++;
    network->fingerprint = fingerprint_add(network->fingerprint, 0);
}

void network_take_fingerprint(yoke_network *network)
{
    network->fingerprint =
        fingerprint_bytes(0, on_host(&network->crew.parameters.now), network->parameters * sizeof(float));
}

static yoke_status agree_once(yoke_network *network, yoke_status status, struct claims *claims,
                              int *differing)
{
    claims->list[MAX_CLAIMS - 2] =
        (struct claim){"layers", layers_fingerprint(network->layers, network->depth)};
    claims->list[MAX_CLAIMS - 1] = (struct claim){"parameters or seeds", network->fingerprint};
    return ranks_agree(network->runtime, status, claims, differing);
}

yoke_status network_agree(yoke_network *network, yoke_status status, struct claims *claims)
{
    if (runtime_comm(network->runtime)->size == 1)
        return status;
    int differing;
    status = agree_once(network, status, claims, &differing);
    if (differing != MAX_CLAIMS - 1)
        return status;
    /* Steps only count in the fingerprint, so some ranks may merely have set the values that all had. */
    network_take_fingerprint(network);
    return agree_once(network, YOKE_OK, claims, NULL);
}

const yoke_layer *yoke_network_layers(const yoke_network *network, int *depth)
{
    *depth = network->depth;
    return network->layers;
}

int64_t yoke_network_parameter_count(const yoke_network *network)
{
    return network->parameters;
}

yoke_status yoke_network_get_parameters(yoke_network *network, float *values)
{
    if (!values)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the array for the parameters is NULL");
    YOKE_TRY(yoke_runtime_begin(network->runtime));
    const yoke_status status = network_fetch_parameters(network);
    yoke_runtime_end(network->runtime);
    if (status == YOKE_OK)
        memcpy(values, on_host(&network->crew.parameters.now), network->parameters * sizeof *values);
    return status;
}

yoke_status yoke_network_set_parameters(yoke_network *network, const float *values)
{
    if (!values)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the array of parameters is NULL");
    for (int64_t i = 0; i < network->parameters; i++)
        if (!isfinite(values[i]))
            return YOKE_FAIL(YOKE_ERROR_INPUT, "parameter %" PRId64 " is %g", i, values[i]);
    memcpy(on_host(&network->crew.parameters.next), values, network->parameters * sizeof *values);
    network_advance(network, HOST);
    network_take_fingerprint(network);
    return YOKE_OK;
}

const yoke_network_report *yoke_network_get_report(const yoke_network *network)
{
    return &network->report;
}
