/* The pure parts: the equal-finish solver, the cost fit, the Tabu search and the queue. */
#include <yoke/ratio.h>

#include "schedulers/cost.h"
#include "schedulers/queue.h"
#include "tests/support/support.h"

#include <math.h>

static int draw(int count)
{
    return (int)(lrand48() % count);
}

static void without_fixed_costs_alpha_is_the_papers_equation_13(void **state)
{
    (void)state;
    const int64_t items = 100000000;
    const double cpu_seconds = items * 16.2e-3 / 191, gpu_seconds = items * 49.7e-6;
    const yoke_alpha_device devices[] = {{.item_seconds = 16.2e-3, .workers = 191},
                                         {.item_seconds = 49.7e-6, .workers = 1}};
    int64_t shares[2];
    double finish;
    assert_ok(yoke_alpha_solve(devices, 2, items, shares, &finish));
    const double alpha = gpu_seconds / (cpu_seconds + gpu_seconds);
    assert_near((double)shares[0] / items, alpha, 1e-5);
    assert_near(finish / (alpha * cpu_seconds), 1, 1e-5);
    assert_int_equal(shares[0] + shares[1], items);
}

static double seconds_for(const yoke_alpha_device *device, int64_t items)
{
    const double each = ceil((double)items / device->workers);
    const double chunks = device->max_items ? ceil(each / device->max_items) : each > 0;
    return chunks * device->fixed_seconds + each * device->item_seconds;
}

static double finish_of(const yoke_alpha_device *devices, const int64_t *shares)
{
    return fmax(seconds_for(devices, shares[0]),
                fmax(seconds_for(devices + 1, shares[1]), seconds_for(devices + 2, shares[2])));
}

static void the_solver_equals_brute_force_at_any_time_scale(void **state)
{
    (void)state;
    srand48(1);
    for (int trial = 0; trial < 500; trial++) {
        const double scale = pow(10, draw(19) - 9);
        const int64_t items = draw(60);
        yoke_alpha_device devices[3];
        for (int i = 0; i < 3; i++)
            devices[i] = (yoke_alpha_device){draw(3) * 10 * drand48() * scale, (0.01 + drand48()) * scale,
                                             1 + draw(4), .max_items = draw(2) * draw(12)};
        double best = INFINITY, finish;
        for (int64_t a = 0; a <= items; a++)
            for (int64_t b = 0; a + b <= items; b++)
                best = fmin(best, finish_of(devices, (int64_t[]){a, b, items - a - b}));

        int64_t shares[3];
        assert_ok(yoke_alpha_solve(devices, 3, items, shares, &finish));
        assert_int_equal(shares[0] + shares[1] + shares[2], items);
        assert_near(finish_of(devices, shares), best, 1e-9 * best);
        assert_near(finish, best, 1e-9 * best);
    }
}

static void a_team_pays_the_fixed_cost_once(void **state)
{
    (void)state;
    const yoke_alpha_device cores = {0.1, 0.01, 10, .team_items = 48, .team_efficiency = 0.5};
    int64_t share;
    double finish;
    assert_ok(yoke_alpha_solve(&cores, 1, 20, &share, &finish));
    assert_near(finish, (0.1 + 20 * 0.01) / (10 * 0.5), 1e-9);
}

static void bad_costs_and_shares_are_refused(void **state)
{
    (void)state;
    int64_t share;
    yoke_tabu *tabu;
    assert_fails(yoke_alpha_solve(&(yoke_alpha_device){0, NAN, .workers = 1}, 1, 5, &share, NULL),
                 YOKE_ERROR_INPUT, "device 0");
    assert_fails(yoke_alpha_solve(&(yoke_alpha_device){0, 1, .workers = 0}, 1, 5, &share, NULL),
                 YOKE_ERROR_INPUT, "no device");
    assert_fails(yoke_tabu_create(-0.1, 10, &tabu), YOKE_ERROR_INPUT, "-0.1");
    assert_fails(yoke_tabu_create(0.5, 0, &tabu), YOKE_ERROR_INPUT, "blocks");
}

static void learn(struct cost *cost, double items, double slowdown)
{
    cost_learn(cost, &(struct timing){items, slowdown * (0.03 + 0.002 * items)}, 1);
}

static void two_sizes_give_the_line_and_only_a_repeated_slowdown_moves_it(void **state)
{
    (void)state;
    struct cost cost = {0};
    learn(&cost, 4, 1);
    learn(&cost, 100, 1);
    assert_near(cost_fixed_seconds(&cost), 0.03, 1e-12);
    assert_near(cost_item_seconds(&cost), 0.002, 1e-12);

    learn(&cost, 100, 100);
    learn(&cost, 100, 1);
    learn(&cost, 100, 100);
    assert_near(cost_predict(&cost, 50), 0.13, 1e-12);
    learn(&cost, 100, 2);
    assert_near(cost_predict(&cost, 50), 0.26, 1e-12);
    learn(&cost, 100, 1);
    assert_near(cost_predict(&cost, 50), 0.13, 1e-12);
}

static void noise_at_one_size_does_not_bend_the_line(void **state)
{
    (void)state;
    struct cost cost = {0};
    srand48(2);
    learn(&cost, 2, 1);
    for (int round = 0; round < 200; round++) {
        learn(&cost, 98 + draw(5), 0.95 + 0.1 * drand48());
        assert_near(cost_predict(&cost, 400), 0.83, 0.06);
    }
}

/* Both sides run at once, so the time is the longer of the two. */
static double elapsed(double alpha, double best)
{
    return fmax(alpha / best, (1 - alpha) / (1 - best));
}

static void the_search_corrects_a_wrong_start_and_never_probes_a_share_twice(void **state)
{
    (void)state;
    for (int percent = 10; percent <= 90; percent += 5)
        for (int error = -3; error <= 3; error++) {
            const double best = percent / 100.0;
            bool probed[1001] = {false};
            yoke_tabu *tabu;
            assert_ok(yoke_tabu_create(best + 0.1 * error * fmin(best, 1 - best), 1000, &tabu));
            while (!yoke_tabu_get_progress(tabu).settled) {
                const double alpha = yoke_tabu_alpha(tabu);
                assert_false(probed[lround(1000 * alpha)]);
                probed[lround(1000 * alpha)] = true;
                for (int iteration = 0;
                     !yoke_tabu_record(tabu, elapsed(alpha, best) * (iteration == 3 ? 100 : 1));)
                    assert_true(iteration++ < 100);
            }
            assert_in_range(yoke_tabu_get_progress(tabu).probes, 2, 12);
            assert_near(elapsed(yoke_tabu_alpha(tabu), best), 1, 0.02);
            yoke_tabu_destroy(tabu);
        }
}

static void a_settled_search_ignores_spikes_and_restarts_on_drift(void **state)
{
    (void)state;
    yoke_tabu *tabu;
    assert_ok(yoke_tabu_create(0.3, 200, &tabu));
    for (int iteration = 0; iteration < 500; iteration++)
        yoke_tabu_record(tabu, elapsed(yoke_tabu_alpha(tabu), 0.3) * (iteration % 7 ? 1 : 100));
    assert_int_equal(yoke_tabu_get_progress(tabu).restarts, 0);
    assert_near(yoke_tabu_alpha(tabu), 0.3, 0);
    for (int iteration = 0; iteration < 500; iteration++)
        yoke_tabu_record(tabu, 1.3 * elapsed(yoke_tabu_alpha(tabu), 0.45));
    assert_int_equal(yoke_tabu_get_progress(tabu).restarts, 1);
    assert_near(elapsed(yoke_tabu_alpha(tabu), 0.45), 1, 0.02);
    yoke_tabu_destroy(tabu);
}

static void the_queue_keeps_its_order_and_its_sums(void **state)
{
    (void)state;
    enum { LINKS = 300 };
    static struct queue_link links[LINKS];
    int queued_at[LINKS] = {0};
    struct queue queue = {0};
    srand48(3);
    for (int step = 1; step < 8000; step++) {
        /* Few links and one priority at first, so that the queue often empties and changes its form. */
        const int chosen = draw(step < 3000 ? 4 : LINKS), priority = draw(9) - 4;
        if (queued_at[chosen]) {
            queue_remove(&queue, &links[chosen]);
        } else {
            links[chosen] = (struct queue_link){.priority = step < 3000 ? draw(5) == 0 : draw(7) - 3,
                                                .seconds = draw(100)};
            queue_insert(&queue, &links[chosen]);
        }
        queued_at[chosen] = queued_at[chosen] ? 0 : step;

        double ahead = 0;
        int64_t count = 0;
        for (int i = 0; i < LINKS; i++) {
            count += queued_at[i] != 0;
            ahead += queued_at[i] && links[i].priority >= priority ? links[i].seconds : 0;
        }
        assert_near(queue_seconds_ahead(&queue, priority), ahead, 0);
        for (const struct queue_link *link = queue.first; link; link = link->next, count--) {
            const struct queue_link *next = link->next;
            assert_ptr_equal(next ? next->previous : queue.last, link);
            assert_true(
                !next || link->priority > next->priority ||
                (link->priority == next->priority && queued_at[link - links] < queued_at[next - links]));
        }
        assert_int_equal(count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_fixed_costs_alpha_is_the_papers_equation_13),
        cmocka_unit_test(the_solver_equals_brute_force_at_any_time_scale),
        cmocka_unit_test(a_team_pays_the_fixed_cost_once),
        cmocka_unit_test(bad_costs_and_shares_are_refused),
        cmocka_unit_test(two_sizes_give_the_line_and_only_a_repeated_slowdown_moves_it),
        cmocka_unit_test(noise_at_one_size_does_not_bend_the_line),
        cmocka_unit_test(the_search_corrects_a_wrong_start_and_never_probes_a_share_twice),
        cmocka_unit_test(a_settled_search_ignores_spikes_and_restarts_on_drift),
        cmocka_unit_test(the_queue_keeps_its_order_and_its_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
