/* The runtime object: its life cycle, and what it knows of its workers and ranks. */
#include "state.h"

#include "start.h"

#include <stdlib.h>

static atomic_bool started_by_yoke;

/* StarPU's idle workers spin, and would keep a shared core from the one that has work. */
static unsigned yield_core(void *unused)
{
    (void)unused;
    sched_yield();
    return true;
}

static yoke_status start(yoke_runtime *runtime, const yoke_runtime_options *options,
                         const struct device_choice *devices, struct node_share *share)
{
    char thread_name[16];
    pthread_getname_np(runtime->caller, thread_name, sizeof thread_name);
    thread_state_save(&runtime->as_host);
    signals_save(&runtime->host_handlers);
    fesetenv(FE_DFL_ENV);
    const yoke_status status = start_starpu(options, devices, share, &runtime->driver);
    thread_state_save(&runtime->as_worker);
    thread_state_restore(&runtime->as_host);
    signals_take_back(&runtime->host_handlers);
    pthread_setname_np(runtime->caller, thread_name);
    YOKE_TRY(status);
    runtime->caller_works = starpu_cpu_worker_get_count() > 0;
    runtime->crowded = share->crowded || (int)starpu_worker_get_count() > share->cores;
    if (runtime->crowded)
        runtime->yield_hook = starpu_progression_hook_register(yield_core, NULL);
    starpu_pause();
    started_by_yoke = true;
    return YOKE_OK;
}

static void list_workers(yoke_runtime *runtime, const struct device_choice *devices)
{
    for (int kind = 0; kind < YOKE_DEVICE_KINDS; kind++)
        for (int id = 0; devices->wanted[kind] && id < (int)starpu_worker_get_count(); id++) {
            if (worker_device(id) != (yoke_device)kind)
                continue;
            yoke_worker *worker = &runtime->workers[runtime->worker_count];
            *worker = (yoke_worker){kind, .emulated = kind == YOKE_OPENCL && opencl_worker_is_cpu(id)};
            starpu_worker_get_name(id, worker->name, sizeof worker->name);
            runtime->worker_ids[runtime->worker_count++] = id;
            runtime->where |= device_where(kind);
        }
}

static yoke_status check_options(const yoke_runtime_options *options)
{
    if (started_by_yoke)
        return YOKE_FAIL(YOKE_ERROR_INPUT,
                         "this process already has a Yoke runtime: share it, or destroy it");
    if (options->cores < 0 || options->cores > STARPU_MAXCPUS)
        return YOKE_FAIL(YOKE_ERROR_INPUT, "%d cores were asked for, but this StarPU takes 1 to %d",
                         options->cores, STARPU_MAXCPUS);
    if (options->trace_directory && starpu_is_initialized())
        return YOKE_FAIL(YOKE_ERROR_INPUT, "StarPU is already running, so it is too late to record a trace: "
                                           "call yoke_recording_start before starting it");
    return YOKE_OK;
}

static yoke_status start_recording(const yoke_runtime_options *options, const struct comm *comm,
                                   yoke_recording **recording)
{
    if (!options->trace_directory)
        return YOKE_OK;
    return comm->state ? recording_start(options->trace_directory, comm->rank, comm->size, recording)
                       : yoke_recording_start(options->trace_directory, recording);
}

/* This rank's part. Once StarPU runs it sets `created`, even if it then fails. */
static yoke_status create(const yoke_runtime_options *options, struct comm *comm, yoke_runtime **created)
{
    YOKE_TRY(check_options(options));
    struct device_choice devices;
    YOKE_TRY(devices_choose(options->devices, &devices));
    struct node_share share;
    YOKE_TRY(node_share_find(comm, &devices, &share));

    yoke_runtime *runtime = malloc(sizeof *runtime);
    if (!runtime)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "no memory for the runtime");
    *runtime = (yoke_runtime){.attached = starpu_is_initialized(),
                              .caller = pthread_self(),
                              .holders = 1,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .all_finished = PTHREAD_COND_INITIALIZER};
    yoke_status status = start_recording(options, comm, &runtime->recording);
    if (status == YOKE_OK && !runtime->attached)
        status = start(runtime, options, &devices, &share);
    if (status != YOKE_OK) {
        yoke_recording_discard(runtime->recording);
        free(runtime);
        return status;
    }
    *created = runtime;
    list_workers(runtime, &devices);
    runtime->borrowed = share.borrowed;
    return devices_check_present(&devices, runtime->where | share.borrowed);
}

/* Follows yoke_runtime_begin. */
static void stop(yoke_runtime *runtime)
{
    runtime_await(runtime);
    if (runtime->service)
        runtime->service->destroy(runtime->service);
    runtime->service = NULL;
    if (runtime->attached)
        return;
    yoke_wait(runtime);
    if (runtime->crowded)
        starpu_progression_hook_deregister(runtime->yield_hook);
    stop_starpu(&runtime->driver);
    thread_state_restore(&runtime->as_host);
    started_by_yoke = false;
}

static void work_while_waiting(void *context)
{
    yoke_runtime *runtime = context;
    if (runtime->attached || runtime->depth > 0)
        runtime_take_turn(runtime);
    else
        sched_yield();
}

yoke_status yoke_runtime_create(const yoke_runtime_options *options, yoke_runtime **created)
{
    *created = NULL;
    const yoke_runtime_options defaults = {0};
    options = options ? options : &defaults;
    struct comm comm;
    YOKE_TRY(comm_open(&comm, options->communicator, options->join_launcher));
    yoke_runtime *runtime = NULL;
    const yoke_status status = comm_finish(&comm, create(options, &comm, &runtime));
    if (runtime && status == YOKE_OK) {
        if (comm.size > 1)
            recording_mark_meeting(runtime->recording);
        runtime->comm = comm;
        runtime->comm.while_waiting = work_while_waiting;
        runtime->comm.waiting_context = runtime;
        *created = runtime;
        return YOKE_OK;
    }
    if (runtime) {
        yoke_runtime_begin(runtime);
        stop(runtime);
        yoke_recording_discard(runtime->recording);
        free(runtime);
    }
    comm_close(&comm);
    return status;
}

yoke_runtime *runtime_hold(yoke_runtime *runtime)
{
    runtime->holders++;
    return runtime;
}

void runtime_release(yoke_runtime *runtime)
{
    if (runtime && --runtime->holders == 0)
        free(runtime);
}

void runtime_add_tenant(yoke_runtime *runtime, struct runtime_tenant *tenant)
{
    LIST_INSERT_HEAD(&runtime->tenants, tenant, link);
}

void runtime_remove_tenant(struct runtime_tenant *tenant)
{
    LIST_REMOVE(tenant, link);
}

yoke_status yoke_runtime_destroy(yoke_runtime *runtime)
{
    if (!runtime)
        return YOKE_OK;
    YOKE_TRY(yoke_runtime_begin(runtime));
    while (!LIST_EMPTY(&runtime->tenants))
        LIST_FIRST(&runtime->tenants)->evict(LIST_FIRST(&runtime->tenants)->context);
    stop(runtime);
    struct comm *comm = &runtime->comm;
    comm->while_waiting = NULL;
    comm_await_closing(comm);
    const yoke_status status = comm_finish(comm, yoke_recording_finish(runtime->recording));
    comm_close(comm);
    runtime->is_destroyed = true;
    runtime_release(runtime);
    return status;
}

const char *yoke_runtime_scheduler(const yoke_runtime *runtime)
{
    (void)runtime;
    const char *name = starpu_sched_get_sched_policy()->policy_name;
    return name ? name : "unnamed";
}

const yoke_worker *yoke_runtime_workers(const yoke_runtime *runtime, int *count)
{
    *count = runtime->worker_count;
    return runtime->workers;
}

int yoke_runtime_rank(const yoke_runtime *runtime, int *ranks)
{
    if (ranks)
        *ranks = runtime->comm.size;
    return runtime->comm.rank;
}

yoke_status yoke_runtime_agree(yoke_runtime *runtime, yoke_status status)
{
    YOKE_TRY(runtime_check_alive(runtime));
    return comm_finish(&runtime->comm, status);
}

yoke_status yoke_runtime_broadcast(yoke_runtime *runtime, double *values, int count)
{
    for (int i = 0; i < count && runtime->comm.rank != 0; i++)
        values[i] = 0;
    return yoke_runtime_sum(runtime, values, count);
}

yoke_status yoke_runtime_sum(yoke_runtime *runtime, double *values, int count)
{
    return comm_finish(&runtime->comm, comm_reduce(&runtime->comm, values, count, YOKE_SUM));
}

uint32_t runtime_where(const yoke_runtime *runtime)
{
    return runtime->where;
}

uint32_t runtime_borrowed(const yoke_runtime *runtime)
{
    return runtime->borrowed;
}

double runtime_own_alpha(const yoke_runtime *runtime, double alpha)
{
    return runtime->borrowed && runtime->where == STARPU_CPU && alpha >= 0 && alpha < 1 ? 1 : alpha;
}

bool runtime_is_traced(const yoke_runtime *runtime)
{
    return runtime->recording;
}

int runtime_worker_id(const yoke_runtime *runtime, int index)
{
    return runtime->worker_ids[index];
}

const char *yoke_version(void)
{
    return PACKAGE_VERSION;
}

struct comm *runtime_comm(yoke_runtime *runtime)
{
    return &runtime->comm;
}
