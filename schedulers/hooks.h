/* The functions through which StarPU drives a policy. All three policies share them. */
#ifndef YOKE_SCHEDULERS_HOOKS_H
#define YOKE_SCHEDULERS_HOOKS_H

#include "schedulers/engine.h"

void hooks_start(unsigned id, enum policy policy);
void hooks_stop(unsigned id);
void hooks_add_workers(unsigned id, int *workers, unsigned count);
void hooks_remove_workers(unsigned id, int *workers, unsigned count);
int hooks_push(struct starpu_task *task);
struct starpu_task *hooks_pop(unsigned id);
void hooks_before_task(struct starpu_task *task, unsigned id);
void hooks_after_task(struct starpu_task *task, unsigned id);

#endif
