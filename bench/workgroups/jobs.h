/* Runs inference on one of the paper's machines, with a simulated rank on each core. */
#ifndef YOKE_BENCH_WORKGROUPS_JOBS_H
#define YOKE_BENCH_WORKGROUPS_JOBS_H

#include "bench/simulate/studies.h"

/* From call `slow_from` on, the first GPU takes twice as long. A run that fails gives NaN. */
struct calls run_ranks(struct paper_machine machine, int calls, int slow_from);

#endif
