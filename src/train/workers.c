/* Work that each of a network's workers must do itself: setting up, copying home and tidying up. */
#include "network.h"

struct chores {
    struct crew *crew;
    chore *run;
    void *context;
    struct failure failure;
};

static void run_chore(void *buffers[], void *argument)
{
    (void)buffers;
    struct chores *chores = argument;
    failure_record(&chores->failure, chores->run(chores->crew, starpu_worker_get_id(), chores->context));
    failure_record(&chores->failure, device_wait(chores->crew->workers[starpu_worker_get_id()].accelerator));
}

static struct starpu_codelet chore_codelet = {
    .name = "device_chore", .color = 0x9e9e9e, .cuda_funcs = {run_chore}, .opencl_funcs = {run_chore}};

/* A device is reached from its own thread, so these tasks, unlike those of a step, are pinned. */
yoke_status on_each_worker(yoke_network *network, chore *run, void *context)
{
    struct chores chores = {.crew = &network->crew, .run = run, .context = context};
    for (int id = 0; id <= STAND_IN; id++) {
        const struct conv_worker *worker = &network->crew.workers[id];
        if (worker->backend && worker->place == HOST) {
            failure_record(&chores.failure, run(&network->crew, id, context));
        } else if (worker->backend) {
            struct starpu_task *task = starpu_task_create();
            task->cl = &chore_codelet;
            task->cl_arg = &chores;
            task->execute_on_a_specific_worker = true;
            task->workerid = id;
            failure_record(&chores.failure, runtime_submit(network->runtime, task));
        }
    }
    runtime_await(network->runtime);
    return failure_report(&chores.failure);
}

static yoke_status download_mirrors(struct crew *crew, int id, void *context)
{
    const int place = crew->workers[id].place;
    for (struct mirror *const *mirror = context; place != HOST && *mirror; mirror++)
        YOKE_TRY(mirror_download(*mirror, place, crew->workers[id].accelerator));
    return YOKE_OK;
}

yoke_status network_fetch(yoke_network *network, struct mirror *const *mirrors)
{
    for (struct mirror *const *mirror = mirrors; *mirror; mirror++)
        if (!(*mirror)->is_current[HOST])
            return on_each_worker(network, download_mirrors, (void *)mirrors);
    return YOKE_OK;
}

yoke_status network_fetch_parameters(yoke_network *network)
{
    return network_fetch(network, (struct mirror *[]){&network->crew.parameters.now, NULL});
}

static yoke_status release_mirrors(struct crew *crew, int id, void *context)
{
    const struct conv_worker *worker = &crew->workers[id];
    for (struct mirror *const *mirror = context; *mirror; mirror++)
        buffer_free(worker->accelerator, &(*mirror)->copies[worker->place]);
    return YOKE_OK;
}

void network_release(yoke_network *network, struct mirror *const *mirrors)
{
    on_each_worker(network, release_mirrors, (void *)mirrors);
}
