/* The policy's side of yoke/gradients.h. */
#ifndef YOKE_SCHEDULERS_GRADIENTS_H
#define YOKE_SCHEDULERS_GRADIENTS_H

#include <yoke/gradients.h>

/* Whether any backward pass is being timed. The other two need the lock, and this does not. */
bool gradients_are_watched(void);

bool gradients_have_task(const struct starpu_task *task);
void gradients_end_task(const struct starpu_task *task, double now);

#endif
