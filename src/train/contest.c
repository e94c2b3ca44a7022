/* Decides whether the cores or an accelerator should take a whole step, although the split would share it. */
#include "contest.h"

#include <math.h>

/* The split needs a few steps to find its ratio. */
#define FIRST_SHARED_STEPS 8
/* A trial's first step pays for moving the optimiser's state, so only its second is fair. */
#define TRIAL_STEPS 2
/* The slower way is tried again after this many times the length of one of its steps. */
#define PATIENCE 200

static double estimate(const struct contest *contest, bool alone)
{
    return fmin(contest->sample_seconds[alone][0], contest->sample_seconds[alone][1]);
}

bool contest_goes_alone(struct contest *contest)
{
    if (contest->timings[false] < FIRST_SHARED_STEPS)
        return false;
    if (contest->timings[true] < TRIAL_STEPS)
        return true;
    if (contest->trial_steps_left == 0) {
        const bool alone_wins = estimate(contest, true) < estimate(contest, false);
        if (contest->since_trial < PATIENCE * estimate(contest, !alone_wins))
            return alone_wins;
        contest->trial_steps_left = TRIAL_STEPS;
        contest->trial_is_alone = !alone_wins;
        contest->since_trial = 0;
    }
    contest->trial_steps_left--;
    return contest->trial_is_alone;
}

void contest_record(struct contest *contest, bool was_alone, double sample_seconds)
{
    contest->sample_seconds[was_alone][contest->timings[was_alone]++ % 2] = sample_seconds;
    contest->since_trial += sample_seconds;
}
