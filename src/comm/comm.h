/* Messages between ranks, all from the calling thread. Without MPI there is one rank, and all this still
 * works.
 *
 * A rank that fails on its own must not leave the others waiting. So each blocking call starts by asking
 * whether any rank has failed, and a public call ends with comm_finish, which answers that question. So
 * public calls must not nest: a rank that failed sooner would answer the inner one and miss the outer. */
#ifndef YOKE_SRC_COMM_H
#define YOKE_SRC_COMM_H

#include <yoke/kernel.h>
#include <yoke/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct comm {
    int rank, size;
    int node_rank, node_size; /* among the ranks that share this one's memory */
    int node_leader;          /* the lowest rank of those */
    bool failure_shared;      /* the current public call has failed, and all ranks know */
    struct {
        yoke_status status;
        char message[2048];
    } failure;
    /* Blocking calls repeat this, as other ranks may first need this one's tasks and messages. NULL: yield.
     */
    void (*while_waiting)(void *context);
    void *waiting_context;
    int64_t occasion; /* of the current comm_meet_for or comm_gather_for; else 0 */
    int tags_made;
    struct comm_state *state;
};

/* The arguments are those of yoke_runtime_options. All ranks call both. */
yoke_status comm_open(struct comm *comm, const void *communicator, bool join_launcher);
/* Returns once all ranks are here. Meanwhile the blocking calls of the others fail, rather than hang. */
void comm_await_closing(struct comm *comm);
void comm_close(struct comm *comm);

/* Gives every rank the status and message of the lowest rank that failed. */
yoke_status comm_finish(struct comm *comm, yoke_status status);
/* The same, and all fail unless all are here for the same occasion, a number above 0. Ranks do this before
 * they wait for messages from each other, to be sure that those will come. */
yoke_status comm_meet_for(struct comm *comm, int64_t occasion, yoke_status status);
/* A blocking call that only asks whether any rank has failed. */
yoke_status comm_check(struct comm *comm);
/* What a rank does each time that it finds its messages unfinished. */
void comm_idle(struct comm *comm);
/* Reports, once and on this rank only, a failure of MPI itself. */
yoke_status comm_transport_status(struct comm *comm);

/* In place. Every rank gets the same bits. */
yoke_status comm_reduce(struct comm *comm, double *values, int count, yoke_reduction reduction);
/* all[rank] = that rank's `mine`. */
yoke_status comm_gather_all(struct comm *comm, int64_t mine, int64_t *all);
/* The same for `bytes` from each rank. */
yoke_status comm_gather(struct comm *comm, const void *mine, int bytes, void *all);
/* The same, and all fail unless all are here for the same occasion, as in comm_meet_for. */
yoke_status comm_gather_for(struct comm *comm, int64_t occasion, const void *mine, int bytes, void *all);
/* comm_gather among the ranks of each node, by node_rank. */
yoke_status comm_gather_node(struct comm *comm, const void *mine, int bytes, void *all);
/* Rank r gets items send_starts[r] .. send_starts[r + 1] - 1, and what it sends arrives likewise. */
yoke_status comm_all_to_all(struct comm *comm, size_t item_bytes, const void *send,
                            const int64_t *send_starts, void *receive, const int64_t *receive_starts);
/* Finds receive_starts from the other ranks' send_starts. */
yoke_status comm_swap_starts(struct comm *comm, const int64_t *send_starts, int64_t *receive_starts);

/* Non-blocking forms, for more than one rank. All ranks start them in the same order. The arrays must last
 * until comm_test returns true, which also frees the request. NULL means that there was no memory. */
struct comm_request;
struct comm_request *comm_start_reduce(struct comm *comm, double *values, int count,
                                       yoke_reduction reduction);
/* Only ranks that have items for each other exchange messages. */
struct comm_request *comm_start_exchange(struct comm *comm, const double *send, const int64_t *send_starts,
                                         double *receive, const int64_t *receive_starts);
bool comm_test(struct comm_request *request);

/* Messages between two ranks. Those with one tag arrive in the order in which they were started, and both
 * sides give the same size; an empty one is not sent. All ranks make their tags in the same order. */
int comm_make_tag(struct comm *comm);
/* A request that is used again and again, so that starting a message cannot fail. At one time it holds up to
 * `messages` of up to `largest_bytes` each. NULL means that there was no memory. */
struct comm_request *comm_batch_create(struct comm *comm, int messages, int64_t largest_bytes);
void comm_batch_send(struct comm_request *batch, int rank, int tag, const void *data, int64_t bytes);
void comm_batch_receive(struct comm_request *batch, int rank, int tag, void *data, int64_t bytes);
/* Whether all its messages have ended, in which case it is empty again. */
bool comm_batch_test(struct comm_request *batch);

/* Frees a batch, which may be NULL, and the block of `memory` that its messages use. If the other side failed
 * and they have not ended, that is put off, and the tag is of no more use. */
void comm_release(struct comm_request *batch, void *memory);

#endif
