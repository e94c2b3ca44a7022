/* yoke/split.h on real workers: what every plan guarantees, whatever the timings. */
#include <yoke/split.h>

#include "tests/schedulers/fixture.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CHUNKS = 2048 };

struct outcome {
    int64_t count, cpu_items, opencl_items, largest_on_cpu, largest_on_opencl;
    yoke_chunk chunks[MAX_CHUNKS];
};

static void note_worker(void *buffers[], void *argument)
{
    (void)buffers;
    *(enum starpu_worker_archtype *)argument = starpu_worker_get_type(starpu_worker_get_id());
}

static struct starpu_codelet note = {
    .cpu_funcs = {note_worker}, .opencl_funcs = {note_worker}, .name = "note"};

/* Also checks that the chunks cover the items once each, in order. */
static const struct outcome *run_round(yoke_split *split, int64_t items, struct starpu_codelet *codelet)
{
    static struct outcome outcome;
    static enum starpu_worker_archtype ran_on[MAX_CHUNKS];
    const yoke_chunk *chunks;
    memset(&outcome, 0, sizeof outcome);
    assert_ok(yoke_split_plan(split, items, &chunks, &outcome.count));
    assert_in_range(outcome.count, items > 0, MAX_CHUNKS);
    for (int64_t i = 0; i < outcome.count; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = codelet;
        task->cl_arg = &ran_on[i];
        yoke_split_tag(split, &chunks[i], task);
        assert_false(task->execute_on_a_specific_worker);
        assert_int_equal(starpu_task_submit(task), 0);
    }
    drive_until_done();
    yoke_split_finish(split);

    for (int64_t i = 0; i < outcome.count; i++) {
        const bool on_cpu = ran_on[i] == STARPU_CPU_WORKER;
        assert_int_equal(chunks[i].first, outcome.cpu_items + outcome.opencl_items);
        assert_true(chunks[i].count > 0 && chunks[i].cores > 0 && (on_cpu || chunks[i].cores == 1));
        *(on_cpu ? &outcome.cpu_items : &outcome.opencl_items) += chunks[i].count;
        int64_t *largest = on_cpu ? &outcome.largest_on_cpu : &outcome.largest_on_opencl;
        *largest = chunks[i].count > *largest ? chunks[i].count : *largest;
        outcome.chunks[i] = chunks[i];
    }
    assert_int_equal(outcome.cpu_items + outcome.opencl_items, items);
    return &outcome;
}

static yoke_split *create(yoke_split_options options)
{
    yoke_split *split;
    assert_ok(yoke_split_create("test", &options, &split));
    return split;
}

static const char *const policies[] = {"hybrid-alpha", "hybrid-tabu", "hybrid-fuse", "lws", "dmda"};

static void chunks_cover_the_items_and_respect_each_sides_limit(void **state)
{
    (void)state;
    static const int64_t sizes[] = {1000, 0,  1,    2,    3,    7,    23,   24,  25,
                                    95,   97, 1000, 1000, 1000, 1000, 1000, 4099};
    for (size_t policy = 0; policy < sizeof policies / sizeof *policies; policy++) {
        start_starpu((struct setup){policies[policy], .cpus = 2, .opencl = true});
        for (int team_items = 0; team_items <= 12; team_items += 12) {
            yoke_split *split = create((yoke_split_options){
                .cpu_max_items = 32, .device_max_items = 200, .cpu_team_items = team_items});
            for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
                const struct outcome *outcome = run_round(split, sizes[i], &note);
                assert_in_range(outcome->largest_on_cpu, 0, 32);
                assert_in_range(outcome->largest_on_opencl, 0, 200);
            }
            assert_int_equal(isnan(yoke_split_alpha(split)) != 0,
                             strncmp(policies[policy], "hybrid", 6) != 0);
            yoke_split_destroy(split);
        }
        stop_starpu();
    }
}

static void a_fixed_alpha_holds_exactly_and_repeats_under_any_policy(void **state)
{
    (void)state;
    static struct outcome first;
    for (size_t policy = 0; policy < sizeof policies / sizeof *policies; policy++) {
        start_starpu((struct setup){policies[policy], .cpus = 2, .opencl = true});
        for (int tenths = 0; tenths <= 10; tenths += tenths == 3 ? 7 : 3) {
            yoke_split *split = create((yoke_split_options){
                .fix_alpha = true, .alpha = tenths / 10.0, .cpu_max_items = 64, .device_max_items = 64});
            first = *run_round(split, 1000, &note);
            assert_int_equal(first.cpu_items, 100 * tenths);
            for (int round = 0; round < 3; round++)
                assert_memory_equal(run_round(split, 1000, &note), &first, sizeof first);
            assert_near(yoke_split_alpha(split), tenths / 10.0, 0);
            yoke_split_destroy(split);
        }
        stop_starpu();
    }
}

static void the_first_call_gives_every_device_work(void **state)
{
    (void)state;
    start_starpu((struct setup){"hybrid-alpha", .cpus = 1, .opencl = true, .caller_is_cpu_0 = true});
    for (int64_t items = 2; items < 3000; items = 3 * items + 1) {
        char name[32] = {(char)('a' + items % 26), (char)('a' + items / 26 % 26)};
        yoke_split *split;
        assert_ok(yoke_split_create(name, &(yoke_split_options){.cpu_team_items = 48}, &split));
        const struct outcome *outcome = run_round(split, items, &note);
        assert_true(outcome->cpu_items > 0 && outcome->opencl_items > 0);
        assert_near(yoke_split_alpha(split), (double)outcome->cpu_items / items, 1e-12);
        yoke_split_destroy(split);
    }
}

static void few_items_make_one_chunk_that_all_cores_share(void **state)
{
    (void)state;
    for (size_t policy = 0; policy < sizeof policies / sizeof *policies; policy++) {
        start_starpu((struct setup){policies[policy], .cpus = 3});
        yoke_split *split = create((yoke_split_options){.cpu_max_items = 256, .cpu_team_items = 48});
        const struct outcome *outcome = run_round(split, 143, &note);
        assert_int_equal(outcome->count, 1);
        assert_int_equal(outcome->chunks[0].cores, 3);
        outcome = run_round(split, 144, &note);
        assert_int_equal(outcome->count, 3);
        assert_int_equal(outcome->chunks[0].cores, 1);
        assert_int_equal(run_round(split, 3 * 256 + 1, &note)->count, 6);
        yoke_split_destroy(split);
        stop_starpu();
    }
}

static _Atomic int arrivals;

static void wait_for_the_others(void *buffers[], void *cores)
{
    (void)buffers;
    arrivals++;
    for (int waited = 0; arrivals < *(int *)cores && waited < 70000; waited++)
        usleep(1000);
}

static void a_teams_tasks_run_side_by_side(void **state)
{
    (void)state;
    static struct starpu_codelet meet = {.cpu_funcs = {wait_for_the_others}};
    static int cores = 3;
    start_starpu((struct setup){"hybrid-alpha", .cpus = cores, .opencl = true});
    yoke_split *split = create((yoke_split_options){.cpu_team_items = 48});
    const yoke_chunk *chunks;
    int64_t count;
    assert_ok(yoke_split_plan(split, 1, &chunks, &count));
    assert_int_equal(chunks[0].cores, cores);
    for (int i = 0; i < cores; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &meet;
        task->cl_arg = &cores;
        yoke_split_tag(split, chunks, task);
        assert_int_equal(starpu_task_submit(task), 0);
    }
    await_count(&arrivals, cores);
    drive_until_done();
    yoke_split_finish(split);
    yoke_split_destroy(split);
}

static void a_device_that_the_tasks_cannot_use_is_given_up_on(void **state)
{
    (void)state;
    static struct starpu_codelet cpu_only = {.cpu_funcs = {note_worker}};
    start_starpu((struct setup){"hybrid-alpha", .cpus = 1, .opencl = true});
    yoke_split *split = create((yoke_split_options){0});
    for (int round = 0; round < 8; round++)
        assert_int_equal(run_round(split, 500, &cpu_only)->cpu_items, 500);
    assert_near(yoke_split_alpha(split), 1, 0);
    yoke_split_destroy(split);

    split = create((yoke_split_options){.where = STARPU_OPENCL});
    assert_int_equal(run_round(split, 500, &note)->opencl_items, 500);
    yoke_split_destroy(split);
}

static void a_split_may_outlive_starpu(void **state)
{
    (void)state;
    start_starpu((struct setup){"hybrid-alpha", .cpus = 1});
    yoke_split *split = create((yoke_split_options){0});
    run_round(split, 10, &note);
    stop_starpu();
    assert_near(yoke_split_alpha(split), 1, 0);
    yoke_split_destroy(split);
}

static void bad_arguments_are_named(void **state)
{
    (void)state;
    yoke_split *split;
    assert_fails(yoke_split_create("early", NULL, &split), YOKE_ERROR_INPUT, "early", "must be started");
    start_starpu((struct setup){"hybrid-alpha", .cpus = 1});
    static const struct {
        yoke_split_options options;
        const char *message;
    } cases[] = {
        {{.fix_alpha = true, .alpha = 1.5}, "cannot be 1.5"},
        {{.fix_alpha = true, .alpha = NAN}, "from 0 to 1"},
        {{.fix_alpha = true, .alpha = 0.5}, "accelerator"},
        {{.cpu_max_items = -1}, "negative"},
        {{.where = STARPU_CUDA}, "no worker"},
        {{.method = 9}, "9 is no"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(yoke_split_create("bad", &cases[i].options, &split), YOKE_ERROR_INPUT, cases[i].message);

    const yoke_chunk *chunks;
    int64_t count;
    split = create((yoke_split_options){0});
    assert_fails(yoke_split_plan(split, -1, &chunks, &count), YOKE_ERROR_INPUT, "-1 items");
    yoke_split_destroy(split);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        starpu_test(chunks_cover_the_items_and_respect_each_sides_limit),
        starpu_test(a_fixed_alpha_holds_exactly_and_repeats_under_any_policy),
        starpu_test(the_first_call_gives_every_device_work),
        starpu_test(few_items_make_one_chunk_that_all_cores_share),
        starpu_test(a_teams_tasks_run_side_by_side),
        starpu_test(a_device_that_the_tasks_cannot_use_is_given_up_on),
        starpu_test(a_split_may_outlive_starpu),
        starpu_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
