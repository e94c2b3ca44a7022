/* Checks the StarPU that loaded the plugin against the one that it was built for. */
#ifndef YOKE_SCHEDULERS_HOST_H
#define YOKE_SCHEDULERS_HOST_H

#include <yoke/status.h>

#include <starpu_config.h>

#include <stdbool.h>

#ifdef STARPU_SIMGRID
enum { host_is_simulated = true };
#else
enum { host_is_simulated = false };
#endif

yoke_status host_check(void);

bool host_workers_may_sleep(void);

#endif
