/* Results on cores do not depend on the schedule, and one side goes alone when that is faster. */
#include "cases.h"

#include "src/train/contest.h"

#include <math.h>

struct results {
    double losses[3];
    float *gradients, *parameters;
    int64_t count;
};

static struct results train_with(const char *policy, int cores)
{
    struct session session = open_session(runtime_with("cpu", policy, cores), &small_heinex, NULL, NULL);
    struct results results = {.count = session.parameters};
    results.losses[0] = step_on_first(&session, 37, 1e-3);
    results.losses[1] = step_on_first(&session, 7, 1e-3);
    assert_ok(yoke_dataset_evaluate(session.dataset, &results.losses[2]));
    results.gradients = copy_of(gradients_of(&session), session.parameters);
    results.parameters = copy_of(parameters_of(&session), session.parameters);
    close_session(&session);
    return results;
}

static void bits_do_not_depend_on_policy_or_cores(void **state)
{
    (void)state;
    const struct {
        const char *policy;
        int cores;
    } others[] = {{"hybrid-alpha", 2}, {"hybrid-tabu", 3}, {"hybrid-fuse", 5}, {"lws", 2}, {"dmda", 3}};
    const struct results expected = train_with("hybrid-alpha", 1);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        const struct results results = train_with(others[i].policy, others[i].cores);
        assert_memory_equal(results.losses, expected.losses, sizeof expected.losses);
        assert_memory_equal(results.gradients, expected.gradients, expected.count * sizeof(float));
        assert_memory_equal(results.parameters, expected.parameters, expected.count * sizeof(float));
        free(results.gradients);
        free(results.parameters);
    }
    free(expected.gradients);
    free(expected.parameters);
}

/* The time of so many steps. One that follows a change of way also pays for moving the optimiser's state. */
static double run_contest(struct contest *contest, int steps, double shared_seconds, double alone_seconds)
{
    double total = 0;
    bool was_alone = false;
    for (int step = 0; step < steps; step++) {
        const bool alone = contest_goes_alone(contest);
        const double seconds = (alone ? alone_seconds : shared_seconds) + (alone == was_alone ? 0 : 0.3);
        contest_record(contest, alone, seconds);
        total += seconds;
        was_alone = alone;
    }
    return total;
}

static void the_contest_costs_under_two_per_cent(void **state)
{
    (void)state;
    const double times[][2] = {{1, 1.05}, {1.05, 1}, {1, 1.9}, {3, 1}};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        assert_true(run_contest(&(struct contest){0}, 5000, times[i][0], times[i][1]) < 1.02 * 5000);
}

static void the_contest_notices_when_the_loser_improves(void **state)
{
    (void)state;
    struct contest contest = {0};
    run_contest(&contest, 1000, 1.5, 1);
    run_contest(&contest, 400, 0.8, 1);
    assert_true(run_contest(&contest, 1000, 0.8, 1) < 1.02 * 800);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_do_not_depend_on_policy_or_cores),
        cmocka_unit_test(the_contest_costs_under_two_per_cent),
        cmocka_unit_test(the_contest_notices_when_the_loser_improves),
    };
    return cmocka_run_group_tests(tests, NULL, stop_runtime);
}
