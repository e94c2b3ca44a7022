/* comm.h for a build without MPI, which has one rank. */
#include "comm.h"

#include <string.h>

yoke_status comm_finish(struct comm *comm, yoke_status status)
{
    (void)comm;
    return status;
}

yoke_status comm_reduce(struct comm *comm, double *values, int count, yoke_reduction reduction)
{
    (void)comm, (void)values, (void)count, (void)reduction;
    return YOKE_OK;
}

yoke_status comm_gather_all(struct comm *comm, int64_t mine, int64_t *all)
{
    (void)comm;
    all[0] = mine;
    return YOKE_OK;
}

yoke_status comm_all_to_all(struct comm *comm, size_t item_bytes, const void *send,
                            const int64_t *send_starts, void *receive, const int64_t *receive_starts)
{
    (void)comm;
    if (send_starts[1] > send_starts[0])
        memcpy((char *)receive + receive_starts[0] * item_bytes,
               (const char *)send + send_starts[0] * item_bytes,
               (send_starts[1] - send_starts[0]) * item_bytes);
    return YOKE_OK;
}

yoke_status comm_swap_starts(struct comm *comm, const int64_t *send_starts, int64_t *receive_starts)
{
    (void)comm;
    receive_starts[0] = 0;
    receive_starts[1] = send_starts[1] - send_starts[0];
    return YOKE_OK;
}

struct comm_request *comm_start_reduce(struct comm *comm, double *values, int count, yoke_reduction reduction)
{
    (void)comm, (void)values, (void)count, (void)reduction;
    return NULL;
}

struct comm_request *comm_start_exchange(struct comm *comm, const double *send, const int64_t *send_starts,
                                         double *receive, const int64_t *receive_starts)
{
    (void)comm, (void)send, (void)send_starts, (void)receive, (void)receive_starts;
    return NULL;
}

bool comm_test(struct comm_request *request)
{
    (void)request;
    return true;
}
