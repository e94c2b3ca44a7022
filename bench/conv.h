/* What the two halves of the benchmark of convolutions share. */
#ifndef YOKE_BENCH_CONV_H
#define YOKE_BENCH_CONV_H

#include "codelets/conv/backend.h"

enum direction { FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS };

void must(bool succeeded, const char *what);
/* The caller frees them with host_release(). */
float *random_floats(int64_t count);
/* The process's CPU time, which other programs disturb less than the time of day. */
double cpu_seconds(void);

/* The least time that oneDNN takes, over its layouts and algorithms. */
double onednn_seconds(const struct conv *conv, enum direction direction, int samples);

#endif
