/* Takes back the signal handlers that an OpenCL driver's compiler installs over the host's. */
#include "signals.h"

#include <dlfcn.h>
#include <string.h>

void signals_save(struct signal_handlers *handlers)
{
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        sigaction(number, NULL, &handlers->actions[number]);
}

/* LLVM installs them when it first compiles a kernel, and never again. Other changes are the host's own. */
void signals_take_back(const struct signal_handlers *handlers)
{
    for (int number = 1; number < STANDARD_SIGNALS; number++) {
        struct sigaction now;
        Dl_info owner;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != handlers->actions[number].sa_handler &&
            dladdr((void *)now.sa_handler, &owner) && strstr(owner.dli_fname, "LLVM"))
            sigaction(number, &handlers->actions[number], NULL);
    }
}
