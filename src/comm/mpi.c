/* The transport on MPI: non-blocking calls only, on private duplicates of the user's communicator. */
#include "transport.h"

#include <yoke/runtime.h>

#include <mpi.h>
#include <stdlib.h>

/* MPI counts are ints, so longer messages go in pieces. */
#define PIECE_BYTES ((int64_t)1 << 30)

struct comm_request {
    struct comm_state *state;
    int count;
    MPI_Request *parts;
    void *memory; /* once abandoned */
    struct comm_request *next_abandoned;
};

struct comm_state {
    int rank, size;
    bool started_mpi;
    int error; /* the first that has not been reported */
    MPI_Comm channels[CHANNELS];
    MPI_Op operations[3]; /* by yoke_reduction */
    struct comm_request spare;
    MPI_Request spare_part;
    struct comm_request *abandoned;
};

static yoke_status checked(int error)
{
    if (error == MPI_SUCCESS)
        return YOKE_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return YOKE_FAIL(YOKE_ERROR_SYSTEM, "MPI failed: %s", text);
}

static void note(struct comm_state *state, int error)
{
    if (state->error == MPI_SUCCESS)
        state->error = error;
}

yoke_status transport_status(struct comm *comm)
{
    const int error = comm->state->error;
    comm->state->error = MPI_SUCCESS;
    return checked(error);
}

/* MPI's own minimum and maximum may lose a NaN on some ranks and keep it on others. */
static void combine(yoke_reduction reduction, const double *terms, double *totals, int count)
{
    for (int i = 0; i < count; i++)
        totals[i] = yoke_reduce(reduction, totals[i], terms[i]);
}

static void combine_min(void *terms, void *totals, int *count, MPI_Datatype *type)
{
    (void)type;
    combine(YOKE_MIN, terms, totals, *count);
}

static void combine_max(void *terms, void *totals, int *count, MPI_Datatype *type)
{
    (void)type;
    combine(YOKE_MAX, terms, totals, *count);
}

static yoke_status check_usable(MPI_Comm communicator)
{
    int level, is_main, is_inter;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    if (!is_main && level <= MPI_THREAD_FUNNELED)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "create the runtime on the thread that initialised MPI");
    if (communicator == MPI_COMM_NULL)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "the communicator is MPI_COMM_NULL");
    YOKE_TRY(checked(MPI_Comm_test_inter(communicator, &is_inter)));
    return is_inter ? YOKE_FAIL(YOKE_ERROR_INPUT, "the communicator is an intercommunicator") : YOKE_OK;
}

static yoke_status open_channels(struct comm_state *state, MPI_Comm communicator, bool have_memory)
{
    YOKE_TRY(check_usable(communicator));
    MPI_Comm *channels = state->channels;
    YOKE_TRY(checked(MPI_Comm_dup(communicator, &channels[BLOCKING])));
    MPI_Comm_set_errhandler(channels[BLOCKING], MPI_ERRORS_RETURN); /* the others inherit it */
    YOKE_TRY(checked(MPI_Comm_dup(channels[BLOCKING], &channels[NON_BLOCKING])));
    YOKE_TRY(checked(MPI_Comm_split_type(channels[BLOCKING], MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                                         &channels[SAME_NODE])));
    /* They are declared non-commutative, as the order decides between 0 and -0. */
    YOKE_TRY(checked(MPI_Op_create(combine_min, false, &state->operations[YOKE_MIN])));
    YOKE_TRY(checked(MPI_Op_create(combine_max, false, &state->operations[YOKE_MAX])));
    MPI_Comm_rank(channels[BLOCKING], &state->rank);
    MPI_Comm_size(channels[BLOCKING], &state->size);
    int ready = have_memory;
    YOKE_TRY(checked(MPI_Allreduce(MPI_IN_PLACE, &ready, 1, MPI_INT, MPI_MIN, channels[BLOCKING])));
    return ready && have_memory ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "a rank has no memory for messages");
}

/* MPI may use the memory of a message that never ended until it is finalised, which may be long after. */
static struct comm_request *never_ended;

static void free_request(struct comm_request *request)
{
    free(request->memory);
    free(request);
}

static void finalise(void)
{
    MPI_Finalize();
    while (never_ended) {
        struct comm_request *request = never_ended;
        never_ended = request->next_abandoned;
        free_request(request);
    }
}

static void free_abandoned(struct comm_state *state)
{
    while (state->abandoned) {
        struct comm_request *request = state->abandoned;
        state->abandoned = request->next_abandoned;
        if (transport_test(request)) {
            free_request(request);
            continue;
        }
        for (int i = 0; i < request->count; i++)
            if (request->parts[i] != MPI_REQUEST_NULL)
                MPI_Request_free(&request->parts[i]);
        request->next_abandoned = never_ended;
        never_ended = request;
    }
}

static void close_channels(struct comm_state *state)
{
    int finalised;
    MPI_Finalized(&finalised);
    if (finalised)
        return;
    free_abandoned(state);
    for (int reduction = YOKE_MIN; reduction <= YOKE_MAX; reduction++)
        if (state->operations[reduction] != MPI_OP_NULL)
            MPI_Op_free(&state->operations[reduction]);
    for (int channel = 0; channel < CHANNELS; channel++)
        if (state->channels[channel] != MPI_COMM_NULL)
            MPI_Comm_free(&state->channels[channel]);
    if (state->started_mpi)
        finalise();
}

static yoke_status need_mpi(bool may_start, bool *started)
{
    int initialised, finalised, level;
    MPI_Initialized(&initialised);
    MPI_Finalized(&finalised);
    if (finalised)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "MPI has been finalised, and cannot start again: to create several "
                         "runtimes in turn, initialise it in the program");
    if (initialised)
        return YOKE_OK;
    if (!may_start)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "a communicator was given, but MPI has not been initialised");
    *started = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level) == MPI_SUCCESS;
    return *started ? YOKE_OK : YOKE_FAIL(YOKE_ERROR_SYSTEM, "MPI did not start");
}

yoke_status transport_open(struct comm *comm, const void *communicator, bool join_launcher)
{
    int launched;
    yoke_launcher_rank(&launched);
    if (!communicator && !(join_launcher && launched > 1))
        return YOKE_OK;
    struct comm_state opened = {.error = MPI_SUCCESS,
                                .channels = {MPI_COMM_NULL, MPI_COMM_NULL, MPI_COMM_NULL},
                                .operations = {MPI_SUM, MPI_OP_NULL, MPI_OP_NULL}};
    YOKE_TRY(need_mpi(!communicator, &opened.started_mpi));
    struct comm_state *state = malloc(sizeof *state);
    yoke_status status =
        open_channels(&opened, communicator ? *(const MPI_Comm *)communicator : MPI_COMM_WORLD, state);
    /* Under another MPI's launcher, each process would believe that it is alone and do the whole job. */
    if (status == YOKE_OK && !communicator && opened.size != launched)
        status =
            YOKE_FAIL(YOKE_ERROR_INPUT,
                      "%d ranks were launched, but MPI sees %d: use the launcher of the MPI that Yoke was "
                      "built with",
                      launched, opened.size);
    if (status != YOKE_OK) {
        close_channels(&opened);
        free(state);
        return status;
    }
    *state = opened;
    comm->state = state;
    comm->rank = state->rank;
    comm->size = state->size;
    MPI_Comm_rank(state->channels[SAME_NODE], &comm->node_rank);
    MPI_Comm_size(state->channels[SAME_NODE], &comm->node_size);
    comm->node_leader = comm->rank;
    note(state, MPI_Bcast(&comm->node_leader, 1, MPI_INT, 0, state->channels[SAME_NODE]));
    return YOKE_OK;
}

void transport_close(struct comm *comm)
{
    if (comm->state)
        close_channels(comm->state);
    free(comm->state);
}

static int64_t count_pieces(const struct comm_state *state, size_t item_bytes, const int64_t *starts)
{
    int64_t pieces = 0;
    for (int rank = 0; rank < state->size; rank++)
        if (rank != state->rank)
            pieces += ((starts[rank + 1] - starts[rank]) * item_bytes + PIECE_BYTES - 1) / PIECE_BYTES;
    return pieces;
}

static struct comm_request *make_request(struct comm *comm, int64_t parts)
{
    struct comm_request *request = malloc(sizeof *request + parts * sizeof(MPI_Request));
    if (request)
        *request = (struct comm_request){comm->state, .parts = (MPI_Request *)(request + 1)};
    return request;
}

struct comm_request *transport_request(struct comm *comm, const struct exchange *exchange)
{
    const int64_t parts = exchange
                              ? count_pieces(comm->state, exchange->item_bytes, exchange->send_starts) +
                                    count_pieces(comm->state, exchange->item_bytes, exchange->receive_starts)
                              : 1;
    return make_request(comm, parts);
}

struct comm_request *transport_batch(struct comm *comm, int messages, int64_t largest_bytes)
{
    return make_request(comm, messages * (largest_bytes / PIECE_BYTES + 1));
}

struct comm_request *transport_spare_request(struct comm *comm)
{
    comm->state->spare = (struct comm_request){comm->state, .parts = &comm->state->spare_part};
    return &comm->state->spare;
}

static MPI_Request *next_part(struct comm_request *request)
{
    request->parts[request->count] = MPI_REQUEST_NULL;
    return &request->parts[request->count++];
}

static int start_collective(const struct comm_state *state, const struct collective *job, MPI_Request *part)
{
    MPI_Comm channel = state->channels[job->channel];
    switch (job->operation) {
    case REDUCE:
        return MPI_Iallreduce(MPI_IN_PLACE, job->data, job->count, MPI_DOUBLE,
                              state->operations[job->reduction], channel, part);
    case GATHER:
        return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, job->data, job->count, MPI_BYTE, channel, part);
    case BROADCAST:
        return MPI_Ibcast(job->data, job->count, MPI_BYTE, job->root, channel, part);
    default:
        return MPI_Ialltoall(MPI_IN_PLACE, 0, MPI_BYTE, job->data, job->count, MPI_BYTE, channel, part);
    }
}

void transport_start_collective(struct comm_request *request, const struct collective *collective)
{
    note(request->state, start_collective(request->state, collective, next_part(request)));
}

void transport_start_message(struct comm_request *request, const struct message *message)
{
    MPI_Comm channel = request->state->channels[message->channel];
    const int rank = message->rank, tag = message->tag;
    for (int64_t at = 0; at < message->bytes; at += PIECE_BYTES) {
        const int bytes = message->bytes - at < PIECE_BYTES ? message->bytes - at : PIECE_BYTES;
        MPI_Request *part = next_part(request);
        note(request->state,
             message->send
                 ? MPI_Isend((const char *)message->send + at, bytes, MPI_BYTE, rank, tag, channel, part)
                 : MPI_Irecv((char *)message->receive + at, bytes, MPI_BYTE, rank, tag, channel, part));
    }
}

/* One tag is enough: messages between two ranks arrive in the order in which they were started. */
static void start_pieces(struct comm_request *request, const struct exchange *exchange, bool sending)
{
    const struct comm_state *state = request->state;
    const int64_t *starts = sending ? exchange->send_starts : exchange->receive_starts;
    /* Each rank begins with its neighbour, so that they do not all write to rank 0 at once. */
    for (int step = 1; step < state->size; step++) {
        const int rank = (state->rank + step) % state->size;
        const int64_t at = starts[rank] * exchange->item_bytes, end = starts[rank + 1] * exchange->item_bytes;
        if (end > at)
            transport_start_message(request,
                                    &(struct message){exchange->channel, rank, 0, end - at,
                                                      sending ? (const char *)exchange->send + at : NULL,
                                                      sending ? NULL : (char *)exchange->receive + at});
    }
}

void transport_start_exchange(struct comm_request *request, const struct exchange *exchange)
{
    start_pieces(request, exchange, false);
    start_pieces(request, exchange, true);
}

bool transport_test(struct comm_request *request)
{
    int done = false;
    const int error = MPI_Testall(request->count, request->parts, &done, MPI_STATUSES_IGNORE);
    note(request->state, error);
    if (!done && error == MPI_SUCCESS)
        return false;
    request->count = 0;
    return true;
}

void transport_abandon(struct comm_request *request, void *memory)
{
    for (int i = 0; i < request->count; i++)
        if (request->parts[i] != MPI_REQUEST_NULL)
            MPI_Cancel(&request->parts[i]);
    request->memory = memory;
    request->next_abandoned = request->state->abandoned;
    request->state->abandoned = request;
}
