/* Two ranks whose accelerators take part in a step. */
#include "cases.h"

#include "tests/support/ranks.h"

#include <string.h>

/* Passes that are held from one task to the next must stay on their device, whatever the policy. */
static void accelerators_take_part(void **devices)
{
    const bool is_hybrid = strchr(*devices, '+');
    const yoke_network_options shares = {.fix_alpha = is_hybrid, .alpha = 0.5};
    for (int run = 0; run < (is_hybrid ? 4 : 2); run++) {
        const yoke_trainer_options options = {.parallel =
                                                  run % 2 ? YOKE_PARALLEL_MODEL : YOKE_PARALLEL_GRADREDUCE};
        struct session session = open_session(runtime_with(*devices, run < 2 ? NULL : "lws", 1), &odd,
                                              run < 2 ? &shares : NULL, &options);
        float losses[TRAJECTORY_STEPS];
        follow_schedule(&session, 0, TRAJECTORY_STEPS, 0.02, losses);
        assert_trajectory_end(&session, "adam");
        if (run < 2)
            assert_near(yoke_trainer_get_report(session.trainer)->devices.alpha, is_hybrid ? 0.5 : 0, 1e-12);
        close_session(&session);
    }
}

#define ON(devices, test)                               \
    {                                                   \
#test " on " devices, test, NULL, NULL, devices \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("opencl", accelerators_take_part),
        ON("cpu+opencl", accelerators_take_part),
        ON("cuda", accelerators_take_part),
        ON("cpu+cuda", accelerators_take_part),
    };
    return run_on_ranks(tests, NULL, stop_runtime, 2);
}
