/* Gives each counter of the job to one rank, and adds up what they read. */
#include "meter.h"

#include "rapl.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* RAPL's counters advance every millisecond, and NVML's as seldom as every 100. Each reading may be that
 * stale. */
static const double shortest_seconds[YOKE_ENERGY_PARTS] = {0.02, 0.02, 1};

struct yoke_meter {
    struct comm *comm;
    struct rapl *rapl; /* on the first rank of each node */
    struct nvml nvml;
    bool started;
    double start_seconds, start_gpu_joules;
};

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool is_listed(const struct gpu_list *lists, int count, const struct pci_address *address)
{
    for (int list = 0; list < count; list++)
        for (int i = 0; i < lists[list].count; i++)
            if (strcmp(lists[list].addresses[i].text, address->text) == 0)
                return true;
    return false;
}

static yoke_status open_counters(yoke_meter *meter, const struct gpu_list *gpus, struct gpu_list *all)
{
    struct comm *comm = meter->comm;
    YOKE_TRY(comm_gather_node(comm, gpus, sizeof *gpus, all));
    struct gpu_list own = {0};
    for (const struct pci_address *gpu = gpus->addresses; gpu < gpus->addresses + gpus->count; gpu++)
        if (!is_listed(all, comm->node_rank, gpu) && !is_listed(&own, 1, gpu))
            own.addresses[own.count++] = *gpu;
    nvml_open(&own, &meter->nvml);
    return comm->node_rank == 0 ? rapl_open(&meter->rapl) : YOKE_OK;
}

yoke_status meter_create(struct comm *comm, const struct gpu_list *gpus, yoke_meter **created)
{
    yoke_meter *meter = calloc(1, sizeof *meter);
    struct gpu_list *all = calloc(comm->node_size, sizeof *all);
    if (meter)
        meter->comm = comm;
    const yoke_status status =
        comm_finish(comm, meter && all ? open_counters(meter, gpus, all)
                                       : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for an energy meter"));
    free(all);
    *created = status == YOKE_OK ? meter : NULL;
    if (status != YOKE_OK)
        yoke_meter_destroy(meter);
    return status;
}

void yoke_meter_destroy(yoke_meter *meter)
{
    if (!meter)
        return;
    rapl_close(meter->rapl);
    nvml_close(&meter->nvml);
    free(meter);
}

/* The ranks meet before a counter is read, so that no rank's earlier work counts, and after, so that all of
 * its later work does. */
yoke_status yoke_meter_start(yoke_meter *meter)
{
    YOKE_TRY(comm_finish(meter->comm, YOKE_OK));
    meter->start_gpu_joules = nvml_joules(&meter->nvml);
    if (meter->rapl)
        rapl_start(meter->rapl);
    meter->start_seconds = now_seconds();
    meter->started = true;
    return comm_finish(meter->comm, YOKE_OK);
}

/* Each is summed over the ranks, by part. */
struct tally {
    double joules[YOKE_ENERGY_PARTS];
    double readers[YOKE_ENERGY_PARTS],
        stopped[YOKE_ENERGY_PARTS]; /* ranks; those whose counters stood still */
};

static void add_reading(struct tally *tally, yoke_energy_part part, double joules)
{
    tally->joules[part] = joules;
    tally->readers[part] = 1;
    tally->stopped[part] =
        islessequal(joules, 0); /* as in many virtual machines, or after a driver's restart */
}

static yoke_status read_job(yoke_meter *meter, yoke_energy *energy)
{
    if (!meter->started)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "call yoke_meter_start before yoke_meter_read");
    double nothing = 0;
    YOKE_TRY(comm_reduce(meter->comm, &nothing, 1, YOKE_SUM)); /* all have finished their work */
    energy->seconds = now_seconds() - meter->start_seconds;
    struct tally tally = {0};
    for (int part = YOKE_ENERGY_CPU; meter->rapl && part <= YOKE_ENERGY_MEMORY; part++)
        add_reading(&tally, part, rapl_joules(meter->rapl, part));
    if (meter->nvml.count > 0)
        add_reading(&tally, YOKE_ENERGY_GPU, nvml_joules(&meter->nvml) - meter->start_gpu_joules);
    YOKE_TRY(comm_reduce(meter->comm, &energy->seconds, 1, YOKE_MIN));
    YOKE_TRY(comm_reduce(meter->comm, (double *)&tally, sizeof tally / sizeof(double), YOKE_SUM));
    for (int part = 0; part < YOKE_ENERGY_PARTS; part++) {
        const bool readable = tally.readers[part] > 0 && !isnan(tally.joules[part]);
        energy->too_short[part] = readable && energy->seconds < shortest_seconds[part];
        if (readable && !energy->too_short[part] && tally.stopped[part] == 0)
            energy->joules[part] = tally.joules[part];
    }
    return YOKE_OK;
}

yoke_status yoke_meter_read(yoke_meter *meter, yoke_energy *energy)
{
    *energy = (yoke_energy){.joules = {NAN, NAN, NAN}};
    return comm_finish(meter->comm, read_job(meter, energy));
}

const char *yoke_energy_part_name(yoke_energy_part part)
{
    static const char *const names[] = {"cpu", "memory", "gpu"};
    return (unsigned)part < YOKE_ENERGY_PARTS ? names[part] : "unknown";
}
