/* The fusion planner against brute force, a plain quadratic recurrence and cases worked on paper. */
#include "tests/support/support.h"

#include <yoke/fusion.h>

#include <glpk.h>
#include <math.h>
#include <string.h>

enum { MAX_LAYERS = 1000 };
#define MIB 1048576.0

struct example {
    yoke_fusion_problem problem;
    yoke_fusion_layer layers[MAX_LAYERS];
    bool send[MAX_LAYERS];
};

static struct example example;
static unsigned short seed[3];

static double log_uniform(double low, double high)
{
    return low * pow(high / low, erand48(seed));
}

/* Compute, transfer and latency each lead in some cases. Some layers take no time or have no bytes. */
static const yoke_fusion_problem *draw(int number, int count, double time_scale)
{
    memcpy(seed, (unsigned short[]){1, number, count}, sizeof seed);
    erand48(seed);
    const double compute = log_uniform(0.05, 20) * time_scale;
    double now = 0;
    for (int i = 0; i < count; i++) {
        now += erand48(seed) < 0.1 ? 0 : compute * erand48(seed);
        example.layers[i] =
            (yoke_fusion_layer){now, erand48(seed) < 0.1 ? 0 : floor(log_uniform(1e3, 4e6)), NULL};
    }
    example.problem = (yoke_fusion_problem){example.layers, count, .bytes_per_second = 1e6 / time_scale};
    example.problem.latency_seconds = number % 11 ? log_uniform(0.01, 5) * time_scale : 0;
    example.problem.extra = number % 2 ? erand48(seed) : 0;
    example.problem.buffer_bytes = number % 3 ? 0 : floor(log_uniform(1e4, 4e6));
    return &example.problem;
}

/* The programme's equations, layer by layer. Infinite if the plan overfills the buffer or never ends. */
static double finish_by_equations(const yoke_fusion_problem *problem, const bool *send)
{
    double end = 0, held = 0;
    for (int i = 0; i < problem->count; i++) {
        const double waiting = held + problem->layers[i].bytes;
        held = send[i] ? 0 : waiting;
        if (problem->buffer_bytes > 0 && held > problem->buffer_bytes)
            return INFINITY;
        end =
            fmax(end, problem->layers[i].ready_seconds) +
            send[i] * ((1 + problem->extra) * waiting / problem->bytes_per_second + problem->latency_seconds);
    }
    return send[problem->count - 1] ? end : INFINITY;
}

static double finish_by_brute_force(const yoke_fusion_problem *problem)
{
    double best = INFINITY;
    bool send[MAX_LAYERS] = {0};
    for (unsigned plan = 0; plan < 1u << problem->count; plan++) {
        for (int i = 0; i < problem->count; i++)
            send[i] = plan >> i & 1;
        best = fmin(best, finish_by_equations(problem, send));
    }
    return best;
}

static double finish_by_every_last_message(const yoke_fusion_problem *problem)
{
    static double finish[MAX_LAYERS + 1];
    for (int j = 1; j <= problem->count; j++) {
        const yoke_fusion_layer *last = &problem->layers[j - 1];
        double held = 0;
        finish[j] = INFINITY;
        for (int i = j - 1; i >= 0 && (problem->buffer_bytes == 0 || held <= problem->buffer_bytes); i--) {
            const double transfer = (1 + problem->extra) * (held + last->bytes) / problem->bytes_per_second;
            finish[j] =
                fmin(finish[j], fmax(finish[i], last->ready_seconds) + transfer + problem->latency_seconds);
            held += i > 0 ? problem->layers[i - 1].bytes : 0;
        }
    }
    return finish[problem->count];
}

static yoke_fusion_result plan(const yoke_fusion_problem *problem, yoke_fusion_options options)
{
    yoke_fusion_result result;
    assert_ok(yoke_fusion_plan(problem, &options, example.send, &result));
    return result;
}

static void assert_reaches(const yoke_fusion_problem *problem, yoke_fusion_method method, double expected)
{
    assert_near(plan(problem, (yoke_fusion_options){.method = method}).finish_seconds, expected,
                1e-12 * expected);
    assert_near(finish_by_equations(problem, example.send), expected, 1e-12 * expected);
}

static void every_solver_equals_brute_force_at_any_time_scale(void **state)
{
    (void)state;
    const double scales[] = {1e-12, 1e-6, 1e-3, 1, 1e7};
    for (int number = 0; number < 500; number++) {
        const yoke_fusion_problem *problem = draw(number, 1 + number % 13, scales[number % 5]);
        const double best = finish_by_brute_force(problem);
        assert_reaches(problem, YOKE_FUSION_RECURRENCE, best);
        assert_reaches(problem, YOKE_FUSION_GLPK, best);
        assert_reaches(problem, YOKE_FUSION_BEST, best);
    }
}

static void layers_that_are_ready_out_of_order_wait_their_turn(void **state)
{
    (void)state;
    for (int number = 0; number < 50; number++) {
        const yoke_fusion_problem *problem = draw(number, 8, 1e-3);
        example.layers[number % 8].ready_seconds = example.layers[(number * 3 + 1) % 8].ready_seconds;
        assert_reaches(problem, YOKE_FUSION_RECURRENCE, finish_by_brute_force(problem));
        assert_reaches(problem, YOKE_FUSION_GLPK, finish_by_brute_force(problem));
    }
}

static void glpk_equals_the_recurrence_beyond_brute_force(void **state)
{
    (void)state;
    for (int number = 0; number < 12; number++) {
        const yoke_fusion_problem *problem = draw(number, 17, 1e-4);
        const yoke_fusion_result exact =
            plan(problem, (yoke_fusion_options){.method = YOKE_FUSION_RECURRENCE});
        assert_reaches(problem, YOKE_FUSION_GLPK, exact.finish_seconds);
    }
}

static void deep_plans_are_best_and_never_behind_a_baseline(void **state)
{
    (void)state;
    for (int number = 0; number < 60; number++) {
        const yoke_fusion_problem *problem = draw(number, MAX_LAYERS, 1e-3);
        const double best = finish_by_every_last_message(problem);
        assert_reaches(problem, YOKE_FUSION_BEST, best);
        for (int method = YOKE_FUSION_PER_LAYER; method < YOKE_FUSION_METHOD_COUNT; method++)
            if (problem->buffer_bytes == 0)
                assert_true(plan(problem, (yoke_fusion_options){.method = method}).finish_seconds >=
                            best * (1 - 1e-12));
    }
}

static void the_default_is_glpk_when_shallow_and_the_recurrence_when_deep(void **state)
{
    (void)state;
    assert_int_equal(plan(draw(1, 7, 1e-3), (yoke_fusion_options){0}).method, YOKE_FUSION_GLPK);
    assert_int_equal(plan(draw(1, 50, 1e-3), (yoke_fusion_options){0}).method, YOKE_FUSION_RECURRENCE);
}

/* 1 MiB takes 1 s, and a message 2 s more. */
static const yoke_fusion_layer four_layers[] = {
    {1, 1 * MIB, "a"}, {2, 1 * MIB, "b"}, {3, 4 * MIB, "c"}, {10, 1 * MIB, "d"}};
static const yoke_fusion_problem on_paper = {four_layers, 4, .bytes_per_second = MIB, .latency_seconds = 2};

static void assert_plan(yoke_fusion_options options, const char *send, int messages, double finish)
{
    const yoke_fusion_result result = plan(&on_paper, options);
    for (int i = 0; send[i]; i++)
        assert_int_equal(example.send[i], send[i] == '1');
    assert_int_equal(result.messages, messages);
    assert_near(result.finish_seconds, finish, 1e-12);
}

static void baselines_follow_their_rules(void **state)
{
    (void)state;
    assert_reaches(&on_paper, YOKE_FUSION_BEST, 3 + 8 + 3);
    assert_plan((yoke_fusion_options){.method = YOKE_FUSION_PER_LAYER}, "1111", 4, 1 + 3 + 3 + 6 + 3);
    assert_plan((yoke_fusion_options){.method = YOKE_FUSION_ONE_MESSAGE}, "0001", 1, 10 + 9);
    assert_plan((yoke_fusion_options){.method = YOKE_FUSION_THRESHOLD}, "0111", 3, 2 + 4 + 6 + 3);
    assert_plan((yoke_fusion_options){YOKE_FUSION_THRESHOLD, .threshold_bytes = 3 * MIB}, "0011", 2, 14);
    assert_plan((yoke_fusion_options){.method = YOKE_FUSION_BUCKETS}, "1001", 2, 10 + 8);
    assert_plan((yoke_fusion_options){YOKE_FUSION_BUCKETS, .bucket_bytes = 5 * MIB}, "1011", 3,
                1 + 3 + 7 + 3);
    /* a and b leave on the tick at 2.5 and take until 6.5, c until 12.5, then d. */
    assert_plan((yoke_fusion_options){YOKE_FUSION_CYCLE, .cycle_seconds = 2.5}, "0111", 3, 15.5);
    /* a, b and c leave on the tick at 9 and take until 17; d waits for the tick at 18. */
    assert_plan((yoke_fusion_options){YOKE_FUSION_CYCLE, .cycle_seconds = 9}, "0011", 2, 21);
}

static void a_cycle_cuts_its_messages_at_64_mib(void **state)
{
    (void)state;
    const yoke_fusion_layer layers[] = {{0, 40 * MIB, NULL}, {0, 24 * MIB, NULL}, {0, 1, NULL}};
    plan(&(yoke_fusion_problem){layers, 3, .bytes_per_second = 1e9},
         (yoke_fusion_options){.method = YOKE_FUSION_CYCLE});
    assert_memory_equal(example.send, ((bool[]){false, true, true}), 3);
}

static void any_plan_can_be_predicted(void **state)
{
    (void)state;
    double finish, ends[4];
    assert_ok(yoke_fusion_predict(&on_paper, (bool[]){false, true, false, true}, &finish, ends));
    assert_memory_equal(ends, ((double[]){6, 6, 17, 17}), sizeof ends);
    assert_near(finish, 17, 0);
    assert_fails(yoke_fusion_predict(&on_paper, (bool[]){true, true, true, false}, &finish, NULL),
                 YOKE_ERROR_INPUT, "last layer");
}

static double finish_by_solving_file(const char *path)
{
    glp_term_out(GLP_OFF);
    glp_prob *glpk = glp_create_prob();
    assert_int_equal(glp_read_lp(glpk, NULL, path), 0);
    assert_int_equal(glp_simplex(glpk, NULL), 0);
    assert_int_equal(glp_intopt(glpk, NULL), 0);
    glp_create_index(glpk);
    const double finish = glp_mip_col_val(glpk, glp_find_col(glpk, "finish_seconds"));
    glp_free_env();
    return finish;
}

static void the_lp_file_has_the_same_optimum_whatever_the_names(void **state)
{
    (void)state;
    for (int number = 0; number < 12; number++) {
        const yoke_fusion_problem *problem = draw(number, 9, 1e-6);
        example.layers[0].name = "first\nEnd\r\n";
        example.layers[1].name = "\\ 2 x >= 1: caf\xc3\xa9\x01";
        FILE *stream = fopen("plan.lp", "w");
        require(stream, "cannot create plan.lp");
        assert_ok(yoke_fusion_write_lp(problem, stream));
        assert_int_equal(fclose(stream), 0);
        const double best = finish_by_brute_force(problem);
        assert_near(finish_by_solving_file("plan.lp"), best, 1e-9 * best);
    }
    assert_contains(run_command("cat plan.lp").out, "\\ layer 1: first End", "2 x >= 1: caf\xc3\xa9");
}

static int count_text(void *count, const char *text)
{
    *(size_t *)count += strlen(text);
    return 1;
}

static void the_hosts_use_of_glpk_is_left_alone(void **state)
{
    (void)state;
    size_t printed = 0;
    glp_term_hook(count_text, &printed);
    glp_prob *hosts = glp_create_prob();
    glp_add_rows(hosts, 3);
    plan(&on_paper, (yoke_fusion_options){.method = YOKE_FUSION_GLPK});
    assert_int_equal(printed, 0);
    assert_int_equal(glp_get_num_rows(hosts), 3);
    glp_printf("still hooked");
    assert_int_equal(printed, strlen("still hooked"));
    glp_free_env();
}

static void assert_refused(yoke_fusion_problem problem, const char *cause)
{
    assert_fails(yoke_fusion_plan(&problem, NULL, example.send, NULL), YOKE_ERROR_INPUT, cause);
    assert_fails(yoke_fusion_write_lp(&problem, stdout), YOKE_ERROR_INPUT, cause);
}

static void bad_problems_are_refused_with_the_cause(void **state)
{
    (void)state;
    assert_refused((yoke_fusion_problem){four_layers, 0, .bytes_per_second = 1}, "at least one layer");
    assert_refused((yoke_fusion_problem){four_layers, 4, .bytes_per_second = 0}, "bandwidth is 0");
    assert_refused((yoke_fusion_problem){four_layers, 4, .bytes_per_second = 1e-305}, "too long");
    assert_refused((yoke_fusion_problem){four_layers, 4, 1, .latency_seconds = -1}, "latency is -1");
    assert_refused((yoke_fusion_problem){four_layers, 4, 1, .extra = NAN}, "extra cost is nan");
    assert_refused((yoke_fusion_problem){four_layers, 4, 1, .buffer_bytes = -2}, "buffer is -2");
    assert_refused((yoke_fusion_problem){&(yoke_fusion_layer){1, -4, "fc"}, 1, .bytes_per_second = 1},
                   "layer 1 (fc)");
    assert_fails(yoke_fusion_plan(&on_paper, &(yoke_fusion_options){.method = 99}, example.send, NULL),
                 YOKE_ERROR_INPUT, "99 is not a fusion method");
    assert_fails(yoke_fusion_plan(draw(1, 1000, 1), &(yoke_fusion_options){.method = YOKE_FUSION_GLPK},
                                  example.send, NULL),
                 YOKE_ERROR_INPUT, "too many for GLPK");
}

/* 1 s up to 10 bytes, a jump to 9 s at 11, down to 5 s at 21, and then 1 s for every 2 bytes. */
static void measured_timings_are_interpolated_and_extended(void **state)
{
    (void)state;
    const yoke_fusion_timing timings[] = {{10, 1}, {11, 9}, {21, 5}};
    const double cases[][2] = {{0, 1}, {10, 1}, {10.5, 5}, {11, 9}, {16, 7}, {21, 5}, {27, 8}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const yoke_fusion_problem problem = {
            &(yoke_fusion_layer){.bytes = cases[i][0]}, 1, 2, 100, .timings = timings, .timing_count = 3};
        double seconds;
        assert_ok(yoke_fusion_predict(&problem, &(bool){true}, &seconds, NULL));
        assert_near(seconds, cases[i][1], 1e-12);
    }
    assert_refused((yoke_fusion_problem){four_layers, 4, 1, .timing_count = 2}, "timings are missing");
    assert_refused((yoke_fusion_problem){four_layers, 4, 1, .timings = (yoke_fusion_timing[]){{2, 1}, {2, 3}},
                                         .timing_count = 2},
                   "must increase");
    assert_refused(
        (yoke_fusion_problem){four_layers, 4, 1, .timings = &(yoke_fusion_timing){2, NAN}, .timing_count = 1},
        "nan s");
}

static void a_plan_on_jagged_timings_is_the_best_of_all_plans(void **state)
{
    (void)state;
    enum { LAYERS = 8, TIMINGS = 14 };
    for (int number = 0; number < 40; number++) {
        yoke_fusion_problem problem = *draw(number, LAYERS, 1);
        yoke_fusion_timing timings[TIMINGS];
        for (int i = 0; i < TIMINGS; i++)
            timings[i] = (yoke_fusion_timing){1000 << i, (0.1 + 1e-3 * (1 << i)) * log_uniform(0.3, 3)};
        problem.timings = timings;
        problem.timing_count = TIMINGS;
        problem.buffer_bytes = 0;
        double best = INFINITY, seconds;
        for (int bits = 1 << (LAYERS - 1); bits < 1 << LAYERS; bits++) {
            for (int i = 0; i < LAYERS; i++)
                example.send[i] = bits >> i & 1;
            assert_ok(yoke_fusion_predict(&problem, example.send, &seconds, NULL));
            best = fmin(best, seconds);
        }
        yoke_fusion_result result;
        assert_ok(yoke_fusion_plan(&problem, NULL, example.send, &result));
        assert_near(result.finish_seconds, best, 1e-12 * best);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_solver_equals_brute_force_at_any_time_scale),
        cmocka_unit_test(layers_that_are_ready_out_of_order_wait_their_turn),
        cmocka_unit_test(glpk_equals_the_recurrence_beyond_brute_force),
        cmocka_unit_test(deep_plans_are_best_and_never_behind_a_baseline),
        cmocka_unit_test(the_default_is_glpk_when_shallow_and_the_recurrence_when_deep),
        cmocka_unit_test(baselines_follow_their_rules),
        cmocka_unit_test(a_cycle_cuts_its_messages_at_64_mib),
        cmocka_unit_test(any_plan_can_be_predicted),
        cmocka_unit_test(the_lp_file_has_the_same_optimum_whatever_the_names),
        cmocka_unit_test(the_hosts_use_of_glpk_is_left_alone),
        cmocka_unit_test(measured_timings_are_interpolated_and_extended),
        cmocka_unit_test(a_plan_on_jagged_timings_is_the_best_of_all_plans),
        cmocka_unit_test(bad_problems_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
