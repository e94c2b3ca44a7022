/* The split of a whole job, with a simulated rank on each core. `./quickstart simulate` runs all eight
 * machines. */
#include "tests/support/support.h"

#include "bench/workgroups/jobs.h"

static void check_machine(struct paper_machine machine)
{
    const struct calls ours = run_ranks(machine, 6, 4);
    const struct ideal ideal = ideal_inference(paper_platform(machine), INFERENCE_SAMPLES, 1);
    const double slowed = ideal_inference(paper_platform(machine), INFERENCE_SAMPLES, 2).seconds;
    assert_near(ours.seconds[1] / ideal.seconds, 1.125, 0.125);
    assert_near(ours.seconds[3] / ideal.seconds, 1.015, 0.015);
    assert_near(ours.alpha[3], machine.alpha, 0.04);
    assert_near(ours.seconds[6] / slowed, 1.025, 0.025);
}

static void one_gpu_and_its_node_finish_together_and_follow_a_slowdown(void **state)
{
    (void)state;
    check_machine(paper_machines[0]);
}

static void four_gpus_also_serve_a_node_that_has_none(void **state)
{
    (void)state;
    check_machine(paper_machines[5]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_gpu_and_its_node_finish_together_and_follow_a_slowdown),
        cmocka_unit_test(four_gpus_also_serve_a_node_that_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
