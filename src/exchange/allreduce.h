/* Non-blocking all-reduces of several arrays at once, by three routes that give the same bits.
 *
 * The ranks form a grid with short sides: 64 is 8 x 8, and up to 8 ranks are one row. Along each side in turn
 * they divide the values between them and add them up; then they hand the sums back the same way. So each
 * rank sends 2 (N - 1) / N of the bytes, for any N. An element's place in its own array decides which rank
 * owns it, and along a side the terms are added as a ring would, ending at the owner. Neither depends on what
 * else is in the message. */
#ifndef YOKE_SRC_EXCHANGE_ALLREDUCE_H
#define YOKE_SRC_EXCHANGE_ALLREDUCE_H

#include "arithmetic.h"

#include "src/comm/comm.h"

#include <yoke/exchange.h>

enum route {
    ROUTE_DIRECT, /* straight to the owners: two latencies for each side */
    ROUTE_RING,   /* from neighbour to neighbour: 2 (n - 1) latencies for a side of n */
    ROUTE_SERVER  /* through rank 0, which does all the adding */
};

struct allreduce;

/* For more than one rank, and messages of up to `capacity` values in up to `arrays` arrays. All-reduces that
 * share a tag must run one at a time. NULL means that there was no memory. */
struct allreduce *allreduce_create(struct comm *comm, int tag, enum route route,
                                   const struct arithmetic *arithmetic, int64_t capacity, int64_t arrays);
/* It may be unfinished, or NULL. */
void allreduce_destroy(struct allreduce *allreduce);

/* The list must last until the arrays hold their results. */
void allreduce_start(struct allreduce *allreduce, const yoke_exchange_layer *arrays, int64_t count);
/* Goes as far as it can without waiting, and returns whether the latest all-reduce, if any, has ended. */
bool allreduce_progress(struct allreduce *allreduce);

#endif
