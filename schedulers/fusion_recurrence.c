/* Solves the fusion programme exactly, by the recurrence
 *
 *     f(j) = min over i < j of  max(f(i), r_j) + (1 + Ex) (P_j - P_i) + Cost,
 *
 * where f(j) is the earliest time by which the first j layers can have been sent.
 *
 * Only two values of i need trying. While f(i) <= r_j the link is idle, so a larger i, which is a smaller
 * message, is better. Beyond that a larger i is no better, because f(i + 1) >= f(i) + (1 + Ex) t_(i+1):
 * taking the last layer out of a plan saves at least its transfer. The turning point only moves forward.
 * Measured timings need not lie on a line, so with them every i is tried. */
#include "schedulers/fusion_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct step {
    double finish_seconds; /* f(j) */
    int64_t previous;      /* the i that gives it */
};

static void fill_steps(const yoke_fusion_problem *problem, const struct fusion_prefix *prefix,
                       struct step *steps)
{
    const bool is_linear = problem->timing_count == 0;
    for (int64_t j = 1, turn = 0; j <= problem->count; j++) {
        /* The buffer holds layers i + 1 .. j - 1 while they wait for layer j. */
        if (turn < prefix[j - 1].must_be_sent)
            turn = prefix[j - 1].must_be_sent;
        while (is_linear && turn + 1 < j && steps[turn + 1].finish_seconds <= prefix[j].ready_seconds)
            turn++;
        steps[j].finish_seconds = INFINITY;
        for (int64_t i = turn; i < j && (!is_linear || i <= turn + 1); i++) {
            const double finish = fmax(steps[i].finish_seconds, prefix[j].ready_seconds) +
                                  fusion_message_seconds(problem, prefix[j].bytes - prefix[i].bytes);
            if (finish < steps[j].finish_seconds)
                steps[j] = (struct step){finish, i};
        }
    }
}

yoke_status fusion_plan_by_recurrence(const yoke_fusion_problem *problem, bool *send)
{
    struct fusion_prefix *prefix = fusion_prefixes(problem);
    struct step *steps = calloc(problem->count + 1, sizeof *steps);
    const yoke_status status = prefix && steps ? YOKE_OK : FUSION_OUT_OF_MEMORY();
    if (status == YOKE_OK) {
        fill_steps(problem, prefix, steps);
        memset(send, 0, problem->count * sizeof *send);
        for (int64_t j = problem->count; j > 0; j = steps[j].previous)
            send[j - 1] = true;
    }
    free(prefix);
    free(steps);
    return status;
}
