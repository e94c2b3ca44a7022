/* Checks an exchange's arguments, and that all ranks gave the same. */
#ifndef YOKE_SRC_EXCHANGE_AGREEMENT_H
#define YOKE_SRC_EXCHANGE_AGREEMENT_H

#include "src/comm/comm.h"

#include <yoke/exchange.h>

/* Part of a public call, which must end with comm_finish. */
yoke_status agree_on_exchange(struct comm *comm, const yoke_exchange_layer *layers, int64_t count,
                              const yoke_exchange_options *options);

#endif
