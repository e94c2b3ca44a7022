/* Fetches chosen elements of an array that is spread over the ranks, or sends them back. */
#include "gather.h"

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

yoke_status gather_create(struct comm *comm, const int64_t *ranges, const int64_t *wanted, int64_t count,
                          struct gather *gather)
{
    *gather = (struct gather){.comm = comm};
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

static yoke_status move(struct comm *comm, struct side out, const char *from, struct side in, char *to)
{
    const int64_t sent = out.starts[comm->size], received = in.starts[comm->size];
    if (comm->size == 1) {
        for (int64_t i = 0; i < sent; i++)
            memcpy(to + 8L * in.places[i], from + 8L * out.places[i], 8);
        return YOKE_OK;
    }
    SCOPED int64_t *items = NULL;
    YOKE_TRY(ALLOCATE(items, sent + received));
    for (int64_t i = 0; i < sent; i++)
        memcpy(&items[i], from + 8L * out.places[i], 8);
    YOKE_TRY(comm_all_to_all(comm, 8, items, out.starts, items + sent, in.starts));
    for (int64_t i = 0; i < received; i++)
        memcpy(to + 8L * in.places[i], &items[sent + i], 8);
    return YOKE_OK;
}

yoke_status gather_fetch(const struct gather *gather, const void *owned, void *wanted)
{
    return move(gather->comm, (struct side){gather->sources, gather->send_starts}, owned,
                (struct side){gather->targets, gather->receive_starts}, wanted);
}

yoke_status gather_return(const struct gather *gather, const void *wanted, void *owned)
{
    return move(gather->comm, (struct side){gather->targets, gather->receive_starts}, wanted,
                (struct side){gather->sources, gather->send_starts}, owned);
}
