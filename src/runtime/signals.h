/* Takes back the signal handlers that an OpenCL driver's compiler installs over the host's. */
#ifndef YOKE_SRC_SIGNALS_H
#define YOKE_SRC_SIGNALS_H

#include <signal.h>

#define STANDARD_SIGNALS 32

struct signal_handlers {
    struct sigaction actions[STANDARD_SIGNALS];
};

void signals_save(struct signal_handlers *handlers);
void signals_take_back(const struct signal_handlers *handlers);

#endif
