/* Halo exchanges and reductions between ranks, ordered among the tasks by the data that they use. */
#include "transfers.h"

#include <stdlib.h>

struct transfer {
    struct transfer *next;
    atomic_int missing; /* buffers not yet acquired */
    struct comm_request *request;
    bool *done;
    struct buffer *target;
    const yoke_kernel *kernel; /* of a reduction */
    struct halo *halo;
    const double *x;
    struct buffer *x_blocks;
};

static void count_acquired(void *transfer)
{
    ((struct transfer *)transfer)->missing--;
}

static void ask_for(struct transfer *transfer, struct buffer *buffer, enum starpu_data_access_mode mode)
{
    if (transfer->done && !buffer->handle)
        return;
    transfer->missing++;
    starpu_data_acquire_cb(buffer_handle(buffer), mode, count_acquired, transfer);
}

/* It cannot fail, as other ranks would wait for the message: without memory, it waits. */
static void submit(struct engine *engine, const struct transfer *wanted, bool wait)
{
    struct transfer awaited, *transfer = wait ? NULL : malloc(sizeof *transfer);
    if (!transfer) {
        transfer = &awaited;
        wait = true;
    }
    batch_flush(engine);
    bool done = false;
    *transfer = *wanted;
    transfer->done = wait ? &done : NULL;
    ask_for(transfer, transfer->target, transfer->halo ? STARPU_W : STARPU_RW);
    for (int i = 0; transfer->halo && i < transfer->halo->source_count; i++)
        ask_for(transfer, &transfer->x_blocks[transfer->halo->source_blocks[i]], STARPU_R);
    *engine->last_transfer = transfer;
    engine->last_transfer = &transfer->next;
    transfers_progress(engine);
    while (wait && !done)
        runtime_take_turn(engine->runtime);
}

void transfer_halo(struct engine *engine, struct halo *halo, const double *x, struct buffer *x_blocks,
                   bool wait)
{
    if (halo->gather.send_count + halo->gather.receive_count > 0)
        submit(engine,
               &(struct transfer){.target = &halo->received, .halo = halo, .x = x, .x_blocks = x_blocks},
               wait);
}

void transfer_reduction(struct engine *engine, struct buffer *scalar, const yoke_kernel *kernel, bool wait)
{
    if (engine->comm->size > 1)
        submit(engine, &(struct transfer){.target = scalar, .kernel = kernel}, wait);
}

/* If MPI has no memory for it, the next turn tries again. */
static void start(struct comm *comm, struct transfer *transfer)
{
    struct halo *halo = transfer->halo;
    if (!halo) {
        transfer->request = comm_start_reduce(comm, transfer->target->host, transfer->kernel->results,
                                              transfer->kernel->reduction);
        return;
    }
    for (int64_t i = 0; i < halo->gather.send_count; i++)
        halo->sent[i] = transfer->x[halo->gather.sources[i]];
    transfer->request = comm_start_exchange(comm, halo->sent, halo->gather.send_starts, halo->received.host,
                                            halo->gather.receive_starts);
    for (int i = 0; transfer->request && i < halo->source_count; i++)
        buffer_release(&transfer->x_blocks[halo->source_blocks[i]]);
}

bool transfers_progress(struct engine *engine)
{
    for (struct transfer **link = &engine->transfers; *link;) {
        struct transfer *transfer = *link;
        if (!transfer->request && transfer->missing == 0)
            start(engine->comm, transfer);
        if (!transfer->request)
            break;
        if (!comm_test(transfer->request)) {
            link = &transfer->next;
            continue;
        }
        buffer_release(transfer->target);
        if (!(*link = transfer->next))
            engine->last_transfer = link;
        if (transfer->done)
            *transfer->done = true;
        else
            free(transfer);
    }
    return engine->transfers != NULL;
}
