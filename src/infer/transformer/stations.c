/* Gives each worker its station, each accelerator a copy of the weights, and each node's cores one.
 *
 * The weights stay outside StarPU's data management: each kind of device has its own layout, and none
 * should ever be evicted or moved. */
#include "builtin.h"

#include "codelets/host_memory.h"
#include "schedulers/hash.h"

#include <stdlib.h>
#include <sys/stat.h>

/* Workers take the next tensor in turn, each through a buffer of its own. */
struct storing {
    const struct builtin *builtin;
    struct station *station;
    atomic_int next;
    int step;
};

static yoke_status store_tensors(void *context, int64_t part)
{
    (void)part;
    struct storing *storing = context;
    const struct binding *binding = storing->builtin->binding;
    const struct transformer *transformer = &storing->builtin->transformer;
    float *staging;
    yoke_status status = host_allocate(binding->staging_floats * sizeof(float), (void **)&staging);
    for (int id; status == YOKE_OK &&
                 (id = atomic_fetch_add(&storing->next, storing->step)) < transformer->tensor_count;)
        if ((status = binding_read(binding, id, staging)) == YOKE_OK)
            status = storing->station->backend->store(storing->station, &transformer->tensors[id], staging);
    host_release(staging);
    return status;
}

static yoke_status start(struct builtin *builtin, struct station *station, const struct backend *backend,
                         yoke_device device)
{
    *station = (struct station){.backend = backend, .precision = builtin->model->options.precision};
    YOKE_TRY(backend->open(station));
    builtin->model->report.precision[device] = station->precision;
    return YOKE_OK;
}

static void stop(struct station *station)
{
    if (!station->state)
        return;
    station->backend->release(station, station->scratch);
    station->backend->close(station);
}

static yoke_status list_tensors(const struct builtin *builtin, struct station *station)
{
    station->tensors = calloc(builtin->transformer.tensor_count, sizeof *station->tensors);
    return station->tensors ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the model's tensors");
}

/* Points the host's tensors into `memory`, which may be NULL, and returns the bytes that they take. */
static int64_t place_tensors(struct builtin *builtin, float *memory)
{
    struct station *host = &builtin->host;
    int64_t floats = 0;
    for (int id = 0; id < builtin->transformer.tensor_count; id++) {
        host->tensors[id] = memory ? memory + floats : NULL;
        floats +=
            divide_up(host->backend->stored_floats(host, &builtin->transformer.tensors[id]), LINE_FLOATS) *
            LINE_FLOATS;
    }
    return floats * (int64_t)sizeof(float);
}

/* The same for ranks whose packed weights would be the same. */
static yoke_status identify_weights(const struct builtin *builtin, const char *path, uint64_t *key)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%s: %m", path);
    const uint64_t facts[] = {file.st_dev, file.st_ino, builtin->model->fingerprint, builtin->sizes.heads,
                              builtin->host.precision};
    *key = hash_text(HASH_SEED, builtin->model->report.cpu_kernels);
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        *key = hash_word(*key, facts[i]);
    return YOKE_OK;
}

yoke_status stations_store_on_host(struct builtin *builtin, const char *path)
{
    yoke_model *model = builtin->model;
    struct comm *comm = runtime_comm(model->runtime);
    struct shared_memory *memory = &builtin->host_weights;
    const struct backend *backend;
    YOKE_TRY(cpu_backend_choose(&backend, &model->report.cpu_kernels));
    if (!(runtime_where(model->runtime) & STARPU_CPU))
        return shared_memory_open(comm, 0, 1, memory); /* the others wait for this rank there */
    uint64_t key;
    YOKE_TRY(start(builtin, &builtin->host, backend, YOKE_CPU));
    YOKE_TRY(list_tensors(builtin, &builtin->host));
    YOKE_TRY(identify_weights(builtin, path, &key));
    YOKE_TRY(shared_memory_open(comm, key, place_tensors(builtin, NULL), memory));
    place_tensors(builtin, memory->data);
    /* No rank uses them before all have agreed that the model is loaded. */
    struct storing storing = {builtin, &builtin->host, memory->sharer, memory->sharers};
    return yoke_runtime_parallel(model->runtime, "load_model", starpu_cpu_worker_get_count(), store_tensors,
                                 &storing);
}

void stations_free_host(struct builtin *builtin)
{
    stop(&builtin->host);
    free(builtin->host.tensors);
    shared_memory_close(&builtin->host_weights);
}

static yoke_status open_accelerator(struct builtin *builtin, struct station *station, yoke_device device)
{
    YOKE_TRY(start(builtin, station, &accelerator_backend, device));
    YOKE_TRY(list_tensors(builtin, station));
    for (int id = 0; id < builtin->transformer.tensor_count; id++) {
        const int64_t floats = station->backend->stored_floats(station, &builtin->transformer.tensors[id]);
        YOKE_TRY(station->backend->allocate(station, floats, &station->tensors[id]));
    }
    return store_tensors(&(struct storing){builtin, station, 0, 1}, 0);
}

yoke_status builtin_open(void *context, const yoke_place *place)
{
    struct builtin *builtin = context;
    struct station *station = &builtin->stations[place->worker];
    if (place->device == YOKE_CPU) {
        YOKE_TRY(start(builtin, station, builtin->host.backend, YOKE_CPU));
        station->tensors = builtin->host.tensors;
        return YOKE_OK;
    }
    const yoke_status status = open_accelerator(builtin, station, place->device);
    if (status != YOKE_OK)
        builtin_close(builtin, place);
    return status;
}

void builtin_close(void *context, const yoke_place *place)
{
    struct builtin *builtin = context;
    struct station *station = &builtin->stations[place->worker];
    if (place->device != YOKE_CPU && station->tensors) {
        for (int id = 0; id < builtin->transformer.tensor_count; id++)
            station->backend->release(station, station->tensors[id]);
        free(station->tensors);
    }
    stop(station);
}
