/* The chunks of one plan as the policy sees them: where each belongs, and how long its tasks took. */
#include "schedulers/round.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct round *open_rounds;

static bool reserve(struct round *round, int64_t count)
{
    if (count <= round->capacity)
        return true;
    const int64_t capacity = count > 2 * round->capacity ? count : 2 * round->capacity;
    yoke_chunk *chunks = reallocarray(round->chunks, capacity, sizeof *chunks);
    if (!chunks)
        return false;
    round->chunks = chunks;
    struct slot *slots = reallocarray(round->slots, capacity, sizeof *slots);
    if (!slots)
        return false;
    round->slots = slots;
    round->capacity = capacity;
    return true;
}

bool round_add(struct round *round, int64_t items, int64_t pieces, int cores, struct slot model)
{
    pieces = pieces < items ? pieces : items;
    if (!reserve(round, round->count + pieces))
        return false;
    model.ran_on = NO_DEVICE;
    model.is_team = cores > 1;
    for (int64_t piece = 0; piece < pieces; piece++, round->count++) {
        const yoke_chunk *last = round->count ? &round->chunks[round->count - 1] : &(yoke_chunk){0};
        model.items = items / pieces + (piece < items % pieces);
        round->chunks[round->count] = (yoke_chunk){last->first + last->count, model.items, cores};
        round->slots[round->count] = model;
    }
    return true;
}

void round_free(struct round *round)
{
    free(round->chunks);
    free(round->slots);
}

void round_open(struct round *round)
{
    memset(round->fastest, 0, sizeof round->fastest);
    memset(round->unstarted, 0, sizeof round->unstarted);
    round->open_items = 0;
    for (const struct slot *slot = round->slots; slot < round->slots + round->count; slot++)
        if (slot->device == NO_DEVICE)
            round->open_items += slot->items;
        else
            round->unstarted[slot->device]++;
    round->next_open = open_rounds;
    open_rounds = round;
}

void round_close(struct round *round)
{
    for (struct round **link = &open_rounds; *link; link = &(*link)->next_open)
        if (*link == round) {
            *link = round->next_open;
            return;
        }
}

struct tag round_find_tag(const struct starpu_task *task)
{
    for (struct round *round = task->sched_data ? open_rounds : NULL; round; round = round->next_open) {
        const uintptr_t offset = (uintptr_t)task->sched_data - (uintptr_t)round->slots;
        if (offset < round->count * sizeof *round->slots && offset % sizeof *round->slots == 0)
            return (struct tag){round, task->sched_data};
    }
    return (struct tag){0};
}

double tag_estimate(struct tag tag, int device)
{
    const struct round *round = tag.round;
    if (cost_is_known(&round->costs[device]))
        return cost_predict(&round->costs[device], tag.slot->items) /
               fmax(1, fmax(round->tasks_per_chunk, tag.slot->tasks));
    return round->fastest[device].items > 0 ? timing_upper_bound(round->fastest[device], tag.slot->items)
                                            : NAN;
}

/* The chunk's later tasks follow its first. */
void tag_start(struct tag tag, int device, double now)
{
    struct slot *slot = tag.slot;
    if (slot->started_tasks++ > 0)
        return;
    if (slot->device == NO_DEVICE)
        tag.round->open_items -= slot->items;
    else
        tag.round->unstarted[slot->device]--;
    slot->device = device;
    slot->started_at = now;
}

void tag_finish(struct tag tag, int device, double seconds, double now)
{
    struct slot *slot = tag.slot;
    slot->finished_tasks++;
    slot->ran_on = slot->ran_on == NO_DEVICE || slot->ran_on == device ? device : SEVERAL_DEVICES;
    slot->seconds += seconds;
    slot->finished_at = now;

    struct timing *fastest = &tag.round->fastest[device];
    if (fastest->items == 0 || seconds * fastest->items < fastest->seconds * slot->items)
        *fastest = (struct timing){slot->items, fmax(seconds, 1e-9)};
}
