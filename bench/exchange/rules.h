/* The ways of exchanging gradients that the simulation compares. */
#ifndef YOKE_BENCH_EXCHANGE_RULES_H
#define YOKE_BENCH_EXCHANGE_RULES_H

#include <yoke/exchange.h>

enum { GRADREDUCE, PER_LAYER, ONE_MESSAGE, CYCLE, BUCKETS, RING, RULES };

/* All but the last use GradReduce's own all-reduce, so that only the grouping differs. */
static const struct rule {
    const char *name;
    yoke_exchange_options options;
} rules[RULES] = {[GRADREDUCE] = {"GradReduce", {.mode = YOKE_EXCHANGE_GRADREDUCE}},
                  [PER_LAYER] = {"per-layer", {.fusion.method = YOKE_FUSION_PER_LAYER}},
                  [ONE_MESSAGE] = {"one message", {.fusion.method = YOKE_FUSION_ONE_MESSAGE}},
                  [CYCLE] = {"cycle", {.fusion.method = YOKE_FUSION_CYCLE}},
                  [BUCKETS] = {"buckets", {.fusion.method = YOKE_FUSION_BUCKETS}},
                  [RING] = {"ring", {.mode = YOKE_EXCHANGE_RING}}};

#endif
