/* The policies on real workers, with programs that know nothing of Yoke. */
#include "tests/schedulers/fixture.h"

#include <yoke/split.h>

#include <limits.h>
#include <string.h>

static _Atomic int finished;
static intptr_t order[256];
static int ran_on[256];

static void note_order(void *buffers[], void *argument)
{
    (void)buffers;
    order[finished++] = (intptr_t)argument;
}

static void note_worker(void *buffers[], void *argument)
{
    (void)buffers;
    ran_on[(intptr_t)argument] = starpu_worker_get_id();
    finished++;
}

static struct starpu_codelet anywhere = {.cpu_funcs = {note_worker}, .opencl_funcs = {note_worker}};

static struct starpu_task *make_task(struct starpu_codelet *codelet, intptr_t argument)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = (void *)argument;
    return task;
}

static void submit(struct starpu_task *task)
{
    assert_int_equal(starpu_task_submit(task), 0);
}

static void tasks_run_by_priority_and_then_in_order_of_arrival(void **state)
{
    (void)state;
    static struct starpu_codelet codelet = {.cpu_funcs = {note_order}};
    static const int priorities[] = {0, INT_MIN, 7, INT_MAX, 0, -3, 7, 0};
    static const intptr_t expected[] = {3, 2, 6, 0, 4, 7, 5, 1};
    for (int policy = 0; policy < 3; policy++)
        for (int opencl = 0; opencl <= 1; opencl++) {
            start_starpu(
                (struct setup){our_policies[policy], .cpus = 1, .opencl = opencl, .caller_is_cpu_0 = true});
            finished = 0;
            for (int i = 0; i < 8; i++) {
                struct starpu_task *task = make_task(&codelet, i);
                task->priority = priorities[i];
                submit(task);
            }
            stop_starpu();
            assert_memory_equal(order, expected, sizeof expected);
        }
}

static _Atomic int blockers;

static void wait_for_two(void *buffers[], void *argument)
{
    (void)buffers, (void)argument;
    blockers++;
    while (finished < 2)
        sched_yield();
}

static void a_core_takes_its_own_task_first_and_then_a_busy_cores(void **state)
{
    (void)state;
    static struct starpu_codelet blocker = {.cpu_funcs = {wait_for_two}},
                                 noting = {.cpu_funcs = {note_order}};
    start_starpu((struct setup){"hybrid-tabu", .cpus = 2, .caller_is_cpu_0 = true});
    finished = 0;
    submit(make_task(&blocker, 0));
    await_count(&blockers, 1);
    for (int part = 1; part >= 0; part--) {
        struct starpu_task *task = make_task(&noting, part);
        yoke_task_prefer_core(task, part, 2);
        submit(task);
    }
    stop_starpu();
    assert_true(finished == 2 && order[0] == 0 && order[1] == 1);
}

static int only_the_last_worker(unsigned worker, struct starpu_task *task, unsigned implementation)
{
    (void)task;
    return worker == starpu_worker_get_count() - 1 && implementation == 1;
}

static void tasks_run_only_where_they_may(void **state)
{
    (void)state;
    static struct starpu_codelet codelets[] = {
        {.cpu_funcs = {note_worker}},
        {.opencl_funcs = {note_worker}},
        {.cpu_funcs = {note_order, note_worker}, .can_execute = only_the_last_worker}};
    for (int policy = 0; policy < 3; policy++) {
        start_starpu((struct setup){our_policies[policy], .cpus = 2, .opencl = true});
        memset(ran_on, -1, sizeof ran_on);
        for (int i = 0; i < 200; i++) {
            struct starpu_task *task = make_task(i % 5 < 3 ? &codelets[i % 5] : &anywhere, i);
            task->execute_on_a_specific_worker = i % 5 == 3;
            task->workerid = i % 3;
            task->sched_data = (void *)(intptr_t)(8 * i); /* another policy's hint */
            submit(task);
        }
        drive_until_done();
        for (int i = 0; i < 200; i += 5) {
            assert_int_equal(starpu_worker_get_type(ran_on[i]), STARPU_CPU_WORKER);
            assert_int_equal(starpu_worker_get_type(ran_on[i + 1]), STARPU_OPENCL_WORKER);
            assert_int_equal(ran_on[i + 2], 2);
            assert_int_equal(ran_on[i + 3], (i + 3) % 3);
            assert_in_range(ran_on[i + 4], 0, 2);
        }
        stop_starpu();
    }
}

static void others_take_the_work_of_a_caller_that_is_away(void **state)
{
    (void)state;
    for (int opencl = 0; opencl <= 1; opencl++) {
        start_starpu(
            (struct setup){"hybrid-alpha", .cpus = 2 - opencl, .opencl = opencl, .caller_is_cpu_0 = true});
        finished = 0;
        for (int i = 0; i < 200; i++)
            submit(make_task(&anywhere, i));
        await_count(&finished, 200);
        stop_starpu();
    }
}

/* x = 3 x + argument, which gives another answer in any other order. */
static void update_on_cpu(void *buffers[], void *argument)
{
    uint32_t *value = (uint32_t *)STARPU_VARIABLE_GET_PTR(buffers[0]);
    *value = 3 * *value + (uint32_t)(intptr_t)argument;
}

static void update_on_opencl(void *buffers[], void *argument)
{
#ifdef STARPU_USE_OPENCL
    const unsigned node = starpu_worker_get_local_memory_node();
    cl_mem memory = (cl_mem)STARPU_VARIABLE_GET_DEV_HANDLE(buffers[0]);
    uint32_t value;
    starpu_opencl_copy_opencl_to_ram(memory, node, &value, STARPU_MAIN_RAM, sizeof value, 0, NULL, NULL);
    value = 3 * value + (uint32_t)(intptr_t)argument;
    starpu_opencl_copy_ram_to_opencl(&value, STARPU_MAIN_RAM, memory, node, sizeof value, 0, NULL, NULL);
    finished++;
#else
    (void)buffers, (void)argument;
#endif
}

static void chains_that_cross_between_devices_give_the_sequential_answer(void **state)
{
    (void)state;
    enum { CHAINS = 16, STEPS = 40 };
    static struct starpu_codelet update = {.cpu_funcs = {update_on_cpu},
                                           .opencl_funcs = {update_on_opencl},
                                           .nbuffers = 1,
                                           .modes = {STARPU_RW}};
    for (int run = 0; run < 4; run++) {
        setenv("YOKE_SCHED_ALPHA", run == 3 ? "0.3" : "", 1);
        start_starpu((struct setup){our_policies[run % 3], .cpus = 2, .opencl = true});
        uint32_t values[CHAINS] = {0}, expected[CHAINS] = {0};
        starpu_data_handle_t handles[CHAINS];
        finished = 0;
        for (int chain = 0; chain < CHAINS; chain++)
            starpu_variable_data_register(&handles[chain], STARPU_MAIN_RAM, (uintptr_t)&values[chain],
                                          sizeof *values);
        for (int i = 0; i < CHAINS * STEPS; i++) {
            struct starpu_task *task = make_task(&update, i);
            task->handles[0] = handles[i % CHAINS];
            submit(task);
            expected[i % CHAINS] = 3 * expected[i % CHAINS] + i;
            if (i % CHAINS == CHAINS - 1 && run == 1) /* iterations, for the search */
                drive_until_done();
        }
        for (int chain = 0; chain < CHAINS; chain++)
            starpu_data_unregister(handles[chain]);
        stop_starpu();
        assert_memory_equal(values, expected, sizeof values);
        assert_in_range(finished, run == 3 ? 448 : 1, run == 3 ? 448 : CHAINS * STEPS);
    }
}

static void contexts_keep_to_their_workers_as_these_come_and_go(void **state)
{
    (void)state;
    start_starpu((struct setup){"lws", .cpus = 2, .opencl = true});
    int device_and_core[] = {0, 1}, other_core[] = {2};
    const unsigned contexts[] = {
        starpu_sched_ctx_create(device_and_core, 2, "hybrid", STARPU_SCHED_CTX_POLICY_NAME, "hybrid-tabu", 0),
        starpu_sched_ctx_create(other_core, 1, "plain", STARPU_SCHED_CTX_POLICY_NAME, "hybrid-alpha", 0)};
    assert_string_equal(starpu_sched_get_sched_policy_in_ctx(contexts[0])->policy_name, "hybrid-tabu");
    for (int i = 0; i < 100; i++)
        assert_int_equal(starpu_task_submit_to_ctx(make_task(&anywhere, i), contexts[i % 2]), 0);
    drive_until_done();
    for (int i = 0; i < 100; i++)
        assert_int_equal(ran_on[i] == 2, i % 2);

    /* The device leaves with tasks in its queue. */
    starpu_pause();
    for (int i = 0; i < 100; i++)
        assert_int_equal(starpu_task_submit_to_ctx(make_task(&anywhere, i), contexts[0]), 0);
    starpu_sched_ctx_remove_workers(device_and_core, 1, contexts[0]);
    starpu_resume();
    drive_until_done();
    for (int i = 0; i < 100; i++)
        assert_int_equal(starpu_task_submit_to_ctx(make_task(&anywhere, i), contexts[0]), 0);
    drive_until_done();
    for (int i = 0; i < 100; i++)
        assert_int_equal(ran_on[i], 1);
    starpu_sched_ctx_delete(contexts[0]);
    starpu_sched_ctx_delete(contexts[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        starpu_test(tasks_run_by_priority_and_then_in_order_of_arrival),
        starpu_test(a_core_takes_its_own_task_first_and_then_a_busy_cores),
        starpu_test(tasks_run_only_where_they_may),
        starpu_test(others_take_the_work_of_a_caller_that_is_away),
        starpu_test(chains_that_cross_between_devices_give_the_sequential_answer),
        starpu_test(contexts_keep_to_their_workers_as_these_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
