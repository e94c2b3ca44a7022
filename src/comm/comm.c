/* Collective operations for any number of ranks, and their agreement on failure. */
#include "transport.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

yoke_status comm_open(struct comm *comm, const void *communicator, bool join_launcher)
{
    *comm = (struct comm){.size = 1, .node_size = 1};
    return transport_open(comm, communicator, join_launcher);
}

void comm_idle(struct comm *comm)
{
    if (comm->while_waiting)
        comm->while_waiting(comm->waiting_context);
    else
        sched_yield();
}

yoke_status comm_transport_status(struct comm *comm)
{
    return comm->size > 1 ? transport_status(comm) : YOKE_OK;
}

static void await(struct comm *comm, struct comm_request *request)
{
    while (!transport_test(request))
        comm_idle(comm);
}

static void run(struct comm *comm, const struct collective *collective)
{
    if (comm->size == 1)
        return;
    struct comm_request *request = transport_spare_request(comm);
    transport_start_collective(request, collective);
    await(comm, request);
}

static void set_failure(struct comm *comm, yoke_status status, const char *message)
{
    comm->failure.status = status;
    if (status != YOKE_OK)
        snprintf(comm->failure.message, sizeof comm->failure.message, "%s", message);
}

/* Every blocking call starts with this, so ranks meet whichever call each is in. All get the failure of the
 * lowest rank that has one. Returns whether all are closing. */
static bool meet(struct comm *comm, bool closing)
{
    double least[] = {comm->failure.status == YOKE_OK ? comm->size : comm->rank, closing,
                      (double)comm->occasion, -(double)comm->occasion, -comm->tags_made};
    run(comm, &(struct collective){REDUCE, BLOCKING, least, 5, .reduction = YOKE_MIN});
    const int lowest_failed = (int)least[0];
    comm->failure_shared = lowest_failed < comm->size;
    /* A rank that failed may not have got as far as making its tags. */
    if (comm->failure_shared)
        comm->tags_made = (int)-least[4];
    if (comm->failure_shared)
        run(comm, &(struct collective){BROADCAST, BLOCKING, &comm->failure, sizeof comm->failure,
                                       .root = lowest_failed});
    else if (least[2] != -least[3]) {
        set_failure(comm, YOKE_ERROR_INPUT,
                    "the ranks are out of step: all must make the same calls in the same order");
        comm->failure_shared = true;
    }
    return least[1];
}

static yoke_status share_failure(struct comm *comm, yoke_status status)
{
    if (comm->size == 1)
        return status;
    if (!comm->failure_shared) {
        status = status == YOKE_OK ? transport_status(comm) : status;
        set_failure(comm, status, yoke_error_message());
        meet(comm, false);
    }
    return comm->failure_shared ? YOKE_FAIL(comm->failure.status, "%s", comm->failure.message) : YOKE_OK;
}

void comm_await_closing(struct comm *comm)
{
    char message[128];
    snprintf(message, sizeof message, "rank %d is destroying its runtime, which the others still use",
             comm->rank);
    do
        set_failure(comm, YOKE_ERROR_INPUT, message);
    while (!meet(comm, true));
    comm->failure_shared = false;
}

void comm_close(struct comm *comm)
{
    transport_close(comm);
}

yoke_status comm_finish(struct comm *comm, yoke_status status)
{
    status = share_failure(comm, status);
    comm->failure_shared = false;
    return status;
}

yoke_status comm_meet_for(struct comm *comm, int64_t occasion, yoke_status status)
{
    comm->occasion = occasion;
    status = comm_finish(comm, status);
    comm->occasion = 0;
    return status;
}

yoke_status comm_check(struct comm *comm)
{
    return share_failure(comm, YOKE_OK);
}

yoke_status comm_reduce(struct comm *comm, double *values, int count, yoke_reduction reduction)
{
    YOKE_TRY(share_failure(comm, YOKE_OK));
    run(comm, &(struct collective){REDUCE, BLOCKING, values, count, .reduction = reduction});
    return YOKE_OK;
}

static yoke_status gather(struct comm *comm, enum channel channel, int place, const void *mine, int bytes,
                          void *all)
{
    YOKE_TRY(share_failure(comm, YOKE_OK));
    memcpy((char *)all + (size_t)place * bytes, mine, bytes);
    run(comm, &(struct collective){GATHER, channel, all, .count = bytes});
    return YOKE_OK;
}

yoke_status comm_gather_all(struct comm *comm, int64_t mine, int64_t *all)
{
    return comm_gather(comm, &mine, sizeof mine, all);
}

yoke_status comm_gather(struct comm *comm, const void *mine, int bytes, void *all)
{
    return gather(comm, BLOCKING, comm->rank, mine, bytes, all);
}

yoke_status comm_gather_for(struct comm *comm, int64_t occasion, const void *mine, int bytes, void *all)
{
    comm->occasion = occasion;
    const yoke_status status = comm_gather(comm, mine, bytes, all);
    comm->occasion = 0;
    return status;
}

yoke_status comm_gather_node(struct comm *comm, const void *mine, int bytes, void *all)
{
    return gather(comm, SAME_NODE, comm->node_rank, mine, bytes, all);
}

yoke_status comm_swap_starts(struct comm *comm, const int64_t *send_starts, int64_t *receive_starts)
{
    YOKE_TRY(share_failure(comm, YOKE_OK));
    int64_t *counts = receive_starts + 1;
    for (int rank = 0; rank < comm->size; rank++)
        counts[rank] = send_starts[rank + 1] - send_starts[rank];
    run(comm, &(struct collective){TRANSPOSE, BLOCKING, counts, .count = sizeof *counts});
    receive_starts[0] = 0;
    for (int rank = 0; rank < comm->size; rank++)
        receive_starts[rank + 1] += receive_starts[rank];
    return YOKE_OK;
}

static void copy_own_items(const struct comm *comm, const struct exchange *exchange)
{
    const int64_t first = exchange->send_starts[comm->rank], end = exchange->send_starts[comm->rank + 1];
    if (end > first)
        memcpy((char *)exchange->receive + exchange->receive_starts[comm->rank] * exchange->item_bytes,
               (const char *)exchange->send + first * exchange->item_bytes,
               (end - first) * exchange->item_bytes);
}

yoke_status comm_all_to_all(struct comm *comm, size_t item_bytes, const void *send,
                            const int64_t *send_starts, void *receive, const int64_t *receive_starts)
{
    const struct exchange exchange = {BLOCKING, item_bytes, send, receive, send_starts, receive_starts};
    if (comm->size > 1) {
        struct comm_request *request = transport_request(comm, &exchange);
        const yoke_status status =
            share_failure(comm, request ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for messages"));
        if (status == YOKE_OK) {
            transport_start_exchange(request, &exchange);
            await(comm, request);
        }
        free(request);
        YOKE_TRY(status);
    }
    copy_own_items(comm, &exchange);
    return YOKE_OK;
}

struct comm_request *comm_start_reduce(struct comm *comm, double *values, int count, yoke_reduction reduction)
{
    struct comm_request *request = transport_request(comm, NULL);
    if (request)
        transport_start_collective(
            request, &(struct collective){REDUCE, NON_BLOCKING, values, count, .reduction = reduction});
    return request;
}

struct comm_request *comm_start_exchange(struct comm *comm, const double *send, const int64_t *send_starts,
                                         double *receive, const int64_t *receive_starts)
{
    const struct exchange exchange = {NON_BLOCKING, sizeof *send, send, receive, send_starts, receive_starts};
    struct comm_request *request = transport_request(comm, &exchange);
    if (request) {
        transport_start_exchange(request, &exchange);
        copy_own_items(comm, &exchange);
    }
    return request;
}

bool comm_test(struct comm_request *request)
{
    if (!transport_test(request))
        return false;
    free(request);
    return true;
}

int comm_make_tag(struct comm *comm)
{
    enum { TAGS = 32767 }; /* the least that MPI promises; 0 is comm_start_exchange's */
    comm->tags_made = comm->tags_made % TAGS + 1;
    return comm->tags_made;
}

struct comm_request *comm_batch_create(struct comm *comm, int messages, int64_t largest_bytes)
{
    return transport_batch(comm, messages, largest_bytes);
}

void comm_batch_send(struct comm_request *batch, int rank, int tag, const void *data, int64_t bytes)
{
    transport_start_message(batch, &(struct message){NON_BLOCKING, rank, tag, bytes, .send = data});
}

void comm_batch_receive(struct comm_request *batch, int rank, int tag, void *data, int64_t bytes)
{
    transport_start_message(batch, &(struct message){NON_BLOCKING, rank, tag, bytes, .receive = data});
}

/* Open MPI looks first and makes progress afterwards, and the next look may be a whole task away. */
bool comm_batch_test(struct comm_request *batch)
{
    if (transport_test(batch))
        return true;
    return transport_test(batch);
}

void comm_release(struct comm_request *batch, void *memory)
{
    if (batch && !transport_test(batch)) {
        transport_abandon(batch, memory);
        return;
    }
    free(batch);
    free(memory);
}
