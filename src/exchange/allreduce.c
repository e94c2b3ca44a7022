/* The rounds of an all-reduce, and the order of its additions. */
#include "allreduce.h"

#include <stdlib.h>

enum { LONGEST_SIDE = 8, MAX_SIDES = 31 };

/* The ranks that differ from this one in one coordinate. They share out `length * width` slots of the
 * message, `width` to each. */
struct side {
    int length, place; /* this rank is one of so many, and this one */
    int stride;        /* between their ranks */
    int first_slot, width;
};

struct round {
    int side;
    bool returns_sums; /* else it collects terms */
    int hop;           /* round a ring */
};

struct allreduce {
    int rank, ranks, tag;
    enum route route;
    struct arithmetic arithmetic;
    int side_count;
    struct side sides[MAX_SIDES];

    bool is_running;
    struct round round;
    const yoke_exchange_layer *arrays;
    int64_t array_count;
    struct comm_request *batch;
    float *message; /* a slot for each owner, holding its share of each array; then room for others' terms */
    int64_t slot_starts[];
};

struct span {
    float *values;
    int64_t count;
};

/* The largest divisor that is short enough; failing that, the smallest. */
static int side_length(int ranks)
{
    for (int length = LONGEST_SIDE; length > 1; length--)
        if (ranks % length == 0)
            return length;
    int length = LONGEST_SIDE;
    while (ranks % length != 0)
        length++;
    return length;
}

/* Neighbouring ranks tend to share a node, so they form the first side, which carries the most. */
static int lay_out_grid(struct allreduce *all)
{
    int longest = 0;
    for (int stride = 1, first_slot = 0; stride < all->ranks;) {
        const int length = side_length(all->ranks / stride);
        const struct side side = {length, all->rank / stride % length, stride, first_slot,
                                  all->ranks / stride / length};
        all->sides[all->side_count++] = side;
        first_slot += side.place * side.width;
        stride *= length;
        longest = length > longest ? length : longest;
    }
    return longest;
}

struct allreduce *allreduce_create(struct comm *comm, int tag, enum route route,
                                   const struct arithmetic *arithmetic, int64_t capacity, int64_t arrays)
{
    struct allreduce *all = malloc(sizeof *all + (comm->size + 1) * sizeof *all->slot_starts);
    if (!all)
        return NULL;
    *all = (struct allreduce){comm->rank, comm->size, tag, route, .arithmetic = *arithmetic};
    const int longest = lay_out_grid(all);
    /* A share of an array may be rounded up by one value. */
    const int64_t terms = route != ROUTE_SERVER ? capacity + longest * arrays
                          : comm->rank == 0     ? capacity * (comm->size - 1)
                                                : 0;
    all->message = malloc((capacity + terms + 1) * sizeof(float));
    all->batch = comm_batch_create(comm, 2 * comm->size, capacity * (int64_t)sizeof(float));
    if (all->message && all->batch)
        return all;
    allreduce_destroy(all);
    return NULL;
}

void allreduce_destroy(struct allreduce *all)
{
    if (all)
        comm_release(all->batch, all->message);
    free(all);
}

static struct span slots(const struct allreduce *all, int first, int count)
{
    const int64_t start = all->slot_starts[first];
    return (struct span){all->message + start, all->slot_starts[first + count] - start};
}

/* Room for the `index`th set of `count` terms from other ranks. */
static struct span incoming(const struct allreduce *all, int index, int64_t count)
{
    return (struct span){all->message + all->slot_starts[all->ranks] + index * count, count};
}

static void copy_arrays(struct allreduce *all, bool into_message)
{
    int64_t at = 0;
    for (int slot = 0; slot < all->ranks; slot++) {
        all->slot_starts[slot] = at;
        for (const yoke_exchange_layer *array = all->arrays; array < all->arrays + all->array_count;
             array++) {
            const int64_t first = array->count * slot / all->ranks;
            const int64_t count = array->count * (slot + 1) / all->ranks - first;
            if (count > 0 && into_message)
                all->arithmetic.copy(all->message + at, array->values + first, count);
            else if (count > 0)
                all->arithmetic.copy(array->values + first, all->message + at, count);
            at += count;
        }
    }
    all->slot_starts[all->ranks] = at;
}

static void send_span(struct allreduce *all, int rank, struct span span)
{
    comm_batch_send(all->batch, rank, all->tag, span.values, span.count * (int64_t)sizeof(float));
}

static void receive_span(struct allreduce *all, int rank, struct span span)
{
    comm_batch_receive(all->batch, rank, all->tag, span.values, span.count * (int64_t)sizeof(float));
}

static void combine(const struct allreduce *all, struct span target, struct span source)
{
    all->arithmetic.combine(target.values, source.values, target.count);
}

static int place_ahead(const struct side *side, int steps)
{
    return (side->place + steps + side->length) % side->length;
}

/* The rank so many places further along the current side, and the part of the message that it owns. */
static int rank_ahead(const struct allreduce *all, int steps)
{
    const struct side *side = &all->sides[all->round.side];
    return all->rank + (place_ahead(side, steps) - side->place) * side->stride;
}

static struct span part_ahead(const struct allreduce *all, int steps)
{
    const struct side *side = &all->sides[all->round.side];
    return slots(all, side->first_slot + place_ahead(side, steps) * side->width, side->width);
}

static void start_direct_round(struct allreduce *all)
{
    const int length = all->sides[all->round.side].length;
    const bool returns_sums = all->round.returns_sums;
    const struct span own = part_ahead(all, 0);
    for (int steps = 1; steps < length; steps++)
        receive_span(all, rank_ahead(all, steps),
                     returns_sums ? part_ahead(all, steps) : incoming(all, steps - 1, own.count));
    for (int steps = 1; steps < length; steps++)
        send_span(all, rank_ahead(all, steps), returns_sums ? own : part_ahead(all, steps));
}

static void add_direct_terms(struct allreduce *all)
{
    const int others = all->sides[all->round.side].length - 1;
    const struct span own = part_ahead(all, 0);
    for (int i = 0; i < others; i++)
        combine(all, i + 1 < others ? incoming(all, i + 1, own.count) : own, incoming(all, i, own.count));
}

/* A part sets out from the rank after its owner, and comes round to the owner complete. */
static void start_ring_round(struct allreduce *all)
{
    const int behind = all->round.hop + !all->round.returns_sums;
    const struct span arriving = part_ahead(all, -behind - 1);
    receive_span(all, rank_ahead(all, -1),
                 all->round.returns_sums ? arriving : incoming(all, 0, arriving.count));
    send_span(all, rank_ahead(all, 1), part_ahead(all, -behind));
}

static void add_ring_terms(struct allreduce *all)
{
    const struct span part = part_ahead(all, -all->round.hop - 2);
    combine(all, part, incoming(all, 0, part.count));
}

/* On the server: this span of the message, as a rank sent it. */
static struct span as_sent_by(const struct allreduce *all, int rank, struct span span)
{
    return (struct span){span.values + rank * all->slot_starts[all->ranks], span.count};
}

static void start_server_round(struct allreduce *all)
{
    const struct span whole = slots(all, 0, all->ranks);
    const bool returns_sums = all->round.returns_sums;
    if (all->rank > 0)
        (returns_sums ? receive_span : send_span)(all, 0, whole);
    for (int rank = 1; rank < all->ranks && all->rank == 0; rank++)
        if (returns_sums)
            send_span(all, rank, whole);
        else
            receive_span(all, rank, as_sent_by(all, rank, whole));
}

/* Does what all the rings of the grid would do to one slot. */
static void add_slot_on_server(struct allreduce *all, int slot)
{
    const struct span span = slots(all, slot, 1);
    int owner = 0;
    for (const struct side *side = all->sides; side < all->sides + all->side_count; side++) {
        const int length = side->length, place = slot / side->width % length;
        for (int first = owner; first < all->ranks; first += length * side->stride)
            for (int steps = 1; steps < length; steps++)
                combine(all, as_sent_by(all, first + (place + steps + 1) % length * side->stride, span),
                        as_sent_by(all, first + (place + steps) % length * side->stride, span));
        owner += place * side->stride;
    }
    if (owner > 0)
        all->arithmetic.copy(span.values, as_sent_by(all, owner, span).values, span.count);
}

static void add_server_terms(struct allreduce *all)
{
    for (int slot = 0; slot < all->ranks && all->rank == 0; slot++)
        add_slot_on_server(all, slot);
}

static const struct {
    void (*start_round)(struct allreduce *all), (*add_terms)(struct allreduce *all);
} routes[] = {[ROUTE_DIRECT] = {start_direct_round, add_direct_terms},
              [ROUTE_RING] = {start_ring_round, add_ring_terms},
              [ROUTE_SERVER] = {start_server_round, add_server_terms}};

/* Terms are collected along the sides in order, and sums returned in reverse. False after the last round. */
static bool next_round(struct allreduce *all)
{
    struct round *round = &all->round;
    if (all->route == ROUTE_RING && ++round->hop < all->sides[round->side].length - 1)
        return true;
    round->hop = 0;
    if (round->returns_sums)
        return round->side-- > 0;
    if (all->route == ROUTE_SERVER || round->side == all->side_count - 1)
        round->returns_sums = true;
    else
        round->side++;
    return true;
}

void allreduce_start(struct allreduce *all, const yoke_exchange_layer *arrays, int64_t count)
{
    all->arrays = arrays;
    all->array_count = count;
    all->round = (struct round){0};
    all->is_running = true;
    copy_arrays(all, true);
    routes[all->route].start_round(all);
}

bool allreduce_progress(struct allreduce *all)
{
    while (all->is_running && comm_batch_test(all->batch)) {
        if (!all->round.returns_sums)
            routes[all->route].add_terms(all);
        all->is_running = next_round(all);
        if (all->is_running)
            routes[all->route].start_round(all);
        else
            copy_arrays(all, false);
    }
    return !all->is_running;
}
