/* A runtime on 1 to 4 ranks: joining, failing together, sharing the node, and traces. */
#include "tests/support/ranks.h"

#include <yoke/runtime.h>
#include <yoke/trace.h>

#include <starpu.h>

#include <sched.h>
#include <string.h>

static yoke_runtime *join(yoke_runtime_options options)
{
    yoke_runtime *runtime;
    options.join_launcher = true;
    assert_ok(yoke_runtime_create(&options, &runtime));
    return runtime;
}

static bool is_last(void)
{
    return test_rank() == test_ranks() - 1;
}

static void assert_place(const yoke_runtime *runtime, int rank, int ranks)
{
    int count;
    assert_int_equal(yoke_runtime_rank(runtime, &count), rank);
    assert_int_equal(count, ranks);
}

static void ranks_join_only_when_asked(void **state)
{
    (void)state;
    yoke_runtime *runtime = join((yoke_runtime_options){0});
    assert_place(runtime, test_rank(), test_ranks());
    assert_ok(yoke_runtime_destroy(runtime));
    assert_ok(yoke_runtime_create(NULL, &runtime));
    assert_place(runtime, 0, 1);
    assert_ok(yoke_runtime_destroy(runtime));
}

static void all_learn_of_one_ranks_failure(void **state)
{
    (void)state;
    yoke_runtime *runtime = join((yoke_runtime_options){0});
    const yoke_status status = is_last() ? YOKE_FAIL(YOKE_ERROR_SYSTEM, "disk full") : YOKE_OK;
    assert_fails(yoke_runtime_agree(runtime, status), YOKE_ERROR_SYSTEM, "disk full");
    assert_ok(yoke_runtime_agree(runtime, YOKE_OK));
    assert_ok(yoke_runtime_destroy(runtime));
}

static void creation_fails_on_all_ranks_or_none(void **state)
{
    (void)state;
    /* One is found before StarPU starts, and one while the others start it. */
    const yoke_runtime_options bad[] = {{.devices = "abacus"}, {.scheduler = "abacus"}};
    for (int i = 0; i < 2; i++) {
        yoke_runtime_options options = is_last() ? bad[i] : (yoke_runtime_options){0};
        options.join_launcher = true;
        yoke_runtime *runtime;
        assert_fails(yoke_runtime_create(&options, &runtime), YOKE_ERROR_INPUT, "abacus");
        assert_null(runtime);
        assert_false(starpu_is_initialized());
    }
    assert_ok(yoke_runtime_destroy(join((yoke_runtime_options){0})));
}

/* Each rank says what it has in a file, and all read the others'. */
static void swap_notes(const void *mine, size_t bytes, void *all)
{
    char name[32];
    snprintf(name, sizeof name, "note-%d", test_rank());
    write_file(name, mine, bytes);
    ranks_meet();
    for (int rank = 0; rank < test_ranks(); rank++) {
        snprintf(name, sizeof name, "note-%d", rank);
        char *note = read_file(name, NULL);
        memcpy((char *)all + rank * bytes, note, bytes);
        free(note);
    }
    ranks_meet();
}

static void run_on_worker(yoke_runtime *runtime, int worker, starpu_cpu_func_t function, void *argument)
{
    struct starpu_codelet codelet = {.name = "probe", .cpu_funcs = {function}};
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = argument;
    task->execute_on_a_specific_worker = 1;
    task->workerid = worker;
    assert_ok(yoke_runtime_begin(runtime));
    assert_int_equal(starpu_task_submit(task), 0);
    yoke_runtime_end(runtime);
}

static void add_own_cores(void *buffers[], void *cores)
{
    (void)buffers;
    cpu_set_t own;
    sched_getaffinity(0, sizeof own, &own);
    CPU_OR((cpu_set_t *)cores, (cpu_set_t *)cores, &own);
}

/* Checks that the workers stay in the thread's mask, and that the mask is as it was. */
static cpu_set_t cores_of_workers(bool together)
{
    cpu_set_t before, after, used = {0};
    sched_getaffinity(0, sizeof before, &before);
    yoke_runtime *runtime;
    assert_ok(yoke_runtime_create(&(yoke_runtime_options){"cpu", .join_launcher = together}, &runtime));
    const int workers = starpu_cpu_worker_get_count();
    for (int worker = 0; worker < workers; worker++)
        run_on_worker(runtime, worker, add_own_cores, &used);
    assert_ok(yoke_runtime_destroy(runtime));
    assert_int_equal(CPU_COUNT(&used), workers);
    sched_getaffinity(0, sizeof after, &after);
    CPU_OR(&after, &after, &used);
    assert_true(CPU_EQUAL(&before, &after));
    return used;
}

static void unbound_ranks_share_the_cores_out(void **state)
{
    (void)state;
    const cpu_set_t node = cores_of_workers(false), own = cores_of_workers(true);
    cpu_set_t all[4];
    swap_notes(&own, sizeof own, all);
    const int cores = CPU_COUNT(&node), ranks = test_ranks();
    for (int core = 0; core < CPU_SETSIZE; core++) {
        int users = 0;
        for (int rank = 0; rank < ranks; rank++)
            users += CPU_ISSET(core, &all[rank]) != 0;
        if (CPU_ISSET(core, &node))
            assert_in_range(users, 1, (ranks + cores - 1) / cores);
    }
}

static void ranks_bound_to_one_core_stay_on_it(void **state)
{
    (void)state;
    cpu_set_t before, only = {0};
    sched_getaffinity(0, sizeof before, &before);
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &before))
        last--;
    CPU_SET(last, &only);
    sched_setaffinity(0, sizeof only, &only);
    const cpu_set_t used = cores_of_workers(true);
    sched_setaffinity(0, sizeof before, &before);
    assert_true(CPU_EQUAL(&used, &only));
}

/* On this made-up machine, threads 0 and 1 are in different packages, with another thread between them. */
static void a_mask_with_a_gap_is_kept_to(void **state)
{
    (void)state;
    cpu_set_t before, pair = {0};
    sched_getaffinity(0, sizeof before, &before);
    if (!CPU_ISSET(0, &before) || !CPU_ISSET(1, &before))
        skip_because("a mask with a gap needs hardware threads 0 and 1");
    CPU_SET(0, &pair);
    CPU_SET(1, &pair);
    sched_setaffinity(0, sizeof pair, &pair);
    setenv("HWLOC_SYNTHETIC", "package:2 core:2 pu:1(indexes=0,2,1,3)", 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    setenv("STARPU_HOSTNAME", "made-up", 1);
    const cpu_set_t used = cores_of_workers(false);
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_THISSYSTEM");
    unsetenv("STARPU_HOSTNAME");
    sched_setaffinity(0, sizeof before, &before);
    assert_true(CPU_EQUAL(&used, &pair));
}

/* main gives PoCL two devices. */
static void ranks_share_the_devices_out(void **state)
{
    (void)state;
    yoke_runtime *runtime;
    yoke_runtime_options options = {.devices = "opencl"};
    const bool present = yoke_runtime_create(&options, &runtime) == YOKE_OK;
    const int devices = present ? starpu_opencl_worker_get_count() : 0;
    assert_ok(yoke_runtime_destroy(runtime));
    if (devices != 2)
        skip_because("sharing devices needs two OpenCL devices");

    runtime = join(options);
    int own = 0, all[4];
    for (unsigned worker = 0; worker < starpu_worker_get_count(); worker++)
        own |= 1 << starpu_worker_get_devid(worker);
    assert_ok(yoke_runtime_destroy(runtime));
    swap_notes(&own, sizeof own, all);
    const int expected[4][4] = {{3}, {1, 2}, {1, 1, 2}, {1, 1, 2, 2}};
    assert_memory_equal(all, expected[test_ranks() - 1], test_ranks() * sizeof own);
}

static void do_nothing(void *buffers[], void *argument)
{
    (void)buffers, (void)argument;
}

static void a_trace_has_every_rank_on_one_clock(void **state)
{
    (void)state;
    if (!YOKE_WITH_FXT)
        skip_because("StarPU was built without FxT");
    yoke_runtime *runtime = join((yoke_runtime_options){"cpu", .cores = 1, .trace_directory = "trace"});
    run_on_worker(runtime, 0, do_nothing, NULL);
    assert_ok(yoke_runtime_destroy(runtime));

    yoke_trace trace;
    assert_ok(yoke_trace_read("trace/paje.trace", &trace));
    assert_int_equal(trace.worker_count, test_ranks());
    assert_int_equal(trace.task_count, test_ranks());
    /* The ranks start StarPU in turn, so their own clocks disagree about when they met. */
    int meetings = 0;
    double met_seconds = 0;
    for (int i = 0; i < trace.event_count; i++)
        if (strstr(trace.events[i].text, "ranks_meet")) {
            met_seconds = meetings++ ? met_seconds : trace.events[i].seconds;
            assert_near(trace.events[i].seconds, met_seconds, 1e-8);
        }
    assert_int_equal(meetings, test_ranks() > 1 ? test_ranks() : 0);
    for (int i = 0; i < trace.task_count; i++)
        assert_true(trace.tasks[i].start_seconds >= met_seconds);
    yoke_trace_free(&trace);
}

static void ranks_may_attach_to_their_own_starpu(void **state)
{
    (void)state;
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.ncpus = 1;
    conf.ncuda = conf.nopencl = 0;
    for (int rank = 0; rank < test_ranks(); rank++) {
        if (rank == test_rank()) {
            assert_int_equal(starpu_init(&conf), 0);
            starpu_pause();
        }
        ranks_meet();
    }
    starpu_resume();
    yoke_runtime *runtime = join((yoke_runtime_options){0});
    assert_place(runtime, test_rank(), test_ranks());
    assert_ok(yoke_runtime_destroy(runtime));
    assert_true(starpu_is_initialized());
    starpu_shutdown();
}

#if YOKE_WITH_MPI
#include <mpi.h>

static void a_communicator_is_duplicated_and_keeps_its_failures(void **state)
{
    (void)state;
    MPI_Comm half = MPI_COMM_NULL;
    const yoke_runtime_options options = {.communicator = &half};
    yoke_runtime *runtime;
    assert_fails(yoke_runtime_create(&options, &runtime), YOKE_ERROR_INPUT,
                 test_ranks() == 1 ? "has not been initialised" : "MPI_COMM_NULL");
    if (test_ranks() == 1)
        return;
    const int parity = test_rank() % 2;
    MPI_Comm_split(MPI_COMM_WORLD, parity, 0, &half);
    assert_ok(yoke_runtime_create(&options, &runtime));
    MPI_Comm_free(&half);
    assert_place(runtime, test_rank() / 2, (test_ranks() + 1 - parity) / 2);
    const yoke_status status = test_rank() == 1 ? YOKE_FAIL(YOKE_ERROR_INPUT, "odd") : YOKE_OK;
    assert_int_equal(yoke_runtime_agree(runtime, status), parity ? YOKE_ERROR_INPUT : YOKE_OK);
    assert_ok(yoke_runtime_destroy(runtime));
}
#endif

int main(void)
{
    setenv("OMPI_MCA_hwloc_base_binding_policy", "none", 1);
    setenv("POCL_DEVICES", "pthread pthread", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_join_only_when_asked),
        cmocka_unit_test(all_learn_of_one_ranks_failure),
        cmocka_unit_test(creation_fails_on_all_ranks_or_none),
        cmocka_unit_test(unbound_ranks_share_the_cores_out),
        cmocka_unit_test(ranks_bound_to_one_core_stay_on_it),
        cmocka_unit_test(a_mask_with_a_gap_is_kept_to),
        cmocka_unit_test(ranks_share_the_devices_out),
        cmocka_unit_test(ranks_may_attach_to_their_own_starpu),
#if YOKE_WITH_MPI
        cmocka_unit_test(a_communicator_is_duplicated_and_keeps_its_failures),
#endif
        cmocka_unit_test(a_trace_has_every_rank_on_one_clock),
    };
    return run_on_ranks(tests, NULL, NULL, 1, 2, 3, 4);
}
