/* Measures how fast all cores together multiply and add floats, and read arrays of several sizes. It prints
 * JSON lines for table.py. Bind its OpenMP threads, one to a core. */
#include "codelets/vector.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TRIES = 7, CHAINS = 12, STEPS = 2000000, STREAMS = 4 };
#define SMALLEST_BYTES (1L << 17)
#define LARGEST_BYTES (1L << 29)
#define BYTES_A_TRY (1L << 28)

static volatile float sink, factor = 0.5f;

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Enough independent chains to hide the latency. Returns the operations. */
static double multiply_and_add(void)
{
    const vector scale = broadcast(factor), shift = broadcast(factor);
    vector sums[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = broadcast(factor + (float)chain);
    for (int step = 0; step < STEPS; step++) {
        UNROLLED
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * scale + shift;
    }
    for (int chain = 0; chain < CHAINS; chain++)
        sink = sums[chain][0];
    return 2.0 * LANES * CHAINS * STEPS;
}

/* A core needs several streams to keep memory busy. Returns the bytes. */
static double read_all(const vector_bits *data, long bytes, long passes)
{
    const long length = bytes / STREAMS / (long)sizeof *data;
    vector_bits sums[STREAMS] = {0};
    for (long pass = 0; pass < passes; pass++)
        for (long i = 0; i < length; i++) {
            UNROLLED
            for (int stream = 0; stream < STREAMS; stream++)
                sums[stream] |= data[stream * length + i];
        }
    for (int stream = 0; stream < STREAMS; stream++)
        sink = (float)sums[stream][0];
    return (double)bytes * (double)passes;
}

/* The best of several tries. A footprint of 0 means arithmetic. */
static double best_rate(long footprint, int threads)
{
    const long own_bytes = footprint / threads / 4096 * 4096 + 4096;
    double best = 0, start = 0, done = 0;
#pragma omp parallel
    {
        vector_bits *data = aligned_alloc(4096, own_bytes);
        if (!data)
            abort();
        memset(data, 1, own_bytes);
        for (int attempt = 0; attempt < TRIES; attempt++) {
#pragma omp single
            start = now_seconds(), done = 0;
            const double own =
                footprint ? read_all(data, own_bytes, 1 + BYTES_A_TRY / footprint) : multiply_and_add();
#pragma omp atomic
            done += own;
#pragma omp barrier
#pragma omp single
            best = fmax(best, done / (now_seconds() - start));
        }
        free(data);
    }
    return best;
}

int main(void)
{
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    printf("{\"lanes\": %d, \"rate\": %g}\n", LANES, best_rate(0, threads));
    for (long footprint = SMALLEST_BYTES; footprint <= LARGEST_BYTES; footprint *= 2)
        printf("{\"footprint\": %ld, \"rate\": %g}\n", footprint, best_rate(footprint, threads));
    return 0;
}
