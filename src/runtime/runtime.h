/* What the workloads use of the runtime: its workers, and submitting and awaiting their own tasks. */
#ifndef YOKE_SRC_RUNTIME_H
#define YOKE_SRC_RUNTIME_H

#include <yoke/runtime.h>

#include <starpu.h>

/* StarPU's `where` mask for the kinds of worker in use. */
uint32_t runtime_where(const yoke_runtime *runtime);
/* StarPU's id of entry `index` in yoke_runtime_workers. */
int runtime_worker_id(const yoke_runtime *runtime, int index);

/* Both go between yoke_runtime_begin and _end. The task's callback is the runtime's; a refused task is
 * destroyed. Awaiting leaves out the program's tasks, which may depend on what it does next. */
yoke_status runtime_submit(yoke_runtime *runtime, struct starpu_task *task);
void runtime_await(yoke_runtime *runtime);

#endif
