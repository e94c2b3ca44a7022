/* Fetches chosen elements of an array that is spread over the ranks, or sends them back. */
#include "gather.h"

#define RANGE_ITEMS 65536

yoke_status ranges_from_counts(struct comm *comm, int64_t count, int64_t **ranges)
{
    YOKE_TRY(ALLOCATE(*ranges, comm->size));
    YOKE_TRY(comm_gather_all(comm, count, *ranges + 1));
    (*ranges)[0] = 0;
    for (int rank = 0; rank < comm->size; rank++)
        (*ranges)[rank + 1] += (*ranges)[rank];
    return YOKE_OK;
}

yoke_status ranges_copy(const struct comm *comm, const int64_t *ranges, int64_t **copy)
{
    YOKE_TRY(ALLOCATE(*copy, comm->size));
    memcpy(*copy, ranges, (comm->size + 1) * sizeof *ranges);
    return YOKE_OK;
}

/* Of wanted indices with one owner, or with none: -1. */
struct run {
    int owner;
    int64_t end;
};

static inline struct run next_run(const struct comm *comm, const int64_t *ranges, const int64_t *wanted,
                                  int64_t count, int64_t first)
{
    struct run run = {wanted[first] < 0 ? -1 : range_holding(ranges, comm->size, wanted[first]), first + 1};
    const int64_t low = run.owner < 0 ? INT64_MIN : ranges[run.owner], high = ranges[run.owner + 1];
    while (run.end < count && wanted[run.end] >= low && wanted[run.end] < high)
        run.end++;
    return run;
}

yoke_status gather_create(struct engine *engine, const int64_t *ranges, const int64_t *wanted, int64_t count,
                          struct gather *gather)
{
    struct comm *comm = engine->comm;
    *gather = (struct gather){.engine = engine};
    SCOPED int32_t *requests = NULL;
    YOKE_TRY(ALLOCATE(requests, count));
    YOKE_TRY(ALLOCATE(gather->targets, count));
    YOKE_TRY(ALLOCATE(gather->send_starts, comm->size));
    YOKE_TRY(ALLOCATE(gather->receive_starts, comm->size + 1));

    /* A counting sort by owner, whose counters end as the starts. */
    int64_t *starts = gather->receive_starts;
    memset(starts, 0, (comm->size + 2) * sizeof *starts);
    for (int64_t i = 0; i < count;) {
        const struct run run = next_run(comm, ranges, wanted, count, i);
        starts[run.owner + 2] += run.owner < 0 ? 0 : run.end - i;
        i = run.end;
    }
    for (int rank = 0; rank < comm->size; rank++)
        starts[rank + 2] += starts[rank + 1];
    for (int64_t i = 0; i < count;) {
        const struct run run = next_run(comm, ranges, wanted, count, i);
        if (run.owner >= 0) {
            const int64_t shift = starts[run.owner + 1] - i, first = ranges[run.owner];
            starts[run.owner + 1] += run.end - i;
            for (; i < run.end; i++) {
                gather->targets[i + shift] = i;
                requests[i + shift] = wanted[i] - first;
            }
        }
        i = run.end;
    }
    YOKE_TRY(comm_swap_starts(comm, starts, gather->send_starts));
    gather->receive_count = starts[comm->size];
    gather->send_count = gather->send_starts[comm->size];
    if (comm->size == 1) {
        gather->sources = requests;
        requests = NULL;
        return YOKE_OK;
    }
    YOKE_TRY(ALLOCATE(gather->sources, gather->send_count));
    return comm_all_to_all(comm, sizeof *requests, requests, starts, gather->sources, gather->send_starts);
}

void gather_free(struct gather *gather)
{
    host_release(gather->send_starts);
    host_release(gather->receive_starts);
    host_release(gather->sources);
    host_release(gather->targets);
    *gather = (struct gather){0};
}

struct side {
    const int32_t *places;
    const int64_t *starts;
};

/* Items of 8 bytes, from and to listed places; NULL lists them all in order. */
struct copying {
    const char *from;
    const int32_t *sources;
    char *to;
    const int32_t *targets;
};

static yoke_status copy_items(void *context, int64_t first, int64_t end)
{
    const struct copying copying = *(const struct copying *)context;
    for (int64_t i = first; i < end; i++)
        memcpy(copying.to + 8 * (copying.targets ? copying.targets[i] : i),
               copying.from + 8 * (copying.sources ? copying.sources[i] : i), 8);
    return YOKE_OK;
}

static yoke_status copy_on_cores(struct engine *engine, int64_t count, struct copying copying)
{
    return yoke_runtime_parallel_ranges(engine->runtime, "reorder", count, RANGE_ITEMS, copy_items, &copying);
}

static yoke_status move(struct engine *engine, struct side out, const char *from, struct side in, char *to)
{
    struct comm *comm = engine->comm;
    const int64_t sent = out.starts[comm->size], received = in.starts[comm->size];
    if (comm->size == 1)
        return copy_on_cores(engine, sent, (struct copying){from, out.places, to, in.places});
    SCOPED int64_t *items = NULL;
    YOKE_TRY(ALLOCATE(items, sent + received));
    YOKE_TRY(copy_on_cores(engine, sent, (struct copying){from, out.places, (char *)items, NULL}));
    YOKE_TRY(comm_all_to_all(comm, 8, items, out.starts, items + sent, in.starts));
    return copy_on_cores(engine, received, (struct copying){(char *)(items + sent), NULL, to, in.places});
}

yoke_status gather_fetch(const struct gather *gather, const void *owned, void *wanted)
{
    return move(gather->engine, (struct side){gather->sources, gather->send_starts}, owned,
                (struct side){gather->targets, gather->receive_starts}, wanted);
}

yoke_status gather_return(const struct gather *gather, const void *wanted, void *owned)
{
    return move(gather->engine, (struct side){gather->targets, gather->receive_starts}, wanted,
                (struct side){gather->sources, gather->send_starts}, owned);
}
