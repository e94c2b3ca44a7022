/* This rank's share of its node, and the StarPU settings that keep its workers there. */
#include "node.h"

#include "schedulers/hash.h"

#include <hwloc.h>
#include <stdlib.h>

/* Each rank with an accelerator has a context on it, and a thread to drive it. */
#define MOST_RANKS_ON_A_DEVICE 4

static int core_depth(hwloc_topology_t topology)
{
    return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
}

static int core_of(hwloc_topology_t topology, hwloc_obj_t thread)
{
    return hwloc_get_ancestor_obj_by_depth(topology, core_depth(topology), thread)->logical_index;
}

static hwloc_obj_t next_thread(hwloc_topology_t topology, const struct cpu_mask *allowed, hwloc_obj_t thread)
{
    do
        thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread);
    while (thread && !mask_has(allowed, thread->os_index));
    return thread;
}

static yoke_status load_topology(hwloc_topology_t *topology, unsigned long flags)
{
    if (hwloc_topology_init(topology) == 0) {
        if (hwloc_topology_set_flags(*topology, flags) == 0 && hwloc_topology_load(*topology) == 0)
            return YOKE_OK;
        hwloc_topology_destroy(*topology);
    }
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "hwloc cannot list this machine's cores: %m");
}

/* Narrows `threads` to this rank's cores. */
static yoke_status share_cores(struct comm *comm, hwloc_topology_t topology, struct node_share *share)
{
    const struct cpu_mask allowed = share->threads;
    struct cpu_mask own = {0}, *cores = malloc(comm->node_size * sizeof *cores);
    if (!cores)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to share the cores out");
    for (hwloc_obj_t thread = NULL; (thread = next_thread(topology, &allowed, thread));)
        mask_add(&own, core_of(topology, thread));
    const yoke_status status = comm_gather_node(comm, &own, sizeof own, cores);
    if (status == YOKE_OK) {
        share->crowded = allot_cores(cores, comm->node_size, comm->node_rank);
        share->threads = (struct cpu_mask){0};
        for (hwloc_obj_t thread = NULL; (thread = next_thread(topology, &allowed, thread));)
            if (mask_has(&cores[comm->node_rank], core_of(topology, thread)))
                mask_add(&share->threads, thread->os_index);
    }
    free(cores);
    return status;
}

static yoke_status share_devices(struct comm *comm, const struct device_choice *devices,
                                 struct node_share *share)
{
    static const char *const selectors[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                            "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
    uint64_t view = HASH_SEED, *views = malloc(comm->node_size * sizeof *views);
    if (!views)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory to share the devices out");
    for (size_t i = 0; i < sizeof selectors / sizeof *selectors; i++) {
        const char *selection = getenv(selectors[i]);
        view = hash_text(view, selection ? selection : "all");
    }
    view = hash_word(hash_word(view, devices->wanted[YOKE_CUDA]), devices->wanted[YOKE_OPENCL]);
    /* A batch system may give each rank a GPU of its own, and call each of them 0. */
    if (comm->node_size > 1 && devices->wanted[YOKE_CUDA])
        view = hash_word(view, cuda_devices_hash());
    const yoke_status status = comm_gather_node(comm, &view, sizeof view, views);
    for (int rank = 0; status == YOKE_OK && rank < comm->node_size; rank++) {
        share->device_ranks += views[rank] == view;
        share->device_rank += views[rank] == view && rank < comm->node_rank;
    }
    free(views);
    return status;
}

static void list_bindings(hwloc_topology_t topology, struct node_share *share)
{
    int last_core = -1, last_thread = 0;
    for (hwloc_obj_t thread = NULL; (thread = next_thread(topology, &share->threads, thread));) {
        if (core_of(topology, thread) != last_core && share->cores < STARPU_NMAXWORKERS)
            share->bindings[share->cores++] = thread->logical_index;
        last_core = core_of(topology, thread);
        last_thread = thread->logical_index;
    }
    /* StarPU ignores a mask that has a gap, and counts the whole machine's cores. */
    if (last_thread - (int)share->bindings[0] >= mask_count(&share->threads)) {
        const int threads = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
        const int threads_a_core = threads / hwloc_get_nbobjs_by_depth(topology, core_depth(topology));
        share->surplus_cores = threads / STARPU_MAX(threads_a_core, 1) - share->cores;
    }
}

yoke_status node_share_find(struct comm *comm, const struct device_choice *devices, struct node_share *share)
{
    *share = (struct node_share){0};
    sched_getaffinity(0, sizeof share->threads.words, share->threads.words);
    YOKE_TRY(share_devices(comm, devices, share));
    hwloc_topology_t topology;
    if (comm->size > 1) {
        /* A batch system may show each rank its own cores only, yet all must number them alike. */
        YOKE_TRY(load_topology(&topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED));
        const yoke_status status = share_cores(comm, topology, share);
        hwloc_topology_destroy(topology);
        YOKE_TRY(status);
    }
    YOKE_TRY(load_topology(&topology, 0));
    list_bindings(topology, share);
    hwloc_topology_destroy(topology);
    return YOKE_OK;
}

static bool user_places_workers(void)
{
    static const char *const variables[] = {"STARPU_WORKERS_CPUID",    "STARPU_WORKERS_COREID",
                                            "STARPU_WORKERS_GETBIND",  "STARPU_NTHREADS_PER_CORE",
                                            "STARPU_MAIN_THREAD_BIND", "STARPU_HWLOC_INPUT"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (getenv(variables[i]))
            return true;
    return false;
}

static void apply_cores(const struct node_share *share, struct starpu_conf *conf)
{
    sched_setaffinity(0, sizeof share->threads.words, share->threads.words);
    if (user_places_workers() || share->cores == 0)
        return;
    conf->use_explicit_workers_bindid = 1;
    for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
        conf->workers_bindid[worker] = share->bindings[worker % share->cores];
    if (conf->ncpus < 0)
        conf->reserve_ncpus = STARPU_MAX(conf->reserve_ncpus, 0) + share->surplus_cores;
}

/* Returns whether they are borrowed. */
static bool apply_devices(const struct node_share *share, int devices, bool has_cores, int *count,
                          unsigned *use_ids, unsigned *ids)
{
    const struct device_range range = allot_devices(devices, share->device_ranks, share->device_rank);
    if (range.is_borrowed && has_cores && share->device_ranks > MOST_RANKS_ON_A_DEVICE * devices) {
        *count = 0;
    } else if (range.count < devices) {
        *count = range.count;
        *use_ids = 1;
        for (int worker = 0; worker < STARPU_NMAXWORKERS; worker++)
            ids[worker] = range.first + worker % range.count;
    }
    return range.is_borrowed;
}

void node_share_apply(struct node_share *share, struct starpu_conf *conf)
{
    apply_cores(share, conf);
    if (share->device_ranks == 1)
        return;
    if (conf->ncuda < 0 && apply_devices(share, cuda_device_count(), conf->ncpus != 0, &conf->ncuda,
                                         &conf->use_explicit_workers_cuda_gpuid, conf->workers_cuda_gpuid))
        share->borrowed |= STARPU_CUDA;
    if (conf->nopencl < 0 &&
        apply_devices(share, opencl_device_count(), conf->ncpus != 0, &conf->nopencl,
                      &conf->use_explicit_workers_opencl_gpuid, conf->workers_opencl_gpuid))
        share->borrowed |= STARPU_OPENCL;
}
