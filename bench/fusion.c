/* Times the fusion planner on seeded random models: `make -C build bench/fusion && build/bench/fusion`. */
#include <yoke/fusion.h>

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_LAYERS = 1000 };

static double clock_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

/* Layers of up to 1 ms and of 1 kB to 4 MB, on a link of 10 Gb/s with a latency of 10 us to 5 ms. */
static yoke_status time_plans(int count, yoke_fusion_method method, int cases)
{
    static yoke_fusion_layer layers[MAX_LAYERS];
    bool send[MAX_LAYERS];
    double sum = 0, slowest = 0;
    srand48(count);
    for (int number = 0; number < cases; number++) {
        for (int i = 0; i < count; i++) {
            layers[i].ready_seconds = (i ? layers[i - 1].ready_seconds : 0) + 1e-3 * drand48();
            layers[i].bytes = floor(1e3 * pow(4e3, drand48()));
        }
        const yoke_fusion_problem problem = {layers, count, .bytes_per_second = 1.25e9,
                                             .latency_seconds = 1e-5 * pow(500, drand48())};
        const double start = clock_milliseconds();
        YOKE_TRY(yoke_fusion_plan(&problem, &(yoke_fusion_options){.method = method}, send, NULL));
        const double took = clock_milliseconds() - start;
        sum += took;
        slowest = fmax(slowest, took);
    }
    printf("%4d layers, %-10s  mean %8.3f ms, slowest %8.3f ms, of %d\n", count,
           yoke_fusion_method_name(method), sum / cases, slowest, cases);
    return YOKE_OK;
}

static yoke_status time_all(void)
{
    YOKE_TRY(time_plans(7, YOKE_FUSION_GLPK, 100));
    YOKE_TRY(time_plans(12, YOKE_FUSION_GLPK, 100));
    YOKE_TRY(time_plans(16, YOKE_FUSION_GLPK, 10));
    return time_plans(MAX_LAYERS, YOKE_FUSION_RECURRENCE, 100);
}

int main(void)
{
    const yoke_status status = time_all();
    if (status != YOKE_OK)
        fprintf(stderr, "%s\n", yoke_error_message());
    return status;
}
