/* Cuts a round's items into chunks. */
#include "schedulers/cut.h"

enum { PROBE_FRACTION = 32, MAX_PROBE_ITEMS = 16 };

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

void layout_read(struct layout *layout, const struct machine *machine, unsigned context)
{
    int workers[STARPU_NMAXWORKERS];
    const int count = machine_list_workers(context, workers);
    layout->devices = machine->count;
    for (int i = 0; i < count; i++) {
        const int device = machine->device_of[workers[i]];
        const uint32_t where = machine_where(machine, device);
        if (layout->options.where && !(layout->options.where & where))
            continue;
        layout->workers[device]++;
        layout->where[device] = where;
        if (device != CPU_DEVICE) {
            layout->accelerator_workers++;
            layout->accelerator_where |= where;
        }
    }
}

int64_t layout_max_items(const struct layout *layout, int device)
{
    const int64_t limit =
        device == CPU_DEVICE ? layout->options.cpu_max_items : layout->options.device_max_items;
    return limit ? limit : INT64_MAX;
}

bool layout_has_choice(const struct layout *layout)
{
    int used = 0;
    for (int device = 0; device < layout->devices; device++)
        used += layout->workers[device] > 0;
    return used > 1;
}

static int all_workers(const struct layout *layout)
{
    return layout->workers[CPU_DEVICE] + layout->accelerator_workers;
}

/* The largest chunk that every worker can take. */
static int64_t common_max_items(const struct layout *layout)
{
    return smaller(layout->workers[CPU_DEVICE] ? layout_max_items(layout, CPU_DEVICE) : INT64_MAX,
                   layout->accelerator_workers ? layout_max_items(layout, CPU_DEVICE + 1) : INT64_MAX);
}

static uint32_t common_where(const struct layout *layout)
{
    return layout->where[CPU_DEVICE] | layout->accelerator_where;
}

/* The same number of chunks for each worker, and as few as the limit allows. */
static int64_t even_pieces(int64_t items, int workers, int64_t max_items)
{
    return workers * divide_up(divide_up(items, workers), max_items);
}

static bool wants_teams(const struct layout *layout, int64_t cpu_items)
{
    const int cores = layout->workers[CPU_DEVICE];
    return cores > 1 && cpu_items / cores < layout->options.cpu_team_items &&
           divide_up(cpu_items, layout_max_items(layout, CPU_DEVICE)) < cores;
}

static bool add_cpu_share(struct round *round, const struct layout *layout, int64_t items, struct slot model)
{
    const int cores = layout->workers[CPU_DEVICE];
    const int64_t max_items = layout_max_items(layout, CPU_DEVICE);
    if (items == 0)
        return true;
    if (!wants_teams(layout, items))
        return round_add(round, items, even_pieces(items, cores, max_items), 1, model);
    const int64_t teams = divide_up(items, max_items);
    model.where = STARPU_CPU;
    return round_add(round, items, teams, (int)divide_up(cores, teams), model);
}

bool cut_shares(struct round *round, const struct layout *layout, const int64_t *shares, bool stays)
{
    for (int device = 0; device < layout->devices; device++) {
        if (shares[device] == 0)
            continue;
        const int64_t pieces =
            even_pieces(shares[device], layout->workers[device], layout_max_items(layout, device));
        const bool suits_all = divide_up(shares[device], pieces) <= common_max_items(layout);
        const uint32_t own_side = device == CPU_DEVICE ? STARPU_CPU : layout->accelerator_where;
        const struct slot model = {
            .device = device, .where = suits_all ? common_where(layout) : own_side, .stays = stays};
        if (!(device == CPU_DEVICE ? add_cpu_share(round, layout, shares[device], model)
                                   : round_add(round, shares[device], pieces, 1, model)))
            return false;
    }
    return true;
}

bool cut_fixed(struct round *round, const struct layout *layout, int64_t items, int64_t cpu_items)
{
    if (!add_cpu_share(round, layout, cpu_items, (struct slot){.device = CPU_DEVICE, .where = STARPU_CPU}))
        return false;
    /* Unlike accelerators round differently, so for answers to repeat, each keeps its chunks. */
    int64_t left = items - cpu_items;
    for (int device = 1, workers_left = layout->accelerator_workers; left > 0; device++) {
        const int workers = layout->workers[device];
        if (workers == 0)
            continue;
        const int64_t share = left / workers_left * workers + smaller(left % workers_left, workers);
        const struct slot model = {.device = device, .where = layout->where[device], .stays = true};
        if (!round_add(round, share, even_pieces(share, workers, layout_max_items(layout, device)), 1, model))
            return false;
        left -= share;
        workers_left -= workers;
    }
    return true;
}

bool cut_uniform(struct round *round, const struct layout *layout, int64_t items)
{
    const struct slot model = {.device = NO_DEVICE, .where = common_where(layout)};
    if (layout->accelerator_workers == 0)
        return add_cpu_share(round, layout, items, model);
    int workers = all_workers(layout);
    const int64_t cpu_items = larger(items / workers * layout->workers[CPU_DEVICE], items > 0);
    if (items > 0 && wants_teams(layout, cpu_items)) {
        if (!add_cpu_share(round, layout, cpu_items, model))
            return false;
        items -= cpu_items;
        workers = layout->accelerator_workers;
    }
    return round_add(round, items, even_pieces(items, workers, common_max_items(layout)), 1, model);
}

bool can_explore(const struct layout *layout, int64_t items)
{
    return items / all_workers(layout) >= 8 &&
           !wants_teams(layout, items / all_workers(layout) * layout->workers[CPU_DEVICE]);
}

bool cut_exploring(struct round *round, const struct layout *layout, int64_t items)
{
    const int64_t workers = larger(all_workers(layout), 1);
    const int64_t max_items = common_max_items(layout);
    const int64_t probe =
        smaller(larger(items / workers / PROBE_FRACTION, 1), smaller(MAX_PROBE_ITEMS, max_items));

    /* Each device's first chunk is a single item, as it may include compilation and is not believed. */
    for (int device = 0; device < layout->devices; device++) {
        const int count = layout->workers[device];
        const struct slot model = {.device = device, .where = layout->where[device], .stays = true};
        if (count == 0)
            continue;
        if (!round_add(round, 1, 1, 1, model) || !round_add(round, count * probe, count, 1, model))
            return false;
        items -= 1 + count * probe;
    }
    while (items > 0) {
        const int64_t size = smaller(smaller(larger(items / (2 * workers), probe), max_items), items);
        if (!round_add(round, size, 1, 1, (struct slot){.device = NO_DEVICE, .where = common_where(layout)}))
            return false;
        items -= size;
    }
    return true;
}
