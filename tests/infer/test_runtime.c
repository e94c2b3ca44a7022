/* The runtime is a good guest in its host: it idles between calls, and leaves the process as it found it. */
#include "cases.h"

#include <starpu.h>

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static void forecast_on(yoke_runtime *runtime, const char *name, int64_t samples)
{
    const struct test_case *test = find_case(name);
    yoke_model *model = load_model(runtime, test->model_path, NULL);
    check_forecast(model, test, samples);
    yoke_model_destroy(model);
}

struct host {
    cpu_set_t cores;
    char thread_name[16];
    void *handlers[32];
    int variables, traps;
};

static void observe(struct host *host)
{
    memset(host, 0, sizeof *host);
    sched_getaffinity(0, sizeof host->cores, &host->cores);
    pthread_getname_np(pthread_self(), host->thread_name, sizeof host->thread_name);
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        host->handlers[signal] = (void *)action.sa_handler;
    }
    for (char **variable = environ; *variable; variable++)
        host->variables += strncmp(*variable, "STARPU_", 7) == 0 || strncmp(*variable, "POCL_", 5) == 0;
    host->traps = fegetexcept();
}

static void the_host_keeps_its_affinity_name_handlers_and_variables(void **state)
{
    (void)state;
    struct host before, after;
    observe(&before);
    yoke_runtime *runtime = start_runtime(YOKE_WITH_OPENCL ? "cpu,opencl" : "cpu", NULL, 0);
    forecast_on(runtime, "odd", 100);
    observe(&after);
    assert_memory_equal(&before, &after, sizeof before);
    yoke_runtime_destroy(runtime);
    observe(&after);
    assert_memory_equal(&before, &after, sizeof before);
}

static void a_host_that_traps_invalid_operations_survives_an_infinity(void **state)
{
    (void)state;
    const struct test_case *test = find_case("odd");
    feenableexcept(FE_INVALID);
    const int traps = fegetexcept();
    yoke_runtime *runtime = start_runtime("cpu", NULL, 1);
    yoke_model *model = load_model(runtime, test->model_path, NULL);
    float input[5] = {INFINITY}, output[5];
    assert_ok(yoke_model_forecast(model, input, 1, 1, 1, output));
    assert_int_equal(fegetexcept(), traps);
    fedisableexcept(FE_INVALID);
    assert_true(isnan(output[0]));
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void workers_use_no_cpu_time_between_calls(void **state)
{
    (void)state;
    yoke_runtime *runtime = start_runtime("cpu", NULL, 3);
    forecast_on(runtime, "odd", 100);
    usleep(50000);
    const clock_t start = clock();
    usleep(300000);
    /* Spinning workers would use all of the 0.3 s, or more. */
    assert_true(clock() - start < CLOCKS_PER_SEC / 100);
    yoke_runtime_destroy(runtime);
}

static void workers_stay_inside_the_affinity_mask(void **state)
{
    (void)state;
    const struct command_result result = run_command("taskset -c %d yoke info --devices cpu", sched_getcpu());
    assert_contains(result.out, " 1 worker\n");
}

static atomic_int tasks_run;
static pthread_t last_thread;

static void note_thread(void *buffers[], void *argument)
{
    (void)buffers;
    (void)argument;
    last_thread = pthread_self();
    tasks_run++;
}

static struct starpu_codelet noting = {.cpu_funcs = {note_thread}};

static void the_caller_is_the_worker_that_runs_the_programs_own_tasks(void **state)
{
    (void)state;
    yoke_runtime *runtime = start_runtime("cpu", NULL, 1);
    assert_ok(yoke_runtime_begin(runtime));
    for (int i = 0; i < 10; i++)
        assert_int_equal(starpu_task_insert(&noting, 0), 0);
    bool done;
    assert_ok(yoke_test(runtime, &done));
    assert_false(done);
    assert_ok(yoke_wait(runtime));
    assert_int_equal(tasks_run, 10);
    assert_true(pthread_equal(last_thread, pthread_self()));
    assert_ok(yoke_test(runtime, &done));
    assert_true(done);
    yoke_runtime_end(runtime);
    yoke_runtime_destroy(runtime);
}

static yoke_status count_visit(void *visits, int64_t part)
{
    return ++((int *)visits)[part] < 3 ? YOKE_OK
                                       : YOKE_FAIL(YOKE_ERROR_INPUT, "part %d is worn out", (int)part);
}

static void a_parallel_loop_runs_each_part_once_and_passes_a_failure_on(void **state)
{
    (void)state;
    yoke_runtime *runtime = start_runtime("cpu", NULL, 0);
    int visits[1000] = {0};
    assert_ok(yoke_runtime_parallel(runtime, "visit", 1000, count_visit, visits));
    for (int part = 0; part < 1000; part++)
        assert_int_equal(visits[part], 1);
    visits[700] = 2;
    assert_int_equal(yoke_runtime_parallel(runtime, "visit", 1000, count_visit, visits), YOKE_ERROR_INPUT);
    assert_contains(yoke_error_message(), "part 700 is worn out");
    yoke_runtime_destroy(runtime);
}

static yoke_status mark_range(void *firsts, int64_t first, int64_t end)
{
    for (int64_t i = first; i < end; i++)
        ((int *)firsts)[i] += 1 + (int)first;
    return YOKE_OK;
}

static void ranges_cover_a_count_once_and_start_at_multiples_of_their_size(void **state)
{
    (void)state;
    yoke_runtime *runtime = start_runtime("cpu", NULL, 0);
    int firsts[1000] = {0};
    assert_ok(yoke_runtime_parallel_ranges(runtime, "mark", 0, 9, mark_range, firsts));
    assert_ok(yoke_runtime_parallel_ranges(runtime, "mark", 995, 9, mark_range, firsts));
    for (int i = 0; i < 1000; i++)
        assert_int_equal(firsts[i], i < 995 ? 1 + i - i % 9 : 0);
    assert_int_equal(yoke_runtime_parallel_ranges(runtime, "mark", 5, 0, mark_range, firsts),
                     YOKE_ERROR_INPUT);
    assert_contains(yoke_error_message(), "size is 0");
    yoke_runtime_destroy(runtime);
}

static void *wait_from_here(void *runtime)
{
    return yoke_wait(runtime) == YOKE_ERROR_INPUT ? strstr(yoke_error_message(), "the thread that created")
                                                  : NULL;
}

static void another_thread_or_a_second_runtime_is_refused(void **state)
{
    (void)state;
    yoke_runtime *runtime = start_runtime("cpu", NULL, 0), *second;
    assert_fails(yoke_runtime_create(NULL, &second), YOKE_ERROR_INPUT, "already has a Yoke runtime");
    pthread_t thread;
    void *message;
    pthread_create(&thread, NULL, wait_from_here, runtime);
    pthread_join(thread, &message);
    assert_non_null(message);
    yoke_runtime_destroy(runtime);
}

static void it_attaches_to_the_programs_starpu_and_leaves_it_running(void **state)
{
    (void)state;
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.sched_policy_name = "eager";
    conf.ncuda = conf.nopencl = 0;
    assert_int_equal(starpu_init(&conf), 0);
    /* A task of the program's that cannot run yet must not hold up a forecast. */
    struct starpu_task *blocked = starpu_task_create();
    blocked->cl = &noting;
    blocked->use_tag = 1;
    blocked->tag_id = 2;
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    tasks_run = 0;
    assert_int_equal(starpu_task_submit(blocked), 0);

    yoke_runtime *runtime = start_runtime("cpu", "eager", 0);
    forecast_on(runtime, "wide", 1);
    forecast_on(runtime, "odd", 1000);
    yoke_runtime_destroy(runtime);
    assert_int_equal(tasks_run, 0);
    starpu_tag_notify_from_apps(1);
    starpu_task_wait_for_all();
    assert_int_equal(tasks_run, 1);
    starpu_shutdown();
}

static void one_sample_keeps_every_core_busy(void **state)
{
    (void)state;
    const struct test_case *test = find_case("wide");
    yoke_runtime *runtime = start_runtime("cpu", NULL, 2);
    yoke_model *model = load_model(runtime, test->model_path, NULL);
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    int tasks[2] = {0};
    for (int call = 0; call < 2000 && (!tasks[0] || !tasks[1]); call++) {
        check_forecast(model, test, 1);
        for (int worker = 0; worker < 2; worker++) {
            struct starpu_profiling_worker_info since_last_call;
            starpu_profiling_worker_get_info(worker, &since_last_call);
            tasks[worker] = since_last_call.executed_tasks;
        }
    }
    assert_true(tasks[0] > 0 && tasks[1] > 0);
    yoke_model_destroy(model);
    yoke_runtime_destroy(runtime);
}

static void a_model_a_coupler_and_a_solver_may_outlive_it(void **state)
{
    (void)state;
    const yoke_model_sizes sizes = {.features = 8,
                                    .width = 4,
                                    .heads = 2,
                                    .encoder_layers = 1,
                                    .encoder_hidden = 4,
                                    .encoder_only = true};
    assert_ok(yoke_model_write_seeded("cubes.safetensors", &sizes, 1));
    yoke_runtime *runtime = start_runtime("cpu", NULL, 1);
    yoke_model *model = load_model(runtime, "cubes.safetensors", NULL);
    yoke_coupler *coupler;
    assert_ok(yoke_coupler_create(runtime, model, &(yoke_field_layout){.size = {2, 2, 2}}, NULL, &coupler));
    const yoke_csr two = {1, 1, (int32_t[]){0, 1}, (int32_t[]){0}, .values = (double[]){2}};
    yoke_solver *solver;
    double x;
    assert_ok(yoke_solver_create(runtime, &two, NULL, &solver));
    assert_ok(yoke_solver_solve(solver, &(double){4}, &x));
    assert_ok(yoke_runtime_destroy(runtime));

    float field[8] = {0};
    yoke_advance advance;
    assert_fails(yoke_model_forecast(model, field, 1, 1, 1, field), YOKE_ERROR_INPUT, "lost its runtime");
    yoke_model_destroy(model);
    assert_fails(yoke_coupler_step(coupler, field, 1, &advance), YOKE_ERROR_INPUT, "has been destroyed");
    yoke_coupler_destroy(coupler);
    assert_fails(yoke_solver_solve(solver, &(double){4}, &x), YOKE_ERROR_INPUT, "has been destroyed");
    assert_int_equal(yoke_solver_get_report(solver)->reason, YOKE_CONVERGED);
    yoke_solver_destroy(solver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_keeps_its_affinity_name_handlers_and_variables),
        cmocka_unit_test(a_host_that_traps_invalid_operations_survives_an_infinity),
        cmocka_unit_test(workers_use_no_cpu_time_between_calls),
        cmocka_unit_test(workers_stay_inside_the_affinity_mask),
        cmocka_unit_test(the_caller_is_the_worker_that_runs_the_programs_own_tasks),
        cmocka_unit_test(a_parallel_loop_runs_each_part_once_and_passes_a_failure_on),
        cmocka_unit_test(ranges_cover_a_count_once_and_start_at_multiples_of_their_size),
        cmocka_unit_test(another_thread_or_a_second_runtime_is_refused),
        cmocka_unit_test(a_model_a_coupler_and_a_solver_may_outlive_it),
        cmocka_unit_test(one_sample_keeps_every_core_busy),
        cmocka_unit_test(it_attaches_to_the_programs_starpu_and_leaves_it_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
