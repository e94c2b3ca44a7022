/* Starts a real StarPU for the scheduler's tests. */
#include "tests/schedulers/fixture.h"

#include <stdio.h>
#include <unistd.h>

const char *const our_policies[3] = {"hybrid-alpha", "hybrid-tabu", "hybrid-fuse"};

static struct starpu_driver caller = {.type = STARPU_CPU_WORKER};
static bool caller_is_worker;

void start_starpu(struct setup setup)
{
    char plugin[4096];
    snprintf(plugin, sizeof plugin, "%s/.libs/libyoke-sched.so", getenv("YOKE_BUILD_DIR"));
    setenv("STARPU_SCHED_LIB", plugin, 1);
    setenv("STARPU_OPENCL_ON_CPUS", "1", 1);
    setenv("POCL_MAX_PTHREAD_COUNT", "1", 1);
    setenv("STARPU_WORKERS_NOBIND", "1", 1);
    setenv("STARPU_HOSTNAME", setup.opencl ? "with-opencl" : "cpus-only", 1);
    setenv("YOKE_SCHED_STATE", setup.keeps_state ? "" : "off", 1);

    struct starpu_conf conf;
    starpu_conf_init(&conf);
    starpu_conf_noworker(&conf);
    conf.sched_policy_name = setup.policy;
    conf.ncpus = setup.cpus;
    conf.nopencl = setup.opencl;
    conf.catch_signals = 0;
    conf.not_launched_drivers = &caller;
    conf.n_not_launched_drivers = setup.caller_is_cpu_0;
    const int result = starpu_init(&conf);
    if (setup.opencl && (result != 0 || starpu_opencl_worker_get_count() == 0))
        skip_because("there is no OpenCL device");
    assert_int_equal(result, 0);
    if ((caller_is_worker = setup.caller_is_cpu_0))
        assert_int_equal(starpu_driver_init(&caller), 0);
    assert_string_equal(starpu_sched_get_sched_policy()->policy_name, setup.policy);
    assert_int_equal(starpu_cpu_worker_get_count(), setup.cpus);
}

void drive_until_done(void)
{
    if (!caller_is_worker)
        starpu_task_wait_for_all();
    while (caller_is_worker && starpu_task_nsubmitted() > 0)
        starpu_driver_run_once(&caller);
}

void stop_starpu(void)
{
    drive_until_done();
    if (caller_is_worker)
        starpu_driver_deinit(&caller);
    caller_is_worker = false;
    starpu_shutdown();
}

int clean_up(void **state)
{
    (void)state;
    if (starpu_is_initialized())
        stop_starpu();
    unsetenv("YOKE_SCHED_ALPHA");
    unsetenv("YOKE_SCHED_REPORT");
    return 0;
}

void await_count(const _Atomic int *counter, int wanted)
{
    for (int waited = 0; *counter < wanted; waited++) {
        require(waited < 60000, "only %d of %d tasks ran", *counter, wanted);
        usleep(1000);
    }
}
