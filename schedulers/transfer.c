/* Where a task's data is, and what moving it costs. */
#include "schedulers/transfer.h"

#include "schedulers/engine.h"

#include <math.h>

/* A copy that is only read serves later tasks too; one that is written will have to move again. */
static const double written_weight = 2;

static bool is_valid_on(starpu_data_handle_t handle, int device)
{
    int is_valid;
    starpu_data_query_status(handle, (int)engine.machine.devices[device].node, NULL, &is_valid, NULL);
    return is_valid;
}

bool inputs_have_arrived(struct starpu_task *task, int device)
{
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++)
        if ((STARPU_TASK_GET_MODE(task, i) & STARPU_R) &&
            !is_valid_on(STARPU_TASK_GET_HANDLE(task, i), device))
            return false;
    return true;
}

static double move_seconds(starpu_data_handle_t handle, unsigned to)
{
    for (int source = 0; source < engine.machine.count; source++)
        if (is_valid_on(handle, source)) {
            const unsigned from = engine.machine.devices[source].node;
            const double microseconds = starpu_transfer_latency(from, to) +
                                        starpu_data_get_size(handle) / starpu_transfer_bandwidth(from, to);
            return isfinite(microseconds) ? 1e-6 * microseconds : 0;
        }
    return 0;
}

/* StarPU's own estimate takes each handle's lock, which must not be done under ours. */
double transfer_seconds(struct starpu_task *task, int device)
{
    const unsigned node = engine.machine.devices[device].node;
    double seconds = 0;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++) {
        starpu_data_handle_t handle = STARPU_TASK_GET_HANDLE(task, i);
        const enum starpu_data_access_mode mode = STARPU_TASK_GET_MODE(task, i);
        if ((mode & STARPU_R) && !starpu_data_is_on_node(handle, node))
            seconds += move_seconds(handle, node) * (mode & STARPU_W ? written_weight : 1);
    }
    return seconds;
}
