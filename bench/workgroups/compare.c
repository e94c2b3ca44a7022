/* Prints how close inference comes to the ideal with a simulated rank on each core of the paper's machines.
 */
#include "bench/workgroups/jobs.h"

#include <math.h>
#include <stdio.h>

enum { SLOW_FROM = 4, CALLS = 6 };

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("\nInference with one rank a core, simulated with SMPI. Times are multiples of the ideal, which "
           "sends no\n"
           "message. From call %d on, one GPU runs at half speed.\n"
           "%5s %4s %8s | %6s %6s %6s | %6s %6s %6s | call %d\n",
           SLOW_FROM, "ranks", "GPUs", "ideal s", "call 1", "call 2", "call 3", "alpha", "ideal", "paper",
           CALLS);
    bool has_failed = false;
    for (int i = 0; i < PAPER_MACHINES; i++) {
        const struct paper_machine paper = paper_machines[i];
        const struct platform platform = paper_platform(paper);
        const struct ideal ideal = ideal_inference(platform, INFERENCE_SAMPLES, 1);
        const struct calls ours = run_ranks(paper, CALLS, SLOW_FROM);
        has_failed |= isnan(ours.seconds[CALLS]);
        printf("%5d %4d %8.3f | %6.3f %6.3f %6.3f | %6.3f %6.3f %6.2f | %6.3f\n", platform.cores, paper.gpus,
               ideal.seconds, ours.seconds[1] / ideal.seconds, ours.seconds[2] / ideal.seconds,
               ours.seconds[3] / ideal.seconds, ours.alpha[3], ideal.alpha, paper.alpha,
               ours.seconds[CALLS] / ideal_inference(platform, INFERENCE_SAMPLES, 2).seconds);
    }
    return has_failed;
}
