/* Carries one round's samples to the ranks that compute them, and their results back. */
#include "courier.h"

#include <stdlib.h>

#define PARCEL_BYTES (4 << 20)
/* Asked for all at once, all parcels would arrive last, and the accelerator could not start on the first. */
#define BYTES_IN_FLIGHT (32 << 20)

struct parcel {
    int peer;
    struct range samples;
    struct comm_request *inputs; /* of a taker */
    bool is_returned;
};

static int64_t end_of(const struct parcel *parcel)
{
    return parcel->samples.first + parcel->samples.count;
}

yoke_status courier_prepare(struct courier *courier, const struct samples *samples, int64_t kept, bool takes,
                            const struct move *moves, int move_count)
{
    *courier = (struct courier){courier->comm, courier->tag, samples, .takes = takes};
    const int64_t sample_bytes = bytes_of_a_sample(samples), most = larger(1, PARCEL_BYTES / sample_bytes);
    int64_t count = 0;
    for (int move = 0; move < move_count; move++)
        count += divide_up(moves[move].count, most);
    if (count == 0)
        return YOKE_OK;

    courier->parcels = calloc(count, sizeof *courier->parcels);
    courier->sends = comm_batch_create(courier->comm, count * samples->port_count, sample_bytes);
    courier->receives = comm_batch_create(courier->comm, count * samples->port_count, sample_bytes);
    bool allocated = courier->parcels && courier->sends && courier->receives;
    int64_t first = kept;
    for (const struct move *move = moves; move < moves + move_count; move++)
        for (int64_t left = move->count; allocated && left > 0; left -= most) {
            struct parcel *parcel = &courier->parcels[courier->parcel_count++];
            *parcel = (struct parcel){move->peer, .samples = {first, smaller(left, most)}};
            first = end_of(parcel);
            parcel->inputs =
                takes ? comm_batch_create(courier->comm, samples->input_count, sample_bytes) : NULL;
            allocated = !takes || parcel->inputs;
        }
    return allocated ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for messages");
}

/* A giver sends inputs and receives outputs; a taker does the opposite. */
static void post(const struct courier *courier, const struct parcel *parcel, bool inputs,
                 struct comm_request *batch)
{
    const struct samples *samples = courier->samples;
    const int end = inputs ? samples->input_count : samples->port_count;
    for (int port = inputs ? 0 : samples->input_count; port < end; port++) {
        char *data = sample_at(samples, port, parcel->samples.first);
        const int64_t bytes = parcel->samples.count * samples->sample_bytes[port];
        if (inputs == courier->takes)
            comm_batch_receive(batch, parcel->peer, courier->tag, data, bytes);
        else
            comm_batch_send(batch, parcel->peer, courier->tag, data, bytes);
    }
}

void courier_start(struct courier *courier)
{
    for (int64_t i = 0; !courier->takes && i < courier->parcel_count; i++) {
        post(courier, &courier->parcels[i], false, courier->receives);
        post(courier, &courier->parcels[i], true, courier->sends);
    }
}

static void request_parcels(struct courier *courier)
{
    const int64_t first = courier->parcels[courier->arrived].samples.first;
    const int64_t in_flight = larger(2, BYTES_IN_FLIGHT / bytes_of_a_sample(courier->samples));
    for (; courier->requested < courier->parcel_count; courier->requested++) {
        const struct parcel *parcel = &courier->parcels[courier->requested];
        if (end_of(parcel) - first > in_flight)
            break;
        post(courier, parcel, true, parcel->inputs);
    }
}

int64_t courier_fetch(struct courier *courier)
{
    /* Shared memory is copied inside these calls, so stop now and then to let the engine start. */
    const int64_t last = courier->requested;
    for (; courier->takes && courier->arrived < courier->parcel_count; courier->arrived++) {
        request_parcels(courier);
        if (courier->arrived > last || !comm_batch_test(courier->parcels[courier->arrived].inputs))
            break;
    }
    return courier->arrived < courier->parcel_count ? courier->parcels[courier->arrived].samples.first
                                                    : courier->samples->count;
}

bool courier_has_delivered(struct courier *courier)
{
    return courier->takes || courier->parcel_count == 0 ? courier->arrived == courier->parcel_count
                                                        : comm_batch_test(courier->sends);
}

/* Messages between two ranks are told apart only by their order. */
static void send_results(struct courier *courier, const struct engine *engine)
{
    for (int64_t i = courier->returned; i < courier->arrived; i++) {
        struct parcel *parcel = &courier->parcels[i];
        const bool is_next = i == 0 || parcel[-1].peer != parcel->peer || parcel[-1].is_returned;
        if (!parcel->is_returned && is_next && engine->has_computed(engine, parcel->samples)) {
            post(courier, parcel, false, courier->sends);
            parcel->is_returned = true;
        }
        courier->returned += i == courier->returned && parcel->is_returned;
    }
}

bool courier_return(struct courier *courier, struct engine *engine)
{
    if (courier->parcel_count == 0)
        return true;
    if (!courier->takes)
        return comm_batch_test(courier->sends) && comm_batch_test(courier->receives);
    const int64_t collected = engine->collect(engine);
    if (collected > courier->collected)
        send_results(courier, engine);
    courier->collected = collected;
    return comm_batch_test(courier->sends) && courier->returned == courier->parcel_count;
}

void courier_clear(struct courier *courier)
{
    for (int64_t i = 0; i < courier->parcel_count; i++)
        comm_release(courier->parcels[i].inputs, NULL);
    comm_release(courier->sends, NULL);
    comm_release(courier->receives, NULL);
    free(courier->parcels);
    *courier = (struct courier){courier->comm, .tag = courier->tag};
}
