/* The messages that comm.c builds on. Only opening and closing are called when there is one rank. */
#ifndef YOKE_SRC_TRANSPORT_H
#define YOKE_SRC_TRANSPORT_H

#include "comm.h"

/* Operations keep their order within a channel only, so blocking calls cannot be taken for non-blocking ones
 * that another rank started sooner or later. */
enum channel { BLOCKING, NON_BLOCKING, SAME_NODE, CHANNELS };

/* Sets the ranks, sizes and state of `comm`, unless this process is to work alone. */
yoke_status transport_open(struct comm *comm, const void *communicator, bool join_launcher);
void transport_close(struct comm *comm);
/* Reports, once, a failure of MPI itself in any call below. */
yoke_status transport_status(struct comm *comm);

enum operation {
    REDUCE,    /* `count` doubles, in place */
    GATHER,    /* `count` bytes from each rank, which has put its own in their place */
    BROADCAST, /* `count` bytes from `root` */
    TRANSPOSE  /* `count` bytes for each rank, replaced by those from it */
};

struct collective {
    enum operation operation;
    enum channel channel;
    void *data;
    int count, root;
    yoke_reduction reduction;
};

/* Rank r's items are starts[r] .. starts[r + 1] - 1. This rank's own are left to the caller. */
struct exchange {
    enum channel channel;
    size_t item_bytes;
    const void *send;
    void *receive;
    const int64_t *send_starts, *receive_starts;
};

/* One of `send` and `receive` is NULL. */
struct message {
    enum channel channel;
    int rank, tag;
    int64_t bytes;
    const void *send;
    void *receive;
};

/* Making a request may fail, with NULL, and starting it cannot; so ranks can agree in between. */
struct comm_request *transport_request(struct comm *comm, const struct exchange *exchange_or_null);
struct comm_request *transport_batch(struct comm *comm, int messages, int64_t largest_bytes);
/* For one collective at a time. It needs no memory, and is never freed. */
struct comm_request *transport_spare_request(struct comm *comm);
void transport_start_collective(struct comm_request *request, const struct collective *collective);
void transport_start_exchange(struct comm_request *request, const struct exchange *exchange);
void transport_start_message(struct comm_request *request, const struct message *message);
/* A request that has ended may be started again. */
bool transport_test(struct comm_request *request);
/* Cancels what it can, and owns both from then on. */
void transport_abandon(struct comm_request *request, void *memory);

#endif
