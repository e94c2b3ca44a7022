/* One file for a whole job: the states of the ranks that have cells, in their order. Rank 0 reads or writes
 * it, and holds one other rank's state at a time. */
#include "coupler.h"

#include "src/io/input.h"

#include <stdlib.h>

struct transfer {
    yoke_coupler *coupler;
    struct comm *comm;
    int tag;
    int64_t *bytes;      /* of each rank's state; 0 if it has no cells */
    char *own, *passing; /* the second is rank 0's, for the others' states */
    struct comm_request *batch;
};

static yoke_status transfer_open(yoke_coupler *coupler, struct transfer *transfer)
{
    struct comm *comm = runtime_comm(coupler->runtime);
    const int64_t own_bytes = yoke_coupler_state_bytes(coupler);
    *transfer = (struct transfer){coupler, comm, comm_make_tag(comm), calloc(comm->size, sizeof(int64_t)),
                                  .own = malloc(own_bytes)};
    if (!transfer->bytes || !transfer->own)
        return NO_MEMORY_FOR_COUPLER;
    YOKE_TRY(comm_gather_all(comm, coupler->samples > 0 ? own_bytes : 0, transfer->bytes));
    if (comm->size == 1)
        return YOKE_OK;
    int64_t largest = 1;
    for (int rank = 1; rank < comm->size; rank++)
        largest = transfer->bytes[rank] > largest ? transfer->bytes[rank] : largest;
    transfer->passing = calloc(comm->rank == 0 ? largest : 1, 1);
    transfer->batch = comm_batch_create(comm, 1, largest);
    return transfer->passing && transfer->batch ? YOKE_OK : NO_MEMORY_FOR_COUPLER;
}

static void transfer_close(struct transfer *transfer)
{
    comm_release(transfer->batch, transfer->passing);
    free(transfer->own);
    free(transfer->bytes);
}

static char *place_of(const struct transfer *transfer, int owner)
{
    return owner == transfer->comm->rank ? transfer->own : transfer->passing;
}

static void pass_state(struct transfer *transfer, int owner, int from, int to)
{
    const int rank = transfer->comm->rank;
    if (from == to || (rank != from && rank != to))
        return;
    if (rank == from)
        comm_batch_send(transfer->batch, to, transfer->tag, place_of(transfer, owner),
                        transfer->bytes[owner]);
    else
        comm_batch_receive(transfer->batch, from, transfer->tag, place_of(transfer, owner),
                           transfer->bytes[owner]);
    while (!comm_batch_test(transfer->batch))
        comm_idle(transfer->comm);
}

static yoke_status write_states(struct transfer *transfer, yoke_output *output)
{
    yoke_coupler_save_state(transfer->coupler, transfer->own, yoke_coupler_state_bytes(transfer->coupler));
    for (int owner = 0; owner < transfer->comm->size; owner++) {
        pass_state(transfer, owner, owner, 0);
        if (output)
            fwrite(place_of(transfer, owner), 1, transfer->bytes[owner], yoke_output_stream(output));
    }
    return comm_finish(transfer->comm, YOKE_OK);
}

static yoke_status check_path(const char *path)
{
    return path ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_INPUT, "the path of the coupler's file is NULL");
}

yoke_status yoke_coupler_save(yoke_coupler *coupler, const char *path)
{
    YOKE_TRY(runtime_check_thread(coupler->runtime));
    struct comm *comm = runtime_comm(coupler->runtime);
    struct transfer transfer;
    yoke_output *output = NULL;
    yoke_status status = transfer_open(coupler, &transfer);
    if (status == YOKE_OK && (status = check_path(path)) == YOKE_OK && comm->rank == 0)
        status = yoke_output_open(path, &output);
    if ((status = comm_finish(comm, status)) == YOKE_OK)
        status = write_states(&transfer, output);
    transfer_close(&transfer);
    if (status == YOKE_OK)
        return comm_finish(comm, output ? yoke_output_commit(output) : YOKE_OK);
    yoke_output_discard(output);
    return status;
}

/* Each rank gets as many bytes as it expects, or as are left. If the file has other blocks, the first rank
 * that differs still gets its own header, and so can say how. */
static yoke_status read_states(struct transfer *transfer, const struct input *input, const char *path)
{
    struct comm *comm = transfer->comm;
    double total = (double)input->bytes;
    YOKE_TRY(comm_reduce(comm, &total, 1, YOKE_SUM));
    yoke_status status = YOKE_OK;
    int64_t offset = 0;
    for (int owner = 0; owner < comm->size; owner++) {
        int64_t *bytes = &transfer->bytes[owner];
        *bytes = *bytes < (int64_t)total - offset ? *bytes : (int64_t)total - offset;
        if (comm->rank == 0 && status == YOKE_OK)
            status = input_read(input, offset, *bytes, place_of(transfer, owner));
        pass_state(transfer, owner, 0, owner);
        offset += *bytes;
    }
    YOKE_TRY(status);
    return state_restore(transfer->coupler, path, transfer->own, transfer->bytes[comm->rank]);
}

yoke_status yoke_coupler_restore(yoke_coupler *coupler, const char *path)
{
    YOKE_TRY(runtime_check_thread(coupler->runtime));
    struct comm *comm = runtime_comm(coupler->runtime);
    struct transfer transfer;
    struct input input = {.descriptor = -1};
    yoke_status status = transfer_open(coupler, &transfer);
    if (status == YOKE_OK && (status = check_path(path)) == YOKE_OK && comm->rank == 0)
        status = input_open(path, &input);
    if (status == YOKE_OK)
        status = read_states(&transfer, &input, path);
    input_close(&input);
    transfer_close(&transfer);
    return comm_finish(comm, status);
}
