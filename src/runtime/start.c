/* Starts StarPU with the chosen devices and policy, and with CPU worker 0 left to the calling thread. */
#include "start.h"

#include "environment.h"
#include "home.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *yoke_sched_lib(void)
{
    static _Thread_local char path[PATH_MAX];
    Dl_info library;
    return dladdr(starpu_get_sched_lib_policy, &library) && realpath(library.dli_fname, path) ? path : "";
}

static const char *nonempty_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static yoke_status unknown_policy(const char *name)
{
    yoke_error_set("unknown scheduler '%s': Yoke has hybrid-alpha, hybrid-tabu and hybrid-fuse; StarPU has",
                   name);
    struct starpu_sched_policy **stock = starpu_sched_get_predefined_policies();
    for (int i = 0; stock[i]; i++)
        yoke_error_set("%s%s %s", yoke_error_message(), i ? "," : "", stock[i]->policy_name);
    return YOKE_ERROR_INPUT;
}

/* StarPU would only warn of an unknown name, and run another policy. */
yoke_status yoke_scheduler_find(const char *name, bool *in_plugin)
{
    *in_plugin = starpu_get_sched_lib_policy(name);
    for (struct starpu_sched_policy **own = starpu_get_sched_lib_policies(); !*in_plugin && *own; own++)
        if (strcmp((*own)->policy_name, name) == 0)
            return YOKE_ERROR_SYSTEM; /* it declined, and has left the reason */
    for (struct starpu_sched_policy **stock = starpu_sched_get_predefined_policies(); *stock; stock++)
        if (strcmp((*stock)->policy_name, name) == 0)
            return YOKE_OK;
    const char *plugin = nonempty_variable("STARPU_SCHED_LIB");
    const bool another_plugin = plugin && !strstr(plugin, "libyoke-sched");
    return *in_plugin || another_plugin ? YOKE_OK : unknown_policy(name);
}

static yoke_status choose_policy(const char *name, struct environment *changes)
{
    bool in_plugin;
    YOKE_TRY(yoke_scheduler_find(name, &in_plugin));
    environment_set(changes, "STARPU_SCHED", name);
    if (in_plugin)
        environment_set(changes, "STARPU_SCHED_LIB", yoke_sched_lib());
    return YOKE_OK;
}

static void choose_workers(const struct device_choice *devices, int cores, struct starpu_conf *conf,
                           struct environment *changes)
{
    int *const counts[YOKE_DEVICE_KINDS] = {
        [YOKE_CPU] = &conf->ncpus, [YOKE_CUDA] = &conf->ncuda, [YOKE_OPENCL] = &conf->nopencl};
    for (int kind = 0; kind < YOKE_DEVICE_KINDS; kind++)
        if (!devices->wanted[kind])
            *counts[kind] = 0;
        else if (devices->named && *counts[kind] == 0)
            *counts[kind] = -1;
    if (cores > 0 && devices->wanted[YOKE_CPU])
        conf->ncpus = cores;
    conf->nhip = 0;

    environment_default(changes, "POCL_SIGFPE_HANDLER", "0");
    if (devices->wanted[YOKE_CPU])
        environment_default(changes, "POCL_MAX_PTHREAD_COUNT", "1");
    /* StarPU lists OpenCL devices once per process, and calibrates again whenever their number changes. So
     * a CPU's OpenCL driver is always listed, and gets a worker only when asked for. */
    if (!getenv("STARPU_OPENCL_ON_CPUS") && !getenv("STARPU_OPENCL_ONLY_ON_CPUS") && YOKE_WITH_OPENCL &&
        !opencl_accelerator_exists()) {
        environment_set(changes, "STARPU_OPENCL_ON_CPUS", "1");
        if (!devices->named)
            conf->nopencl = 0;
    }
}

static yoke_status initialise(struct starpu_conf *conf, struct starpu_driver *caller)
{
    int lock;
    YOKE_TRY(home_lock(&lock));
    const int error = starpu_init(conf);
    home_unlock(lock);
    /* With no worker at all, the caller's check names the device that is missing. */
    if (error == -ENODEV)
        return YOKE_OK;
    if (error)
        return YOKE_FAIL(YOKE_ERROR_SYSTEM, "StarPU did not start: %s", strerror(-error));
    if (starpu_cpu_worker_get_count() > 0)
        starpu_driver_init(caller);
    return YOKE_OK;
}

void stop_starpu(struct starpu_driver *caller)
{
    if (starpu_cpu_worker_get_count() > 0)
        starpu_driver_deinit(caller);
    starpu_shutdown();
}

static yoke_status start(const yoke_runtime_options *options, const struct device_choice *devices,
                         struct node_share *share, const char *policy, struct starpu_driver *caller,
                         struct environment *changes)
{
    YOKE_TRY(choose_policy(policy, changes));
    environment_default(changes, "STARPU_SILENT", "1");

    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.precedence_over_environment_variables = 1;
    conf.catch_signals = 0;
    *caller = (struct starpu_driver){.type = STARPU_CPU_WORKER, .id.cpu_id = 0};
    conf.not_launched_drivers = caller;
    conf.n_not_launched_drivers = 1;
    choose_workers(devices, options->cores, &conf, changes);
    node_share_apply(share, &conf);
    YOKE_TRY(initialise(&conf, caller));
    if (!starpu_is_initialized())
        return devices_check_present(devices, 0);

    /* The accelerators' drivers took every core; the caller has one all the same. */
    if (conf.ncpus < 0 && starpu_cpu_worker_get_count() == 0) {
        stop_starpu(caller);
        conf.ncpus = 1;
        conf.reserve_ncpus = 0;
        YOKE_TRY(initialise(&conf, caller));
    }
    const char *running = starpu_sched_get_sched_policy()->policy_name;
    if (running && strcmp(running, policy) == 0)
        return YOKE_OK;
    stop_starpu(caller);
    return unknown_policy(policy);
}

yoke_status start_starpu(const yoke_runtime_options *options, const struct device_choice *devices,
                         struct node_share *share, struct starpu_driver *caller)
{
    const char *variable = nonempty_variable("STARPU_SCHED");
    char policy[128];
    snprintf(policy, sizeof policy, "%s",
             variable             ? variable
             : options->scheduler ? options->scheduler
                                  : "hybrid-alpha");
    struct environment changes = {0};
    const yoke_status status = start(options, devices, share, policy, caller, &changes);
    environment_restore(&changes);
    return status;
}
