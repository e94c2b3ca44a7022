/* The transport of a build without MPI. It opens for one rank only, which sends nothing. */
#include "transport.h"

#include <yoke/runtime.h>

yoke_status transport_open(struct comm *comm, const void *communicator, bool join_launcher)
{
    (void)comm;
    int ranks;
    yoke_launcher_rank(&ranks);
    if (communicator || (join_launcher && ranks > 1))
        return YOKE_FAIL(YOKE_ERROR_INPUT, "this Yoke was built without MPI, so it runs as one process only");
    return YOKE_OK;
}

void transport_close(struct comm *comm)
{
    (void)comm;
}

yoke_status transport_status(struct comm *comm)
{
    (void)comm;
    return YOKE_OK;
}

struct comm_request *transport_request(struct comm *comm, const struct exchange *exchange)
{
    (void)comm, (void)exchange;
    return NULL;
}

struct comm_request *transport_batch(struct comm *comm, int messages, int64_t largest_bytes)
{
    (void)comm, (void)messages, (void)largest_bytes;
    return NULL;
}

struct comm_request *transport_spare_request(struct comm *comm)
{
    (void)comm;
    return NULL;
}

void transport_start_collective(struct comm_request *request, const struct collective *collective)
{
    (void)request, (void)collective;
}

void transport_start_exchange(struct comm_request *request, const struct exchange *exchange)
{
    (void)request, (void)exchange;
}

void transport_start_message(struct comm_request *request, const struct message *message)
{
    (void)request, (void)message;
}

void transport_abandon(struct comm_request *request, void *memory)
{
    (void)request, (void)memory;
}

bool transport_test(struct comm_request *request)
{
    (void)request;
    return true;
}
