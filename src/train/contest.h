/* Decides whether the cores or an accelerator should take a whole step, although the split would share it.
 *
 * The split counts each device's own time. But sharing also brings the gradient home and runs the optimiser
 * there, and devices may slow each other. That can cost more than it saves, so both ways are timed. */
#ifndef YOKE_SRC_TRAIN_CONTEST_H
#define YOKE_SRC_TRAIN_CONTEST_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. The arrays are indexed by whether one side was alone. */
struct contest {
    int64_t timings[2];
    double sample_seconds[2][2]; /* of the last two steps */
    double since_trial;          /* the sum of those */
    int trial_steps_left;
    bool trial_is_alone;
};

bool contest_goes_alone(struct contest *contest);
void contest_record(struct contest *contest, bool was_alone, double sample_seconds);

#endif
